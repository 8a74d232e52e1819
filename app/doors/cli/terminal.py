"""Showing a turn in a terminal, or as plain text in a pipe."""

import sys
from typing import Protocol

from app.agent.events import Progress
from skills.core.markdown import printable


class Screen(Protocol):
    def text(self, markdown: str, /) -> None:
        """More of the answer."""

    def note(self, markdown: str, /) -> None:
        """Something beside the answer."""

    def progress(self, step: Progress) -> None: ...

    def settle(self) -> None:
        """End the answer so far, and leave the cursor on a fresh line."""


class Pipe:
    """The answer on stdout as it is; everything else on stderr."""

    def __init__(self) -> None:
        self._open_line = False

    def text(self, markdown: str, /) -> None:
        sys.stdout.buffer.write(printable(markdown).encode())
        sys.stdout.buffer.flush()
        self._open_line = not markdown.endswith("\n")

    def note(self, markdown: str, /) -> None:
        self.settle()
        print(printable(markdown), file=sys.stderr, flush=True)

    def progress(self, step: Progress) -> None:
        pass

    def settle(self) -> None:
        if self._open_line:
            self.text("\n")


def open_screen() -> Screen:
    if not sys.stdout.isatty():
        return Pipe()
    from app.doors.cli.rich_screen import RichScreen

    return RichScreen()
