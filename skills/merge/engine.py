"""Merging by alignment: the one reading of the edit that stands clear of all others, or none."""

from contextlib import suppress
from itertools import islice

from skills.merge import refusals
from skills.merge.align.readings import Reading, plausible_readings
from skills.merge.align.sides import Sides
from skills.merge.assembly import Draft, assemble
from skills.merge.doubts import first_doubt
from skills.merge.implied import (
    named_removals,
    possible_moves,
    with_implied_markers,
    without,
    written_out,
)
from skills.merge.outcome import Merged, MergeRefused, check_size, quoted
from skills.merge.snippet import read_snippet, snippet_lines
from skills.merge.syntax import added_error, excerpt
from skills.merge.text.outline import Document, Outline

_RIVALS_PARSED = 4


def merge(original: str, edit: str, path: str | None = None) -> Merged:
    """Raises `MergeRefused`."""
    check_size("The original", len(original))
    check_size("The edit", len(edit))
    if not edit.strip():
        raise MergeRefused("The edit is empty. Give the changed lines with their context.")
    merger = _Merger(original, path)
    outline = Outline(merger.document.lines)
    lines = snippet_lines(edit, outline)
    removals = dict(named_removals(lines, outline))
    assumed = [f"The note removes {_named(outline, header)}." for header in removals.values()]
    if removals:
        lines = [line for row, line in enumerate(lines) if row not in removals]
        outline = Outline(without(outline, list(removals.values())))
    try:
        merged = merger.aligned(outline, lines)
    except MergeRefused:
        shown = Outline(lines)
        if not (other := merger.with_moves(outline, shown) or merger.as_excerpts(outline, shown)):
            raise
        merged = other
    return Merged(merged.text, (*assumed, *merged.assumed))


def _named(outline: Outline, header: int) -> str:
    return f"{quoted(outline.texts[header])} from line {outline.number(header)}"


class _Merger:
    def __init__(self, text: str, path: str | None) -> None:
        self.text, self.path = text, path
        self.document = Document.of(text)

    def aligned(self, original: Outline, lines: list[str], *, loosely: bool = True) -> Merged:
        """`loosely`: a comment that may be a marker is one, unless it would stand for nothing."""
        snippet = read_snippet(lines, original, loosely=loosely)
        if not original.texts or not snippet.parts:
            return self._unaligned(original, snippet.outline, snippet.has_markers)
        sides = Sides(original, snippet)
        best, *rivals = plausible_readings(sides)
        if loosely and _has_idle_guess(sides, best):
            return self.aligned(original, lines, loosely=False)
        if best.unplaced:
            raise refusals.unplaced(sides, best)
        draft = assemble(sides, best.placements)
        drafts = ((rival, assemble(sides, rival.placements)) for rival in rivals)
        others = (pair for pair in drafts if pair[1].lines != draft.lines)
        differing = list(islice(others, refusals.LISTED))
        if len(differing) <= _RIVALS_PARSED:
            differing = [pair for pair in differing if not self._error(original, pair[1])]
        if differing:
            raise refusals.ambiguous(sides, best, [rival for rival, _ in differing])
        if doubt := first_doubt(sides, best.placements):
            raise refusals.doubted(sides, best, *doubt)
        if error := self._error(original, draft):
            raise refusals.broken_by(sides, best, error)
        return Merged(self.document.text(draft.lines), tuple(draft.assumed))

    def with_moves(self, original: Outline, edit: Outline) -> Merged | None:
        """The merge in which definitions move, if all ways to see the move give the same text."""
        choices = possible_moves(edit, original)
        results = []
        for moved in choices:
            rest = Outline(without(original, [one.old for one in moved]))
            with suppress(MergeRefused):
                merged = self.aligned(rest, written_out(edit, original, moved))
                said = (f"The edit moves {_named(original, one.old)}." for one in moved)
                results.append(Merged(merged.text, (*said, *merged.assumed)))
        return results[0] if len({result.text for result in results}) == 1 else None

    def as_excerpts(self, original: Outline, edit: Outline) -> Merged | None:
        """The merge of an edit without markers that lists several changed definitions."""
        if lines := with_implied_markers(edit, original):
            with suppress(MergeRefused):
                merged = self.aligned(original, lines)
                said = "The edit has no markers; the code between its definitions is kept."
                return Merged(merged.text, (said, *merged.assumed))
        return None

    def _unaligned(self, original: Outline, edit: Outline, has_markers: bool) -> Merged:
        """With nothing on one side, the other is the result."""
        lines = list(original.lines)
        if edit.texts:
            lines = list(edit.lines[edit.rows[0] : edit.rows[-1] + 1])
            if has_markers:
                raise MergeRefused(
                    "The original is empty, so the edit's markers stand for nothing."
                )
        if error := self._error(original, Draft(lines)):
            raise refusals.broken(error)
        return Merged(self.document.text(lines))

    def _error(self, original: Outline, draft: Draft) -> str | None:
        traceable = draft.touched and original.lines is self.document.lines
        changed = excerpt(original, draft) if traceable else ""
        return added_error(self.text, self.document.text(draft.lines), self.path, changed)


def _has_idle_guess(sides: Sides, reading: Reading) -> bool:
    """Whether a comment that was only taken for a marker does not work as one."""
    guessed = [p for p in sides.snippet.parts if any(m and m.is_guess for m in (p.before, p.after))]
    if not guessed or reading.unplaced:
        return any(part in guessed for part in reading.unplaced)
    stops = [0, *(found.stop for found in reading.placements)]
    starts = [*(found.start for found in reading.placements), len(sides.original)]
    markers = [*(part.before for part in sides.snippet.parts), sides.snippet.parts[-1].after]
    gaps = zip(markers, stops, starts, strict=True)
    return any(marker and marker.is_guess and stop == start for marker, stop, start in gaps)
