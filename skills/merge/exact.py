"""Edits that leave nothing to infer: one text for another, and a whole file."""

import re

from skills.code.syntax import new_syntax_error
from skills.context import Context
from skills.core.secrets import masks_in
from skills.errors import SkillError
from skills.merge.markers import is_marker
from skills.merge.rewrite import Rewrite
from skills.merge.text.outline import ended_like
from skills.writes.files import TextFile

_BOM = "\ufeff"


async def replacement(
    ctx: Context, path: str, old_text: str, new_text: str, repo_path: str | None
) -> Rewrite:
    file = await TextFile.open(ctx, path, repo_path)
    text = file.text
    start, stop = locate(old_text, text, "old_text", path)
    changed = text[:start] + ended_like(new_text, text, start) + text[stop:]
    if changed == text:
        raise SkillError("new_text is the same as old_text, so nothing would change.")
    return await _checked(ctx, file, changed, [])


async def whole_file(ctx: Context, path: str, content: str, repo_path: str | None) -> Rewrite:
    """No reader is shown CRLF or a byte order mark, so a file that has them keeps them."""
    file = await TextFile.open(ctx, path, repo_path, create=True)
    old = file.text
    text = content if "\r\n" in content else ended_like(content, old, 0)
    if old.startswith(_BOM) and not text.startswith(_BOM):
        text = _BOM + text
    if file.data is not None and text == old:
        raise SkillError(f"{path} has this content already, so nothing would change.")
    kept = ["The file keeps its line endings and byte order mark."] if text != content else []
    return await _checked(ctx, file, text, kept)


async def _checked(ctx: Context, file: TextFile, text: str, notes: list[str]) -> Rewrite:
    old = file.text
    for line in re.findall(r"(?m)^.{0,80}existing.{0,80}$", text) if len(text) < len(old) else ():
        if "..." in line and is_marker(line.strip()) and line.strip() not in old:
            raise SkillError(
                f"`{line.strip()}` would be written as it is, and the code that it stands for "
                "lost. Give all of the text, or use edit_snippet."
            )
    sides = (old, text, file.path.name)
    if error := await ctx.host.workers.run(new_syntax_error, *sides, size=len(text)):
        notes = [*notes, f"It {'has' if error.exact else 'may have'} a syntax error ({error})."]
    return await Rewrite.of(ctx, file, text, notes)


def locate(fragment: str, text: str, argument: str, name: str) -> tuple[int, int]:
    """Line endings aside, the fragment must be in the text exactly, and once."""
    if not fragment:
        raise SkillError(f"{argument} is empty. Give text that occurs once in {name}.")
    plain, wanted = text.replace("\r\n", "\n"), fragment.replace("\r\n", "\n")
    if (first := plain.find(wanted)) < 0:
        raise SkillError(f"{argument} does not occur in {name}. {_why_not(wanted, plain)}")
    if (second := plain.find(wanted, first + 1)) >= 0:
        one, other = (plain.count("\n", 0, at) + 1 for at in (first, second))
        raise SkillError(
            f"{argument} occurs more than once in {name}: on lines {one} and {other}. "
            "Give more of it, so that it occurs once."
        )
    return _with_returns(text, first), _with_returns(text, first + len(wanted))


def _with_returns(text: str, at: int) -> int:
    """From a position in the text without its CRs to the same in the text itself."""
    for found in re.finditer("\r\n", text):
        if found.start() >= at:
            break
        at += 1
    return at


def _why_not(wanted: str, text: str) -> str:
    if masks_in(wanted):
        return "It has a mask in place of a secret: use only the text beside that."
    if (squeezed := "".join(wanted.split())) and squeezed in "".join(text.split()):
        return "The file has it with other indentation or spacing. Copy it exactly."
    return "Read the file, and copy it exactly."
