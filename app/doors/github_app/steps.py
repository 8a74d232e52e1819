"""The three steps of a job. What each returns is stored, and is the next one's input."""

from app.doors.github_app import admission
from app.doors.github_app.admission import Task
from app.doors.github_app.answers import Answer, ReviewDraft, answer
from app.doors.github_app.auth import App
from app.doors.github_app.posts import Conversation, mark
from app.doors.github_app.pull.history import History
from app.doors.github_app.pull.remarks import submit
from app.doors.github_app.thread import Thread
from app.jobs.job import MENTIONS, Job
from app.jobs.leases import Leases
from app.runtime import Runtime


class Steps:
    def __init__(self, runtime: Runtime, app: App, leases: Leases) -> None:
        self._runtime, self._app, self._leases = runtime, app, leases

    async def admit(self, job: Job) -> Task | None:
        """Brief, so that a reaction never waits for a review."""
        request = await admission.request_of(self._app, job) if job.kind in MENTIONS else ""
        if request is None:
            return None
        return await admission.admit(await self._thread(job), request, self._runtime.store)

    async def answer(self, job: Job, task: Task, tries: int) -> Answer:
        return await answer(self._runtime, await self._thread(job), task, tries)

    async def post(self, job: Job, made: Answer) -> None:
        if made.review:
            await _post_draft(await self._thread(job), made.review)
        elif made.bodies:
            await (await self._thread(job)).reply(made.bodies)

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
