"""Reading one HTTP response from a model into a reply."""

import asyncio
import re
from collections.abc import Callable
from typing import Any

import httpx
import orjson

from app.llm.refusals import Refusal
from app.llm.reply import Decoder, Reply, ToolCall
from skills.core.bounded import Bounded
from skills.core.host import Host
from skills.core.model import ModelError, NoToolCalls

MAX_STREAM_BYTES = 64 << 20
COMMENTS_FACTOR = 10
"""Comments alone keep a stream open for this many times as long as silence does."""
_BACKLOG_BYTES = 8192

_TAG = "<tool_call>"
_BLOCK = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)


class Pace:
    """A server relays text in batches, since each wake costs more than the text. The more calls it
    has under way, the larger the batches."""

    def __init__(self, _: Host) -> None:
        self.calls = 0

    async def pause(self, source: Any) -> None:
        """Meanwhile the bytes wait in the kernel, if `source` is aiohttp's response."""
        connection = getattr(source, "connection", None)
        if transport := connection and connection.transport:
            transport.pause_reading()
        try:
            await asyncio.sleep(min(max(self.calls / 150, 0.05), 0.2))
        finally:
            if transport and not transport.is_closing():
                transport.resume_reading()


class _Events:
    """The data of server-sent events, a block at a time: work for each token is a relay's cost."""

    def __init__(self) -> None:
        self._begun: list[bytes] = []
        self._data: list[bytes] = []
        self._after_return = False

    def feed(self, block: bytes) -> list[bytes]:
        self._begun.append(block.removeprefix(b"\n") if self._after_return else block)
        self._after_return = block.endswith(b"\r")
        if b"\n" not in block and b"\r" not in block:
            return []
        *lines, rest = (b"".join(self._begun) + b".").splitlines()
        self._begun, events = [rest[:-1]], []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif self._data and not line:
                events.append(b"\n".join(self._data).strip())
                self._data = []
        return events


class Reader:
    """One attempt."""

    def __init__(
        self,
        decoder: Decoder,
        on_text: Callable[[str], None] | None,
        pace: Pace | None,
        *,
        tools: bool,
    ) -> None:
        self._decoder, self._on_text, self._pace = decoder, on_text, pace
        self._leaks = LeakFilter() if tools else None
        self._parts: list[str] = []

    async def read(
        self, response: httpx.Response, silence: asyncio.Timeout, seconds: float
    ) -> Reply:
        """`silence` is kept `seconds` ahead while the server shows life."""
        endless = ModelError("The model's answer did not end, so it was stopped at 64 MB.")
        source = _aiohttp_response(response)
        response.stream = Bounded(response, MAX_STREAM_BYTES, endless)
        if response.status_code != 200:
            raise _refusal(response, await response.aread())
        if "text/event-stream" not in response.headers.get("content-type", ""):
            self._feed([await response.aread()])
            return self._finish(ended=True)
        clock, events = asyncio.get_running_loop().time, _Events()
        last_data = clock()
        async for block in response.aiter_bytes():
            if self._feed(arrived := events.feed(block)):
                return self._finish(ended=True)
            now = clock()
            last_data = now if arrived else last_data
            deadline = min(now + seconds, last_data + seconds * COMMENTS_FACTOR)
            if deadline - (silence.when() or 0) > seconds / 20 and not silence.expired():
                silence.reschedule(deadline)  # in steps, since a new timer each time is costly
            flowing = self._parts and not self._decoder.ended and len(block) < _BACKLOG_BYTES
            if self._pace and flowing:
                await self._pace.pause(source)
        return self._finish(ended=self._decoder.ended)

    def _feed(self, events: list[bytes]) -> bool:
        """Whether the stream is over."""
        pieces, feed = [], self._decoder.feed
        try:
            for data in filter(None, events):
                if data == b"[DONE]":
                    return True
                pieces.append(feed(orjson.loads(data)))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(
                f"The model server sent something unreadable: {data[:80]!r}. "
                "Check that PREMERGE_MODEL_URL is an OpenAI-compatible URL ending in /v1.",
                public="The model's answer could not be read.",
            ) from None
        finally:
            text = "".join(pieces)
            self._say(self._leaks.feed(text) if self._leaks and text else text)
        return False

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


def _aiohttp_response(response: httpx.Response) -> Any:
    """httpx has no way to stop reading a socket. Without this one, a relay only costs more."""
    return getattr(getattr(response.stream, "_stream", None), "_aiohttp_response", None)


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
