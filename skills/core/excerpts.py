"""Cutting the output of a test run or a build down to what tells why it failed."""

import re
from collections.abc import Iterator

from skills.core.secrets import mask

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
_PASSED = re.compile(
    r"\s*(?:ok\b|PASS\b|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT)|[✓✔√]|\?\s+\S+\s+\[no test)"
    r"|.*(?: PASSED\b| \.\.\. ok$| [.sx]+ +\[ *\d+%\]$)"
)
_FAILED = re.compile(
    r"\bFAIL(?:ED|URE|URES)?\b|\bERROR\b|^E {2,}|^Traceback |^\s*(?:not ok|[✕✖✗×●]|\d+\)) "
    r"|\w*(?:Error|Exception)(?: \[\w+\])?:|\berror(?:\[\w+\]| \w+)?:|\bpanic(?::|ked)|##\[error\]"
)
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
    failures = [n for n, at in enumerate(rest) if _FAILED.search(lines[at])][:500]

    def around(hits: list[int], above: int, below: int) -> Iterator[int]:
        return (at for n in hits for at in rest[max(n - above, 0) : n + below + 1])

    yield iter([0, *reversed(rest[-12:])]), 0.25
    yield around(failures, 0, 0), 0.4
    yield around(failures, 6, 12), 0.8
    yield around([n for n, at in enumerate(rest) if _SUSPECT.search(lines[at])][::-1], 1, 2), 0.6
    yield reversed(rest), 1


def _short(line: str) -> str:
    over = len(line) - _LONGEST_LINE
    return f"{line[:_LONGEST_LINE]} [{over:,} more characters]" if over > 30 else line
