"""From the names that people use to commits: branches, the default base, merge bases."""

import os
import re

from skills.errors import NotAllowed, SkillError, did_you_mean
from skills.git.repo import Repo

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
DEEPEN = "This clone is shallow: git_fetch with deepen=true brings the older commits."


class NoCommits(SkillError):
    """The current branch has no commits yet."""


def check_name(name: str, what: str = "branch or commit") -> str:
    """Refuse what git would read as an option."""
    if not name or name.startswith("-") or any(ord(char) < 32 for char in name):
        why = "it is empty, begins with '-' or has a control character"
        raise SkillError(f"{name!r} is not a valid {what}: {why}.")
    return name


async def find_commits(repo: Repo, *names: str) -> list[str | None]:
    """The commit that each name stands for, or None, in one process."""
    asked = (repo.head if name == "HEAD" else check_name(name) for name in names)
    stdin = "".join(f"{name}^{{commit}}\n" for name in asked).encode(errors="surrogateescape")
    output = await repo.git("cat-file", "--batch-check=%(objectname)", stdin=stdin, ok=(0, 128))
    # A name such as `@{upstream}` can end git early. Any other early end is the repository's.
    if output.code and not any("@{" in name or ":" in name for name in names):
        raise SkillError(f"git cannot read {repo.name}: {output.stderr}")
    found = [None if " " in line else line for line in output.text.split("\n") if line]
    return [*found, *[None] * (len(names) - len(found))]


async def resolve(repo: Repo, name: str) -> str:
    """The commit for a name. A branch that only origin has is found too, as `git switch` does."""
    if name == "HEAD" and (tip := _loose_head(repo)):
        return tip
    commit, on_origin = await find_commits(repo, name, f"refs/remotes/origin/{name}")
    if commit is None and name == "HEAD":
        raise NoCommits(f"{repo.name} has no commits yet on its current branch.")
    if commit is None and repo.slug and name.startswith("origin/"):
        return await resolve(repo, name.removeprefix("origin/"))
    if found := commit or on_origin:
        return found
    known = await ref_names(repo, "refs/heads", "refs/remotes", "refs/tags")
    hint = did_you_mean(name, known) or " git_branches lists the branches."
    if is_shallow(repo):
        hint += f" {DEEPEN}"
    raise SkillError(f"{repo.name} has no branch, tag or commit {name!r}.{hint}")


async def resolve_to_check_out(repo: Repo, name: str) -> str:
    """Not a stash's untracked files: ignored ones among them would become tracked, and readable."""
    commit = await resolve(repo, name)
    stashes = ("rev-list", "--ignore-missing", "--walk-reflogs", "--format=%H %P", "refs/stash")
    for ids in map(str.split, (await repo.git(*stashes, "--", ok=None)).text.split("\n")):
        if len(ids) == 4 and commit in (ids[0], ids[3]):
            raise NotAllowed(f"{name} is a stash with untracked files. git_restore takes a file.")
    return commit


def _loose_head(repo: Repo) -> str | None:
    """The current commit without a process, where its branch has a file of its own."""
    if repo.head != "HEAD":
        return None
    try:
        head = (repo.git_dir / "HEAD").read_text("utf-8").strip()
        if head.startswith("ref: refs/heads/"):
            head = (repo.common_dir / head.removeprefix("ref: ")).read_text("utf-8").strip()
    except (OSError, ValueError):
        return None
    return head if _COMMIT_ID.fullmatch(head) else None


async def ref_names(repo: Repo, *folders: str) -> list[str]:
    """Short names of the refs under `refs/heads` and the like."""
    listed = await repo.git("for-each-ref", "--format=%(refname:lstrip=2)", *folders)
    return listed.text.split("\n") if listed.text else []


async def empty_tree(repo: Repo) -> str:
    return (await repo.git("hash-object", "-t", "tree", "--stdin", stdin=b"")).text


def is_shallow(repo: Repo) -> bool:
    return (repo.common_dir / "shallow").exists()


def is_reftable(repo: Repo) -> bool:
    return (repo.common_dir / "reftable").is_dir()


def split_range(text: str) -> tuple[str | None, str, str | None] | None:
    """`A..B` or `A...B` as its two ends with the dots between them.

    A missing start stands for the base branch, and a missing end for the current one.
    """
    for dots in ("...", ".."):
        start, found, end = text.partition(dots)
        if found:
            return start.strip() or None, dots, end.strip() or None
    return None


async def current_branch(repo: Repo) -> str | None:
    """None when HEAD is detached."""
    if repo.head != "HEAD":
        return repo.head.removeprefix("refs/heads/")
    head = (repo.git_dir / "HEAD").read_text("utf-8", "surrogateescape").strip()
    if head == "ref: refs/heads/.invalid":  # the reftable format
        head = "ref: " + (await repo.git("symbolic-ref", "-q", "HEAD", ok=(0, 1))).text
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else None


def rebase_record(repo: Repo, name: str) -> str:
    """One of the files that git keeps during a rebase; empty if there is none."""
    for folder in ("rebase-merge", "rebase-apply"):
        if (file := repo.git_dir / folder / name).is_file():
            return os.fsdecode(file.read_bytes()).strip()
    return ""


def rebased_branch(repo: Repo) -> str | None:
    """The branch that a rebase under way has detached HEAD from."""
    name = rebase_record(repo, "head-name")
    return name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else None


def merge_heads(repo: Repo) -> list[str]:
    """The commits that a merge under way is bringing in."""
    file = repo.git_dir / "MERGE_HEAD"
    return file.read_text("ascii").split() if file.is_file() else []
