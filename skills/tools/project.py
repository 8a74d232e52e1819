"""The `project` toolset: the one skill that runs a repository's own code."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

from skills.arguments import LocalPath
from skills.change.config import CONFIG_FILE, NO_CONFIG, read_config
from skills.context import Context, Preview
from skills.core.caches import past_limit
from skills.core.excerpts import cleaned, telling_part
from skills.core.markdown import code, count, fence, paragraphs
from skills.errors import NotAllowed
from skills.git import refs
from skills.git.base import NoBase, default_base
from skills.git.history import count_commits
from skills.git.repo import Repo
from skills.project import running
from skills.project.commands import conventional
from skills.registry import AnySkill, Effect, skill

_KEPT_LOG_BYTES = 64 << 20


class Offered(TypedDict):
    commands: list[str]
    source: str


class Outcome(TypedDict):
    command: str
    passed: bool
    exit_code: int | None
    seconds: float
    notes: NotRequired[list[str]]
    output: str
    log_for_user: NotRequired[str]


@dataclass(frozen=True)
class _Offer:
    repo: Repo
    commands: list[str]
    source: str
    seconds: int
    base: str
    base_commit: str | None


async def _offer(ctx: Context, command: str | None, repo_path: str | None) -> _Offer:
    if not ctx.workspace.is_owner:
        raise NotAllowed("Only the server's owner may run a project's checks. See get_checks.")
    repo = ctx.local_repo(repo_path)
    try:
        base, revision = await default_base(repo)
        (commit,) = await refs.find_commits(repo, revision)
    except (NoBase, refs.NoCommits):
        base, commit = "the base branch", None
    config = await read_config(repo, commit) if commit else NO_CONFIG
    top, table = repo.require_work_tree(), f"[checks] in {CONFIG_FILE} on {base}"
    commands = list(filter(None, config.checks.values())) or conventional(top)
    source = table if config.checks else f"the project's files, as there is no {table}"
    if command is not None and command not in commands:
        choices = ", ".join(map(code, commands)) or "none"
        raise NotAllowed(
            f"Nothing was run: give one command in full, as it is on offer. From {source}, "
            f"those are: {choices}."
        )
    return _Offer(repo, commands, source, config.checks_timeout, base, commit)


async def _preview(ctx: Context, command: str | None, repo_path: str | None) -> Preview:
    offer = await _offer(ctx, command, repo_path)
    text = paragraphs(
        f"In {code(offer.repo.name)}, for at most {offer.seconds} s:",
        fence(command or "", "sh"),
        "This runs the code that is in the work tree, with your rights.",
    )
    return Preview("Run this check?", text)


@skill(
    Effect.DESTRUCTIVE,
    core=True,
    network=True,
    effect_for=lambda given: Effect.DESTRUCTIVE if given["command"] else Effect.READ,
    preview=_preview,
)
async def run_checks(
    ctx: Context, command: str | None = None, repo_path: LocalPath = None
) -> Offered | Outcome:
    """Run the project's tests, linter or build. With no command, lists the ones allowed."""
    offer = await _offer(ctx, command, repo_path)
    if command is None:
        return {"commands": offer.commands, "source": offer.source}
    repo, folder = offer.repo, ctx.host.folder("runs")
    for old in past_limit(folder.iterdir(), _KEPT_LOG_BYTES):
        old.unlink(missing_ok=True)
    secrets, notes = running.our_secrets(ctx.github.token), await _untested_base(offer)
    before = await _changed(repo)
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as log:
        ran = await running.run(command, repo.path, log, offer.seconds, secrets, ctx.progress)
    if ran.stopped:
        notes.append(ran.stopped)
    if touched := sorted(await _changed(repo) - before):
        notes.append(f"It changed or left {count(len(touched), 'file')}: {', '.join(touched[:10])}")
    passed, printed = ran.exit_code == 0, running.tail(Path(log.name), running.MAX_OUTPUT_BYTES)
    room = min(1000 if passed else 8000, ctx.page_bytes // 2)
    outcome = Outcome(
        command=command,
        passed=passed,
        exit_code=ran.exit_code,
        seconds=round(ran.seconds, 1),
        output=await ctx.host.workers.run(_excerpt, printed, secrets, room, size=len(printed)),
    )
    if notes:
        outcome["notes"] = notes
    if " left out]" in outcome["output"]:
        outcome["log_for_user"] = log.name
    return outcome


def _excerpt(printed: bytes, secrets: list[str], room: int) -> str:
    text = cleaned(printed)
    for secret in secrets:
        text = text.replace(secret, "***") if len(secret) >= 6 else text
    return telling_part(text, room)


async def _changed(repo: Repo) -> set[str]:
    status = await repo.git("status", "--porcelain", "-z", "--no-renames")
    return {entry[3:] for entry in status.fields}


async def _untested_base(offer: _Offer) -> list[str]:
    (head,) = await refs.find_commits(offer.repo, "HEAD")
    if not (offer.base_commit and head):
        return []
    had = (head, *refs.merge_heads(offer.repo))
    if not (behind := await count_commits(offer.repo, offer.base_commit, "--not", *had, "--")):
        return []
    return [
        f"The base has moved: {offer.base} has {count(behind, 'commit')} that this work tree "
        "lacks, so the merge itself was not tested. git_merge brings the base in."
    ]


SKILLS: list[AnySkill] = [run_checks]
