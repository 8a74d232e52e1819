"""Where each line of a diff starts, and its first byte: five bytes a line, and no text.

Counting changes, finding hunks and cutting chunks are then searches in `signs` and `offsets`.
Lines are numbered from 0 here, and a range excludes its end.
"""

import io
import os
import re
import struct
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import IO

from skills.errors import SkillError

MAX_LINES = 50_000_000

_BLOCK_BYTES = 1 << 15
_ASCII = bytes(range(128))
_EMPTY_LINE = re.compile(rb"(?m)^\n")


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    """The rest of a file, a few whole lines at a time."""
    while block := file.read(_BLOCK_BYTES):
        yield block + file.readline()


def show(data: bytes) -> str:
    """Diff lines as text. A byte that is not UTF-8 shows as `\\xe9`, so changes to it are seen."""
    if b"\n\n" in data or data.startswith(b"\n"):  # an editor trimmed the space of a context line
        data = _EMPTY_LINE.sub(b" \n", data)
    return data.decode(errors="backslashreplace")


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _is_text(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


class Lines:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.signs = bytearray()
        self.offsets = array("I", [0])
        self._escaped = array("I")  # the lines that may not be UTF-8
        self._grown = array("I", [0])  # the most bytes that escapes add, up to each of them
        with path.open("rb") as file:
            self._stamp = _stamp(os.fstat(file.fileno()))
            for block in blocks(file):
                self._add(block)

    def _add(self, block: bytes) -> None:
        lines = io.BytesIO(block).readlines()
        if not _is_text(block):
            for number, line in enumerate(lines, len(self)):
                if not line.isascii():
                    self._escaped.append(number)
                    self._grown.append(self._grown[-1] + 3 * len(line.translate(None, _ASCII)))
        self.signs += struct.Struct("1s" * len(lines)).pack(*lines)  # keeps each first byte
        self.offsets.fromlist([*accumulate(map(len, lines), initial=self.offsets.pop())])
        if len(self) > MAX_LINES:
            raise SkillError(f"The diff is over the limit of {MAX_LINES:,} lines.")

    def __len__(self) -> int:
        return len(self.signs)

    def size(self, start: int, end: int) -> int:
        """The bytes that these lines take when shown: exact for UTF-8, else an upper bound."""
        size, escaped = self.offsets[end] - self.offsets[start], self._escaped
        if escaped and escaped[0] < end and start <= escaped[-1]:
            size += self._grown[bisect_left(escaped, end)]
            size -= self._grown[bisect_left(escaped, start)]
        return size

    def unchanged(self) -> bool:
        try:
            return _stamp(self.path.stat()) == self._stamp
        except FileNotFoundError:
            return False

    @contextmanager
    def open(self) -> Iterator["Reader"]:
        with self.path.open("rb", buffering=_BLOCK_BYTES) as file:
            if _stamp(os.fstat(file.fileno())) != self._stamp:
                raise SkillError("The diff changed while it was being read. Call again.")
            yield Reader(self, file)


class Reader:
    """The text of indexed lines."""

    def __init__(self, lines: Lines, file: IO[bytes]) -> None:
        self.lines, self.signs, self.offsets = lines, lines.signs, lines.offsets
        self._file = file

    def read(self, start: int, end: int) -> bytes:
        """Whole lines, each with its newline. Those past the last are left out."""
        offsets = self.offsets
        if end >= len(offsets) - 1:
            data = self.between(offsets[min(start, len(offsets) - 1)], offsets[-1])
            return data if not data or data.endswith(b"\n") else data + b"\n"
        self._file.seek(offsets[start])
        return self._file.read(offsets[end] - offsets[start])

    def line(self, number: int) -> bytes:
        """One line that exists, as it is."""
        self._file.seek(self.offsets[number])
        return self._file.readline()

    def between(self, start: int, end: int) -> bytes:
        """By byte offsets."""
        self._file.seek(start)
        return self._file.read(end - start)

    def advance(self, start: int, end: int, room: int) -> int:
        """How far from byte `start` towards `end` fits `room`: to a line's end if one does."""
        length = room
        while True:
            data = self.between(start, min(start + length + 1, end))
            cut = len(data)
            if cut > length:
                cut = data.rfind(b"\n", 0, length) + 1 or _character_start(data, length)
            size = len(show(data[:cut]).encode())
            if size <= room:
                return start + cut
            length = cut * room // size


def _character_start(data: bytes, at: int) -> int:
    starts = (index for index in range(at, max(at - 4, 0), -1) if data[index] & 0xC0 != 0x80)
    return next(starts, at)
