"""`premerge hook`: Copilot's agent is sent back, once, to what its own turn has broken.

`start` notes the work tree when the user sends a message. `stop` checks the change from that tree
to the present one, so whatever was broken before is part of the base and is never reported.
"""

import asyncio
import json
import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict

import typer

from app.runtime import Runtime
from app.settings import load_settings
from skills.change.revisions import uncommitted
from skills.change.source import Source
from skills.context import Context
from skills.core.caches import cache_file, cache_path
from skills.core.secrets import mask
from skills.errors import SkillError
from skills.git.repo import Repo, work_tree_around
from skills.git.status import under_way

if TYPE_CHECKING:
    from skills.checks.results import CheckResult, Finding

SECONDS = {"start": 10, "stop": 50}
"""Below the limits in the plugin's hooks.json, so that we end git and the checkers ourselves."""
_LIKELY_BREAKS = ("stale-reference", "type-error")
_SHOWN = 20


class Turn(TypedDict):
    began: int
    head: str | None
    tree: str
    env: dict[str, str]
    """Where git finds the tree: the scratch folder changes at midnight."""


def hook(
    moment: Annotated[Literal["start", "stop"], typer.Argument(help="Of the agent's turn.")],
) -> None:
    """Check what Copilot's agent has broken in this turn. The plugin runs it.

    Reads the hook's event from standard input, and always exits with 0.
    """
    try:
        if sys.stdin.isatty():
            raise SkillError("Copilot runs this command. Use `premerge check` yourself.")
        event = json.load(sys.stdin)
        # Subagents work side by side, and the main agent's stop covers them all.
        if "parentAgentId" not in event:
            os.chdir(event["cwd"])
            session = event.get("sessionId") or event["session_id"]
            asyncio.run(_handle(moment, session, sent_back=event.get("stop_hook_active", False)))
    except Exception as error:
        _tell(str(error) if isinstance(error, SkillError | OSError) else repr(error))


def _tell(why: str) -> None:
    """A line for the user alone, which decides nothing."""
    message = mask(f"premerge could not check this turn's work. {why}")
    typer.echo(json.dumps({"type": "progress", "message": message}))


async def _handle(moment: str, session: str, *, sent_back: bool) -> None:
    settings, repo = load_settings(), work_tree_around(Path.cwd())
    if not settings.stop_check or repo is None:
        return
    async with Runtime(settings) as runtime:
        ctx = runtime.owner()
        file = cache_path(ctx.host.folder("turns"), session, repo.path)
        if (too_slow := file.with_suffix(".slow")).exists():
            return
        turn: Turn | None = json.loads(file.read_bytes()) if file.exists() else None
        file.unlink(missing_ok=True)
        try:
            async with asyncio.timeout(SECONDS[moment]):
                if moment == "start":
                    await _note(ctx, repo, file)
                elif turn:
                    # Noted anew: an agent on autopilot goes on with no message from the user.
                    now = await _note(ctx, replace(repo, env=turn["env"]), file)
                    if now.new != turn["tree"] and not sent_back:
                        await _judge(ctx, turn, now)
        except TimeoutError:
            too_slow.touch()
            _tell(f"It took over {SECONDS[moment]} seconds, so it is off for this session.")


async def _note(ctx: Context, repo: Repo, file: Path) -> Source:
    began = int(time.time())
    now = await uncommitted(ctx, repo, "all")
    assert now.repo
    with cache_file(file) as out:
        turn = Turn(began=began, head=now.head, tree=now.new, env=dict(now.repo.env))
        out.write(json.dumps(turn).encode())
    return now


async def _judge(ctx: Context, turn: Turn, now: Source) -> None:
    assert now.repo
    result = await _check(ctx, turn["tree"], now)
    broken = _breaks(result)
    if await under_way(now.repo):  # stopping at a conflict, to ask about it, breaks nothing
        broken = [found for found in broken if "conflict" not in found["kind"]]
    for commit in await _brought_in(now, turn) if broken else ():
        also_new = {found["fingerprint"] for found in _breaks(await _check(ctx, commit, now))}
        broken = [found for found in broken if found["fingerprint"] in also_new]
    if broken:
        typer.echo(json.dumps({"decision": "block", "reason": mask(_reason(broken))}))
    elif result["verdict"] == "unknown":
        _tell(" ".join(result["not_checked"][:3]))


async def _check(ctx: Context, old: str, now: Source) -> "CheckResult":
    from skills.change.change import Change
    from skills.checks.check import check_change

    since = replace(now, old=old, identity=f"{old}..{now.new}", attributes=now.old)
    return await check_change(Change(ctx.host, since))


def _breaks(result: "CheckResult") -> list["Finding"]:
    return [*result["blocking"], *(w for w in result["warnings"] if w["kind"] in _LIKELY_BREAKS)]


async def _brought_in(now: Source, turn: Turn) -> list[str]:
    """Older commits that a switch, pull or rebase put under the work. Their faults are not new."""
    assert now.repo
    tips = [tip for tip in (now.head, *now.merging) if tip]
    if tips in ([], [turn["head"]]):
        return []
    walk = ("rev-list", "--parents", f"--max-age={turn['began']}", *tips)
    listed = (await now.repo.git(*walk, *([f"^{turn['head']}"] if turn["head"] else []), "--")).text
    made = {line.split()[0] for line in listed.splitlines()}
    return sorted({*tips, *listed.split()} - made - {turn["head"] or ""})


def _reason(broken: list["Finding"]) -> str:
    lines = [
        f"- {found['path']}:{found['line']}: {found['message'][:300]}"
        + ("" if found["certain"] else " (not certain: look before you change it)")
        for found in broken[:_SHOWN]
    ]
    if len(broken) > _SHOWN:
        lines.append(f"- and {len(broken) - _SHOWN} more, which `check_merge` lists")
    return "\n".join(
        [
            "premerge checked the work tree. This turn has broken what worked when it began:",
            *lines,
            "Mend these now. If one is meant, or is not your doing, leave it and tell the user.",
        ]
    )
