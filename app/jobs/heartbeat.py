"""Telling which runners have died."""

import secrets
import time
from pathlib import Path

import sqlalchemy as sql
from filelock import FileLock, Timeout

from app.store import commit_statement, open_database

BEAT_SECONDS = 1
_MISSED_BEATS = 15

_RUNNERS = sql.Table(
    "premerge_runners_v1",
    sql.MetaData(),
    sql.Column("id", sql.String(32), primary_key=True),
    sql.Column("beat", sql.Double, nullable=False),
)


class Heartbeat:
    """On this machine, a lock file shows a death at once. From another, only silence does.

    Silence is counted in our own beats, so neither a wrong clock nor an outage of the database
    makes a live runner look dead.
    """

    def __init__(self, url: str, folder: Path) -> None:
        self.id = secrets.token_hex(8)
        self._folder = folder
        self._engine = open_database(url, _RUNNERS)
        self._alive = FileLock(folder / self.id, thread_local=False)
        self._alive.acquire()
        self._heard: dict[str, tuple[float, int]] = {}
        """Each runner's last beat, and how many of ours have passed since."""
        self.beat()

    def beat(self) -> set[str]:
        """Say that we are alive, and return the runners that are."""
        ours = _RUNNERS.c.id == self.id
        with self._engine.begin() as connection:
            connection.execute(_RUNNERS.delete().where(ours))
            connection.execute(_RUNNERS.insert().values(id=self.id, beat=time.time()))
            beats = {row.id: row.beat for row in connection.execute(_RUNNERS.select())}
        self._heard = {runner: (beat, self._missed(runner, beat)) for runner, beat in beats.items()}
        dead = {runner for runner in beats if runner != self.id and self._is_dead(runner)}
        if dead:
            commit_statement(self._engine, _RUNNERS.delete().where(_RUNNERS.c.id.in_(dead)))
        return beats.keys() - dead

    def _missed(self, runner: str, beat: float) -> int:
        last, missed = self._heard.get(runner, (None, 0))
        return missed + 1 if beat == last else 0

    def _is_dead(self, runner: str) -> bool:
        file = self._folder / runner
        if file.exists():
            try:
                with FileLock(file, timeout=0):
                    pass
            except Timeout:
                pass
            else:
                file.unlink(missing_ok=True)
                return True
        return self._heard[runner][1] >= _MISSED_BEATS
