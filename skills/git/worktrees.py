"""A repository's worktrees."""

import os
from dataclasses import dataclass
from pathlib import Path

from skills.git.process import GitError
from skills.git.repo import Repo, require_git


@dataclass(frozen=True)
class Worktree:
    id: str
    """Git's name for a linked worktree; `(main)` for the first."""
    path: Path
    head: str | None
    branch: str | None
    lock_reason: str | None
    """None unless it is locked."""
    prune_reason: str | None
    """Set if its folder is gone."""


async def list_worktrees(repo: Repo) -> list[Worktree]:
    """The main one first."""
    try:
        listed = await repo.git("worktree", "list", "--porcelain", "-z")
    except GitError:
        await require_git(repo, (2, 36), "Listing worktrees")
        raise
    links = (repo.common_dir / "worktrees").glob("*/gitdir")
    ids = {folder_of(link.parent): link.parent.name for link in links}
    worktrees = []
    for record in listed.text.removesuffix("\0\0").split("\0\0"):
        facts = dict(line.partition(" ")[::2] for line in record.split("\0"))
        path = Path(facts["worktree"]).resolve()
        branch = facts.get("branch", "").removeprefix("refs/heads/") or None
        reasons = facts.get("locked"), facts.get("prunable")
        worktrees.append(
            Worktree(ids.get(path, "(main)"), path, facts.get("HEAD"), branch, *reasons)
        )
    return worktrees


def folder_of(git_dir: Path) -> Path | None:
    """The linked worktree that one of git's folders for them belongs to."""
    if not (link := git_dir / "gitdir").is_file():
        return None
    return (git_dir / os.fsdecode(link.read_bytes()).rstrip("\r\n")).parent.resolve()
