"""The `changes` toolset."""

from typing import Literal, cast

from skills.arguments import RepoPath
from skills.change.change import Change
from skills.change.grammar import open_change
from skills.checks.markdown import render, render_check
from skills.checks.results import ChangeMap, CheckResult
from skills.context import Context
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

    return await check_change(await _as_merged(ctx, source, repo_path))


async def _as_merged(ctx: Context, name: str | None, repo_path: str | None) -> Change:
    """Elsewhere a branch's name means its last commit. What gets merged is all of its commits."""
    change = await open_change(ctx, name, repo_path)
    repo, name = change.source.repo, change.source.name
    if repo and name not in ("", "HEAD") and change.source.label.startswith(("commit", "merge")):
        full = await repo.git("rev-parse", "--symbolic-full-name", name, ok=None)
        if full.text.startswith(("refs/heads/", "refs/remotes/", "refs/pull/")):
            whole = await open_change(ctx, f"...{name}", repo_path)
            return change if whole.source.old == whole.source.new else whole
    return change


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
        return for_reading(result)
    if only == "api":
        result["symbols"] = list(filter(is_api, result["symbols"]))
    kept = ("compared", "totals", "not_checked", *_SECTIONS[only])
    return cast(ChangeMap, {key: value for key, value in result.items() if key in kept})


SKILLS = [check_merge, change_map]
