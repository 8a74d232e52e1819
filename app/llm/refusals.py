"""A server's errors: what each means, how long to wait, and how to word it."""

import asyncio
import logging
import random
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from skills.core.model import ModelError, NoToolCalls, PromptTooLong
from skills.core.paging import Json, clip
from skills.core.secrets import redact

log = logging.getLogger("premerge.model")

LONGEST_WAIT = 120
RATE_LIMIT_PAUSES = (1, 2, 4, 8, 16, 32)
"""Together they outlast a limit by the minute."""

_TOO_LONG = (
    "context_length", "context size", "context length", "context window", "prompt is too long",
    "maximum number of tokens", "max_prompt_tokens",
)  # fmt: skip
_NO_TOOLS = re.compile(r"support\w* (?:tool|function)|tool.{0,40}not supported|auto-tool-choice")
_WINDOW = re.compile(r"(?:'n_ctx': |maximum context length is |tokens > |the limit of )(\d{3,8})")
_DELAY = re.compile(r"(?:retrydelay': '|(?:retry|try again) (?:in|after) )(\d+(?:\.\d+)?) ?(m?s)")


class Refusal(Exception):
    """An error as the server reported it, in a response or in the middle of a stream."""

    def __init__(self, body: Any, status: int = 0, headers: Mapping[str, str] = {}) -> None:
        if isinstance(body, list) and body:  # Gemini
            body = body[0]
        if isinstance(body, dict):
            body = body.get("error") or body.get("detail") or body
        detail: Json = body if isinstance(body, dict) else {"message": body}
        super().__init__(str(detail.get("message") or body or "no reason given"))
        self.said = str(detail).lower()
        self.status = status or (code if isinstance(code := detail.get("code"), int) else 0)
        self.retry_after = _retry_after(headers, self.said)
        self.mended = False
        """It said how to ask instead, and the next request will."""

    def mentions(self, *phrases: str) -> bool:
        return any(phrase in self.said for phrase in phrases)

    @property
    def rate_limit(self) -> bool:
        limited = self.status == 429 or (not self.status and self.mentions("rate_limit"))
        return limited and self.passing

    @property
    def passing(self) -> bool:
        if self.mentions("insufficient_quota", "request too large") or self.too_long:
            return False
        if self.status:
            return self.status in (408, 429) or (self.status >= 500 and self.status != 501)
        return self.mentions("overloaded", "server_error", "rate_limit")

    @property
    def too_long(self) -> bool:
        return self.status == 413 or self.mentions(*_TOO_LONG)

    @property
    def malformed(self) -> bool:
        return self.status in (400, 422) and not self.too_long

    @property
    def window(self) -> int | None:
        """The real window, where a prompt was too long for it and the server names it."""
        named = _WINDOW.search(self.said) if self.too_long else None
        return int(named[1]) if named else None

    def explained(self, model: str, key: str | None, advice: str | None) -> ModelError:
        kind, why = ModelError, "refused the request"
        if self.too_long:
            kind, why = PromptTooLong, "found the prompt too long"
            advice = f"Set PREMERGE_MODEL_CONTEXT to {self.window or 'its real window'}."
        elif _NO_TOOLS.search(self.said):
            kind, why = NoToolCalls, "cannot call tools"
        elif self.passing:
            why = "is over its rate limit" if self.rate_limit else "is not available"
            advice = f"Try again in {self.retry_after:.0f} s." if self.retry_after else None
        status = f" (HTTP {self.status})" if self.status else ""
        said = clip(redact(str(self), key), 1000).rstrip(".")
        message = f"The model {model} failed{status}: {said}. {advice or ''}".strip()
        return kind(message, public=f"The model {why}.", passing=self.passing)


def _retry_after(headers: Mapping[str, str], said: str) -> float | None:
    """Seconds, from a header with a number or a date, or else from the error's own words."""
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        if (value := headers.get(name, "")).replace(".", "", 1).isdecimal():
            return float(value) / unit
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        delay = _DELAY.search(said)
        return float(delay[1]) / (1000 if delay[2] == "ms" else 1) if delay else None


class RateLimit:
    """One limit holds for all calls to a model, so they wait it out together."""

    def __init__(self) -> None:
        self._until = self._began = 0.0
        self._waits = 0
        """Since the last answer."""

    async def wait(self) -> None:
        while (left := self._until - time.monotonic()) > 0:
            await asyncio.sleep(left * random.uniform(1, 1.05))

    def answered(self) -> None:
        self._waits = 0

    def met(self, sent: float, asked: float | None) -> bool:
        """A request `sent` then was refused, with a wait `asked` for. Whether to go on trying."""
        now = time.monotonic()
        if asked and asked > LONGEST_WAIT:
            return False
        if sent < self._began:  # it was under way when the latest wait began
            self._until = max(self._until, now + (asked or 0))
            return True
        if now - self._until > LONGEST_WAIT:
            self._waits = 0
        if self._waits == len(RATE_LIMIT_PAUSES):
            return False
        pause = RATE_LIMIT_PAUSES[self._waits]
        seconds = pause if asked is None else max(asked, pause / 4)
        self._began, self._until, self._waits = now, now + seconds, self._waits + 1
        if seconds >= 5:
            log.warning("The model is over its rate limit. Waiting %.0f s.", seconds)
        return True
