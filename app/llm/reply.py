"""What both wire formats are read into."""

import secrets
from collections.abc import Callable, Sequence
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
    """Reasoning that must accompany the calls when they are sent back."""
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


class ProviderError(ModelError):
    """An error as the server reported it, in a response or in the middle of a stream."""

    def __init__(self, body: Any, status: int = 0, retry_after: float | None = None) -> None:
        if isinstance(body, list) and body:  # Gemini
            body = body[0]
        if isinstance(body, dict):
            body = body.get("error") or body.get("detail") or body
        self.detail: Json = body if isinstance(body, dict) else {"message": body}
        code = self.detail.get("code")
        self.status = status or (code if isinstance(code, int) else 0)
        self.retry_after = retry_after
        super().__init__(str(self.detail.get("message") or body or "no reason given"))

    def mentions(self, *phrases: str) -> bool:
        said = str(self.detail).lower()
        return any(phrase in said for phrase in phrases)

    @property
    def passing(self) -> bool:
        if self.mentions("insufficient_quota"):
            return False
        if self.status:
            return self.status in (408, 429) or (self.status >= 500 and self.status != 501)
        return self.mentions("overloaded", "server_error", "rate_limit")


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
