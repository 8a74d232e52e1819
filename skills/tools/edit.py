"""The `edit` toolset."""

from typing import Annotated

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.paging import Json
from skills.merge.outcome import Edited
from skills.registry import AnySkill, Effect, skill


def _effect(arguments: Json) -> Effect:
    return Effect.DESTRUCTIVE if arguments.get("file_path") else Effect.READ


async def _preview(
    ctx: Context,
    edit_snippet: str,
    original_code: str | None = None,
    file_path: str | None = None,
    repo_path: LocalPath = None,
) -> Preview:
    from skills.merge.proposal import propose

    return (await propose(ctx, edit_snippet, original_code, file_path, repo_path)).preview()


@skill(Effect.DESTRUCTIVE, core=True, bounded=True, effect_for=_effect, preview=_preview)
async def edit_snippet(
    ctx: Context,
    edit_snippet: str,
    original_code: Annotated[str | None, "With file_path: the exact part to edit"] = None,
    file_path: str | None = None,
    repo_path: LocalPath = None,
) -> Edited:
    """Edit a file, or return original_code edited. Give each change with two unchanged lines
    above and below, and a `// ... existing code ...` line for all else that stays."""
    from skills.merge.proposal import propose

    proposal = await propose(ctx, edit_snippet, original_code, file_path, repo_path)
    await proposal.write(ctx)
    return proposal.result(ctx.page_bytes)


SKILLS: list[AnySkill] = [edit_snippet]
