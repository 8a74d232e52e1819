"""Tickets for paused turns: signed, expiring, bound to one caller, and good for one use.

The ticket holds the whole paused turn, so any machine with the same key can resume it.
"""

import asyncio
import base64
import contextlib
import hmac
import json
import secrets
import time
import zlib
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Protocol

from app.agent.conversation import Conversation
from app.agent.events import Outcome
from skills.context import Preview
from skills.core.paging import Json, to_json
from skills.errors import SkillError

if TYPE_CHECKING:
    from app.store import Store

LIFETIME_SECONDS = 30 * 60
_AUDIENCE = "premerge-confirmation-1"
_WAIT_SECONDS = 10
"""For the outcome of a ticket that another request is still carrying out."""


class BadTicket(SkillError):
    """The turn does not go on."""

    def __init__(self, outcome: Outcome, message: str = "") -> None:
        super().__init__(message or f"{outcome.reason} So nothing was changed. Please ask again.")
        self.outcome = outcome

    @classmethod
    def that(cls, why: str) -> "BadTicket":
        return cls(Outcome("not_applied", "The change", f"This confirmation {why}."))


@dataclass(frozen=True)
class Paused:
    """The call that waits is the conversation's first unanswered one."""

    conversation: Conversation
    preview: Preview
    repository: str | None
    rounds: int
    toolsets: list[str]
    branch: str | None = None
    by_command: bool = False
    """No model waits for the result."""
    action: str = "The change"
    """What an `Outcome` calls it."""
    ticket_id: str = ""
    """Set once it is redeemed."""


class Keeper(Protocol):
    """Who has the key that signs tickets, and the record of those that are spent."""

    @property
    def token(self) -> str: ...

    @property
    def store(self) -> "Store": ...


class Approvals:
    def __init__(self, runtime: Keeper, caller: str) -> None:
        self._runtime, self._caller = runtime, caller

    @property
    def _key(self) -> bytes:
        return hmac.digest(self._runtime.token.encode(), _AUDIENCE.encode(), "sha256")

    def issue(self, paused: Paused) -> Json:
        import jwt

        claims = {
            "jti": (ticket_id := secrets.token_hex(16)),
            "aud": _AUDIENCE,
            "sub": self._caller,
            "exp": int(time.time()) + LIFETIME_SECONDS,
            "turn": base64.b64encode(zlib.compress(to_json(asdict(paused)))).decode(),
        }
        return {"id": ticket_id, "token": jwt.encode(claims, self._key, "HS256")}

    async def redeem(self, ticket: object) -> Paused:
        """Check it and record it as spent, whether it was accepted or dismissed."""
        claims = self._verify(ticket)
        turn = json.loads(zlib.decompress(base64.b64decode(claims["turn"])))
        turn["conversation"] = Conversation(**turn["conversation"])
        turn["preview"] = Preview(**turn["preview"])
        paused = replace(Paused(**turn), ticket_id=claims["jti"])
        try:
            fresh = await self._runtime.store.spend(claims["jti"], claims["exp"])
        except SkillError as error:
            raise BadTicket(Outcome("not_applied", paused.action, str(error)), str(error)) from None
        if not fresh:
            outcome = await self._recorded(paused)
            raise BadTicket(outcome, f"This confirmation was already used. {outcome.label}.")
        if claims["exp"] <= time.time():
            outcome = Outcome("not_applied", paused.action, "This confirmation has expired.")
            await self.record(paused, outcome)
            raise BadTicket(outcome)
        return paused

    async def record(self, paused: Paused, outcome: Outcome) -> None:
        with contextlib.suppress(SkillError):  # whoever asks later is then told "unknown"
            await self._runtime.store.record(paused.ticket_id, to_json(asdict(outcome)).decode())

    async def withdraw(self, ticket: object) -> Outcome:
        """What came of it. If nothing has yet, nothing will."""
        try:
            paused = await self.redeem(ticket)
        except BadTicket as error:
            return error.outcome
        outcome = Outcome(
            "not_applied", paused.action, "It was withdrawn before it was carried out."
        )
        await self.record(paused, outcome)
        return outcome

    async def _recorded(self, paused: Paused) -> Outcome:
        with contextlib.suppress(TimeoutError, SkillError):
            async with asyncio.timeout(_WAIT_SECONDS):
                while (found := await self._runtime.store.outcome(paused.ticket_id)) is None:
                    await asyncio.sleep(0.05)
                return Outcome(**json.loads(found))
        return Outcome("unknown", paused.action, "It was begun, but has not reported back.")

    def _verify(self, ticket: object) -> Json:
        import jwt

        if not isinstance(ticket, dict) or not isinstance(token := ticket.get("token"), str):
            raise BadTicket.that("is not one that this server issued")
        try:  # one that has expired may still have an outcome
            claims = jwt.decode(
                token, self._key, ["HS256"], {"verify_exp": False}, audience=_AUDIENCE
            )
        except jwt.InvalidTokenError:
            raise BadTicket.that("is not one that this server issued") from None
        if ticket != {"id": claims["jti"], "token": token}:
            raise BadTicket.that("was altered")
        if claims["sub"] != self._caller:
            raise BadTicket.that("was shown to someone else")
        return claims
