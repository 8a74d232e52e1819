"""The `changes` toolset."""

from typing import Literal, cast

from skills.arguments import RepoPath
from skills.change.grammar import open_change
from skills.checks.markdown import render
from skills.checks.results import ChangeMap
from skills.context import Context
from skills.registry import skill

_SECTIONS = {
    "api": ("symbols",),
    "stale": ("stale_references",),
    "dependencies": ("dependencies",),
    "migrations": ("migrations", "data_loss"),
}


@skill(core=True, render=render)
async def change_map(
    ctx: Context,
    source: str | None = None,
    only: Literal["api", "stale", "dependencies", "migrations"] | None = None,
    repo_path: RepoPath = None,
) -> ChangeMap:
    """List a diff's API changes, callers it breaks, dependencies,
    migrations, CI, conflicts, size by area. `source` as in load_diff."""
    from skills.checks.map import is_api, map_change

    result = await map_change(await open_change(ctx, source, repo_path))
    if only is None:
        return result
    if only == "api":
        result["symbols"] = list(filter(is_api, result["symbols"]))
    kept = ("compared", "totals", "not_checked", *_SECTIONS[only])
    return cast(ChangeMap, {key: value for key, value in result.items() if key in kept})


SKILLS = [change_map]
