"""How much fits in a prompt, what the budget buys, and model calls kept within it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from skills.context import Progress
from skills.core.model import Message, Model, ModelError, NoToolCalls, PromptTooLong, Usage
from skills.core.paging import WINDOW_BYTES_PER_TOKEN, to_bytes, to_json, window_cost
from skills.review.brief import Brief
from skills.review.prompts import FIND, FINDINGS_SCHEMA
from skills.review.sections import Section

T = TypeVar("T")

REPLY_TOKENS = 200
"""What is set aside for a reply until its real size is known."""

_LARGEST_PROMPT = 16_000  # tokens; models miss more in long prompts, however large their window
_SMALLEST_PROMPT = 750
_LARGEST_SECTION = 16_000  # bytes; the most that one edited line has the model read again
_USUAL_FILL = 0.85
_FIRST_PASS_SHARE = 0.85
_OPEN_PARTS = 4

LONGEST_CALL_SECONDS = 1800
_SMALL_WINDOW = 8192
_MOST_PATIENCE = 20


@dataclass(frozen=True)
class Sizes:
    window: int
    """In tokens. The others are in bytes."""
    prompt: int

    @classmethod
    def within(cls, window: int, budget: int) -> Self:
        """A quarter of the window is left for the reply. A small budget needs small parts."""
        affordable = max(budget * 2 // 3, _SMALLEST_PROMPT) if budget else _LARGEST_PROMPT
        tokens = min(window * 3 // 4, _LARGEST_PROMPT, affordable)
        return cls(window, tokens * WINDOW_BYTES_PER_TOKEN)

    @property
    def brief(self) -> int:
        """Every part repeats the brief, so it may take only a small share."""
        return self.prompt // (3 if self.prompt > 30_000 else 6)

    @property
    def section(self) -> int:
        return min((self.prompt - len(FIND) - self.brief) * 4 // 5, _LARGEST_SECTION)


def affordable(
    sections: Sequence[Section], budget: int, sizes: Sizes, brief: Brief
) -> set[Section]:
    """The riskiest sections that the budget pays for, whether or not they are cached.

    Were cached ones free, each push to a large change would spend the whole budget anew. If it
    does not pay for all, some of it is kept back for verifying.
    """
    repeated = len(FIND) + (sizes.brief if brief.local else len(to_bytes(brief.shared)))
    per_part = repeated + REPLY_TOKENS * WINDOW_BYTES_PER_TOKEN
    per_byte = 1 + per_part / ((sizes.prompt - repeated) * _USUAL_FILL)
    left: float = budget * WINDOW_BYTES_PER_TOKEN - per_part
    if not budget or sum(section.size for section in sections) * per_byte <= left:
        return set(sections)
    chosen, left = set(), left * _FIRST_PASS_SHARE
    for section in sorted(sections, key=lambda one: (-one.risk, one.path)):
        if section.size * per_byte <= left:
            chosen.add(section)
            left -= section.size * per_byte
    return chosen


def parts_of(sections: Iterable[Section], sizes: Sizes, brief: Brief) -> list[list[Section]]:
    """Each section joins the latest of the last few parts with room. The riskiest comes first."""
    room = sizes.prompt - len(FIND) - len(to_bytes(brief.shared))

    def fits(part: list[Section]) -> bool:
        local = brief.about(section.path for section in part)
        size = sum(len(to_bytes(text)) + 2 for text in local)
        return size + sum(section.size for section in part) <= room

    parts: list[list[Section]] = []
    for section in sections:
        roomy = (part for part in reversed(parts[-_OPEN_PARTS:]) if fits([*part, section]))
        if part := next(roomy, None):
            part.append(section)
        else:
            parts.append([section])
    return sorted(parts, key=lambda part: -max(section.risk for section in part))


class OverBudget(Exception):
    """The call would take the review past its budget."""


class Calls:
    def __init__(self, model: Model, budget: int) -> None:
        self.model, self.budget = model, budget
        self._committed = 0
        """Tokens spent, plus an estimate for each call that is under way or has failed."""
        self._failures: list[ModelError] = []
        """Those since the last answer."""
        self.answered = 0
        self.usage = Usage()

    @property
    def _at_once(self) -> int:
        """A small window means a local server, where calls queue and would time out waiting."""
        return 2 if self.model.window <= _SMALL_WINDOW else 8

    async def each(
        self, items: list[T], work: Callable[[T], Awaitable[None]], progress: Progress, label: str
    ) -> None:
        """In order, as many at once as the server can take."""
        waiting, done = iter(items), 0

        async def worker() -> None:
            nonlocal done
            for item in waiting:
                await work(item)
                done += 1
                progress(done, len(items), label)

        if items:
            progress(0, len(items), label)
        async with asyncio.TaskGroup() as group:
            for _ in range(self._at_once):
                group.create_task(worker())

    async def ask(self, messages: Sequence[Message]) -> str:
        """For findings."""
        text = ""

        async def call() -> Usage:
            nonlocal text
            reply = await self.model.complete(messages, FINDINGS_SCHEMA)
            text = reply.text
            return reply.usage

        await self.meter("".join(message["content"] for message in messages), call)
        return text

    async def meter(self, sent: object, call: Callable[[], Awaitable[Usage]]) -> None:
        if len(self._failures) > 3 * self._at_once + min(self.answered, _MOST_PATIENCE):
            gave_up = "Too many calls failed in a row, so the rest were not made."
            raise ModelError(gave_up, passing=self._failures[-1].passing)
        estimate = window_cost(sent if isinstance(sent, str) else to_json(sent)) + REPLY_TOKENS
        if self.budget and self._committed + estimate > self.budget:
            raise OverBudget
        self._committed += estimate
        try:
            async with asyncio.timeout(LONGEST_CALL_SECONDS):
                usage = await call()
        except (NoToolCalls, PromptTooLong):  # the server is well, and will be asked otherwise
            self._committed -= estimate
            raise
        except ModelError as error:
            self._failures.append(error)
            raise
        except TimeoutError:
            slow = f"A reply had not ended after {LONGEST_CALL_SECONDS} s."
            self._failures.append(ModelError(slow, passing=True))
            raise self._failures[-1] from None
        self._failures.clear()
        self._committed += usage.input_tokens + usage.output_tokens - estimate
        self.answered += 1
        self.usage += usage
