"""A repository on disk, found without starting a process."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from skills.core.caches import digest
from skills.errors import SkillError
from skills.git.process import READ_SECONDS, Output, run_git


@dataclass(frozen=True)
class Repo:
    git_dir: Path
    common_dir: Path
    """Where objects and branches are: differs from `git_dir` in a linked worktree."""
    work_tree: Path | None = None
    slug: str | None = None
    """OWNER/REPO, if this is our read-only mirror of a GitHub repository."""
    head: str = "HEAD"
    """What "the current branch" means. In a mirror, the branch or pull request under discussion."""
    base: str | None = None
    """In a mirror, what the pull request under discussion is to be merged into."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    @property
    def path(self) -> Path:
        return self.work_tree or self.git_dir

    @property
    def name(self) -> str:
        """What to call it in a result. A mirror's place on disk is nobody's business."""
        return self.slug or str(self.path)

    @property
    def key(self) -> str:
        """Names its folders in PREMERGE_HOME. The same for all its worktrees."""
        return digest(os.path.normcase(self.common_dir))[:16]

    def require_work_tree(self) -> Path:
        if self.work_tree is None:
            kind = "is read from GitHub" if self.slug else "is a bare repository"
            raise SkillError(f"{self.name} {kind} and has no work tree. Name a branch or commit.")
        return self.work_tree

    async def git(
        self,
        *args: str,
        ok: Collection[int] | None = (0,),
        stdin: bytes | None = None,
        env: Mapping[str, str] | None = None,
        seconds: float = READ_SECONDS,
        into: IO[bytes] | None = None,
        max_bytes: int | None = None,
    ) -> Output:
        """Run git at the top of the repository. See `run_git`."""
        pinned = {}
        if self.work_tree is None or "GIT_DIR" in os.environ:  # set when a hook started us
            pinned["GIT_DIR"] = str(self.git_dir)
            if self.work_tree:
                pinned["GIT_WORK_TREE"] = str(self.work_tree)
        return await run_git(
            self.path,
            args,
            ok=ok,
            stdin=stdin,
            env={**pinned, **self.env, **(env or {})},
            seconds=seconds,
            into=into,
            max_bytes=max_bytes,
        )


def work_tree_around(path: Path) -> Repo | None:
    """The innermost work tree that holds this resolved path."""
    for folder in (path, *path.parents):
        git_dir = folder / ".git"
        if git_dir.is_file():
            git_dir = _pointer(git_dir, "gitdir: ")
        if (git_dir / "HEAD").is_file():
            link = git_dir / "commondir"
            return Repo(git_dir, _pointer(link) if link.is_file() else git_dir, folder)
    return None


def bare_around(path: Path) -> Repo | None:
    """The innermost git directory that holds this resolved path."""
    for folder in (path, *path.parents):
        if (folder / "HEAD").is_file() and all((folder / d).is_dir() for d in ("objects", "refs")):
            return Repo(folder, folder)
    return None


def _pointer(file: Path, prefix: str = "") -> Path:
    return (file.parent / os.fsdecode(file.read_bytes()).strip().removeprefix(prefix)).resolve()


class GitTooOld(SkillError):
    """The installed git lacks something that this skill needs."""


async def require_git(repo: Repo, least: tuple[int, int], purpose: str) -> None:
    """Call it once a command has failed: asking first would cost every call a process."""
    installed = (await repo.git("version")).text
    if tuple(map(int, re.findall(r"\d+", installed)[:2])) < least:
        raise GitTooOld(
            f"{purpose} needs git {least[0]}.{least[1]} or later, and this is {installed}. "
            "Upgrade git."
        )
