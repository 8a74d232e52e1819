"""Turning the images in an answer into text.

A client loads an image unasked, which would hand its host whatever a model put in the address.
"""

import re
import secrets
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_IMAGE = re.compile(r"!\[|<(?=im[ag]|picture|source|video|audio|svg|iframe|embed|object)", re.I)
_MAY_START_ONE = re.compile(r"(?:!|<[A-Za-z]{0,6})\Z")
_AS_TEXT = {"![": "!\\[", "<": "&lt;"}


def without_images(text: str, before: str = "") -> str:
    """Code stays as it is: `vec![1]` is no image. `before` is the Markdown that leads up to it."""
    if not _IMAGE.search(text):
        return text
    mark = f"x{secrets.token_hex(8)}"
    marked = _IMAGE.sub(lambda found: f"{found[0]}{mark}{found.start()}x", text)
    code = []
    for block in _parser().parse(before + marked):
        if block.type in ("fence", "code_block"):
            code.append(block.content)
        elif "|" not in block.content:  # the next line may make a table of it, and cut a span
            code += (span.content for span in block.children or () if span.type == "code_inline")
    kept = set(map(int, re.findall(rf"{mark}(\d+)x", "\n".join(code))))
    return _IMAGE.sub(lambda found: found[0] if found.start() in kept else _AS_TEXT[found[0]], text)


class ImageFilter:
    """The same for a stream. From what may be an image, a line is held back until it ends."""

    def __init__(self) -> None:
        self._passed: list[str] = []
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        line = text.rfind("\n") + 1
        doubt = _IMAGE.search(text, line) or _MAY_START_ONE.search(text, line)
        at = doubt.start() if doubt else len(text)
        self._held = text[at:]
        return self._pass(text[:line]) + self._pass(text[line:at])

    def end(self) -> str:
        """What was held. An open code block is closed, so that what follows starts afresh."""
        text, self._held = self._pass(self._held), ""
        whole, self._passed = "".join(self._passed), []
        if ("```" in whole or "~~~" in whole) and (fence := open_fence(whole)):
            text += f"\n{fence.markup}\n"
        return text

    def _pass(self, text: str) -> str:
        if _IMAGE.search(text):
            text = without_images(text, "".join(self._passed))
        self._passed.append(text)
        return text


def open_fence(text: str) -> "Token | None":
    """The code block that would swallow whatever came after this text."""
    last = _parser().parse(f"{text}\n\nend")[-1]
    return last if last.type == "fence" else None


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table")
