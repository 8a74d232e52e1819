"""Commits and branches, as lists."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from itertools import islice
from typing import Any, NotRequired, TypedDict, TypeVar

from cachetools import LRUCache

from skills.core.host import Host
from skills.git.process import literal
from skills.git.refs import is_shallow
from skills.git.repo import Repo

T = TypeVar("T")
_LOG = ("log", "--root", "--use-mailmap", "--no-follow", "--no-textconv", "--no-ext-diff")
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
    listed = await repo.git(*_LOG, "-s", "-z", form, *selection, stdin=stdin)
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
    repo: Repo, limit: int, bound: int, walk: Sequence[str], filters: Sequence[str], *, full: bool
) -> tuple[list[Commit], int]:
    """The newest commits, and how many there are: one more than `bound` if it is passed."""
    bound, stdin = bound + 1, None
    if not (full or filters or "--follow" in walk):  # quick enough to list all that are counted
        commits = await list_commits(repo, f"-{bound}", *walk)
        return commits[:limit], len(commits)
    if "--follow" in walk:  # filtered afterwards, as git misses a rename in a commit that it skips
        early = [f for f in filters if f.startswith("--since")] if filters else [f"-{bound}"]
        stdin, names = await _followed(repo, [*early, *walk])
        walk = ["--find-renames", *_GIVEN, *map(literal, names)]
    else:
        walk = [f"-{bound}", *walk]
    if stdin == b"":
        return [], 0
    found = (
        await repo.git(*_LOG, "-s", "--format=%H", *filters, *walk, stdin=stdin)
    ).stdout.split()
    shown = b"\n".join(found[:limit])
    commits = await list_commits(repo, *_GIVEN, full=full, stdin=shown) if shown else []
    return commits, min(len(found), bound)


async def _followed(repo: Repo, walk: Sequence[str]) -> tuple[bytes, set[str]]:
    """A file's commits, and the names that it has had."""
    listed = await repo.git(*_LOG, "--format=%H", "--name-status", "-z", *walk)
    fields, commits, names = iter(listed.fields), list[str](), set[str]()
    for field in fields:
        if len(field) >= 40:
            commits.append(field)
        elif (kind := field.strip()[0]) == "C":  # git would go on with any file that looks alike
            names.add([next(fields), next(fields)][1])
            break
        else:
            names.update(islice(fields, 2 if kind == "R" else 1))
    return "\n".join(commits).encode(), names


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
