"""A model behind an OpenAI-compatible URL. The HTTP stack is imported on the first call."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from app.llm import chat, responses
from app.llm.reply import ProviderError, Reply
from skills.core.host import Host
from skills.core.model import Completion, Message, ModelError, Usage
from skills.core.paging import Json, clip, estimate_tokens, to_json
from skills.core.secrets import redact

if TYPE_CHECKING:
    from app.llm.stream import Reader

log = logging.getLogger("premerge.model")

_BACK_OFF_SECONDS = (0.2, 0.8, 2)
_LONGEST_WAIT = 30
# Fields that we can do without, and the words with which a server rejects each.
_OPTIONAL = {"stream_options": ("stream_options",), "include": ("encrypted", "'include'")}
_CUT_SHORT = {
    "length": "it reached its length limit",
    "content_filter": "the provider's content filter stopped it",
}


class _Disconnected(ModelError):
    pass


@dataclass
class ChatModel:
    host: Host
    url: str
    name: str
    window: int
    key: str | None = field(default=None, repr=False)
    api: str = "chat"
    silence_seconds: float = 120
    max_tokens: int | None = None
    max_tokens_field: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    _rejected: set[str] = field(default_factory=set)

    async def complete(self, messages: Sequence[Message]) -> Completion:
        reply = await self.reply(messages)
        return Completion(reply.text, reply.usage or Usage())

    async def reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[Json] = (),
        on_text: Callable[[str], None] | None = None,
    ) -> Reply:
        """The whole reply, or `ModelError`. Nothing is retried once `on_text` has had text."""
        from app.llm.stream import Reader

        started, pauses = time.perf_counter(), iter(_BACK_OFF_SECONDS)
        while True:
            path, body, decoder = self._request(messages, tools)
            reader = Reader(decoder, on_text, batch=self.host.serving, tools=bool(tools))
            content = to_json(body)
            try:
                reply = await self._attempt(path, content, reader)
                break
            except ModelError as error:
                if not reader.spoke and self._adapt(error, path, body):
                    continue
                wait = None if reader.spoke else _wait_before_retry(error, next(pauses, None))
                if wait is None:
                    raise self._explained(error, partial=reader.spoke) from None
                await asyncio.sleep(wait)
        estimated = Usage(estimate_tokens(len(content)), estimate_tokens(len(reply.text)))
        self._check(reply, estimated.input_tokens)
        usage = reply.usage = reply.usage or estimated
        ms = round((time.perf_counter() - started) * 1000)
        log.info("model", extra={"model": self.name, "ms": ms, **vars(usage)})
        return reply

    def _request(
        self, messages: Sequence[Message], tools: Sequence[Json]
    ) -> tuple[str, Json, chat.Decoder | responses.Decoder]:
        wire = responses if self.api == "responses" else chat
        body = {"model": self.name, "stream": True, **wire.request(messages, tools)}
        if self.max_tokens:
            body[self.max_tokens_field or wire.MAX_TOKENS_FIELD] = self.max_tokens
        kept = {name: value for name, value in body.items() if name not in self._rejected}
        return wire.PATH, kept, wire.Decoder()

    async def _attempt(self, path: str, content: bytes, reader: "Reader") -> Reply:
        headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        request = self.host.http.stream(
            "POST", self.url + path, content=content, headers={**headers, **self.headers},
            timeout=(10, None, None, None),
        )  # fmt: skip
        try:
            async with asyncio.timeout(self.silence_seconds) as silence, request as response:
                return await reader.read(response, _postponer(silence, self.silence_seconds))
        except ModelError:
            raise
        except TimeoutError:
            raise ModelError(
                f"The model sent nothing for {self.silence_seconds:g} s. If it is only slow, "
                "raise PREMERGE_MODEL_TIMEOUT."
            ) from None
        except Exception as error:  # the aiohttp transport lets some of its own errors through
            raise _Disconnected(
                f"The connection to the model at {self.url} failed: "
                f"{str(error).rstrip('.') or type(error).__name__}."
            ) from None

    def _adapt(self, error: ModelError, path: str, body: Json) -> bool:
        """Learn from a refusal that says how to ask instead. Returns whether to ask again."""
        if not isinstance(error, ProviderError) or error.status not in (400, 404, 422):
            return False
        if path == chat.PATH and error.mentions("unsupported_api_for_model", "v1/responses"):
            self.api = "responses"
            return True
        rejected = {n for n, words in _OPTIONAL.items() if n in body and error.mentions(*words)}
        self._rejected |= rejected
        return bool(rejected)

    def _explained(self, error: ModelError, *, partial: bool) -> ModelError:
        text = clip(redact(str(error), self.key), 1000)
        if isinstance(error, ProviderError):
            status = f" (HTTP {error.status})" if error.status else ""
            text = f"The model {self.name} failed{status}: {text.rstrip('.')}.{_advice(error)}"
        incomplete = " The answer is incomplete." if partial else ""
        return ModelError(text + incomplete)

    def _check(self, reply: Reply, sent_tokens: int) -> None:
        # A server that truncates silently reports a prompt of exactly its window.
        read = reply.usage.input_tokens if reply.usage else 0
        window_sized = read >= 512 and read & (read - 1) == 0
        if read == self.window or (window_sized and sent_tokens > read * 1.25):
            raise ModelError(
                f"The server cut the prompt to {read} tokens, so the answer cannot be trusted. "
                f"Give the server a larger window, or set PREMERGE_MODEL_CONTEXT to {read} or less."
            )
        if reply.cut_short:
            why = _CUT_SHORT.get(reply.cut_short, "the provider reported an error")
            raise ModelError(f"The model's answer is incomplete: {why}.")
        if not reply.calls and not reply.text.strip():
            raise ModelError("The model gave an empty answer. Ask again, perhaps in other words.")


def _postponer(silence: asyncio.Timeout, seconds: float) -> Callable[[], None]:
    """Moves the deadline on each sign of life, in steps: a new timer per token is costly."""
    clock, step = asyncio.get_running_loop().time, seconds / 20

    def postpone() -> None:
        if (silence.when() or 0) - clock() < seconds - step and not silence.expired():
            silence.reschedule(clock() + seconds)

    return postpone


def _wait_before_retry(error: ModelError, pause: float | None) -> float | None:
    if isinstance(error, ProviderError):
        if pause is None or not error.passing:
            return None
        if error.retry_after is not None:
            return error.retry_after if error.retry_after <= _LONGEST_WAIT else None
    elif pause is None or not isinstance(error, _Disconnected):
        return None
    return pause * random.uniform(0.75, 1.25)


def _advice(error: ProviderError) -> str:
    if error.mentions("context_length", "context size", "context length", "context window"):
        window = size if isinstance(size := error.detail.get("n_ctx"), int) else "its real window"
        return f" Set PREMERGE_MODEL_CONTEXT to {window}."
    if error.status in (401, 403):
        return " Check PREMERGE_MODEL_KEY."
    if error.status == 404:
        return " Check PREMERGE_MODEL, and that PREMERGE_MODEL_URL ends in /v1."
    return f" Try again in {error.retry_after:.0f} s." if error.retry_after else ""
