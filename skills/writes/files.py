"""Reading a file to edit, and replacing it only if it is still what was read."""

import hashlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from skills.errors import SkillError

MAX_BYTES = 5 << 20


@dataclass(frozen=True)
class Snapshot:
    path: Path
    name: str
    """As the caller wrote it."""
    data: bytes

    @classmethod
    def read(cls, path: Path, name: str) -> "Snapshot":
        if not path.is_file():
            problem = "is not a regular file" if path.exists() else "does not exist"
            raise SkillError(f"{name} {problem}. edit_snippet changes a file that is there.")
        if (size := path.stat().st_size) > MAX_BYTES:
            raise SkillError(f"{name} has {size:,} bytes, over the 5 MB limit for an edit.")
        data = path.read_bytes()
        if b"\0" in data:
            raise SkillError(f"{name} has NUL bytes: it is binary or UTF-16, and was not edited.")
        return cls(path, name, data)

    @property
    def text(self) -> str:
        """Bytes that are not UTF-8 survive the round trip."""
        return self.data.decode(errors="surrogateescape")

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def replace(self, text: str, locks: Path) -> None:
        """Write all of `text` or nothing, keeping the file's mode and owner."""
        data = text.encode(errors="surrogateescape")
        if not os.access(self.path, os.W_OK):
            raise SkillError(f"{self.name} is read-only. Make it writable, then try again.")
        handle, name = tempfile.mkstemp(prefix=".premerge-", dir=self.path.parent)
        draft = Path(name)
        try:
            with os.fdopen(handle, "wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            self._copy_access(draft)
            with FileLock(locks / "edit.lock"):  # two edits must not both pass the comparison
                if self.path.read_bytes() != self.data:
                    raise changed_meanwhile(self.name)
                draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _copy_access(self, draft: Path) -> None:
        old, new = self.path.stat(), draft.stat()
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            shutil.chown(draft, old.st_uid, old.st_gid)
        shutil.copymode(self.path, draft)


def changed_meanwhile(name: str) -> SkillError:
    return SkillError(f"{name} changed since it was read. Nothing was written: read it again.")
