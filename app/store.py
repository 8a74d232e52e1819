"""The database that processes and machines share: SQLite in PREMERGE_HOME, or Postgres."""

import re
import time
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import sqlalchemy as sql
from filelock import FileLock
from sqlalchemy.schema import CreateTable

from app.settings import Settings, reveal
from skills.core.workers import in_thread
from skills.errors import SkillError

_SPENT = sql.Table(
    "premerge_spent_v1",
    sql.MetaData(),
    sql.Column("id", sql.String(64), primary_key=True),
    sql.Column("expires", sql.BigInteger, nullable=False),
)
_OUTCOMES = sql.Table(
    "premerge_outcomes_v1",
    sql.MetaData(),
    sql.Column("id", sql.String(64), primary_key=True),
    sql.Column("outcome", sql.Text, nullable=False),
)
_KEPT_SECONDS = 30 * 86_400
"""After it expires. Until then, a tab that was left open is told what came of it."""

DATABASE_FAILURES = (sql.exc.SQLAlchemyError, OSError)


def database_url(settings: Settings) -> str:
    if url := reveal(settings.database_url):
        url = re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", url)
        if url.startswith("postgresql+psycopg:") and not find_spec("psycopg"):
            raise SkillError(
                "PREMERGE_DATABASE_URL names Postgres, whose driver is not installed. Install "
                "premerge with its `postgres` extra: in a clone, pip install '.[postgres]'."
            )
        return url
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = settings.home / "premerge.sqlite"
    return sql.URL.create("sqlite", database=str(file)).render_as_string()


class StoreError(SkillError):
    pass


class _Duplicate(SkillError):
    pass


class Store:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _engine(self) -> sql.Engine:
        return open_database(database_url(self._settings), _SPENT, _OUTCOMES)

    async def spend(self, ticket_id: str, expires: int) -> bool:
        """Record that something good for one use has had it. False if it already had."""
        old = _SPENT.c.expires < time.time() - _KEPT_SECONDS
        try:
            await self._run(
                _OUTCOMES.delete().where(_OUTCOMES.c.id.in_(sql.select(_SPENT.c.id).where(old))),
                _SPENT.delete().where(old),
                _SPENT.insert().values(id=ticket_id, expires=expires),
            )
        except _Duplicate:
            return False
        return True

    async def record(self, ticket_id: str, outcome: str) -> None:
        await self._run(_OUTCOMES.insert().values(id=ticket_id, outcome=outcome))

    async def outcome(self, ticket_id: str) -> str | None:
        return await self._run(sql.select(_OUTCOMES.c.outcome).where(_OUTCOMES.c.id == ticket_id))

    async def _run(self, *statements: sql.Executable) -> str | None:
        """In one transaction. The value that the last selects, if it does."""

        def run() -> str | None:
            with self._engine.begin() as connection:
                *_, last = map(connection.execute, statements)
                return last.scalar() if last.returns_rows else None

        try:
            return await in_thread(run)
        except sql.exc.IntegrityError:
            raise _Duplicate from None
        except DATABASE_FAILURES as error:
            cause = database_fault(error)
            raise StoreError(
                f"The store could not be written, so nothing was changed: {cause}"
            ) from None


def jobs_url(settings: Settings) -> str:
    """SQLite has one writer a file, so jobs get their own: intake never waits for them."""
    url = sql.make_url(database_url(settings))
    if url.get_backend_name() == "sqlite":
        file = Path(url.database or "")
        url = url.set(database=str(file.with_stem(f"{file.stem}-jobs")))
    return url.render_as_string(hide_password=False)


def open_database(url: str, *tables: sql.Table) -> sql.Engine:
    """An engine for a database that has these tables."""
    if url.startswith("sqlite"):
        engine = sql.create_engine(url)
        # Changing the journal mode does not wait for other processes: it fails.
        with FileLock(f"{engine.url.database}.lock"), engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    else:
        limits = {"connect_timeout": 5, "tcp_user_timeout": 10_000}
        engine = sql.create_engine(url, pool_pre_ping=True, connect_args=limits)
    for table in tables:
        try:
            commit_statement(engine, CreateTable(table, if_not_exists=True))
        except sql.exc.DBAPIError:  # Postgres fails one of two that create it at the same moment
            commit_statement(engine, CreateTable(table, if_not_exists=True))
    return engine


def commit_statement(engine: sql.Engine, statement: sql.Executable) -> int:
    """Commit one statement. The number of rows that it changed."""
    with engine.begin() as connection:
        return connection.execute(statement).rowcount


def database_fault(error: BaseException) -> str:
    """Without the statement and its values, which SQLAlchemy adds."""
    return str(getattr(error, "orig", None) or error) or type(error).__name__
