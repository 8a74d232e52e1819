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
from app.doors.cli.common import Roots, with_runtime
from app.doors.cli.terminal import open_screen
from app.runtime import Runtime
from skills.core.markdown import printable
from skills.core.paging import Json, to_json
from skills.review.markdown import excerpt, not_read, place, remarks, render
from skills.review.results import Review
from skills.review.sarif import to_sarif
from skills.tools.review import review_changes

FOUND, NOT_STARTED, MODEL_FAILED = 1, 2, 3

_COLOURS = {"high": "red", "medium": "yellow", "low": "cyan", "-": "red", "+": "green"}


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    SARIF = "sarif"


class Severity(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


def review(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="SOURCE",
            help="BASE...HEAD, a commit, worktree, staged, a pull request or a diff file. "
            "Default: everything since the branch left its base.",
        ),
    ] = None,
    style: Annotated[Format, typer.Option("--format", help="What to print.")] = Format.TEXT,
    fail_on: Annotated[
        Severity | None, typer.Option(help="Exit with 1 on a finding of this severity or worse.")
    ] = None,
    budget: Annotated[
        int | None, typer.Option(min=0, metavar="TOKENS", help="The most to spend; 0 is no limit.")
    ] = None,
    focus: Annotated[str | None, typer.Option(help="What to look at most closely.")] = None,
    root: Roots = None,
) -> None:
    """Review every changed line, and say what was not read.

    Exits with 1 for findings at or over --fail-on, 2 if the review could not be made, and 3 if
    model calls failed.
    """
    arguments = {"source": source, "focus": focus, "budget": budget}
    try:
        result = with_runtime(lambda runtime: _reviewed(runtime, arguments), root)
    except typer.Exit:
        raise typer.Exit(NOT_STARTED) from None
    _print(result, style)
    failing = list(Severity)[list(Severity).index(fail_on) :] if fail_on else []
    if any(finding["severity"] in failing for finding in result["findings"]):
        raise typer.Exit(FOUND)
    if result["coverage"]["failed_lines"]:
        raise typer.Exit(MODEL_FAILED)


async def _reviewed(runtime: Runtime, arguments: Json) -> Review:
    screen = open_screen()
    ctx = replace(runtime.owner(), progress=lambda *step: screen.progress(Progress(*step)))
    try:
        return cast(Review, await review_changes.bind(arguments).whole(ctx))
    finally:
        screen.settle()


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
        for paragraph in printable(finding["body"]).split("\n"):
            lines += textwrap.wrap(paragraph, 100, initial_indent="  ", subsequent_indent="  ")
        code = filter(None, excerpt(finding).split("\n"))
        lines += [*(styled(f"    {line}", fg=_COLOURS.get(line[0])) for line in code), ""]
    if rows := not_read(result, printable):
        lines += ["\n  ".join(["Not read:", *rows]), ""]
    lines += [styled(remark, dim=True) for remark in remarks(result)]
    return [*lines, styled(result["headline"], bold=True)]
