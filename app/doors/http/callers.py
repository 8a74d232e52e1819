"""Who is calling. Where a request comes from proves nothing: a tunnel's arrive from loopback."""

import hmac
from dataclasses import dataclass

from fastapi import HTTPException, Request
from starlette.datastructures import Headers

from app.doors.http.body import CHAT_LIMIT, read_body
from app.doors.http.signatures import Signature, SigningKeys
from app.runtime import Runtime
from skills.github.client import GitHubError


@dataclass(frozen=True)
class Caller:
    name: str
    github_token: str | None = None
    """Set for a remote user, and None for the owner."""


OWNER = Caller("owner")


def is_owner(headers: Headers, runtime: Runtime) -> bool:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(
        token.strip().encode(), runtime.token.encode()
    )


def unauthorized(why: str = "Send `Authorization: Bearer` and PREMERGE_TOKEN.") -> HTTPException:
    return HTTPException(401, why, {"WWW-Authenticate": "Bearer"})


class Gate:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._keys = SigningKeys(runtime.github(None))

    async def admit(self, request: Request) -> tuple[Caller, bytes]:
        """The caller and the raw body, or 401. A body with no credentials is not even read."""
        if is_owner(request.headers, self._runtime):
            return OWNER, await read_body(request, CHAT_LIMIT)
        signature = Signature.of(request.headers)
        if signature is None:
            raise unauthorized()
        if not self._runtime.settings.allowed_users.strip():
            raise unauthorized("This server has no PREMERGE_ALLOWED_USERS.")
        body = await read_body(request, CHAT_LIMIT)
        try:
            key = await self._keys.find(signature.key_id)
            if key is None or not signature.covers(body, key):
                raise unauthorized("GitHub's signature does not match this body.")
            return await self._user(request.headers.get("x-github-token")), body
        except GitHubError as error:
            raise HTTPException(503, f"Could not check who is calling. {error}") from None

    async def _user(self, token: str | None) -> Caller:
        """The signature does not cover the token, so only GitHub can say whose it is."""
        if not token or not token.isascii():
            raise unauthorized("A signed request needs X-GitHub-Token.")
        try:
            user = await self._runtime.github(token).get("/user")
        except GitHubError as error:
            if error.status in (401, 403, 404) and error.retry_after is None:
                raise unauthorized("GitHub does not accept this X-GitHub-Token.") from None
            raise
        if not self._runtime.settings.allows(login := user["login"]):
            raise unauthorized(f"{login} is not in PREMERGE_ALLOWED_USERS.")
        return Caller(f"github:{user.get('id')}:{login.lower()}", token)
