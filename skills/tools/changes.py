"""The `changes` toolset."""

from typing import Literal, cast

from skills.arguments import RepoPath
from skills.change.grammar import open_change
from skills.checks.markdown import render, render_check
from skills.checks.results import ChangeMap, CheckResult
from skills.context import Context
from skills.core.workers import in_thread
from skills.registry import skill

_SECTIONS = {
    "api": ("symbols",),
    "symbols": ("symbols",),
    "stale": ("stale_references",),
    "dependencies": ("dependencies",),
    "migrations": ("migrations", "data_loss"),
}


@skill(core=True, render=render_check)
async def check_merge(
    ctx: Context, source: str | None = None, repo_path: RepoPath = None
) -> CheckResult:
    """Say if a change can be merged: conflicts, broken callers, syntax errors, secrets.
    Runs no tests. Default: this branch and work tree."""
    from skills.checks.check import check_change

    return await check_change(await open_change(ctx, source, repo_path))


@skill(core=True, render=render)
async def change_map(
    ctx: Context,
    source: str | None = None,
    only: Literal["api", "symbols", "stale", "dependencies", "migrations"] | None = None,
    repo_path: RepoPath = None,
) -> ChangeMap:
    """List a diff's API changes, callers it breaks, dependencies,
    migrations, CI, conflicts, size by area. `source` as in load_diff."""
    from skills.checks.map import for_reading, is_api, map_change

    result = await map_change(await open_change(ctx, source, repo_path))
    if only is None:
        return await in_thread(for_reading, result)
    if only == "api":
        result["symbols"] = list(filter(is_api, result["symbols"]))
    kept = ("compared", "totals", "not_checked", *_SECTIONS[only])
    return cast(ChangeMap, {key: value for key, value in result.items() if key in kept})


SKILLS = [check_merge, change_map]
