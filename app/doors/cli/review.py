"""`premerge review`."""

import os
import sys
import textwrap
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any, cast

import typer

from app import __version__
from app.agent.events import Progress
from app.doors.cli.check import NOT_STARTED, Format, SourceName, Style
from app.doors.cli.common import Roots, with_runtime
from app.doors.cli.terminal import open_screen
from app.runtime import Runtime
from skills.core.markdown import printable
from skills.core.paging import to_json
from skills.review.coverage import BUDGET, NO_MODEL, unread_lines
from skills.review.markdown import excerpt, explained, not_read, place, remarks, render
from skills.review.results import Review
from skills.review.sarif import to_sarif
from skills.tools.review import review_changes

FOUND, NOT_READ = 1, 3

_COLOURS = {"high": "red", "medium": "yellow", "low": "cyan", "-": "red", "+": "green"}


class Severity(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


def review(
    source: SourceName = None,
    style: Style = Format.TEXT,
    fail_on: Annotated[
        Severity | None, typer.Option(help="Exit with 1 on a finding of this severity or worse.")
    ] = None,
    budget: Annotated[
        int | None, typer.Option(min=0, metavar="TOKENS", help="The most to spend; 0 is no limit.")
    ] = None,
    focus: Annotated[str | None, typer.Option(help="What to look at most closely.")] = None,
    post: Annotated[
        bool, typer.Option("--post", help="Post it on the pull request, with GITHUB_TOKEN.")
    ] = False,
    root: Roots = None,
) -> None:
    """Review every changed line, and say what was not read.

    Exits with 1 for findings at or over --fail-on, 2 if the review could not be made, and 3 if
    model calls failed or, with --fail-on, lines went unread for want of a model or a budget.
    """

    async def reviewed(runtime: Runtime) -> tuple[Review | None, int]:
        screen = open_screen()
        ctx = replace(runtime.owner(), progress=lambda *step: screen.progress(Progress(*step)))
        try:
            if post:
                from app.doors.cli.post import post_review

                tokens = ctx.review_budget if budget is None else budget
                quiet = style is not Format.TEXT
                return await post_review(runtime, ctx, source, focus, tokens, fail_on, quiet=quiet)
            call = review_changes.bind({"source": source, "focus": focus, "budget": budget})
            result = cast(Review, await call.whole(ctx))
            return result, _exit_code(result, fail_on)
        finally:
            screen.settle()

    try:
        result, code = with_runtime(reviewed, root)
    except typer.Exit:
        raise typer.Exit(NOT_STARTED) from None
    if result:
        _print(result, style)
    raise typer.Exit(code)


def _exit_code(result: Review, fail_on: Severity | None) -> int:
    failing = list(Severity)[list(Severity).index(fail_on) :] if fail_on else []
    if any(finding["severity"] in failing for finding in result["findings"]):
        return FOUND
    coverage = result["coverage"]
    unread = coverage["failed_lines"] or (fail_on and unread_lines(coverage, NO_MODEL, BUDGET))
    return NOT_READ if unread else 0


def _print(result: Review, style: Format) -> None:
    on_screen = sys.stdout.isatty()
    if style is Format.TEXT:
        text = "\n".join(_text(result, colour=on_screen and not os.environ.get("NO_COLOR")))
        typer.echo(text if on_screen else text.encode())
    elif style is Format.MARKDOWN:
        typer.echo(printable(render(result)).encode())
    else:
        typer.echo(to_json(result if style is Format.JSON else to_sarif(result, __version__)))
    if style is not Format.TEXT and not on_screen:  # the log still says how it went
        typer.echo(printable(result["headline"]), err=True)


def _text(result: Review, *, colour: bool) -> list[str]:
    """A compiler's layout, whose places editors and terminals can follow. The verdict is last."""

    def styled(text: str, **style: Any) -> str:
        return typer.style(printable(text), **style) if colour else printable(text)

    lines = [styled(f"Compared: {result['compared']}", dim=True), ""]
    for finding in result["findings"]:
        level, removed = (
            finding["severity"],
            (" (removed code)" if finding["side"] == "old" else ""),
        )
        label = styled(level, fg=_COLOURS[level], bold=True)
        title = styled(finding["title"] + removed, bold=True)
        lines.append(f"{printable(place(finding))}: {label}: {title}")
        for paragraph in printable(explained(finding)).split("\n"):
            lines += textwrap.wrap(paragraph, 100, initial_indent="  ", subsequent_indent="  ")
        code = filter(None, excerpt(finding).split("\n"))
        lines += [*(styled(f"    {line}", fg=_COLOURS.get(line[0])) for line in code), ""]
    if rows := not_read(result, printable):
        lines += ["\n  ".join(["Not read:", *rows]), ""]
    lines += [styled(remark, dim=True) for remark in remarks(result)]
    return [*lines, styled(result["headline"], bold=True)]
