"""The right to post, held by one runner at a time.

Looking before posting is not enough: a post whose sender died may still be on its way. A lease
that is not given back runs out only when GitHub has finished with that request or dropped it.
"""

import secrets
import time
from dataclasses import dataclass, field

import sqlalchemy as sql

from app.store import commit_statement, open_database
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.github.client import GitHubError

SECONDS = 10
"""GitHub ends a request after this long."""

_LEASES = sql.Table(
    "premerge_leases_v1",
    sql.MetaData(),
    sql.Column("name", sql.String(200), primary_key=True),
    sql.Column("holder", sql.String(32), nullable=False),
    sql.Column("expires", sql.Double, nullable=False),
)


class LeaseLost(SkillError):
    """Another runner has taken over, so what was seen on GitHub may be out of date."""


@dataclass(frozen=True)
class Lease:
    engine: sql.Engine
    name: str
    holder: str = field(default_factory=lambda: secrets.token_hex(16))

    async def take(self) -> bool:
        return await in_thread(self._take)

    def _take(self) -> bool:
        now = time.time()
        run_out = (_LEASES.c.name == self.name) & (_LEASES.c.expires < now)
        ours = _LEASES.insert().values(name=self.name, holder=self.holder, expires=now + SECONDS)
        try:
            with self.engine.begin() as connection:
                connection.execute(_LEASES.delete().where(run_out))
                connection.execute(ours)
        except sql.exc.IntegrityError:
            return False
        return True

    async def renew(self) -> None:
        """Call it just before each post."""
        renewal = _LEASES.update().where(_LEASES.c.holder == self.holder)
        renewal = renewal.values(expires=time.time() + SECONDS)
        if not await in_thread(commit_statement, self.engine, renewal):
            raise LeaseLost(f"Another runner is posting for {self.name}.")

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None or (isinstance(error, GitHubError) and error.status):
            ours = _LEASES.delete().where(_LEASES.c.holder == self.holder)
            await in_thread(commit_statement, self.engine, ours)


class Leases:
    def __init__(self, url: str) -> None:
        self._engine = open_database(url, _LEASES)

    def of(self, name: str) -> Lease:
        return Lease(self._engine, name)

    def prune(self) -> None:
        commit_statement(
            self._engine, _LEASES.delete().where(_LEASES.c.expires < time.time() - 3600)
        )
