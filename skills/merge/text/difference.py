"""What two texts share, and their unified diff. `difflib` takes minutes on a repetitive file."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from rapidfuzz.distance import LCSseq, Postfix, Prefix

_MOST_PAIRS = 10**8  # the aligner takes a bit of memory for each pair of lines

Lines = Sequence[Hashable]

_CONTEXT = 3


def shared_runs(
    one: Lines, other: Lines, at: int = 0, other_at: int = 0
) -> Iterator[tuple[range, range]]:
    """In order, numbered from `at` and `other_at`. The longest possible, but for huge inputs."""
    if _differing_pairs(one, other) > _MOST_PAIRS:
        cut, other_cut = _middle(one, other)
        yield from shared_runs(one[:cut], other[:other_cut], at, other_at)
        yield from shared_runs(one[cut:], other[other_cut:], at + cut, other_at + other_cut)
        return
    for block in LCSseq.editops(one, other).as_matching_blocks():
        if block.size:
            start, other_start = at + block.a, other_at + block.b
            yield range(start, start + block.size), range(other_start, other_start + block.size)


def shared_lines(one: Lines, other: Lines, at: int = 0, other_at: int = 0) -> list[tuple[int, int]]:
    return [
        pair for runs in shared_runs(one, other, at, other_at) for pair in zip(*runs, strict=True)
    ]


def _differing_pairs(one: Lines, other: Lines) -> int:
    """The aligner skips what both begin and end with."""
    same = Prefix.similarity(one, other) + Postfix.similarity(one, other)
    return max(len(one) - same, 0) * max(len(other) - same, 0)


def _middle(one: Lines, other: Lines) -> tuple[int, int]:
    """Where to cut both: at a line that each has once, or else halfway."""
    counts, other_counts, half = Counter(one), Counter(other), len(one) // 2
    for at in range(half, half + half // 2):
        if counts[one[at]] == other_counts[one[at]] == 1:
            return at, other.index(one[at])
    return half, len(other) // 2


def unified_diff(before: str, after: str, name: str) -> str:
    old, new = _lines(before), _lines(after)
    hunks: list[list[tuple[range, range]]] = []
    for gone, added in _changes(old, new):
        if not hunks or gone.start - hunks[-1][-1][0].stop > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append((gone, added))
    body = [line for hunk in hunks for line in _hunk(hunk, old, new)]
    ended = (
        line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in body
    )
    return f"--- a/{name}\n+++ b/{name}\n{''.join(ended)}" if body else ""


def _lines(text: str) -> list[str]:
    *lines, last = text.split("\n")
    return [line + "\n" for line in lines] + ([last] if last else [])


def _changes(old: list[str], new: list[str]) -> Iterator[tuple[range, range]]:
    ends = (range(len(old), len(old)), range(len(new), len(new)))
    runs = [(range(0), range(0)), *shared_runs(old, new), ends]
    for (old_above, new_above), (old_below, new_below) in pairwise(runs):
        gone, added = range(old_above.stop, old_below.start), range(new_above.stop, new_below.start)
        if gone or added:
            yield gone, added


def _hunk(changes: list[tuple[range, range]], old: list[str], new: list[str]) -> Iterator[str]:
    lead = min(_CONTEXT, changes[0][0].start)
    trail = min(_CONTEXT, len(old) - changes[-1][0].stop)
    spans = [
        f"{first.start - lead + bool(count)},{count}"
        for first, last in zip(changes[0], changes[-1], strict=True)
        for count in [last.stop + trail - first.start + lead]
    ]
    yield f"@@ -{spans[0]} +{spans[1]} @@\n"
    at = changes[0][0].start - lead
    for gone, added in changes:
        yield from (f" {line}" for line in old[at : gone.start])
        yield from (f"-{old[index]}" for index in gone)
        yield from (f"+{new[index]}" for index in added)
        at = gone.stop
    yield from (f" {line}" for line in old[at : at + trail])
