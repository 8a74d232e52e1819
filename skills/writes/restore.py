"""Bringing a snapshot back."""

import os
from functools import partial
from itertools import count as numbers
from pathlib import Path
from typing import TypedDict

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code, paragraphs
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git import refs
from skills.git.process import SLOW_SECONDS, nul_list
from skills.git.repo import Repo, work_tree_around
from skills.git.status import operation
from skills.git.worktrees import list_worktrees
from skills.writes import archive
from skills.writes.snapshots import SAVED_FIRST, plan_checkout, saved_first
from skills.writes.store import GIT_FILES, OBJECTS, WORK_FILES, Snapshot, Store
from skills.writes.writing import commit_listing, listing, wait_for_index


class Outcome(TypedDict, total=False):
    undo_id: str
    note: str


async def preview_undo(ctx: Context, undo_id: str | None, repo_path: LocalPath) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    snapshot = choose_snapshot(Store(ctx.host, repo), repo, undo_id)
    saved, title = snapshot.contents, "Undo?"
    what = f"Go back to before {code(snapshot.reason)} in {code(saved.work_tree)} ({snapshot.id})."
    if saved.whole_worktree:
        _check_vacant(snapshot)
        return Preview(title, paragraphs(what, "The worktree is made again, as it was."))
    repo = await work_tree_of(repo, snapshot)
    (head,) = await refs.find_commits(repo, saved.head) if saved.head else (None,)
    plan = await plan_checkout(ctx, repo, head, saved.paths)
    now = plan.contents.head
    left = [now, f"^{head}"] if now and head else []
    text = paragraphs(
        what,
        f"HEAD returns to {saved.head[:12]}." if saved.head and saved.head != now else "",
        await commit_listing(repo, "The branch loses {}:", left) if left else "",
        "The index and these files become what they were then:",
        listing(plan.contents.paths),
        SAVED_FIRST,
    )
    return Preview(title, text, plan.state)


def choose_snapshot(store: Store, repo: Repo, undo_id: str | None) -> Snapshot:
    """By default the latest of this work tree, or of a worktree that is gone."""
    if undo_id:
        return store.load(undo_id)
    for snapshot in map(store.load, store.ids()):
        saved = snapshot.contents
        gone = saved.whole_worktree and not Path(saved.work_tree, ".git").exists()
        if gone or (Path(saved.work_tree) == repo.path and not saved.whole_worktree):
            return snapshot
        if saved.whole_worktree:
            raise SkillError(
                f"The latest snapshot is of {saved.work_tree}, which is there again. For an "
                f"earlier one, pass its undo_id: {', '.join(store.ids()[:5])}."
            )
    raise SkillError(f"There is nothing to undo: no snapshot was saved for {repo.name}.")


def opened(snapshot: Snapshot) -> Repo:
    top = Path(snapshot.contents.work_tree)
    repo = work_tree_around(top)
    if repo is None or repo.path != top:
        raise SkillError(f"{top} is no longer a work tree. The saved files: {snapshot.folder}")
    return repo


async def work_tree_of(repo: Repo, snapshot: Snapshot) -> Repo:
    """Where the snapshot was taken, provided that it is still on the same branch."""
    there, then = opened(snapshot), snapshot.contents.branch
    if there.common_dir != repo.common_dir:
        raise SkillError(f"{there.path} is now another repository. Nothing was restored.")
    if (now := await refs.current_branch(there)) != then:
        first = f"git switch {then or '--detach'}"
        raise SkillError(
            f"Snapshot {snapshot.id} is of {then or 'a detached HEAD'}, and the work tree is on "
            f"{now or 'a detached HEAD'}. Run "
            f"`{'git rebase --abort' if operation(there) == 'rebase' else first}`, then undo."
        )
    return there


async def restore_objects(repo: Repo, store: Store, snapshot: Snapshot) -> None:
    """History that this snapshot left out may have been dropped, and saved, by a later one."""
    head = snapshot.contents.head
    for undo_id in reversed([other for other in store.ids() if other >= snapshot.id]):
        pack = await in_thread((store.load(undo_id).folder / OBJECTS).read_bytes)
        await repo.git("unpack-objects", "-q", stdin=pack, seconds=SLOW_SECONDS)
        check = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor")
        if not head or not (await repo.git(*check, head, "--not", "--all", ok=None)).code:
            return
    raise SkillError(
        f"The history of commit {head} is no longer in this repository, so nothing was restored. "
        f"Fetch it, or take the files from {snapshot.folder / WORK_FILES}."
    )


async def restore_changes(ctx: Context, repo: Repo, snapshot: Snapshot) -> Outcome:
    saved = snapshot.contents
    await wait_for_index(repo)
    planner = partial(plan_checkout, ctx, repo, saved.head, saved.paths)
    async with saved_first(ctx, planner, f"git_undo {snapshot.id}") as undo_id:
        # What was untracked then and has been added since goes back to being untracked.
        tracked, others = (await repo.git("ls-files", "-z")).fields, set(saved.untracked)
        spared = await in_thread(
            nul_list, (path for path in tracked if path in others or archive.within(path, others))
        )
        await repo.git("update-index", "--force-remove", "-z", "--stdin", stdin=spared)
        checkout = ("read-tree", "--reset", "-u", "--no-recurse-submodules")
        await repo.git(*checkout, saved.head or await refs.empty_tree(repo), seconds=SLOW_SECONDS)
        move = ("HEAD", saved.head) if saved.head else ("-d", "HEAD")
        await repo.git("update-ref", "-m", f"premerge: undo {snapshot.id}", *move)
        await in_thread(_unpack, snapshot, repo.git_dir)
    return {"undo_id": undo_id}


def _unpack(snapshot: Snapshot, git_dir: Path) -> None:
    """Files get a new time, so that builds notice them. Git needs the index's old one."""
    saved, lock = snapshot.contents, git_dir / "index.lock"
    lock.touch(exist_ok=False)
    try:
        top = Path(saved.work_tree)
        archive.unpack(snapshot.folder / WORK_FILES, top, saved.paths, keep_times=False)
        archive.unpack(snapshot.folder / GIT_FILES, git_dir, saved.git_paths, keep_times=True)
    finally:
        lock.unlink(missing_ok=True)


def _check_vacant(snapshot: Snapshot) -> None:
    top = Path(snapshot.contents.work_tree)
    if os.path.lexists(top) and not (archive.is_folder(top) and not any(top.iterdir())):
        raise SkillError(f"{top} exists again, so nothing was restored. Move it away, then undo.")


async def restore_worktree(repo: Repo, snapshot: Snapshot) -> Outcome:
    """Nothing is overwritten, so there is nothing to save first."""
    _check_vacant(snapshot)
    saved, top = snapshot.contents, Path(snapshot.contents.work_tree)
    busy = {worktree.branch for worktree in await list_worktrees(repo)}
    names = (f"{saved.git_dir}{number or ''}" for number in numbers())
    git_dir = next(path for path in map(Path, names) if not path.exists())
    git_dir.mkdir(parents=True)
    top.mkdir(parents=True, exist_ok=True)
    await in_thread(_unpack, snapshot, git_dir)
    if git_dir != Path(saved.git_dir):  # another worktree has taken its name
        (top / ".git").write_bytes(os.fsencode(f"gitdir: {git_dir.as_posix()}\n"))
    if not (saved.branch and saved.head):
        return {}
    (tip,) = await refs.find_commits(repo, f"refs/heads/{saved.branch}")
    if tip is None:
        await repo.git("update-ref", f"refs/heads/{saved.branch}", saved.head, "")
    elif tip != saved.head or saved.branch in busy:
        await opened(snapshot).git("update-ref", "--no-deref", "HEAD", saved.head)
        return {"note": f"{saved.branch} has moved or is checked out elsewhere: HEAD is detached."}
    return {}
