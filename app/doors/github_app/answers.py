"""Doing what a job asks, up to the texts and anchors that GitHub takes. Nothing is posted here."""

import asyncio
import logging
from contextlib import aclosing

from pydantic import BaseModel

from app.agent import slash
from app.agent.events import Activity, Failure, Question, Text
from app.agent.turn import Agent
from app.doors.github_app import safe_text
from app.doors.github_app.admission import Task
from app.doors.github_app.mentions import understood
from app.doors.github_app.thread import Thread
from app.jobs.job import Job
from app.runtime import Runtime
from skills.context import Context
from skills.core.markdown import code, fence, plain
from skills.core.paging import Json
from skills.core.secrets import redact
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.review import markdown
from skills.review.results import ReportedFinding, Review
from skills.tools.review import review_changes

log = logging.getLogger("premerge.app")

_LONGEST_SECONDS = 3600


class Remark(BaseModel, frozen=True):
    fingerprint: str
    inline: Json | None
    """The inline comment, if the diff has a place for it."""
    prose: list[str]
    """The same for the review's body, in parts if it is very long."""


class ReviewDraft(BaseModel, frozen=True):
    commit: str
    summary: list[str]
    remarks: list[Remark]


def draft_of(result: Review) -> ReviewDraft:
    return ReviewDraft(
        commit=result["head"],
        summary=safe_text.bodies(markdown.render(result, findings=[])),
        remarks=[_remark(finding) for finding in result["findings"]],
    )


def _remark(finding: ReportedFinding) -> Remark:
    """A suggestion is committed as it stands, so only the words around it are made inert."""
    said = markdown.comment({**finding, "suggestion": None})
    place = code(markdown.place(finding)) + (" (removed)" if finding["side"] == "old" else "")
    inline, prose = safe_text.inert(said), f"{place}\n\n{said}"
    if (fix := finding["suggestion"]) is not None:
        inline += "\n\n" + (fence(f"{fix}\n", "suggestion") if fix else "```suggestion\n```")
        prose += f"\n\nSuggested fix:\n\n{fence(markdown.excerpt(finding), 'diff')}"
    anchored = finding["in_diff"] and safe_text.fits(inline)
    return Remark(
        fingerprint=finding["fingerprint"],
        inline={**_anchor(finding), "body": inline} if anchored else None,
        prose=safe_text.bodies(prose),
    )


def _anchor(finding: ReportedFinding) -> Json:
    side = "LEFT" if finding["side"] == "old" else "RIGHT"
    anchor = {"path": finding["path"], "line": finding["end_line"], "side": side}
    if finding["line"] != finding["end_line"]:
        anchor |= {"start_line": finding["line"], "start_side": side}
    return anchor


class Answer(BaseModel, frozen=True):
    """Stored, like the job."""

    bodies: list[str] = []
    review: ReviewDraft | None = None


async def answer(runtime: Runtime, thread: Thread, task: Task) -> Answer:
    """Never raises: a failure is the answer."""
    problem = task.problem
    try:
        async with asyncio.timeout(_LONGEST_SECONDS):
            if problem is None:
                return await _answer(runtime, thread, task.request)
    except SkillError as error:
        problem = str(error)
    except TimeoutError:
        problem = f"It was stopped after {_LONGEST_SECONDS // 60} minutes."
    except Exception:
        log.exception("job crashed", extra={"delivery": thread.job.delivery})
        problem = "The fault is in premerge itself. Its log has the details."
    return Answer(bodies=safe_text.bodies(_failure(runtime, problem)))


async def _answer(runtime: Runtime, thread: Thread, request: str) -> Answer:
    job = thread.job
    head = f"refs/pull/{job.number}/head" if job.is_pull else None
    ctx = runtime.commenter(thread.github.token or "", job.repo, head)
    request, focus = understood(request, job)
    if job.is_pull and request == "/review":
        return await _review(runtime, ctx, job, focus)
    needs_thread = runtime.model and request and not slash.split(request)
    question = Question(request, attachments=await thread.context() if needs_thread else ())
    text, failure = "", None
    turn = Agent(ctx, runtime.registry.reading, runtime.model).turn(question)
    async with aclosing(turn.events()) as events:
        async for event in events:
            if isinstance(event, Text):
                text += event.text
            elif isinstance(event, Activity):  # the model's next words are a new paragraph
                text = f"{text.rstrip()}\n\n"
            elif isinstance(event, Failure):
                failure = _failure(runtime, event.message)
    if failure:
        text = f"{failure}\n\n{text.strip()}"
    return Answer(bodies=await in_thread(safe_text.bodies, text.strip()))


async def _review(runtime: Runtime, ctx: Context, job: Job, focus: str | None) -> Answer:
    if job.kind == "pushed":
        pull = await ctx.github.get(f"/repos/{job.repo}/pulls/{job.number}")
        if pull["head"]["sha"] != job.head:  # a later push has a job of its own
            return Answer()
    result = await review_changes(ctx, source=job.source, focus=focus)
    errors = result["coverage"].get("errors", [])
    errors[:] = [_public(runtime, error) for error in errors]
    return Answer(review=await in_thread(draft_of, result))


def _failure(runtime: Runtime, problem: str) -> str:
    return f"**premerge failed to finish this.** {plain(_public(runtime, problem))}"


def _public(runtime: Runtime, message: str) -> str:
    """Errors are written for the server's owner, and threads are often public."""
    settings = runtime.settings
    return redact(message, *settings.secrets, settings.model_url, str(settings.home))
