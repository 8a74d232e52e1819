"""Which repositories and files one caller may reach."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from skills.errors import NotAllowed, SkillError
from skills.git.process import run_git_now
from skills.git.repo import Repo, bare_around, work_tree_around

SLUG = re.compile(r"[A-Za-z0-9][\w-]{0,38}/(?!\.\.?(?![\w.-]))[\w.-]{1,100}", re.ASCII)
_LONGEST_PATH = 4096


@dataclass(frozen=True)
class Workspace:
    home: Path
    is_owner: bool = False
    """Only the owner reaches this machine's disk."""
    roots: tuple[Path, ...] = ()
    loose_files: bool = True
    """Whether files under a root but in no repository may be used."""
    default_repo: str | None = None
    """What a call without `repo_path` means: an absolute path, or OWNER/REPO."""
    default_head: str | None = None
    """The branch or `refs/pull/N/head` under discussion, when the default is OWNER/REPO."""
    only_repo: str | None = None
    """The one GitHub repository that the caller may reach, if there is such a limit."""

    @classmethod
    def for_owner(
        cls, home: Path, cwd: Path, roots: tuple[Path, ...] = (), *, below_cwd: bool = False
    ) -> "Workspace":
        """Without `roots`: the repository around `cwd`, or with `below_cwd` those under it."""
        cwd = cwd.resolve()
        around = work_tree_around(cwd) or bare_around(cwd)
        given = tuple(root.expanduser().resolve() for root in roots)
        for root in given:
            if not root.is_dir():
                raise SkillError(f"The root {root} is not a directory.")
        found = given or ((around.path,) if around else (cwd,) if below_cwd else ())
        default = found[0] if found else None
        if around and any(around.path.is_relative_to(root) for root in found):
            default = around.path
        return cls(home.resolve(), True, found, bool(given), str(default) if default else None)

    def is_default(self, slug: str) -> bool:
        return slug.lower() == (self.default_repo or "").lower()

    def slug_of(self, repo_path: str | None) -> str | None:
        """OWNER/REPO if that is what this names. For the owner, a folder of that name wins."""
        name = repo_path or self.default_repo
        if name is None or not SLUG.fullmatch(name):
            return None
        if self.is_owner and self.roots and self._absolute(name).exists():
            return None
        return name.removesuffix(".git")

    def check_slug(self, slug: str, *, write: bool = False) -> None:
        if not SLUG.fullmatch(slug):
            raise SkillError(f"{slug!r} is not a repository name of the form OWNER/REPO.")
        if self.only_repo and slug.lower() != self.only_repo.lower():
            raise NotAllowed(f"Only {self.only_repo} can be reached from here, not {slug}.")
        if write:
            raise NotAllowed(f"{slug} is read from GitHub and is read-only. Use a local clone.")

    def local_repo(self, repo_path: str | None = None) -> Repo:
        name = repo_path or self.default_repo
        if name is None:
            local = "start premerge in a repository, add --root DIR, or " if self.is_owner else ""
            raise SkillError(f"No repository is in view: {local}pass repo_path as OWNER/REPO.")
        path = self.owner_path(name)
        # A bare repository inside an allowed work tree is only files: anyone can commit one,
        # and its config would run commands.
        for repo in (find(path) for find in (work_tree_around, bare_around)):
            if repo and self.holds(repo):
                if not path.exists():
                    raise SkillError(f"{name} does not exist.")
                self.check_not_ignored(repo, name)
                return repo
        if not self.under_roots(path):
            raise self.outside(name, path)
        if outer := work_tree_around(path):
            raise self.outside(f"The repository around {name}", outer.path)
        inside = sorted(git.parent.name for git in path.glob("*/.git"))[:20]
        hint = f" Pass repo_path as one of: {', '.join(inside)}." if inside else ""
        raise SkillError(f"{name} is not a git repository.{hint}")

    def owner_path(self, name: str, base: Path | None = None) -> Path:
        """A resolved path anywhere but PREMERGE_HOME. The roots are not checked."""
        if not self.is_owner:
            raise NotAllowed(f"Local paths are for the server's owner. Use OWNER/REPO, not {name}.")
        if "\0" in name:
            raise SkillError("A path cannot contain a NUL character.")
        path = Path(os.path.realpath(self._absolute(name, base)))
        if _folded(path).is_relative_to(_folded(self.home)):
            raise NotAllowed(f"{name} is in PREMERGE_HOME, which skills never touch.")
        return path

    async def file(self, name: str, repo_path: str | None = None, *, follow: bool = True) -> Path:
        """A file that skills may read or write; it need not exist.

        A relative name starts at the top of the repository. Symbolic links are followed
        before anything is checked; without `follow`, a link at the end is itself the file.
        """
        if slug := self.slug_of(repo_path):
            self.check_slug(slug, write=True)
        base, given = self.local_repo(repo_path).path if repo_path else None, Path(name)
        unfollowed = self.owner_path(str(given.parent), base) / given.name
        is_link = not follow and "\0" not in name and unfollowed.is_symlink()
        path = unfollowed if is_link else self.owner_path(name, base)
        repo = work_tree_around(path.parent)
        in_repo = repo is not None and self.holds(repo)
        if not in_repo and not (self.loose_files and self.under_roots(path)):
            raise self.outside(name, path.parent)
        if bare_around(path.parent) or any(_is_dot_git(part) for part in path.parts):
            raise NotAllowed(f"{name} is in a git directory, which only git may touch.")
        if repo:
            self.check_not_ignored(repo, name)
            inner = f"./{path.relative_to(repo.path).as_posix()}"
            if (await repo.git("check-ignore", "-q", "--", inner, ok=(0, 1))).code == 0:
                raise NotAllowed(f"{name} is ignored by git. Skills do not touch ignored files.")
        return path

    def check_not_ignored(self, repo: Repo, name: str) -> None:
        """A clone in an ignored folder is ignored files, unless the owner started there."""
        inner = repo
        while inner.path not in (*self.roots, Path(self.default_repo or "")):
            outer = work_tree_around(inner.path.parent)
            if outer is None or outer.path == inner.path or not self.holds(outer):
                return
            if outer.common_dir != inner.common_dir and _ignores(outer, inner.path):
                raise NotAllowed(
                    f"{name} is in a folder that git ignores, and skills do not touch ignored "
                    f"files. To use that clone, start premerge with --root {inner.path}"
                )
            inner = outer

    def under_roots(self, path: Path) -> bool:
        return any(path.is_relative_to(root) for root in self.roots)

    def holds(self, repo: Repo) -> bool:
        """Whether it is under a root, or is another worktree of a repository that is."""
        if self.under_roots(repo.path) or self.under_roots(repo.common_dir):
            return True
        at_roots = (work_tree_around(root) for root in self.roots if (root / ".git").is_file())
        return any(other and other.common_dir == repo.common_dir for other in at_roots)

    def outside(self, name: str, folder: Path) -> NotAllowed:
        roots = ", ".join(map(str, self.roots)) or "there are none"
        return NotAllowed(
            f"{name} is outside the roots ({roots}). To allow it, start premerge with "
            f"--root {folder}"
        )

    def _absolute(self, name: str, base: Path | None = None) -> Path:
        if len(name) > _LONGEST_PATH:
            raise SkillError(f"A path cannot be longer than {_LONGEST_PATH:,} characters.")
        default = Path(self.default_repo or "")
        start = base or (default if default.is_absolute() else Path.cwd())
        return start / os.path.expanduser(name)  # noqa: PTH111 - pathlib raises on unknown users


def _ignores(repo: Repo, folder: Path) -> bool:
    pinned = {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(repo.path)}
    inner = f"./{folder.relative_to(repo.path).as_posix()}"
    return run_git_now(repo.path, "check-ignore", "-q", "--", inner, env=pinned).code == 0


def _folded(path: Path) -> Path:
    """macOS opens a file under any case and accent form, and `realpath` keeps the one given."""
    return Path(unicodedata.normalize("NFD", str(path)).casefold())


def _is_dot_git(part: str) -> bool:
    """Windows and macOS read all of these as `.git`."""
    return part.lower().partition(":")[0].rstrip(". ") in (".git", "git~1")
