"""`premerge call`."""

import json
import sys
from typing import Annotated

import typer

from app.doors.cli.common import Roots, fail, with_runtime
from skills.core.paging import to_text


def call(
    skill: Annotated[str, typer.Argument(metavar="SKILL", help="For example git_status.")],
    arguments: Annotated[
        str, typer.Argument(metavar="JSON", help="Its arguments; - reads them from stdin.")
    ] = "{}",
    root: Roots = None,
) -> None:
    """Run one skill, with no question asked, and print its result."""
    try:
        given = json.loads(sys.stdin.buffer.read() if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        fail(f"The arguments are not valid JSON: {error}.")
    if not isinstance(given, dict):
        fail('The arguments must be a JSON object, such as {"max_count": 5}.')
    result = with_runtime(
        lambda runtime: runtime.registry.call(runtime.owner(), skill, given), root, worded=str
    )
    sys.stdout.buffer.write(to_text(result).removesuffix("\n").encode() + b"\n")
