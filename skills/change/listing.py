"""What a diff holds, chunk by chunk and directory by directory."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NotRequired, TypedDict

from skills.change.change import Change
from skills.change.chunks import Diff
from skills.change.files import by_folder
from skills.change.patch.parts import FileDiff, Piece
from skills.change.source import Unread
from skills.core.workers import unless_brief

_USUAL_ENTRY_BYTES = 110  # what one file or one chunk takes in the list
_LEAST_ENTRY_BYTES = 50


class Skipped(TypedDict):
    path: str
    reason: str


class Summary(TypedDict):
    compared: str
    files: int
    """The paths in chunks. `files_excluded` counts the others."""
    files_excluded: int
    total_lines: int
    message: NotRequired[str]


class FileDetails(TypedDict):
    path: str
    status: str
    added: int
    deleted: int
    lines: int
    old_path: NotRequired[str]
    binary: NotRequired[bool]
    commit: NotRequired[str]


class ListedChunk(TypedDict):
    chunk: int
    lines: int
    token_count: int
    file_details: list[FileDetails]


class Directory(TypedDict):
    directory: str
    files: int
    added: int
    deleted: int
    chunks: str


class _Outline(TypedDict, total=False):
    directories: list[Directory]


class Listing(Summary, _Outline):
    total_chunks: int
    total_token_count: int
    chunks: list[ListedChunk]
    skipped: list[Skipped]


def summary(label: str, diff: Diff, unread: Sequence[Unread]) -> Summary:
    shown = {file.path for file in diff.files if file not in diff.skipped}
    every = diff.by_path.keys() | {file.path for file in unread}
    result = Summary(
        compared=label,
        files=len(shown),
        files_excluded=len(every) - len(shown),
        total_lines=sum(chunk.lines for chunk in diff.chunks),
    )
    if not every:
        result["message"] = "There are no changes: the diff is empty."
    return result


def skipped(diff: Diff, files: Iterable[FileDiff], unread: Iterable[Unread]) -> list[Skipped]:
    reasons = [(file.path, diff.skipped[file]) for file in files if file in diff.skipped]
    reasons += [(file.path, file.reason) for file in unread]
    return [{"path": path, "reason": reason} for path, reason in dict.fromkeys(reasons)]


async def listing(change: Change, page_bytes: int, pages: int | None = None) -> Listing:
    """With `pages`, the chunks that lie beyond so many pages are left out."""
    diff, unread = await change.diff(), await change.unread()
    outline = _Outline()
    size = (len(diff.files) + len(diff.chunks)) * _USUAL_ENTRY_BYTES
    if size > page_bytes:
        outline["directories"] = await unless_brief(
            directories, diff, max(page_bytes // 600, 3), size=size
        )
    chunks, entries = list[ListedChunk](), 0
    for number, (pieces, lines, tokens) in enumerate(diff.chunks, 1):
        details = [_details(piece) for piece in pieces]
        chunks.append(
            {"chunk": number, "lines": lines, "token_count": tokens, "file_details": details}
        )
        entries += len(pieces)
        if pages and entries * _LEAST_ENTRY_BYTES > pages * page_bytes:
            break
    return {
        **summary(change.source.label, diff, unread),
        "total_chunks": len(diff.chunks),
        "total_token_count": sum(chunk.tokens for chunk in diff.chunks),
        **outline,
        "chunks": chunks,
        "skipped": skipped(diff, diff.skipped, unread),
    }


def _details(piece: Piece) -> FileDetails:
    file = piece.file
    details: FileDetails = {
        "path": file.path,
        "status": file.status,
        "added": piece.added,
        "deleted": piece.deleted,
        "lines": piece.lines,
    }
    if file.old_path:
        details["old_path"] = file.old_path
    if file.binary:
        details["binary"] = True
    if file.commit:
        details["commit"] = file.commit
    return details


def directories(diff: Diff, most: int) -> list[Directory]:
    """Each file of the chunks under one of at most `most` rows, one for each large directory."""
    held = _held(diff)
    groups = by_folder({path: sum(p.lines for _, p in held[path]) for path in held}, most)
    rows = []
    for name, paths in groups.items():
        numbers, pieces = zip(*(place for path in paths for place in held[path]), strict=True)
        is_rest = any(other != name and other.startswith(name) for other in groups)
        rows.append(
            Directory(
                directory=(name or "./") + (" (the rest)" if is_rest else ""),
                files=len(paths),
                added=sum(piece.added for piece in pieces),
                deleted=sum(piece.deleted for piece in pieces),
                chunks=ranges(set(numbers)),
            )
        )
    return rows


def _held(diff: Diff) -> dict[str, list[tuple[int, Piece]]]:
    """Each path's pieces, with the numbers of their chunks."""
    held: defaultdict[str, list[tuple[int, Piece]]] = defaultdict(list)
    for file, places in diff.places.items():
        held[file.path] += places
    return held


def ranges(numbers: Iterable[int], most: int = 6) -> str:
    """For example `1-4,9`."""
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    ]
    shown = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    if len(runs) > most:
        shown[most - 1 :] = [f"some of {runs[most - 1][0]}-{runs[-1][-1]}"]
    return ",".join(shown)
