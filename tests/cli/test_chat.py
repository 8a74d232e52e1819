"""`premerge chat` in a real terminal: a pty, read through a terminal emulator."""

import os
import pty
import select
import termios
import time
from contextlib import contextmanager, suppress

import pyte
import pytest

from tests.support.model_server import calls, delta
from tests.support.serving import PREMERGE

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")
UP, CTRL_C = "\x1b[A", "\x03"
COLUMNS = 60


class Terminal:
    def __init__(self, handle):
        self._handle, self._screen = handle, pyte.Screen(COLUMNS, 80)
        self._screen.write_process_input = self.type
        self._stream = pyte.ByteStream(self._screen)

    def type(self, keys):
        os.write(self._handle, keys.encode())

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self._screen.display).strip()

    def shows(self, text, *, last=False):
        end = time.monotonic() + 60
        while not (self.text.endswith(text) if last else text in self.text):
            assert time.monotonic() < end, self.text
            if select.select([self._handle], [], [], 0.1)[0]:
                self._stream.feed(os.read(self._handle, 4096))

    def answers(self, text):
        self.shows(f"{text}\n\n>", last=True)


@contextmanager
def chat():
    process, handle = pty.fork()
    if not process:
        termios.tcsetwinsize(0, (80, COLUMNS))
        os.execve(
            PREMERGE, [PREMERGE, "chat"], {**os.environ, "TERM": "xterm", "COLUMNS": str(COLUMNS)}
        )
    try:
        (terminal := Terminal(handle)).shows(">", last=True)
        yield terminal
        terminal.type("exit\r")
        with suppress(OSError):  # how a terminal says that it closed
            while os.read(handle, 4096):
                pass
    finally:
        os.close(handle)
        _, status = os.waitpid(process, 0)
    assert status == 0


def test_a_paste_is_one_question_and_comes_back_in_the_next_chat(repo, model):
    model.will("First.", "Second.", "Third.")
    with chat() as terminal:
        terminal.type("\x1b[200~one\rtwo\rthree\rfour\x1b[201~\r")
        terminal.answers("First.")
        terminal.type("five\rsix\r")
        terminal.answers("Second.")
    with chat() as terminal:
        terminal.type(UP)
        terminal.shows("six")
        terminal.type("\r")
        terminal.answers("Third.")
        terminal.type("/conf")
        terminal.shows("would conflict")
        terminal.type("\t")
        terminal.shows("> /conflicts")
        terminal.type(CTRL_C)
        terminal.shows("\n>", last=True)
    asked = [body["messages"][-1]["content"] for body in model.bodies]
    assert asked == ["one\ntwo\nthree\nfour", "five\nsix", "five\nsix"]


def test_ctrl_c_leaves_the_last_line_once_and_the_history_has_outcomes(repo, model):
    repo.commit({"a.txt": "a\n"})
    first, second = (calls(write_file={"path": name, "content": "b\n"}) for name in "bc")
    model.will(first, model.hangs(delta(content="So far so good.")), second, "Noted.")
    with chat() as terminal:
        terminal.type("Write it\r")
        terminal.shows("[y/N]")
        terminal.type("y\r")
        terminal.shows("So far so good.")
        terminal.type(CTRL_C)
        terminal.answers("Stopped.")
        assert terminal.text.count("So far so good.") == 1
        assert "Applied:" in terminal.text
        terminal.type("Again\r")
        terminal.shows("[y/N]", last=True)
        terminal.type(CTRL_C)
        terminal.answers("Stopped.")
        terminal.type("Well?\r")
        terminal.answers("Noted.")
    told = [message["content"] for message in model.bodies[-1]["messages"][2::2]]
    assert "**Applied:**" in told[0] and "**Not applied:**" in told[1]
