"""Reasons not to trust the best reading, even though no other comes near it.

Each reason completes the sentence "The part of the edit that begins ... ".
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from rapidfuzz import fuzz

from skills.merge.align.likeness import revisions_of
from skills.merge.align.placement import Pair, Placement
from skills.merge.align.sides import TELLING, Sides
from skills.merge.assembly import carried, wrapper_of
from skills.merge.implied import notes_in
from skills.merge.markers import hints_at_kept_code, is_removal_note, points_at_removal
from skills.merge.outcome import ADD_CONTEXT, ADD_UNIQUE_LINE, quoted
from skills.merge.text.names import defines, exits, imports, may_recur, name_of
from skills.merge.text.outline import Outline, is_comment

_TWINS = 50

_STATEMENTS = 4
_NEARBY = 12
_KEPT_WORDS = 0.85
_LOGS = re.compile(r"(?i)(?:\w+\.)*(?:s?log(?:ger|ging)?\.\w+|console\.\w+|print(?:f|ln)?!?)\(")

_MOST_OMITTED = 80
_FEW = 5
_FAR = 20
_REWORDED = 70
_SENTENCE = 10
_SPREAD = re.compile(r"\.\.\.(\w+),?")
_SAY_WHICH = "Put a `... existing code ...` comment there to keep them, or `removed` to drop them."

_Difference = tuple[range, range]


def first_doubt(sides: Sides, placements: Sequence[Placement]) -> tuple[Placement, str] | None:
    stops = [0, *(placement.stop for placement in placements)]
    starts = [*(placement.start for placement in placements), len(sides.original)]
    matched = {new: old for placement in placements for new, old in placement.pairs}
    for at, placement in enumerate(placements):
        room = range(stops[at], starts[at + 1])
        reasons = chain(
            _unsound(sides, placement, room),
            _same_elsewhere(sides, placement, room, matched),
            _wraps(sides, placement, range(placement.stop, room.stop)),
            omissions(sides, placement),
            doubles(sides, placement, placements),
            _instructions(sides, placement),
        )
        if reason := next(reasons, None):
            return placement, reason
    return None


def _unsound(sides: Sides, placement: Placement, room: range) -> Iterator[str]:
    line = sides.original.number(placement.start)
    if placement.flaw:
        yield f"fits best at line {line}, but {placement.flaw}. {ADD_CONTEXT}"
    if placement.horizon is not None and placement.horizon < room.stop:
        yield f"fits at line {line} and in too many other places. {ADD_UNIQUE_LINE}"


def _same_elsewhere(
    sides: Sides, placement: Placement, room: range, matched: dict[int, int]
) -> Iterator[str]:
    """The very lines that the part covers must not stand elsewhere within its reach as well."""
    original, part, start, stop = sides.original, placement.part, placement.start, placement.stop
    if start == stop or placement.revised or not placement.changes():
        return
    high = room.stop
    for header in map(sides.edit.parent, range(part.start, part.stop) if part.start else ()):
        if header < part.start and header in matched:
            high = min(high, max(original.stop(matched[header]), stop))
    covered = (original.texts[start:stop], original.widths[start:stop])
    for at in sides.find(sides.old[start:stop], room.start, _TWINS, high):
        twin = slice(at, at + stop - start)
        if at != start and (original.texts[twin], original.widths[twin]) == covered:
            lines = f"line {original.number(start)} and at line {original.number(at)}"
            yield f"fits at {lines}. {ADD_UNIQUE_LINE}"


def _wraps(sides: Sides, placement: Placement, kept: range) -> Iterator[str]:
    edit, original = sides.edit, sides.original
    moved = carried(sides, placement, kept)[0]
    if (opener := wrapper_of(sides, placement)) is not None:
        outermost = min(edit.widths[index] for index in placement.loose_tail) + placement.shift
        has_no_body = opener == placement.part.stop - 1
        takes_nothing = not kept or original.level(kept.start) < outermost
        if (has_no_body and takes_nothing) or (kept and defines(edit.texts[opener])):
            yield (
                f"has a marker under {quoted(edit.texts[opener])}, which is new, so it is unclear "
                "what the marker stands for. Write that block out."
            )
    for index in moved:
        text = original.texts[index]
        opens_string = any(text.count(quote) % 2 for quote in ('"""', "'''", "`"))
        if opens_string or "<<EO" in text:
            yield (
                f"would reindent the string that begins on line {original.number(index)}, which "
                "changes its text. Write the new block out in full."
            )


def _instructions(sides: Sides, placement: Placement) -> Iterator[str]:
    notes = notes_in(sides, placement)
    for index in range(placement.part.start, placement.part.stop):
        text = sides.edit.texts[index]
        if not sides.counts[index] and index not in notes and points_at_removal(text):
            yield f"says {quoted(text)} but still shows the code. Leave out what should go."


def doubles(sides: Sides, placement: Placement, placements: Sequence[Placement]) -> Iterator[str]:
    edit, original = sides.edit, sides.original
    for index, old in chain(
        _namesakes(sides, placement),
        _restatements(sides, placement),
        _stray_context(sides, placement),
    ):
        if _is_kept(old, placements):
            yield (
                f"has {quoted(edit.texts[index])}, which may replace line {original.number(old)}, "
                f"{quoted(original.texts[old])}, or be added as well. {ADD_CONTEXT}"
            )
    for old in _out_of_order(sides, placement):
        if _is_kept(old, placements):
            yield f"has line {original.number(old)} out of its order. {ADD_CONTEXT}"


def _is_kept(old: int, placements: Sequence[Placement]) -> bool:
    return not any(placement.start <= old < placement.stop for placement in placements)


def _namesakes(sides: Sides, placement: Placement) -> Iterator[Pair]:
    """New lines, each with a line of the same block that it repeats or provably revises."""
    edit = sides.edit
    for added, gone in placement.changes():
        for index in added:
            suspect = placement.is_loose(index) or sides.counts[index] == 1
            if suspect and edit.parent(index) not in added and not _is_variant(edit, index):
                width = edit.widths[index] + placement.shift
                twins = _twins(sides, placement, index, gone.start)
                yield from ((index, o) for o in twins if _is_sibling(sides, o, gone.start, width))


def _is_variant(edit: Outline, index: int) -> bool:
    """Under a decorator or an `#else`, a name may be defined again."""
    if edit.lead(index) < index and edit.texts[index - 1][0] in "@#":
        return True
    return any(text.startswith(("#if", "#el")) for text in edit.texts[max(index - 3, 0) : index])


def _twins(sides: Sides, placement: Placement, index: int, at: int) -> Iterator[int]:
    """The original's lines that this one, put before line `at`, repeats or provably revises."""
    text, loose = sides.edit.texts[index], placement.is_loose(index)
    if imports(text) or (defines(text) and (loose or not may_recur(text))):
        yield from sides.find(sides.new[index], 0, 2)
    if not loose:
        return
    reassigns = "=" in text and sides.edit.widths[index] and not defines(text)
    is_statement = not is_comment(text) and text[0] != "@"
    for old, revision in revisions_of(index, placement.part, sides.edit, sides.original, 0).items():
        under_marker = index in (placement.loose_head if old < at else placement.loose_tail)
        anywhere = revision.named and not reassigns
        if revision.proof and (anywhere or (under_marker and is_statement)):
            yield old


def _restatements(sides: Sides, placement: Placement) -> Iterator[Pair]:
    """Loose statements that use nearly all the words of the kept statement next to them.

    However it is rearranged, a new version of a statement mostly keeps its words. A message
    may keep none, so any two that are logged count.
    """
    edit, original = sides.edit, sides.original
    if not placement.pairs:
        return
    context = _words(*(edit.texts[placement.pairs[end][0]] for end in (0, -1)))
    for loose, at in (
        (placement.loose_head, placement.start - 1),
        (placement.loose_tail, placement.stop),
    ):
        statements = (i for i in loose if edit.parent(i) not in loose and not edit.closes(i))
        for index in islice(statements, _STATEMENTS if 0 <= at < len(original) else 0):
            new = edit.texts[index]
            old = _statement_at(original, at, edit.widths[index] + placement.shift, placement.start)
            if old is None or sides.counts[index] or is_comment(new) or defines(new):
                continue
            was = _words(original.texts[old])
            unnamed = not (name_of(original.texts[old]) or exits(original.texts[old]))
            keeps_words = was - context and len(was & _words(new)) >= _KEPT_WORDS * len(was)
            both_log = _LOGS.match(new) and _LOGS.match(original.texts[old])
            if both_log or (unnamed and keeps_words):
                yield index, old


def _stray_context(sides: Sides, placement: Placement) -> Iterator[Pair]:
    """A loose last line that the original has a little further on may be context after all."""
    edit, last = sides.edit, placement.part.stop - 1
    if not placement.pairs or last not in placement.loose_tail or sides.weights[last] < TELLING:
        return
    if not edit.closes(last) and edit.parent(last) not in placement.loose_tail:
        width = edit.widths[last] + placement.shift
        near = sides.find(sides.new[last], placement.stop, _NEARBY, placement.stop + _NEARBY)
        yield from ((last, old) for old in near if sides.original.widths[old] == width)


def _statement_at(original: Outline, at: int, width: int, start: int) -> int | None:
    """The statement of this width that begins at `at`, or that ends there just before `start`."""
    around = (
        [at]
        if at >= start
        else [i for i in (at, *original.ancestors(at)) if original.stop(i) <= start]
    )
    return next((i for i in around if original.widths[i] == width and not original.closes(i)), None)


def _words(*texts: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts)))


def _is_sibling(sides: Sides, old: int, at: int, width: int) -> bool:
    """Whether this line is in the block that a line of this width put at `at` would be in."""
    original = sides.original
    holder = original.parent(old)
    inside = holder < 0 or holder < at <= original.body_stop(holder)
    return original.widths[old] == width and inside


def _out_of_order(sides: Sides, placement: Placement) -> Iterator[int]:
    """Unique lines at the part's ends that lie on the other side of its definitions: a move."""
    edit, part = sides.edit, placement.part
    for index, way in ((part.start, 1), (part.stop - 1, -1)):
        unique = sides.counts[index] == 1 and sides.weights[index] > 2 * TELLING
        if unique and placement.is_loose(index) and edit.parent(index) < part.start:
            old = sides.old.find(sides.new[index])
            crosses = (old - placement.start) * way > 0
            if crosses and any(defines(edit.texts[new]) for new, _ in placement.pairs):
                yield old


def omissions(sides: Sides, placement: Placement) -> Iterator[str]:
    notes = notes_in(sides, placement)
    changes = [pair for pair in placement.changes() if pair[1] and notes.isdisjoint(pair[0])]
    for added, gone in changes:
        if (stand_in := _stand_in(sides, added, gone)) is not None:
            text = quoted(sides.edit.texts[stand_in])
            yield f"has {text} in place of {sides.original.named(gone)}. {_SAY_WHICH}"
        if (
            len(gone) - len(added) > _MOST_OMITTED
            or _leans_on_revision(sides, placement, added, gone)
            or _joins_blocks(sides, placement, added, gone)
        ):
            yield f"leaves out {sides.original.named(gone)}. {_SAY_WHICH}"
    if lost := _forgotten_definitions(sides, placement, changes):
        first = f"{quoted(sides.original.texts[lost[0]])} on line {sides.original.number(lost[0])}"
        yield f"leaves out {len(lost)} definition(s), from {first}. {_SAY_WHICH}"
    if _is_file_but_for_imports(sides, placement):
        skipped = sides.original.named(range(placement.start))
        yield f"is the whole file but for {skipped}. {_SAY_WHICH}"


def _stand_in(sides: Sides, added: range, gone: range) -> int | None:
    """A new line that may be a marker in a form of its own: a comment, or `...existingItems,`."""
    edit = sides.edit
    surplus = sum(not is_comment(sides.original.texts[index]) for index in gone) - len(added)
    for index in added if surplus > 0 else ():
        text = edit.texts[index]
        if sides.counts[index] or _is_prose(sides, text, gone):
            continue
        describes_nothing = len(added) == 1 or (
            index == added[-1] < len(edit) - 1 and edit.closes(index + 1)
        )
        if is_comment(text) and (
            describes_nothing or (surplus > 1 and len(added) <= _FEW and hints_at_kept_code(text))
        ):
            return index
        if (spread := _SPREAD.fullmatch(text)) and surplus > 1:
            own_name = spread[1] in edit.texts[edit.parent(index)]
            if own_name or spread[1].startswith(("existing", "other", "rest")):
                return index
    return None


def _is_prose(sides: Sides, comment: str, gone: range) -> bool:
    """A heading, a doc comment, a sentence or an old comment reworded stands for no code."""
    if hints_at_kept_code(comment) or is_removal_note(comment):
        return False
    old = [text for text in sides.original.texts[gone.start : gone.stop] if is_comment(text)]
    reworded = any(fuzz.partial_ratio(comment, text) >= _REWORDED for text in old if len(text) > 12)
    return reworded or comment.startswith(("##", "///")) or len(comment.split()) > _SENTENCE


def _joins_blocks(sides: Sides, placement: Placement, added: range, gone: range) -> bool:
    """One block would run on into the statements of one far below, or shown by one line."""
    original = sides.original
    if (
        len(gone) - len(added) < _FEW
        or not placement.start < gone.start < gone.stop < placement.stop
    ):
        return False
    ends_one = any(original.stop(i) <= gone.stop for i in original.ancestors(gone.start - 1))
    lost = sum(index in gone for index in original.ancestors(gone.stop))
    rebuilt = sum(index in added for index in sides.edit.ancestors(added.stop))
    enters_next = not original.closes(gone.stop) and lost > rebuilt
    above = [new < added.start for new, _ in placement.pairs if sides.weights[new] >= TELLING]
    is_bold = min(sum(above), above.count(False)) <= 1 or len(gone) > _FAR
    return ends_one and enters_next and is_bold


def _leans_on_revision(sides: Sides, placement: Placement, added: range, gone: range) -> bool:
    """A changed statement is no anchor: the edit may only have skipped to it."""
    return sides.snippet.has_markers and any(
        old in (gone.start - 1, gone.stop)
        and sum(not old < index < sides.original.stop(old) for index in gone) > len(added)
        and (new, old) in (placement.pairs[0], placement.pairs[-1])
        for new, old in placement.revised
    )


def _forgotten_definitions(
    sides: Sides, placement: Placement, changes: list[_Difference]
) -> list[int]:
    """Those that an excerpt passes over: a few methods in their class, say, with no marker."""
    edit, original, part = sides.edit, sides.original, placement.part
    dropped = [index for _, gone in changes for index in gone if defines(original.texts[index])]
    names = set(map(name_of, edit.texts[part.start : part.stop])) if dropped else set()
    lost = [index for index in dropped if name_of(original.texts[index]) not in names]
    if not lost or not _is_whole_statements(sides, placement):
        return []
    brought = sum(defines(edit.texts[index]) for added, _ in placement.changes() for index in added)
    is_whole_file = placement.stop - placement.start == len(original)
    if not sides.snippet.has_markers and not is_whole_file and brought != len(lost):
        return lost
    shown = sum(sides.weights[new] >= TELLING for new, _ in placement.pairs)
    omitted = sum(len(gone) - len(added) for added, gone in changes)
    mostly_gone = omitted > 2 * shown and len(lost) > brought and shown < 12
    return lost if mostly_gone and (brought or len(lost) > 1 or shown < 3) else []


def _is_whole_statements(sides: Sides, placement: Placement) -> bool:
    original, edit, part = sides.original, sides.edit, placement.part
    width = edit.widths[part.start]
    if edit.closes(part.start) or min(edit.widths[part.start : part.stop]) < width:
        return False
    at_end = placement.stop == len(original)
    ends_block = at_end or original.widths[placement.stop] <= width + placement.shift
    return ends_block and edit.level(part.stop - 1) > width


def _is_file_but_for_imports(sides: Sides, placement: Placement) -> bool:
    if sides.snippet.has_markers or placement.stop < len(sides.original):
        return False
    skipped = sides.original.texts[: placement.start]
    few = 0 < len(skipped) * 4 < len(sides.edit)
    return few and all(map(imports, [*skipped, sides.edit.texts[0]]))
