"""Cutting the output of a test run or a build down to what tells why it failed."""

import re
from collections.abc import Iterator
from itertools import islice

from skills.core.secrets import mask

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
_PASSED = re.compile(
    r"\s*(?:ok\b|PASS\b|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT)|[✓✔√]|\?\s+\S+\s+\[no test)"
    r"|(?!.*(?:FAIL|ERROR)).* (?:PASSED\b|SKIPPED\b|\.\.\. ok$|\[ *\d+%\]$)"
)
_REASON = re.compile(
    r"^E {2}|(?:Error|Exception)(?: \[\w+\])?:|error(?:\[\w+\]| \w+)?:|panic(?::|ked)|##\[error\]"
)
_FAILED = re.compile(r"FAIL|ERROR|^Traceback |^\s*(?:not ok|[✕✖✗×●]|\d+\)) ")
_CASE = re.compile(r"\[.*|\d+")
"""What tells one case of a test from the next."""
_SUSPECT = re.compile(r"(?i)\b(?:error|fail|fatal|assert|expected)|^\s*\S+\.\w+:\d+:")
_LONGEST_LINE = 400
_GAP_BYTES = 30


def cleaned(output: bytes) -> str:
    """As a terminal would leave it: no colours, and the last state of a line that was redrawn."""
    lines = _ESCAPES.sub("", output.decode(errors="replace")).split("\n")
    return "\n".join(line.rstrip().rpartition("\r")[2] for line in lines)


def telling_part(text: str, room: int) -> str:
    """At most `room` bytes, in order, with each gap marked. Secrets are masked first."""
    lines = [_short(line) for line in mask(text).strip("\n").split("\n")]
    kept: set[int] = set()
    room -= _GAP_BYTES
    for wanted, share in _by_worth(lines):
        floor = room * (1 - share)
        for at in wanted:
            if at in kept:
                continue
            gaps = 1 - (at - 1 in kept) - (at + 1 in kept)
            if room - (size := len(lines[at].encode()) + 1 + gaps * _GAP_BYTES) < floor:
                break
            kept.add(at)
            room -= size
    shown, last = [], -1
    for at in (*sorted(kept), len(lines)):
        if missing := at - last - 1:
            shown.append(f"[{missing:,} line{'s' if missing > 1 else ''} left out]")
        shown += lines[at : at + 1]
        last = at
    return "\n".join(shown)


def _by_worth(lines: list[str]) -> Iterator[tuple[Iterator[int], float]]:
    """Line numbers, most telling first, each with the share of the room left that they may take."""
    everything = range(len(lines))
    if sum(map(len, lines)) < 1000:
        yield iter(everything), 1
    rest = [at for at in everything if not _PASSED.match(lines[at])]

    def hits(pattern: re.Pattern[str]) -> list[int]:
        """Places in `rest`. One of each kind comes before the repeats."""
        found = list(islice((n for n, at in enumerate(rest) if pattern.search(lines[at])), 2000))
        firsts = {_CASE.sub("", lines[rest[n]]): n for n in reversed(found)}
        return [*sorted(firsts.values()), *found]

    def around(places: list[int], above: int, below: int) -> Iterator[int]:
        for n in places:
            yield from reversed(rest[max(n - above, 0) : n + 1])
            yield from rest[n + 1 : n + below + 1]

    reasons, failed = hits(_REASON), hits(_FAILED)
    yield iter([0, *reversed(rest[-12:])]), 0.2
    yield around(reasons[:1], 6, 8), 0.4
    yield around(failed, 0, 0), 0.35
    yield around(reasons, 0, 0), 0.4
    yield around(reasons, 6, 10), 0.6
    yield around(failed, 6, 12), 0.8
    yield around(hits(_SUSPECT), 1, 2), 0.6
    yield reversed(rest[-20:] if reasons or failed else rest), 1


def _short(line: str) -> str:
    over = len(line) - _LONGEST_LINE
    return f"{line[:_LONGEST_LINE]} [{over:,} more characters]" if over > 30 else line
