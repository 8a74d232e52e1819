"""Commits and branches, as lists."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any, NotRequired, TypedDict, TypeVar

from cachetools import LRUCache

from skills.core.host import Host
from skills.git.refs import is_shallow
from skills.git.repo import Repo

T = TypeVar("T")
MAX_COUNTED = 1_000
LOG = ("log", "--no-patch", "--use-mailmap", "--no-follow", "--no-textconv", "--no-ext-diff")
_GIVEN = ("--no-walk=unsorted", "--stdin", "--")


class Commit(TypedDict):
    hash: str
    author: str
    author_date: str
    message_title: str
    body: NotRequired[str]


class UnmergedBranch(TypedDict):
    branch: str
    date: str
    message_title: str


class Memo:
    """Answers that depend only on commit ids, so that the next page costs no git."""

    def __init__(self, host: Host) -> None:
        self._answers: LRUCache[Hashable, Any] = LRUCache(16)

    async def get(self, repo: Repo, question: Hashable, answer: Callable[[], Awaitable[T]]) -> T:
        if is_shallow(repo):  # deepening gives the same commits more history
            return await answer()
        key = (repo.common_dir, question)
        found: T = self._answers[key] if key in self._answers else await answer()
        self._answers[key] = found
        return found


async def list_commits(
    repo: Repo, *selection: str, full: bool = False, stdin: bytes | None = None
) -> list[Commit]:
    """The commits that `selection`, arguments of `git log`, picks. Authors follow .mailmap."""
    form = f"--format=%H%x00%aN%x00%aI%x00%s%x00{'%b' if full else ''}"
    listed = await repo.git(*LOG, "-z", form, *selection, stdin=stdin)
    fields, commits = listed.stdout.decode(errors="replace").split("\0"), []
    for id_, author, date, title, body in zip(*[iter(fields)] * 5, strict=False):
        commits.append(Commit(hash=id_, author=author, author_date=date, message_title=title))
        if full:
            commits[-1]["body"] = body.strip()
    return commits


async def count_commits(repo: Repo, *selection: str) -> int:
    return int((await repo.git("rev-list", "--count", *selection)).text)


def one_line(commit: Commit) -> str:
    return f"{commit['hash'][:10]} {commit['message_title']} ({commit['author']})"


async def newest_commits(
    repo: Repo, limit: int, walk: Sequence[str], filters: Sequence[str], *, full: bool
) -> tuple[list[Commit], int]:
    """The newest commits, and how many there are: one more than the bound if it is passed."""
    bound = f"-{max(limit, MAX_COUNTED) + 1}"
    if walk[-1] == "--" and len(walk) == 2 and not filters:
        listing = list_commits(repo, f"-{limit}", *walk, full=full)
        return await asyncio.gather(listing, count_commits(repo, bound, *walk))
    ids = (*LOG, "--format=%H")
    if filters and "--follow" in walk:  # git misses a rename in a commit that it filters out
        since = [option for option in filters if option.startswith("--since")]
        every = (await repo.git(*ids, *since, *walk)).stdout
        found = every and (await repo.git(*ids, *filters, *_GIVEN, stdin=every)).stdout
    else:
        found = (await repo.git(*ids, bound, *filters, *walk)).stdout
    shown = b"\n".join(found.split()[:limit])
    commits = await list_commits(repo, *_GIVEN, full=full, stdin=shown) if shown else []
    return commits, min(len(found.split()), max(limit, MAX_COUNTED) + 1)


async def branch_rows(repo: Repo, columns: list[str], *options: str) -> list[list[str]]:
    """Local and remote branches, the most recently changed first."""
    form = "%00".join(f"%({column})" for column in ("symref", *columns))
    command = ("for-each-ref", "--sort=-committerdate", f"--format={form}", *options)
    lines = (await repo.git(*command, "refs/heads", "refs/remotes")).text.split("\n")
    return [line.split("\0")[1:] for line in lines if line.startswith("\0")]


async def not_merged(repo: Repo, base_commit: str) -> list[UnmergedBranch]:
    """Branches with commits that the base lacks. A remote twin of a local one is not repeated."""
    columns = ["refname:lstrip=2", "objectname", "upstream:lstrip=2", "committerdate:short"]
    rows = await branch_rows(repo, [*columns, "subject"], f"--no-merged={base_commit}")
    twins = {(upstream, commit) for _, commit, upstream, _, _ in rows}
    return [
        {"branch": name, "date": date, "message_title": title}
        for name, commit, _, date, title in rows
        if (name, commit) not in twins
    ]
