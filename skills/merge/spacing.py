"""Blank lines where new lines meet kept ones.

Blank lines beside a marker are often only the edit's layout, so the original's spacing counts too.
"""

from skills.merge.align.placement import Placement
from skills.merge.align.sides import Sides
from skills.merge.text.names import defines, imports
from skills.merge.text.outline import is_comment, opens_block


def blanks_above(sides: Sides, placement: Placement) -> int:
    edit, original, part = sides.edit, sides.original, placement.part
    loose, at = placement.loose_head, placement.start
    had = original.blanks_before(at)
    if not loose or not at or original.body_stop(at - 1) > at:
        return had
    written = part.before.blanks_after if part.before else 0
    if edit.closes(loose.start):
        return 0
    if not placement.pairs:
        if imports(edit.texts[loose.start]):
            return 0 if part.before else had
        return written or _usual(sides, at, loose) or 0
    inner = edit.blanks_before(loose.stop)
    if edit.widths[loose.start] > edit.widths[loose.stop] and not edit.closes(loose.stop):
        had = 0  # the lines end the block above, and the original's blanks came after that
    return _between(sides, loose, at, had, written, inner, at - 1)


def blanks_below(sides: Sides, placement: Placement) -> int:
    edit, original, part = sides.edit, sides.original, placement.part
    loose, at = placement.loose_tail, placement.stop
    had = original.blanks_before(at)
    if not loose or at == len(original) or original.closes(at):
        return had
    written = part.after.blanks_before if part.after else 0
    last = edit.texts[loose.stop - 1]
    if not placement.pairs:
        if part.before:
            return had
        return 0 if imports(original.texts[at]) and imports(last) else written
    leads_on = is_comment(last) and not written and any(map(edit.blanks_before, loose))
    if opens_block(last) or last.startswith("@") or leads_on:
        return 0
    if original.widths[at] < min(edit.widths[index] for index in loose) + placement.shift:
        return had
    return _between(sides, loose, at, had, written, edit.blanks_before(loose.start), at)


def _between(
    sides: Sides, loose: range, at: int, had: int, written: int, inner: int, neighbour: int
) -> int:
    """The original `had` blanks here. The edit: `written` by the marker, `inner` by the anchor."""
    edit = sides.edit
    if (usual := _usual(sides, at, loose)) is not None:
        return had or written or inner or usual
    opens_body = bool(at) and sides.original.body_stop(at - 1) > at and neighbour == at
    is_paragraph = (
        (opens_body and len(loose) > 1)
        or is_comment(edit.texts[loose.start])
        or any(edit.widths[index] > edit.widths[loose.start] for index in loose)
    )
    if inner:
        return (had or written) if written or is_paragraph else 0
    other_kind = imports(edit.texts[loose.start]) != imports(sides.original.texts[neighbour])
    return had or (written if is_paragraph or other_kind else 0)


def _usual(sides: Sides, at: int, loose: range) -> int | None:
    """If the lines are a whole definition: the blanks that the original puts above one."""
    edit, original = sides.edit, sides.original
    headers = [i for i in loose if defines(edit.texts[i]) and i + 1 < edit.stop(i) <= loose.stop]
    if not headers:
        return None
    width = edit.widths[headers[0]]
    for index in range(min(at, len(original) - 1), max(at - 300, 0), -1):
        if original.widths[index] == width and defines(original.texts[index]):
            start = original.lead(index)
            return original.blanks_before(start) or int(original.parent(index) == start - 1)
    return 1
