"""What an edit implies without saying: markers, moved definitions, and removals by a note."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from rapidfuzz import fuzz

from skills.merge.align.placement import Placement
from skills.merge.align.sides import Sides
from skills.merge.markers import PLAIN_MARKER, is_marker, is_removal_note
from skills.merge.outcome import MergeRefused, quoted
from skills.merge.text.names import defines, may_recur, name_of
from skills.merge.text.outline import Outline, is_comment, shifted

_MOST = 40

_NOTE_WORDS = frozenset(
    ["remove", "delete", "drop", "the", "this", "function", "method", "class", "line", "code"]
)


def with_implied_markers(edit: Outline, original: Outline) -> list[str] | None:
    """A marker between each two of the original's statements that the edit gives apart.

    To delete by omission, an edit shows the unchanged code around the gap. So none is implied
    beside a statement that is unchanged.
    """
    if not edit.texts or any(map(is_marker, edit.texts)):
        return None
    width = edit.widths[0]
    names = {name_of(text): index for index, text in enumerate(original.texts)}
    known = [
        (index, names[name])
        for index, text in enumerate(edit.texts)
        if edit.widths[index] == width and (name := name_of(text)) and name in names
    ]
    if any(_may_only_add(edit, index, original, old) for index, old in known):
        return None
    lines = list(edit.lines)
    for (above, old_above), (below, old_below) in reversed(list(pairwise(known))):
        start, first = edit.lead(below), original.lead(old_below)
        if edit.blanks_before(start) and original.stop(old_above) < first:
            same_above = (
                edit.texts[above:start] == original.texts[old_above : original.stop(old_above)]
            )
            same_below = (
                edit.texts[below : edit.stop(below)]
                == original.texts[old_below : original.stop(old_below)]
            )
            if same_above or same_below:
                return None
            lines[edit.rows[start] : edit.rows[start]] = [" " * width + PLAIN_MARKER, ""]
    return lines if len(lines) > len(edit.lines) else None


def _may_only_add(edit: Outline, new: int, original: Outline, old: int) -> bool:
    """A shorter body with none of the old lines may be what is added to it, not all of it."""
    body = edit.texts[new + 1 : edit.body_stop(new)]
    was = original.texts[old + 1 : original.body_stop(old)]
    return len(body) * 2 < len(was) and set(body).isdisjoint(was)


@dataclass(frozen=True)
class Shown:
    """A definition of the original that the edit gives whole, or with only a marker for a body."""

    lines: range
    header: int
    old: int
    elided: bool


def possible_moves(edit: Outline, original: Outline) -> list[list[Shown]]:
    """Each smallest choice of definitions that, once moved, leaves the rest in order."""
    counts = Counter(original.texts)
    places = {text: at for at, text in enumerate(original.texts) if counts[text] == 1}
    shown = [one for one in _shown(edit, places) if one.elided or _is_whole(one, edit, original)]
    inside = {index for one in shown for index in one.lines}
    fixed = {
        i: places[text] for i, text in enumerate(edit.texts) if text in places and i not in inside
    }
    order = fixed | {one.header: one.old for one in shown}

    def in_order(moved: list[Shown]) -> bool:
        skipped = {one.header for one in moved}
        return all(a < b for a, b in pairwise(order[i] for i in sorted(order) if i not in skipped))

    if in_order([]) or len(shown) > _MOST:
        return []
    for size in range(1, len(shown) + 1):
        runs = [shown[at : at + size] for at in range(len(shown) - size + 1)]
        if choices := [run for run in runs if in_order(run)]:
            return [run for run in choices if not any(one.elided for one in run)] or choices
    return []


def written_out(edit: Outline, original: Outline, moved: list[Shown]) -> list[str]:
    """The edit with each moved definition in full, its comments and decorators included."""
    lines = list(edit.lines)
    for one in reversed(moved):
        start = original.lead(one.old) if one.lines.start == one.header else one.old
        stop = original.stop(one.old) if one.elided else one.old + 1
        by = edit.widths[one.header] - original.widths[one.old]
        copied = original.lines[original.rows[start] : original.rows[stop - 1] + 1]
        last = one.lines[-1] if one.elided else one.header
        lines[edit.rows[one.header] : edit.rows[last] + 1] = [
            shifted(line.removesuffix("\r"), by, original.uses_tabs) for line in copied
        ]
    return lines


def _is_whole(one: Shown, edit: Outline, original: Outline) -> bool:
    old = original.texts[one.old : original.stop(one.old)]
    new = edit.texts[one.header : one.lines.stop]
    return new[-1] == old[-1] and len(new) * 2 > len(old)


def _shown(edit: Outline, places: dict[str, int]) -> list[Shown]:
    found: list[Shown] = []
    for index, text in enumerate(edit.texts):
        if (
            text not in places
            or not defines(text)
            or may_recur(text)
            or (found and index in found[-1].lines)
        ):
            continue
        stop = edit.stop(index)
        body = [
            edit.texts[i] for i in range(index + 1, stop) if edit.widths[i] > edit.widths[index]
        ]
        markers = sum(map(is_marker, body))
        if body and (not markers or len(body) == 1):
            start = edit.lead(index)
            while start < index and is_marker(edit.texts[start]):
                start += 1
            found.append(Shown(range(start, stop), index, places[text], bool(markers)))
    return found


def notes_in(sides: Sides, placement: Placement) -> set[int]:
    """The notes that stand where the edit omits code. Elsewhere such a comment is a comment."""
    texts = sides.edit.texts
    return {
        index
        for added, gone in placement.changes()
        if added
        and all(is_removal_note(texts[index]) for index in added)
        and gone
        and not any(_rewords(texts[added.start], sides.original.texts[index]) for index in gone[:3])
        for index in added
    }


def _rewords(comment: str, old: str) -> bool:
    return is_comment(old) and (len(comment.split()) > 6 or fuzz.ratio(comment, old) >= 70)


def named_removals(lines: list[str], original: Outline) -> Iterator[tuple[int, int]]:
    """Each note beside a marker, where only a name can say what goes: its row, and that line."""
    if not any(is_removal_note(line.strip()) for line in lines):
        return
    edit = Outline(lines)
    marker = [True, *map(is_marker, edit.texts), True]
    for index, text in enumerate(edit.texts):
        if not (marker[index] or marker[index + 2]) or not is_removal_note(text):
            continue
        describes_code = not marker[index + 2] and not edit.blanks_before(index + 1)
        if marker[index + 1] or text in original.texts:
            continue
        named = _named(text, original)
        if describes_code and edit.texts[index + 1] not in original.texts:
            continue
        named = [
            at
            for at in named
            if "moved " in text.replace("removed", "") or original.texts[at] not in edit.known
        ]
        if len(named) == 1:
            yield edit.rows[index], named[0]
        elif not describes_code:
            raise MergeRefused(
                f"The note {quoted(text)} does not name one definition to remove. Show the "
                "unchanged lines above and below what should go, with nothing between them."
            )


def _named(note: str, original: Outline) -> list[int]:
    words = set(re.findall(r"[\w$-]+", note)) - _NOTE_WORDS
    found = [
        (index, name)
        for index, text in enumerate(original.texts)
        if (name := name_of(text)) and re.split(r"[\s.:)]+", name.text.strip("'\""))[-1] in words
    ]
    definitions = [index for index, name in found if name.kind == "definition"]
    return definitions or [index for index, _ in found if not original.widths[index]]


def without(original: Outline, headers: list[int]) -> Outline:
    """The original less these statements, their comments and one gap beside each."""
    gone: set[int] = set()
    for header in headers:
        start, stop = original.lead(header), original.stop(header)
        first, last = original.rows[start], original.rows[stop - 1]
        above, below = original.blanks_before(start), original.blanks_before(stop)
        is_last = stop == len(original) or original.level(stop) < original.level(header)
        is_first = not start or original.parent(header) == start - 1
        if is_last or (above <= below and not is_first):
            first -= above
        else:
            last += below
        gone.update(range(first, last + 1))
    rows = [row for row in range(len(original.lines)) if row not in gone]
    return Outline([original.lines[row] for row in rows], [original.numbers[row] for row in rows])
