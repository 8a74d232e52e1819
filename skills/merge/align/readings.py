"""Readings of a whole edit: a placement for each part, in order, best first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from skills.merge.align import costs
from skills.merge.align.novelty import Novelty
from skills.merge.align.placement import Placement
from skills.merge.align.search import Search
from skills.merge.align.sides import Sides
from skills.merge.align.unanchored import floating_placements
from skills.merge.snippet import Part

_BEAM = 48
_NEARBY = 5


@dataclass(frozen=True)
class Reading:
    placements: tuple[Placement, ...] = ()
    cost: float = 0
    depth: int = 0
    unplaced: tuple[Part, ...] = ()
    """The parts that fit nowhere."""

    @property
    def stop(self) -> int:
        return self.placements[-1].stop if self.placements else 0

    @property
    def shift(self) -> int:
        return self.placements[-1].shift if self.placements else 0

    def holding(self, index: int) -> Placement | None:
        """The placement of the part with this line of the edit."""
        earlier = (found for found in reversed(self.placements) if found.part.start <= index)
        return next(earlier, None)

    def match(self, index: int) -> int | None:
        found = self.holding(index)
        return dict(found.pairs).get(index) if found else None


def plausible_readings(sides: Sides) -> list[Reading]:
    """The best reading, then those within the margin of it."""
    beam = [Reading()]
    for part in sides.snippet.parts:
        extended = sorted(_extended(sides, beam, part), key=lambda reading: reading.cost)
        if not extended:
            beam = [replace(reading, unplaced=(*reading.unplaced, part)) for reading in beam]
            continue
        beam = [reading for reading in extended if reading.cost <= extended[0].cost + costs.SLACK]
        if len(beam) > _BEAM and beam[_BEAM].cost < beam[0].cost + costs.MARGIN:
            beam = [_crowded(reading, beam[_BEAM]) for reading in beam[:_BEAM]]
        beam = beam[:_BEAM]
    beam = [replace(reading, cost=reading.cost + _cost_as_a_whole(reading)) for reading in beam]
    beam.sort(key=lambda reading: reading.cost)
    return [reading for reading in beam if reading.cost < beam[0].cost + _margin(beam[0], reading)]


def _margin(best: Reading, rival: Reading) -> float:
    if best.unplaced or rival.unplaced:
        return costs.MARGIN
    by_part = zip(best.placements, rival.placements, strict=True)
    is_lesser = all(_explains_less(other, one) for one, other in by_part)
    return costs.NARROW_MARGIN if is_lesser else costs.MARGIN


def _explains_less(one: Placement, other: Placement) -> bool:
    """Both have context at each end, in one place, but `one` matches fewer of the edit's lines."""
    if (one.pairs, one.stop) == (other.pairs, other.stop):
        return True
    overlap = one.start < other.stop and other.start < one.stop
    return overlap and one.is_enclosed and other.is_enclosed and len(one.pairs) < len(other.pairs)


def _cost_as_a_whole(reading: Reading) -> float:
    """Who gives context on both sides of other changes will have done so here too."""
    is_loose = any(one.loose_head or one.loose_tail for one in reading.placements)
    out_of_habit = is_loose and sum(bool(one.changes()) for one in reading.placements) > 1
    return costs.UNBALANCED * bool(reading.depth) + costs.OUT_OF_HABIT * out_of_habit


def _crowded(reading: Reading, dropped: Reading) -> Reading:
    *earlier, last = reading.placements
    marked = replace(last, horizon=min(dropped.placements[-1].start, last.horizon or dropped.stop))
    return replace(reading, placements=(*earlier, marked))


def _extended(sides: Sides, beam: list[Reading], part: Part) -> Iterator[Reading]:
    edit = sides.edit
    outer = [index for index in edit.ancestors(part.start) if index < part.start]
    later = range(part.start, part.stop) if part.start else ()
    closers = [
        index for index in later if edit.closes(index) and 0 <= edit.parent(index) < part.start
    ]
    joints = [_Joint(sides, reading, part, outer, closers) for reading in beam]
    start = min(reading.stop for reading in beam)
    novelty = Novelty(sides, part, range(start, max(joint.block_stop for joint in joints)))
    placements = Search(novelty).placements(sorted({p for joint in joints for p in joint.partners}))
    anchored = any(not p.flaw and p.is_evident and not p.loose_head for p in placements)
    for joint in joints:
        floating = (
            () if anchored else floating_placements(novelty, joint.reading.shift, joint.holder)
        )
        yield from (joint.join(found) for found in (*placements, *floating) if joint.admits(found))


class _Joint:
    """What a reading of the earlier parts says about the next one."""

    def __init__(
        self, sides: Sides, reading: Reading, part: Part, outer: list[int], closers: list[int]
    ) -> None:
        """The part is indented under the `outer` lines, and its `closers` close earlier blocks."""
        self.sides, self.reading, self.part, self.closers = sides, reading, part, closers
        edit, original = sides.edit, sides.original
        matched = ((index, reading.match(index)) for index in outer)
        self.holder = next(
            (
                (new, old)
                for new, old in matched
                if old is not None and original.stop(old) > old + 1
            ),
            None,
        )
        """The innermost header above the part that is matched."""
        self.is_nested = bool(
            self.holder and part.before and part.before.width > edit.widths[self.holder[0]]
        )
        self.block_stop = (
            original.stop(self.holder[1]) if self.holder and self.is_nested else len(original)
        )
        self.partners = [
            (closer, end)
            for closer in closers
            if (old := reading.match(edit.parent(closer))) is not None
            for end in (original.body_stop(old), original.stop(old) - 1)
            if end > old and sides.old[end : end + 1] == sides.new[closer]
        ]
        """Each closer with the original's own closer of the same block."""

    def admits(self, placement: Placement) -> bool:
        if placement.start < self.reading.stop:
            return False
        only_revised = placement.pairs and len(placement.pairs) == len(placement.revised)
        if only_revised and self.holder and placement.shift not in (0, self.reading.shift):
            return False
        if placement.is_evident or self._needs_no_proof(placement):
            return True
        header = self.holder[1] if self.holder else None
        parent = self.sides.original.parent
        in_block = any(
            found.proof and parent(old) == header for (_, old), found in placement.revised.items()
        )
        return in_block or self._at_edge_of_file(placement)

    def join(self, placement: Placement) -> Reading:
        reading, placement = self.reading, replace(placement)
        if self._needs_no_proof(placement):
            placement.horizon = None
        self._continue_wrap(placement)
        if placement.shift not in (0, reading.shift):
            placement.cost += costs.RESHIFTED
        if reading.placements and placement.start == reading.stop:
            beside = (*reading.placements[-1].changes()[-1:], *placement.changes()[:1])
            placement.cost += costs.IDLE_MARKER * any(len(gone) > 1 for _, gone in beside)
        if self.holder:
            self._keep_in_block(placement, self.sides.original.stop(self.holder[1]))
        return Reading(
            (*reading.placements, placement),
            reading.cost + placement.cost,
            reading.depth + placement.depth,
            reading.unplaced,
        )

    def _needs_no_proof(self, placement: Placement) -> bool:
        """It closes a block that is placed already, or it changes nothing."""
        return self._closes_block(placement) or not (placement.changes() or placement.revised)

    def _closes_block(self, placement: Placement) -> bool:
        return any(pair in placement.pairs for pair in self.partners)

    def _at_edge_of_file(self, placement: Placement) -> bool:
        """Whether it begins or ends with the file, on a line that could be no other."""
        sides = self.sides
        if self.part.before is None and placement.start == 0:
            new, old = placement.pairs[0]
        elif self.part.after is None and placement.stop == len(sides.original):
            new, old = placement.pairs[-1]
        else:
            return False
        same = sides.find(sides.new[new], 0, len(sides.old))
        return [at for at in same if not sides.shift(new, at)] == [old]

    def _continue_wrap(self, placement: Placement) -> None:
        """In a new block that an earlier part opened, lines are deeper and closers are expected."""
        sides, edit = self.sides, self.sides.edit
        if opened := self._wrapping(edit.parent(self.part.start)):
            placement.shift = opened.shift
        for loose in {placement.loose_head, placement.loose_tail}:
            if loose and loose.start in self.closers and self._wrapping(edit.parent(loose.start)):
                closing = range(loose.start, min(edit.stop(loose.start), loose.stop))
                near = sides.old[max(placement.start - _NEARBY, 0) : placement.start]
                expected = (i for i in closing if edit.closes(i) or sides.new[i] not in near)
                placement.cost -= costs.LOOSE_END + sum(sides.weights[i] for i in expected)

    def _wrapping(self, header: int) -> Placement | None:
        """The earlier placement, if any, in which this line opens a new block around old lines."""
        opened = self.reading.holding(header) if header >= 0 else None
        if opened is None or header in dict(opened.pairs):
            return None
        holds_match = opened.pairs and self.sides.shift(*opened.pairs[-1]) != opened.shift
        return opened if opened.is_loose(header) or holds_match else None

    def _keep_in_block(self, placement: Placement, stop: int) -> None:
        outside = placement.start > stop - (not placement.loose_head)
        if outside or (self.partners and not self._closes_block(placement)):
            placement.cost += costs.STRAYED
            if self.is_nested and placement.loose_head and placement.start > stop:
                placement.object_to("its first lines would leave their block")
        elif placement.horizon is not None and placement.horizon >= stop:
            placement.horizon = None
