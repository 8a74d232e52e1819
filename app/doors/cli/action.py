"""The steps of manifest/action/action.yml: `python -m app.doors.cli.action needs|run`.

Inputs arrive in the environment and the event's file, so that none passes through a shell.
"""

import json
import os
import sys
from pathlib import Path

import typer

from app.doors.cli.check import EXIT_CODES
from app.doors.cli.common import fail, with_runtime
from app.doors.cli.post import for_log, tell_actions
from app.doors.github_app import safe_text
from app.doors.github_app.pull.check_run import Outcome
from app.runtime import Runtime
from skills.change.change import Change
from skills.change.grammar import open_change
from skills.checks.check import check_change
from skills.checks.checkers import CHECKERS
from skills.core.paging import Json

_OPTIONS = ("fail-on", "focus", "budget")
_MODEL = ("model", "model-url", "model-key")

steps = typer.Typer(pretty_exceptions_enable=False)


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def _event() -> Json:
    return dict(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))


def _source() -> str:
    event = _event()
    if number := _input("pull-request").lstrip("#") or event.get("pull_request", {}).get("number"):
        if not str(number).isdecimal():
            fail("The input pull-request must be a number.", 2)
        return f"{os.environ['GITHUB_REPOSITORY']}#{number}"
    if not (group := event.get("merge_group")):
        fail("Run this on pull_request or merge_group, or give the input pull-request.", 2)
    return f"{group['base_sha']}...{group['head_sha']}"


async def _change(runtime: Runtime) -> Change:
    ctx = runtime.remote(os.environ.get("GITHUB_TOKEN", ""), os.environ["GITHUB_REPOSITORY"])
    return await open_change(ctx, _source())


def _has_secrets() -> bool:
    """GitHub withholds them from the pull requests of forks and of Dependabot."""
    pull = _event().get("pull_request")
    if not pull or os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target":
        return True
    home = (pull.get("head", {}).get("repo") or {}).get("full_name")
    is_ours = home == os.environ["GITHUB_REPOSITORY"]
    return is_ours and os.environ.get("GITHUB_ACTOR") != "dependabot[bot]"


@steps.callback()
def _settings() -> None:
    """An input that is not given leaves the workflow's own variable as it is."""
    for ours, theirs in (("API_URL", "API_URL"), ("URL", "SERVER_URL")):
        os.environ.setdefault(f"PREMERGE_GITHUB_{ours}", os.environ.get(f"GITHUB_{theirs}", ""))
    for name in _MODEL:
        variable = f"PREMERGE_{name.upper().replace('-', '_')}"
        given = _input(name) or os.environ.get(variable, "")
        os.environ[variable] = given if _has_secrets() else ""
    os.environ.setdefault("COPILOT_GITHUB_TOKEN", os.environ.get("GITHUB_TOKEN", ""))


@steps.command()
def needs() -> None:
    """Name the checkers that this change needs, as the step's outputs."""

    async def paths(runtime: Runtime) -> set[str]:
        files = await (await _change(runtime)).files()
        return {path for file in files for path in (file.path, file.old_path)}

    changed = with_runtime(paths)
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        for checker in CHECKERS:
            outputs.write(f"{checker.program}={str(any(map(checker.reads, changed))).lower()}\n")


@steps.command()
def run() -> None:
    """Review a pull request, or check what a merge queue is about to merge."""
    if "#" in (source := _source()):
        wanted = [name for name in _OPTIONS if _input(name) and _has_secrets()]
        options = [f"--{name}={_input(name)}" for name in wanted]
        program = str(Path(sys.executable).with_name("premerge"))
        os.execv(program, [program, "review", source, "--post", *options])

    async def checked(runtime: Runtime) -> Outcome:
        return Outcome.of(await check_change(await _change(runtime)))

    outcome = with_runtime(checked)
    summary = safe_text.inert(outcome.summary)
    typer.echo(for_log(summary).encode())
    tell_actions(summary, outcome.annotations)
    raise typer.Exit(EXIT_CODES[outcome.verdict])


if __name__ == "__main__":
    steps()
