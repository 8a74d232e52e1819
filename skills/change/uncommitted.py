"""The index and the work tree as git trees, made without writing to the user's repository."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from skills.change.source import TOO_LARGE, Unread
from skills.core.host import Host
from skills.core.workers import in_thread
from skills.git.objects import huge_on_disk
from skills.git.process import SLOW_SECONDS, excluding, nul_list
from skills.git.repo import Repo

_PRIVATE_INDEX = ("-c", "core.splitIndex=false", "-c", f"core.hooksPath={os.devnull}")
"""Git options that keep work on a temporary index from leaving files or running hooks."""
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")
_TOUCHED = ("diff-files", "-z", "--name-only", "--ignore-submodules=all")
_ADD = ("-c", "core.safecrlf=false", "add", "--sparse", "--ignore-errors")
CONFLICTED = "has an unresolved conflict"

Scope = Literal["staged", "tracked", "all"]


async def snapshot(
    host: Host, repo: Repo, scope: Scope, limits: Sequence[str]
) -> tuple[str, list[Unread]]:
    """The tree that a commit of `scope` would have, and the files that had to be left out of it.

    `repo` comes from `with_scratch_objects`.
    """
    repo.require_work_tree()
    with tempfile.TemporaryDirectory(dir=host.folder("tmp")) as folder:
        index = Path(folder, "index")
        if (own := _own_index(repo)).exists():
            # Git needs the index's own time to notice a file edited just after it was staged.
            await in_thread(shutil.copy2, own, index)
        private = replace(repo, env={**repo.env, "GIT_INDEX_FILE": str(index)})
        unread = [] if scope == "staged" else await _add(private, scope, [".", *limits])
        written = await private.git(*_PRIVATE_INDEX, "write-tree", ok=(0, 128))
        if written.code:
            unread += await _take_ours(private)
            written = await private.git(*_PRIVATE_INDEX, "write-tree")
        return written.text, unread


def _own_index(repo: Repo) -> Path:
    """In a hook of `git commit -a`, what is about to be committed is in another index."""
    named = Path(os.environ.get("GIT_INDEX_FILE", "")).resolve()
    return named if named.parent == repo.git_dir else repo.git_dir / "index"


async def _add(repo: Repo, scope: Scope, paths: Sequence[str]) -> list[Unread]:
    """Sizes come first, from listings for which git reads no file."""
    listings = (
        {"modified": _TOUCHED, "added": _UNTRACKED} if scope == "all" else {"modified": _TOUCHED}
    )
    listed = await asyncio.gather(*(repo.git(*one, "--", *paths) for one in listings.values()))
    status = {path: word for word, out in zip(listings, listed, strict=True) for path in out.fields}
    reasons = dict.fromkeys(await in_thread(huge_on_disk, repo.path, status), TOO_LARGE)
    command = (*_PRIVATE_INDEX, *_ADD, "--all" if scope == "all" else "--update")
    paths = [*paths, *excluding(reasons)]
    if (await repo.git(*command, "--", *paths, ok=(0, 1), seconds=SLOW_SECONDS)).code:
        left = _UNTRACKED if scope == "all" else ("ls-files", "-z")
        failed = await repo.git(*left, "--modified", "--", *paths)
        reasons |= dict.fromkeys(failed.fields, "git could not read it")
    return [Unread(path, status.get(path, "modified"), reasons[path]) for path in sorted(reasons)]


async def _take_ours(repo: Repo) -> list[Unread]:
    """A tree cannot hold a conflict, so each conflicted file becomes what it is in HEAD."""
    entries = [field.split("\t", 1) for field in (await repo.git("ls-files", "-uz")).fields]
    gone = {path: f"0 {'0' * len(about.split()[1])}\t{path}" for about, path in entries}
    ours = [f"{about[:-2]}\t{path}" for about, path in entries if about.endswith(" 2")]
    update = (*_PRIVATE_INDEX, "update-index", "-z", "--index-info")
    await repo.git(*update, stdin=nul_list([*gone.values(), *ours]))
    return [Unread(path, "unmerged", CONFLICTED) for path in gone]
