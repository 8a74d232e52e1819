"""Merging and rebasing, and going on with or giving up one that has stopped."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NotRequired, TypedDict, cast

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code, paragraphs
from skills.errors import SkillError
from skills.git import refs
from skills.git.base import default_base
from skills.git.history import list_commits, one_line
from skills.git.merging import merge_tree
from skills.git.process import SLOW_SECONDS, Output, said
from skills.git.remotes import setting
from skills.git.repo import GitTooOld, Repo
from skills.git.status import read_status, under_way, way_out
from skills.writes.archive import is_folder
from skills.writes.journal import SAVED_FIRST, Write, saved_first
from skills.writes.plans import Planner, plan_checkout, touched
from skills.writes.staging import refuse_markers
from skills.writes.writing import commit_listing, listing, some, stamp, wait_for_index

Action = Literal["continue", "abort"]
OFF = ("false", "no", "off", "0")
_FOR_A_SHELL = re.compile(
    r"^(Please|Aborting|Auto-merging|Resolve all|You can run|CONFLICT)\b.*\n?", re.M
)


class Moved(TypedDict):
    branch: str | None
    head: str | None
    undo_id: str
    note: NotRequired[str]
    overwritten: NotRequired[list[str]]
    changed: list[str]


class Joined(Moved):
    conflicts: list[str]
    in_progress: NotRequired[str]
    commits_dropped: NotRequired[list[str]]
    output: str


@dataclass(frozen=True)
class Step:
    command: Sequence[str]
    planner: Planner
    other: str | None = None
    """The commit that is brought in."""
    rebased: str | None = None
    """In a rebase, the branch's tip before it."""


async def require_idle(repo: Repo, what: str) -> None:
    repo.require_work_tree()
    if verb := await under_way(repo):
        raise SkillError(f"Cannot {what} yet. {way_out(verb)}")


async def plan_join(
    ctx: Context, repo: Repo, incoming: str, command: Sequence[str], *, rebase: bool
) -> Step:
    (head,) = await refs.find_commits(repo, "HEAD")
    if head is None:
        return Step(command, partial(plan_checkout, ctx, repo, incoming))
    end, written, moved = incoming, [], []
    base = (await repo.git("merge-base", head, incoming, ok=(0, 1))).text
    if base and base != head:  # a renamed folder takes new files to paths that neither side has
        with contextlib.suppress(GitTooOld):
            merged = await merge_tree(repo, head, incoming)
            end, written = merged.tree, [c.path for c in merged.conflicts]
    written = [path for path in written if not is_folder(repo.path / path)]
    written += await touched(repo, "diff-tree", "-r", head, end)
    if not rebase:
        return Step(command, partial(plan_checkout, ctx, repo, head, written), incoming)
    written += await _replayed(repo, f"{incoming}..{head}")
    if await setting(repo, "rebase.updateRefs", "--type=bool") == "true":
        stacked = (f"--merged={head}", f"--no-merged={incoming}", "refs/heads")
        moved = [f"refs/heads/{name}" for name in await refs.ref_names(repo, *stacked)]
    return Step(
        command, partial(plan_checkout, ctx, repo, incoming, written, moved), incoming, head
    )


async def _replayed(repo: Repo, *selection: str) -> list[str]:
    commits = (await repo.git("rev-list", *selection, "--")).stdout
    return await touched(
        repo, "diff-tree", "-r", "--root", "--stdin", "--no-commit-id", stdin=commits
    )


async def plan_merge(
    ctx: Context, repo: Repo, branch: str | None, rebase: bool, action: Action | None
) -> tuple[Step, str]:
    """The step, and what to call it."""
    if action and branch:
        raise SkillError("Pass a branch to start a merge or rebase, or an action, not both.")
    if action:
        return await _plan_action(ctx, repo, action)
    await require_idle(repo, "rebase" if rebase else "merge")
    name, exact = (branch, branch) if branch else await default_base(repo)
    incoming = await refs.resolve_to_check_out(repo, exact)
    if rebase:
        stash = [] if await setting(repo, "rebase.autoStash") else ["--autostash"]
        command, what = ["rebase", *stash, incoming], f"rebase onto {name}"
    else:  # by name where git takes it for the same commit, as the message and markers show it
        spelt = name if await refs.find_commits(repo, name) == [incoming] else incoming
        command, what = ["merge", "--no-edit", spelt], f"merge {name}"
    return await plan_join(ctx, repo, incoming, command, rebase=rebase), what


async def _stashed(repo: Repo) -> str | None:
    """The commit that holds uncommitted work until a merge or rebase ends."""
    name = refs.rebase_record(repo, "autostash") or "MERGE_AUTOSTASH"
    return (await refs.find_commits(repo, name))[0]


async def _plan_action(ctx: Context, repo: Repo, action: Action) -> tuple[Step, str]:
    status, verb = await read_status(repo, untracked=False), await under_way(repo)
    if verb is None:
        raise SkillError(f"There is no merge or rebase in progress to {action}.")
    start, onto = (refs.rebase_record(repo, name) for name in ("orig-head", "onto"))
    written = await _replayed(repo, f"{onto}..{start}") if start and onto else []
    stashed = await _stashed(repo)
    written += await touched(repo, "diff-tree", "-r", f"{stashed}^", stashed) if stashed else []
    option: str = action
    if action == "continue":
        if status.conflicted:
            raise SkillError(f"Still in conflict: {some(status.conflicted)}. {way_out(verb)}")
        await refuse_markers(repo, staged=[entry for entry in status.entries if entry.staged])
        unstaged = [e.path for e in status.entries if e.unstaged and not e.is_submodule]
        if verb == "merge" and unstaged:  # other work may have been there before the merge
            begun = (repo.git_dir / "MERGE_HEAD").stat().st_mtime_ns
            merged = {entry.path for entry in status.entries if entry.staged}
            times = ((path, stamp(repo.path / path)) for path in unstaged)
            unstaged = [path for path, at in times if path in merged or (at and at[2] > begun)]
        if unstaged and verb in ("rebase", "merge"):
            raise SkillError(
                f"The commit would lack the changes to {some(unstaged)}. "
                "First git_add or git_restore them."
            )
        if not status.entries and verb != "merge" and not (repo.git_dir / "rebase-merge").exists():
            option = "skip"  # the resolution left nothing to commit
    target = start if action == "abort" and start else status.head
    planner = partial(plan_checkout, ctx, repo, target, written)
    step = Step([verb, f"--{option}"], planner, onto, start if action == "continue" else None)
    return step, f"{action} the {verb}"


async def join(ctx: Context, repo: Repo, step: Step, reason: str) -> Joined:
    """Stopping at a conflict is no failure."""
    await wait_for_index(repo)
    async with saved_first(ctx, step.planner, reason) as write:
        held = (await read_status(repo, untracked=False)).conflicted
        output = await repo.git(*step.command, ok=None, seconds=SLOW_SECONDS)
        conflicts, verb = (
            (await read_status(repo, untracked=False)).conflicted,
            await under_way(repo),
        )
        if output.code and (held or not conflicts):
            raise SkillError(paragraphs(failure(reason, output), way_out(verb) if verb else ""))
    moved = await report(repo, write)
    result = cast(Joined, {"conflicts": conflicts, **moved, "output": told(output)})
    if verb or conflicts:
        result["note"] = f"{way_out(verb)} {result.get('note', '')}".strip()
    if verb:
        result["in_progress"] = verb
        if await _stashed(repo):
            result["note"] += " Uncommitted changes are set aside, and return when it ends."
    elif step.rebased and (dropped := await _dropped(repo, step)):
        result["commits_dropped"] = dropped
    return result


async def _dropped(repo: Repo, step: Step) -> list[str]:
    """Git leaves out a commit that has become empty, or that a forced push took from upstream."""
    old, new = [
        await list_commits(repo, "--no-merges", f"{step.other}..{tip}", "--")
        for tip in (step.rebased, "HEAD")
    ]
    kept = {(commit["author_date"], commit["message_title"]) for commit in new}
    return [one_line(c) for c in old if (c["author_date"], c["message_title"]) not in kept]


async def report(repo: Repo, write: Write) -> Moved:
    branch = refs.rebased_branch(repo) or await refs.current_branch(repo)
    (head,) = await refs.find_commits(repo, "HEAD")
    result = Moved(branch=branch, head=head, undo_id=write.undo_id, changed=write.changed)
    if write.overwritten:
        note = "Git overwrote files that it ignores or does not watch. git_undo brings them back."
        return {"note": note, "overwritten": write.overwritten, **result}
    return result


def told(output: Output) -> str:
    """Without git's advice, which names commands, and its lines about single files."""
    lines = _FOR_A_SHELL.sub("", said(output)).split("\n")
    return "\n".join(x for x in lines if not re.match(r" \S.* \| | (create|delete|rename) ", x))


def failure(reason: str, output: Output) -> str:
    in_the_way = re.search(
        "would be (overwritten|removed)|unstaged changes|uncommitted", output.stderr
    )
    advice = (
        "\nFirst git_commit that work, or git_worktree_add a place to work in."
        if in_the_way
        else ""
    )
    return f"{reason} failed.\n{told(output)}{advice}"


async def preview_merge(
    ctx: Context, branch: str | None, rebase: bool, action: Action | None, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    step, what = await plan_merge(ctx, repo, branch, rebase, action)
    plan, ours = await step.planner(), refs.rebased_branch(repo) or await refs.current_branch(repo)
    parts = [f"On {code(ours or 'a detached HEAD')} in {code(repo.name)}: {code(what)}."]
    if not action and step.other:
        parts += [await commit_listing(repo, "It brings {}:", [f"HEAD..{step.other}"])]
    if not action and step.rebased:
        parts += [await commit_listing(repo, "It rewrites {}:", [f"{step.other}..HEAD"])]
    if action == "abort" and plan.contents.paths:
        parts += ["These files may go back to what they were:", listing(plan.contents.paths)]
    title = f"{what[0].upper()}{what[1:]}?"
    return Preview(title, paragraphs(*parts, SAVED_FIRST), f"{plan.state}{step.other}")
