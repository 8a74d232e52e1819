"""The git skills that switch and join branches, and settle their conflicts."""

from typing import Annotated

from skills.arguments import LocalPath
from skills.context import Context
from skills.errors import SkillError
from skills.git.process import SLOW_SECONDS
from skills.registry import Effect, skill
from skills.writes.checkout import plan_switch, preview_switch
from skills.writes.joining import (
    Action,
    Joined,
    Moved,
    failure,
    join,
    plan_merge,
    preview_merge,
    report,
)
from skills.writes.journal import saved_first
from skills.writes.resolving import (
    Choice,
    Resolved,
    Take,
    plan_resolution,
    preview_resolution,
    resolve,
)
from skills.writes.writing import wait_for_index, writing


@skill(Effect.WRITE, preview=preview_switch)
async def git_switch(
    ctx: Context,
    branch: str,
    create: bool = False,
    start: str | None = None,
    repo_path: LocalPath = None,
) -> Moved:
    """Switch to a branch, or create it at start. Uncommitted work comes along."""
    async with writing(ctx, repo_path) as repo:
        switch, reason = await plan_switch(ctx, repo, branch, create, start), f"git_switch {branch}"
        await wait_for_index(repo)
        async with saved_first(ctx, switch.planner, reason) as write:
            command = (
                "switch",
                "--no-overwrite-ignore",
                "--no-recurse-submodules",
                *switch.options,
            )
            output = await repo.git(*command, ok=None, seconds=SLOW_SECONDS)
            if output.code:
                raise SkillError(failure(reason, output))
        result = await report(repo, write)
    if result["branch"] is None:
        result.setdefault("note", "HEAD is detached. To commit here, git_switch with create.")
    return result


@skill(Effect.DESTRUCTIVE, preview=preview_merge)
async def git_merge(
    ctx: Context,
    branch: Annotated[str | None, "Default base"] = None,
    rebase: bool = False,
    action: Action | None = None,
    repo_path: LocalPath = None,
) -> Joined:
    """Merge a branch into the current one or rebase onto it; or continue or abort that."""
    async with writing(ctx, repo_path) as repo:
        step, what = await plan_merge(ctx, repo, branch, rebase, action)
        return await join(ctx, repo, step, f"git_merge ({what})")


@skill(Effect.DESTRUCTIVE, preview=preview_resolution)
async def resolve_conflict(
    ctx: Context,
    path: str,
    take: Annotated[Take | None, "For the whole file"] = None,
    blocks: list[Choice] | None = None,
    repo_path: LocalPath = None,
) -> Resolved:
    """Settle the blocks that check_conflicts numbered, each by take or text, and stage the file.
    mine is the user's branch, in a rebase too."""
    async with writing(ctx, repo_path) as repo:
        return await resolve(ctx, repo, await plan_resolution(ctx, repo, path, take, blocks))
