"""What holds for every model, however it is reached."""

import asyncio
import logging
import math
import random
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from app.llm.refusals import LONGEST_WAIT, RateLimit, Refusal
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
from skills.core.secrets import mask_all, redact

log = logging.getLogger("premerge.model")

OnText = Callable[[str], None] | None

_CUT_SHORT = {
    "length": "it reached its length limit",
    "content_filter": "the provider's content filter stopped it",
}
# Tokenizers split text about here before they merge anything, so each piece costs a token or more.
_PIECE = re.compile(r"[ -/:-@\[-`{-~]?[A-Za-z]+|[0-9]{1,3}|[!-/:-@\[-`{-~]+|[^\0-\x7f]{1,4}")
_SMALLEST_CUT = 512
_MOST_ATTEMPTS = 40
_SCHEMA = "schema"


class Disconnected(ModelError):
    """Trying again at once may help."""


def silent_for(seconds: float) -> ModelError:
    return ModelError(
        f"The model sent nothing for {seconds:g} s. If it is only slow, raise "
        "PREMERGE_MODEL_TIMEOUT.",
        public="The model did not answer in time.",
        passing=True,
    )


class LanguageModel(ABC):
    """Every prompt and every reply passes through `reply`."""

    name: str
    window: int
    window_from: str
    """`set`, `server` or `assumed`."""
    silence_seconds: float
    key: str | None = None
    back_off: Sequence[float] = (0.2, 0.8, 2)
    login_advice: str
    name_advice: str
    _rejected: frozenset[str] = frozenset()
    _measured_at = -math.inf

    @property
    @abstractmethod
    def identity(self) -> str: ...

    @abstractmethod
    async def _measure(self) -> int | None: ...

    @abstractmethod
    async def _attempt(
        self,
        messages: Sequence[Message],
        tools: Sequence[Json],
        on_text: OnText,
        schema: Json | None,
        rejected: set[str],
    ) -> Reply:
        """One request. `rejected` names what this server will not take, and may be added to."""

    async def aclose(self) -> None:  # noqa: B027
        """Stop whatever was started for it."""

    @cached_property
    def _limit(self) -> RateLimit:
        return RateLimit()

    @cached_property
    def _measuring(self) -> asyncio.Lock:
        return asyncio.Lock()

    async def ready(self) -> None:
        """A server that did not tell is asked again after a while: it may have been down."""
        async with self._measuring:
            if self.window_from == "assumed" and time.monotonic() > self._measured_at + 300:
                if window := await self._measure():
                    self.window, self.window_from = window, "server"
                self._measured_at = time.monotonic()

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
            self._shrink(read)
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

    async def _ask(
        self,
        messages: Sequence[Message],
        tools: Sequence[Json],
        on_text: OnText,
        schema: Json | None,
    ) -> Reply:
        pauses, rejected, attempts, spoke = iter(self.back_off), {*self._rejected}, 0, False

        def heard(text: str) -> None:
            nonlocal spoke
            spoke = True
            if on_text:
                on_text(text)

        while True:
            await self._limit.wait()
            sent, schema = time.monotonic(), None if _SCHEMA in rejected else schema
            try:
                reply = await self._attempt(messages, tools, on_text and heard, schema, rejected)
            except (Refusal, ModelError) as error:
                if spoke or (attempts := attempts + 1) == _MOST_ATTEMPTS:
                    again = False
                elif not isinstance(error, Refusal):
                    again = isinstance(error, Disconnected) and await _paused(pauses)
                elif error.rate_limit:
                    again = self._limit.met(sent, error.retry_after)
                elif error.passing:
                    again = await _paused(pauses, error.retry_after)
                elif not (again := error.mended) and schema and error.malformed:
                    rejected.add(_SCHEMA)  # few servers say that the schema is what they refuse
                    again = True
                if not again:
                    raise self._explained(error, partial=spoke) from None
            else:
                self._rejected |= rejected  # only what proved to help is remembered
                self._limit.answered()
                return reply

    def _explained(self, error: Refusal | ModelError, *, partial: bool) -> ModelError:
        if isinstance(error, Refusal):
            self._shrink(error.window or self.window)
            advice = {401: self.login_advice, 403: self.login_advice, 404: self.name_advice}
            error = error.explained(self.name, self.key, advice.get(error.status))
        more = " The answer is incomplete." if partial else ""
        message = redact(str(error), self.key) + more
        return type(error)(message, public=error.public + more, passing=error.passing)

    def _shrink(self, window: int) -> None:
        if window < self.window:
            self.window, self.window_from = window, "server"


async def _paused(pauses: Iterator[float], asked: float | None = None) -> bool:
    """Wait before another attempt, if one is left and worth the wait."""
    if (pause := next(pauses, None)) is None or (asked or 0) > LONGEST_WAIT:
        return False
    await asyncio.sleep(pause * random.uniform(0.75, 1.25) if asked is None else asked)
    return True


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
    # Some proxies count four bytes as a token, which can be fewer than the pieces.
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
