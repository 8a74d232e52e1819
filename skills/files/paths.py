"""From the paths that callers give to pathspecs that stay inside the repository."""

import os
from collections.abc import Iterable
from pathlib import Path

from skills.context import Context
from skills.core.workers import in_thread
from skills.errors import NotAllowed, SkillError, did_you_mean
from skills.git.process import excluding, literal, nul_list
from skills.git.repo import Repo

_WILDCARDS = frozenset("*?[")


def inner_path(ctx: Context, repo: Repo, name: str) -> str:
    """The path as git writes it, from the top of the repository; `.` for the top itself."""
    path = Path(os.path.normpath(name))
    if path.anchor or path.parts[:1] in (("..",), ("~",)):
        path = _from_outside(ctx, repo, name)
    if any(part.lower() == ".git" for part in path.parts):
        raise NotAllowed(f"{name} is in a git directory, which only git may touch.")
    if (home := home_inside(ctx, repo)) and path.is_relative_to(home):
        raise NotAllowed(f"{name} is in PREMERGE_HOME, which skills never touch.")
    return path.as_posix()


def _from_outside(ctx: Context, repo: Repo, name: str) -> Path:
    """An absolute path, or one that climbs, may still end in the work tree."""
    top = repo.work_tree
    if top is None:
        raise NotAllowed(f"{name} is outside {repo.name}. Give a path from its top.")
    given = Path(name)
    # To git a symbolic link is a file of its own, so it is followed only if it leads to the top.
    unfollowed = Path(
        os.path.normpath(ctx.workspace.owner_path(str(given.parent), top) / given.name)
    )
    full = unfollowed if unfollowed.is_relative_to(top) else ctx.workspace.owner_path(name, top)
    if full.is_relative_to(top):
        return full.relative_to(top)
    if ctx.workspace.under_roots(full):
        raise SkillError(f"{name} is not in {repo.name}. Pass its repository as repo_path.")
    raise ctx.workspace.outside(name, full.parent)


def home_inside(ctx: Context, repo: Repo) -> str | None:
    """Where PREMERGE_HOME is in this work tree, if it is in it."""
    home = ctx.workspace.home
    if repo.work_tree and home.is_relative_to(repo.work_tree):
        return home.relative_to(repo.work_tree).as_posix()
    return None


def outside_home(ctx: Context, repo: Repo) -> list[str]:
    """Pathspecs that keep PREMERGE_HOME out of a command."""
    home = home_inside(ctx, repo)
    return excluding([home] if home else [])


async def pathspecs(ctx: Context, repo: Repo, name: str | None, *commits: str) -> list[str]:
    """Literal if the path exists, is tracked or is in one of `commits`; else a glob."""
    if name is None:
        return outside_home(ctx, repo)
    path = inner_path(ctx, repo, name)
    if not _WILDCARDS.intersection(path) or await is_known(repo, path, *commits):
        return [literal(path), *outside_home(ctx, repo)]
    return [f":({'glob' if '**' in path else 'top'}){path}", *outside_home(ctx, repo)]


async def require_known(ctx: Context, repo: Repo, name: str | None, *commits: str) -> None:
    """For an empty result: a mistyped path must not pass for one with nothing to report."""
    if name is None or _WILDCARDS.intersection(name):
        return
    if not await is_known(repo, inner_path(ctx, repo, name), *commits):
        raise SkillError(f"There is no {name} in {repo.name}. Paths start at its top.")


async def is_known(repo: Repo, path: str, *commits: str) -> bool:
    """Whether exactly this file or folder is on disk, in the index or in one of `commits`."""
    listings = [("ls-tree", commit) for commit in commits]
    if repo.work_tree:
        if os.path.lexists(repo.work_tree / path):
            return True
        listings.append(("ls-files", "--cached"))
    for listing in listings:
        if (await repo.git(*listing, "--", literal(path))).stdout:
            return True
    return False


def similar_files(path: str, files: list[str]) -> str:
    """A "Did you mean" sentence: this name in other folders, else near names in its own."""
    folder, _, name = path.rpartition("/")
    if same_name := [file for file in files if file.rpartition("/")[2] == name][:3]:
        return f" Did you mean {' or '.join(map(repr, same_name))}?"
    return did_you_mean(path, (file for file in files if file.rpartition("/")[0] == folder))


async def ignored(repo: Repo, paths: Iterable[str]) -> set[str]:
    """Those that git ignores in the work tree. A tracked file is never ignored."""
    top = repo.work_tree
    if top is None:
        return set()
    # check-ignore gives up at a path beyond a symbolic link or inside a submodule.
    asked = await in_thread(lambda: {p: f"./{_reachable_part(top, p)}" for p in paths if p != "."})
    if not asked:
        return set()
    check = await repo.git(
        "check-ignore", "-z", "--stdin", stdin=nul_list(asked.values()), ok=(0, 1)
    )
    found = set(check.fields)
    return {path for path, part in asked.items() if part in found}


async def stashed_and_ignored(repo: Repo, ends: Iterable[str], paths: Iterable[str]) -> set[str]:
    """The ignored paths, if one of these commits is on no branch or tag, as `stash^3` is.

    What a branch has is shown even so: an ignore rule must not hide a file from its review.
    """
    published = ("--not", "--branches", "--tags", "--remotes", "HEAD", "--")
    walk = ("rev-list", "--max-count=1", "--ignore-missing", *ends, *published)
    return await ignored(repo, paths) if repo.work_tree and (await repo.git(*walk)).text else set()


def _reachable_part(top: Path, path: str) -> str:
    for folder in reversed(Path(path).parents[:-1]):
        if (top / folder).is_symlink() or (top / folder / ".git").exists():
            return folder.as_posix()
    return path
