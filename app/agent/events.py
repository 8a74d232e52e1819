"""What a door hands to the agent, and the events that it gets back to render."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skills.core.model import Message
from skills.core.paging import Json


@dataclass(frozen=True)
class Attachment:
    """An open file, a selection, an issue thread: shown to the model as data."""

    label: str
    content: str = ""


@dataclass(frozen=True)
class Verdict:
    accepted: bool
    ticket: object
    """As the client sent it back, so not to be trusted."""


@dataclass(frozen=True)
class Question:
    text: str
    history: Sequence[Message] = ()
    """Earlier turns, with the roles user and assistant only."""
    attachments: Sequence[Attachment] = ()
    verdict: Verdict | None = None
    dropped_messages: int = 0
    """How many came before `history`."""


@dataclass(frozen=True, slots=True)
class Text:
    """A piece of the answer, in Markdown."""

    text: str


@dataclass(frozen=True)
class Activity:
    """One line of Markdown on what is being done: a skill that starts, or fails."""

    line: str


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    """0 if unknown."""
    label: str


@dataclass(frozen=True)
class Reference:
    """Something that the answer draws on: a page with a `url`, or a file whose path is `id`."""

    kind: str
    id: str
    name: str
    url: str = ""
    line: int | None = None


@dataclass(frozen=True)
class Confirmation:
    """The turn is paused. It goes on when `ticket` comes back in a `Verdict`."""

    title: str
    message: str
    ticket: Json


@dataclass(frozen=True)
class Failure:
    """The turn ended without a whole answer. Always its last event."""

    code: str
    message: str


Event = Text | Activity | Progress | Reference | Confirmation | Failure
Emit = Callable[[Event], None]
