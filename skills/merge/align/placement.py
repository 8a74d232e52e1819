"""One way to lay a part of the edit over the original."""

from dataclasses import dataclass, field
from itertools import pairwise

from skills.merge.align import costs
from skills.merge.align.likeness import Revision
from skills.merge.snippet import Part

Pair = tuple[int, int]
"""A line of the edit and the line of the original that it repeats or revises."""


@dataclass
class Placement:
    part: Part
    start: int
    stop: int
    """The part takes the place of the original's lines from `start` up to `stop`."""
    pairs: list[Pair]
    cost: float = 0
    shift: int = 0
    is_evident: bool = False
    """Something more telling than a brace ties it to this place."""
    depth: int = 0
    """The brackets that it leaves open, net of those in the lines that it replaces."""
    flaw: str = ""
    """Why it cannot be used even if nothing fits better."""
    revised: dict[Pair, Revision] = field(default_factory=dict)
    horizon: int | None = None
    """The line from which there were too many candidates to examine."""

    @property
    def loose_head(self) -> range:
        return range(self.part.start, self.pairs[0][0] if self.pairs else self.part.stop)

    @property
    def loose_tail(self) -> range:
        return range(self.pairs[-1][0] + 1 if self.pairs else self.part.start, self.part.stop)

    @property
    def is_enclosed(self) -> bool:
        """Whether it begins and ends with an unchanged line."""
        if self.loose_head or self.loose_tail:
            return False
        return self.pairs[0] not in self.revised and self.pairs[-1] not in self.revised

    def is_loose(self, index: int) -> bool:
        return index in self.loose_head or index in self.loose_tail

    def changes(self) -> list[tuple[range, range]]:
        """The edit's new lines with the original's omitted ones, wherever there are any."""
        ends = [(self.part.start - 1, self.start - 1), *self.pairs, (self.part.stop, self.stop)]
        return [
            (range(new + 1, next_new), range(old + 1, next_old))
            for (new, old), (next_new, next_old) in pairwise(ends)
            if next_new > new + 1 or next_old > old + 1
        ]

    def object_to(self, flaw: str) -> None:
        self.cost += costs.FLAW
        self.flaw = self.flaw or flaw
