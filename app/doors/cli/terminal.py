"""Showing a turn in a terminal, or as plain text in a pipe."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from app.agent.events import Progress
from skills.core.markdown import printable

LEAVING = ("/quit", "/exit", "quit", "exit")


class Screen(Protocol):
    def text(self, markdown: str, /) -> None:
        """More of the answer."""

    def note(self, markdown: str, /, *, dim: bool = True) -> None:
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

    def note(self, markdown: str, /, *, dim: bool = True) -> None:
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


@contextmanager
def no_echo() -> Iterator[None]:
    """An echoed key, or the ^C of Ctrl-C, would move the cursor under the lines being redrawn."""
    if sys.platform == "win32" or not _has_the_keyboard():
        yield
        return
    import termios

    before = termios.tcgetattr(sys.stdout)
    quiet = [*before[:3], before[3] & ~termios.ECHO, *before[4:]]
    termios.tcsetattr(sys.stdout, termios.TCSANOW, quiet)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdout, termios.TCSANOW, before)


def _has_the_keyboard() -> bool:
    """A job in the background would be stopped for touching the terminal's modes."""
    try:
        return sys.platform != "win32" and os.tcgetpgrp(sys.stdout.fileno()) == os.getpgrp()
    except OSError:
        return False
