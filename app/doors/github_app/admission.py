"""Whether a job asks for something, and whether its sender may ask."""

import base64
import logging
import tomllib

from pydantic import BaseModel, ValidationError

from app.doors.github_app.auth import App
from app.doors.github_app.mentions import mentions_anyone, request_in
from app.doors.github_app.thread import Thread, will_pass
from app.jobs.job import AUTOMATIC, Job
from skills.arguments import faults_of
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.github.client import GitHub, GitHubError

log = logging.getLogger("premerge.app")

CONFIG_FILE = ".github/premerge.toml"
NAME = "premerge"


class Task(BaseModel, frozen=True):
    """Stored, like the job."""

    request: str = "/review"
    problem: str | None = None
    """If set, this is reported and nothing is run."""


class _Reviews(BaseModel, extra="forbid", strict=True):
    on_open: bool = False
    on_push: bool = False
    outsiders: bool = False


class _Config(BaseModel, extra="forbid"):
    review: _Reviews = _Reviews()


async def admit(app: App, job: Job) -> Task | None:
    if job.kind in AUTOMATIC:
        return None if job.draft else await _automatic_review(await app.client_for(job), job)
    request = await _request(app, job)
    if request is None or not await _may_write(github := await app.client_for(job), job):
        return None
    await Thread(github, job).react()
    return Task(request=request)


async def _request(app: App, job: Job) -> str | None:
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


async def _may_write(github: GitHub, job: Job) -> bool:
    try:
        access = await github.get(f"/repos/{job.repo}/collaborators/{job.sender}/permission")
    except GitHubError as error:
        if error.status != 404:
            raise
        access = {}
    if not (allowed := access.get("permission") in ("admin", "maintain", "write")):
        log.info("no write permission", extra={"delivery": job.delivery, "sender": job.sender})
    return allowed


async def _automatic_review(github: GitHub, job: Job) -> Task | None:
    try:
        wanted = (await _config(github, job.repo)).review
    except _BadConfig as error:
        tell = job.kind == "opened" and await _may_write(github, job)
        return Task(problem=f"{CONFIG_FILE} cannot be used: {error}.") if tell else None
    if not (wanted.on_open if job.kind == "opened" else wanted.on_push):
        return None
    return Task() if wanted.outsiders or await _may_write(github, job) else None


class _BadConfig(SkillError):
    """The repository's file is there, but is not what it should be."""


async def _config(github: GitHub, repo: str) -> _Config:
    """From the default branch, so that a pull request cannot change its own rules."""
    try:
        file = await github.get(f"/repos/{repo}/contents/{CONFIG_FILE}")
        text = base64.b64decode(file["content"]).decode("utf-8-sig")
        return _Config.model_validate(tomllib.loads(text))
    except GitHubError as error:
        if error.status != 404:
            raise
        return _Config()
    except ValidationError as error:
        raise _BadConfig(faults_of(error)) from None
    except ValueError as error:
        raise _BadConfig(error) from None
