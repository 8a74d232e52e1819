"""A model behind an OpenAI-compatible URL. The HTTP stack is imported on the first call."""

import asyncio
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from app.llm import chat, responses
from app.llm.base import LanguageModel, OnText
from app.llm.refusals import LONGEST_WAIT, RateLimit, Refusal
from app.llm.reply import Reply
from skills.core.caches import digest
from skills.core.host import Host
from skills.core.model import Message, ModelError
from skills.core.paging import Json, to_json
from skills.core.secrets import redact

if TYPE_CHECKING:
    from app.llm.stream import Reader

_BACK_OFF_SECONDS = (0.2, 0.8, 2)
_MOST_ATTEMPTS = 40
# Fields of a request or a message that we can do without, and the words that reject each.
_OPTIONAL = {
    "stream_options": ("stream_options",),
    "include": ("encrypted", "'include'"),
    "phase": ("phase",),
    **dict.fromkeys(chat.REASONING, ("reasoning",)),
}
_SCHEMA = "schema"


class _Disconnected(ModelError):
    pass


@dataclass
class ChatModel(LanguageModel):
    host: Host
    url: str
    name: str
    window: int
    key: str | None = field(default=None, repr=False)
    api: str = "chat"
    silence_seconds: float = 600
    max_tokens: int | None = None
    max_tokens_field: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    window_from: str = "set"
    """Or `assumed`, until the server is asked; then `server` if it told."""
    _rejected: set[str] = field(default_factory=set)
    _limit: RateLimit = field(default_factory=RateLimit)

    @property
    def identity(self) -> str:
        return digest(self.url, self.name)

    def address(self, path: str) -> str:
        base, mark, query = self.url.partition("?")
        return base.rstrip("/") + path + mark + query

    @property
    def credentials(self) -> dict[str, str]:
        return {**({"Authorization": f"Bearer {self.key}"} if self.key else {}), **self.headers}

    async def ready(self) -> None:
        pass

    async def _ask(
        self,
        messages: Sequence[Message],
        tools: Sequence[Json],
        on_text: OnText,
        schema: Json | None,
    ) -> Reply:
        from app.llm.stream import Reader

        pauses, attempts, rejected = iter(_BACK_OFF_SECONDS), 0, set(self._rejected)
        while True:
            await self._limit.wait()
            wire, sent = responses if self.api == "responses" else chat, time.monotonic()
            body = wire.request(messages, tools, None if _SCHEMA in rejected else schema, rejected)
            body = {"model": self.name, "stream": True, **body}
            if self.max_tokens:
                body[self.max_tokens_field or wire.MAX_TOKENS_FIELD] = self.max_tokens
            reader = Reader(wire.Decoder(), on_text, batch=self.host.serving, tools=bool(tools))
            try:
                reply = await self._attempt(wire.PATH, body, reader)
            except (Refusal, ModelError) as error:
                attempts += 1
                if reader.spoke or attempts == _MOST_ATTEMPTS:
                    again = False
                elif isinstance(error, Refusal) and error.rate_limit:
                    again = self._limit.met(sent, error.retry_after)
                elif isinstance(error, Refusal) and not error.passing:
                    again = self._adapt(error, body, rejected, schema=bool(schema))
                else:
                    again = await _paused(error, next(pauses, None))
                if not again:
                    raise self._explained(error, partial=reader.spoke) from None
            else:
                self._rejected |= rejected  # only what proved to help is remembered
                self._limit.answered()
                return reply

    async def _attempt(self, path: str, body: Json, reader: "Reader") -> Reply:
        headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
        request = self.host.http.stream(
            "POST", self.address(path), content=to_json(body), headers=headers | self.credentials,
            timeout=(10, None, None, None),
        )  # fmt: skip
        try:
            async with asyncio.timeout(self.silence_seconds) as silence, request as response:
                return await reader.read(response, silence, self.silence_seconds)
        except (Refusal, ModelError):
            raise
        except TimeoutError:
            raise ModelError(
                f"The model sent nothing for {self.silence_seconds:g} s. If it is only slow, "
                "raise PREMERGE_MODEL_TIMEOUT.",
                public="The model did not answer in time.",
                passing=True,
            ) from None
        except Exception as error:  # the aiohttp transport lets some of its own errors through
            raise _Disconnected(
                f"The connection to the model at {self.url.partition('?')[0]} failed: "
                f"{str(error).rstrip('.') or type(error).__name__}.",
                public="The model could not be reached.",
                passing=True,
            ) from None

    def _adapt(self, error: Refusal, body: Json, rejected: set[str], *, schema: bool) -> bool:
        """Learn from a refusal that says how to ask instead. Returns whether to ask again."""
        if error.status not in (400, 404, 422) or error.too_long:
            return False
        if "messages" in body and error.mentions("unsupported_api_for_model", "v1/responses"):
            self.api = "responses"
            return True
        sent = {*body}.union(*body.get("messages", ()), *body.get("input", ()))
        named = {name for name in sent & {*_OPTIONAL} if error.mentions(*_OPTIONAL[name])}
        if not named and schema and error.status != 404:  # few say that it is the schema
            named = {_SCHEMA} - rejected
        rejected |= named
        return bool(named)

    def _explained(self, error: Refusal | ModelError, *, partial: bool) -> ModelError:
        if isinstance(error, Refusal):
            self.window = min(self.window, error.window or self.window)
            error = error.explained(self.name, self.key)
        more = " The answer is incomplete." if partial else ""
        message = redact(str(error), self.key) + more
        return type(error)(message, public=error.public + more, passing=error.passing)


async def _paused(error: Refusal | ModelError, pause: float | None) -> bool:
    """Wait before another attempt, if one is worth making."""
    asked = error.retry_after if isinstance(error, Refusal) else None
    if pause is None or not isinstance(error, Refusal | _Disconnected):
        return False
    if asked and asked > LONGEST_WAIT:
        return False
    await asyncio.sleep(pause * random.uniform(0.75, 1.25) if asked is None else asked)
    return True
