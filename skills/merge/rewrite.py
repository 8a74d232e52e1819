"""A new text for a file: shown for confirmation, written, and reported."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from skills.context import Context, Preview
from skills.core.markdown import code, fence, paragraphs, plain
from skills.core.paging import fitting, to_text
from skills.core.secrets import mask_diff
from skills.merge.outcome import Written
from skills.merge.text.difference import unified_diff
from skills.writes.files import TextFile

_ROOM_FOR_NOTES = 600


@dataclass(frozen=True)
class Rewrite:
    file: TextFile
    text: str
    diff: str
    notes: Sequence[str] = ()

    @classmethod
    async def of(
        cls, ctx: Context, file: TextFile, text: str, notes: Sequence[str] = ()
    ) -> "Rewrite":
        file.encoded(text)  # what cannot be written is not offered either
        size = len(file.text) + len(text)
        diff = await ctx.host.workers.run(unified_diff, file.text, text, file.name, size=size)
        return cls(file, text, mask_diff(diff, file.path.as_posix()), notes)

    def preview(self) -> Preview:
        name, verb = self.file.name, "Create" if self.file.data is None else "Edit"
        change = fence(to_text(self.diff), "diff") if self.diff else "An empty file."
        notes = "\n".join(f"- {plain(note)}" for note in self.notes)
        message = to_text(paragraphs(code(name), change, notes))
        return Preview(f"{verb} {name}?", message, self.file.fingerprint)

    async def write(self, ctx: Context, skill: str) -> Written:
        undo_id = await self.file.write(ctx, self.text, skill)
        diff, left = first_lines(self.diff, ctx.page_bytes - len(to_text(self.file.name)))
        result = Written(path=self.file.name, diff=diff, undo_id=undo_id)
        cut = [f"All is written, but {left:,} more diff lines did not fit."] if left else []
        if notes := [*self.notes, *cut]:
            result["note"] = " ".join(notes)
        return result


def first_lines(diff: str, room: int) -> tuple[str, int]:
    """As much as fits in a result of `room` bytes, and how many lines did not."""
    lines = re.findall(r".*\n", diff)
    shown = fitting(lines, room - _ROOM_FOR_NOTES)
    return "".join(shown), len(lines) - len(shown)
