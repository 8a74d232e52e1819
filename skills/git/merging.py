"""A trial merge: the tree that it would produce and its conflicts, with no work tree or index."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from skills.git.process import GitError
from skills.git.repo import Repo, require_git

_NOBODY = {
    f"GIT_{role}_{part}": "premerge"
    for role in ("AUTHOR", "COMMITTER")
    for part in ("NAME", "EMAIL")
}


@dataclass(frozen=True)
class Conflict:
    path: str
    kind: str
    """Git's word for it: content, add/add, modify/delete, rename/rename, binary and so on."""
    message: str


@dataclass(frozen=True)
class Merge:
    repo: Repo
    """Read the tree through this very value: it knows where the new objects are."""
    tree: str
    """Conflicted files are in it with their markers."""
    conflicts: Sequence[Conflict] = ()


async def merge_tree(repo: Repo, ours: str, theirs: str) -> Merge:
    """Merge two commits, given by id. The only trace is unreferenced objects."""
    command = ("-c", "merge.conflictStyle=merge", "merge-tree", "--write-tree", "--name-only", "-z")
    output = await repo.git(*command, ours, theirs, ok=None)
    if output.code not in (0, 1) or not output.stdout:
        await require_git(repo, (2, 38), "A trial merge")
        raise GitError(f"git merge-tree failed: {output.stderr}", output)
    fields = iter(output.fields)
    tree = next(fields)
    unmerged = list(iter(lambda: next(fields, ""), ""))
    return Merge(repo, tree, _conflicts(unmerged, fields) if output.code else [])


def _conflicts(unmerged: list[str], messages: Iterator[str]) -> list[Conflict]:
    """One for each unmerged path, and for each conflict that leaves none (a split directory)."""
    found = dict.fromkeys(unmerged, ("", ""))
    for count in messages:
        if not count.isdigit():  # advice for people follows the records
            break
        paths = [next(messages) for _ in range(int(count))]
        label, message = next(messages), next(messages).strip()
        if not label.startswith("CONFLICT"):
            continue
        kind = label.partition("(")[2].removesuffix(")")
        if kind == "contents":
            kind = "add/add" if message.startswith("CONFLICT (add/add)") else "content"
        for path in [path for path in paths if path in found] or paths[:1]:
            if found.get(path, ("", ""))[0] in ("", "content"):
                found[path] = (kind, message)
    return [Conflict(path, kind or "content", message) for path, (kind, message) in found.items()]


async def commit_tree(repo: Repo, tree: str, parents: Iterable[str]) -> str:
    """A commit on no branch, so that uncommitted work can be merged."""
    command = (
        "commit-tree",
        "--no-gpg-sign",
        "-m",
        "Trial",
        *(f"-p{one}" for one in parents),
        tree,
    )
    return (await repo.git(*command, env=_NOBODY)).text
