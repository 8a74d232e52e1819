"""Writing, moving and deleting one file: through the journal, and only if it is as it was read."""

import hashlib
import os
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path

from skills.context import Context
from skills.core.secrets import refuse_masks, secret_file
from skills.core.workers import in_thread
from skills.errors import NotAllowed, SkillError
from skills.writes.journal import saved_files

MAX_BYTES = 5 << 20


@dataclass(frozen=True)
class TextFile:
    path: Path
    name: str
    """As the caller wrote it."""
    repo_path: str | None
    data: bytes | None
    """None if there is no such file yet."""

    @classmethod
    async def open(
        cls, ctx: Context, name: str, repo_path: str | None, *, create: bool = False
    ) -> "TextFile":
        path = await ctx.workspace.file(name, repo_path)
        file = cls(path, name, repo_path, await in_thread(_read, path, name))
        if file.data is None and not create:
            raise SkillError(f"{name} does not exist. write_file creates a file.")
        if file.data is None:
            _check_room(path, name)
        elif not os.access(path, os.W_OK):
            raise SkillError(f"{name} is read-only. Make it writable, then try again.")
        if ctx.approved and ctx.approved.state != file.fingerprint:
            raise _changed_meanwhile(name)
        return file

    @property
    def text(self) -> str:
        """Bytes that are not UTF-8 survive the round trip."""
        return (self.data or b"").decode(errors="surrogateescape")

    @property
    def fingerprint(self) -> str:
        return "absent" if self.data is None else hashlib.sha256(self.data).hexdigest()

    def encoded(self, text: str) -> bytes:
        """The bytes for a new text, if it may be written."""
        refuse_masks(text, self.text)
        try:
            data = text.encode(errors="surrogateescape")
        except UnicodeEncodeError as error:
            raise SkillError(f"The text has half of a surrogate pair at {error.start}.") from None
        if b"\0" in data:
            raise SkillError("The text has a NUL character, which would make the file binary.")
        _check_size(f"The new {self.name}", len(data))
        return data

    async def write(self, ctx: Context, text: str, skill: str) -> str:
        """All of `text` or nothing, keeping the file's mode and owner. Returns the undo id."""
        data = self.encoded(text)
        async with saved_files(ctx, [self.path], f"{skill} {self.name}", self.repo_path) as undo_id:
            await in_thread(self._replace, data)
        return undo_id

    def _replace(self, data: bytes) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f".premerge-{secrets.token_hex(8)}")
        try:
            with draft.open("xb") as stream:
                if self.data is not None:
                    self._copy_access(draft)
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            if _read(self.path, self.name) != self.data:
                raise _changed_meanwhile(self.name)
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _copy_access(self, draft: Path) -> None:
        old, new = self.path.stat(), draft.stat()
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            shutil.chown(draft, old.st_uid, old.st_gid)
        shutil.copymode(self.path, draft)


@dataclass(frozen=True)
class Entry:
    """A file of any content, or a symbolic link itself."""

    path: Path
    name: str
    repo_path: str | None
    fingerprint: str

    @classmethod
    async def open(cls, ctx: Context, name: str, repo_path: str | None) -> "Entry":
        path = await ctx.workspace.file(name, repo_path, follow=False)
        if not path.is_symlink() and not path.is_file():
            problem = "is not a file. Name one at a time" if path.exists() else "does not exist"
            raise SkillError(f"{name} {problem}.")
        entry = cls(path, name, repo_path, _stamp(path))
        if ctx.approved and ctx.approved.state != entry.fingerprint:
            raise _changed_meanwhile(name)
        return entry

    async def destination(self, ctx: Context, name: str) -> Path:
        target = await ctx.workspace.file(name, self.repo_path, follow=False)
        if secret_file(self.path.as_posix()) and not secret_file(target.as_posix()):
            raise NotAllowed(
                f"{self.name} holds secrets, and as {name} they would no longer be masked. "
                "Move it yourself if you mean to."
            )
        self._check_free(target, name)
        return target

    async def move(self, ctx: Context, name: str) -> str:
        target, label = await self.destination(ctx, name), f"move_file {self.name} to {name}"
        async with saved_files(ctx, [self.path, target], label, self.repo_path) as undo_id:
            self._check_free(target, name)
            target.parent.mkdir(parents=True, exist_ok=True)
            await in_thread(shutil.move, self.path, target)
        return undo_id

    async def delete(self, ctx: Context) -> str:
        label = f"delete_file {self.name}"
        async with saved_files(ctx, [self.path], label, self.repo_path) as undo_id:
            if _stamp(self.path) != self.fingerprint:
                raise _changed_meanwhile(self.name)
            self.path.unlink()
        return undo_id

    def _check_free(self, target: Path, name: str) -> None:
        """Where names ignore case, a file may still take its own name in another case."""
        respelled = target != self.path and str(target).lower() == str(self.path).lower()
        if target.is_dir() and not target.is_symlink():
            raise SkillError(f"{name} is a folder. Give the file's whole new path.")
        if os.path.lexists(target) and not (respelled and _stamp(target) == self.fingerprint):
            raise SkillError(f"{name} exists already. Delete it first, or choose another name.")
        _check_room(target, name)


def _read(path: Path, name: str) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file():
        raise SkillError(f"{name} is not a regular file.")
    _check_size(name, path.stat().st_size)
    data = path.read_bytes()
    if b"\0" in data:
        raise SkillError(f"{name} has NUL bytes: it is binary or UTF-16, and was not edited.")
    return data


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise SkillError(f"{name} has {size:,} bytes, over the 5 MB limit for an edit.")


def _check_room(path: Path, name: str) -> None:
    if name.endswith(("/", os.sep)):
        raise SkillError(f"{name} names a folder. Give the file's whole path.")
    if not (above := next(folder for folder in path.parents if folder.exists())).is_dir():
        raise SkillError(f"{name} cannot be made: {above.name} is a file, not a folder.")


def _stamp(path: Path) -> str:
    status = path.lstat()
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


def _changed_meanwhile(name: str) -> SkillError:
    return SkillError(f"{name} changed since it was read. Nothing was written: read it again.")
