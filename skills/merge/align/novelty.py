"""What is new in one part of the edit, wherever it goes: revised lines and whole new blocks."""

from functools import cached_property

from skills.merge.align import costs
from skills.merge.align.likeness import Revision, revisions_of
from skills.merge.align.sides import TELLING, Sides
from skills.merge.snippet import Part
from skills.merge.text.names import defines, name_of
from skills.merge.text.outline import is_comment, opens_block

_EDGE_LINES = 8


class Novelty:
    def __init__(self, sides: Sides, part: Part, reach: range) -> None:
        """`reach` is where in the original the earlier parts suggest that this one lies."""
        self.sides, self.part, self.reach = sides, part, reach
        self._end_costs: dict[tuple[int, int], float] = {}
        self.revisions: dict[int, dict[int, Revision]] = {
            index: found
            for index in self._revisable()
            if (found := revisions_of(index, part, sides.edit, sides.original, reach.start))
        }
        for index in list(self.revisions):  # a new block has its own `name:` and `return`
            if (block := self.new_block_around(index)) and sides.edit.parent(index) in block:
                del self.revisions[index]

    def end_cost(self, index: int, way: int) -> float:
        """For taking this line as the last matched one (`way` 1) or the first (-1)."""
        if (index, way) not in self._end_costs:
            lines = (index + 1, self.part.stop) if way > 0 else (self.part.start, index)
            self._end_costs[index, way] = self.loose_cost(*lines)
        return self._end_costs[index, way]

    def loose_cost(self, start: int, stop: int) -> float:
        """For leaving these lines, at one end of the part, unmatched."""
        if start == stop:
            return 0
        cost = costs.LOOSE_END + self.familiarity(start, stop)
        edge = start if start == self.part.start else stop - 1
        if self.sides.counts[edge] == 1 and self.new_block_around(edge) is None:
            cost += costs.EDGE_SHARE * self.sides.weights[edge]
        return cost

    def familiarity(self, start: int, stop: int) -> float:
        """How unlikely these lines are as new ones. In a whole new block, old lines are usual."""
        weights, counts = self.sides.weights, self.sides.counts
        cost, done = sum(weights[start:stop]), start
        for block in self.new_blocks if cost else ():
            if block.start >= done and block.stop <= stop:
                usual = 1 / 8 if counts[block.start] > 1 else 0  # under a common header, less so
                cost += sum(weights[i] * ((1 / 3 if counts[i] == 1 else usual) - 1) for i in block)
                done = block.stop
        return cost

    def has_one_namesake(self, index: int) -> bool:
        revisions = self.revisions[index].items()
        return sum(found.named and old in self.reach for old, found in revisions) <= 1

    def new_block_around(self, index: int) -> range | None:
        return next((block for block in self.new_blocks if index in block), None)

    @cached_property
    def new_blocks(self) -> list[range]:
        """With their decorators, outermost first. A common header, as `<li>`, needs a new body."""
        edit, counts, part = self.sides.edit, self.sides.counts, self.part
        blocks = []
        for index in range(part.start, part.stop - 1):
            if counts[index] == 1 or edit.closes(index) or is_comment(edit.texts[index]):
                continue
            stop = edit.stop(index)
            if index + 1 < stop <= part.stop and not self._is_revision(index):
                repeatable = not name_of(edit.texts[index]) or defines(edit.texts[index])
                is_new = not counts[index] or (repeatable and counts[index:stop].count(0) > 1)
                blocks += [range(max(edit.lead(index), part.start), stop)] * is_new
        return blocks

    def _is_revision(self, index: int) -> bool:
        return any(revision.proof for revision in self.revisions.get(index, {}).values())

    def _revisable(self) -> set[int]:
        """Named headers, and the lines that could be a placement's first or last."""
        sides, edit = self.sides, self.sides.edit
        lines = range(self.part.start, self.part.stop)
        found = {
            index
            for index in lines[:-1]
            if not sides.counts[index]
            and edit.stop(index) > index + 1
            and name_of(edit.texts[index])
        }
        for inward in (lines, lines[::-1]):
            for index in inward[:_EDGE_LINES]:
                first = min(index, index + inward.step)
                telling = sides.weights[index] >= TELLING
                if telling and first in lines[:-1] and sides.new[first : first + 2] in sides.old:
                    break
                unique = telling and sides.counts[index] == 1
                text = edit.texts[index]
                if not unique or (name_of(text) and not opens_block(text)):
                    found.add(index)
                if unique and index == inward[0]:
                    break
        return found
