"""The git skills that only read."""

import contextlib
import re
from typing import Annotated, NotRequired, TypedDict

from annotated_types import Interval

from skills.arguments import LocalPath, RepoPath
from skills.context import Context
from skills.errors import SkillError
from skills.files.paths import inner_path, outside_home, pathspecs, require_known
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
from skills.git.process import literal
from skills.git.remotes import remote_urls
from skills.git.repo import Repo
from skills.git.status import (
    StatusReport,
    read_status,
    status_report,
)
from skills.registry import skill

MAX_COMMITS = 10_000
MAX_TAGS = 50
COUNTED, COUNTED_IF_NARROWED = 100, 1_000
"""How far `total` goes. Few want the length of a whole history, and counting it is slow."""


class Branches(TypedDict):
    current: str | None
    branches: list[str]
    out_of_step: list[str]
    remote_branches: list[str]
    remotes: dict[str, str]
    tags: list[str]
    note: NotRequired[str]
    older_tags: NotRequired[int]
    base_branch: NotRequired[str]
    not_merged: NotRequired[list[UnmergedBranch]]


class Log(TypedDict):
    branch: str
    total: int
    total_is_minimum: NotRequired[bool]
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
    """List branches, those not yet merged into the base, remotes and the newest tags."""
    repo = await ctx.repo(repo_path)
    rows = await branch_rows(repo, ["refname", "upstream:lstrip=2", "upstream:track,nobracket"])
    heads, remote = "refs/heads/", "refs/remotes/"
    local = {name[len(heads) :]: rest for name, *rest in rows if name.startswith(heads)}
    tags = await refs.ref_names(repo, "--sort=-v:refname", "--sort=-creatordate", "refs/tags")
    result = Branches(
        current=await refs.current_branch(repo),
        branches=list(local),
        out_of_step=[f"{name}: {gap} ({other})" for name, (other, gap) in local.items() if gap],
        remote_branches=[name[len(remote) :] for name, *_ in rows if name.startswith(remote)],
        remotes={} if repo.slug else await remote_urls(repo),
        tags=tags[:MAX_TAGS],
    )
    if tags[MAX_TAGS:]:
        result["older_tags"] = len(tags) - MAX_TAGS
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
    lines: Annotated[str | None, "Of path: 10-20"] = None,
    contains: Annotated[str | None, "Text added or removed"] = None,
    full: Annotated[bool, "With message bodies"] = False,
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
    if lines and (contains or not path):
        raise SkillError("lines needs a path, and cannot be combined with contains.")
    notes = [refs.DEEPEN] if refs.is_shallow(repo) else []
    filters += [f"-S{contains}"] if contains else []
    walk = [revision, "--"]
    if path:
        limits, inner = await pathspecs(ctx, repo, path, tip), inner_path(ctx, repo, path)
        kind = (await repo.git("cat-file", "-t", f"{tip}:{inner}", ok=None)).text
        if lines:
            walk = [f"-L{_line_range(lines, path, kind)}:{inner}", *walk]
            dirty = repo.work_tree and not branch and (await read_status(repo, limits)).entries
            notes += (
                [f"Lines count in the last commit, and {path} has changed since."] if dirty else []
            )
        elif limits[0] == literal(inner) and kind != "tree" and inner != ".":
            walk = ["--follow", *walk, limits[0]]
        else:
            walk += limits
    bound = max(max_count, COUNTED if walk == [tip, "--"] and not filters else COUNTED_IF_NARROWED)
    commits, total = await ctx.host.shared(Memo).get(
        repo,
        ("log", max_count, full, *filters, *walk),
        lambda: newest_commits(repo, max_count, bound, walk, filters, full=full),
    )
    if not total and path and not await count_commits(repo, "-1", tip, "--", *limits):
        await require_known(ctx, repo, path, tip)
    counted = min(total, bound)
    if total > counted:
        result["total_is_minimum"] = True
    if total > len(commits):
        among = f"more than {counted}" if total > counted else total
        notes.append(f"These are the newest {len(commits)} of {among}. Raise max_count for more.")
    if notes:
        result["note"] = " ".join(notes)
    return result | {"total": counted, "commits": commits}


def _line_range(lines: str, path: str, kind: str) -> str:
    found = re.fullmatch(r"\s*L?([1-9]\d*)(?:\s*(?:[-\u2013,:]|\.\.)\s*L?([1-9]\d*))?\s*", lines)
    if not found:
        raise SkillError(f"lines is {lines!r}. Give a line number, or a range such as 10-20.")
    if kind != "blob":
        raise SkillError(f"lines needs a committed file, and {path} is not one on this branch.")
    return f"{found[1]},{found[2] or found[1]}"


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
