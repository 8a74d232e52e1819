"""The command table. Only the command that is run gets imported."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Collection
from importlib import import_module
from typing import Annotated

import typer

from app import __version__

COMMANDS = {
    "check": ("check", "Say whether the change can be merged."),
    "ask": ("chat", "Ask one question, or run one slash command."),
    "chat": ("chat", "Hold a conversation."),
    "review": ("review", "Review every changed line."),
    "call": ("call", "Run one skill and print its result."),
    "serve": ("serve", "Serve the chat page and the HTTP API."),
    "mcp": ("mcp", "Serve the skills to an MCP host."),
    "hook": ("hook", "Check an agent's turn. The Copilot plugin runs it."),
    "model": ("model", "Set up the model for reviews and chat."),
    "setup": ("setup", "Register the GitHub App."),
    "doctor": ("doctor", "Check the set-up, and say how to mend it."),
}
"""Each with the module here that has a function of its name, and its line in `--help`."""


def command_line(loaded: Collection[str]) -> typer.Typer:
    """The commands that are not `loaded` are only listed."""
    cli = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
        callback=_premerge,
    )
    for name, (module, line) in COMMANDS.items():
        if name in loaded:
            cli.command(name, short_help=line)(
                getattr(import_module(f"{__package__}.{module}"), name)
            )
        else:
            cli.command(name, short_help=line)(lambda: None)
    return cli


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"premerge {__version__}")
        raise typer.Exit


def _premerge(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """The work before a merge: compare, navigate, review, fix, commit."""


def _leave(number: int, _: object) -> None:
    """Unwinding stops git and its hooks, which have a session of their own and get no signal."""
    signal.signal(number, signal.SIG_DFL)
    atexit.register(signal.raise_signal, number)  # service managers take an exit code for a fault
    raise SystemExit(128 + number)


def main() -> None:
    gc.set_threshold(20_000)  # imports and parsing make many objects and little garbage
    atexit.register(gc.freeze)  # nor is it worth looking for any at the end
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_DFL:  # not under nohup
            signal.signal(number, _leave)
    for stream in (sys.stdin, sys.stdout, sys.stderr):  # on Windows a pipe has the ANSI code page
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    cli = command_line([word for word in sys.argv[1:] if not word.startswith("-")][:1])
    # On Windows the library would expand $NAME, %NAME% and globs inside JSON and questions.
    cli(prog_name="premerge", windows_expand_args=False)
