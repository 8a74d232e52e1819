"""Adding, removing and pruning worktrees."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code, paragraphs
from skills.errors import NotAllowed, SkillError, did_you_mean
from skills.git import refs
from skills.git.process import said
from skills.git.remotes import check_branch_name
from skills.git.repo import Repo, bare_around, work_tree_around
from skills.git.status import read_status
from skills.git.worktrees import Worktree, list_worktrees
from skills.writes.journal import SAVED_FIRST
from skills.writes.plans import Planner, plan_files, plan_removal, unwatched
from skills.writes.writing import listing, wait_for_index


@dataclass(frozen=True)
class Addition:
    path: Path
    branch: str | None
    is_new_branch: bool
    start: str
    """What git checks out, or starts the new branch from."""
    commit: str


async def _place(ctx: Context, repo: Repo, name: str) -> Path:
    """Under the roots, or beside the repository."""
    path = ctx.workspace.owner_path(name, repo.path)
    beside = {repo.path.parent, (await list_worktrees(repo))[0].path.parent}
    if not ctx.workspace.under_roots(path) and path.parent not in beside:
        raise ctx.workspace.outside(name, path.parent)
    in_git_dir = bare_around(path) and repo.work_tree
    if in_git_dir or any(part.lower() == ".git" for part in path.parts):
        raise NotAllowed(f"{name} is in a git directory, which only git may touch.")
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise SkillError(f"{path} exists already. Choose a new or empty folder.")
    return path


async def plan_addition(
    ctx: Context, repo: Repo, name: str, branch: str | None, commit_ref: str | None
) -> Addition:
    path = await _place(ctx, repo, name)
    if commit_ref and not branch:
        commit = await refs.resolve_to_check_out(repo, commit_ref)
        return Addition(path, None, False, commit, commit)
    branch = branch or path.name
    await check_branch_name(repo, branch)
    on_origin = f"refs/remotes/origin/{branch}"
    local, remote = await refs.find_commits(repo, f"refs/heads/{branch}", on_origin)
    if local and commit_ref:
        raise SkillError(f"The branch {branch} exists. Leave out commit_ref, or name a new branch.")
    if local:
        return Addition(path, branch, False, branch, local)
    if remote and not commit_ref:
        return Addition(path, branch, True, on_origin, remote)
    commit = await refs.resolve_to_check_out(repo, commit_ref or "HEAD")
    return Addition(path, branch, True, commit, commit)


async def preview_addition(
    ctx: Context,
    path: str,
    branch: str | None,
    commit_ref: str | None,
    checkout: bool,
    repo_path: LocalPath,
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    new = await plan_addition(ctx, repo, path, branch, commit_ref)
    on = (
        f"the {('new ' if new.is_new_branch else '')}branch {code(new.branch)}"
        if new.branch
        else "no branch"
    )
    return Preview(
        "Add a worktree?",
        f"Make {code(str(new.path))} a worktree of {code(repo.name)}, on {on} at "
        f"{new.commit[:12]}{'' if checkout else ', with no files checked out'}.",
    )


@dataclass(frozen=True)
class Removal:
    worktree: Worktree
    at_risk: list[str]
    """What no commit holds."""
    planner: Planner


async def _linked(ctx: Context, repo: Repo, name: str) -> tuple[Worktree, Worktree]:
    """The main worktree, and the removable one with this path or id."""
    main, *linked = await list_worktrees(repo)
    path = ctx.workspace.owner_path(name, repo.path)
    if path == main.path:
        raise SkillError(f"{name} is the main work tree, which cannot be removed.")
    found = [w for w in linked if w.path == path] or [w for w in linked if w.id == name]
    if not found:
        hint = did_you_mean(path.name, (w.id for w in linked)) or " git_worktree_list lists them."
        raise SkillError(f"{name} is not a worktree of {repo.name}.{hint}")
    if (reason := found[0].lock_reason) is not None:
        why = f" ({reason})" if reason else ""
        raise SkillError(f"{name} is locked{why}. Ask the user to unlock it.")
    return main, found[0]


def records_planner(ctx: Context, repo: Repo, gone: list[Worktree]) -> Planner:
    """For dropping what git keeps about worktrees, such as their index."""
    return partial(plan_files, ctx, repo.key, repo.common_dir, [f"worktrees/{w.id}" for w in gone])


async def check_removal(ctx: Context, repo: Repo, name: str, force: bool) -> Removal:
    main, worktree = await _linked(ctx, repo, name)
    there = work_tree_around(worktree.path)
    if there is None or there.path != worktree.path or there.common_dir != repo.common_dir:
        # Git drops its record, or refuses a stranger's folder.
        return Removal(worktree, [], records_planner(ctx, repo, [worktree]))
    await wait_for_index(there)
    changed = [str(entry) for entry in (await read_status(there)).entries]
    if changed and not force:
        raise SkillError(
            f"{name} has uncommitted changes: {', '.join(changed[:20])}. Commit them, or pass "
            "force=true, which saves them for git_undo."
        )
    # Even without force, git deletes ignored files and forgets a detached HEAD's commits.
    ignored = await there.git("ls-files", "-zoi", "--exclude-standard", "--directory")
    at_risk = changed + [f"!! {path}" for path in (*ignored.fields, *await unwatched(there))]
    (survivor,) = await refs.find_commits(repo, main.head or "HEAD")
    return Removal(worktree, at_risk, partial(plan_removal, ctx, there, survivor))


async def preview_removal(ctx: Context, path: str, force: bool, repo_path: LocalPath) -> Preview:
    removal = await check_removal(ctx, await ctx.repo(repo_path, write=True), path, force)
    branch = removal.worktree.branch
    text = paragraphs(
        f"Delete the folder {code(str(removal.worktree.path))}.",
        f"The branch {code(branch)} stays." if branch else "",
        f"No commit holds these:\n\n{listing(removal.at_risk)}" if removal.at_risk else "",
        SAVED_FIRST,
    )
    return Preview("Remove the worktree?", text, (await removal.planner()).state)


def stranded(worktree: Worktree) -> str:
    if worktree.branch or not worktree.head:
        return ""
    return (
        f" It was on no branch: a new branch that starts at {worktree.head[:12]} keeps its commits."
    )


async def preview_prune(ctx: Context, repo_path: LocalPath) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    stale = said(await repo.git("worktree", "prune", "--dry-run", "--verbose"))
    text = f"Git forgets these worktrees, whose folders are gone:\n\n{listing(stale.splitlines())}"
    return Preview("Prune worktrees?", text if stale else "There is nothing to prune.")
