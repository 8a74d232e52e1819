"""What the model said, kept on disk by content. It blocks, so use it from a thread."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any

import orjson
from diskcache import Cache, Timeout

from skills.core.caches import digest
from skills.core.host import Host
from skills.core.paging import Json, to_json

MAX_BYTES = 64 << 20
MAX_AGE_SECONDS = 30 * 24 * 3600
_FOLDER = "replies-3"  # the number is the format of the entries


class ReplyCache:
    def __init__(self, host: Host, scope: Iterable[object]) -> None:
        """Only a cache with the same `scope` sees these entries."""
        self._folder = host.folder("review") / _FOLDER
        self._scope = digest(*scope)
        self.fault: str | None = None
        """Set once the cache has failed. A review goes on without it."""

    def get(self, names: Iterable[str]) -> dict[str, Json]:
        found = {}
        try:
            with self._open() as cache, cache.transact():
                for name in names:
                    if value := cache.get(key := digest(self._scope, name)):
                        cache.touch(key, MAX_AGE_SECONDS)
                        found[name] = orjson.loads(value)
        except (sqlite3.Error, Timeout, OSError) as error:
            self._failed(error)
        return found

    def put(self, entries: Mapping[str, Mapping[str, Any]]) -> None:
        try:
            with self._open() as cache, cache.transact():
                for name, value in entries.items():
                    cache.set(digest(self._scope, name), to_json(value), MAX_AGE_SECONDS)
        except (sqlite3.Error, Timeout, OSError) as error:
            self._failed(error)

    def _open(self) -> Cache:
        """Keys are text and values bytes, which it stores as they are, never as pickles."""
        policy = "least-recently-used"
        return Cache(
            self._folder, timeout=10, size_limit=MAX_BYTES, eviction_policy=policy, cull_limit=2
        )

    def _failed(self, error: Exception) -> None:
        cause = error.strerror if isinstance(error, OSError) else error
        self.fault = (
            f"The reply cache failed ({cause}). If that lasts, delete PREMERGE_HOME/review."
        )
