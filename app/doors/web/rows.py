"""One file of a change as numbered, coloured rows, a page at a time."""

import contextlib
from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from app.doors.web.colours import Spans, coloured
from skills.change.change import Change
from skills.change.files import MAX_FILE_BYTES, ChangedFile
from skills.change.patch.hunks import Hunk, Line, numbers_at
from skills.change.patch.parts import Chunk
from skills.core.paging import Json, to_text
from skills.core.secrets import mask
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git.objects import decode, read_files

PAGE_LINES = 500
_PAGE_BYTES = 100_000
_LEAD_BYTES = 50_000
"""So much of the text above a page is read too, as a hunk may begin inside a string."""
_COLOUR_SECONDS = 5

_AROUND = 3


class _Page(NamedTuple):
    hunks: list[Hunk]
    number: int
    pages: int
    after: str
    """The whole new side, where it is known."""
    note: str = ""


async def page_of_file(change: Change, path: str, page: int, line: int, also: list[int]) -> Json:
    """With `line`, the page that has it. The lines `also` are shown even if they did not change."""
    files = [file for file in await change.files() if to_text(file.path) == path]
    if files:
        found = await _changed(change, files, page, line, [line, *also])
    else:
        found = await _unchanged(change, path, page, line)
    colours: list[list[Spans]] = [[[("", x.text)] for x in hunk.lines] for hunk in found.hunks]
    lead = found.after if len(found.after) <= _LEAD_BYTES else ""
    with contextlib.suppress(SkillError):  # a lexer may never finish on a stranger's text
        colours = await change.host.workers.in_process(
            coloured, path, found.hunks, lead, seconds=_COLOUR_SECONDS
        )
    rows: list[object] = []
    for hunk, spans in zip(found.hunks, colours, strict=True):
        if files:
            rows.append(["@", None, None, [("", hunk.section)]])
        for shown, pieces in zip(hunk.lines, spans, strict=True):
            rows.append([shown.kind, shown.old, shown.new, pieces])
            rows += (["\\", None, None, [("", note[2:])]] for note in shown.notes)
    return {"rows": rows, "page": found.number, "pages": found.pages, "note": found.note}


async def _changed(
    change: Change, files: Sequence[ChangedFile], page: int, line: int, wanted: list[int]
) -> _Page:
    diff, file = await change.diff(), files[-1]
    parts = [part for file in files for part in file.parts if part.body < part.end]
    chunks = await in_thread(diff.cut, _PAGE_BYTES, parts, PAGE_LINES)
    if not chunks:
        why = "It is binary." if file.binary else "No line of it changed."
        return _Page([], 1, 1, "", f"Not read: {file.unread}." if file.unread else why)
    with diff.lines.open() as reader:

        def first_line(chunk: Chunk) -> int:
            piece = chunk.pieces[0]
            start = piece.start + (reader.signs[piece.start] == ord("@"))
            return numbers_at(reader, piece.file, start)[1]

        page = max(bisect_right(chunks, line, key=first_line), 1) if line else page
        page = min(page, len(chunks))
        first = first_line(chunks[page - 1]) if page > 1 else 1
        end = first_line(chunks[page]) if page < len(chunks) else MAX_FILE_BYTES
    hunks = [hunk for piece in chunks[page - 1].pieces for hunk in diff.hunks(piece)]
    after = mask((await change.texts([file]))[0].after, file.path) if change.source.repo else ""
    lines = after.removesuffix("\n").split("\n") if after else []
    shown, span = (
        {x.new for hunk in hunks for x in hunk.lines},
        range(first, min(end, len(lines) + 1)),
    )
    missing = (at for at in wanted if at and at not in shown)
    near = {at + step for at in missing for step in range(-_AROUND, _AROUND + 1)}
    if extra := sorted(number for number in near if number in span and number not in shown):
        runs = groupby(enumerate(extra), lambda pair: pair[1] - pair[0])
        hunks += (_as_it_is(lines, [number for _, number in run]) for _, run in runs)
        hunks.sort(key=lambda hunk: hunk.new_start)
    return _Page(hunks, page, len(chunks), after)


def _as_it_is(lines: list[str], numbers: Sequence[int]) -> Hunk:
    return Hunk(0, numbers[0], "", [Line(" ", lines[at - 1], None, at) for at in numbers])


async def _unchanged(change: Change, path: str, page: int, line: int) -> _Page:
    source = change.source
    blob = (await read_files(source.repo, source.new, [path])).get(path) if source.repo else None
    if blob is None:
        raise SkillError(f"There is no file {path} in {source.label}.")
    note = "This file has no changes."
    if blob.data is None or blob.size > MAX_FILE_BYTES or b"\0" in blob.data:
        return _Page([], 1, 1, "", f"{note} It is binary, or too large to show.")
    text = mask(decode(blob.data), path)
    lines = text.removesuffix("\n").split("\n")
    pages = -(-len(lines) // PAGE_LINES)
    page = min(max((line - 1) // PAGE_LINES + 1, 1) if line else page, pages)
    hunk = _as_it_is(lines, range(1, len(lines) + 1)[(page - 1) * PAGE_LINES :][:PAGE_LINES])
    return _Page([hunk], page, pages, text, note)
