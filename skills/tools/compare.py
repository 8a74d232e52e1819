"""The `compare` toolset: what a branch would bring to its base, and the code on either side."""

from typing import Annotated, TypedDict

from annotated_types import Ge, MinLen

from skills.arguments import RepoPath
from skills.change.change import Change
from skills.change.comparison import MergeDiff, distance, merge_diff, render_comparison
from skills.change.conflicts import Conflicts, Stopped, conflicts_of, render_conflicts, stopped_at
from skills.change.revisions import branches
from skills.change.search import patch_text, selected
from skills.context import Context
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.files.paths import (
    inner_path,
    is_known,
    pathspecs,
    similar_files,
)
from skills.files.reading import (
    from_commit,
    from_disk,
    is_bare,
    numbered,
)
from skills.files.searching import search_files
from skills.git import refs
from skills.git.base import compare
from skills.registry import AnySkill, skill

FromBranch = Annotated[str | None, "Base; found if not given"]
ToBranch = Annotated[str | None, "Default current"]


Ref = Annotated[str | None, "Branch or commit; default work tree"]
Line = Annotated[int, Ge(1)]


class Distance(TypedDict):
    current_branch: str
    base_branch: str
    ahead_by: int
    behind_by: int
    needs_merge: bool
    message: str


@skill(core=True, render=render_comparison)
async def show_merge_diff(
    ctx: Context,
    from_branch: FromBranch = None,
    to_branch: ToBranch = None,
    repo_path: RepoPath = None,
) -> MergeDiff:
    """Show what changes if branch to_branch is merged into from_branch: files and commits."""
    repo = await ctx.repo(repo_path)
    return await merge_diff(ctx, repo, await compare(repo, from_branch, to_branch))


@skill()
async def quick_merge_summary(
    ctx: Context, branch: ToBranch = None, repo_path: RepoPath = None
) -> Distance:
    """Count how many commits a branch is ahead of and behind the base branch."""
    repo = await ctx.repo(repo_path)
    pair = await compare(repo, None, branch)
    return {
        "current_branch": pair.head_name,
        "base_branch": pair.base_name,
        "ahead_by": len(pair.ahead),
        "behind_by": pair.behind,
        "needs_merge": bool(pair.ahead),
        "message": distance(pair),
    }


@skill()
async def show_file_diff(
    ctx: Context,
    filename: str,
    from_branch: FromBranch = None,
    to_branch: ToBranch = None,
    repo_path: RepoPath = None,
) -> str:
    """Show the lines that a branch changed in one file, as a diff against its base."""
    repo = await ctx.repo(repo_path)
    pair = await compare(repo, from_branch, to_branch)
    sides, path = (pair.merge_base, pair.head), inner_path(ctx, repo, filename)
    change = Change(ctx.host, branches(ctx, repo, pair))
    if files := await selected(change, await pathspecs(ctx, repo, filename, *sides)):
        return f"Changes in {pair.label}, from their merge base.\n{await patch_text(change, files)}"
    if await is_known(repo, path, *sides):
        return f"No commit changes {filename} in {pair.label}. git_diff shows uncommitted changes."
    hint = similar_files(path, [file.path for file in await change.files()])
    hint = hint or " show_merge_diff lists the changed files."
    raise SkillError(f"No file matches {filename!r} in {pair.label}.{hint}")


@skill(core=True, render=render_conflicts)
async def check_conflicts(
    ctx: Context,
    from_branch: FromBranch = None,
    to_branch: ToBranch = None,
    repo_path: RepoPath = None,
) -> Conflicts | Stopped:
    """Tell whether merging a branch into its base would conflict, and where. During a merge or
    rebase, show its conflicts."""
    repo = await ctx.repo(repo_path)
    if repo.work_tree and not (from_branch or to_branch) and (stopped := await stopped_at(repo)):
        return stopped
    return await conflicts_of(ctx, repo, await compare(repo, from_branch, to_branch))


@skill(core=True)
async def read_file(
    ctx: Context,
    path: str,
    ref: Ref = None,
    start_line: Line = 1,
    end_line: int | None = None,
    repo_path: RepoPath = None,
) -> str:
    """Read a file with line numbers, or list a folder."""
    if end_line is not None and end_line < start_line:
        raise SkillError(f"end_line ({end_line}) is before start_line ({start_line}).")
    if ref is None and not ctx.workspace.slug_of(repo_path) and not is_bare(ctx, repo_path):
        where, content = "the work tree", await from_disk(ctx, path, repo_path)
    else:
        repo = await ctx.repo(repo_path)
        where = ref or await refs.current_branch(repo) or "HEAD"
        content = await from_commit(ctx, repo, path, await refs.resolve(repo, ref or "HEAD"))
    if isinstance(content, list):
        return "\n".join([f"{path} in {where} is a folder:", *content])
    return await in_thread(numbered, f"{path} in {where}", content, start_line, end_line)


@skill(core=True)
async def search_code(
    ctx: Context,
    pattern: Annotated[str, MinLen(1)],
    path: Annotated[str | None, "Folder or glob"] = None,
    ref: Ref = None,
    regex: bool = False,
    ignore_case: bool = False,
    repo_path: RepoPath = None,
) -> str:
    """Find the lines that contain some text in all of the repository's files (grep)."""
    if "\n" in pattern:
        raise SkillError("The search goes line by line. Give one line as the pattern.")
    repo = await ctx.repo(repo_path)
    query = ["-P" if regex else "-F", *(["-i"] if ignore_case else []), "-e", pattern]
    as_text = not regex and set(pattern) & set("\\|*+?[^$")
    hint = " It was read as plain text: pass regex=true for a pattern." if as_text else ""
    return await search_files(ctx, repo, query, path, ref, hint)


SKILLS: list[AnySkill] = [
    show_merge_diff,
    quick_merge_summary,
    show_file_diff,
    check_conflicts,
    read_file,
    search_code,
]
