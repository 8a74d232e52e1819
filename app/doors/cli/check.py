"""`premerge check`."""

import os
import sys
from enum import StrEnum
from typing import Annotated, Any, cast

import typer

from app import __version__
from app.doors.cli.common import Roots, with_runtime
from app.runtime import Runtime
from skills.checks.markdown import abridged, render_check
from skills.checks.results import CheckResult
from skills.core.markdown import printable
from skills.core.paging import to_json
from skills.tools.changes import check_merge

EXIT_CODES = {"clear": 0, "blocked": 1, "unknown": 3}
NOT_STARTED = 2
_COLOURS = {"clear": "green", "blocked": "red", "unknown": "yellow"}


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    SARIF = "sarif"


SourceName = Annotated[
    str | None,
    typer.Argument(
        metavar="SOURCE",
        help="BASE...HEAD, a commit, worktree, staged, a pull request or a diff file. "
        "Default: everything since the branch left its base.",
    ),
]
Style = Annotated[Format, typer.Option("--format", help="What to print.")]


def check(source: SourceName = None, style: Style = Format.TEXT, root: Roots = None) -> None:
    """Say whether the change can be merged. Needs no model, and runs none of its code.

    Exits with 0 if it is clear, 1 if it is blocked, 2 if the check could not start, and 3 if the
    verdict is unknown.
    """

    async def checked(runtime: Runtime) -> CheckResult:
        return cast(CheckResult, await check_merge.bind({"source": source}).whole(runtime.owner()))

    try:
        result = with_runtime(checked, root)
    except typer.Exit:
        raise typer.Exit(NOT_STARTED) from None
    on_screen = sys.stdout.isatty()
    if style is Format.TEXT:
        text = _text(result, colour=on_screen and not os.environ.get("NO_COLOR"))
        typer.echo(text if on_screen else text.encode())
    elif style is Format.MARKDOWN:
        typer.echo(printable(render_check(result)).encode())
    elif style is Format.JSON:
        typer.echo(to_json(result))
    else:
        from skills.review.sarif import check_sarif

        typer.echo(to_json(check_sarif(result, __version__)))
    if style is not Format.TEXT and not on_screen:  # the log still says how it went
        typer.echo(printable(result["headline"]), err=True)
    raise typer.Exit(EXIT_CODES[result["verdict"]])


def _text(result: CheckResult, *, colour: bool) -> str:
    """A compiler's layout, whose places editors and terminals can follow."""

    def styled(text: str, **style: Any) -> str:
        text = printable(text).replace("\n", " ")
        return typer.style(text, **style) if colour else text

    findings = []
    for one in (*abridged(result["blocking"]), *abridged(result["warnings"])):
        label = styled("error", fg="red") if one["certain"] else styled("warning", fg="yellow")
        where = " (on the base branch)" if one.get("on_base") else ""
        place = styled(f"{one['path']}:{one['line']}")
        findings.append(f"{place}: {label}: {styled(one['message'] + where)}")
        if one["certain"] and "code" in one:
            findings.append(styled(f"    {one['code']}", dim=True))
    basis = [styled(f"Compared: {result['compared']}", dim=True)]
    for title, texts in (("Checked:", result["checked"]), ("Not checked:", result["not_checked"])):
        basis += [title, *(styled(f"  {text}") for text in texts)] if texts else []
    verdict = [styled(result["headline"], fg=_COLOURS[result["verdict"]], bold=True)]
    return "\n\n".join("\n".join(part) for part in (verdict, findings, basis) if part)
