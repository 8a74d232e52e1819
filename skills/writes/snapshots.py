"""Working out what a change would destroy, and saving it first."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from skills.context import Context
from skills.core.caches import digest
from skills.core.workers import in_thread
from skills.errors import NotAllowed, SkillError
from skills.git import refs
from skills.git.process import SLOW_SECONDS, TooMuchOutput
from skills.git.repo import Repo
from skills.writes import archive
from skills.writes.archive import is_folder, outermost, walk
from skills.writes.store import GIT_FILES, OBJECTS, WORK_FILES, Contents, Snapshot, Store, durable
from skills.writes.writing import stamp

MAX_SNAPSHOT_BYTES = 1 << 30

PENDING_HEADS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_RESET_FILES = ("index", *PENDING_HEADS, "MERGE_MSG", "MERGE_MODE", "MERGE_RR", "SQUASH_MSG")
_SUBMODULE, _ABSENT = "160000", "000000"
_RAW = ("--raw", "-z", "--no-renames", "--ignore-submodules=dirty")

SAVED_FIRST = "Everything that this overwrites is saved first, and git_undo brings it back."


@dataclass(frozen=True)
class Plan:
    repo: Repo
    contents: Contents
    survivor: str | None
    """A commit that outlives the change, so that its history need not be saved."""
    size: int
    state: str
    """Differs if anything in danger has changed."""


async def plan_checkout(
    ctx: Context, repo: Repo, target: str | None, also: Iterable[str] = ()
) -> Plan:
    """For making the index and tracked files equal `target`. None is before the first commit."""
    (head,) = await refs.find_commits(repo, "HEAD")
    trees = [commit or await refs.empty_tree(repo) for commit in dict.fromkeys((head, target))]
    diffs = await asyncio.gather(
        repo.git("diff-files", *_RAW),
        *(repo.git("diff-index", "--cached", *_RAW, tree, "--") for tree in trees),
    )
    records = [pair for d in diffs for pair in zip(d.fields[::2], d.fields[1::2], strict=True)]
    changed = {path for header, path in records if not _is_submodule(repo, header, path)}
    paths = await in_thread(outermost, repo.path, changed.union(also, await unwatched(repo)))
    shared = sorted(path.name for path in repo.git_dir.glob("sharedindex.*"))
    git_paths = [*_RESET_FILES, "sequencer", *shared]
    branch = await refs.current_branch(repo)
    others = await _untracked(repo)
    contents = Contents(
        str(repo.path), str(repo.git_dir), False, head, branch, paths, git_paths, others
    )
    return await _measured(ctx, repo, contents, target, records)


async def plan_removal(ctx: Context, worktree: Repo, survivor: str | None) -> Plan:
    """For deleting a linked worktree: all of it, and git's own folder for it."""
    (head,) = await refs.find_commits(worktree, "HEAD")
    branch = await refs.current_branch(worktree)
    top, git_dir = worktree.path, worktree.git_dir
    paths, git_paths = (sorted(path.name for path in f.iterdir()) for f in (top, git_dir))
    contents = Contents(str(top), str(git_dir), True, head, branch, paths, git_paths, [])
    index = await worktree.git("ls-files", "--stage", "-z")
    return await _measured(ctx, worktree, contents, survivor, index.stdout)


async def _untracked(repo: Repo) -> list[str]:
    """Ignored ones too. A folder stands for all that is in it."""
    listed = await repo.git("ls-files", "--others", "--directory", "--no-empty-directory", "-z")
    return [path.removesuffix("/") for path in listed.fields]


async def unwatched(repo: Repo) -> list[str]:
    """Files marked assume-unchanged or skip-worktree: git hides their edits, yet destroys them."""
    entries = (await repo.git("ls-files", "-v", "-z")).fields
    marked = (entry[2:] for entry in entries if entry[0] == "S" or entry[0].islower())
    return [path for path in marked if os.path.lexists(repo.path / path)]


def too_large() -> SkillError:
    return SkillError(
        f"Refused, and nothing was changed: what this would destroy is over {MAX_SNAPSHOT_BYTES:,} "
        "bytes, too much to save for git_undo. Move or delete the large files first."
    )


def _is_submodule(repo: Repo, header: str, path: str) -> bool:
    """Git leaves a submodule's folder alone unless a file is to take its place."""
    modes = set(header[1:].split()[:2])
    return modes - {_ABSENT} == {_SUBMODULE} and is_folder(repo.path / path)


async def _measured(
    ctx: Context, repo: Repo, contents: Contents, survivor: str | None, index: object
) -> Plan:
    home = ctx.workspace.home
    for path in (repo.path / path for path in contents.paths):
        if home.is_relative_to(path) or path.is_relative_to(home):
            raise NotAllowed(f"This would overwrite PREMERGE_HOME ({home}). Move it elsewhere.")
    size, stamps = await in_thread(_survey, repo.path, contents.paths)
    pending = [stamp(repo.git_dir / name) for name in PENDING_HEADS]
    state = digest(contents.head, contents.branch, contents.paths, stamps, index, pending)
    return Plan(repo, contents, survivor, size, state)


def _survey(top: Path, paths: list[str]) -> tuple[int, str]:
    size, stamps = 0, []
    for path in walk(top, paths):
        stamps.append(found := stamp(path))
        size += found[0] if found else 0
        if size > MAX_SNAPSHOT_BYTES:
            raise too_large()
    return size, digest(stamps)


Planner = Callable[[], Awaitable[Plan]]


@contextlib.asynccontextmanager
async def saved_first(ctx: Context, planner: Planner, reason: str) -> AsyncIterator[str]:
    """Yields the undo id. The block runs only once the snapshot is whole and on the disk."""
    plan = await planner()
    store = Store(ctx.host, plan.repo)
    ctx.progress(0, 0, "Saving a snapshot")
    snapshot = await _save(store, plan, planner, reason)
    try:
        yield snapshot.id
    except (SkillError, OSError) as error:
        if await _unchanged(plan, planner):
            store.discard(snapshot)  # or it would hide the real latest one from git_undo
            raise
        raise SkillError(
            f"{error}\nThe earlier state is saved: git_undo with undo_id {snapshot.id} restores it."
        ) from error


async def _save(store: Store, plan: Plan, planner: Planner, reason: str) -> Snapshot:
    try:
        with store.draft() as draft:
            await in_thread(_save_files, plan, draft)
            await _save_objects(plan, draft)
            if not await _unchanged(plan, planner):
                raise SkillError(
                    "Files changed while they were being saved, so nothing was done. "
                    "Stop what is writing to them and try again."
                )
            return await in_thread(store.publish, draft, reason, plan.contents)
    except TooMuchOutput:
        raise too_large() from None
    except OSError as error:
        raise SkillError(
            f"Nothing was changed, because the snapshot for git_undo could not be saved: {error}. "
            "Check the free space in PREMERGE_HOME, and that the files can be read."
        ) from error


async def _unchanged(plan: Plan, planner: Planner) -> bool:
    try:
        return (await planner()).state == plan.state
    except (SkillError, OSError):
        return False


def _save_files(plan: Plan, draft: Path) -> None:
    with durable(draft / WORK_FILES) as file:
        archive.pack(plan.repo.path, plan.contents.paths, file)
    with durable(draft / GIT_FILES) as file:
        archive.pack(plan.repo.git_dir, plan.contents.git_paths, file)


async def _save_objects(plan: Plan, draft: Path) -> None:
    """The commits and staged contents that `git gc` would be free to delete."""
    repo, head = plan.repo, plan.contents.head
    pending = (repo.git_dir / name for name in PENDING_HEADS)
    tips = [tip for file in pending if file.is_file() for tip in file.read_text("ascii").split()]
    if head and plan.contents.whole_worktree:  # its reflog goes with it
        tips += (await repo.git("rev-list", "--walk-reflogs", "HEAD", "--")).text.split()
    tips += [head] if head else []
    tips += [f"^{plan.survivor}"] if plan.survivor else []
    walk = ("rev-list", "--single-worktree", "--objects", "--missing=allow-promisor")
    history = await repo.git(*walk, "--stdin", stdin="".join(f"{tip}\n" for tip in tips).encode())
    staged = await repo.git(*walk, "--indexed-objects", *([f"^{head}^{{tree}}"] if head else []))
    with durable(draft / OBJECTS) as file:
        await repo.git(
            *("pack-objects", "--stdout", "--quiet"),
            stdin=history.stdout + staged.stdout,
            into=file,
            max_bytes=MAX_SNAPSHOT_BYTES - plan.size,
            seconds=SLOW_SECONDS,
        )
