"""One file of a change as numbered, coloured rows, a page at a time."""

import contextlib
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from skills.change.change import Change
from skills.change.files import MAX_FILE_BYTES, ChangedFile
from skills.change.patch.hunks import Hunk, Line, numbers_at
from skills.change.patch.parts import Chunk
from skills.core.paging import Json, to_text
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git.objects import decode, read_files

PAGE_LINES = 500
_PAGE_BYTES = 100_000
_LEAD_BYTES = 50_000
"""So much of the text above a page is read too, as a hunk may begin inside a string."""
_COLOUR_SECONDS = 5

_Spans = list[tuple[str, str]]
"""A line's pieces: each with its kind of token, or none."""


class _Page(NamedTuple):
    hunks: list[Hunk]
    number: int
    pages: int
    after: str
    """The whole new side, where it is known."""
    note: str = ""


async def page_of_file(change: Change, path: str, page: int, line: int) -> Json:
    """With `line`, the page that has it. A file that did not change is shown as it is."""
    files = [file for file in await change.files() if to_text(file.path) == path]
    if files:
        found = await _changed(change, files, page, line)
    else:
        found = await _unchanged(change, path, page, line)
    colours: list[list[_Spans]] = [[[("", x.text)] for x in hunk.lines] for hunk in found.hunks]
    lead = found.after if len(found.after) <= _LEAD_BYTES else ""
    with contextlib.suppress(SkillError):  # a lexer may never finish on a stranger's text
        colours = await change.host.workers.in_process(
            _coloured, path, found.hunks, lead, seconds=_COLOUR_SECONDS
        )
    rows: list[object] = []
    for hunk, spans in zip(found.hunks, colours, strict=True):
        if files:
            rows.append(["@", None, None, [("", hunk.section)]])
        for shown, pieces in zip(hunk.lines, spans, strict=True):
            rows.append([shown.kind, shown.old, shown.new, pieces])
            rows += (["\\", None, None, [("", note[2:])]] for note in shown.notes)
    return {"rows": rows, "page": found.number, "pages": found.pages, "note": found.note}


async def _changed(change: Change, files: Sequence[ChangedFile], page: int, line: int) -> _Page:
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
    hunks = [hunk for piece in chunks[page - 1].pieces for hunk in diff.hunks(piece)]
    after = (await change.texts([file]))[0].after if change.source.repo else ""
    return _Page(hunks, page, len(chunks), after)


async def _unchanged(change: Change, path: str, page: int, line: int) -> _Page:
    source = change.source
    blob = (await read_files(source.repo, source.new, [path])).get(path) if source.repo else None
    if blob is None:
        raise SkillError(f"There is no file {path} in {source.label}.")
    note = "This file has no changes."
    if blob.data is None or blob.size > MAX_FILE_BYTES or b"\0" in blob.data:
        return _Page([], 1, 1, "", f"{note} It is binary, or too large to show.")
    text = decode(blob.data)
    lines = text.removesuffix("\n").split("\n")
    pages = -(-len(lines) // PAGE_LINES)
    page = min(max((line - 1) // PAGE_LINES + 1, 1) if line else page, pages)
    start = (page - 1) * PAGE_LINES + 1
    shown = enumerate(lines[start - 1 :][:PAGE_LINES], start)
    hunk = Hunk(start, start, "", [Line(" ", said, None, number) for number, said in shown])
    return _Page([hunk], page, pages, text, note)


def _coloured(path: str, hunks: list[Hunk], after: str) -> list[list[_Spans]]:
    from pygments.lexers import find_lexer_class_for_filename
    from pygments.lexers.special import TextLexer

    lexer = (find_lexer_class_for_filename(path) or TextLexer)()

    def spans(text: str) -> list[_Spans]:
        lines: list[_Spans] = [[]]
        for _, token, value in lexer.get_tokens_unprocessed(f"{text}\n"):
            first, *others = ((_kind(token), part) for part in value.split("\n"))
            lines[-1].append(first)
            lines += ([other] for other in others)
        return lines

    whole, coloured = dict(enumerate(spans(after), 1)), []
    for hunk in hunks:
        found: dict[int, _Spans] = {}
        for other in "+-":
            side = {
                at: x.text.removesuffix("\r") for at, x in enumerate(hunk.lines) if x.kind != other
            }
            found |= zip(side, spans("\n".join(side.values())), strict=False)
        coloured.append(
            [
                _first_true(line.text, whole.get(line.new or 0, []), found.get(at, []))
                for at, line in enumerate(hunk.lines)
            ]
        )
    return coloured


def _first_true(text: str, *readings: _Spans) -> _Spans:
    """Colours may be wrong, but never the text."""
    text = text.removesuffix("\r")
    true = (spans for spans in readings if "".join(part for _, part in spans) == text)
    return [span for span in next(true, [("", text)]) if span[1]]


def _kind(token: Sequence[str]) -> str:
    """Pygments' `Literal.String.Doc` is a string, and its `Name.Function` a function."""
    match tuple(token):
        case ("Literal", "String" | "Number" as kind, *_) | ("Comment" | "Keyword" as kind, *_):
            return kind.lower()
        case ("Name", "Function" | "Class" | "Decorator" | "Tag", *_) | ("Generic", "Heading"):
            return "function"
        case ("Operator", "Word"):
            return "keyword"
    return ""
