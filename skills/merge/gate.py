"""Whether a reading is proved: only kinds of placement that are measured to be right are.

The gate places nothing. A kind joins it on the figures in docs/edits.md, never for one input.
"""

import re
from collections.abc import Iterator, Sequence

from skills.merge.align.likeness import ONLY_STATEMENT
from skills.merge.align.placement import Placement
from skills.merge.align.sides import Sides
from skills.merge.foreign import after_marker, may_be_markup
from skills.merge.implied import notes_in
from skills.merge.markers import hints_at_kept_code
from skills.merge.outcome import quoted
from skills.merge.text.names import defines, name_of
from skills.merge.text.tokens import one_literal_differs

_FEW_AT_THE_START = 6
_FEW_AT_THE_END = 16
_NEARBY = 12
_SLIGHT = 8
_NOTE_WORDS = 7
_TELLING_ALONE = 3
_LONG_CONTEXT = 4


def unproved(sides: Sides, placements: Sequence[Placement], *, is_fragment: bool) -> list[str]:
    """Each doubt, as a sentence. A proved reading has none."""
    gate = _Gate(sides, placements, is_fragment)
    doubts = [*gate.unmarked_ends()]
    for placement in placements:
        doubts += [*_markers(placement), *gate.odd_lines(placement)]
        doubts += gate.ends(placement) if gate.changes(placement) else gate.idle(placement)
    return list(dict.fromkeys(doubts))


def _markers(placement: Placement) -> Iterator[str]:
    for marker in filter(None, (placement.part.before, placement.part.after)):
        text = marker.text
        other_words = text[0] in "/#" and not hints_at_kept_code(text) and re.search(r"\w", text)
        if marker.is_guess or other_words or after_marker(text) or re.search(r"\w.*[=;]", text):
            yield f"All of {quoted(text)} is taken for a marker, and is not written."


class _Gate:
    def __init__(self, sides: Sides, placements: Sequence[Placement], is_fragment: bool) -> None:
        self.sides, self.edit, self.original = sides, sides.edit, sides.original
        self.placements, self.is_fragment = placements, is_fragment
        self.matched = {new: old for placement in placements for new, old in placement.pairs}

    def changes(self, placement: Placement) -> bool:
        blanks, had = self.edit.blanks_before, self.original.blanks_before
        return bool(placement.changes() or placement.revised) or any(
            self.sides.shift(new, old) != placement.shift
            or (new > placement.part.start and blanks(new) != had(old))
            or self.edit.line(new).lstrip() != self.original.line(old).lstrip().removesuffix("\r")
            for new, old in placement.pairs
        )

    def odd_lines(self, placement: Placement) -> Iterator[str]:
        """What is written or dropped as the edit says, but is likely a slip."""
        edit, original = self.edit, self.original
        for note in (edit.texts[index] for index in notes_in(self.sides, placement)):
            if len(note.split()) > _NOTE_WORDS:
                yield f"{quoted(note)} is taken for a note on what goes, and is not written."
        for added, gone in placement.changes():
            for text in edit.texts[added.start : added.stop]:
                if may_be_markup(text, original):
                    yield f"{quoted(text)} is written as it is, though it may not be meant as code."
            lost = sum(map(defines, original.texts[gone.start : gone.stop]))
            brought = sum(map(defines, edit.texts[added.start : added.stop]))
            if lost > brought and not self.sides.snippet.has_markers and not self.is_fragment:
                yield f"The edit has no marker, so it deletes {original.named(gone)}."

    def unmarked_ends(self) -> Iterator[str]:
        """Nobody leaves out a few lines to save typing, so the edit may mean to delete them."""
        first, last = self.placements[0], self.placements[-1]
        for placement, marker, lines, most in (
            (first, first.part.before, range(first.start), _FEW_AT_THE_START),
            (last, last.part.after, range(last.stop, len(self.original)), _FEW_AT_THE_END),
        ):
            only_names_a_block = placement.stop - placement.start == 1 and not self.changes(
                placement
            )
            few = 0 if only_names_a_block else most
            if not self.sides.snippet.has_markers:
                few = len(self.edit)
            if marker is None and lines and (self.is_fragment or len(lines) <= few):
                yield (
                    f"The edit leaves out {self.original.named(lines)} with no marker, and this "
                    "reading keeps what is there. To drop it, use replace_text."
                )

    def idle(self, placement: Placement) -> Iterator[str]:
        """A part that changes nothing must begin or end a block that another part is in."""
        original, shown = self.original, range(placement.start, placement.stop)
        headers = [*shown, *(original.parent(index) for index in shown if original.closes(index))]
        around = original.ancestors(shown[-1])
        headers += [
            at for at in around if original.stop(at) == shown.stop and at in self.matched.values()
        ]
        others = [other for other in self.placements if other is not placement]
        if not any(
            0 <= header < other.stop and other.start < original.stop(header)
            for header in headers
            for other in others
        ):
            opening = quoted(self.edit.texts[placement.part.start])
            yield f"The part that begins {opening} changes nothing at {original.named(shown)}."

    def ends(self, placement: Placement) -> Iterator[str]:
        """Each end of a part must be the file's own, or be held by unchanged lines."""
        part, number = placement.part, self.original.number
        at_top = part.before is None and placement.start == 0
        at_bottom = part.after is None and placement.stop == len(self.original)
        if not placement.pairs and at_bottom and self._is_new_definition(placement):
            return
        if not placement.pairs:
            where = f"before line {number(placement.start)}"
            where = "at the end" if placement.stop == len(self.original) else where
            opening = quoted(self.edit.texts[part.start])
            yield f"No unchanged line places {opening}: it goes {where}."
            return
        for loose, pair, at_edge, side in (
            (placement.loose_head, placement.pairs[0], at_top, "above"),
            (placement.loose_tail, placement.pairs[-1], at_bottom, "below"),
        ):
            line, revision = number(pair[1]), placement.revised.get(pair)
            if loose and not at_edge:
                yield (
                    f"{quoted(self.edit.texts[loose.start])} is added {side} line {line}. With no "
                    f"unchanged line {side} it, it may be meant to replace something."
                )
            elif revision and not loose:
                alone = revision.proof == ONLY_STATEMENT or self._is_one_value(*pair)
                held = at_edge and (revision.named or self.is_fragment)
                if not held and (not alone or placement.changes()):
                    yield f"No unchanged line {side} line {line} shows where that change stops."
            elif not at_edge and not self._holds(placement, below=side == "below"):
                yield (
                    f"The unchanged lines {side} a change are matched at line {line}, but could "
                    "be others like them."
                )

    def _is_new_definition(self, placement: Placement) -> bool:
        """The whole edit is a marker, and then a definition at the top level."""
        edit = self.edit
        header = next((at for at, text in enumerate(edit.texts) if defines(text)), None)
        is_first = header is not None and edit.lead(header) == edit.widths[header] == 0
        return is_first and len(self.placements) == 1 and placement.part.before is not None

    def _is_one_value(self, new: int, old: int) -> bool:
        """One literal changes, of a name that the file sets once."""
        text, was = self.edit.texts[new], self.original.texts[old]
        name = name_of(text)
        if name is None or not one_literal_differs(text, was):
            return False
        return [
            line for line in self.original.texts if name.text in line and name_of(line) == name
        ] == [was]

    def _holds(self, placement: Placement, *, below: bool) -> bool:
        """Whether the unchanged lines at this end can only be those that they are matched to."""
        part, changes, weights = placement.part, placement.changes(), self.sides.weights
        if not changes:
            return True
        head, tail = range(part.start, changes[0][0].start), range(changes[-1][0].stop, part.stop)
        run, other, outermost = (tail, head, tail[-1:]) if below else (head, tail, head[:1])
        only_deletes = not changes[-1 if below else 0][0]
        inside = range(placement.start - placement.stop + 1, 0)
        twins = self._twins(run, below)
        if any(twin in inside for twin in twins):
            return False
        if only_deletes and len(other) < _LONG_CONTEXT and len(run) > _LONG_CONTEXT + 2:
            return False  # so much more context on one side is likelier to be changed code
        if below and self._closes_definition(part.stop - 1):
            return True
        if len(run) == 1:
            lopsided = only_deletes and len(other) > 1
            return not twins and not lopsided and weights[run.start] >= _TELLING_ALONE
        is_slight = len(run) == 2 and sum(weights[at] for at in run) <= _SLIGHT
        could_stop_sooner = any(twin in inside for twin in self._twins(outermost, below))
        if is_slight and could_stop_sooner and any(gone for _, gone in changes):
            return False
        return not any(0 < twin < _NEARBY or len(run) > _LONG_CONTEXT for twin in twins)

    def _twins(self, run: range, below: bool) -> list[int]:
        """The other places with these lines, by distance: negative is towards the change."""
        sides, at = self.sides, self.matched[run.start]
        return [
            twin - at if below else at - twin
            for twin in sides.find(sides.new[run.start : run.stop], 0, len(sides.old))
            if twin != at and self.original.widths[twin] == self.original.widths[at]
        ]

    def _closes_definition(self, index: int) -> bool:
        edit = self.edit
        return edit.closes(index) and any(
            header in self.matched and defines(edit.texts[header]) and edit.stop(header) > index
            for header in edit.ancestors(index)
        )
