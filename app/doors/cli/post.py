"""`premerge review --post`: what the App says on a pull request, with no server."""

import asyncio
import contextlib
import os
import re
from dataclasses import replace
from pathlib import Path

import typer
from filelock import AsyncFileLock

from app.doors.github_app.posts import Conversation, will_pass
from app.doors.github_app.pull import check_run
from app.doors.github_app.pull.faults import digest
from app.doors.github_app.pull.report import Closed, Report, Wish, look
from app.llm.base import Discreet
from app.runtime import Runtime
from skills.change.grammar import pull_named
from skills.context import Context
from skills.core.markdown import paragraphs, printable
from skills.core.paging import Json
from skills.errors import SkillError
from skills.github.client import GitHubError
from skills.review.findings import MODEL, SEVERITIES
from skills.review.markdown import explained
from skills.review.results import Review

FOUND, UNKNOWN = 1, 3
MODEL_PAUSE = 15.0
_LONGEST_PAUSE = 300

_COMMANDS = {"failure": "error", "warning": "warning", "notice": "notice"}
_LEVELS = {"high": "warning", "medium": "warning", "low": "notice"}


async def post_review(
    runtime: Runtime,
    ctx: Context,
    source: str | None,
    focus: str | None,
    budget: int,
    fail_on: str | None,
    *,
    quiet: bool = False,
) -> tuple[Review | None, int]:
    """The exit code and, if `quiet`, the review for the caller to print in place of the summary."""
    named = pull_named(ctx, (source or "").strip())
    if named is None:
        raise SkillError("--post needs a pull request: OWNER/REPO#NUMBER, or its URL.")
    if not await ctx.github.credential():
        raise SkillError("--post needs a token that may write pull requests. Set GITHUB_TOKEN.")
    pull = Conversation(ctx.github, *named, await _login(ctx))
    ctx = replace(ctx, model=runtime.model and Discreet(runtime.model))
    wish = Wish(budget, focus, even_if_read=quiet)
    async with AsyncFileLock(ctx.host.folder("posting") / digest(pull.source.lower())):
        try:
            seen, refusal = await _patiently(ctx, pull, wish)
        except Closed as closed:
            typer.echo(closed, err=True)
            return None, 0
    if not quiet:
        typer.echo(for_log(paragraphs(seen.text, refusal if in_actions() else "")).encode())
    tell_actions(paragraphs(seen.text, refusal), _annotations(seen))
    if refusal and not in_actions():
        raise SkillError(refusal)
    return seen.result if quiet else None, _exit_code(seen, fail_on)


async def _login(ctx: Context) -> str | None:
    """A person's token posts as that person. The token of an App or a workflow has no user."""
    with contextlib.suppress(GitHubError):
        return str((await ctx.github.get("/user"))["login"])
    return None


async def _patiently(ctx: Context, pull: Conversation, wish: Wish) -> tuple[Report, str]:
    """Once more, if the model is down or GitHub asks for a short wait."""
    pause = MODEL_PAUSE
    try:
        seen = await look(ctx, pull, wish)
        if not seen.result["coverage"]["retry"]:
            return seen, await _post(seen)
    except GitHubError as error:
        if error.retry_after is None or (pause := error.retry_after) > _LONGEST_PAUSE:
            raise
    typer.echo(f"Trying again in {pause:.0f} s.", err=True)
    await asyncio.sleep(pause)
    seen = await look(ctx, pull, wish)
    return seen, await _post(seen)


async def _post(seen: Report) -> str:
    """Why it could not be posted, if so. A fork's workflow has a token that only reads."""
    pull = seen.history.pull
    await check_run.publish(pull, seen.head, str(pull.number), check_run.Outcome.of(seen.check))
    try:
        await seen.post()
    except GitHubError as error:
        if will_pass(error) or error.status not in (403, 404):
            raise
        return f"This was not posted: the token may not write to {pull.source}."
    return ""


def _exit_code(seen: Report, fail_on: str | None) -> int:
    """Findings of earlier commits count for as long as they are open."""
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on else ()
    found = any(one.severity in failing for one in seen.open)
    if found or seen.check["verdict"] == "blocked":
        return FOUND
    reading = seen.history.reading if seen.is_read else None
    unread = (reading and not reading.key) or (fail_on and not (reading and reading.complete))
    return UNKNOWN if unread or seen.check["verdict"] == "unknown" else 0


def _annotations(seen: Report) -> list[Json]:
    """The check's, and those findings of the model that have no comment of their own."""
    unposted = [
        check_run.annotation(
            _LEVELS[one.severity], one.path, one.line, one.title, explained(finding)
        )
        for one, finding in seen.raised
        if finding and one.rule == MODEL and one.id not in seen.history.raised_in
    ]
    return [*check_run.annotations(seen.check), *unposted]


def in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def for_log(text: str) -> str:
    """A runner takes `::` at the start of a line, and `##[` anywhere, for a command."""
    return re.sub(r"(?m)(?<=##)(?=\[)|^(?=\s*::)", "\u200b", printable(text))


def tell_actions(summary: str, annotations: list[Json]) -> None:
    """The job's summary and its annotations, which need no permission."""
    if not in_actions():
        return
    if file := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(file).open("a", encoding="utf-8") as out:
            out.write(f"{summary}\n")
    for one in annotations:
        fields = {"file": one["path"], "line": one["start_line"], "title": one["title"]}
        named = ",".join(f"{name}={_escaped(str(value), ':,')}" for name, value in fields.items())
        command = f"::{_COMMANDS[one['annotation_level']]} {named}::{_escaped(one['message'])}"
        typer.echo(command.encode(), err=True)


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"%{ord(c):02X}" if c in f"%\r\n{also}" else c for c in text)
