"""Tickets for paused turns: signed, expiring, bound to one caller, and good for one use.

The ticket holds the whole paused turn, so any machine with the same key can resume it.
"""

import base64
import hmac
import json
import secrets
import time
import zlib
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Protocol

from app.agent.conversation import Conversation
from skills.context import Preview
from skills.core.paging import Json, to_json
from skills.errors import SkillError

if TYPE_CHECKING:
    from app.store import Store

LIFETIME_SECONDS = 30 * 60
_AUDIENCE = "premerge-confirmation-1"


class BadTicket(SkillError):
    def __init__(self, why: str) -> None:
        super().__init__(f"This confirmation {why}, so nothing was changed. Please ask again.")


@dataclass(frozen=True)
class Paused:
    """The call that waits is the conversation's first unanswered one."""

    conversation: Conversation
    preview: Preview
    repository: str | None
    rounds: int
    toolsets: list[str]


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
        if not await self._runtime.store.spend(claims["jti"], claims["exp"]):
            raise BadTicket("was already used")
        turn = json.loads(zlib.decompress(base64.b64decode(claims["turn"])))
        turn["conversation"] = Conversation(**turn["conversation"])
        turn["preview"] = Preview(**turn["preview"])
        return Paused(**turn)

    def _verify(self, ticket: object) -> Json:
        import jwt

        if not isinstance(ticket, dict) or not isinstance(token := ticket.get("token"), str):
            raise BadTicket("is not one that this server issued")
        try:
            claims = jwt.decode(token, self._key, ["HS256"], audience=_AUDIENCE)
        except jwt.ExpiredSignatureError:
            raise BadTicket("has expired") from None
        except jwt.InvalidTokenError:
            raise BadTicket("is not one that this server issued") from None
        if ticket != {"id": claims["jti"], "token": token}:
            raise BadTicket("was altered")
        if claims["sub"] != self._caller:
            raise BadTicket("was shown to someone else")
        return claims
