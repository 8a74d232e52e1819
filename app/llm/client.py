"""A model behind an OpenAI-compatible URL. The HTTP stack is imported on the first call."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from app.llm import chat, responses
from app.llm.base import Disconnected, LanguageModel, OnText, silent_for
from app.llm.refusals import Refusal
from app.llm.reply import Reply
from app.llm.server import Server
from skills.core.caches import digest
from skills.core.host import Host
from skills.core.model import Message, ModelError
from skills.core.paging import Json, to_json

# Fields of a request or a message that we can do without, and the words that reject each.
_OPTIONAL = {
    "stream_options": ("stream_options",),
    "include": ("encrypted", "'include'"),
    "phase": ("phase",),
    **dict.fromkeys(chat.REASONING, ("reasoning",)),
}
_WANTED = ("missing", "must be passed", "required")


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
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    window_from: str = "set"

    login_advice = "Check PREMERGE_MODEL_KEY."
    name_advice = "Check PREMERGE_MODEL, and that PREMERGE_MODEL_URL ends in /v1."

    @property
    def identity(self) -> str:
        return digest(self.url, self.name)

    @property
    def server(self) -> Server:
        bearer = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return Server(self.host, self.url, {**bearer, **self.headers})

    async def _measure(self) -> int | None:
        return await self.server.window(self.name)

    async def _attempt(
        self,
        messages: Sequence[Message],
        tools: Sequence[Json],
        on_text: OnText,
        schema: Json | None,
        rejected: set[str],
    ) -> Reply:
        from app.llm.stream import Pace, Reader

        server, wire = self.server, responses if self.api == "responses" else chat
        body = {"model": self.name, "stream": True}
        body |= wire.request(messages, tools, schema, rejected)
        if self.max_tokens:
            body[self.max_tokens_field or wire.MAX_TOKENS_FIELD] = self.max_tokens
        pace = self.host.shared(Pace)
        reader = Reader(
            wire.Decoder(), on_text, pace if self.host.serving else None, tools=bool(tools)
        )
        headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
        request = self.host.http.stream(
            "POST", server.address(wire.PATH), content=to_json(body),
            headers={**headers, **server.headers}, timeout=(10, None, None, None),
        )  # fmt: skip
        pace.calls += 1
        try:
            async with asyncio.timeout(self.silence_seconds) as silence, request as response:
                return await reader.read(response, silence, self.silence_seconds)
        except Refusal as refusal:
            refusal.mended = self._adapt(refusal, body, rejected)
            raise
        except ModelError:
            raise
        except TimeoutError:
            raise silent_for(self.silence_seconds) from None
        except Exception as error:  # the aiohttp transport lets some of its own errors through
            raise Disconnected(
                f"The connection to the model at {self.url.partition('?')[0]} failed: "
                f"{str(error).rstrip('.') or type(error).__name__}.",
                public="The model could not be reached.",
                passing=True,
            ) from None
        finally:
            pace.calls -= 1

    def _adapt(self, error: Refusal, body: Json, rejected: set[str]) -> bool:
        """Learn from a refusal that says how to ask instead."""
        if error.status not in (400, 404, 422) or error.too_long:
            return False
        if "messages" in body and error.mentions("unsupported_api_for_model", "v1/responses"):
            self.api = "responses"
            return True
        sent = {*body}.union(*body.get("messages", ()), *body.get("input", ()))
        if "messages" in body and "reasoning_content" in error.said and error.mentions(*_WANTED):
            named = {chat.NO_REASONING} - rejected
        else:
            named = {name for name in sent & {*_OPTIONAL} if error.mentions(*_OPTIONAL[name])}
        rejected |= named
        return bool(named)
