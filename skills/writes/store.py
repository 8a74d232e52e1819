"""Snapshots on disk.

They live in PREMERGE_HOME and not in the repository, where `git gc` could drop them, a push could
publish them, and a skill could read the ignored files in them.
"""

import contextlib
import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO

from skills.core.host import Host
from skills.errors import SkillError
from skills.git.repo import Repo

FORMAT = 1
KEEP = timedelta(days=90)
WORK_FILES, GIT_FILES, OBJECTS = "work.tar", "git.tar", "objects.pack"

_MANIFEST = "manifest.json"
_TIME = "%Y%m%d-%H%M%S-%f"
_ID = re.compile(r"\d{8}-\d{6}-\d{6}")


@dataclass(frozen=True)
class Contents:
    """What a snapshot holds. These fields are the stored format."""

    work_tree: str
    git_dir: str
    whole_worktree: bool
    head: str | None
    branch: str | None
    paths: list[str]
    """In the work tree. Those that the archive lacks did not exist."""
    git_paths: list[str]
    """The same, in the git directory."""
    untracked: list[str]
    """Names only: files and folders that were there, but in no danger."""


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    reason: str
    contents: Contents
    checksums: dict[str, str]

    @property
    def id(self) -> str:
        return self.folder.name

    def verify(self) -> None:
        for name, expected in self.checksums.items():
            if not (self.folder / name).is_file() or _checksum(self.folder / name) != expected:
                raise SkillError(f"{self.folder / name} is damaged, so nothing was restored.")


class Store:
    """The snapshots of one repository. Change it only inside `writing`."""

    def __init__(self, host: Host, repo: Repo) -> None:
        self._folder = host.folder("undo") / repo.key

    def ids(self) -> list[str]:
        """Newest first."""
        names = (path.name for path in self._folder.glob("*"))
        return sorted(filter(_ID.fullmatch, names), reverse=True)

    def load(self, undo_id: str) -> Snapshot:
        if undo_id not in (known := self.ids()):
            newest = f"The newest are: {', '.join(known[:5])}." if known else "None is saved."
            raise SkillError(f"This repository has no snapshot {undo_id!r}. {newest}")
        folder = self._folder / undo_id
        try:
            stored = json.loads((folder / _MANIFEST).read_bytes())
            if stored["format"] > FORMAT:
                raise SkillError(f"Snapshot {undo_id} is from a newer premerge. Upgrade to use it.")
            contents = Contents(**stored["contents"])
            return Snapshot(folder, stored["reason"], contents, stored["checksums"])
        except (OSError, ValueError, KeyError, TypeError):
            raise SkillError(f"{folder / _MANIFEST} is damaged, so nothing was restored.") from None

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder to fill and `publish`. Until then it is no snapshot, and it is cleared away."""
        self._drop_old()
        folder = self._folder / f"draft-{secrets.token_hex(4)}"
        folder.mkdir(mode=0o700, parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def publish(self, draft: Path, reason: str, contents: Contents) -> Snapshot:
        checksums = {name: _checksum(draft / name) for name in (WORK_FILES, GIT_FILES, OBJECTS)}
        stored = {"format": FORMAT, "reason": reason, "checksums": checksums}
        with durable(draft / _MANIFEST) as file:
            file.write(json.dumps(stored | {"contents": asdict(contents)}, indent=1).encode())
        return Snapshot(draft.rename(self._folder / self._next_id()), reason, contents, checksums)

    def discard(self, snapshot: Snapshot) -> None:
        shutil.rmtree(snapshot.folder)

    def _next_id(self) -> str:
        """Later than every other, even if the clock was set back."""
        after = [_time_of(newest) + timedelta(microseconds=1) for newest in self.ids()[:1]]
        return max([datetime.now(UTC), *after]).strftime(_TIME)

    def _drop_old(self) -> None:
        expired = (name for name in self.ids() if datetime.now(UTC) - _time_of(name) > KEEP)
        for folder in (*(self._folder / name for name in expired), *self._folder.glob("draft-*")):
            shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def durable(path: Path) -> Iterator[IO[bytes]]:
    """A new file that is on the disk, not just in its cache, when the block ends."""
    with path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _time_of(undo_id: str) -> datetime:
    return datetime.strptime(undo_id, _TIME).replace(tzinfo=UTC)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
