"""What an adapter for a checker provides, and how its program is run."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from skills.core.host import Host
from skills.errors import SkillError

Level = Literal["block", "warn", ""]

_INHERITED = ("HOME", "USERPROFILE", "SYSTEMROOT", "LOCALAPPDATA", "TEMP", "TMP", "TMPDIR")
_UNSAFE_PATH = re.compile(r"(^|/)\.{0,2}(/|$)|[\\:\x00-\x1f\ud800-\udfff]")


class Error(NamedTuple):
    path: str
    line: int
    kind: str
    message: str
    new: Level
    """What it amounts to on a line that the change wrote."""
    old: Level
    """And on a line that stands on the base without this error."""
    symbol: str = ""
    needs: Literal["", "name", "member"] = ""
    """What `symbol` is, if it is missing. A name that the base lacks too comes from elsewhere."""
    modules: tuple[str, ...] = ()
    """Where a missing module would be, without an ending."""


class Checker(ABC):
    """One run's view of a tree. It is given plain copies of the files that it `reads`."""

    language: ClassVar[str]
    program: ClassVar[str]
    install: ClassVar[str]
    endings: ClassVar[tuple[str, ...]]
    settings: ClassVar[str]
    """A pattern for the names of other files that say how code is found."""
    pivots: ClassVar[tuple[str, ...]] = ()
    """The endings of settings on which every file depends."""

    def __init__(self, host: Host, executable: str, scratch: Path, avoid: Path | None) -> None:
        self.host, self.executable, self.scratch, self.avoid = host, executable, scratch, avoid
        self.top = scratch / "tree"
        self.texts: dict[str, bytes] = {}
        """The tree as it is now."""
        self.other: Mapping[str, bytes | None] = {}
        """The base's version of the files that differ. None where it has no such file."""
        self.has_lost_files = False
        self.skipped: dict[str, str] = {}
        """Files that it was asked about and could not check, with the reason."""

    @classmethod
    def find(cls, avoid: Path | None = None) -> str | None:
        return shutil.which(cls.program, path=_search_path(avoid))

    @classmethod
    def reads(cls, path: str) -> bool:
        named = path.endswith(cls.endings) or re.fullmatch(cls.settings, path.rpartition("/")[2])
        return bool(named) and not _UNSAFE_PATH.search(path)

    @abstractmethod
    async def errors(self, paths: Collection[str]) -> list[Error]:
        """Those in these files that could be a finding."""

    def on_disk(self, path: str, text: bytes) -> bytes | None:
        """What the program is to see of a file, if anything."""
        return text if path.endswith(self.endings) else None

    def put(self, texts: Mapping[str, bytes | None]) -> None:
        """Write files, and remove those given as None."""
        for path in (path for path, text in texts.items() if text is None):
            self.texts.pop(path, None)
            (file := self.top / path).unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # an empty folder would pass for a package
                os.removedirs(file.parent)
        present = {path: text for path, text in texts.items() if text is not None}
        self.texts |= present
        for folder in {"", *(path.rpartition("/")[0] for path in present)}:
            (self.top / folder).mkdir(parents=True, exist_ok=True)
        for path, text in present.items():
            if (shown := self.on_disk(path, text)) is not None:
                (self.top / path).write_bytes(shown)

    def inside(self, name: str) -> str | None:
        """The tree's path for a file as the program names it."""
        full = os.path.normpath(self.scratch / name)
        path = full.removeprefix(f"{self.top}{os.sep}").replace(os.sep, "/")
        return path if path in self.texts else None

    async def run(self, *command: str, ok: Collection[int] = (0,), **env: str) -> str:
        """Outside the tree and with none of our settings, so that neither can steer it."""
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=self.scratch,
            env={**inherited, "PATH": _search_path(self.avoid), **env},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        try:
            out, said = (one.decode(errors="replace") for one in await process.communicate())
        except BaseException:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            raise
        if process.returncode not in ok:
            first = (said or out).strip().partition("\n")[0].replace(str(self.scratch), "")
            raise SkillError(
                f"`{self.program}` exited with {process.returncode}. {first[:200]}".strip()
            )
        return out


def _search_path(avoid: Path | None) -> str:
    """PATH, less what a repository could fill: `npm run` adds its `node_modules/.bin`."""
    folders = (Path(one) for one in os.get_exec_path() if Path(one).is_absolute())
    own = avoid and avoid != Path.home() and avoid
    return os.pathsep.join(str(f) for f in folders if not (own and f.resolve().is_relative_to(own)))


def folders_above(path: str) -> list[str]:
    """Nearest first, each with its closing slash. The top is empty."""
    return [path[: i + 1] for i in range(len(path) - 1, -1, -1) if path[i] == "/"] + [""]
