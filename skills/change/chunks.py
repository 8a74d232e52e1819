"""A change's diff in chunks that fit a result in every format."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from skills.change.formats import HEADER_BYTES, Format, format_piece, title
from skills.change.options import Options
from skills.change.patch.hunks import CONTINUED, CONTINUES, Hunk, read_hunks
from skills.change.patch.lines import Lines, Reader
from skills.change.patch.parts import Chunk, FileDiff, Piece
from skills.change.skipping import skip_reasons
from skills.core.paging import PAGE_BYTES, estimate_tokens

HEADING_BYTES = 300
CHUNK_LINES = 1_000

UNLIMITED = 1 << 40

_PIECE_EXTRAS = 64  # a rewritten hunk header, or the count of lines that compact leaves out
_LEAST_ROOM = 64


class Diff:
    """Holds no text: each method reads what it needs. It may be sent to a worker process."""

    def __init__(
        self, lines: Lines, files: list[FileDiff], options: Options, marked: Mapping[str, bool]
    ) -> None:
        self.lines, self.files, self.options = lines, files, options
        with lines.open() as reader:
            self.skipped = skip_reasons(reader, files, options, marked)
        self.chunks = self._numbered_chunks()

    def unskip(self, files: Iterable[FileDiff]) -> None:
        """Only before it is shared: chunk numbers change."""
        for file in files:
            del self.skipped[file]
        self.chunks = self._numbered_chunks()

    def _numbered_chunks(self) -> list[Chunk]:
        """Never by the caller's page size, so that a chunk's number means the same to all."""
        given = self.options.max_chunk_lines
        max_bytes = UNLIMITED if given else PAGE_BYTES - HEADING_BYTES
        return self.cut(max_bytes, max_lines=given or CHUNK_LINES)

    def cut(
        self, max_bytes: int, files: Iterable[FileDiff] | None = None, max_lines: int = UNLIMITED
    ) -> list[Chunk]:
        """Chunks of these files, or of all that are not skipped."""
        if files is None:
            files = (file for file in self.files if file not in self.skipped)
        with self.lines.open() as reader:
            return Cutter(reader, max_bytes, max_lines).chunks(files)

    @property
    def size(self) -> int:
        return self.lines.size(0, len(self.lines))

    def whole(self, file: FileDiff) -> Piece:
        return Piece.whole(file, self.lines.size(file.start, file.end))

    def hunks(self, of: FileDiff | Piece) -> list[Hunk]:
        with self.lines.open() as reader:
            return read_hunks(reader, of if isinstance(of, Piece) else self.whole(of))

    def text(self, pieces: Iterable[Piece], style: Format = "raw") -> str:
        with self.lines.open() as reader:
            return "".join(format_piece(reader, piece, style) for piece in pieces)

    @cached_property
    def by_path(self) -> dict[str, list[FileDiff]]:
        """A series of commits may change one path several times."""
        found: dict[str, list[FileDiff]] = {}
        for file in self.files:
            found.setdefault(file.path, []).append(file)
        return found

    @cached_property
    def places(self) -> dict[FileDiff, list[tuple[int, Piece]]]:
        """Each file's pieces, with the numbers of their chunks."""
        found: dict[FileDiff, list[tuple[int, Piece]]] = {}
        for number, chunk in enumerate(self.chunks, 1):
            for piece in chunk.pieces:
                found.setdefault(piece.file, []).append((number, piece))
        return found


class Cutter:
    def __init__(self, reader: Reader, max_bytes: int, max_lines: int) -> None:
        self._reader, self._signs = reader, reader.signs
        self._size = reader.lines.size
        self._max_bytes, self._max_lines = max_bytes, max_lines

    def chunks(self, files: Iterable[FileDiff]) -> list[Chunk]:
        """Files stay in order, and whole where they fit in a chunk."""
        chunks: list[Chunk] = []
        pieces: list[Piece] = []
        used = lines = size = 0
        for file in files:
            for piece, cost in self._pieces(file):
                fits = used + cost <= self._max_bytes and lines + piece.lines <= self._max_lines
                if pieces and (not fits or pieces[-1].file is file):
                    chunks.append(Chunk(pieces, lines, estimate_tokens(size)))
                    pieces, used, lines, size = [], 0, 0, 0
                pieces.append(piece)
                used, lines, size = used + cost, lines + piece.lines, size + piece.size
        return [*chunks, Chunk(pieces, lines, estimate_tokens(size))] if pieces else chunks

    def _pieces(self, file: FileDiff) -> Iterable[tuple[Piece, int]]:
        """Each with the most bytes that it takes in any format."""
        size = self._size(file.start, file.end)
        extras = len(title(file).encode()) + _PIECE_EXTRAS * file.parents
        gutter = len(str(file.highest_line + 1)) + 2  # one more if `show` adds a space
        cost = size + extras + gutter * (file.end - file.body)
        if file.body == file.end or (cost <= self._max_bytes and file.lines <= self._max_lines):
            return [(Piece.whole(file, size), cost)]
        header = min(self._size(file.start, file.body), HEADER_BYTES) + extras
        return self._cut(file, header, gutter)

    def _cut(self, file: FileDiff, header: int, gutter: int) -> Iterator[tuple[Piece, int]]:
        room, start = max(self._max_bytes - header, _LEAST_ROOM), file.body
        while start < file.end:
            end = self._end_of_piece(file, start, room, gutter)
            cost = self._cost(start, end, gutter)
            if cost <= room:
                yield self._piece(file, start, end), header + cost
            else:
                for piece in self._parts(file, start, end, room, gutter):
                    yield piece, self._max_bytes
            start = end

    def _cost(self, start: int, end: int, gutter: int) -> int:
        """With the numbers of the annotated format."""
        return self._size(start, end) + gutter * (end - start)

    def _end_of_piece(self, file: FileDiff, start: int, room: int, gutter: int) -> int:
        """After the last hunk that fits, else the last line that does, else after one line."""
        signs = self._signs
        starts_hunk = signs[start] == ord("@")
        most_lines = self._max_lines - (file.body - file.start) - (not starts_hunk)
        end = min(file.end, start + max(most_lines, 1))
        end = bisect_left(self._reader.offsets, self._reader.offsets[start] + room, start, end)
        while end > start and (cost := self._cost(start, end, gutter)) > room:
            end = start + max((end - start) * room // cost - 2, (end - start) // 2)
        if end == file.end:
            return end
        if (hunk := signs.rfind(b"@", start + 1, end + 1)) > 0:
            return hunk
        least = min(start + starts_hunk + 1, file.end)
        while end > least and signs[end] == ord("\\"):  # a note stays with its line
            end -= 1
        end = max(end, least)
        while end < file.end and signs[end] == ord("\\"):
            end += 1
        return end

    def _piece(self, file: FileDiff, start: int, end: int) -> Piece:
        added, deleted = self._signs.count(b"+", start, end), self._signs.count(b"-", start, end)
        lines = file.body - file.start + end - start + (self._signs[start] != ord("@"))
        size = self._size(file.start, file.body) + self._size(start, end)
        return Piece(file, start, end, added, deleted, lines, size)

    def _parts(
        self, file: FileDiff, start: int, end: int, room: int, gutter: int
    ) -> Iterator[Piece]:
        """One line that no chunk can hold. It counts as added or deleted in its first part."""
        line = min(start + (self._signs[start] == ord("@")), end - 1)
        room -= self._cost(start, line, gutter) + self._cost(line + 1, end, gutter)
        room = max(room - gutter - len(CONTINUES + CONTINUED), _LEAST_ROOM)
        piece, header = self._piece(file, line, end), self._size(file.start, file.body)
        at, stop = self._reader.offsets[line : line + 2]
        while at < stop:
            reached = self._reader.advance(at, stop, room)
            yield piece._replace(size=header + reached - at, part=(at, reached))
            piece, at = piece._replace(added=0, deleted=0), reached
