"""Merging by alignment: the one reading of the edit that stands clear of all others, or none."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

from skills.code.syntax import SyntaxProblem
from skills.merge import refusals
from skills.merge.align.readings import Reading, plausible_readings
from skills.merge.align.sides import Sides
from skills.merge.assembly import Draft, assemble
from skills.merge.doubts import first_doubt
from skills.merge.foreign import refuse_other_forms, refuse_over_conflicts
from skills.merge.gate import unproved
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


def merge(original: str, edit: str, path: str | None = None, span: range | None = None) -> Merged:
    """The best reading, proved or not. `span` is the part of `original` that the edit is for.

    Raises `MergeRefused` if no reading stands clear of the others.
    """
    check_size("The original", len(original))
    check_size("The edit", len(edit))
    if not edit.strip():
        raise MergeRefused("The edit is empty. Give the changed lines with their context.")
    merger = _Merger(original, path, span)
    refuse_other_forms(edit, merger.outline)
    try:
        merged = merger.read(edit)
    except MergeRefused:
        refuse_over_conflicts(original, None)
        raise
    refuse_over_conflicts(original, merged.text)
    if merged.text == original:
        raise refusals.no_change()
    return merged


def _named(outline: Outline, header: int) -> str:
    return f"{quoted(outline.texts[header])} from line {outline.number(header)}"


class _Merger:
    def __init__(self, text: str, path: str | None, span: range | None) -> None:
        self.text, self.path, self.is_fragment = text, path, span is not None
        self.document = Document.of(text, span)
        self.outline = self.document.outline()

    def read(self, edit: str) -> Merged:
        outline = self.outline
        lines, doubts = snippet_lines(edit, outline)
        if removals := dict(named_removals(lines, outline)):
            doubts += [f"The note removes {_named(outline, at)}." for at in removals.values()]
            lines = [line for row, line in enumerate(lines) if row not in removals]
            outline = without(outline, list(removals.values()))
        try:
            merged = self.aligned(outline, lines)
        except MergeRefused:
            shown = Outline(lines)
            if not (other := self.with_moves(outline, shown) or self.as_excerpts(outline, shown)):
                raise
            merged = other
        return merged.doubting(*doubts)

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
        error = self._error(original, draft)
        if error and (error.exact or best.depth):
            raise refusals.broken_by(sides, best, error)
        merged = Merged(
            self.document.text(draft.lines), tuple(draft.assumed), proved=not draft.inferred
        )
        doubts = unproved(sides, best.placements, is_fragment=self.is_fragment)
        return _despite(error, merged.doubting(*doubts))

    def with_moves(self, original: Outline, edit: Outline) -> Merged | None:
        """The merge in which definitions move, if all ways to see the move give the same text."""
        choices = possible_moves(edit, original)
        results = []
        for moved in choices:
            rest = without(original, [one.old for one in moved])
            with suppress(MergeRefused):
                merged = self.aligned(rest, written_out(edit, original, moved))
                said = (f"The edit moves {_named(original, one.old)}." for one in moved)
                results.append(merged.doubting(*said))
        return results[0] if len({result.text for result in results}) == 1 else None

    def as_excerpts(self, original: Outline, edit: Outline) -> Merged | None:
        """The merge of an edit without markers that lists several changed definitions."""
        if lines := with_implied_markers(edit, original):
            with suppress(MergeRefused):
                merged = self.aligned(original, lines)
                said = "The edit has no markers; the code between its definitions is kept."
                return merged.doubting(said)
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
        if (error := self._error(original, Draft(lines))) and error.exact:
            raise refusals.broken(error)
        return _despite(error, Merged(self.document.text(lines), proved=True))

    def _error(self, original: Outline, draft: Draft) -> SyntaxProblem | None:
        traceable = draft.touched and original is self.outline and not self.is_fragment
        changed = excerpt(original, draft) if traceable else ""
        return added_error(self.text, self.document.text(draft.lines), self.path, changed)


def _despite(error: SyntaxProblem | None, merged: Merged) -> Merged:
    """A grammar also rejects some valid code, so its complaint is only a doubt."""
    if error is None:
        return merged
    doubt = f"The result may have a syntax error ({error})."
    return replace(merged, suspect=not merged.proved).doubting(doubt)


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
