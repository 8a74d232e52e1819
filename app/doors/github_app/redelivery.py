"""Asking GitHub to send again what never reached us. It does not retry by itself."""

import asyncio
import logging

from app.doors.github_app.auth import App
from app.jobs.job import EVENTS
from skills.github.client import GitHubError

log = logging.getLogger("premerge.app")

DEEP, RECENT = 5000, 300
"""How many of the latest deliveries to look through."""
_HOPELESS = (400, 413, 422)
_WRITE_GAP_SECONDS = 0.35
"""GitHub allows 180 writes a minute."""


async def redeliver(app: App, depth: int) -> int:
    """Oldest first. Returns how many were asked for."""
    asked = 0
    for delivery_id in reversed(await _failed(app, depth)):
        try:
            await app.client().send("POST", f"/app/hook/deliveries/{delivery_id}/attempts")
            asked += 1
        except GitHubError as error:
            if error.retry_after is not None:
                raise
            log.warning("no redelivery", extra={"id": delivery_id, "why": error})
        await asyncio.sleep(_WRITE_GAP_SECONDS)
    return asked


async def _failed(app: App, depth: int) -> list[int]:
    """The latest attempt of each delivery that has had no good one. GitHub lists newest first."""
    failed: dict[str, int] = {}
    settled: set[str] = set()
    async for attempt in app.client().items("/app/hook/deliveries"):
        status = attempt.get("status_code") or 0
        if 200 <= status < 300 or status in _HOPELESS:
            settled.add(attempt["guid"])
        elif attempt.get("event") in EVENTS:
            failed.setdefault(attempt["guid"], attempt["id"])
        if (depth := depth - 1) == 0:
            break
    return [delivery_id for guid, delivery_id in failed.items() if guid not in settled]
