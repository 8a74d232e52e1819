"""Reading a question in a terminal: editing, history, completion, and a paste as one question."""

from collections.abc import Callable, Iterator
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from app.agent.slash import COMMANDS
from app.doors.cli.terminal import LEAVING
from skills.core.secrets import mask

_COMMANDS = {
    **{name: command.does for name, command in COMMANDS.items()},
    "help": "The commands and their arguments",
    "quit": "Leaves",
}


class _Commands(Completer):
    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        for name, does in _COMMANDS.items():
            if typed and f"/{name}".startswith(typed):
                yield Completion(f"/{name}", -len(typed), display_meta=does)


class _History(FileHistory):
    def append_string(self, string: str) -> None:
        if string.strip().lower() not in LEAVING:
            super().append_string(string)

    def store_string(self, string: str) -> None:
        super().store_string(mask(string))


def _enter(event: KeyPressEvent) -> None:
    """A terminal that does not mark a paste sends its lines faster than anyone types."""
    if any(press.key != Keys.CPRResponse for press in event.key_processor.input_queue):
        event.current_buffer.insert_text("\n")
    else:
        event.current_buffer.validate_and_handle()


def reader(home: Path) -> Callable[[], str]:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (history := home / "chat-history").touch(0o600)
    keys = KeyBindings()
    keys.add("enter")(_enter)
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    session = PromptSession[str](
        "> ",
        history=_History(history),
        completer=_Commands(),
        key_bindings=keys,
        reserve_space_for_menu=4,
    )
    return session.prompt
