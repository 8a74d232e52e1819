"""What all callers in one process share."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from skills.core.workers import Workers

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")


class Host:
    def __init__(self, home: Path, *, serving: bool = False) -> None:
        """`serving`: other requests share the event loop, so heavy work must leave it."""
        self.home = home
        self.serving = serving
        self.workers = Workers(isolate=serving)
        self._shared: dict[Callable[[Host], Any], Any] = {}

    def shared(self, make: Callable[["Host"], T]) -> T:
        """The one `make(host)` of this process: a cache, say. `close()` is called if it has one."""
        if make not in self._shared:
            self._shared[make] = make(self)
        made: T = self._shared[make]
        return made

    def folder(self, name: str) -> Path:
        """A private folder in PREMERGE_HOME."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self.home / name
        path.mkdir(mode=0o700, exist_ok=True)
        return path

    @cached_property
    def http(self) -> "httpx.AsyncClient":
        """One connection pool. It keeps no cookies, since callers share it."""
        from http.cookiejar import CookieJar, DefaultCookiePolicy

        import httpx

        client = httpx.AsyncClient
        if self.serving:  # half the CPU per streamed chunk, for 100 ms more at start
            from httpx_aiohttp import HttpxAiohttpClient

            client = HttpxAiohttpClient
        return client(
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=100),
            timeout=httpx.Timeout(30, connect=10),
            # A model on this machine is never reached through HTTP_PROXY.
            mounts=dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]")),
        )

    async def aclose(self) -> None:
        await self.workers.aclose()
        if "http" in self.__dict__:
            await self.http.aclose()
        for made in self._shared.values():
            if close := getattr(made, "close", None):
                close()
