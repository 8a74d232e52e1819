"""The `edit` toolset."""

from typing import Annotated, TypedDict

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code, fence, paragraphs, plain
from skills.core.paging import Json
from skills.merge.outcome import Edited, Written
from skills.registry import AnySkill, Effect, skill
from skills.writes.files import Entry


class Done(TypedDict):
    message: str
    undo_id: str


def _effect(arguments: Json) -> Effect:
    return Effect.DESTRUCTIVE if arguments.get("file_path") else Effect.READ


async def _preview(
    ctx: Context,
    edit_snippet: str,
    original_code: str | None,
    file_path: str,
    accept: str | None,
    repo_path: LocalPath,
) -> Preview:
    from skills.merge.proposal import propose

    return (await propose(ctx, edit_snippet, original_code, file_path, repo_path, accept)).preview()


@skill(Effect.DESTRUCTIVE, core=True, bounded=True, effect_for=_effect, preview=_preview)
async def edit_snippet(
    ctx: Context,
    edit_snippet: str,
    original_code: Annotated[str | None, "With file_path: the exact part to edit"] = None,
    file_path: str | None = None,
    repo_path: LocalPath = None,
    accept: Annotated[str | None, "From an offered diff"] = None,
) -> Edited:
    """Edit a file, or return original_code edited. Give each change with two unchanged lines
    above and below, and a `// ... existing code ...` line for all else that stays."""
    from skills.merge.proposal import merge_code, propose

    if not file_path:
        return await merge_code(ctx, edit_snippet, original_code)
    proposal = await propose(ctx, edit_snippet, original_code, file_path, repo_path, accept)
    return await proposal.apply(ctx, accept)


def _render(result: Written) -> str:
    diff = fence(result["diff"], "diff") if result["diff"] else ""
    return paragraphs(f"Wrote {code(result['path'])}.", diff, plain(result.get("note", "")))


async def _preview_replace(
    ctx: Context, path: str, old_text: str, new_text: str, repo_path: LocalPath = None
) -> Preview:
    from skills.merge.exact import replacement

    return (await replacement(ctx, path, old_text, new_text, repo_path)).preview()


@skill(Effect.DESTRUCTIVE, core=True, bounded=True, preview=_preview_replace, render=_render)
async def replace_text(
    ctx: Context, path: str, old_text: str, new_text: str, repo_path: LocalPath = None
) -> Written:
    """Replace exact text, which must occur once in the file."""
    from skills.merge.exact import replacement

    rewrite = await replacement(ctx, path, old_text, new_text, repo_path)
    return await rewrite.write(ctx, "replace_text")


async def _preview_write(
    ctx: Context, path: str, content: str, repo_path: LocalPath = None
) -> Preview:
    from skills.merge.exact import whole_file

    return (await whole_file(ctx, path, content, repo_path)).preview()


@skill(Effect.DESTRUCTIVE, bounded=True, preview=_preview_write, render=_render)
async def write_file(ctx: Context, path: str, content: str, repo_path: LocalPath = None) -> Written:
    """Create a file, or replace all of its content."""
    from skills.merge.exact import whole_file

    return await (await whole_file(ctx, path, content, repo_path)).write(ctx, "write_file")


async def _preview_move(ctx: Context, path: str, to: str, repo_path: LocalPath = None) -> Preview:
    entry = await Entry.open(ctx, path, repo_path)
    await entry.destination(ctx, to)
    return Preview(f"Move {path}?", f"{code(path)} becomes {code(to)}.", entry.fingerprint)


@skill(Effect.WRITE, preview=_preview_move)
async def move_file(ctx: Context, path: str, to: str, repo_path: LocalPath = None) -> Done:
    """Move or rename a file."""
    undo_id = await (await Entry.open(ctx, path, repo_path)).move(ctx, to)
    return {"message": f"Moved {path} to {to}.", "undo_id": undo_id}


async def _preview_delete(ctx: Context, path: str, repo_path: LocalPath = None) -> Preview:
    entry = await Entry.open(ctx, path, repo_path)
    size = "a symbolic link" if entry.path.is_symlink() else f"{entry.path.stat().st_size:,} bytes"
    message = f"{code(path)} ({size}) is deleted. /undo brings it back."
    return Preview(f"Delete {path}?", message, entry.fingerprint)


@skill(Effect.DESTRUCTIVE, preview=_preview_delete)
async def delete_file(ctx: Context, path: str, repo_path: LocalPath = None) -> Done:
    """Delete a file."""
    undo_id = await (await Entry.open(ctx, path, repo_path)).delete(ctx)
    return {"message": f"Deleted {path}.", "undo_id": undo_id}


SKILLS: list[AnySkill] = [edit_snippet, replace_text, write_file, move_file, delete_file]
