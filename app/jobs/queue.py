"""Jobs on their way through their steps. Any number of runners share the one table.

A row is a stored format: whichever release runs next takes it up where it stands.
"""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import sqlalchemy as sql

from app.jobs.job import Job
from app.store import commit_statement, open_database

Step = Literal["admit", "answer", "post", "done"]

AT_ONCE: dict[str, int] = {"admit": 8, "answer": 4, "post": 8}
"""For one pool, over all runners."""
KEEP_SECONDS = 8 * 86400
"""GitHub can redeliver for three days, and Enterprise Server for seven."""
_ANSWERS_A_RUNNER = 32
_LOOK_AHEAD = 50

_JOBS = sql.Table(
    "premerge_jobs_v2",
    sql.MetaData(),
    sql.Column("id", sql.String(120), primary_key=True),
    sql.Column("job", sql.Text, nullable=False),
    sql.Column("step", sql.String(10), nullable=False),
    sql.Column("pool", sql.Text, nullable=False),
    sql.Column("due", sql.Double, nullable=False),
    sql.Column("given", sql.Text, nullable=False),
    sql.Column("lane", sql.Text, nullable=False),
    sql.Column("tries", sql.Integer, nullable=False),
    sql.Column("waited", sql.Double, nullable=False),
    sql.Column("crashes", sql.Integer, nullable=False),
    sql.Column("holder", sql.String(32)),
)
_BY_STEP = sql.Index("premerge_jobs_v2_step", _JOBS.c.step, _JOBS.c.due)
_UNFINISHED = _JOBS.c.step.in_(AT_ONCE)


class Entry(NamedTuple):
    id: str
    job: str
    step: Step
    pool: str
    """Those that share a limit, so that one installation holds up no other."""
    due: float
    given: str = ""
    """What the last step returned, as JSON."""
    lane: str = ""
    """Of those in one lane, one runs at a time."""
    tries: int = 0
    """How often this step has asked to be run later."""
    waited: float = 0
    """Seconds that it has waited for GitHub."""
    crashes: int = 0

    @classmethod
    def of(cls, job: Job, step: Step = "admit", given: str = "") -> "Entry":
        pool = f"{job.installation or job.repo.partition('/')[0]} {job.is_check}"
        return cls(job.delivery, job.model_dump_json(), step, pool, time.time(), given)

    def on_to(self, step: Step, given: str = "", lane: str = "") -> "Entry":
        """Of a job that is done only the id is kept, by which a second delivery is known."""
        job = "" if step == "done" else self.job
        return Entry(self.id, job, step, self.pool, time.time(), given, lane)


class Queue:
    def __init__(self, url: str, runner: str) -> None:
        self._engine, self._runner = open_database(url, _JOBS), runner
        with self.alone() as connection:
            _BY_STEP.create(connection, checkfirst=True)

    @contextmanager
    def alone(self) -> Iterator[sql.Connection]:
        """A transaction during which no other runner writes jobs."""
        with self._engine.begin() as connection:
            sqlite = connection.dialect.name == "sqlite"
            if not sqlite:  # a machine that vanishes here must not hold up the others
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10s'")
            lock = "BEGIN IMMEDIATE" if sqlite else f"LOCK {_JOBS.name} IN EXCLUSIVE MODE"
            connection.exec_driver_sql(lock)
            yield connection

    def add(self, connection: sql.Connection, entries: Iterable[Entry]) -> None:
        """A delivery that was added before is passed over."""
        for entry in entries:
            if not connection.scalar(sql.select(_JOBS.c.id).where(_JOBS.c.id == entry.id)):
                connection.execute(_JOBS.insert(), entry._asdict())

    def exchange(self, new: Iterable[Entry], advanced: Iterable[Entry]) -> list[Entry]:
        """In one commit: add these, hand those back, and take what may run now."""
        with self.alone() as connection:
            self.add(connection, new)
            for entry in advanced:  # unless it was taken over, because we were thought dead
                ours = (_JOBS.c.id == entry.id) & (_JOBS.c.holder == self._runner)
                connection.execute(_JOBS.update().where(ours), entry._asdict() | {"holder": None})
            if not (ids := list(self._runnable(connection))):
                return []
            take = _JOBS.update().where(_JOBS.c.id.in_(ids)).values(holder=self._runner)
            rows = connection.execute(take.returning(*(_JOBS.c[name] for name in Entry._fields)))
            return sorted((Entry(*row) for row in rows), key=lambda entry: entry.due)

    def _runnable(self, connection: sql.Connection) -> Iterator[str]:
        c = _JOBS.c
        brief = sql.select(c.id, c.step, c.pool, c.lane, c.holder, c.due).where(_UNFINISHED)
        running = connection.execute(brief.where(c.holder.is_not(None))).all()
        pools, lanes = Counter((r.step, r.pool) for r in running), {r.lane for r in running}
        answers = sum((r.step, r.holder) == ("answer", self._runner) for r in running)
        place = sql.func.row_number().over(partition_by=(c.step, c.pool), order_by=c.due)
        waiting = brief.where(c.holder.is_(None), c.due <= time.time(), c.lane.not_in(lanes - {""}))
        due = waiting.add_columns(place.label("place")).subquery()
        firsts = sql.select(due).where(due.c.place <= _LOOK_AHEAD).order_by(due.c.due)
        for row in connection.execute(firsts).all():
            full = row.step == "answer" and answers >= _ANSWERS_A_RUNNER
            if full or pools[row.step, row.pool] >= AT_ONCE[row.step] or row.lane in lanes - {""}:
                continue
            pools[row.step, row.pool] += 1
            lanes.add(row.lane)
            answers += row.step == "answer"
            yield row.id

    def holders(self) -> set[str]:
        held = sql.select(_JOBS.c.holder).where(_UNFINISHED, _JOBS.c.holder.is_not(None))
        with self._engine.connect() as connection:
            return set(connection.scalars(held))

    def release(self, runners: Collection[str]) -> int:
        """The jobs of runners that have died. Returns how many."""
        freed = _JOBS.update().where(_UNFINISHED, _JOBS.c.holder.in_(runners))
        with self.alone() as connection:
            values = {"holder": None, "crashes": _JOBS.c.crashes + 1}
            return connection.execute(freed.values(values)).rowcount

    def prune(self) -> None:
        old = (_JOBS.c.step == "done") & (_JOBS.c.due < time.time() - KEEP_SECONDS)
        commit_statement(self._engine, _JOBS.delete().where(old))
