"""The `review` toolset."""

from typing import Annotated

from annotated_types import Ge

from skills.arguments import Page, RepoPath
from skills.change.grammar import open_change
from skills.context import Context
from skills.errors import NotAllowed
from skills.registry import skill
from skills.review.markdown import render
from skills.review.results import Review


@skill(core=True, render=render)
async def review_changes(
    ctx: Context,
    source: str | None = None,
    focus: str | None = None,
    budget: Annotated[int | None, Ge(0), "Tokens; 0 is no limit"] = None,
    repo_path: RepoPath = None,
    page: Page = 1,
) -> Review:
    """Review every changed line for faults: findings with fixes, and what was not read.
    `source` as in load_diff."""
    from skills.review.review import review

    tokens = _allowed(ctx, budget)
    change = await open_change(ctx, source, repo_path)
    return await review(ctx, change, focus, tokens, again=page > 1)


def _allowed(ctx: Context, budget: int | None) -> int:
    usual = ctx.review_budget
    if budget is None:
        return usual
    if usual and not ctx.workspace.is_owner and not 0 < budget <= usual:
        raise NotAllowed(f"Only the server's owner may set a budget over {usual:,} tokens.")
    return budget


SKILLS = [review_changes]
