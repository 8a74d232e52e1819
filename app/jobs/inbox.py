"""Deliveries that were acknowledged, until a runner has put them in the queue."""

import asyncio
import secrets
import time
from functools import cached_property

import sqlalchemy as sql

from app.jobs.job import Job
from app.settings import Settings
from app.store import commit_statement, database_url, open_database
from skills.core.workers import in_thread

_INBOX = sql.Table(
    "premerge_inbox_v1",
    sql.MetaData(),
    sql.Column("id", sql.String(40), primary_key=True),
    sql.Column("job", sql.Text, nullable=False),
)
_BATCH = 50


class Inbox:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._unwritten: dict[asyncio.Future[None], list[Job]] = {}
        self._writer: asyncio.Task[None] | None = None

    @cached_property
    def _engine(self) -> sql.Engine:
        return open_database(database_url(self._settings), _INBOX)

    async def add(self, jobs: list[Job]) -> None:
        """Returns once they are on disk. Jobs that arrive during one commit share the next."""
        written: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._unwritten[written] = jobs
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        await asyncio.shield(written)

    async def _write_all(self) -> None:
        while batch := self._unwritten:
            self._unwritten = {}
            try:
                await in_thread(self._insert, [job for jobs in batch.values() for job in jobs])
            except Exception as error:
                for written in batch:
                    written.set_exception(error)
            else:
                for written in batch:
                    written.set_result(None)

    def _insert(self, jobs: list[Job]) -> None:
        rows = [
            {"id": f"{time.time_ns()}-{secrets.token_hex(8)}", "job": job.model_dump_json()}
            for job in jobs
        ]
        with self._engine.begin() as connection:
            connection.execute(_INBOX.insert(), rows)

    def oldest(self) -> dict[str, Job]:
        """Some waiting jobs, by row. A redelivered one is here again."""
        with self._engine.connect() as connection:
            rows = connection.execute(_INBOX.select().order_by(_INBOX.c.id).limit(_BATCH))
            return {row.id: Job.model_validate_json(row.job) for row in rows}

    def remove(self, rows: list[str]) -> None:
        commit_statement(self._engine, _INBOX.delete().where(_INBOX.c.id.in_(rows)))
