"""What a skill may ask of a language model. `app.llm` implements it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from skills.errors import SkillError

REVIEW_BUDGET = 200_000

Message = dict[str, Any]
"""One message in the Chat Completions format."""

# Some chat templates write the opening tag themselves. JSON has no line break inside a string,
# so a closing tag beside one is not a quotation.
_THINKING = re.compile(
    r"(?s)\A(?:\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)"
    r"|.*?(?:(?<![^\n])</think(?:ing)?>|</think(?:ing)?>(?= *\r?\n)))"
)


class ModelError(SkillError):
    """The model gave no whole answer. The message is for the owner."""

    def __init__(self, message: str, *, public: str | None = None, passing: bool = False) -> None:
        super().__init__(message)
        self.public = public or message
        """For anyone else: no address, and none of the provider's words."""
        self.passing = passing
        """The same request may well succeed later: the server was down, busy or slow."""


class PromptTooLong(ModelError):
    """The server cut or refused the prompt. Where it told how much fits, `window` has shrunk."""


class NoToolCalls(ModelError):
    """The server or the model takes no tools. It may still answer without them."""


@dataclass(frozen=True)
class Usage:
    """Tokens as the server counted them, or as estimated where it did not."""

    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        )


@dataclass(frozen=True)
class Completion:
    text: str
    usage: Usage


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> str:
        """Differs with the server and the model. It is safe to store and to show."""

    @property
    def window(self) -> int:
        """Tokens that prompt and answer may take together. The caller must stay inside it."""

    async def ready(self) -> None:
        """Call this before reading `window`: the server may have to be asked. It never fails."""

    async def complete(
        self, messages: Sequence[Message], schema: dict[str, Any] | None = None
    ) -> Completion:
        """The whole answer. Raises `ModelError` if it failed or was cut short.

        A server that can is held to the JSON `schema`, in which every object must require all its
        properties and allow no others. Not all can, so ask in the prompt too, and check the answer.
        """


def without_thinking(answer: str) -> str:
    """An answer in JSON, less the reasoning that some servers leave in front of it."""
    return _THINKING.sub("", answer)
