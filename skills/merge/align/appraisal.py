"""Building the placement between two matched lines, and adding up what speaks against it."""

from bisect import bisect
from itertools import pairwise

from rapidfuzz import fuzz

from skills.merge.align import costs
from skills.merge.align.anchoring import End
from skills.merge.align.novelty import Novelty
from skills.merge.align.placement import Pair, Placement
from skills.merge.align.seams import check_seams, settle_shift
from skills.merge.align.sides import TELLING, Sides
from skills.merge.outcome import quoted
from skills.merge.text.difference import shared_lines
from skills.merge.text.names import defines
from skills.merge.text.outline import bracket_depth, code_of, opens_block, statement_length

_COMPARED = 2000


def appraise(novelty: Novelty, head: Pair, tail: Pair, limit: float) -> Placement | None:
    """None if it costs more than `limit`."""
    sides, part = novelty.sides, novelty.part
    placement = Placement(part, head[1], tail[1] + 1, _pairs(novelty, head, tail))
    placement.cost = novelty.end_cost(head[0], -1) + novelty.end_cost(tail[0], 1)
    for new, old in placement.pairs:
        if sides.new[new] != sides.old[old]:
            _price_revision(novelty, placement, (new, old))
        elif sides.weights[new] >= TELLING:
            placement.is_evident = True
    if each := _changes(novelty, placement.pairs):
        placement.cost += max(each) + costs.FURTHER_CHANGES * (sum(each) - max(each))
        if placement.cost + costs.BOTH_PINNED > limit:
            return None
        ends = [End(novelty, placement, way) for way in (-1, 1)]
        for end in ends:
            placement.cost += end.cost()
        placement.cost += costs.BOTH_PINNED * all(end.is_unique_context() for end in ends)
    if tail in placement.revised:
        placement.stop = _revised_stop(sides, placement, tail)
    settle_shift(sides, placement)
    if placement.loose_head or placement.loose_tail:
        placement.cost += costs.DOUBLED * _doubled(novelty, placement)
        check_seams(sides, placement)
    elif not sides.snippet.has_markers and placement.stop - placement.start == len(sides.old):
        placement.cost += costs.WHOLE_FILE
    return placement


def _pairs(novelty: Novelty, head: Pair, tail: Pair) -> list[Pair]:
    """The shared lines between two ends, and each definition whose first line is revised."""
    if head == tail:
        return [head]
    sides, new, old = novelty.sides, head[0] + 1, head[1] + 1
    pairs = [
        head,
        *shared_lines(sides.new[new : tail[0]], sides.old[old : tail[1]], new, old),
        tail,
    ]
    for index, revisions in novelty.revisions.items():
        if (
            head[0] < index < tail[0]
            and not sides.counts[index]
            and defines(sides.edit.texts[index])
        ):
            at = bisect(pairs, (index, 0))
            gone = range(pairs[at - 1][1] + 1, pairs[at][1])
            twins = [old for old, found in revisions.items() if found.named and old in gone]
            pairs[at:at] = [(index, twins[0])] if len(twins) == 1 else []
    return pairs


def _price_revision(novelty: Novelty, placement: Placement, pair: Pair) -> None:
    sides, part, (new, old) = novelty.sides, novelty.part, pair
    revision = placement.revised[pair] = novelty.revisions[new][old]
    placement.cost += (1 + costs.EDGE_SHARE) * sides.weights[new] + revision.distance
    placement.cost += costs.FAMILIAR_REVISION * bool(sides.counts[new])
    all_familiar = all(sides.counts[part.start : part.stop])
    if revision.proof and (revision.named or not all_familiar):
        placement.is_evident |= revision.locates
        return
    # Without proof it only ties with adding the line, unless the blocks leave no other way.
    is_block = novelty.new_block_around(new) is not None
    if is_block or new in (part.start, part.stop - 1):
        placement.cost += costs.LOOSE_END
    text = sides.edit.texts[new]
    if is_block or not (opens_block(text) or bracket_depth([text]) or sides.edit.closes(new)):
        placement.flaw = f"{quoted(text)} may replace that line or be added as well"


def _changes(novelty: Novelty, pairs: list[Pair]) -> list[float]:
    """The cost of each change. Those that only a brace or the like keeps apart count as one."""
    weights = novelty.sides.weights
    firm = [0, *(at for at in range(1, len(pairs) - 1) if weights[pairs[at][0]] >= TELLING)]
    return [
        _change_cost(novelty, pairs[above], pairs[below], below - above - 1)
        for above, below in pairwise([*firm, len(pairs) - 1])
        if pairs[below] != (pairs[above][0] + below - above, pairs[above][1] + below - above)
    ]


def _change_cost(novelty: Novelty, above: Pair, below: Pair, shared: int) -> float:
    """For the lines between two matches, of which `shared` are on both sides."""
    sides, edit, original = novelty.sides, novelty.sides.edit, novelty.sides.original
    added, gone = range(above[0] + 1, below[0]), range(above[1] + 1, below[1])
    weak = sum(weight for weight in sides.weights[added.start : added.stop] if weight < TELLING)
    copied = max(novelty.familiarity(added.start, added.stop) - weak, 0)
    cost = min(copied, costs.COPIED + copied / 30)
    if len(gone) == shared:
        return cost if 1 in sides.counts[added.start : added.stop] else cost / 2
    omission = costs.omission(len(gone) - shared)
    if len(gone) <= 3 * len(added):
        new = "".join(edit.texts[added.start : added.stop])[:_COMPARED]
        old = "".join(original.texts[gone.start : gone.stop])[:_COMPARED]
        omission *= min(1, max(2.2 - fuzz.ratio(new, old) / 50, 0.5))  # rewritten, not lost
    if original.parent(below[1]) in gone and edit.parent(below[0]) not in added:
        cost += costs.REPARENTED * (sides.shift(*above) == sides.shift(*below))
    return cost + omission


def _revised_stop(sides: Sides, placement: Placement, pair: Pair) -> int:
    """A new statement, or signature, replaces all of the one that the old line only began."""
    edit, original, new, old = sides.edit, sides.original, sides.edit.texts[pair[0]], pair[1]
    last = edit.stop(pair[0]) - 1
    is_closed = pair[0] < last < placement.part.stop and edit.texts[last][0] in ")]}"
    closes_otherwise = is_closed and sides.new[last] != sides.old[original.stop(old) - 1]
    is_whole = closes_otherwise and not bracket_depth(edit.texts[pair[0] : last + 1])
    if is_whole and placement.revised[pair].named:
        return original.stop(old)
    if opens_block(new):
        whole = defines(new) and code_of(new).count("(") == code_of(new).count(")")
        return old + (statement_length(original.texts[old : original.stop(old)]) if whole else 1)
    is_shorter = bracket_depth([original.texts[old]]) > bracket_depth([new]) == 0
    return original.stop(old) if is_shorter else old + 1


def _doubled(novelty: Novelty, placement: Placement) -> int:
    """How many signs there are that the loose lines repeat the kept lines beside them."""
    sides, head, tail = novelty.sides, placement.loose_head, placement.loose_tail
    count = 0
    for block in novelty.new_blocks:
        body = sides.new[block.start + 1 : block.stop]
        follows = block.start == tail.start and sides.old.startswith(body, placement.stop + 1)
        precedes = block.stop == head.stop and sides.old.endswith(body, 0, placement.start)
        count += (follows or precedes) and sum(map(sides.weights.__getitem__, block)) > 2 * TELLING
    if head and placement.start:
        near = range(placement.start - len(head) - 1, placement.start)
        count += _repeats(novelty, head, near, head[-1], near[-1])
    if tail and placement.stop < len(sides.old):
        near = range(placement.stop, placement.stop + len(tail) + 1)
        count += _repeats(novelty, tail, near, tail[0], near[0])
    return count


def _repeats(novelty: Novelty, loose: range, near: range, inner: int, kept: int) -> int:
    """`inner` is the loose line next to the anchor, where the `kept` line stood before."""
    sides, edit, original = novelty.sides, novelty.sides.edit, novelty.sides.original
    new, old = edit.texts[inner], original.texts[kept]
    two_doc_comments = new[:3] == old[:3] == '"""' or (
        kept == near[-1] and new[-2:] == old[-2:] == "*/"
    )
    wraps_a_copy = any(
        sides.new[index] == sides.old[kept] and sides.weights[index] >= TELLING for index in loose
    ) and not (original.closes(kept) or any(defines(edit.texts[index]) for index in loose))
    revises = sum(
        any(
            found.proof and (at in near or original.stop(at) - 1 == kept)
            for at, found in revisions.items()
        )
        for index, revisions in novelty.revisions.items()
        if index in loose and edit.parent(index) not in loose
    )
    return 2 * two_doc_comments + wraps_a_copy + revises
