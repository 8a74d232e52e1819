"""GitHub's REST API, acting for one caller."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import urlencode

from cachetools import LRUCache

from skills.core.caches import sized_cache
from skills.core.host import Host
from skills.core.secrets import redact
from skills.errors import SkillError

if TYPE_CHECKING:
    import httpx

API_VERSION = "2022-11-28"
REQUEST_SECONDS = 30
_LONGEST_WAIT = 10
_ATTEMPTS = 3
_CACHE_BYTES = 16 << 20
MAX_ANSWER_BYTES = 32 << 20
MAX_PAGES = 300
_CHECK_URL = "Check PREMERGE_GITHUB_API_URL and any proxy."
_UNSURE = " The change may have been made: look first."


class GitHubError(SkillError):
    """`status` is 0 if no answer came. `retry_after` is in seconds, and set for rate limits."""

    def __init__(self, message: str, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class _Dropped(GitHubError):
    """The connection broke, as one that was kept open may at any time."""


@dataclass(frozen=True)
class _Page:
    content: bytes
    next_url: str | None
    etag: str | None


def _etags(host: Host) -> LRUCache[Hashable, _Page]:
    """Answers by token and URL. Each is revalidated before use, so access is always checked."""
    return sized_cache(_CACHE_BYTES, lambda page: len(page.content) + 1024)


@dataclass(frozen=True)
class GitHub:
    host: Host
    api_url: str = "https://api.github.com"
    web_url: str = "https://github.com"
    token: str | None = field(default=None, repr=False)

    async def get(self, path: str, **params: str | int) -> Any:
        return _decode((await self._get(self._url(path, params))).content, "GET", path)

    async def items(self, path: str, **params: str | int) -> AsyncIterator[Any]:
        """Every item of a list, following the `Link` header."""
        url: str | None = self._url(path, {"per_page": 100, **params})
        seen: set[str] = set()
        while url:
            if url in seen or len(seen) == MAX_PAGES:
                raise GitHubError(f"GitHub's list {path} did not end after {len(seen)} pages.")
            seen.add(url)
            page = await self._get(url)
            for item in _decode(page.content, "GET", path):
                yield item
            url = page.next_url

    async def send(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """A write. It is repeated only where GitHub said that it did nothing."""
        response = await self._request(method, self._url(path, {}), body=body)
        return _decode(response.content or b"null", method, path)

    def _url(self, path: str, params: Mapping[str, str | int]) -> str:
        return f"{self.api_url}{path}" + (f"?{urlencode(params)}" if params else "")

    async def _get(self, url: str) -> _Page:
        etags, key = self.host.shared(_etags), (self.token, url)
        known = etags.get(key)
        response = await self._request("GET", url, etag=known.etag if known else None)
        if known and response.status_code == 304:
            return known
        following = response.links.get("next", {}).get("url")
        page = _Page(response.content, following, response.headers.get("etag"))
        if page.etag:
            etags[key] = page
        return page

    async def _request(
        self, method: str, url: str, body: Mapping[str, Any] | None = None, etag: str | None = None
    ) -> "httpx.Response":
        failures = 0
        for _ in range(_ATTEMPTS + 5):
            try:
                response = await self._once(method, url, body, etag)
                if response.next_request:  # renamed or transferred
                    url = str(response.next_request.url)
                    continue
                if response.status_code < 400:
                    return response
                raise self._explain(response)
            except GitHubError as error:
                failures += 1
                hiccup = isinstance(error, _Dropped) or error.status in (500, 502, 503, 504)
                passing = method == "GET" and hiccup
                wait = 0.25 * failures if passing else error.retry_after
                if wait is None or wait > _LONGEST_WAIT or failures == _ATTEMPTS:
                    raise
                await asyncio.sleep(wait)
        raise GitHubError("GitHub redirected too many times.")

    async def _once(
        self, method: str, url: str, body: Mapping[str, Any] | None, etag: str | None
    ) -> "httpx.Response":
        import httpx

        from skills.core.bounded import Bounded

        if not url.startswith(f"{self.api_url}/"):
            raise GitHubError("GitHub pointed to another host. The token was not sent there.")
        headers = {
            "Accept": "application/vnd.github+json",
            "User-Agent": "premerge",
            "X-GitHub-Api-Version": API_VERSION,
        }
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        if etag:
            headers["If-None-Match"] = etag
        try:
            request = self.host.http.stream(method, url, headers=headers, json=body)
            async with asyncio.timeout(REQUEST_SECONDS), request as response:
                too_long = GitHubError(f"its answer was over {MAX_ANSWER_BYTES >> 20} MB")
                response.stream = Bounded(response, MAX_ANSWER_BYTES, too_long)
                await response.aread()
                return response
        except Exception as error:  # the aiohttp transport lets some of its own errors through
            slow = isinstance(error, TimeoutError | httpx.TimeoutException)
            why = "it did not answer in time" if slow else redact(str(error), self.token)
            lasting = slow or isinstance(error, GitHubError | httpx.ConnectError)
            raise (GitHubError if lasting else _Dropped)(
                f"Could not reach GitHub at {redact(self.api_url)}: "
                f"{why.rstrip('.') or type(error).__name__}.{(_UNSURE if method != 'GET' else '')}"
            ) from None

    def _explain(self, response: "httpx.Response") -> GitHubError:
        status, said = response.status_code, redact(_message(response), self.token)
        if (wait := _rate_limit_wait(response, said)) is not None:
            more = "" if self.token else " Set GITHUB_TOKEN for a higher limit."
            text = f"GitHub's rate limit is reached. Try again in {wait:.0f} s.{more}"
            return GitHubError(text, status, wait)
        what = response.url.path.partition("/repos/")[2] or response.url.path
        private = "this token cannot see it" if self.token else "it is private: set GITHUB_TOKEN"
        advice = {
            401: "GitHub rejected the token: it is missing, wrong or expired.",
            403: f"GitHub does not allow this token to do that ({what}): {said}",
            404: f"GitHub has no {what}, or {private}.",
            410: f"{what} is gone from GitHub: {said}",
        }
        unsure = _UNSURE if status >= 500 and response.request.method != "GET" else ""
        return GitHubError(advice.get(status, f"GitHub answered {status}: {said}{unsure}"), status)


class _Fields(dict[str, Any]):
    def __missing__(self, name: str) -> NoReturn:
        raise GitHubError(f"GitHub's answer lacks the field {name!r}. {_CHECK_URL}")


def _decode(content: bytes, method: str, path: str) -> Any:
    from skills.github.shapes import fault_in

    try:
        answer = json.loads(content, object_hook=_Fields)
    except (ValueError, RecursionError):
        problem = "not JSON"
    else:
        if (fault := fault_in(answer, method, path)) is None:
            return answer
        problem = f"not what GitHub sends ({fault})"
    raise GitHubError(
        f"GitHub's answer was {problem}. {_CHECK_URL}{(_UNSURE if method != 'GET' else '')}"
    )


def _message(response: "httpx.Response") -> str:
    try:
        body = response.json()
        details = [
            item if isinstance(item, str) else item.get("message") or json.dumps(item)
            for item in body.get("errors") or []
        ]
        return "; ".join([body["message"], *details])
    except (ValueError, KeyError, TypeError, AttributeError):
        return response.reason_phrase


def _rate_limit_wait(response: "httpx.Response", message: str) -> float | None:
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if (after := headers.get("retry-after", "")).isdecimal():
        return float(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    return 60 if response.status_code == 429 or "rate limit" in message.lower() else None
