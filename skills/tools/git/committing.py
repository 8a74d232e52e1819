"""The git skills that stage, commit and go back."""

from functools import partial
from typing import Annotated, NotRequired, TypedDict, cast

from skills.arguments import LocalPath
from skills.context import Context
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.files.paths import (
    outside_home,
)
from skills.git.process import SLOW_SECONDS, said
from skills.git.repo import Repo
from skills.git.status import StatusReport, read_status, status_report
from skills.registry import Effect, skill
from skills.writes.restore import (
    Outcome,
    choose_snapshot,
    opened,
    preview_undo,
    restore_changes,
    restore_objects,
    restore_worktree,
    work_tree_of,
)
from skills.writes.snapshots import plan_checkout, saved_first
from skills.writes.staging import (
    commit_failure,
    only_in_index,
    preview_add,
    preview_commit,
    preview_reset,
    to_add,
    to_commit,
    to_reset,
)
from skills.writes.store import Store
from skills.writes.writing import wait_for_index, writing


class Changed(StatusReport, total=False):
    undo_id: str
    output: str


class Committed(TypedDict):
    hash: str
    message: str
    branch: str | None
    output: str
    note: NotRequired[str]


class Undone(Outcome):
    restored: str
    message: str
    head: str | None
    branch: str | None
    status: list[str]
    paths: list[str]


async def _changed(ctx: Context, repo: Repo) -> Changed:
    return cast(Changed, await status_report(repo, outside_home(ctx, repo)))


@skill(Effect.WRITE, idempotent=True, preview=preview_add)
async def git_add(
    ctx: Context,
    path: Annotated[str | None, "File, folder or glob"] = None,
    update: Annotated[bool, "Tracked files only"] = False,
    all: bool = False,
    repo_path: LocalPath = None,
) -> Changed:
    """Stage changes for the next commit."""
    async with writing(ctx, repo_path) as repo:
        limits = await to_add(ctx, repo_path, path, update, all)
        await wait_for_index(repo)
        mode = "--update" if update else "--all"
        output = await repo.git("add", mode, "--", *limits, ok=None, seconds=SLOW_SECONDS)
        if output.code and "did not match" in output.stderr:
            raise SkillError(
                f"No file matches {path or '.'!r}. git_status lists the changed files."
            )
        if output.code:
            raise SkillError(f"git add failed: {said(output)}")
        result = await _changed(ctx, repo)
    return result | {"output": said(output)} if said(output) else result


@skill(Effect.WRITE, core=True, preview=preview_commit)
async def git_commit(
    ctx: Context,
    message: str,
    all: Annotated[bool, "Stage tracked files first"] = False,
    repo_path: LocalPath = None,
) -> Committed:
    """Commit the staged changes."""
    async with writing(ctx, repo_path) as repo:
        await wait_for_index(repo)
        status, _ = await to_commit(ctx, repo, message, all)
        command = (
            "-c",
            "i18n.commitEncoding=UTF-8",
            "commit",
            "--file=-",
            *(["--all"] if all else []),
        )
        stdin = message.encode(errors="backslashreplace")
        output = await repo.git(*command, stdin=stdin, ok=None, seconds=SLOW_SECONDS)
        if output.code:
            raise await commit_failure(repo, output)
        made = await repo.git("rev-list", "-1", "--format=%B", "HEAD", "--")
    header, _, stored = made.text.partition("\n")
    result = Committed(
        hash=header.split()[1], message=stored.strip(), branch=status.branch, output=said(output)
    )
    if status.branch is None:
        result["note"] = "HEAD is detached: run `git switch -c NAME` to keep this commit."
    return result


@skill(Effect.DESTRUCTIVE, preview=preview_reset)
async def git_reset(
    ctx: Context,
    path: str | None = None,
    hard: bool = False,
    target: str = "HEAD",
    repo_path: LocalPath = None,
) -> Changed:
    """Unstage, or move the branch to target. hard also discards changes; git_undo restores them."""
    async with writing(ctx, repo_path) as repo:
        commit, limits = await to_reset(ctx, repo, path, hard, target)
        await wait_for_index(repo)
        mode = ["--hard", "--no-recurse-submodules"] if hard else []
        command = ("reset", "--quiet", *mode, *([commit] if commit else []), "--", *limits)
        reset = partial(repo.git, *command, seconds=SLOW_SECONDS)
        if not hard and not await only_in_index(repo, limits) and (path or target == "HEAD"):
            await reset()
            return await _changed(ctx, repo)
        reason = " ".join(filter(None, ("git_reset", ("--hard" if hard else ""), target, path)))
        async with saved_first(ctx, partial(plan_checkout, ctx, repo, commit), reason) as undo_id:
            await reset()
        return await _changed(ctx, repo) | {"undo_id": undo_id}


@skill(Effect.DESTRUCTIVE, preview=preview_undo)
async def git_undo(
    ctx: Context,
    undo_id: Annotated[str | None, "Default latest"] = None,
    repo_path: LocalPath = None,
) -> Undone:
    """Restore what a reset, pull or worktree removal destroyed."""
    async with writing(ctx, repo_path) as repo:
        store = Store(ctx.host, repo)
        snapshot = choose_snapshot(store, repo, undo_id)
        await in_thread(snapshot.verify)
        saved = snapshot.contents
        await restore_objects(repo, store, snapshot)
        if saved.whole_worktree:
            outcome = await restore_worktree(repo, snapshot)
        else:
            outcome = await restore_changes(ctx, await work_tree_of(repo, snapshot), snapshot)
        status = await read_status(restored := opened(snapshot), outside_home(ctx, restored))
    return {
        "restored": snapshot.id,
        "message": f"Restored {saved.work_tree} as it was before {snapshot.reason}.",
        "head": status.head,
        "branch": status.branch,
        **outcome,
        "status": [str(entry) for entry in status.entries],
        "paths": saved.paths,
    }
