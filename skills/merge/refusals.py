"""Saying why an edit is refused, and marking the region that a model could be asked about."""

from collections.abc import Sequence

from skills.code.syntax import SyntaxProblem
from skills.merge.align.placement import Placement
from skills.merge.align.readings import Reading
from skills.merge.align.sides import Sides
from skills.merge.assembly import assemble
from skills.merge.outcome import ADD_CONTEXT, ADD_UNIQUE_LINE, MergeRefused, Region, quoted
from skills.merge.snippet import Part
from skills.merge.text.names import defines
from skills.merge.text.outline import Outline

LISTED = 8


def doubted(sides: Sides, reading: Reading, placement: Placement, reason: str) -> MergeRefused:
    return _about(sides, reading, [placement.part], _span([placement]), reason)


def unplaced(sides: Sides, reading: Reading) -> MergeRefused:
    first, last = reading.unplaced[0], reading.unplaced[-1]
    above = [found.stop for found in reading.placements if found.part.start < first.start]
    below = [found.start for found in reading.placements if found.part.start > last.start]
    lines = range(above[-1] if above else 0, below[0] if below else len(sides.original))
    reason = (
        f"has no unchanged line that places it within lines {_numbers(sides, lines)}. "
        f"{ADD_CONTEXT} Keep the parts in the order of the file."
    )
    return _about(sides, reading, reading.unplaced, lines, reason)


def ambiguous(sides: Sides, best: Reading, rivals: Sequence[Reading]) -> MergeRefused:
    by_part = zip(best.placements, *(rival.placements for rival in rivals), strict=True)
    disputed = [
        options
        for options in by_part
        if len({(one.start, one.stop, *one.pairs) for one in options}) > 1
    ] or [best.placements[:1]]
    spans = sorted({(one.start, one.stop) for one in disputed[0]})
    places = " or ".join(dict.fromkeys(_numbers(sides, range(*span)) for span in spans))
    more = ", among others" if len(rivals) >= LISTED else ""
    if all(start < spans[0][1] for start, _ in spans) or spans[0][1] == spans[-1][1]:
        reason = f"may replace lines or be added beside them: it could cover lines {places}{more}. "
        reason += ADD_CONTEXT
    else:
        reason = f"fits in more than one place: at lines {places}{more}. {ADD_UNIQUE_LINE}"
    lines = _span([one for options in disputed for one in options])
    return _about(sides, best, [options[0].part for options in disputed], lines, reason)


def no_change() -> MergeRefused:
    return MergeRefused(
        "Not merged: the edit changes nothing. Each of its lines is there already, or is read as "
        "a marker. Lines that it leaves out at its start or end are kept: to delete those, or to "
        "change only spacing, use replace_text."
    )


def broken(error: SyntaxProblem) -> MergeRefused:
    return MergeRefused(
        f"Not merged: the result would have a syntax error ({error}). Check the edit's brackets "
        f"and indentation. {ADD_CONTEXT}"
    )


def broken_by(sides: Sides, reading: Reading, error: SyntaxProblem) -> MergeRefused:
    refusal, placements = broken(error), reading.placements
    refusal.region = region_around(sides, placements, sides.snippet.parts, _span(placements))
    return refusal


def _about(
    sides: Sides, reading: Reading, parts: Sequence[Part], lines: range, reason: str
) -> MergeRefused:
    opening = quoted(sides.edit.texts[parts[0].start])
    refusal = MergeRefused(f"Not merged: the part of the edit that begins {opening} {reason}")
    refusal.region = region_around(sides, reading.placements, parts, lines)
    return refusal


def _span(placements: Sequence[Placement]) -> range:
    return range(min(found.start for found in placements), max(found.stop for found in placements))


def _numbers(sides: Sides, lines: range) -> str:
    first, last = map(sides.original.number, (lines.start, max(lines.stop - 1, lines.start)))
    return str(first) if first == last else f"{first}-{last}"


def region_around(
    sides: Sides, placements: Sequence[Placement], doubted: Sequence[Part], lines: range
) -> Region:
    """`placements` are for the parts that have one; `lines` is where the doubted ones may go."""
    original = sides.original
    first, last = doubted[0].start, doubted[-1].start
    while True:
        lines = _enclosing(original, lines)
        inside = [
            found
            for found in placements
            if first <= found.part.start <= last
            or (found.stop > lines.start if found.part.start < first else found.start < lines.stop)
        ]
        starts = [first, last, *(found.part.start for found in inside)]
        first, last = min(starts), max(starts)
        grown = range(
            min([lines.start, *(found.start for found in inside)]),
            max([lines.stop, *(found.stop for found in inside)]),
        )
        if grown == lines:
            break
        lines = grown
    top, bottom = original.rows[lines.start], original.rows[lines.stop - 1] + 1
    above = assemble(sides, [found for found in placements if found.part.start < first])
    below = assemble(sides, [found for found in placements if found.part.start > last])
    return Region(
        above.lines[: len(above.lines) - (len(original.lines) - top)],
        list(original.lines[top:bottom]),
        sides.snippet.written([p for p in sides.snippet.parts if first <= p.start <= last]),
        below.lines[bottom:],
        (*above.assumed, *below.assumed),
    )


def _enclosing(original: Outline, lines: range) -> range:
    """The innermost definition around these lines, or else whole top-level statements."""
    first = min(lines.start, len(original) - 1)
    last = max(first, lines.stop - 1)
    around = [first, *original.ancestors(first)]
    for header in around:
        if defines(original.texts[header]) and original.stop(header) > last:
            return range(header, original.stop(header))
    return range(around[-1], original.stop([last, *original.ancestors(last)][-1]))
