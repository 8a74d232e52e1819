"""Bringing a snapshot back. Each step can be taken twice, so an undo can be repeated."""

import os
import tempfile
from functools import partial
from itertools import count as numbers
from pathlib import Path
from typing import NotRequired, TypedDict

from skills.context import Context
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git import refs
from skills.git.history import list_commits, one_line
from skills.git.process import SLOW_SECONDS, nul_list
from skills.git.repo import Repo
from skills.git.worktrees import folder_of, list_worktrees
from skills.writes import archive
from skills.writes.journal import observe, saved_first
from skills.writes.plans import plan_worktree, unwatched
from skills.writes.store import GIT_FILES, OBJECTS, WORK_FILES, Snapshot, snapshot_folders
from skills.writes.undo import Undo, moves, opened, tips_of
from skills.writes.writing import index_locked, wait_for_index


class Undone(TypedDict):
    restored: str
    message: str
    undo_id: str
    earlier_undo_id: NotRequired[str]
    head: NotRequired[str | None]
    branch: NotRequired[str | None]
    note: NotRequired[str]
    commits_removed: NotRequired[list[str]]
    commits_restored: NotRequired[list[str]]
    paths: list[str]
    index: NotRequired[list[str]]


async def restore(ctx: Context, undo: Undo, called_from: str) -> Undone:
    snapshot, saved, repo = undo.snapshot, undo.snapshot.contents, undo.repo
    await in_thread(snapshot.verify)
    message = f"Undid {snapshot.reason} in {saved.work_tree}."
    result = Undone(restored=snapshot.id, message=message, undo_id="", paths=saved.paths)
    if repo:
        await _restore_objects(ctx, repo, snapshot)
    if undo.planner is None:
        assert repo
        return await _remake_worktree(ctx, repo, snapshot, result, called_from)
    if repo:
        await wait_for_index(repo)
    entries = await _entries(repo) if repo else set()
    reason = f"git_undo of {snapshot.reason}"[:200]
    async with saved_first(
        ctx, undo.planner, reason, called_from=called_from, undoes=snapshot.id
    ) as write:
        if repo is None:
            await in_thread(_unpack_files, snapshot)
        elif saved.scope == "files":
            await _restore_entries(repo, snapshot, entries)
        elif saved.scope == "new worktree":
            outside = Repo(repo.common_dir, repo.common_dir)
            await outside.git("worktree", "remove", "--force", "--", saved.work_tree)
            await _set_refs(outside, saved.refs, snapshot)
        else:
            await _restore_checkout(repo, snapshot)
    result |= {"undo_id": write.undo_id, "paths": write.changed}
    if repo and saved.scope != "new worktree":
        result["index"] = sorted({_path_of(entry) for entry in entries ^ await _entries(repo)})
    if repo and saved.scope in ("index", "checkout"):
        left = Snapshot.load(snapshot.folder.with_name(write.undo_id)).contents
        result |= {"head": saved.head, "branch": saved.branch}
        if removed := await _titles(repo, moves(left, saved)):
            result["commits_removed"] = removed
            if len(await _titles(repo, [*moves(left, saved), "--remotes"])) < len(removed):
                result["note"] = "A remote still has commits that were removed here."
        if restored := await _titles(repo, moves(saved, left)):
            result["commits_restored"] = restored
    return result


async def _titles(repo: Repo, selection: list[str]) -> list[str]:
    wanted = "--not" in selection
    return [one_line(c) for c in await list_commits(repo, *selection, "--")] if wanted else []


async def _entries(repo: Repo, index: Path | None = None) -> set[str]:
    env = {"GIT_INDEX_FILE": str(index)} if index else {}
    return set((await repo.git("ls-files", "--stage", "-z", env=env)).fields)


def _path_of(entry: str) -> str:
    return entry.partition("\t")[2]


async def _restore_objects(ctx: Context, repo: Repo, snapshot: Snapshot) -> None:
    """History that this snapshot left out may have been dropped, and saved, by a later one."""
    tips = [tip for tip in tips_of(snapshot.contents).values() if tip]
    check = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor")
    for folder in reversed(snapshot_folders(ctx.host, snapshot.key)):
        if folder.name < snapshot.id:
            continue
        if (folder / OBJECTS).exists():
            pack = await in_thread((folder / OBJECTS).read_bytes)
            await repo.git("unpack-objects", "-q", stdin=pack, seconds=SLOW_SECONDS)
        if not tips or not (await repo.git(*check, *tips, "--not", "--all", ok=None)).code:
            return
    raise SkillError(
        f"The history of commit {tips[0]} is no longer in this repository, so nothing was "
        f"restored. Fetch it, or take the files from {snapshot.folder / WORK_FILES}."
    )


async def _restore_checkout(repo: Repo, snapshot: Snapshot) -> None:
    saved = snapshot.contents
    if saved.scope == "checkout":
        # What was untracked then and has been added since goes back to being untracked.
        tracked, others = (await repo.git("ls-files", "-z")).fields, set(saved.untracked)
        spared = await in_thread(
            nul_list, (path for path in tracked if path in others or archive.within(path, others))
        )
        await repo.git("update-index", "--force-remove", "-z", "--stdin", stdin=spared)
        hidden = nul_list(await unwatched(repo))  # git will not overwrite what it does not watch
        for mark in ("--no-assume-unchanged", "--no-skip-worktree") if hidden else ():
            await repo.git("update-index", mark, "-z", "--stdin", stdin=hidden)
        # Or git would write again each file that has only a new time, through its filters.
        await repo.git("update-index", "-q", "--unmerged", "--refresh", ok=None)
        checkout = ("read-tree", "--reset", "-u", "--no-recurse-submodules")
        await repo.git(*checkout, saved.head or await refs.empty_tree(repo), seconds=SLOW_SECONDS)
    if saved.branch and saved.branch != await refs.current_branch(repo):
        await repo.git("symbolic-ref", "HEAD", f"refs/heads/{saved.branch}")
    await _set_refs(repo, tips_of(saved), snapshot)
    await in_thread(_unpack_all, snapshot, repo.git_dir)


async def _set_refs(repo: Repo, tips: dict[str, str | None], snapshot: Snapshot) -> None:
    update = ("update-ref", "--no-deref", "-m", f"premerge: undo {snapshot.id}")
    for name, tip in tips.items():
        await repo.git(*update, *((name, tip) if tip else ("-d", name)))


async def _restore_entries(repo: Repo, snapshot: Snapshot, now: set[str]) -> None:
    """The whole index if nothing else was staged since; otherwise only these files' entries."""
    saved, left, found = snapshot.contents, snapshot.after, await observe(snapshot.contents)
    if left and (left.refs, left.index) == (found.refs, found.index):
        return await in_thread(_unpack_all, snapshot, repo.git_dir)
    with tempfile.TemporaryDirectory(prefix="premerge-", dir=repo.git_dir) as folder:
        archive.unpack(snapshot.folder / GIT_FILES, Path(folder), saved.git_paths, keep_times=True)
        then = await _entries(repo, Path(folder, "index"))
    roots = set(saved.paths)
    old, new = (
        sorted(e for e in side if _path_of(e) in roots or archive.within(_path_of(e), roots))
        for side in (then, now)
    )
    cleared = (f"0 {entry.partition(' ')[2]}" for entry in new)
    await repo.git("update-index", "-z", "--index-info", stdin=nul_list([*cleared, *old]))
    return await in_thread(_unpack_files, snapshot)


def _unpack_files(snapshot: Snapshot) -> None:
    """Files get a new time, so that builds notice them."""
    saved = snapshot.contents
    if saved.paths:
        top = Path(saved.work_tree)
        archive.unpack(snapshot.folder / WORK_FILES, top, saved.paths, keep_times=False)


def _unpack_all(snapshot: Snapshot, git_dir: Path) -> None:
    with index_locked(git_dir):
        _unpack_files(snapshot)
        archive.swap_in(snapshot.folder / GIT_FILES, git_dir, snapshot.contents.git_paths)


async def _remake_worktree(
    ctx: Context, repo: Repo, snapshot: Snapshot, result: Undone, called_from: str
) -> Undone:
    saved, top = snapshot.contents, Path(snapshot.contents.work_tree)
    busy = {worktree.branch for worktree in await list_worktrees(repo) if worktree.path != top}
    names = (Path(f"{saved.git_dir}{number or ''}") for number in numbers())
    git_dir = next(path for path in names if not path.exists() or folder_of(path) == top)
    name = f"refs/heads/{saved.branch}"
    (tip,) = await refs.find_commits(repo, name)
    made = name if saved.branch and tip is None else None
    planner = partial(plan_worktree, repo, top, saved.head, made)
    reason = f"git_undo of {snapshot.reason}"[:200]
    async with saved_first(
        ctx, planner, reason, called_from=called_from, undoes=snapshot.id
    ) as write:
        git_dir.mkdir(parents=True, exist_ok=True)
        top.mkdir(parents=True, exist_ok=True)
        await in_thread(_unpack_all, snapshot, git_dir)
        if git_dir != Path(saved.git_dir):  # another worktree has taken its name
            (top / ".git").write_bytes(os.fsencode(f"gitdir: {git_dir.as_posix()}\n"))
        if made and saved.head:
            await repo.git("update-ref", name, saved.head, "")
        elif saved.branch and saved.head and (tip != saved.head or saved.branch in busy):
            await opened(snapshot).git("update-ref", "--no-deref", "HEAD", saved.head)
            result["note"] = f"{saved.branch} has moved or is in use elsewhere: HEAD is detached."
    branch = await refs.current_branch(opened(snapshot))
    return result | {"undo_id": write.undo_id, "head": saved.head, "branch": branch}
