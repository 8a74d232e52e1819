"""From a diff as it was saved to its index, by way of a cleaned copy where one is needed."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from skills.change.patch.hunks import header_for
from skills.change.patch.lines import Lines, Reader
from skills.change.patch.parts import FileDiff
from skills.change.patch.scan import scan
from skills.core.caches import cache_file, cache_path
from skills.errors import SkillError

_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NEEDS_CLEANING = re.compile(rb"[\x1b\xef]")  # a line starts with a colour or a byte-order mark
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


def index_git_output(path: Path) -> tuple[Lines, list[FileDiff]]:
    lines = Lines(path)
    return lines, scan(lines)


def index_saved(
    path: Path, identity: str, context_lines: int | None, folder: Path
) -> tuple[Lines, list[FileDiff]]:
    """`folder` takes the copies. The user's file is only ever read."""
    lines = _clean_lines(path, cache_path(folder, path, identity))
    files = scan(lines)
    if context_lines is None:
        return lines, files
    trimmed = cache_path(folder, path, identity, context_lines)
    with lines.open() as reader, cache_file(trimmed) as out:
        for file in files:
            out.writelines(_with_less_context(reader, file, context_lines))
    return index_git_output(trimmed)


def _clean_lines(path: Path, copy: Path) -> Lines:
    """In UTF-8, without colour codes, and without carriage returns that only saving added."""
    if copy.exists():
        return Lines(copy)
    with path.open("rb") as file:
        first = file.readline(1 << 16)
    encoding = next((name for mark, name in _ENCODINGS.items() if first.startswith(mark)), "utf-8")
    if encoding == "utf-8" and b"\r" in first and b"\n" not in first and b"\0" not in first:
        raise SkillError("This file's lines end in a bare CR. Save the diff with LF or CRLF.")
    if encoding == "utf-8" and not first.endswith(b"\r\n"):
        lines = Lines(path)
        if not _NEEDS_CLEANING.search(lines.signs):
            return lines
    with cache_file(copy) as out:
        out.writelines(_cleaned(path, encoding))
    return Lines(copy)


def _cleaned(path: Path, encoding: str) -> Iterator[bytes]:
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    with path.open(encoding=encoding, errors=errors, newline="\n") as file:
        text, coloured = file.readline(), False
        # The first line is never a file's content, so its ending is the diff's own.
        ending = "\r\n" if text.endswith("\r\n") else "\n"
        while text:
            coloured = coloured or text.startswith("\x1b") or "\n\x1b" in text
            text = text.replace(ending, "\n").replace("\n\ufeff", "\n").removeprefix("\ufeff")
            yield (_COLOUR.sub("", text) if coloured else text).encode(errors=errors)
            text = file.read(1 << 18) + file.readline()


def _with_less_context(reader: Reader, file: FileDiff, keep: int) -> Iterator[bytes]:
    keep = min(keep, file.lines)
    changes = rb"[-+][-+\\]*+"
    hunk = rb" {0,%d}%s(?: {1,%d}%s)*+ {0,%d}\\*" % (keep, changes, 2 * keep or 1, changes, keep)
    if file.commit:
        yield f"commit {file.commit}\n".encode()
    yield reader.read(file.start, file.body)
    for found in re.compile(hunk if keep else changes).finditer(reader.signs, file.body, file.end):
        yield header_for(reader, file, *found.span())
        yield reader.read(*found.span())
