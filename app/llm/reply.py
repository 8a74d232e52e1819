"""What both wire formats are read into."""

import secrets
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Protocol

import orjson

from skills.core.model import Message, Model, ModelError, Usage
from skills.core.paging import Json, to_text

MAX_ARGUMENTS = 1_000_000


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    """As the model wrote them: perhaps not JSON."""
    extras: Json = field(default_factory=dict)
    """Fields that the provider wants back, such as Gemini's thought signature."""

    @classmethod
    def of(cls, item: Json) -> "ToolCall":
        """A call that came whole, not in fragments."""
        call_id, name = (str(item.get(key) or "") for key in ("call_id", "name"))
        return cls(call_id, name, arguments_text(item.get("arguments")))

    def parsed(self) -> Json:
        """Raises `ValueError` unless the arguments are a JSON object, or absent."""
        value = orjson.loads(self.arguments.strip() or "{}")
        if value is not None and not isinstance(value, dict):
            raise ValueError("expected an object")
        return value or {}

    def replay(self) -> Json:
        """For the history. Invalid JSON there fails every later request on some servers."""
        try:
            arguments = to_text(self.parsed())
        except ValueError:
            arguments = "{}"
        function = {"name": self.name or "unnamed", "arguments": arguments}
        return {**self.extras, "id": self.id, "type": "function", "function": function}


@dataclass
class Reply:
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    extras: Json = field(default_factory=dict)
    """What must accompany the calls when they are sent back, such as reasoning."""
    usage: Usage | None = None
    cut_short: str | None = None
    """Why the model did not finish, if it did not."""

    def give_ids(self) -> None:
        """Some providers send no id, or the same one twice."""
        seen = {""}
        for call in self.calls:
            if call.id in seen:
                call.id = f"call_{secrets.token_hex(6)}"
            seen.add(call.id)

    def message(self) -> Message:
        message: Message = {"role": "assistant", "content": self.text}
        if self.calls:
            message |= {**self.extras, "tool_calls": [call.replay() for call in self.calls]}
            if not self.text.strip():  # gateways to Anthropic refuse an empty text
                message["content"] = None
        return message


class ToolModel(Model, Protocol):
    """What the loop needs of a model."""

    async def reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[Json] = (),
        on_text: Callable[[str], None] | None = None,
    ) -> Reply:
        """The whole reply, or `ModelError`."""


class Decoder(Protocol):
    """Reads one stream, with no I/O."""

    ended: bool
    """The stream has said that the answer is over."""

    def feed(self, event: Json) -> str:
        """Take one event and return the text that it adds."""

    def reply(self) -> Reply:
        """Everything but the text."""


def without(fields: Json, names: Set[str]) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def extended(arguments: str, fragment: str) -> str:
    """Each fragment copies the whole, so without a bound a runaway call would stall the server."""
    if len(arguments) + len(fragment) > MAX_ARGUMENTS:
        raise ModelError(f"The model's tool call is over {MAX_ARGUMENTS:,} characters.")
    return arguments + fragment


def arguments_text(value: Any) -> str:
    """Arguments come as JSON text, or from some servers as the object itself."""
    if value is None or isinstance(value, str):
        return value or ""
    return orjson.dumps(value).decode()
