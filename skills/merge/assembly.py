"""Writing out the text that a reading stands for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from skills.merge.align.placement import Placement
from skills.merge.align.sides import Sides
from skills.merge.implied import notes_in
from skills.merge.outcome import quoted
from skills.merge.spacing import blanks_above, blanks_below
from skills.merge.text.names import defines, name_of
from skills.merge.text.outline import code_of, ending_like, is_comment, opens_block, shifted

_JSON_KEY = re.compile(r'"[^"]*"\s*:')


@dataclass
class Draft:
    lines: list[str] = field(default_factory=list)
    touched: list[range] = field(default_factory=list)
    """The rows of `lines` that were not simply copied."""
    kept: list[tuple[range, int]] = field(default_factory=list)
    """Each stretch of the original that stays, and by how many rows it has moved."""
    assumed: list[str] = field(default_factory=list)
    inferred: bool = False
    """Lines that the edit does not show were changed."""


def assemble(sides: Sides, placements: Sequence[Placement]) -> Draft:
    writer = _Writer(sides)
    previous = None
    for placement in placements:
        writer.keep(previous, placement)
        writer.write(placement)
        previous = placement
    writer.keep(previous, None)
    return writer.draft


class _Writer:
    def __init__(self, sides: Sides) -> None:
        self.sides, self.edit, self.original = sides, sides.edit, sides.original
        self.draft = Draft()
        self.lines = self.draft.lines

    def keep(self, above: Placement | None, below: Placement | None) -> None:
        """Copy what lies between two placements, with the blank lines on both sides."""
        original = self.original
        start, stop = above.stop if above else 0, below.start if below else len(original)
        first = blanks_below(self.sides, above) if above else original.blanks_before(start)
        last = blanks_above(self.sides, below) if below else original.blanks_before(stop)
        if start == stop:
            loose_above, loose_below = above and above.loose_tail, below and below.loose_head
            both = max(first, last)
            self._blanks(
                start, both if loose_above and loose_below else first if loose_above else last
            )
            return
        self._blanks(start, first)
        row = len(self.lines)
        self.draft.kept.append((range(start, stop), row - original.rows[start]))
        self.lines += original.lines[original.rows[start] : original.rows[stop - 1] + 1]
        if above:
            self._reindent(above, range(start, stop), row)
        if below and needs_comma(self.sides, below):
            self.lines[-1] = with_comma(self.lines[-1])
            self.draft.assumed.append(f"Line {original.number(stop - 1)} gets a comma.")
            self.draft.inferred = True
        self._blanks(stop, last)

    def write(self, placement: Placement) -> None:
        edit, original, part = self.edit, self.original, placement.part
        matched = dict(placement.pairs)
        notes = notes_in(self.sides, placement)
        neighbour = original.line(min(placement.start, len(original) - 1))
        indented = (original.line(old) for _, old in placement.pairs if original.widths[old])
        tabs = first.startswith("\t") if (first := next(indented, None)) else original.uses_tabs
        first_row, blanks = len(self.lines), list[str]()
        for index in range(part.start, part.stop):
            if index > part.start:
                blanks = max(blanks, self._inner_blanks(index, matched, neighbour), key=len)
            if index in notes:
                continue
            self.lines += blanks
            blanks = []
            line = shifted(edit.line(index), placement.shift, tabs)
            if (old := matched.get(index)) is not None:
                neighbour = original.line(old)
                if self._is_context(placement, index, old, line):
                    self.lines.append(neighbour)
                    continue
            self.lines.append(ending_like(line, neighbour))
        self.draft.touched.append(range(first_row, len(self.lines)))
        self._note_replacements(placement)

    def _note_replacements(self, placement: Placement) -> None:
        edit, original = self.edit, self.original
        ends = {*placement.pairs[:1], *placement.pairs[-1:]}
        for new, old in sorted(ends.intersection(placement.revised)):
            proof = placement.revised[new, old].proof or "nothing else fits the blocks"
            self.draft.assumed.append(
                f"{quoted(edit.texts[new])} replaces line {original.number(old)}, "
                f"{quoted(original.texts[old])}: {proof}."
            )
        if placement.pairs and (rest := placement.stop - placement.pairs[-1][1] - 1):
            self.draft.assumed.append(
                f"The edit gives that statement whole, so its other {rest} line(s), up to line "
                f"{original.number(placement.stop - 1)}, go."
            )

    def _is_context(self, placement: Placement, new: int, old: int, line: str) -> bool:
        """Whether the original's own bytes stand for this line, unseen differences and all."""
        was = self.original.line(old)
        if (
            self.edit.texts[new] != self.original.texts[old]
            or self.sides.shift(new, old) != placement.shift
        ):
            return False
        at_end = new in (placement.pairs[0][0], placement.pairs[-1][0])
        return at_end or line.strip() != was.strip()

    def _inner_blanks(self, index: int, matched: dict[int, int], neighbour: str) -> list[str]:
        edit, original = self.edit, self.original
        written = edit.lines[edit.rows[index - 1] + 1 : edit.rows[index]]
        old = matched.get(index)
        if written and old and matched.get(index - 1) == old - 1:
            had = original.lines[original.rows[old - 1] + 1 : original.rows[old]]
            if [line.removesuffix("\r") for line in had] == written:
                return list(had)
        return [ending_like(line, neighbour) for line in written]

    def _blanks(self, at: int, count: int) -> None:
        original = self.original
        row = original.rows[at - 1] + 1 if at else 0
        had = original.lines[row : row + min(count, original.blanks_before(at))]
        self.lines += [*had, *[ending_like("", original.lines[row - 1])] * (count - len(had))]

    def _reindent(self, above: Placement, kept: range, row: int) -> None:
        """Move kept lines with the block that the edit has put them in."""
        original = self.original
        moved, by = carried(self.sides, above, kept)
        if not moved:
            return
        rows = range(row, row + original.rows[moved[-1]] + 1 - original.rows[kept.start])
        for at in rows:
            self.lines[at] = shifted(self.lines[at], by, original.uses_tabs)
        self.draft.touched.append(rows)
        self.draft.inferred = True
        self.draft.assumed.append(
            f"Lines {original.number(moved[0])}-{original.number(moved[-1])} are kept "
            f"{'inside the new block' if by > 0 else 'without their old block'}, and reindented."
        )


def needs_comma(sides: Sides, below: Placement) -> bool:
    """Whether the kept line just above this placement does."""
    original, at, first = sides.original, below.start, below.loose_head.start
    if not below.loose_head or at == len(original) or sides.edit.closes(first):
        return False
    holder, last, new = original.parent(at), original.texts[at - 1], sides.edit.texts[first]
    if not original.closes(at) or holder in (-1, at - 1) or last[-1] in ",;:" or new[-1] == ";":
        return False
    if not code_of(last + ",").endswith(","):  # it would land in a comment
        return False
    item = original.parent(at - 1) if original.closes(at - 1) else at - 1
    follows_comma = item - 1 > holder and original.texts[item - 1].endswith(",")
    if follows_comma and original.widths[item - 1] == original.widths[item]:
        return True
    is_method = original.texts[holder].endswith(": {") and defines(new)
    return is_method or original.texts[holder][-1] == "[" or _JSON_KEY.match(new) is not None


def with_comma(line: str) -> str:
    text = line.rstrip()
    return f"{text},{line[len(text) :]}"


def wrapper_of(sides: Sides, placement: Placement) -> int | None:
    """The new line, if any, whose block the marker after this placement stands in."""
    edit, part = sides.edit, placement.part
    if part.after is None or not placement.loose_tail:
        return None
    last = part.stop - 1
    text = edit.texts[last]
    is_label = text.endswith(":") and name_of(text) and not defines(text)
    if opens_block(text) and not is_label:
        return last
    around = (i for i in (last, *edit.ancestors(last)) if edit.widths[i] < part.after.width)
    opener = next(around, -1)
    return opener if opener in placement.loose_tail and not is_comment(edit.texts[opener]) else None


def carried(sides: Sides, above: Placement, kept: range) -> tuple[range, int]:
    """Which of the lines kept after a placement move with it, and by how many columns."""
    by, floor = _shift_after(sides, above, kept.start) if kept else (0, 0)
    outside = (index for index in kept if not by or sides.original.level(index) < floor)
    return range(kept.start, next(outside, kept.stop)), by


def _shift_after(sides: Sides, above: Placement, first: int) -> tuple[int, int]:
    """The shift, and the least indentation that it applies to."""
    edit, original, marker = sides.edit, sides.original, above.part.after
    if marker is None or not above.pairs:
        return 0, 0
    if (opener := wrapper_of(sides, above)) is not None:
        width = edit.widths[opener]
        inside = marker.width if marker.width > width else width + original.unit
        return inside + above.shift - original.widths[first], original.widths[first]
    by = above.shift - sides.shift(*above.pairs[-1])
    if not by:
        return 0, 0
    floor = min(original.widths[o] for n, o in above.pairs if above.shift - sides.shift(n, o) == by)
    return (by, floor) if marker.width + above.shift >= floor + by else (0, 0)
