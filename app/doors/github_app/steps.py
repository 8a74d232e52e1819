"""The three steps of a job: admit, answer and post. Any may be cut off and run again."""

import logging
import time

from app.doors.github_app import admission
from app.doors.github_app.admission import Task
from app.doors.github_app.answers import Answer, ReviewDraft, answer, lane_of
from app.doors.github_app.auth import App
from app.doors.github_app.posts import Conversation, mark, will_pass
from app.doors.github_app.pull.history import History
from app.doors.github_app.pull.remarks import submit
from app.doors.github_app.thread import Thread
from app.jobs.job import MENTIONS, Job, Later
from app.jobs.leases import LeaseLost, Leases
from app.jobs.queue import Entry
from app.runtime import Runtime
from app.store import DATABASE_FAILURES, StoreError, database_fault
from skills.github.client import GitHubError

log = logging.getLogger("premerge.app")

_PATIENCE_SECONDS = 24 * 3600
_LONGEST_PAUSE = 120
_MOST_CRASHES = 100


class Steps:
    def __init__(self, runtime: Runtime, app: App, leases: Leases) -> None:
        self._runtime, self._app, self._leases = runtime, app, leases

    async def advance(self, entry: Entry) -> Entry:
        """The job at its next step, or at the same one later. Never raises."""
        about: dict[str, object] = {"delivery": entry.id}
        if entry.crashes >= _MOST_CRASHES:
            log.error("job given up", extra=about | {"why": "its runner kept dying"})
            return entry.on_to("done")
        try:
            return await self._run(entry, job := Job.model_validate_json(entry.job))
        except Later as later:
            log.warning("job will be tried again", extra=about | {"why": later})
            return entry._replace(due=time.time() + later.seconds, tries=entry.tries + 1)
        except (GitHubError, LeaseLost, StoreError, *DATABASE_FAILURES) as error:
            about["why"] = database_fault(error)
            refusal = error if isinstance(error, GitHubError) else None
        except Exception:
            log.exception("job given up", extra=about)
            return entry.on_to("done")
        if (refusal and not will_pass(refusal)) or entry.waited > _PATIENCE_SECONDS:
            log.error("job given up", extra=about)
            return entry.on_to("done")
        log.warning("job will be tried again", extra=about)
        if refusal and refusal.status == 401:
            self._app.forget_token(job)
        pause = (refusal and refusal.retry_after) or min(entry.waited + 1, _LONGEST_PAUSE)
        return entry._replace(due=time.time() + pause, waited=entry.waited + pause)

    async def _run(self, entry: Entry, job: Job) -> Entry:
        if entry.step == "admit":
            if task := await self._admit(job):
                return entry.on_to("answer", task.model_dump_json(), lane_of(job, task))
            log.info("nothing to do", extra={"delivery": job.delivery})
            return entry.on_to("done")
        thread = await self._thread(job)
        if entry.step == "answer":
            task = Task.model_validate_json(entry.given)
            if (made := await answer(self._runtime, thread, task, entry.tries)).bodies:
                return entry.on_to("post", made.model_dump_json())
        elif (made := Answer.model_validate_json(entry.given)).review:
            await _post_draft(thread, made.review)
        else:
            await thread.reply(made.bodies)
        log.info("answered", extra={"delivery": job.delivery, "source": job.source})
        return entry.on_to("done")

    async def _admit(self, job: Job) -> Task | None:
        """Brief, so that a reaction never waits for a review."""
        request = await admission.request_of(self._app, job) if job.kind in MENTIONS else ""
        if request is None:
            return None
        return await admission.admit(await self._thread(job), request, self._runtime.store)

    async def _thread(self, job: Job) -> Thread:
        github = await self._app.client_for(job)
        login = await self._app.login() if job.is_pull else None
        return Thread(Conversation(github, job.repo, job.number, login), job, self._leases)


async def _post_draft(thread: Thread, draft: ReviewDraft) -> None:
    """A review that the first release had made, and not yet posted."""
    name = f"delivery={thread.job.delivery}"
    async with thread.alone(thread.job.source) as pull:
        history = await History.read(pull)
        remarks = [remark for remark in draft.remarks if not remark.is_in(history)]
        if remarks or name not in history.marks:
            await submit(pull, draft.commit, mark(name) + draft.summary[0], remarks)
