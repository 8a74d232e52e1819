"""Both ends of the check that a public URL leads to this server, unbuffered.

An old tunnel address may be someone else's by now. So the owner's token is never sent: each
end proves that it knows it.
"""

import asyncio
import hmac
import secrets
import time
from collections.abc import AsyncIterator

import httpx
from fastapi import APIRouter
from sse_starlette import EventSourceResponse

from app.doors.http.callers import unauthorized
from app.runtime import Runtime
from skills.errors import SkillError

_PATH = "/api/probe"
_GAP_SECONDS = 0.6
_PATIENCE_SECONDS = 15
_ELSEWHERE = "Point the tunnel at the port of `premerge serve`."


def _proof(runtime: Runtime, role: str, nonce: str) -> str:
    return hmac.digest(runtime.token.encode(), f"probe {role} {nonce}".encode(), "sha256").hex()


def router(runtime: Runtime) -> APIRouter:
    routes = APIRouter()

    async def twice(text: str) -> AsyncIterator[str]:
        yield text
        await asyncio.sleep(_GAP_SECONDS)
        yield text

    @routes.get(_PATH, include_in_schema=False)
    async def probe(nonce: str = "", proof: str = "") -> EventSourceResponse:
        if not hmac.compare_digest(proof.encode(), _proof(runtime, "asks", nonce).encode()):
            raise unauthorized("This is for `premerge doctor`.")
        return EventSourceResponse(twice(_proof(runtime, "answers", nonce)), sep="\n")

    return routes


async def check(runtime: Runtime, url: str) -> None:
    """Raises what is wrong, and how to mend it."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            status, arrivals = await _ask(runtime, url)
    except (httpx.HTTPError, TimeoutError) as error:
        raise SkillError(
            f"{url} cannot be reached ({str(error) or 'no answer'}). Start the tunnel. If its "
            "address has changed, run `premerge setup --public-url` with the new one."
        ) from None
    if status == 401:
        raise SkillError(f"{url} wants a login, or has another PREMERGE_TOKEN. {_ELSEWHERE}")
    if status >= 500:
        raise SkillError(f"{url} answered {status}. Is `premerge serve` running? {_ELSEWHERE}")
    if len(arrivals) != 2:
        raise SkillError(f"{url} answered {status}, but not from this server. {_ELSEWHERE}")
    if arrivals[1] - arrivals[0] < _GAP_SECONDS / 3:
        raise SkillError(
            f"{url} reaches this server, but buffers its streams. Turn off the proxy's response "
            "buffering and compression (nginx: `proxy_buffering off`)."
        )


async def _ask(runtime: Runtime, url: str) -> tuple[int, list[float]]:
    """The status, and when each of this server's proofs arrived."""
    nonce = secrets.token_hex(16)
    query = {"nonce": nonce, "proof": _proof(runtime, "asks", nonce)}
    expected = f"data: {_proof(runtime, 'answers', nonce)}"
    async with runtime.host.http.stream("GET", url + _PATH, params=query) as response:
        arrivals = [time.monotonic() async for line in response.aiter_lines() if line == expected]
        return response.status_code, arrivals
