"""Whether a job asks for something, and whether its sender may ask."""

import base64
import logging
import time

from pydantic import BaseModel

from app.doors.github_app.auth import App
from app.doors.github_app.mentions import mentions_anyone, request_in, understood
from app.doors.github_app.posts import NAME, Conversation, will_pass
from app.doors.github_app.pull.faults import digest
from app.doors.github_app.pull.history import SUMMARY, Ignore
from app.doors.github_app.thread import Thread
from app.jobs.job import LOOKS, Job
from app.store import Store
from skills.change.config import CONFIG_FILE, NO_CONFIG, BadConfig, Config, parse_config
from skills.core.workers import in_thread
from skills.github.client import GitHubError

log = logging.getLogger("premerge.app")

AUTHORS_QUESTIONS = 10
"""What an author without write permission may ask on one pull request, in 30 days."""
_CAP_SECONDS = 30 * 86400


class Task(BaseModel, frozen=True):
    """Stored, like the job."""

    request: str = "/review"
    """Empty for a look at a pull request that asks no model."""
    problem: str | None = None
    """If set, this is reported and nothing is run."""
    refusal: str | None = None
    """The same, where nothing has failed."""


async def request_of(app: App, job: Job) -> str | None:
    """What a mention asks. No token is made for text that holds none."""
    request = await in_thread(request_in, job.text, NAME)
    if request is not None or not mentions_anyone(job.text):
        return request
    try:
        slug = await app.slug()
    except GitHubError as error:
        if will_pass(error):
            raise
        return None
    return await in_thread(request_in, job.text, slug) if slug else None


async def admit(thread: Thread, request: str, store: Store) -> Task | None:
    job, place = thread.job, thread.place
    if job.is_check:
        return Task(request="")
    if job.kind in LOOKS:
        return await _look(place, job)
    if await place.may_write(job.sender):
        task: Task | None = Task(request=request)
    elif not (task := await _authors_question(thread, request, store)):
        log.info("no write permission", extra={"delivery": job.delivery, "sender": job.sender})
        return None
    await thread.react("eyes")
    return task


async def _authors_question(thread: Thread, request: str, store: Store) -> Task | None:
    """Free text from the pull request's author, in a thread that we began."""
    job = thread.job
    first = job.sender == job.author and await thread.first_comment()
    if not (first and thread.place.ours(first)):
        return None
    # Counted in the store, since comments can be deleted. The turn past the cap is told so.
    for turn in range(AUTHORS_QUESTIONS + 1):
        ticket = digest("asked", job.repo_id or job.repo, job.number, turn, length=32)
        if await store.spend(ticket, int(time.time()) + _CAP_SECONDS):
            break
    else:
        return None
    if turn == AUTHORS_QUESTIONS:
        return Task(
            refusal=f"After {turn} questions here, only someone with write permission may ask."
        )
    command = understood(request, job.repo, job.number)[0].startswith("/") or Ignore.parse(request)
    if command:
        return Task(refusal="That needs write permission. You may ask about this finding in words.")
    return Task(request=request)


async def _look(place: Conversation, job: Job) -> Task | None:
    """A review if the repository wants one. Otherwise a summary that is there is kept true."""
    try:
        if job.kind != "touched" and not job.draft:
            wanted = (await _config(place)).review
            on = {"opened": wanted.on_open, "pushed": wanted.on_push}
            due = on.get(job.kind, any(on.values()))
            if due and (wanted.outsiders or await place.may_write(job.sender)):
                return Task()
    except BadConfig as error:
        if job.kind == "opened" and await place.may_write(job.sender):
            return Task(problem=str(error))
    return Task(request="") if await has_summary(place) else None


async def has_summary(place: Conversation) -> bool:
    posts = await place.listed(f"{place.issue_path}/comments")
    return any(marked.name == SUMMARY for marked in place.ours(*posts))


async def _config(place: Conversation) -> Config:
    """From the default branch, so that a pull request cannot change its own rules."""
    try:
        file = await place.github.get(f"/repos/{place.repo}/contents/{CONFIG_FILE}")
    except GitHubError as error:
        if error.status != 404:
            raise
        return NO_CONFIG
    return parse_config(base64.b64decode(file["content"]))
