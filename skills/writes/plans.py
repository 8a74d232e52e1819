"""Working out what a write could destroy."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skills.context import Context
from skills.core.caches import digest
from skills.core.workers import in_thread
from skills.errors import NotAllowed, SkillError
from skills.git import refs
from skills.git.process import Output
from skills.git.repo import Repo
from skills.writes.archive import is_folder, outermost, walk
from skills.writes.store import Contents
from skills.writes.writing import stamp

MAX_SNAPSHOT_BYTES = 1 << 30

_PENDING_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "MERGE_AUTOSTASH")
"""Files, except in a reftable repository."""
PENDING_COMMITS = ("MERGE_HEAD", *_PENDING_REFS, "rebase-merge/autostash", "rebase-apply/autostash")
UNDER_WAY = (
    *("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_RR", "SQUASH_MSG", *_PENDING_REFS),
    *("sequencer", "rebase-merge", "rebase-apply"),
)
_SUBMODULE, _ABSENT = "160000", "000000"
_RAW = ("--raw", "-z", "--no-renames", "--ignore-submodules=dirty")


@dataclass(frozen=True)
class Plan:
    key: str
    repo: Repo | None
    """Set if git's own state is to be saved."""
    contents: Contents
    survivors: Sequence[str | None] = ()
    """Commits that outlive the write, so that their history need not be saved."""
    hidden: Sequence[str] = ()
    """Files and folders whose contents git does not look at."""
    size: int = 0
    state: str = ""
    """Differs if anything in danger has changed."""


Planner = Callable[[], Awaitable[Plan]]


async def plan_files(ctx: Context, key: str, top: Path, paths: Iterable[str]) -> Plan:
    """For changing these files and nothing of git's."""
    contents = Contents("files", str(top), paths=await in_thread(outermost, top, paths))
    return await _measured(ctx, Plan(key, None, contents))


async def plan_entries(ctx: Context, repo: Repo, paths: Iterable[str]) -> Plan:
    """For changing these files and what the index has for them."""
    (head,) = await refs.find_commits(repo, "HEAD")
    roots = await in_thread(outermost, repo.path, paths)
    contents = Contents(
        "files", str(repo.path), str(repo.git_dir), head, None, roots, _index_files(repo)
    )
    return await _measured(ctx, Plan(repo.key, repo, contents, [head]))


async def plan_index(repo: Repo, survivor: str | None, moved: Iterable[str] = ()) -> Plan:
    """For changing the index, HEAD and the `moved` refs, but no file in the work tree."""
    names = list(moved)
    for record in ("head-name", "update-refs"):  # the branches that a rebase moves when it ends
        names += [line for line in refs.rebase_record(repo, record).split("\n") if "/" in line]
    names += _PENDING_REFS if refs.is_reftable(repo) else ()
    head, *tips = await refs.find_commits(repo, "HEAD", *names)
    contents = Contents(
        *("index", str(repo.path), str(repo.git_dir), head, await refs.current_branch(repo)),
        git_paths=[*_index_files(repo), *UNDER_WAY],
        refs=dict(zip(names, tips, strict=True)),
    )
    return Plan(repo.key, repo, contents, [survivor])


async def plan_checkout(
    ctx: Context,
    repo: Repo,
    target: str | None,
    also: Iterable[str] = (),
    moved: Iterable[str] = (),
    keeps: str | None = None,
) -> Plan:
    """For making the index and tracked files equal `target`. None is before the first commit.

    also: other paths that may be written. keeps: a commit that stays, besides `target`.
    """
    plan = await plan_index(repo, target, moved)
    ends = dict.fromkeys((plan.contents.head, target))
    trees = [commit or await refs.empty_tree(repo) for commit in ends]
    others, hidden, diffs = await asyncio.gather(
        _untracked(repo),
        unwatched(repo),
        asyncio.gather(
            repo.git("diff-files", *_RAW),
            *(repo.git("diff-index", "--cached", *_RAW, tree, "--") for tree in trees),
        ),
    )
    changed = {path for diff in diffs for path in _files_in(repo, diff)}
    paths = await in_thread(outermost, repo.path, changed.union(also, hidden))
    contents = replace(plan.contents, scope="checkout", paths=paths, untracked=others)
    return await _measured(
        ctx,
        Plan(repo.key, repo, contents, [target, keeps], [*others, *hidden]),
        [d.stdout for d in diffs],
    )


async def plan_removal(ctx: Context, worktree: Repo, survivor: str | None) -> Plan:
    """For deleting a linked worktree: all of it, and git's own folder for it.

    Even a clean one is saved whole, since a clean filter can hide part of a file from git.
    """
    (head,) = await refs.find_commits(worktree, "HEAD")
    branch = await refs.current_branch(worktree)
    top, git_dir = worktree.path, worktree.git_dir
    paths, git_paths = (sorted(path.name for path in f.iterdir()) for f in (top, git_dir))
    contents = Contents("worktree", str(top), str(git_dir), head, branch, paths, git_paths)
    index = await worktree.git("ls-files", "--stage", "-z")
    return await _measured(ctx, Plan(worktree.key, worktree, contents, [survivor]), index.stdout)


async def plan_worktree(repo: Repo, top: Path, commit: str | None, new_ref: str | None) -> Plan:
    """For adding a worktree, which destroys nothing but can be taken back."""
    made = dict[str, str | None]({new_ref: None} if new_ref else {})
    return Plan(repo.key, None, Contents("new worktree", str(top), head=commit, refs=made))


def _index_files(repo: Repo) -> list[str]:
    return [*sorted(path.name for path in repo.git_dir.glob("sharedindex.*")), "index"]


async def _untracked(repo: Repo) -> list[str]:
    """Ignored ones too. A folder stands for all that is in it."""
    listed = await repo.git("ls-files", "--others", "--directory", "--no-empty-directory", "-z")
    return [path.removesuffix("/") for path in listed.fields]


async def unwatched(repo: Repo, limits: Sequence[str] = ()) -> list[str]:
    """Files marked assume-unchanged or skip-worktree: git hides their edits, yet destroys them."""
    entries = (await repo.git("ls-files", "-v", "-z", "--", *limits)).fields
    marked = (entry for entry in entries if entry[0] == "S" or entry[0].islower())
    # Skipped and not there is outside a sparse checkout.
    return [e[2:] for e in marked if e[0] not in "Ss" or os.path.lexists(repo.path / e[2:])]


def too_large() -> SkillError:
    return SkillError(
        f"Refused, and nothing was changed: what this could destroy is over {MAX_SNAPSHOT_BYTES:,} "
        "bytes, too much to save for git_undo. Move or delete the large files first."
    )


async def touched(repo: Repo, verb: str, *args: str, stdin: bytes | None = None) -> list[str]:
    """The files in the answer of `diff-tree` or `diff-index`."""
    return _files_in(repo, await repo.git(verb, *_RAW, *args, stdin=stdin))


def _files_in(repo: Repo, diff: Output) -> list[str]:
    """Git leaves a submodule's folder alone unless a file is to take its place."""
    fields = diff.fields
    return [
        path
        for header, path in zip(fields[::2], fields[1::2], strict=True)
        if set(header[1:].split()[:2]) - {_ABSENT} != {_SUBMODULE}
        or not is_folder(repo.path / path)
    ]


async def _measured(ctx: Context, plan: Plan, index: object = None) -> Plan:
    home, saved, top = ctx.workspace.home, plan.contents, Path(plan.contents.work_tree)
    if home.is_relative_to(top):
        for path in (top / path for path in saved.paths):
            if home.is_relative_to(path) or path.is_relative_to(home):
                raise NotAllowed(f"This would overwrite PREMERGE_HOME ({home}). Move it elsewhere.")
    size, stamps = await in_thread(_survey, top, saved.paths)
    pending = [stamp(plan.repo.git_dir / name) for name in UNDER_WAY] if plan.repo else []
    state = digest(saved.head, saved.branch, saved.refs, saved.paths, stamps, index, pending)
    return replace(plan, size=size, state=state)


def _survey(top: Path, paths: list[str]) -> tuple[int, str]:
    size, stamps = 0, []
    for path in walk(top, paths):
        stamps.append(found := stamp(path))
        size += found[0] if found else 0
        if size > MAX_SNAPSHOT_BYTES:
            raise too_large()
    return size, digest(stamps)
