"""GitHub's REST and GraphQL APIs, acting for one caller."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import urlencode

from cachetools import LRUCache

from skills.core.caches import sized_cache
from skills.core.host import Host
from skills.core.secrets import mask_all, redact
from skills.errors import SkillError
from skills.github.sign_in import SET_TOKEN, gh_token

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
_GRAPHQL_STATUS = {"NOT_FOUND": 404, "FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403}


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
    ask_gh: bool = False
    """With no `token`, use the one that `gh` holds for this host. For the owner alone."""

    async def credential(self) -> str | None:
        """The token that requests carry."""
        return self.token or (await gh_token(self.host, self.web_url) if self.ask_gh else None)

    async def get(self, path: str, **params: str | int) -> Any:
        return _decode((await self._get(self._url(path, params))).content, "GET", path)

    async def items(self, path: str, key: str = "", /, **params: str | int) -> AsyncIterator[Any]:
        """Every item of a list, following the `Link` header. `key` names a list in an object."""
        url: str | None = self._url(path, {"per_page": 100, **params})
        seen: set[str] = set()
        while url:
            if url in seen or len(seen) == MAX_PAGES:
                raise GitHubError(f"GitHub's list {path} did not end after {len(seen)} pages.")
            seen.add(url)
            page = await self._get(url)
            answer = _decode(page.content, "GET", path)
            for item in answer[key] if key else answer:
                yield item
            url = page.next_url

    async def send(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """A write, with secrets masked. It is repeated only if GitHub says that it did nothing."""
        body = body if path.startswith("/app") else mask_all(body)  # an App's own settings
        response = await self._request(method, self._url(path, {}), body, writes=True)
        return _decode(response.content or b"null", method, path, writes=True)

    async def graphql(self, query: str, /, **variables: Any) -> Any:
        """The `data` of a query or mutation. GitHub answers none without a token."""
        writes = query.lstrip().startswith("mutation")
        body = {"query": query, "variables": mask_all(variables) if writes else variables}
        response = await self._request("POST", self._graphql_url, body, writes=writes)
        answer = _decode(response.content, "POST", "/graphql", writes=writes)
        if errors := answer.get("errors"):
            said = redact("; ".join(error["message"] for error in errors), await self.credential())
            kind = errors[0].get("type") or ""
            if kind.startswith("RATE_LIMIT") or _too_fast(said):
                raise _rate_limited(429, _asked_wait(response) or 60, signed_in=True)
            raise GitHubError(f"GitHub refused: {said}", _GRAPHQL_STATUS.get(kind, 422))
        return answer["data"]

    async def download(self, path: str, keep: int) -> tuple[bytes, bool]:
        """The last `keep` bytes of a file that GitHub links to, and whether that is all of it.

        The link leads to another host and is its own credential, so it gets no token.
        """
        response = await self._request("GET", self._url(path, {}), leave=True)
        if response.next_request is None:
            return response.content[-keep:], len(response.content) <= keep
        link, data, size = response.next_request.url, bytearray(), 0
        if self.api_url.startswith("https:") and link.scheme != "https":
            raise GitHubError("GitHub's link to the file is not HTTPS, so it was not followed.")
        with _reaching(f"the file on {link.host}", link.query.decode(), writes=False):
            async with asyncio.timeout(REQUEST_SECONDS), self.host.http.stream("GET", link) as file:
                if file.status_code != 200:
                    raise GitHubError(f"it answered {file.status_code}")
                async for block in file.aiter_bytes():
                    size += len(block)
                    data += block
                    del data[:-keep]
        return bytes(data), size <= keep

    @property
    def _graphql_url(self) -> str:
        return f"{self.api_url.removesuffix('/v3')}/graphql"

    def _url(self, path: str, params: Mapping[str, str | int]) -> str:
        return f"{self.api_url}{path}" + (f"?{urlencode(params)}" if params else "")

    def _is_api(self, url: str) -> bool:
        return url.startswith(f"{self.api_url}/") or url == self._graphql_url

    async def _get(self, url: str) -> _Page:
        etags, key = self.host.shared(_etags), (await self.credential(), url)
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
        self,
        method: str,
        url: str,
        body: Mapping[str, Any] | None = None,
        *,
        etag: str | None = None,
        writes: bool = False,
        leave: bool = False,
    ) -> "httpx.Response":
        """With `leave`, a redirect to another host is the answer, and not a fault."""
        token, failures = await self.credential(), 0
        headers = {
            "Accept": "application/vnd.github+json",
            "User-Agent": "premerge",
            "X-GitHub-Api-Version": API_VERSION,
            **({"Authorization": f"Bearer {token}"} if token else {}),
            **({"If-None-Match": etag} if etag else {}),
        }
        for _ in range(_ATTEMPTS + 5):
            if not self._is_api(url):
                raise GitHubError("GitHub pointed to another host. The token was not sent there.")
            try:
                with _reaching(f"GitHub at {redact(self.api_url)}", token, writes=writes):
                    response = await self._once(method, url, headers, body)
                if response.next_request:  # renamed or transferred
                    url = str(response.next_request.url)
                    if self._is_api(url) or not leave:
                        continue
                if response.status_code < 400:
                    return response
                raise _explain(response, token, writes)
            except GitHubError as error:
                failures += 1
                hiccup = isinstance(error, _Dropped) or error.status in (500, 502, 503, 504)
                wait = 0.25 * failures if hiccup and not writes else error.retry_after
                if wait is None or wait > _LONGEST_WAIT or failures == _ATTEMPTS:
                    raise
                await asyncio.sleep(wait)
        raise GitHubError("GitHub redirected too many times.")

    async def _once(
        self, method: str, url: str, headers: dict[str, str], body: Mapping[str, Any] | None
    ) -> "httpx.Response":
        from skills.core.bounded import Bounded

        request = self.host.http.stream(method, url, headers=headers, json=body)
        async with asyncio.timeout(REQUEST_SECONDS), request as response:
            too_long = GitHubError(f"its answer was over {MAX_ANSWER_BYTES >> 20} MB")
            response.stream = Bounded(response, MAX_ANSWER_BYTES, too_long)
            await response.aread()
            return response


@contextlib.contextmanager
def _reaching(place: str, secret: str | None, *, writes: bool) -> Iterator[None]:
    import httpx

    try:
        yield
    except Exception as error:  # the aiohttp transport lets some of its own errors through
        slow = isinstance(error, TimeoutError | httpx.TimeoutException)
        why = "it did not answer in time" if slow else redact(str(error), secret)
        lasting = slow or isinstance(error, GitHubError | httpx.ConnectError)
        raise (GitHubError if lasting else _Dropped)(
            f"Could not reach {place}: {why.rstrip('.') or type(error).__name__}."
            f"{_UNSURE if writes else ''}"
        ) from None


def _explain(response: "httpx.Response", token: str | None, writes: bool) -> GitHubError:
    status, said = response.status_code, redact(_message(response), token)
    if status in (403, 429) and (wait := _asked_wait(response)) is not None:
        return _rate_limited(status, wait, signed_in=bool(token))
    if status == 429 or (status in (403, 422) and _too_fast(said)):
        return _rate_limited(status, 60, signed_in=bool(token))
    what = response.url.path.partition("/repos/")[2] or response.url.path
    private = "this token cannot see it." if token else f"it is private. {SET_TOKEN}"
    advice = {
        401: "GitHub rejected the token: it is missing, wrong or expired.",
        403: f"GitHub does not allow this token to do that ({what}): {said}",
        404: f"GitHub has no {what}, or {private}",
        410: f"{what} is gone from GitHub: {said}",
    }
    unsure = _UNSURE if status >= 500 and writes else ""
    return GitHubError(advice.get(status, f"GitHub answered {status}: {said}{unsure}"), status)


class _Fields(dict[str, Any]):
    def __missing__(self, name: str) -> NoReturn:
        raise GitHubError(f"GitHub's answer lacks the field {name!r}. {_CHECK_URL}")


def _decode(content: bytes, method: str, path: str, *, writes: bool = False) -> Any:
    from skills.github.shapes import fault_in

    try:
        answer = json.loads(content, object_hook=_Fields)
    except (ValueError, RecursionError):
        problem = "not JSON"
    else:
        if (fault := fault_in(answer, method, path)) is None:
            return answer
        problem = f"not what GitHub sends ({fault})"
    raise GitHubError(f"GitHub's answer was {problem}. {_CHECK_URL}{_UNSURE if writes else ''}")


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


def _too_fast(message: str) -> bool:
    return any(sign in message.lower() for sign in ("rate limit", "submitted too quickly"))


def _asked_wait(response: "httpx.Response") -> float | None:
    headers = response.headers
    if (after := headers.get("retry-after", "")).isdecimal():
        return float(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    return None


def _rate_limited(status: int, wait: float, *, signed_in: bool) -> GitHubError:
    more = "" if signed_in else f" A token has a higher limit. {SET_TOKEN}"
    text = f"GitHub's rate limit is reached. Try again in {wait:.0f} s.{more}"
    return GitHubError(text, status, wait)
