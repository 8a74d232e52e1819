"""A limit on the size of another server's response."""

from collections.abc import AsyncIterator

import httpx


class Bounded(httpx.AsyncByteStream):
    """Put it in place of `response.stream`. Past `limit` bytes, reading raises `too_long`."""

    def __init__(self, response: httpx.Response, limit: int, too_long: Exception) -> None:
        assert isinstance(response.stream, httpx.AsyncByteStream)
        self._inner, self._room, self._too_long = response.stream, limit, too_long

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for block in self._inner:
            self._room -= len(block)
            if self._room < 0:
                raise self._too_long
            yield block

    async def aclose(self) -> None:
        await self._inner.aclose()
