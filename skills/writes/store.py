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
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Literal

from skills.core.host import Host
from skills.errors import SkillError

FORMAT = 2
KEEP = timedelta(days=90)
KEEP_INDEXES = 200
"""Each staging copies the whole index, so such a snapshot lasts for this many writes."""
WORK_FILES, GIT_FILES, OBJECTS = "work.tar", "git.tar", "objects.pack"
LOOSE = "loose"
"""In place of a repository's key, for files that are in none."""

_MANIFEST, _AFTER = "manifest.json", "after.json"
_TIME = "%Y%m%d-%H%M%S-%f"
_ID = re.compile(r"\d{8}-\d{6}-\d{6}")


@dataclass(frozen=True)
class Contents:
    """What a snapshot holds. These fields are the stored format."""

    scope: Literal["files", "index", "checkout", "worktree", "new worktree"]
    """What undo puts back: `paths` alone; HEAD and the index; those and every tracked file; a
    removed worktree; or the absence of an added one."""
    work_tree: str
    git_dir: str = ""
    """Empty if git's own state plays no part."""
    head: str | None = None
    branch: str | None = None
    paths: list[str] = field(default_factory=list)
    """In the work tree. Those that the archive lacks did not exist."""
    git_paths: list[str] = field(default_factory=list)
    """The same, in the git directory."""
    untracked: list[str] = field(default_factory=list)
    """Names only: files and folders that were there, but in no danger."""
    refs: dict[str, str | None] = field(default_factory=dict)
    """Others that the write may move, by their full names. None if one did not exist."""
    called_from: str = ""
    """The work tree that the call named, which need not be the one that it changed."""
    undoes: str = ""
    """The snapshot that the write restores, if it is an undo."""


@dataclass(frozen=True)
class State:
    """What a write found or left. Times play no part."""

    files: dict[str, str]
    """A digest of each."""
    refs: dict[str, str | None] = field(default_factory=dict)
    branch: str | None = None
    index: str = ""
    """A digest of what is staged, and of any merge or rebase under way."""
    idle: bool = field(default=False, compare=False)
    """The write changed nothing."""

    def files_unlike(self, other: "State") -> list[str]:
        return sorted(path for path, mark in self.files.items() if other.files.get(path) != mark)


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    reason: str
    contents: Contents
    checksums: dict[str, str]

    @classmethod
    def load(cls, folder: Path) -> "Snapshot":
        try:
            stored = json.loads((folder / _MANIFEST).read_bytes())
            if stored["format"] > FORMAT:
                raise SkillError(f"Snapshot {folder.name} is from a newer premerge. Upgrade.")
            saved = stored["contents"]
            if stored["format"] == 1:
                saved["scope"] = "worktree" if saved.pop("whole_worktree") else "checkout"
            return cls(folder, stored["reason"], Contents(**saved), stored["checksums"])
        except (OSError, ValueError, KeyError, TypeError):
            raise SkillError(f"{folder / _MANIFEST} is damaged, so nothing was restored.") from None

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def key(self) -> str:
        return self.folder.parent.name

    @property
    def time(self) -> datetime:
        return _time_of(self.id)

    @property
    def after(self) -> State | None:
        """None if the write was cut off, and in format 1."""
        try:
            return State(**json.loads((self.folder / _AFTER).read_bytes()))
        except (OSError, ValueError):
            return None

    def finish(self, after: State) -> None:
        (self.folder / _AFTER).write_text(json.dumps(vars(after)))

    def discard(self) -> None:
        _drop(self.folder)

    def verify(self) -> None:
        for name, expected in self.checksums.items():
            if not (self.folder / name).is_file() or checksum(self.folder / name) != expected:
                raise SkillError(f"{self.folder / name} is damaged, so nothing was restored.")


def snapshot_folders(host: Host, key: str = "*") -> list[Path]:
    """Of one repository or of all, newest first."""
    found = (path for path in host.folder("undo").glob(f"{key}/*") if _ID.fullmatch(path.name))
    return sorted(found, key=lambda path: path.name, reverse=True)


@contextlib.contextmanager
def new_draft(host: Host, key: str) -> Iterator[Path]:
    """A folder to fill and `publish`, in this key's turn. Until then it is no snapshot."""
    folder = host.folder("undo") / key / f"draft-{secrets.token_hex(4)}"
    for abandoned in folder.parent.glob("draft-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    folder.mkdir(mode=0o700, parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(host: Host, draft: Path, reason: str, contents: Contents) -> Snapshot:
    checksums = {file.name: checksum(file) for file in draft.iterdir()}
    stored = {"format": FORMAT, "reason": reason, "checksums": checksums}
    with durable(draft / _MANIFEST) as file:
        file.write(json.dumps(stored | {"contents": vars(contents)}, indent=1).encode())
    older, now = snapshot_folders(host, draft.parent.name), datetime.now(UTC)
    _drop_old(older, (now - KEEP).strftime(_TIME))
    # Later than every other, even if the clock was set back.
    moment = max([now, *(_time_of(last.name) + timedelta(microseconds=1) for last in older[:1])])
    folder = draft.rename(draft.with_name(moment.strftime(_TIME)))
    return Snapshot(folder, reason, contents, checksums)


def _drop_old(folders: list[Path], oldest: str) -> None:
    for place, folder in enumerate(folders, 1):
        with contextlib.suppress(SkillError, OSError):
            surplus = place == KEEP_INDEXES and Snapshot.load(folder).contents.scope == "index"
            if surplus or folder.name < oldest:
                _drop(folder)


def _drop(folder: Path) -> None:
    """Renamed first, as half a snapshot would pass for a damaged one."""
    shutil.rmtree(folder.rename(folder.with_name(f"draft-{folder.name}")), ignore_errors=True)


@contextlib.contextmanager
def durable(path: Path) -> Iterator[IO[bytes]]:
    """A new file that is on the disk, not just in its cache, when the block ends."""
    with path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _time_of(undo_id: str) -> datetime:
    return datetime.strptime(undo_id, _TIME).replace(tzinfo=UTC)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
