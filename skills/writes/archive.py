"""Files on disk to a tar file and back, with their modes and links, and through no link."""

import contextlib
import os
import shutil
import stat
import tarfile
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO


def is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def obstacle(top: Path, path: str) -> str:
    """The file or link that stands where `path` needs a folder, else `path`."""
    for folder in reversed(Path(path).parents[:-1]):
        if not is_folder(top / folder):
            return folder.as_posix() if os.path.lexists(top / folder) else path
    return path


def within(path: str, folders: set[str]) -> bool:
    return any(parent.as_posix() in folders for parent in Path(path).parents)


def outermost(top: Path, paths: Iterable[str]) -> list[str]:
    """What must be saved whole, for each of these paths to be overwritten safely."""
    found = {obstacle(top, path) for path in paths}
    return sorted(path for path in found if not within(path, found))


def walk(top: Path, paths: Iterable[str]) -> Iterator[Path]:
    for path in paths:
        yield top / path
        if is_folder(top / path):
            yield from walk(top / path, sorted(child.name for child in (top / path).iterdir()))


def pack(top: Path, paths: Sequence[str], into: IO[bytes]) -> None:
    """With the folders above them, so that one which was empty or private is so again."""
    above = {folder for path in paths for folder in Path(path).parents[:-1]}
    with tarfile.open(fileobj=into, mode="w") as tar:
        for folder in sorted(folder for folder in above if is_folder(top / folder)):
            tar.add(top / folder, folder, recursive=False)
        for path in paths:
            if os.path.lexists(top / path):
                tar.add(top / path, path)


def unpack(archive: Path, top: Path, paths: Sequence[str], *, keep_times: bool) -> None:
    """Make these paths what they were: those that the archive lacks did not exist."""
    with tarfile.open(archive, "r:") as tar:
        members = tar.getmembers()
        saved = {member.name for member in members}
        for path in paths:
            in_the_way = obstacle(top, path)
            if in_the_way in saved or path in saved:
                _remove(top / in_the_way)
            elif in_the_way == path:
                _remove(top / path)
            if path not in saved:
                _remove_new_folders(top, path, saved)
        if not keep_times:
            for member in members:
                member.mtime = time.time()
        tar.extraction_filter = lambda member, _: member  # our own archive: links stay as they were
        tar.extractall(top, members)


def swap_in(archive: Path, top: Path, names: Sequence[str]) -> None:
    """The same for git's own files, which must never be half there, and need their old times."""
    with tempfile.TemporaryDirectory(prefix="premerge-", dir=top) as folder:
        unpack(archive, Path(folder), names, keep_times=True)
        for name in names:
            new = Path(folder, name)
            if not new.is_file():
                _remove(top / name)
            if os.path.lexists(new):
                new.replace(top / name)


def _remove(path: Path) -> None:
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    for inner in walk(path.parent, [path.name]):
        if not inner.is_symlink() and not os.access(inner, os.W_OK):
            inner.chmod(stat.S_IRWXU)
    shutil.rmtree(path)


def _remove_new_folders(top: Path, path: str, saved: set[str]) -> None:
    for folder in Path(path).parents[:-1]:
        if folder.as_posix() not in saved and obstacle(top, path) == path:
            with contextlib.suppress(OSError):  # it is not empty
                (top / folder).rmdir()
