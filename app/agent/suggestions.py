"""A finding's suggestion as an exact edit, with no model."""

from app.agent.events import Suggestion
from skills.context import Context
from skills.core.paging import Json
from skills.errors import SkillError
from skills.files.reading import from_disk
from skills.git.objects import decode


async def replacement(ctx: Context, fix: Suggestion) -> Json:
    """Arguments for `replace_text`, with as many lines around as make the place unique."""
    content = await from_disk(ctx, fix.path, fix.repo_path)
    text = decode(content).replace("\r\n", "\n") if isinstance(content, bytes) else ""
    lines = [f"{line}\n" for line in text.split("\n")]
    lines[-1] = lines[-1][:-1]
    start = _start(fix, [line.removesuffix("\n") for line in lines])
    end = start + len(fix.old)
    new = "".join(f"{line}\n" for line in fix.new)
    if not lines[end - 1].endswith("\n"):
        new = new.removesuffix("\n")
    around = 0
    while True:
        above, below = "".join(lines[max(start - around, 0) : start]), "".join(lines[end:][:around])
        old = above + "".join(lines[start:end]) + below
        if text.find(old) == text.rfind(old):
            texts = {"old_text": old, "new_text": above + new + below}
            return {"path": fix.path, **texts, "repo_path": fix.repo_path}
        around = around * 2 + 1


def _start(fix: Suggestion, lines: list[str]) -> int:
    """Where the review saw those lines or, if they have moved, the one place that has them."""
    old = [line.removesuffix("\r") for line in fix.old]
    places = [at for at in range(len(lines)) if lines[at : at + len(old)] == old]
    if fix.line - 1 in places:
        return fix.line - 1
    if len(places) != 1:
        raise SkillError(
            f"{fix.path} in the work tree no longer has the reviewed code at line {fix.line}, so "
            "nothing was changed. Review it again."
        )
    return places[0]
