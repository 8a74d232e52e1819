"""Keys for caches, and files in PREMERGE_HOME that can be made again."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import IO, TypeVar

from cachetools import LRUCache

T = TypeVar("T")
MAX_STORE_BYTES = 1 << 30
_LEAST_BYTES = 1 << 20  # counted for each file, which bounds their number too


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def cache_path(folder: Path, *key: object) -> Path:
    return folder / digest(*key)[:32]


@contextlib.contextmanager
def cache_file(target: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, and the oldest ones make room for it."""
    for path in past_limit(target.parent.iterdir(), MAX_STORE_BYTES):
        with contextlib.suppress(OSError):  # gone already or, on Windows, being read
            path.unlink()
    handle, name = tempfile.mkstemp(dir=target.parent)
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
        if not target.exists():  # another process was quicker, and may be reading its copy
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def past_limit(paths: Iterable[Path], limit: int) -> Iterator[Path]:
    """The files or folders that do not fit in `limit` bytes, if the newest are kept."""
    found = []
    for path in paths:
        with contextlib.suppress(FileNotFoundError):  # another process has just cleared it
            size = sum(file.stat().st_size for file in (path, *path.rglob("*")))
            found.append((path.stat().st_mtime, max(size, _LEAST_BYTES), path))
    for _, size, path in sorted(found, reverse=True):
        limit -= size
        if limit < 0:
            yield path


def sized_cache(limit: int, size_of: Callable[[T], int]) -> LRUCache[Hashable, T]:
    """Drops what was used least recently. A value over the limit is kept alone."""
    return LRUCache(limit, lambda value: min(size_of(value), limit))


def remove_folder(folder: Path) -> None:
    """As far as possible. Git's objects are read-only, and Windows will not delete those."""
    for file in folder.rglob("*"):
        with contextlib.suppress(OSError):
            file.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
