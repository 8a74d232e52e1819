"""Putting other people's text into Markdown so that it stays text."""

import re
from collections.abc import Iterable, Sequence

from skills.core.paging import to_text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&]|(?<![^\W_])_|_(?![^\W_])")


def _ticks(text: str, least: int) -> str:
    longest = max(map(len, re.findall("`" * least + "+", text)), default=0)
    return "`" * max(least, longest + 1)


def plain(text: str) -> str:
    """Text on one line, with nothing in it read as markup."""
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def code(text: str) -> str:
    """Inline code."""
    text = re.sub(r"[\r\n]+", " ", text)
    ticks = _ticks(text, 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def fence(text: str, language: str = "") -> str:
    """A code block that its content cannot close."""
    ticks = _ticks(text, 3)
    body = text.removesuffix("\n")
    return f"{ticks}{language}\n{body}\n{ticks}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table of cells that are Markdown already."""
    lines = [header, ["---"] * len(header), *rows]
    cells = ([re.sub(r"(?<!\\)\|", r"\\|", str(cell)) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def paragraphs(*parts: str) -> str:
    """The parts that are not empty, with blank lines between."""
    return "\n\n".join(filter(None, parts))


def count(number: int, noun: str, plural: str = "") -> str:
    """For example `1 file` or `1,200 files`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Text from issues, diffs and models must not steer the terminal."""
    return _CONTROL.sub(lambda found: "" if found[0] == "\r" else "\ufffd", to_text(text))
