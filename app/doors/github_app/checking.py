"""The App's check runs: for a pull request, a merge queue, and a base that has moved."""

import logging
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from app.doors.github_app.admission import has_summary
from app.doors.github_app.posts import Conversation, will_pass
from app.doors.github_app.pull import report
from app.doors.github_app.pull.check_run import Outcome, last_run, publish
from app.doors.github_app.thread import Thread
from skills.change.grammar import open_change
from skills.checks.check import check_change
from skills.context import Context
from skills.errors import DamagedMirror, SkillError
from skills.github.client import GitHubError

log = logging.getLogger("premerge.app")

MOST_RECHECKED = 25
"""Open pull requests that one push to their base checks again, the latest updated first."""


async def check(ctx: Context, thread: Thread) -> None:
    job, head = thread.job, thread.job.head or ""
    if job.kind == "base_moved":
        await _after_push(ctx, thread)
        return
    if (last := await last_run(thread.place, head)) is None:
        log.info("checks not permitted", extra={"delivery": job.delivery})
        return
    subject = last[0] if job.kind == "rerun" else job.base or str(job.number)
    anew = job.kind == "rerun"
    if len(subject) >= 40:
        outcome = await _outcome(ctx, thread.place, f"{subject}...{head}")
        await publish(thread.place, head, subject, outcome, anew=anew)
    elif subject.isdecimal() and await _check_pull(ctx, thread, int(subject), head, anew) and anew:
        await _refresh(ctx, thread, int(subject))


async def _check_pull(ctx: Context, thread: Thread, number: int, head: str, anew: bool) -> bool:
    """Whether it said something new. A later push has a job of its own."""
    async with thread.alone(f"{thread.job.repo}#{number} check", number) as pull:
        with suppress(report.Closed):
            if await report.head_of(pull) == head:
                outcome = await _outcome(ctx, pull)
                is_current = await report.head_of(pull) == head
                return is_current and await publish(pull, head, str(number), outcome, anew=anew)
    return False


async def _outcome(ctx: Context, pull: Conversation, source: str | None = None) -> Outcome:
    """A failure is an outcome too, or a required check would wait for ever."""

    async def checked() -> Outcome:
        change = await (open_change(ctx, source) if source else report.current(ctx, pull))
        return Outcome.of(await check_change(change))

    try:
        with suppress(DamagedMirror):  # opening it again mends it
            return await checked()
        return await checked()
    except SkillError as error:
        if isinstance(error, report.Closed) or (
            isinstance(error, GitHubError) and will_pass(error)
        ):
            raise
        return Outcome.failed(str(error).replace(str(ctx.host.home), "PREMERGE_HOME"))
    except Exception:
        log.exception("check crashed", extra={"source": pull.source})
        return Outcome.failed("The fault is in premerge itself. Its log has the details.")


async def _after_push(ctx: Context, thread: Thread) -> None:
    """One sweep at a time for a branch, and none for a push that a later one has overtaken."""
    job, github = thread.job, thread.place.github
    wanted = {"state": "open", "base": job.base, "sort": "updated", "direction": "desc"}
    pulls = await github.get(f"/repos/{job.repo}/pulls", **wanted, per_page=MOST_RECHECKED)
    if not pulls or await last_run(thread.place, pulls[0]["head"]["sha"]) is None:
        return
    changed = []
    async with thread.alone(f"{job.repo}:{job.base}"[:200]):
        ref = await github.get(f"/repos/{job.repo}/git/ref/heads/{quote(job.base)}")
        for pull in pulls if ref["object"]["sha"] == job.head else ():
            if await _check_pull(ctx, thread, pull["number"], pull["head"]["sha"], anew=False):
                changed.append(pull["number"])
    for number in changed:
        await _refresh(ctx, thread, number)


async def _refresh(ctx: Context, thread: Thread, number: int) -> None:
    if await has_summary(replace(thread.place, number=number)):
        async with thread.alone(f"{thread.job.repo}#{number}", number) as pull:
            with suppress(report.Closed):
                await (await report.look(ctx, pull, None)).post()
