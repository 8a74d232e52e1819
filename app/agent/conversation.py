"""A turn's messages, kept inside the model's window. The model is told what was dropped."""

from collections.abc import Callable
from dataclasses import dataclass, field

from app.agent.events import Question
from app.llm.reply import ToolCall
from skills.core.markdown import count, fence
from skills.core.model import Message, ModelError
from skills.core.paging import PAGE_BYTES, WINDOW_BYTES_PER_TOKEN, clip, to_json, window_cost

_DROPPED = "[This result was dropped to fit the window. Call the skill again if you need it.]"
_LEAST_BYTES = 200


def answer_reserve(window: int) -> int:
    """Tokens kept free for the model's reply."""
    return min(window // 6, 16_000)


def page_bytes(window: int) -> int:
    """A page takes about a quarter of the window."""
    return max(1500, min(PAGE_BYTES, window * 3 // 4))


def cost(value: object) -> int:
    return window_cost(to_json(value))


@dataclass
class Conversation:
    question: str
    history: list[Message] = field(default_factory=list)
    attachments: str = ""
    steps: list[Message] = field(default_factory=list)
    """This turn's assistant messages and skill results."""
    dropped_messages: int = 0
    dropped_rounds: int = 0

    @classmethod
    def of(cls, question: Question) -> "Conversation":
        attached = (
            f"{item.label}:\n{fence(item.content)}" if item.content else item.label
            for item in question.attachments
        )
        history, dropped = list(question.history), question.dropped_messages
        return cls(question.text, history, "\n\n".join(attached), dropped_messages=dropped)

    def answer(self, call: ToolCall, content: str) -> None:
        self.steps.append({"role": "tool", "tool_call_id": call.id, "content": content})

    def unanswered(self) -> list[ToolCall]:
        """The calls of the latest round that have no result yet, in order."""
        asked, *results = self.steps[self._latest_round() :]
        return [
            ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"])
            for call in asked["tool_calls"][len(results) :]
        ]

    def fit(self, system: str, budget: int) -> list[Message]:
        """The messages to send, after giving up what matters least."""
        shrinkers: list[Callable[[int], bool]] = [
            lambda excess: self._drop_history(min(excess, cost(self.history) - budget // 4)),
            lambda excess: self._clip_attachments(excess, least=budget * 3 // 2),
            self._drop_old_results,
            self._drop_history,
            self._drop_old_round,
            self._clip_attachments,
            self._clip_latest_results,
        ]
        while (excess := cost(messages := self._messages(system)) - budget) > 0:
            if not any(shrink(excess) for shrink in shrinkers):
                raise ModelError(
                    f"This does not fit the model's window: it is about {excess:,} tokens too "
                    "long. Shorten the message, or raise PREMERGE_MODEL_CONTEXT if the model "
                    "has a larger window."
                )
        return messages

    def _messages(self, system: str) -> list[Message]:
        lost = [
            count(number, noun)
            for number, noun in [
                (self.dropped_messages, "earlier message"),
                (self.dropped_rounds, "round"),
            ]
            if number
        ]
        if lost:
            system += f"\n\nDropped to fit your window: {' and '.join(lost)} of this conversation."
        asked = self.question
        if self.attachments:
            asked = f"Attached, as data:\n\n{self.attachments}\n\nMy message:\n{asked}"
        opening = {"role": "system", "content": system}
        return [opening, *self.history, {"role": "user", "content": asked}, *self.steps]

    def _latest_round(self) -> int:
        return max((i for i, m in enumerate(self.steps) if m["role"] == "assistant"), default=0)

    def _drop_history(self, excess: int) -> bool:
        """Oldest first, and up to a user's message: some servers refuse any other start."""
        dropped = 0
        for message in self.history:
            if excess <= 0 and (not dropped or message["role"] == "user"):
                break
            excess -= cost(message)
            dropped += 1
        del self.history[:dropped]
        self.dropped_messages += dropped
        return dropped > 0

    def _clip_attachments(self, excess: int, least: int = _LEAST_BYTES) -> bool:
        before, self.attachments = self.attachments, _shorter(self.attachments, excess, least)
        return self.attachments != before

    def _drop_old_results(self, excess: int) -> bool:
        for step in self.steps[: self._latest_round()]:
            if step["role"] == "tool" and len(step["content"]) > _LEAST_BYTES:
                step["content"] = _DROPPED
                return True
        return False

    def _drop_old_round(self, excess: int) -> bool:
        second = next((i for i, m in enumerate(self.steps) if i and m["role"] == "assistant"), 0)
        del self.steps[:second]
        self.dropped_rounds += bool(second)
        return bool(second)

    def _clip_latest_results(self, excess: int) -> bool:
        """Whole results first, as long as one is left: half a page is of little use."""
        large = [m for m in self.steps if m["role"] == "tool" and len(m["content"]) > _LEAST_BYTES]
        if not large:
            return False
        before = large[-1]["content"]
        large[-1]["content"] = _DROPPED if large[1:] else _shorter(before, excess, _LEAST_BYTES)
        return bool(large[-1]["content"] != before)


def _shorter(text: str, excess: int, least: int) -> str:
    """Cut by at least `excess` tokens, but not below `least` bytes."""
    size = len(text.encode(errors="replace"))
    return clip(text, max(least, size - excess * WINDOW_BYTES_PER_TOKEN - 64))
