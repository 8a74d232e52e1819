"""`POST /api/webhook`: check the signature, store the job, and only then say so."""

import asyncio
import contextlib
import hmac
import logging
import re
from collections.abc import AsyncIterator

from fastapi import APIRouter, FastAPI, HTTPException, Request
from pydantic import ValidationError
from starlette.datastructures import Headers

from app.doors.github_app import tunnel
from app.doors.http.body import parse_object, problems, read_body
from app.jobs.inbox import Inbox
from app.jobs.job import Job, jobs_of
from app.jobs.supervisor import Supervisor
from app.runtime import Runtime
from app.settings import reveal
from app.store import DATABASE_FAILURES, database_fault
from skills.arguments import faults_of
from skills.core.workers import in_thread

log = logging.getLogger("premerge.app")

BODY_LIMIT = 25 << 20
_LARGE_BYTES = 1 << 20
_STORE_SECONDS = 8
"""GitHub waits for ten."""


def router(runtime: Runtime) -> APIRouter:
    inbox = Inbox(runtime.settings)
    supervisor = Supervisor(runtime.settings, "app.doors.github_app.runner")

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if runtime.settings.webhook_secret:  # connect now; a failure shows at the first delivery
            with contextlib.suppress(*DATABASE_FAILURES):
                await in_thread(inbox.oldest)
        supervising = asyncio.create_task(supervisor.run())
        yield
        supervising.cancel()
        await asyncio.wait([supervising])

    routes = APIRouter(lifespan=lifespan)
    routes.include_router(tunnel.router(runtime))

    @routes.post(
        "/api/webhook",
        status_code=202,
        responses=problems(400, 401, 413, 422, 503),
        openapi_extra={"security": []},
    )
    async def webhook(request: Request) -> dict[str, str]:
        """A delivery from the GitHub App, signed in `X-Hub-Signature-256`."""
        body = await _signed_body(request, reveal(supervisor.settings().webhook_secret))
        if not (jobs := _jobs(request.headers, body)):
            return {"status": "ignored"}
        try:
            async with asyncio.timeout(_STORE_SECONDS):
                await inbox.add(jobs)
        except DATABASE_FAILURES as error:
            about = {"delivery": jobs[0].delivery, "why": database_fault(error)}
            log.error("not stored", extra=about)
            raise HTTPException(503, "The delivery could not be stored. See the log.") from None
        supervisor.wake()
        return {"status": "stored"}

    return routes


async def _signed_body(request: Request, secret: str | None) -> bytes:
    if not secret:
        raise HTTPException(401, "This server has no PREMERGE_WEBHOOK_SECRET. Run premerge setup.")
    if not (signature := request.headers.get("x-hub-signature-256")):
        raise HTTPException(401, "X-Hub-Signature-256 is missing.")
    body = await read_body(request, BODY_LIMIT)
    signing = (secret.encode(), body, "sha256")
    large = len(body) > _LARGE_BYTES
    digest = await in_thread(hmac.digest, *signing) if large else hmac.digest(*signing)
    if not hmac.compare_digest(signature.encode(), f"sha256={digest.hex()}".encode()):
        raise HTTPException(401, "The signature does not match PREMERGE_WEBHOOK_SECRET.")
    return body


def _jobs(headers: Headers, body: bytes) -> list[Job]:
    event, delivery = headers.get("x-github-event"), headers.get("x-github-delivery", "")
    if not event or not re.fullmatch(r"[\w.:-]{1,100}", delivery, re.ASCII):
        raise HTTPException(400, "X-GitHub-Event or X-GitHub-Delivery is missing or malformed.")
    try:
        return jobs_of(event, delivery, parse_object(body))
    except ValidationError as error:
        fault = faults_of(error)
    except KeyError as error:
        fault = f"{error} is missing"
    except (TypeError, AttributeError):
        fault = "a field has the wrong type"
    raise HTTPException(422, f"This is not what GitHub sends for {event}: {fault}.")
