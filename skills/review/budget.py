"""How much fits in a prompt, what the budget buys, and model calls kept within it."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from skills.core.model import Message, Model, ModelError, Usage
from skills.core.paging import WINDOW_BYTES_PER_TOKEN, window_cost
from skills.review.prompts import FIND
from skills.review.sections import Section

T = TypeVar("T")

REPLY_TOKENS = 200
"""What is set aside for a reply until its real size is known."""

_LARGEST_PROMPT = 16_000  # tokens; models miss more in long prompts, however large their window
_SMALLEST_PROMPT = 750
_LARGEST_SECTION = 16_000  # bytes; the most that one edited line has the model read again
_USUAL_FILL = 0.85
_OPEN_BATCHES = 4

LONGEST_CALL_SECONDS = 600
_SMALL_WINDOW = 8192
_MOST_PATIENCE = 20


@dataclass(frozen=True)
class Sizes:
    """In bytes."""

    prompt: int

    @classmethod
    def within(cls, window: int, budget: int) -> Self:
        """A quarter of the window is left for the reply. A small budget needs small parts."""
        affordable = max(budget * 2 // 3, _SMALLEST_PROMPT) if budget else _LARGEST_PROMPT
        return cls(min(window * 3 // 4, _LARGEST_PROMPT, affordable) * WINDOW_BYTES_PER_TOKEN)

    @property
    def brief(self) -> int:
        """Every part repeats the brief, so it may take only a small share."""
        return self.prompt // (5 if self.prompt > 30_000 else 8)

    @property
    def section(self) -> int:
        return min((self.prompt - len(FIND) - self.brief) * 4 // 5, _LARGEST_SECTION)


def affordable(sections: Sequence[Section], budget: int, room: int, repeated: int) -> set[Section]:
    """The riskiest sections that the budget pays for, whether or not they are cached.

    Were cached ones free, each push to a large change would spend the whole budget anew.
    `room` is the bytes of sections in a part, and `repeated` those that each part adds.
    """
    if not budget:
        return set(sections)
    per_part = repeated + REPLY_TOKENS * WINDOW_BYTES_PER_TOKEN
    left: float = budget * WINDOW_BYTES_PER_TOKEN - per_part
    chosen = set()
    for section in sorted(sections, key=lambda one: (-one.risk, one.path)):
        cost = section.size * (1 + per_part / (room * _USUAL_FILL))
        if cost <= left:
            chosen.add(section)
            left -= cost
    return chosen


def parts_of(sections: Iterable[Section], room: int) -> list[list[Section]]:
    """Neighbours in the diff share a part. The riskiest part comes first."""
    parts = batches(sections, lambda section: section.size, room)
    return sorted(parts, key=lambda part: -max(section.risk for section in part))


def batches(items: Iterable[T], size_of: Callable[[T], int], room: int) -> list[list[T]]:
    """Each item joins the latest of the last few batches that has room for it."""
    made: list[list[T]] = []
    free: list[int] = []
    for item in items:
        size = size_of(item)
        recent = reversed(range(len(made))[-_OPEN_BATCHES:])
        index = next((index for index in recent if size <= free[index]), len(made))
        if index == len(made):
            made.append([])
            free.append(room)
        made[index].append(item)
        free[index] -= size
    return made


class OverBudget(Exception):
    """The call would take the review past its budget."""


class Calls:
    def __init__(self, model: Model, budget: int) -> None:
        self._model = model
        self._budget = budget
        self._committed = 0
        """Tokens spent, plus an estimate for each call that is under way or has failed."""
        self._failed_in_a_row = 0
        self.answered = 0
        self.usage = Usage()
        # A small window means a local server, where calls queue and would time out waiting.
        self.at_once = 2 if model.window <= _SMALL_WINDOW else 8

    async def ask(self, messages: Sequence[Message]) -> str:
        if self._failed_in_a_row > 3 * self.at_once + min(self.answered, _MOST_PATIENCE):
            raise ModelError("Too many calls failed in a row, so the rest were not made.")
        estimate = sum(window_cost(message["content"]) for message in messages) + REPLY_TOKENS
        if self._budget and self._committed + estimate > self._budget:
            raise OverBudget
        self._committed += estimate
        try:
            async with asyncio.timeout(LONGEST_CALL_SECONDS):
                reply = await self._model.complete(messages)
        except ModelError:
            self._failed_in_a_row += 1
            raise
        except TimeoutError:
            self._failed_in_a_row += 1
            raise ModelError(f"A reply had not ended after {LONGEST_CALL_SECONDS} s.") from None
        self._failed_in_a_row = 0
        self._committed += reply.usage.input_tokens + reply.usage.output_tokens - estimate
        self.answered += 1
        self.usage += reply.usage
        return reply.text
