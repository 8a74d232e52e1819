"""From the `source` that a caller names to exactly what is compared.

Resolving is also the access check, so it happens on every call and is never cached.
"""

import hashlib
import os
import re
import stat
import time
from functools import lru_cache
from itertools import product
from pathlib import Path

from skills.change.change import Change
from skills.change.options import Options, Pin
from skills.change.revisions import branches, default, one_commit, pull_request, since, uncommitted
from skills.change.source import MAX_DIFF_BYTES, Source
from skills.context import Context
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git import refs
from skills.git.base import compare
from skills.git.refs import find_commits
from skills.git.repo import Repo
from skills.github.remotes import home_slug
from skills.workspace import SLUG

_PULL = re.compile(rf"({SLUG.pattern})#(\d{{1,9}})", re.ASCII)
_PULL_PATH = re.compile(rf"({SLUG.pattern})/pull/(\d{{1,9}})(?:[/?#.].*)?", re.ASCII)
_PATH_LIKE = re.compile(r"^(?:[/~]|\.\.?/|[A-Za-z]:/)|\\|\.(?:diff|patch|mbox|eml|txt)$")
_RANGE = re.compile(r"\w\.{2,3}\w")
_CLOCK_TICK_NS = 20_000_000


async def open_change(
    ctx: Context, source: str | None = None, repo_path: str | None = None
) -> Change:
    """Any kind of source, pinned or plain. Without one: the branch's work, or the last commit."""
    text = (source or "").strip()
    if len(text) > 1 and text[0] == text[-1] == '"':  # as Windows copies a path
        text = text[1:-1]
    pin = Pin.parse(text)
    if pin is None:
        found = await _resolve(ctx, text, repo_path)
        return Change(ctx.host, found, (ctx.session or {}).get(_session_key(found), Options()))
    found = await _resolve(ctx, pin.source, pin.repo_path or repo_path)
    if await content_id(found) != pin.content_id:
        raise SkillError(
            f"This source is stale: {found.label} has changed since load_diff, and its chunk "
            "numbers may have too. Call load_diff again."
        )
    return Change(ctx.host, found, pin.options)


def remember(ctx: Context, change: Change) -> None:
    """Where one client has the process to itself, its options hold for later calls."""
    if ctx.session is not None:
        ctx.session[_session_key(change.source)] = change.options


def _session_key(source: Source) -> str:
    return f"diff {source.repo.name if source.repo else ''} {source.name}"


async def content_id(source: Source) -> str:
    """A short digest that changes when the content does, and not when a file is merely touched."""
    if source.file:
        return await in_thread(_file_digest, source.file, source.identity)
    return hashlib.sha256(source.identity.encode()).hexdigest()[:12]


@lru_cache(maxsize=64)
def _file_digest(path: Path, identity: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


async def _resolve(ctx: Context, text: str, repo_path: str | None) -> Source:
    if pull := pull_named(ctx, text):
        return await pull_request(ctx, *pull)
    if path := await _file_named(ctx, text, repo_path):
        return _diff_file(path, text)
    repo = await ctx.repo(repo_path)
    if not text:
        return await default(ctx, repo)
    if text in ("worktree", "staged"):
        return await _work_tree_or_index(ctx, repo, text)
    if text.startswith("since:"):
        return await since(ctx, repo, text.removeprefix("since:").strip())
    if ends := refs.split_range(text):
        return branches(ctx, repo, await compare(repo, ends[0], ends[2]))
    if re.fullmatch(r"#\d{1,9}", text):
        return await pull_request(ctx, await home_slug(ctx.github, repo), int(text[1:]))
    if await _is_branch(repo, text) and (pair := await compare(repo, None, text)).ahead:
        return branches(ctx, repo, pair)
    return await one_commit(ctx, repo, text)


async def _is_branch(repo: Repo, name: str) -> bool:
    full = (f"refs/{kind}/{name}" for kind in ("heads", "remotes"))
    return (
        name != "HEAD"
        and not re.search(r"[~^:]|@\{", name)
        and any(await find_commits(repo, *full))
    )


async def _work_tree_or_index(ctx: Context, repo: Repo, name: str) -> Source:
    source = await uncommitted(ctx, repo, "staged" if name == "staged" else "all")
    if name == "staged" and source.unread:
        raise SkillError(
            "The index has unresolved conflicts. Resolve them, or use the source `worktree`."
        )
    return source


def pull_named(ctx: Context, text: str) -> tuple[str, int] | None:
    match = _PULL.fullmatch(text)
    if re.match(r"(?i)https?://", text):
        site = f"{ctx.github.web_url}/"
        if not text.lower().startswith(site.lower()):
            raise SkillError(f"A pull request's URL must begin with {site}")
        match = _PULL_PATH.fullmatch(text[len(site) :])
        if not match:
            raise SkillError(f"That is not a pull request's URL: {site}OWNER/REPO/pull/NUMBER.")
    return (match[1], int(match[2])) if match else None


async def _file_named(ctx: Context, text: str, repo_path: str | None) -> Path | None:
    """The diff file that this names. A bare name that is also a commit's means the commit."""
    workspace = ctx.workspace
    path_like = _PATH_LIKE.search(text) and not _RANGE.search(text)
    if text in ("", "worktree", "staged") or not (workspace.is_owner or path_like):
        return None
    starts = [workspace.owner_path(repo_path)] if repo_path else [Path.cwd(), None]
    for spelling, start in product(dict.fromkeys([text, text.replace("\\", "/")]), starts):
        path = workspace.owner_path(spelling, start)
        if os.path.exists(path):  # noqa: PTH110 - pathlib raises on a name that is too long
            return path if path_like or not await _is_commit(ctx, text, repo_path) else None
    if path_like and not await _is_commit(ctx, text, repo_path):
        raise SkillError(f"There is no file {text}. Give the diff's full path.")
    return None


async def _is_commit(ctx: Context, name: str, repo_path: str | None) -> bool:
    try:
        return any(await find_commits(await ctx.repo(repo_path), name))
    except SkillError:
        return False


def _diff_file(path: Path, name: str) -> Source:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        kind = "a directory. To name a repository, use repo_path" if path.is_dir() else "not a file"
        raise SkillError(f"{name} is {kind}.")
    if status.st_size > MAX_DIFF_BYTES:
        raise SkillError(f"{name} is over the limit of {MAX_DIFF_BYTES >> 20} MiB for a diff.")
    identity = f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    if abs(time.time_ns() - status.st_mtime_ns) < _CLOCK_TICK_NS:
        identity += f"-{time.time_ns()}"  # a second write within this tick would look the same
    return Source(str(path), str(path), identity, file=path)
