"""Doing what a job asks. A reply is handed back, to be stored before it is posted."""

import asyncio
import logging
from contextlib import aclosing

from pydantic import BaseModel
from sqlalchemy.exc import SQLAlchemyError

from app.agent import slash
from app.agent.events import Activity, Failure, Question, Text
from app.agent.turn import Agent
from app.doors.github_app import checking, safe_text
from app.doors.github_app.admission import Task
from app.doors.github_app.mentions import understood
from app.doors.github_app.posts import will_pass
from app.doors.github_app.pull import report
from app.doors.github_app.pull.history import History, Ignore
from app.doors.github_app.pull.remarks import Remark
from app.doors.github_app.suggestions import vetted
from app.doors.github_app.thread import Thread
from app.jobs.job import CHECKS, LOOKS, Job, Later
from app.jobs.leases import LeaseLost
from app.runtime import Runtime
from skills.context import Context
from skills.core.markdown import paragraphs, plain
from skills.core.secrets import redact
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.github.client import GitHubError

log = logging.getLogger("premerge.app")

MODEL_PAUSES = (15, 60, 300, 900)
"""Seconds before each new try, while the model is down."""
_LONGEST_SECONDS = 3600
_HOW_TO_IGNORE = (
    "Nothing was closed. In a finding's thread, write `@premerge ignore` and your reason. A "
    "finding that has no thread shows an id, which goes before the reason."
)


class ReviewDraft(BaseModel, frozen=True):
    commit: str
    summary: list[str]
    remarks: list[Remark]


class Answer(BaseModel, frozen=True):
    """Stored, like the job."""

    bodies: list[str] = []
    review: ReviewDraft | None = None
    """Only in the jobs of the first release."""


def lane_of(job: Job, task: Task) -> str:
    """Jobs that would only wait for each other's lease wait in the queue, and take no place."""
    if job.is_check:
        return f"{job.source} check {job.base}"
    reviews = job.is_pull and understood(task.request, job.repo, job.number)[0] == "/review"
    return job.source if reviews or job.kind in LOOKS else ""


async def answer(runtime: Runtime, thread: Thread, task: Task, tries: int = 0) -> Answer:
    """A failure is the answer, unless it may pass. `tries` counts the earlier `Later`s."""
    job, problem = thread.job, task.problem
    pause = MODEL_PAUSES[tries] if tries < len(MODEL_PAUSES) else None
    try:
        async with asyncio.timeout(_LONGEST_SECONDS):
            if problem is None:
                text = task.refusal or await _answer(runtime, thread, task.request, pause)
                return Answer(bodies=await in_thread(safe_text.bodies, text) if text else [])
    except report.Closed as error:
        return Answer(bodies=[] if job.kind in LOOKS else safe_text.bodies(plain(str(error))))
    except SkillError as error:
        if isinstance(error, LeaseLost) or (isinstance(error, GitHubError) and will_pass(error)):
            raise
        problem = str(error)
    except TimeoutError:
        problem = f"It was stopped after {_LONGEST_SECONDS // 60} minutes."
    except (Later, SQLAlchemyError):
        raise
    except Exception:
        log.exception("job crashed", extra={"delivery": job.delivery})
        problem = "The fault is in premerge itself. Its log has the details."
    log.warning("job failed", extra={"delivery": job.delivery, "why": problem})
    # Nobody asked, so it is not said at every push. The summary still names its own commit.
    unasked = job.kind in (*LOOKS, *CHECKS) and job.kind != "opened"
    return Answer(bodies=[] if unasked else safe_text.bodies(_failure(runtime, problem)))


async def _answer(runtime: Runtime, thread: Thread, request: str, pause: float | None) -> str:
    job, token = thread.job, thread.place.github.token or ""
    if job.is_check:
        await checking.check(runtime.commenter(token, job.repo), thread)
        return ""
    ctx = runtime.commenter(
        token, job.repo, f"refs/pull/{job.number}/head" if job.is_pull else None
    )
    request, focus = understood(request, job.repo, job.number if job.is_pull else None)
    if job.kind in LOOKS or (job.is_pull and request == "/review"):
        wish = report.Wish(ctx.review_budget, focus, will_retry=bool(pause)) if request else None
        return await _look(ctx, thread, wish, pause)
    if job.is_pull and (ignore := Ignore.parse(request)):
        meant = (await History.read(thread.place)).meant(ignore, job.thread_id)
        return await _look(ctx, thread, None, None) if meant and ignore.reason else _HOW_TO_IGNORE
    return await vetted(ctx, thread, await _turn(runtime, ctx, thread, request, pause))


async def _look(ctx: Context, thread: Thread, wish: report.Wish | None, pause: float | None) -> str:
    """The summary is the answer, so whoever asked gets only a reaction."""
    job = thread.job
    if wish and job.kind == "pushed":
        await report.settle(thread.place)
    async with thread.alone(job.source) as pull:
        seen = await report.look(ctx, pull, wish)
        await seen.post()
        # A push that came just now may have found no summary to bring up to date.
        if await report.head_of(pull) != seen.head:
            await (await report.look(ctx, pull, None)).post()
    if pause and seen.result["coverage"]["retry"]:
        raise Later(pause, "the model is not answering")
    if job.kind not in LOOKS:
        await thread.react("confused" if seen.result["coverage"]["failed_lines"] else "+1")
    return ""


async def _turn(
    runtime: Runtime, ctx: Context, thread: Thread, request: str, pause: float | None
) -> str:
    needs_thread = runtime.public_model and request and not slash.split(request)
    question = Question(request, attachments=await thread.context() if needs_thread else ())
    text = failure = ""
    turn = Agent(ctx, runtime.registry.reading, runtime.public_model).turn(question)
    async with aclosing(turn.events()) as events:
        async for event in events:
            if isinstance(event, Text):
                text += event.text
            elif isinstance(event, Activity):  # the model's next words are a new paragraph
                text = f"{text.rstrip()}\n\n"
            elif isinstance(event, Failure):
                if event.passing and pause:
                    raise Later(pause, event.message)
                failure = _failure(runtime, event.message)
    return paragraphs(failure, text.strip()) or "The model's answer was empty."


def _failure(runtime: Runtime, problem: str) -> str:
    """Errors are written for the server's owner, and threads are often public."""
    settings = runtime.settings
    public = redact(problem, *settings.secrets, settings.model_url, str(settings.home))
    return f"**premerge failed to finish this.** {plain(public)}"
