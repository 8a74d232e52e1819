"""The gate that every write passes: save what it could destroy, then note what it left."""

import contextlib
import os
import stat
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from skills.context import Context
from skills.core.caches import digest
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git import refs
from skills.git.process import SLOW_SECONDS, TooMuchOutput
from skills.git.repo import Repo, work_tree_around
from skills.git.status import read_status
from skills.writes import archive, store
from skills.writes.plans import (
    MAX_SNAPSHOT_BYTES,
    PENDING_COMMITS,
    UNDER_WAY,
    Plan,
    Planner,
    plan_files,
    too_large,
    unwatched,
)
from skills.writes.store import Contents, Snapshot, State, durable
from skills.writes.writing import some, stamp, turn

SAVED_FIRST = "Everything that this overwrites is saved first, so it can be undone."
_NOTHING = digest([None])[:16]


@dataclass
class Write:
    undo_id: str
    changed: list[str] = field(default_factory=list)
    """The files that it changed, once it is over."""
    overwritten: list[str] = field(default_factory=list)
    """Those of them that held something that git does not look at."""


@contextlib.asynccontextmanager
async def saved_files(
    ctx: Context, paths: Sequence[Path], reason: str, repo_path: str | None = None
) -> AsyncIterator[str]:
    """Take a turn, save these absolute paths, and yield the undo id. They need not exist."""
    shared = Path(os.path.commonpath([path.parent for path in paths]))
    repo = work_tree_around(shared)
    top = repo.path if repo else next(p for p in (shared, *shared.parents) if p.is_dir())
    key, names = repo.key if repo else store.LOOSE, [p.relative_to(top).as_posix() for p in paths]
    planner = partial(plan_files, ctx, key, top, names)
    async with (
        turn(ctx, key, str(top)),
        saved_first(ctx, planner, reason, called_from=str(place_of(ctx, repo_path))) as write,
    ):
        yield write.undo_id


def place_of(ctx: Context, repo_path: str | None) -> Path:
    """The work tree that a call names; failing that, the folder that it starts from."""
    start = ctx.workspace.owner_path(repo_path or ".")
    return repo.path if (repo := work_tree_around(start)) else start


@contextlib.asynccontextmanager
async def saved_first(
    ctx: Context, planner: Planner, reason: str, *, called_from: str = "", undoes: str = ""
) -> AsyncIterator[Write]:
    """The block runs only once the snapshot is whole and on the disk. It needs the turn."""
    plan = await planner()
    contents = replace(plan.contents, called_from=called_from, undoes=undoes)
    try:
        with store.new_draft(ctx.host, plan.key) as draft:
            before = await observe(contents)
            await _save(plan, draft)
            if contents.paths and (await planner()).state != plan.state:
                raise SkillError(
                    "Files changed while they were being saved, so nothing was done. "
                    "Stop what is writing to them and try again."
                )
            snapshot = await in_thread(store.publish, ctx.host, draft, reason, contents)
    except TooMuchOutput:
        raise too_large() from None
    except OSError as error:
        raise SkillError(
            f"Nothing was changed, because the snapshot for git_undo could not be saved: {error}. "
            "Check the free space in PREMERGE_HOME, and that the files can be read."
        ) from error
    write = Write(snapshot.id)
    try:
        yield write
    except (SkillError, OSError) as error:
        # An undo that failed stays unfinished, so that the next one takes it up.
        if (after := await _close(snapshot, before, finished=not undoes)) == before:
            snapshot.discard()
            raise
        changed = some(after.files_unlike(before)) if after else ""
        raise SkillError(
            f"{error}\n{changed and f'It changed {changed}. '}The earlier state is saved: git_undo "
            f"with undo_id {snapshot.id} restores it."
        ) from error
    if after := await _close(snapshot, before, finished=True):
        write.changed, hidden = after.files_unlike(before), set(plan.hidden)
        there = (path for path in write.changed if before.files.get(path, _NOTHING) != _NOTHING)
        write.overwritten = [
            path for path in there if path in hidden or archive.within(path, hidden)
        ]


async def _close(snapshot: Snapshot, before: State, *, finished: bool) -> State | None:
    """The write is over by now, so a full disk must not make it look failed."""
    after = None
    with contextlib.suppress(SkillError, OSError):
        after = await observe(snapshot.contents, before.files)
        if finished:
            snapshot.finish(replace(after, idle=after == before and not snapshot.contents.undoes))
    return after


async def observe(saved: Contents, also: Iterable[str] = ()) -> State:
    """The present state of all that restoring this snapshot would replace."""
    top, paths = Path(saved.work_tree), {*saved.paths, *also}
    repo = work_tree_around(top) if saved.git_dir or saved.scope == "new worktree" else None
    if repo is None or repo.path != top:
        return State(await in_thread(_digests, top, paths))
    status = await read_status(repo, untracked=saved.scope == "new worktree")
    if saved.scope in ("checkout", "new worktree"):
        changed = (e for e in status.entries if (e.unstaged or e.untracked) and not e.is_submodule)
        paths.update((entry.path for entry in changed), await unwatched(repo))
    others = [name for name in saved.refs if name != f"refs/heads/{status.branch}"]
    others += [f"refs/heads/{saved.branch}"] if saved.branch not in (None, status.branch) else []
    tips = await refs.find_commits(repo, *others) if others else []
    staged = [entry.in_index for entry in status.entries if entry.in_index]
    return State(
        await in_thread(_digests, top, paths),
        {"HEAD": status.head, **dict(zip(others, tips, strict=True))},
        status.branch,
        digest(staged, _digests(repo.git_dir, UNDER_WAY)),
    )


def _digests(top: Path, paths: Iterable[str]) -> dict[str, str]:
    def content(path: Path) -> object:
        if (found := stamp(path)) is None:
            return None
        mode = found[1]
        held = (
            store.checksum(path) if stat.S_ISREG(mode) else stat.S_ISLNK(mode) and path.readlink()
        )
        return str(path), mode, str(held)

    return {
        name: digest([content(path) for path in archive.walk(top, [name])])[:16]
        if archive.obstacle(top, name) == name
        else _NOTHING
        for name in sorted(paths)
    }


async def _save(plan: Plan, draft: Path) -> None:
    def pack(name: str, top: str, paths: list[str]) -> None:
        with durable(draft / name) as file:
            archive.pack(Path(top), paths, file)

    saved = plan.contents
    if saved.paths:
        await in_thread(pack, store.WORK_FILES, saved.work_tree, saved.paths)
    if plan.repo is None:
        return
    await in_thread(pack, store.GIT_FILES, saved.git_dir, saved.git_paths)
    if objects := await _endangered(plan.repo, plan):
        with durable(draft / store.OBJECTS) as file:
            await plan.repo.git(
                *("pack-objects", "--stdout", "--quiet"),
                stdin=objects,
                into=file,
                max_bytes=MAX_SNAPSHOT_BYTES - plan.size,
                seconds=SLOW_SECONDS,
            )


async def _endangered(repo: Repo, plan: Plan) -> bytes:
    """The commits and staged contents that `git gc` would be free to delete."""
    saved, head = plan.contents, plan.contents.head
    walk = ("rev-list", "--single-worktree", "--objects", "--missing=allow-promisor")
    staged = await repo.git(*walk, "--indexed-objects", *([f"^{head}^{{tree}}"] if head else []))
    branches = {tip for name, tip in saved.refs.items() if name.startswith("refs/")}
    tips = {head, *branches}
    if head and saved.scope == "worktree":  # its reflog goes with it
        tips.update((await repo.git("rev-list", "--walk-reflogs", "HEAD", "--")).text.split())
    files = (repo.git_dir / name for name in PENDING_COMMITS)
    pending = {tip for file in files if file.is_file() for tip in file.read_text("ascii").split()}
    found, kept = staged.stdout, [f"^{commit}" for commit in plan.survivors if commit]
    for wanted, held in (
        (tips, ()),
        (pending | set(saved.refs.values()) - branches, ("--not", "--branches", "--remotes")),
    ):
        if commits := [tip for tip in wanted if tip and tip not in plan.survivors]:
            stdin = "".join(f"{line}\n" for line in (*commits, *kept)).encode()
            found += (await repo.git(*walk, "--stdin", *held, stdin=stdin)).stdout
    return found
