"""A suggestion in a reply. GitHub puts it in place of the thread's lines with one click."""

from app.doors.github_app import safe_text
from app.doors.github_app.thread import Thread
from skills.context import Context
from skills.core.secrets import secret_file
from skills.core.workers import in_thread
from skills.git.objects import read_texts
from skills.review.suggestions import syntax_fault


async def vetted(ctx: Context, thread: Thread, text: str) -> str:
    """The reply, in which a suggestion that does not hold has become plain code."""
    if "suggestion" not in text.lower():
        return text
    lines = safe_text.normalised(text).split("\n")
    notes = []
    for block in await in_thread(safe_text.blocks, "\n".join(lines)):
        suggests = block.type == "fence" and block.info.strip().lower().startswith("suggestion")
        if suggests and block.map and (why := await _fault(ctx, thread, block.content[:-1])):
            before, opening, _ = lines[block.map[0]].partition(block.markup)
            lines[block.map[0]] = before + opening
            notes = ["", f"That code is not offered as a suggestion: {why}."]
    return "\n".join([*lines, *notes])


async def _fault(ctx: Context, thread: Thread, fix: str) -> str | None:
    first = await thread.first_comment()
    if not (first and first.get("line")) or first.get("side") == "LEFT":
        return "this thread is on no line of the latest commit"
    path, last = first["path"], first["line"]
    if secret_file(path) or not safe_text.is_verbatim(fix):
        return "it cannot be posted as it is"
    repo = await ctx.repo()
    if (file := (await read_texts(repo, repo.head, [path])).get(path)) is None:
        return "the file could not be read"
    where = (path, file, first.get("start_line") or last, last, fix)
    broken = await ctx.host.workers.run(syntax_fault, *where, size=len(file))
    return "on this thread's lines it would be a syntax error" if broken else None
