"""What the skills that change a repository share: taking turns, and saying what will happen."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from pathlib import Path

from skills.context import Context
from skills.core.caches import digest
from skills.core.markdown import count, fence
from skills.errors import SkillError
from skills.git.history import count_commits, list_commits, one_line
from skills.git.repo import Repo
from skills.git.status import Status

TURN_SECONDS = 60
INDEX_LOCK_SECONDS = 3
_LISTED = 50
_OUR_LOCK = b"premerge\n"


@contextlib.asynccontextmanager
async def writing(ctx: Context, repo_path: str | None) -> AsyncIterator[Repo]:
    """The repository, with every other premerge writer to it kept waiting."""
    repo = await ctx.repo(repo_path, write=True)
    async with turn(ctx, repo.key, repo.name):
        yield repo


@contextlib.asynccontextmanager
async def turn(ctx: Context, key: str, name: str) -> AsyncIterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(ctx.host.folder("locks") / f"{key}.lock", blocking=False)
    deadline = time.monotonic() + TURN_SECONDS
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            if time.monotonic() > deadline:
                raise SkillError(f"Another change to {name} is still running.") from None
            await asyncio.sleep(0.02)
    try:
        yield
    finally:
        lock.release()


async def wait_for_index(repo: Repo) -> None:
    """Editors take the index lock for a moment all the time. Call it in your turn."""
    repo.require_work_tree()
    lock, deadline = repo.git_dir / "index.lock", time.monotonic() + INDEX_LOCK_SECONDS
    with contextlib.suppress(FileNotFoundError):
        if lock.read_bytes() == _OUR_LOCK:  # its owner was killed, or the turn would not be ours
            lock.unlink()
    while lock.exists():
        if time.monotonic() > deadline:
            raise SkillError(
                f"Another git command is using {repo.name}, so nothing was changed. Wait for it; "
                f"if none is running, delete {lock}."
            )
        await asyncio.sleep(0.02)


@contextlib.contextmanager
def index_locked(git_dir: Path) -> Iterator[None]:
    file = (git_dir / "index.lock").open("xb")
    try:
        with file:
            file.write(_OUR_LOCK)
        yield
    finally:
        (git_dir / "index.lock").unlink(missing_ok=True)


def stamp(path: Path) -> tuple[int, ...] | None:
    """Changes whenever the file does."""
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found.st_size, found.st_mode, found.st_mtime_ns, found.st_ctime_ns


def fingerprint(repo: Repo, status: Status) -> str:
    """Of HEAD, the index and the changed files."""
    stamps = [stamp(repo.path / entry.path) for entry in status.entries]
    return digest(status.head, status.branch, status.entries, stamps)


def listing(lines: Iterable[object], total: int | None = None) -> str:
    """A block for a preview, which counts what it has no room for."""
    shown = [str(line) for line in lines]
    more = (total or len(shown)) - _LISTED
    return fence("\n".join(shown[:_LISTED] + ([f"... and {more:,} more"] if more > 0 else [])))


def some(names: Sequence[str]) -> str:
    """A list for an error, which counts what it has no room for."""
    return ", ".join(names[:20]) + (f" and {len(names) - 20:,} more" if names[20:] else "")


async def commit_listing(repo: Repo, heading: str, selection: Sequence[str]) -> str:
    """`heading`, with the number of commits in place of `{}`, and the commits. Empty if none."""
    total = await count_commits(repo, *selection, "--")
    if not total:
        return ""
    commits = await list_commits(repo, f"-{_LISTED}", *selection, "--")
    return f"{heading.format(count(total, 'commit'))}\n\n{listing(map(one_line, commits), total)}"


async def installed_hooks(repo: Repo, *names: str) -> list[str]:
    folder = repo.path / (await repo.git("rev-parse", "--git-path", "hooks")).text
    return [name for name in names if os.access(folder / name, os.X_OK)]
