"""Commits and branches, as lists."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any, TypedDict, TypeVar

from cachetools import LRUCache

from skills.core.host import Host
from skills.git.refs import is_shallow
from skills.git.repo import Repo

T = TypeVar("T")


class Commit(TypedDict):
    hash: str
    author: str
    author_date: str
    message_title: str


class UnmergedBranch(TypedDict):
    branch: str
    date: str
    message_title: str


class Memo:
    """Answers that depend only on commit ids, so that the next page costs no git."""

    def __init__(self, host: Host) -> None:
        self._answers: LRUCache[Hashable, Any] = LRUCache(16)

    def peek(self, repo: Repo, question: Hashable) -> Any:
        """None if it is not remembered."""
        return self._answers.get((repo.common_dir, question))

    async def get(self, repo: Repo, question: Hashable, answer: Callable[[], Awaitable[T]]) -> T:
        if is_shallow(repo):  # deepening gives the same commits more history
            return await answer()
        key = (repo.common_dir, question)
        found: T = self._answers[key] if key in self._answers else await answer()
        self._answers[key] = found
        return found


async def list_commits(repo: Repo, *selection: str) -> list[Commit]:
    """The commits that `selection`, arguments of `git rev-list`, picks."""
    return (await _list_with_parents(repo, selection))[0]


async def _list_with_parents(
    repo: Repo, selection: Sequence[str]
) -> tuple[list[Commit], list[str]]:
    listed = await repo.git("rev-list", "--format=%x00%P%x00%an%x00%aI%x00%s%x00", *selection)
    fields = listed.stdout.decode(errors="replace").split("\0")
    hashes = (header.split()[-1] for header in fields[:-1:5])
    rows = zip(hashes, fields[2::5], fields[3::5], fields[4::5], strict=True)
    commits = [Commit(hash=h, author=a, author_date=d, message_title=t) for h, a, d, t in rows]
    return commits, fields[1::5]


async def count_commits(repo: Repo, *selection: str) -> int:
    return int((await repo.git("rev-list", "--count", *selection)).text)


def one_line(commit: Commit) -> str:
    return f"{commit['hash'][:10]} {commit['message_title']} ({commit['author']})"


async def newest_commits(
    memo: Memo, repo: Repo, limit: int, selection: Sequence[str]
) -> tuple[list[Commit], int]:
    """The newest commits, and how many there are in all."""
    commits, parents = await _list_with_parents(repo, (f"-{limit}", *selection))
    if len(commits) < limit:
        return commits, len(commits)
    if list(selection) != [commits[0]["hash"], "--"]:
        return commits, await count_commits(repo, *selection)
    # Counting walks all of history. A few commits on from one counted before, adding will do.

    async def total() -> int:
        for newer, parent in enumerate(parents, 1):
            if " " in parent:  # a merge
                break
            if known := memo.peek(repo, ("total", parent)):
                return int(known) + newer
        return await count_commits(repo, *selection)

    return commits, await memo.get(repo, ("total", commits[0]["hash"]), total)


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
