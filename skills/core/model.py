"""What a skill may ask of a language model. `app.llm` implements it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from skills.errors import SkillError

REVIEW_BUDGET = 200_000

Message = dict[str, Any]
"""One message in the Chat Completions format."""


class ModelError(SkillError):
    """The model gave no whole answer."""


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
    def window(self) -> int:
        """Tokens that prompt and answer may take together. The caller must stay inside it."""

    async def complete(self, messages: Sequence[Message]) -> Completion:
        """The whole answer. Raises `ModelError` if it failed or was cut short."""
