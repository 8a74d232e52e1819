"""The right to post, held by one runner at a time.

Looking before posting is not enough: a post whose sender died may still be on its way. A lease
that is not given back runs out only when GitHub has finished with that request or dropped it.
"""

import asyncio
import contextlib
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import sqlalchemy as sql

from app.store import DATABASE_FAILURES, commit_statement, open_database
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.github.client import GitHubError

SECONDS = 10
"""GitHub ends a request after this long."""
_LOOK_AGAIN_SECONDS = 0.5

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

    async def is_held(self) -> bool:
        def look() -> bool:
            with self.engine.connect() as connection:
                return bool(connection.scalar(_LEASES.select().where(_LEASES.c.name == self.name)))

        return await in_thread(look)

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

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Wait for it, and keep it for as long as the work takes."""
        while not await in_thread(self._take):
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        keeping, on_its_way = asyncio.create_task(self._keep()), False
        try:
            yield
        except (GitHubError, asyncio.CancelledError) as error:
            on_its_way = not getattr(error, "status", 0)
            raise
        finally:
            keeping.cancel()
            if not on_its_way:
                ours = _LEASES.delete().where(_LEASES.c.holder == self.holder)
                await in_thread(commit_statement, self.engine, ours)

    async def _keep(self) -> None:
        """If it is lost, the next post finds that out."""
        while True:
            await asyncio.sleep(SECONDS / 4)
            with contextlib.suppress(LeaseLost, *DATABASE_FAILURES):
                await self.renew()


class Leases:
    def __init__(self, url: str) -> None:
        self._engine = open_database(url, _LEASES)

    def of(self, name: str) -> Lease:
        return Lease(self._engine, name)

    def prune(self) -> None:
        commit_statement(
            self._engine, _LEASES.delete().where(_LEASES.c.expires < time.time() - 3600)
        )
