"""The git skills for worktrees."""

from functools import partial
from typing import NotRequired, TypedDict

from skills.arguments import LocalPath
from skills.context import Context
from skills.git.process import SLOW_SECONDS, said
from skills.git.repo import Repo
from skills.git.worktrees import list_worktrees
from skills.registry import Effect, skill
from skills.writes.journal import saved_first
from skills.writes.plans import plan_worktree
from skills.writes.worktrees import (
    check_removal,
    plan_addition,
    preview_addition,
    preview_prune,
    preview_removal,
    records_planner,
    stranded,
)
from skills.writes.writing import writing


class Listed(TypedDict):
    id: str
    path: str
    branch: str | None
    head: str | None
    locked: bool
    lock_reason: str | None
    prunable: bool


class Worktrees(TypedDict):
    worktrees: list[Listed]


class Added(TypedDict):
    path: str
    branch: str | None
    head: str
    undo_id: str
    output: str


class Removed(TypedDict):
    output: str
    undo_id: NotRequired[str]
    note: NotRequired[str]


@skill()
async def git_worktree_list(ctx: Context, repo_path: LocalPath = None) -> Worktrees:
    """List the worktrees."""
    repo = ctx.local_repo(repo_path)
    return {
        "worktrees": [
            {
                "id": worktree.id,
                "path": str(worktree.path),
                "branch": worktree.branch,
                "head": worktree.head,
                "locked": worktree.lock_reason is not None,
                "lock_reason": worktree.lock_reason or None,
                "prunable": worktree.prune_reason is not None,
            }
            for worktree in await list_worktrees(repo)
        ]
    }


@skill(Effect.WRITE, preview=preview_addition)
async def git_worktree_add(
    ctx: Context,
    path: str,
    branch: str | None = None,
    commit_ref: str | None = None,
    checkout: bool = True,
    repo_path: LocalPath = None,
) -> Added:
    """Add a worktree, such as ../fix. A new branch starts at commit_ref."""
    async with writing(ctx, repo_path) as repo:
        new = await plan_addition(ctx, repo, path, branch, commit_ref)
        options = ["-b", new.branch] if new.branch and new.is_new_branch else []
        options += [] if checkout else ["--no-checkout"]
        command = ("worktree", "add", *options, "--", str(new.path), new.start)
        made = f"refs/heads/{new.branch}" if new.is_new_branch else None
        planner, reason = (
            partial(plan_worktree, repo, new.path, new.commit, made),
            f"git_worktree_add {new.path}",
        )
        async with saved_first(ctx, planner, reason, called_from=str(repo.path)) as write:
            output = await repo.git(*command, seconds=SLOW_SECONDS)
    return {
        "path": str(new.path),
        "branch": new.branch,
        "head": new.commit,
        "undo_id": write.undo_id,
        "output": said(output),
    }


@skill(Effect.DESTRUCTIVE, idempotent=True, preview=preview_removal)
async def git_worktree_remove(
    ctx: Context, path: str, force: bool = False, repo_path: LocalPath = None
) -> Removed:
    """Delete a worktree. force takes uncommitted work too; git_undo restores it."""
    async with writing(ctx, repo_path) as repo:
        removal = await check_removal(ctx, repo, path, force)
        folder = removal.worktree.path
        outside = Repo(repo.common_dir, repo.common_dir)  # `repo` may be the one that goes
        command = ("worktree", "remove", *(["--force"] if force else []), "--", str(folder))
        reason = f"git_worktree_remove {folder}"
        async with saved_first(ctx, removal.planner, reason, called_from=str(repo.path)) as write:
            await outside.git(*command, seconds=SLOW_SECONDS)
    result = Removed(output=f"Removed the worktree {folder}.{stranded(removal.worktree)}")
    if folder == repo.path:
        result["note"] = "To undo this, call git_undo in another work tree of the repository."
    return result | {"undo_id": write.undo_id}


@skill(
    Effect.DESTRUCTIVE,
    idempotent=True,
    effect_for=lambda given: Effect.READ if given["dry_run"] else Effect.DESTRUCTIVE,
    preview=preview_prune,
)
async def git_worktree_prune(
    ctx: Context, verbose: bool = False, dry_run: bool = False, repo_path: LocalPath = None
) -> Removed:
    """Forget worktrees whose folders are gone."""
    async with writing(ctx, repo_path) as repo:
        stale = [worktree for worktree in await list_worktrees(repo) if worktree.prune_reason]
        prune, result = ("worktree", "prune", "--verbose"), Removed(output="")
        if dry_run:
            output = await repo.git(*prune, "--dry-run")
        else:
            planner, here = records_planner(ctx, repo, stale), str(repo.path)
            async with saved_first(ctx, planner, "git_worktree_prune", called_from=here) as write:
                output = await repo.git(*prune)
            result["undo_id"] = write.undo_id
    lines = [f"{'Would prune' if dry_run else 'Pruned'} {w.path}.{stranded(w)}" for w in stale]
    if verbose or not stale:
        lines.append(said(output))
    return result | {"output": "\n".join(lines).strip() or "There is nothing to prune."}
