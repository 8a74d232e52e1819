"""The git skills that stage, commit and go back."""

from functools import partial
from typing import Annotated, NotRequired, TypedDict

from skills.arguments import LocalPath
from skills.context import Context
from skills.core.markdown import paragraphs, plain
from skills.errors import SkillError
from skills.git import refs
from skills.git.process import SLOW_SECONDS, literal, nul_list, said
from skills.git.status import read_status, under_way, way_out
from skills.registry import Effect, skill
from skills.writes import staging
from skills.writes.checkout import preview_restore, to_restore
from skills.writes.joining import Moved, report, told
from skills.writes.journal import place_of, saved_first
from skills.writes.plans import plan_checkout, plan_entries, plan_index
from skills.writes.restore import Undone, restore
from skills.writes.undo import earlier_write, find_snapshot, plan_undo, preview_undo
from skills.writes.writing import listing, turn, wait_for_index, writing


class Staged(TypedDict):
    undo_id: str
    output: NotRequired[str]
    staged: list[str]


class Committed(TypedDict):
    hash: str
    message: str
    branch: str | None
    undo_id: str
    note: NotRequired[str]
    files: list[str]
    output: str


class Reset(Moved):
    unstaged: list[str]


class Restored(TypedDict):
    undo_id: str
    restored: list[str]


@skill(Effect.WRITE, idempotent=True, preview=staging.preview_add)
async def git_add(
    ctx: Context,
    path: Annotated[str | None, "File, folder or glob"] = None,
    update: Annotated[bool, "Tracked files only"] = False,
    all: bool = False,
    repo_path: LocalPath = None,
) -> Staged:
    """Stage changes for the next commit."""
    async with writing(ctx, repo_path) as repo:
        limits = await staging.to_add(ctx, repo_path, path, update, all)
        await wait_for_index(repo)
        status, files = await staging.addable(repo, limits, update)
        planner = partial(plan_index, repo, status.head)
        async with saved_first(ctx, planner, f"git_add {path or '.'}") as write:
            mode = "--update" if update else "--all"
            output = await repo.git("add", mode, "--", *limits, ok=None, seconds=SLOW_SECONDS)
            if output.code and "did not match" in output.stderr:
                raise SkillError(f"No file matches {path or '.'!r}. git_status lists the changes.")
            if output.code:
                raise SkillError(f"git add failed: {said(output)}")
    result = Staged(undo_id=write.undo_id, staged=[entry.path for entry in files])
    return result | {"output": said(output)} if said(output) else result


@skill(Effect.WRITE, core=True, preview=staging.preview_commit)
async def git_commit(
    ctx: Context,
    message: str | None = None,
    all: Annotated[bool, "Stage tracked files first"] = False,
    paths: Annotated[list[str] | None, "Just these, staged or not"] = None,
    amend: bool = False,
    repo_path: LocalPath = None,
) -> Committed:
    """Commit the staged changes with a message."""
    async with writing(ctx, repo_path) as repo:
        await wait_for_index(repo)
        status, files = await staging.to_commit(ctx, repo, message, all, paths, amend)
        options = [option for option, wanted in (("--all", all), ("--amend", amend)) if wanted]
        planner = await staging.commit_planner(ctx, repo, files, amend)
        async with saved_first(ctx, planner, " ".join(["git_commit", *options])) as write:
            output = await staging.run_commit(repo, message, options, files if paths else [])
        made = await repo.git("rev-list", "-1", "--format=%B", "HEAD", "--")
    header, _, stored = made.text.partition("\n")
    result = Committed(
        hash=header.split()[1],
        message=stored.strip(),
        branch=status.branch,
        undo_id=write.undo_id,
        files=[entry.path for entry in files],
        output=told(output),
    )
    if verb := await under_way(repo):
        result["note"] = way_out(verb)
    elif status.branch is None:
        result["note"] = "HEAD is detached: git_switch with create keeps this commit on a branch."
    elif amend and await refs.ref_names(repo, f"--contains={status.head}", "refs/remotes"):
        result["note"] = "The commit that this replaces was pushed, so git_push needs force."
    return result


@skill(Effect.DESTRUCTIVE, preview=staging.preview_reset)
async def git_reset(
    ctx: Context,
    path: str | None = None,
    hard: bool = False,
    target: str = "HEAD",
    repo_path: LocalPath = None,
) -> Reset:
    """Unstage, or move the branch to target. hard also discards changes; git_undo restores them."""
    async with writing(ctx, repo_path) as repo:
        commit, limits = await staging.to_reset(ctx, repo, path, hard, target)
        await wait_for_index(repo)
        entries = (await read_status(repo, limits, untracked=False)).entries
        mode = ["--hard", "--no-recurse-submodules"] if hard else []
        command = ("reset", "--quiet", *mode, *([commit] if commit else []), "--", *limits)
        planner = (
            partial(plan_checkout, ctx, repo, commit) if hard else partial(plan_index, repo, commit)
        )
        reason = " ".join(filter(None, ("git_reset", ("--hard" if hard else ""), target, path)))
        async with saved_first(ctx, planner, reason) as write:
            await repo.git(*command, seconds=SLOW_SECONDS)
        return {**await report(repo, write), "unstaged": [e.path for e in entries if e.in_index]}


@skill(Effect.DESTRUCTIVE, preview=preview_restore)
async def git_restore(
    ctx: Context, path: str, ref: str = "HEAD", repo_path: LocalPath = None
) -> Restored:
    """Discard changes to a file or folder, staged ones too: make it what it is at ref."""
    async with writing(ctx, repo_path) as repo:
        await wait_for_index(repo)
        commit, files = await to_restore(ctx, repo, path, ref)
        planner = partial(plan_entries, ctx, repo, files)
        async with saved_first(ctx, planner, f"git_restore {path}") as write:
            await repo.git(
                *("restore", f"--source={commit}", "--staged", "--worktree"),
                *("--no-recurse-submodules", "--pathspec-from-file=-", "--pathspec-file-nul"),
                stdin=nul_list(map(literal, files)),
                seconds=SLOW_SECONDS,
            )
    return {"undo_id": write.undo_id, "restored": files}


def _render_undone(result: Undone) -> str:
    lists = {
        "Commits removed:": result.get("commits_removed"),
        "Commits brought back:": result.get("commits_restored"),
        "Files:": result["paths"],
        "In the index:": result.get("index"),
    }
    shown = (f"{title}\n\n{listing(lines)}" for title, lines in lists.items() if lines)
    return paragraphs(plain(result["message"]), *shown, plain(result.get("note", "")))


@skill(Effect.DESTRUCTIVE, preview=preview_undo, render=_render_undone)
async def git_undo(
    ctx: Context,
    undo_id: Annotated[str | None, "Default latest"] = None,
    repo_path: LocalPath = None,
) -> Undone:
    """Take back an edit or any other write. Twice redoes it: to go further, pass undo_id."""
    place = str(place_of(ctx, repo_path))
    async with turn(ctx, find_snapshot(ctx, repo_path, undo_id).key, place):
        result = await restore(ctx, await plan_undo(ctx, repo_path, undo_id), place)
    if earlier := earlier_write(ctx, repo_path, result["restored"]):
        result["earlier_undo_id"] = earlier
    return result
