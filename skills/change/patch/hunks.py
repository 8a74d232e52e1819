"""Reading a piece's hunks: as raw text under a true header, or as numbered lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from skills.change.patch.lines import Reader, show
from skills.change.patch.parts import FileDiff, Piece
from skills.change.patch.scan import sides_of

CONTINUES = "\\ This line continues in the next chunk"
CONTINUED = "\\ This line began in the previous chunk"

_SECTION_BYTES = 200  # git writes at most 80
_RANGE = re.compile(rb" [-+](\d+)(?:,(\d+))?")


@dataclass(slots=True)
class Line:
    kind: str
    """`+`, `-`, or a space for context."""
    text: str
    old: int | None
    new: int | None
    notes: tuple[str, ...] = ()
    """The lines after it that begin with a backslash, such as "No newline at end of file"."""


class Hunk(NamedTuple):
    old_start: int
    new_start: int
    section: str
    lines: list[Line]


def raw_hunks(reader: Reader, piece: Piece) -> Iterator[str]:
    """Each hunk that the piece touches, with a header that is true of what the piece holds."""
    at = piece.start
    while at < piece.end:
        end = reader.signs.find(b"@", at + 1, piece.end)
        end = piece.end if end < 0 else end
        starts_hunk = reader.signs[at] == ord("@")
        if starts_hunk and (end == piece.file.end or reader.signs[end] == ord("@")):
            yield show(reader.read(at, end))
        else:
            at += starts_hunk
            body = _part(reader, piece) if piece.part else show(reader.read(at, end))
            yield show(header_for(reader, piece.file, at, end)) + body
        at = end


def header_for(reader: Reader, file: FileDiff, start: int, end: int) -> bytes:
    """A hunk header for these lines, which lie within one hunk."""
    header = reader.signs.rfind(b"@", file.body, start)
    marks = b"@" * (file.parents + 1)
    _, ranges, section = reader.read(header, header + 1).split(marks, 2)
    before, counts = _counts(reader, file, header + 1, start), _counts(reader, file, start, end)
    sides = []
    for (first, length), skipped, count in zip(_RANGE.findall(ranges), before, counts, strict=True):
        # An empty range is numbered by the line before it.
        number = int(first) + (int(length or 1) == 0) + skipped - (count == 0)
        sides.append(b"%d,%d" % (max(number, 0), count))
    numbers = b"".join(b" -" + side for side in sides[:-1]) + b" +" + sides[-1]
    section = section[:-1][:_SECTION_BYTES] if start == header + 1 else b""
    return b"%s%s %s%s\n" % (marks, numbers, marks, section)


def numbers_at(reader: Reader, file: FileDiff, line: int) -> tuple[int, int]:
    """The old and the new line number of a line of a hunk, for each side that has it."""
    sides = _RANGE.findall(header_for(reader, file, line, line + 1))[: file.parents + 1]
    removed_from = (int(first) for first, count in sides[:-1] if count != b"0")
    return next(removed_from, 0), int(sides[-1][0])


def _counts(reader: Reader, file: FileDiff, start: int, end: int) -> list[int]:
    """How many of these lines each side has."""
    if file.parents == 1:
        context = reader.signs.count(b" ", start, end)
        return [context + reader.signs.count(sign, start, end) for sign in (b"-", b"+")]
    lines = reader.read(start, end).split(b"\n")[:-1]
    sides = [_sides(line, file.parents) for line in lines if not line.startswith(b"\\")]
    return [sum(has[side] for has in sides) for side in range(file.parents + 1)]


def _sides(line: bytes, parents: int) -> list[bool]:
    return sides_of(line[:parents].ljust(parents))


def _part(reader: Reader, piece: Piece) -> str:
    assert piece.part
    (start, end), line = piece.part, reader.offsets[piece.start]
    first, last = start == line, end == reader.offsets[piece.start + 1]
    sign = b"" if first else reader.between(line, line + piece.file.parents)
    shown = [show(sign + reader.between(start, end)).removesuffix("\n")]
    shown += [] if first else [CONTINUED]
    shown += [] if last else [CONTINUES]
    return "\n".join(shown) + "\n" + (show(reader.read(piece.start + 1, piece.end)) if last else "")


def read_hunks(reader: Reader, piece: Piece) -> list[Hunk]:
    if piece.file.parents > 1:
        return [_combined(text, piece.file.parents) for text in raw_hunks(reader, piece)]
    return [_unified(text) for text in raw_hunks(reader, piece)]


def _split_notes(text: str) -> tuple[list[str], dict[int, tuple[str, ...]]]:
    """A hunk's header and lines, and by their position among these, the notes that follow them."""
    kept: list[str] = []
    notes: dict[int, tuple[str, ...]] = {}
    for line in text.split("\n")[:-1]:
        if line.startswith("\\"):
            notes[len(kept) - 1] = (*notes.get(len(kept) - 1, ()), line)
        else:
            kept.append(line)
    return kept, notes


def _unified(text: str) -> Hunk:
    from unidiff.patch import PatchSet

    kept, notes = _split_notes(text)
    ((hunk,),) = PatchSet(["--- a\n", "+++ b\n", *(f"{line}\n" for line in kept)])
    lines = [
        Line(
            line.line_type,
            line.value[:-1],
            line.source_line_no,
            line.target_line_no,
            notes.get(at, ()),
        )
        for at, line in enumerate(hunk, 1)
    ]
    return Hunk(hunk.source_start, hunk.target_start, hunk.section_header.strip(), lines)


def _combined(text: str, parents: int) -> Hunk:
    """unidiff does not read these. A line's `old` number is from the first parent that has it."""
    (header, *body), notes = _split_notes(text)
    _, ranges, section = header.split("@" * (parents + 1), 2)
    numbers = [int(first) for first, _ in _RANGE.findall(ranges.encode())]
    hunk = Hunk(numbers[0], numbers[-1], section.strip(), [])
    for at, line in enumerate(body, 1):
        sides = _sides(line.encode(), parents)
        kind = " " if all(sides) else "+" if sides[-1] else "-"
        old = None if kind == "+" else numbers[sides.index(True)]
        new = numbers[-1] if sides[-1] else None
        hunk.lines.append(Line(kind, line[parents:], old, new, notes.get(at, ())))
        numbers = [number + has for number, has in zip(numbers, sides, strict=True)]
    return hunk
