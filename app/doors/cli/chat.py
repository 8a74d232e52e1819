"""`premerge ask` and `premerge chat`: turns in the terminal, with their y/n confirmations."""

import asyncio
import contextlib
import sys
from collections.abc import Iterator
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.agent.approvals import Approvals
from app.agent.events import Activity, Confirmation, Failure, Progress, Question, Text, Verdict
from app.agent.turn import Agent
from app.doors.cli.common import Roots, failing_clearly
from app.doors.cli.terminal import open_screen
from app.runtime import Runtime
from app.settings import load_settings
from skills.core.markdown import printable
from skills.core.model import Message

if TYPE_CHECKING:
    pass


class TerminalChat:
    """Reads input between runs of the event loop, so Ctrl-C and line editing behave as usual."""

    def __init__(self, runtime: Runtime, runner: asyncio.Runner) -> None:
        approvals = Approvals(runtime, "owner")
        self._agent = Agent(runtime.owner(), runtime.registry, runtime.model, approvals)
        self._runner = runner
        self._screen = open_screen()
        self._history: list[Message] = []

    def ask(self, text: str) -> bool:
        """Whether the turn ended in an answer."""
        said: list[str] = []
        ending = self._runner.run(self._show(Question(text, self._history), said))
        while isinstance(ending, Confirmation):
            verdict = Verdict(self._confirm(ending), ending.ticket)
            ending = self._runner.run(self._show(Question("", verdict=verdict), said))
        if ending:
            print(printable(ending.message), file=sys.stderr)
            said.append(f"\n\n[This turn failed: {ending.message}]")
        self._history.append({"role": "user", "content": text})
        self._history.append({"role": "assistant", "content": "".join(said)})
        return ending is None

    async def _show(self, question: Question, said: list[str]) -> Confirmation | Failure | None:
        ending = None
        self._screen.progress(Progress(0, 0, ""))
        try:
            async with aclosing(self._agent.turn(question).events()) as events:
                async for event in events:
                    match event:
                        case Text():
                            said.append(event.text)
                            self._screen.text(event.text)
                        case Activity():
                            self._screen.note(f"⚙ {event.line}")
                            self._screen.progress(Progress(0, 0, ""))
                        case Progress():
                            self._screen.progress(event)
                        case Confirmation() | Failure():
                            ending = event
        finally:
            self._screen.settle()
        return ending

    def _confirm(self, asked: Confirmation) -> bool:
        show = self._screen.text if sys.stdout.isatty() else self._screen.note
        show(asked.message)
        self._screen.settle()
        print(f"{printable(asked.title)} [y/N] ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        if not sys.stdin.isatty() or not answer:
            print(answer.strip() or "no (there is no input)", file=sys.stderr)
        return answer.strip().lower() in ("y", "yes")


@contextlib.contextmanager
def _conversation(roots: list[Path] | None) -> Iterator[TerminalChat]:
    with failing_clearly(), asyncio.Runner() as runner:
        runtime = Runtime(load_settings(), roots=roots or ())
        try:
            yield TerminalChat(runtime, runner)
        finally:
            runner.run(runtime.host.aclose())


def ask(
    text: Annotated[
        list[str], typer.Argument(metavar="TEXT", help="A question, or a command such as /compare.")
    ],
    root: Roots = None,
) -> None:
    """Ask one question, or run one slash command."""
    with _conversation(root) as conversation:
        if not conversation.ask(" ".join(text)):
            raise typer.Exit(1)


def chat(root: Roots = None) -> None:
    """Hold a conversation. Ctrl-C stops an answer; Ctrl-D or /quit leaves."""
    interactive = sys.stdin.isatty()
    if interactive:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 - gives input() editing and history
        typer.echo("Ask anything, or type /help. Ctrl-D leaves.")
    with _conversation(root) as conversation:
        while True:
            try:
                line = input("\n> " if interactive else "").strip()
                if line in ("/quit", "/exit"):
                    return
                if line:
                    conversation.ask(line)
            except KeyboardInterrupt:
                typer.echo("\nStopped.", err=True)
            except EOFError:
                return
