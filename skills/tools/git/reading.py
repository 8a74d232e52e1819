"""The git skills that only read."""

import contextlib
from typing import Annotated, NotRequired, TypedDict

from annotated_types import Interval

from skills.arguments import LocalPath, RepoPath
from skills.context import Context
from skills.errors import SkillError
from skills.files.paths import outside_home, pathspecs, require_known
from skills.git import refs
from skills.git.base import NoBase, default_base
from skills.git.dates import for_git, parse_moment
from skills.git.history import (
    Commit,
    Memo,
    UnmergedBranch,
    branch_rows,
    count_commits,
    newest_commits,
    not_merged,
)
from skills.git.repo import Repo
from skills.git.status import (
    StatusReport,
    status_report,
)
from skills.registry import skill

MAX_COMMITS = 10_000
SHALLOW_NOTE = "This clone is shallow, so older commits are missing: run `git fetch --unshallow`."


class Branches(TypedDict):
    current: str | None
    branches: list[str]
    out_of_step: list[str]
    remote_branches: list[str]
    note: NotRequired[str]
    base_branch: NotRequired[str]
    not_merged: NotRequired[list[UnmergedBranch]]


class Log(TypedDict):
    branch: str
    total: int
    commits: list[Commit]
    since: NotRequired[str]
    until: NotRequired[str]
    note: NotRequired[str]


@skill(core=True)
async def git_status(ctx: Context, repo_path: LocalPath = None) -> StatusReport:
    """List uncommitted files (modified, staged, untracked) and name the current branch."""
    repo = ctx.local_repo(repo_path)
    return await status_report(repo, outside_home(ctx, repo))


@skill()
async def git_branches(ctx: Context, repo_path: RepoPath = None) -> Branches:
    """List local and remote branches, and those not yet merged into the base branch."""
    repo = await ctx.repo(repo_path)
    rows = await branch_rows(repo, ["refname", "upstream:lstrip=2", "upstream:track,nobracket"])
    heads, remote = "refs/heads/", "refs/remotes/"
    local = {name[len(heads) :]: rest for name, *rest in rows if name.startswith(heads)}
    result = Branches(
        current=await refs.current_branch(repo),
        branches=list(local),
        out_of_step=[f"{name}: {gap} ({other})" for name, (other, gap) in local.items() if gap],
        remote_branches=[name[len(remote) :] for name, *_ in rows if name.startswith(remote)],
    )
    if result["current"] is None:
        result["note"] = "HEAD is detached."
    elif not rows:
        result["note"] = "There are no commits yet."
    with contextlib.suppress(NoBase, refs.NoCommits):
        result["base_branch"], revision = await default_base(repo)
        result["not_merged"] = await not_merged(repo, await refs.resolve(repo, revision))
    return result


@skill(core=True)
async def git_log(
    ctx: Context,
    max_count: Annotated[int, Interval(ge=1, le=MAX_COMMITS)] = 20,
    branch: Annotated[str | None, "Or BASE..HEAD"] = None,
    since: Annotated[str | None, "2024-03-31 or '2 weeks ago'"] = None,
    until: str | None = None,
    author: str | None = None,
    path: str | None = None,
    repo_path: RepoPath = None,
) -> Log:
    """List past commits, newest first, with their authors and dates."""
    repo = await ctx.repo(repo_path)
    result = Log(branch=branch or await refs.current_branch(repo) or "HEAD", total=0, commits=[])
    filters = []
    if since:
        result["since"] = (start := parse_moment(since)).isoformat()
        filters.append(f"--since={for_git(start)}")
    if until:
        result["until"] = (end := parse_moment(until, end_of_day=True)).isoformat()
        filters.append(f"--until={for_git(end)}")
    if since and until and start > end:
        raise SkillError(f"since ({since}) is later than until ({until}). Swap them.")
    try:
        revision, tip = await _revision(repo, branch or "HEAD")
    except refs.NoCommits as error:
        return result | {"note": str(error)}
    if author:
        filters += ["--fixed-strings", "--regexp-ignore-case", f"--author={author}"]
    limits = await pathspecs(ctx, repo, path, tip) if path else []
    selection = (*filters, revision, "--", *limits)
    memo = ctx.host.shared(Memo)
    commits, total = await memo.get(
        repo,
        ("log", max_count, selection),
        lambda: newest_commits(memo, repo, max_count, selection),
    )
    if not total and path and not await count_commits(repo, "-1", tip, "--", *limits):
        await require_known(ctx, repo, path, tip)
    notes = [SHALLOW_NOTE] if refs.is_shallow(repo) else []
    if total > len(commits):
        notes.append(f"These are the newest {len(commits)} of {total}. Raise max_count for more.")
    if notes:
        result["note"] = " ".join(notes)
    return result | {"total": total, "commits": commits}


async def _revision(repo: Repo, name: str) -> tuple[str, str]:
    """A branch or range by commit ids, and its newer end."""
    if ends := refs.split_range(name):
        start = await refs.resolve(repo, ends[0] or (await default_base(repo, ends[2])).revision)
        end = await refs.resolve(repo, ends[2] or "HEAD")
        return f"{start}{ends[1]}{end}", end
    tip = await refs.resolve(repo, name)
    return tip, tip


@skill()
async def git_diff(
    ctx: Context,
    path: str | None = None,
    staged: bool = False,
    commit: Annotated[str | None, "Compare with it; or A..B"] = None,
    repo_path: RepoPath = None,
) -> str:
    """Show uncommitted changes as a diff: the unstaged ones by default."""
    from skills.change.git_diff import diff_text

    return await diff_text(ctx, await ctx.repo(repo_path), path, commit, staged=staged)
