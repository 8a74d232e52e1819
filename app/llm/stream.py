"""Reading one HTTP response from a model into a reply."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing

import httpx
import orjson
from httpx_sse import EventSource

from app.llm.refusals import Refusal
from app.llm.reply import Decoder, Reply, ToolCall
from skills.core.bounded import Bounded
from skills.core.model import ModelError, NoToolCalls

MAX_STREAM_BYTES = 64 << 20
COMMENTS_FACTOR = 10
"""Comments alone keep a stream open for this many times as long as silence does."""
_PAUSE_SECONDS = 0.05
_BACKLOG_BYTES = 8192

_TAG = "<tool_call>"
_BLOCK = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)


class _Body(Bounded):
    """Keeps the deadline ahead while the server shows life, and reads in batches with `pause`."""

    def __init__(self, response: httpx.Response, silence: asyncio.Timeout, seconds: float) -> None:
        endless = ModelError("The model's answer did not end, so it was stopped at 64 MB.")
        super().__init__(response, MAX_STREAM_BYTES, endless)
        self._silence, self._seconds = silence, seconds
        self.pause = False
        """Waking for each token is the main cost of a stream."""
        self.had_data = False

    async def __aiter__(self) -> AsyncIterator[bytes]:
        clock, silence, seconds = asyncio.get_running_loop().time, self._silence, self._seconds
        last_data = clock()
        async for block in super().__aiter__():
            self.had_data = False
            yield block
            now = clock()
            last_data = now if self.had_data else last_data
            deadline = min(now + seconds, last_data + seconds * COMMENTS_FACTOR)
            if deadline - (silence.when() or 0) > seconds / 20 and not silence.expired():
                silence.reschedule(deadline)  # in steps, since a new timer per token is costly
            if self.pause and len(block) < _BACKLOG_BYTES:
                await asyncio.sleep(_PAUSE_SECONDS)


class Reader:
    """One attempt."""

    def __init__(
        self, decoder: Decoder, on_text: Callable[[str], None] | None, *, batch: bool, tools: bool
    ) -> None:
        self._decoder, self._on_text, self._batch = decoder, on_text, batch
        self._leaks = LeakFilter() if tools else None
        self._parts: list[str] = []

    async def read(
        self, response: httpx.Response, silence: asyncio.Timeout, seconds: float
    ) -> Reply:
        body = response.stream = _Body(response, silence, seconds)
        if response.status_code != 200:
            raise _refusal(response, await response.aread())
        if "text/event-stream" not in response.headers.get("content-type", ""):
            self._feed(await response.aread())
            return self._finish(ended=True)
        async with aclosing(EventSource(response).aiter_sse()) as events:
            async for event in events:
                if (data := event.data) == "[DONE]":
                    return self._finish(ended=True)
                if data:
                    body.had_data = True
                    self._feed(data)
                    body.pause = self._batch and bool(self._parts) and not self._decoder.ended
        return self._finish(ended=self._decoder.ended)

    def _feed(self, data: str | bytes) -> None:
        try:
            text = self._decoder.feed(orjson.loads(data))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(
                f"The model server sent something unreadable: {data[:80]!r}. "
                "Check that PREMERGE_MODEL_URL is an OpenAI-compatible URL ending in /v1.",
                public="The model's answer could not be read.",
            ) from None
        self._say(self._leaks.feed(text) if self._leaks and text else text)

    def _say(self, text: str) -> None:
        if text:
            self._parts.append(text)
            if self._on_text:
                self._on_text(text)

    def _finish(self, *, ended: bool) -> Reply:
        if not ended:
            raise httpx.ReadError("the stream ended early")
        reply = self._decoder.reply()
        if self._leaks and not reply.cut_short:
            text, leaked = self._leaks.finish()
            self._say(text)
            reply.calls = reply.calls or leaked
        reply.text = "".join(self._parts)
        reply.give_ids()
        return reply


def _refusal(response: httpx.Response, content: bytes) -> Refusal:
    try:
        body = orjson.loads(content)
    except ValueError:
        body = content[:300].decode(errors="replace")
    return Refusal(body, response.status_code, response.headers)


class LeakFilter:
    """Passes text on at once, except from a `<tool_call>` that begins a line."""

    def __init__(self) -> None:
        self._held = ""
        self._at_line_start = True

    def feed(self, text: str) -> str:
        if self._held.startswith(_TAG):
            self._held += text
            return ""
        text, self._held = self._held + text, ""
        if "<" in text:
            lines = ("\n" if self._at_line_start else " ") + text
            start = lines.find(f"\n{_TAG}")
            if start < 0 and _TAG.startswith(lines[lines.rfind("\n") + 1 :]):
                start = lines.rfind("\n")
            if start >= 0:
                text, self._held = text[:start], text[start:]
        if text:
            self._at_line_start = text[-1] == "\n"
        return text

    def finish(self) -> tuple[str, list[ToolCall]]:
        """What was held back: as text if it was only prose, else as calls."""
        if not re.match(rf"{_TAG}\s*(?:[\[{{]|<function)", self._held):
            return self._held, []
        try:
            blocks = [orjson.loads(block) for block in _BLOCK.findall(self._held)]
            found = [call for b in blocks for call in (b if isinstance(b, list) else [b])]
            calls = [ToolCall.of(call) for call in found]
        except (ValueError, AttributeError):
            raise NoToolCalls(
                "The model wrote a tool call as text that cannot be read. Check the server's "
                "tool-call parser or chat template."
            ) from None
        return _BLOCK.sub("", self._held).rstrip(), calls
