"""A job as two DBOS workflows. The first is brief, so the reaction never waits for a review.

Pending jobs are replayed by whichever release runs next. So the names, the order of the steps
and what they return are a stored format, and VERSION is not the release's number.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID

from app.doors.github_app.admission import Task
from app.doors.github_app.answers import Answer
from app.doors.github_app.auth import App
from app.doors.github_app.posts import will_pass
from app.doors.github_app.steps import Steps
from app.jobs.job import Job, Later
from app.jobs.leases import LeaseLost, Leases
from app.runtime import Runtime
from app.store import DATABASE_FAILURES, database_fault
from skills.core.paging import Json
from skills.github.client import GitHubError

log = logging.getLogger("premerge.app")

T = TypeVar("T")

VERSION = "jobs-v1"
_QUEUES: dict[str, Json] = {
    # Wide, because an admission that waits to try again must not hold up the others.
    "admit": {"partition_worker_concurrency": 500, "polling_interval_sec": 1},
    # A partition is an installation, and its limit holds over all machines.
    "answer": {"partition_concurrency": 4, "worker_concurrency": 32, "polling_interval_sec": 0.1},
}
_ADMISSIONS_AT_ONCE = 8
_PATIENCE_SECONDS = 24 * 3600
_LONGEST_PAUSE = 120


class Workflows:
    """Make it before DBOS is launched. `die` ends the process."""

    def __init__(
        self, runtime: Runtime, app: App, leases: Leases, die: Callable[[Exception], None]
    ) -> None:
        self._app, self._steps = app, Steps(runtime, app, leases)
        self._admissions: defaultdict[int | None, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_ADMISSIONS_AT_ONCE)
        )

        @contextmanager
        def left_pending() -> Iterator[None]:
            """If a step cannot be recorded (a full disk), DBOS would fail the job for good."""
            try:
                yield
            except DATABASE_FAILURES as error:
                die(error)

        @DBOS.workflow(name="answer")
        async def answering(job: Json, task: Json) -> None:
            with left_pending():
                if made := await DBOS.run_step_async({"name": "answer"}, self._answer, job, task):
                    await DBOS.run_step_async({"name": "post"}, self._post, job, made)

        @DBOS.workflow(name="admit")
        async def admitting(job: Json) -> None:
            with left_pending():
                if task := await DBOS.run_step_async({"name": "admit"}, self._admit, job):
                    await _enqueue("answer", answering, job, task)

        self._admitting = admitting

    def open_queues(self) -> None:
        for name, limits in _QUEUES.items():
            DBOS.register_queue(name, on_conflict="always_update", **limits)

    async def start(self, job: Job) -> None:
        """Does nothing for a delivery that was started before."""
        await _enqueue("admit", self._admitting, job.model_dump())

    async def _admit(self, stored: Json) -> Json | None:
        job = Job.model_validate(stored)

        async def attempt() -> Json | None:
            async with self._admissions[job.installation]:
                if task := await self._steps.admit(job):
                    return task.model_dump()
            log.info("nothing to do", extra={"delivery": job.delivery})
            return None

        return await self._persist(job, attempt)

    async def _answer(self, stored: Json, task: Json) -> Json | None:
        job = Job.model_validate(stored)
        tries = 0
        while True:
            attempt = partial(self._steps.answer, job, Task.model_validate(task), tries)
            try:
                made = await self._persist(job, attempt)
                return made.model_dump() if made else None
            except Later as later:
                await asyncio.sleep(later.seconds)
                tries += 1

    async def _post(self, stored: Json, made: Json) -> None:
        job = Job.model_validate(stored)

        async def attempt() -> None:
            await self._steps.post(job, Answer.model_validate(made))
            log.info("answered", extra={"delivery": job.delivery, "source": job.source})

        await self._persist(job, attempt)

    async def _persist(self, job: Job, attempt: Callable[[], Awaitable[T]]) -> T | None:
        """Try until it works. None if GitHub refuses for good, or is out for a whole day."""
        pause, deadline = 1.0, time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return await attempt()
            except (GitHubError, LeaseLost, *DATABASE_FAILURES) as error:
                about = {"delivery": job.delivery, "why": database_fault(error)}
                refusal = error if isinstance(error, GitHubError) else None
            except Later:
                raise
            except Exception:
                log.exception("job given up", extra={"delivery": job.delivery})
                return None
            if (refusal and not will_pass(refusal)) or time.monotonic() > deadline:
                log.error("job given up", extra=about)
                return None
            log.warning("job will be tried again", extra=about)
            if refusal and refusal.status == 401:
                self._app.forget_token(job)
            await asyncio.sleep((refusal and refusal.retry_after) or pause)
            pause = min(pause * 2, _LONGEST_PAUSE)


async def _enqueue(queue: str, workflow: Callable[..., Any], job: Json, *more: Json) -> None:
    installation = str(job["installation"] or job["repo"].partition("/")[0])
    with (
        SetWorkflowID(f"{queue}-{job['delivery']}"),
        SetEnqueueOptions(queue_partition_key=installation),
    ):
        await DBOS.enqueue_workflow_async(queue, workflow, job, *more)
    DBOS.wake_queue(queue)
