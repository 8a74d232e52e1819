"""One file's part of a diff, and a piece of that."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(slots=True, eq=False)
class FileDiff:
    path: str
    start: int
    """The line of the diff where its header starts. Hunks run from `body` to `end`."""
    body: int
    end: int
    status: str = "modified"
    old_path: str | None = None
    binary: bool = False
    parents: int = 1
    """More than one in a combined diff."""
    added: int = 0
    deleted: int = 0
    highest_line: int = 0
    commit: str | None = None
    """In a series of commits, the one that this belongs to."""

    @property
    def lines(self) -> int:
        return self.end - self.start


class Piece(NamedTuple):
    """The file's header, and the lines from `start` to `end` of its hunks."""

    file: FileDiff
    start: int
    end: int
    added: int
    deleted: int
    lines: int
    """As shown in the raw format, headers included."""
    size: int
    """Its bytes in the raw format, but for a rewritten hunk header."""
    part: tuple[int, int] | None = None
    """The byte offsets of what it holds of a line that is too long for one chunk."""

    @classmethod
    def whole(cls, file: FileDiff, size: int) -> "Piece":
        return cls(file, file.body, file.end, file.added, file.deleted, file.end - file.start, size)


class Chunk(NamedTuple):
    pieces: list[Piece]
    lines: int
    tokens: int
    """An estimate, for the raw format."""
