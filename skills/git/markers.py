"""Conflict markers in a file's text: its blocks, and markers that were left behind."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from skills.git.process import nul_list
from skills.git.repo import Repo

_MARKER = re.compile(r"^(<{7,}|>{7,}|\|{7,}|={7,}(?=\r?$))(?: [^\r\n]*)?(?=\r?$)", re.MULTILINE)
_NUMBER = re.compile(r"(?: \(block (\d+)\))?(?=\r?\n)")


class UnclearMarkers(Exception):
    """They can be read in more than one way, or in none."""


@dataclass(frozen=True)
class Block:
    """Places in a list of lines."""

    number: int
    whole: slice
    first: slice
    """HEAD's side."""
    second: slice
    ancestor: slice | None
    """Only where git was set to write it."""


def split_lines(text: str) -> list[str]:
    """As git does, at line feeds alone."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


async def marker_sizes(repo: Repo, paths: Sequence[str]) -> dict[str, int]:
    asked = ("check-attr", "-z", "--stdin", "conflict-marker-size")
    values = (await repo.git(*asked, stdin=nul_list(paths))).fields[2::3]
    return {path: int(n) if n.isdecimal() else 7 for path, n in zip(paths, values, strict=True)}


def markers_in(text: str, size: int | None = None) -> Counter[str]:
    """The marker lines. Around a renamed file's blocks, git makes them one character longer."""
    if not any(sign * 7 in text for sign in "<>|="):
        return Counter()
    found = _MARKER.finditer(text)
    return Counter(m[0] for m in found if size is None or len(m[1]) - size in (0, 1))


def find_blocks(lines: Sequence[str], size: int, sides: Iterable[str]) -> list[Block]:
    """`sides` are the texts that were merged, which may have such lines of their own."""
    texts = [side.replace("\r\n", "\n").removesuffix("\n") + "\n" for side in sides]

    def is_theirs(part: slice) -> bool:
        text = "".join(lines[part]).replace("\r\n", "\n")
        return any(text in side for side in texts)

    signs = {at: m[1] for at, line in enumerate(lines) if (m := _MARKER.match(line))}
    blocks, done = list[Block](), 0
    for start, sign in signs.items():
        if start < done or sign not in ("<" * size, "<" * (size + 1)):
            continue
        end = next(
            (at for at in range(start, len(lines)) if signs.get(at) == ">" * len(sign)), None
        )
        if is_theirs(slice(start, (end or start) + 1)):
            continue
        inner = {at: signs[at] for at in range(start + 1, end or 0) if at in signs}
        middles = [at for at, other in inner.items() if other == "=" * len(sign)]
        bar = next((at for at, other in inner.items() if other == "|" * len(sign)), None)
        readings = [(slice(start + 1, bar or at), at) for at in middles if at > (bar or 0)]
        if len(readings) > 1:  # a side has such a line too, under a heading perhaps
            readings = [r for r in readings if is_theirs(r[0]) and is_theirs(slice(r[1] + 1, end))]
        if end is None or len(readings) != 1 or sign in inner.values():
            raise UnclearMarkers(f"The markers from line {start + 1} on do not pair up clearly")
        (first, middle), label = readings[0], _NUMBER.search(lines[start])
        number = max(int((label and label[1]) or 0), blocks[-1].number + 1 if blocks else 1)
        ancestor, done = slice(bar + 1, middle) if bar else None, end + 1
        blocks.append(Block(number, slice(start, done), first, slice(middle + 1, end), ancestor))
    return blocks


def numbered(marker: str, number: int) -> str:
    """An opening marker that keeps its block's number, once blocks before it are gone."""
    return _NUMBER.sub(f" (block {number})", marker, count=1)
