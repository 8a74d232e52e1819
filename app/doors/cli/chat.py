"""`premerge ask` and `premerge chat`: turns in the terminal, with their y/n confirmations."""

import asyncio
import contextlib
import sys
from collections.abc import Callable, Iterator
from contextlib import aclosing
from pathlib import Path
from typing import Annotated

import typer

from app.agent.approvals import Approvals
from app.agent.events import (
    Activity,
    Confirmation,
    Failure,
    Outcome,
    Progress,
    Question,
    Text,
    Verdict,
)
from app.agent.turn import Agent
from app.doors.cli.common import Roots, failing_clearly
from app.doors.cli.terminal import LEAVING, no_echo, open_screen
from app.runtime import Runtime
from app.settings import load_settings
from skills.core.markdown import printable
from skills.core.model import Message


class TerminalChat:
    """Reads input between runs of the event loop, so Ctrl-C and line editing behave as usual."""

    def __init__(self, runtime: Runtime, runner: asyncio.Runner) -> None:
        self.home = runtime.settings.home
        self._approvals = Approvals(runtime, "owner")
        self._agent = Agent(runtime.owner(), runtime.registry, runtime.model, self._approvals)
        self._runner = runner
        self._screen = open_screen()
        self._history: list[Message] = []

    def ask(self, text: str) -> bool:
        """Whether the turn ended in an answer."""
        said: list[str] = []
        try:
            ending = self._run(Question(text, self._history), said)
            while isinstance(ending, Confirmation):
                ending = self._answer(ending, said)
            if ending:
                said.append(f"\n\n[This turn failed: {ending.message}]")
                if ending.code not in ("bad_confirmation", "not_applied"):  # an outcome has said so
                    print(printable(ending.message), file=sys.stderr)
            return ending is None
        finally:
            answer = "".join(said) or "(No answer was given.)"
            self._history.append({"role": "user", "content": text})
            self._history.append({"role": "assistant", "content": answer})

    def _answer(self, asked: Confirmation, said: list[str]) -> Confirmation | Failure | None:
        told = len(said)
        try:
            return self._run(
                Question("", verdict=Verdict(self._confirm(asked), asked.ticket)), said
            )
        except KeyboardInterrupt:
            if len(said) == told:
                self._tell(self._runner.run(self._approvals.withdraw(asked.ticket)), said)
            raise

    def _tell(self, outcome: Outcome, said: list[str]) -> None:
        said.append(f"\n\n{outcome.markdown}\n\n")
        self._screen.note(outcome.markdown, dim=False)

    def _run(self, question: Question, said: list[str]) -> Confirmation | Failure | None:
        with no_echo():
            return self._runner.run(self._show(question, said))

    async def _show(self, question: Question, said: list[str]) -> Confirmation | Failure | None:
        ending = None
        self._screen.progress(Progress(0, 0, ""))
        try:
            async with aclosing(self._agent.turn(question).events()) as events:
                async for event in events:
                    match event:
                        case Text() if event.text:
                            said.append(event.text)
                            self._screen.text(event.text)
                        case Activity():
                            self._screen.note(f"⚙ {event.line}")
                            self._screen.progress(Progress(0, 0, ""))
                        case Progress():
                            self._screen.progress(event)
                        case Outcome():
                            self._tell(event, said)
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
            runner.run(runtime.aclose())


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
    """Hold a conversation. Ctrl-C stops an answer; Ctrl-D, exit or /quit leaves."""
    with _conversation(root) as conversation:
        read: Callable[[], str] = input
        if interactive := sys.stdin.isatty() and sys.stdout.isatty():
            from app.doors.cli.prompting import reader

            read = reader(conversation.home)
            typer.echo("Ask anything, or type / for the commands. Ctrl-D leaves.")
        while True:
            line = ""
            try:
                if interactive:
                    typer.echo()
                if (line := read().strip()).lower() in LEAVING:
                    return
                if line:
                    conversation.ask(line)
            except KeyboardInterrupt:
                if line:
                    typer.echo("Stopped.", err=True)
            except EOFError:
                return
