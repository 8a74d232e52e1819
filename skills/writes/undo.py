"""Choosing the write to take back, and saying what taking it back would cost."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.caches import digest
from skills.core.markdown import code, paragraphs
from skills.errors import SkillError
from skills.git import refs
from skills.git.history import list_commits, one_line
from skills.git.repo import Repo, work_tree_around
from skills.git.worktrees import list_worktrees
from skills.writes import plans
from skills.writes.archive import is_folder
from skills.writes.journal import SAVED_FIRST, observe, place_of
from skills.writes.store import LOOSE, Contents, Snapshot, snapshot_folders
from skills.writes.writing import commit_listing, listing, some, stamp


@dataclass(frozen=True)
class Undo:
    snapshot: Snapshot
    repo: Repo | None
    """None if only files are to be restored."""
    planner: plans.Planner | None
    """None if nothing is overwritten."""
    later: list[str]
    """What was done since the write, and would go with it."""


def writes_here(ctx: Context, repo_path: str | None) -> Iterator[Snapshot]:
    """Those made in this work tree or by a call that named it, newest first."""
    place, key = str(place_of(ctx, repo_path)), _key_of(ctx, repo_path)
    for folder in snapshot_folders(ctx.host):
        try:
            snapshot = Snapshot.load(folder)
        except SkillError:
            if folder.parent.name == key:
                raise
            continue
        saved = snapshot.contents
        mine = place in (saved.work_tree, saved.called_from)
        if (mine or (saved.scope == "worktree" and snapshot.key == key)) and not (
            (after := snapshot.after) and after.idle
        ):
            yield snapshot


def earlier_write(ctx: Context, repo_path: str | None, undo_id: str) -> str | None:
    """The latest one before this that has not been taken back."""
    with contextlib.suppress(SkillError):
        for snapshot in writes_here(ctx, repo_path):
            if snapshot.id < undo_id and not snapshot.contents.undoes:
                return snapshot.id
            if snapshot.id < undo_id:
                undo_id = snapshot.contents.undoes
    return None


def _key_of(ctx: Context, repo_path: str | None) -> str:
    try:
        return ctx.local_repo(repo_path).key
    except SkillError:
        if ctx.workspace.loose_files and ctx.workspace.under_roots(place_of(ctx, repo_path)):
            return LOOSE
        raise


def find_snapshot(ctx: Context, repo_path: str | None, undo_id: str | None) -> Snapshot:
    if ctx.workspace.slug_of(repo_path) or not ctx.workspace.is_owner:
        ctx.local_repo(repo_path)  # says why not
    key, recent = _key_of(ctx, repo_path), writes_here(ctx, repo_path)
    if not undo_id:
        if latest := next(recent, None):
            return latest
        raise SkillError(f"There is nothing to undo in {place_of(ctx, repo_path)}.")
    for snapshot in (Snapshot.load(f) for f in snapshot_folders(ctx.host) if f.name == undo_id):
        if snapshot.key == key != LOOSE or _within_reach(ctx, snapshot.contents):
            return snapshot
    known = ", ".join(snapshot.id for snapshot, _ in zip(recent, range(5), strict=False))
    newest = f"The newest are: {known}." if known else "None is saved."
    raise SkillError(f"There is no snapshot {undo_id!r} here. {newest}")


def _within_reach(ctx: Context, saved: Contents) -> bool:
    top = Path(saved.work_tree)
    if repo := work_tree_around(top):
        return ctx.workspace.holds(repo)
    return ctx.workspace.loose_files and all(
        ctx.workspace.under_roots(top / p) for p in saved.paths
    )


async def plan_undo(ctx: Context, repo_path: str | None, undo_id: str | None) -> Undo:
    """Without `undo_id` it must cost no later work, and an undo that was cut off is taken up."""
    found = snapshot = find_snapshot(ctx, repo_path, undo_id)
    if not undo_id and found.contents.undoes and found.after is None:
        snapshot = find_snapshot(ctx, repo_path, found.contents.undoes)
    saved, top = snapshot.contents, Path(snapshot.contents.work_tree)
    if saved.scope == "worktree":
        vacant = not os.path.lexists(top) or (is_folder(top) and not any(top.iterdir()))
        if not vacant and found is snapshot:
            raise SkillError(f"{top} exists again, so nothing was restored. Move it away first.")
        return Undo(snapshot, _same_repository(ctx.local_repo(repo_path), snapshot), None, [])
    if not saved.git_dir and saved.scope == "files":
        if snapshot.key != _key_of(ctx, repo_path) and not _within_reach(ctx, saved):
            raise ctx.workspace.outside(saved.work_tree, top)
        repo, planner = None, partial(plans.plan_files, ctx, snapshot.key, top, saved.paths)
        undo = Undo(snapshot, None, planner, await _later(repo, found))
    else:
        repo = _same_repository(opened(snapshot), snapshot)
        undo = Undo(snapshot, repo, await _planner(ctx, repo, snapshot), await _later(repo, found))
    if undo.later and not undo_id:
        raise SkillError(
            f"Nothing was undone. The latest write is {snapshot.reason}, and taking it back would "
            f"discard later work: {some(undo.later)}. To go back all the same, pass undo_id "
            f"{snapshot.id}, which saves that work first."
        )
    return undo


def opened(snapshot: Snapshot) -> Repo:
    top = Path(snapshot.contents.work_tree)
    repo = work_tree_around(top)
    if repo is None or repo.path != top:
        raise SkillError(f"{top} is no longer a work tree. The saved files: {snapshot.folder}")
    return repo


def _same_repository(repo: Repo, snapshot: Snapshot) -> Repo:
    if repo.key != snapshot.key:
        raise SkillError(f"Snapshot {snapshot.id} is of another repository than {repo.name}.")
    return repo


def tips_of(saved: Contents) -> dict[str, str | None]:
    """Where the refs that a snapshot restores were."""
    if saved.scope == "files":
        return {}
    return {f"refs/heads/{saved.branch}" if saved.branch else "HEAD": saved.head, **saved.refs}


async def _planner(ctx: Context, repo: Repo, snapshot: Snapshot) -> plans.Planner:
    saved, after = snapshot.contents, snapshot.after
    if saved.scope == "files":
        return partial(plans.plan_entries, ctx, repo, saved.paths)
    if saved.scope == "new worktree":
        return partial(plans.plan_removal, ctx, repo, saved.head)
    moved, now = (
        [name for name in tips_of(saved) if name != "HEAD"],
        await refs.current_branch(repo),
    )
    rebased = refs.rebased_branch(repo) if "rebase-merge" in saved.git_paths else None
    related = f"refs/heads/{now or rebased}" in moved
    if not (related or now == saved.branch or (after and now == after.branch)):
        raise SkillError(
            f"Snapshot {snapshot.id} is of {saved.branch or 'a detached HEAD'}, and the work tree "
            f"is on {now or 'a detached HEAD'}. git_switch to {saved.branch or saved.head} first."
        )
    for other in await list_worktrees(repo) if now != saved.branch else ():
        if other.path != repo.path and f"refs/heads/{other.branch}" in moved:
            raise SkillError(f"{other.branch} is now checked out in {other.path}. Leave it first.")

    async def planner() -> plans.Plan:
        """The commit may be back only once the snapshot's objects are."""
        head, then = await refs.find_commits(repo, "HEAD", saved.head or "HEAD")
        then = saved.head and then
        if saved.scope == "index":
            return await plans.plan_index(repo, then, moved)
        keeps = head if now and not related else None
        return await plans.plan_checkout(ctx, repo, then, saved.paths, moved, keeps)

    return planner


async def _later(repo: Repo | None, snapshot: Snapshot) -> list[str]:
    saved, left = snapshot.contents, snapshot.after
    now = await observe(saved)
    if left:
        files = now.files_unlike(left)
    elif saved.undoes:  # its own files are half restored, and are saved once more
        files = [path for path in now.files if path not in saved.paths]
    else:  # with no record of what the write left, anything newer than it may be later work
        dirty = await observe(replace(saved, paths=[])) if saved.scope == "checkout" else now
        stamps = {path: stamp(Path(saved.work_tree, path)) for path in dirty.files}
        files = [p for p, at in stamps.items() if at and at[2] / 1e9 > snapshot.time.timestamp()]
    later = [f"changes to {path}" for path in files]
    if repo is None or saved.scope == "files":
        return later
    known = [tip for tip in (left.refs.values() if left else [saved.head]) if tip]
    since = [] if left else [f"--since=@{int(snapshot.time.timestamp())}"]
    tips = [tip for tip in now.refs.values() if tip and tip not in known]
    selection = ["--ignore-missing", "-50", *since, *tips, "--not", *known, "--"]
    commits = (
        [f"commit {one_line(c)}" for c in await list_commits(repo, *selection)] if tips else []
    )
    if left and not commits and (now.refs, now.branch) != (left.refs, left.branch):
        commits = ["a move of HEAD or its branch"]
    elif left and not commits and now.index != left.index:
        commits = ["changes to what is staged"]
    return commits + later


async def preview_undo(ctx: Context, undo_id: str | None, repo_path: LocalPath) -> Preview:
    undo = await plan_undo(ctx, repo_path, undo_id)
    snapshot, saved, repo = undo.snapshot, undo.snapshot.contents, undo.repo
    parts = [
        f"Go back to before {code(snapshot.reason)} in {code(saved.work_tree)} ({snapshot.id})."
    ]
    if undo.planner is None:
        return Preview("Undo?", paragraphs(*parts, "The worktree is made again, as it was."))
    plan = await undo.planner()
    if saved.scope == "new worktree":
        parts += ["The worktree is removed" + (", with its branch." if saved.refs else ".")]
    elif repo and saved.scope != "files":
        if (saved.branch, saved.head) != (plan.contents.branch, plan.contents.head):
            place = " at ".join(filter(None, (saved.branch, saved.head and saved.head[:12])))
            parts += [f"HEAD returns to {code(place)}."]
        if lost := moves(plan.contents, saved):
            parts += [await commit_listing(repo, "The branch loses {}:", lost)]
        parts += ["The index becomes what it was then."]
    if plan.contents.paths and saved.scope != "new worktree":
        parts += ["These files become what they were then:", listing(plan.contents.paths)]
    parts += ["This later work goes too:", listing(undo.later)] if undo.later else []
    state = digest(plan.state, await observe(plan.contents))
    return Preview("Undo?", paragraphs(*parts, SAVED_FIRST), state)


def moves(start: Contents, end: Contents) -> list[str]:
    """Selects the commits that branches lose, in going from one snapshot to another."""
    old, new = tips_of(start), tips_of(end)
    named = (name for name in old if name == "HEAD" or name.startswith("refs/"))
    left = [tip for name in named if (tip := old[name]) and name in (*new, "HEAD")]
    kept = filter(None, (tip for name, tip in new.items() if name == "HEAD" or "/" in name))
    return ["--ignore-missing", *left, "--not", *kept] if left else []
