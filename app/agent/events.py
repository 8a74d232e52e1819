"""What a door hands to the agent, and the events that it gets back to render."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from skills.core.markdown import code, plain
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
class Suggestion:
    """A finding's fix: the lines `old`, which start at `line`, become the lines `new`."""

    path: str
    line: int
    old: list[str]
    new: list[str]
    repo_path: str | None = None


@dataclass(frozen=True)
class Question:
    text: str
    history: Sequence[Message] = ()
    """Earlier turns, with the roles user and assistant only."""
    attachments: Sequence[Attachment] = ()
    verdict: Verdict | None = None
    dropped_messages: int = 0
    """How many came before `history`."""
    suggestion: Suggestion | None = None
    """To apply, in place of answering `text`."""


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
class Outcome:
    """What came of a confirmation. Doors show it, and keep it in the history."""

    state: Literal["applied", "not_applied", "dismissed", "unknown"]
    action: str
    reason: str = ""
    undo: str = ""
    """The command that takes it back."""

    @property
    def label(self) -> str:
        return self.state.replace("_", " ").capitalize()

    @property
    def markdown(self) -> str:
        undo = self.undo and f"{code(self.undo)} takes it back."
        said = (f"**{self.label}:** {plain(self.action)}.", plain(self.reason), undo)
        return " ".join(filter(None, said))


@dataclass(frozen=True)
class Finding:
    """Of a check or a review, for a door that shows it on its line."""

    path: str
    line: int | None
    side: str
    level: str
    title: str
    body: str
    """Markdown."""
    code: str = ""
    """Its first line as it was, to tell whether the number still holds."""
    by_model: bool = False
    suggestion: Suggestion | None = None


@dataclass(frozen=True)
class Subject:
    """The change that the answer is about, for a door that can open it."""

    source: str
    repo_path: str | None = None
    findings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Failure:
    """The turn ended without a whole answer. Always its last event."""

    code: str
    message: str
    passing: bool = False
    """Whether it is worth trying again later."""


Event = Text | Activity | Progress | Reference | Subject | Confirmation | Outcome | Failure
Emit = Callable[[Event], None]
