"""What holds for every model, however it is reached."""

import logging
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from app.llm.reply import Reply
from skills.core.model import (
    Completion,
    Message,
    ModelError,
    PromptTooLong,
    Usage,
    without_thinking,
)
from skills.core.paging import Json, estimate_tokens, to_json
from skills.core.secrets import mask_all

log = logging.getLogger("premerge.model")

OnText = Callable[[str], None] | None

_CUT_SHORT = {
    "length": "it reached its length limit",
    "content_filter": "the provider's content filter stopped it",
}
# Tokenizers split text about here before they merge anything, so each piece costs a token or more.
_PIECE = re.compile(r"[ -/:-@\[-`{-~]?[A-Za-z]+|[0-9]{1,3}|[!-/:-@\[-`{-~]+|[^\0-\x7f]{1,4}")
_SMALLEST_CUT = 512


class LanguageModel(ABC):
    """Every prompt and every reply passes through `reply`."""

    name: str
    window: int

    @property
    @abstractmethod
    def identity(self) -> str: ...

    @abstractmethod
    async def ready(self) -> None: ...

    @abstractmethod
    async def _ask(
        self,
        messages: Sequence[Message],
        tools: Sequence[Json],
        on_text: OnText,
        schema: Json | None,
    ) -> Reply: ...

    async def complete(self, messages: Sequence[Message], schema: Json | None = None) -> Completion:
        reply = await self.reply(messages, schema=schema)
        text = without_thinking(reply.text) if schema else reply.text
        return Completion(text, reply.usage or Usage())

    async def reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[Json] = (),
        on_text: OnText = None,
        schema: Json | None = None,
    ) -> Reply:
        """The whole reply, or `ModelError`. Nothing is retried once `on_text` has had text."""
        started = time.perf_counter()
        # A message with calls is the model's own, and may hold signed reasoning.
        messages = [one if "tool_calls" in one else mask_all(one) for one in messages]
        reply = await self._ask(messages, tools, on_text, schema)
        if reply.usage and was_cut(messages, read := reply.usage.input_tokens, self.window):
            self.window = min(self.window, read)
            cut = f"The server cut the prompt to {read} tokens, so the answer cannot be trusted."
            advice = f"Give the server a larger window, or set PREMERGE_MODEL_CONTEXT to {read}."
            raise PromptTooLong(f"{cut} {advice}", public=cut)
        if reply.cut_short:
            why = _CUT_SHORT.get(reply.cut_short, "the provider reported an error")
            passing = reply.cut_short not in _CUT_SHORT
            raise ModelError(f"The model's answer is incomplete: {why}.", passing=passing)
        if not reply.calls and not reply.text.strip():
            raise ModelError("The model gave an empty answer. Ask again, perhaps in other words.")
        if not (reply.usage and reply.usage.input_tokens):
            sent = len(to_json([messages, tools]))
            reply.usage = Usage(estimate_tokens(sent), estimate_tokens(len(reply.text)))
        ms = round((time.perf_counter() - started) * 1000)
        log.info("model", extra={"model": self.name, "ms": ms, **vars(reply.usage)})
        return reply


def was_cut(messages: Sequence[Message], read: int, window: int) -> bool:
    """Whether a server that counted `read` tokens saw less than was sent.

    Servers cut to their window or to half of it, so a count of that size needs less proof.
    """
    if read < _SMALLEST_CUT:
        return False
    if read == window:
        return True
    usual = any(0 <= read - size <= 4 for size in (window // 2, 1 << read.bit_length() - 1))
    enough = read / (0.95 if usual else 0.75)
    text = "\n".join(message["content"] or "" for message in messages)
    if estimate_tokens(len(text.encode(errors="replace"))) <= enough:
        return False
    return _PIECE.subn("", text)[1] > enough


class Discreet:
    """A model as callers other than its owner have it. The owner's wording goes to the log."""

    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self.name, self.identity, self.ready = model.name, model.identity, model.ready

    @property
    def window(self) -> int:
        return self._model.window

    async def complete(self, messages: Sequence[Message], schema: Json | None = None) -> Completion:
        try:
            return await self._model.complete(messages, schema)
        except ModelError as error:
            raise _public(error) from None

    async def reply(
        self, messages: Sequence[Message], tools: Sequence[Json] = (), on_text: OnText = None
    ) -> Reply:
        try:
            return await self._model.reply(messages, tools, on_text)
        except ModelError as error:
            raise _public(error) from None


def _public(error: ModelError) -> ModelError:
    log.warning("%s", error)
    return type(error)(error.public, passing=error.passing)
