"""Finding a diff's files by name, and its changed lines by pattern."""

import asyncio
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Literal, NamedTuple, NotRequired, TypedDict

from skills.change.change import Change
from skills.change.chunks import Diff
from skills.change.files import ChangedFile
from skills.change.from_git import list_sides
from skills.change.patch.hunks import numbers_at
from skills.change.patch.lines import Lines, Reader, show
from skills.change.patch.parts import FileDiff, Piece
from skills.change.skipping import clean, matcher
from skills.core.paging import FOOTER_BYTES, past_the_end, to_bytes, with_footer
from skills.core.workers import Workers, in_thread, unless_brief
from skills.errors import SkillError, did_you_mean

_LEAST_ROOM = 64

MAX_PATCH_BYTES = 20_000_000
MAX_MATCHES = 2_000
SECONDS = 20

_IS_CHANGE = bytes(sign in b"+-" for sign in range(256))
_BATCH_LINES = 4_000
_SHOWN_CHARACTERS = 240


_Span = tuple[int, int, int]
"""Where a file's hunks start and end, and how many columns their signs take."""


class Match(TypedDict):
    path: str
    line: int
    change: Literal["added", "deleted"]
    chunk: int | None
    text: str


class Matches(TypedDict):
    total: int
    matches: list[Match]
    message: NotRequired[str]


def files_matching(diff: Diff, pattern: str) -> list[FileDiff]:
    """By path, old path or glob. Case is ignored only if nothing matches otherwise."""
    if not pattern.strip():
        raise SkillError("The pattern is empty. Pass a path, or a glob such as *.py or src/*.")
    if exact := diff.by_path.get(pattern) or diff.by_path.get(clean(pattern)):
        return exact
    for fold in (str, str.lower):
        matches = matcher(fold(pattern))
        found = [
            file
            for file in diff.files
            if matches(fold(file.path)) or (file.old_path and matches(fold(file.old_path)))
        ]
        if found:
            return found
    return []


def one_file(diff: Diff, pattern: str, label: str) -> list[FileDiff]:
    """Every part of the diff for the one path that matches."""
    found = files_matching(diff, pattern)
    paths = list(dict.fromkeys(file.path for file in found))
    if len(paths) == 1:
        return found
    if paths:
        more = f" and {len(paths) - 20} more" if len(paths) > 20 else ""
        named = ", ".join(paths[:20])
        raise SkillError(f"{pattern!r} matches {len(paths)} files: {named}{more}. Name one.")
    if not diff.files:
        raise SkillError(f"There are no changes in {label}.")
    hint = did_you_mean(pattern, list(diff.by_path)[:2_000]) or " list_chunks lists its files."
    raise SkillError(f"No file in {label} matches {pattern!r}.{hint}")


def file_page(diff: Diff, files: list[FileDiff], heading: str, page: int, limit: int) -> str:
    """As `paging.page_text` would cut it, without holding more than a page."""
    with diff.lines.open() as reader:
        pages, left = 1, limit - FOOTER_BYTES - len(heading.encode())
        shown = [heading] if page == 1 else []
        for file in files:
            at, end = reader.offsets[file.start], reader.offsets[file.end]
            lead = f"commit {file.commit}\n" if file.commit else ""
            while at < end:
                if left < min(end - at + len(lead), limit // 2) or left < _LEAST_ROOM:
                    pages, left = pages + 1, limit - FOOTER_BYTES
                reached = reader.advance(at, end, left - len(lead))
                text = lead + show(reader.between(at, reached))
                if pages == page:
                    shown.append(text)
                left = left - len(text.encode()) if reached == end else 0
                at, lead = reached, ""
    if page > pages:
        raise past_the_end(page, pages)
    return with_footer("".join(shown).removesuffix("\n") + "\n", page, pages)


class _Hit(NamedTuple):
    file_index: int
    line: int
    offset: int
    text: str


async def search(workers: Workers, diff: Diff, pattern: str) -> Matches:
    """A line matches if it holds the pattern as text, or as a regular expression."""
    spans = [(file.body, file.end, file.parents) for file in diff.files]
    if expression := _as_expression(pattern):  # it may never finish: only a process can be stopped
        total, hits = await workers.in_process(
            _find, diff.lines, spans, pattern, expression, seconds=SECONDS
        )
    else:
        total, hits = await in_thread(_find, diff.lines, spans, pattern, expression)
    matches = await in_thread(_describe, diff, hits)
    result = Matches(total=total, matches=matches)
    if total > len(hits):
        result["message"] = f"Only the first {len(hits):,} are listed. Narrow the pattern."
    return result


def _as_expression(pattern: str) -> re.Pattern[str] | None:
    """None if it is not a valid one, or is no more than plain text."""
    if set(pattern).isdisjoint(".^$*+?{[(|\\"):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return None


def _find(
    lines: Lines, spans: list[_Span], pattern: str, expression: re.Pattern[str] | None
) -> tuple[int, list[_Hit]]:
    hits: list[_Hit] = []
    total = 0
    with lines.open() as reader:
        for index, span in enumerate(spans):
            for line, text, column in _matches(reader, span, pattern, expression):
                total += 1
                if total <= MAX_MATCHES:
                    offset = reader.offsets[line] + span[2] + len(text[:column].encode())
                    hits.append(_Hit(index, line, offset, _around(text, column)))
    return total, hits


def _matches(
    reader: Reader, span: _Span, pattern: str, expression: re.Pattern[str] | None
) -> Iterator[tuple[int, str, int]]:
    first, last, sign_columns = span
    for start in range(first, last, _BATCH_LINES):
        end = min(start + _BATCH_LINES, last)
        batch = reader.read(start, end)
        if expression is None and to_bytes(pattern) not in batch:
            continue
        changed = reader.signs[start:end].translate(_IS_CHANGE)
        for line, raw in compress(enumerate(show(batch).split("\n"), start), changed):
            text = raw[sign_columns:].removesuffix("\r")
            if pattern in text:
                yield line, text, text.index(pattern)
            elif expression and (found := expression.search(text)):
                yield line, text, found.start()


def _describe(diff: Diff, hits: list[_Hit]) -> list[Match]:
    matches: list[Match] = []
    with diff.lines.open() as reader:
        for index, line, offset, text in hits:
            file, added = diff.files[index], reader.signs[line] == ord("+")
            old, new = numbers_at(reader, file, line)
            matches.append(
                {
                    "path": file.path,
                    "line": new if added else old,
                    "change": "added" if added else "deleted",
                    "chunk": _chunk_of(diff, file, line, offset),
                    "text": text,
                }
            )
    return matches


def _chunk_of(diff: Diff, file: FileDiff, line: int, offset: int) -> int | None:
    """None for a skipped file."""
    places = diff.places.get(file)
    return places[bisect_right(places, (line, offset), key=_start) - 1][0] if places else None


def _start(place: tuple[int, Piece]) -> tuple[int, int]:
    _, piece = place
    return piece.start, piece.part[0] if piece.part else 0


def _around(text: str, column: int) -> str:
    if len(text) <= _SHOWN_CHARACTERS:
        return text
    start = max(column - _SHOWN_CHARACTERS // 4, 0)
    end = start + _SHOWN_CHARACTERS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


async def selected(change: Change, pathspecs: Sequence[str]) -> list[ChangedFile]:
    """The files that git's pathspecs select, under their old name or their new one."""
    source = change.source
    assert source.repo
    files, (old, new) = await asyncio.gather(
        change.files(), list_sides(source.repo, source, pathspecs)
    )
    paths = {*old, *new}
    if source.unread:  # what the work tree has changed in these is in neither side
        tracked = await source.repo.git("ls-files", "-z", "--", *pathspecs)
        paths.update(tracked.fields)
    return [file for file in files if file.old_path in paths or file.path in paths]


async def patch_text(change: Change, files: Sequence[ChangedFile]) -> str:
    """Their whole diff, after a line for each that could not be read."""
    lines, parts = (await change.diff()).lines, [part for file in files for part in file.parts]
    size = sum(lines.size(part.start, part.end) for part in parts)
    if size > MAX_PATCH_BYTES:
        raise SkillError(
            f"This diff is over {MAX_PATCH_BYTES:,} bytes. Name a path, or use load_diff."
        )
    notes = "".join(f"Not shown: {file.path} ({file.unread}).\n" for file in files if file.unread)
    with lines.open() as reader:
        texts = (show(reader.read(part.start, part.end)) for part in parts)
        return notes + await unless_brief("".join, texts, size=size)
