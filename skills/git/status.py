"""The state of a work tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NotRequired, TypedDict

from skills.core.workers import unless_brief
from skills.git.process import Output
from skills.git.refs import find_commits, is_reftable
from skills.git.repo import Repo

_OPERATIONS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_FIELDS_BEFORE_PATH = {"1": 8, "2": 9, "u": 10, "?": 1}


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    code: str
    """Git's two letters, index then work tree, with `.` for unchanged; `??` if untracked."""
    conflicted: bool = False
    old_path: str | None = None
    versions: Sequence[str] = ()
    """Its modes and blob ids in HEAD and the index, which make a fingerprint exact."""

    @property
    def staged(self) -> bool:
        return self.code[0] not in ".?" and not self.conflicted

    @property
    def unstaged(self) -> bool:
        return self.code[1] not in ".?"

    @property
    def untracked(self) -> bool:
        return self.code == "??"

    @property
    def is_submodule(self) -> bool:
        return not self.untracked and self.versions[0].startswith("S")

    @property
    def in_index(self) -> Sequence[str | None]:
        """What is staged or meant to be, whatever the work tree holds. Empty if nothing is."""
        if self.conflicted:
            return self.path, *self.versions[1:4], *self.versions[5:]
        if self.staged or self.code == ".A":
            return self.path, self.old_path, self.versions[2], self.versions[5]
        return ()

    def __str__(self) -> str:
        moved = f"{self.old_path} -> " if self.old_path else ""
        return f"{self.code.strip('.')} {moved}{self.path}"


@dataclass(frozen=True)
class Status:
    entries: list[Entry]
    headers: dict[str, str]

    @property
    def head(self) -> str | None:
        """None before the first commit."""
        return None if self.headers["branch.oid"] == "(initial)" else self.headers["branch.oid"]

    @property
    def branch(self) -> str | None:
        return None if self.headers["branch.head"] == "(detached)" else self.headers["branch.head"]

    @property
    def conflicted(self) -> list[str]:
        return [entry.path for entry in self.entries if entry.conflicted]


async def read_status(
    repo: Repo, pathspecs: Sequence[str] = (), *, untracked: bool = True
) -> Status:
    repo.require_work_tree()
    options = ("--porcelain=v2", "-z", "--branch", "--ahead-behind", "--renames")
    output = await repo.git("status", *options, "-uall" if untracked else "-uno", "--", *pathspecs)
    return await unless_brief(_parse, output, size=len(output.stdout))


def _parse(output: Output) -> Status:
    fields = iter(output.fields)
    entries, headers = [], {}
    for field in fields:
        kind = field[0]
        if kind == "#":
            _, key, headers[key] = field.split(" ", 2)
            continue
        *words, path = field.split(" ", _FIELDS_BEFORE_PATH[kind])
        if kind == "?":
            entries.append(Entry(path, "??"))
            continue
        old_path = next(fields) if kind == "2" else None
        entries.append(Entry(path, words[1], kind == "u", old_path, words[2:]))
    return Status(entries, headers)


async def under_way(repo: Repo) -> str | None:
    """The git command that has stopped half way, if any."""
    found = [file for file in _OPERATIONS if (repo.git_dir / file).exists()]
    if not found and is_reftable(repo):  # there, these two are not files
        names = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
        found = list(compress(names, await find_commits(repo, *names)))
    return _OPERATIONS[found[0]] if found else None


def way_out(verb: str | None) -> str:
    resolve = "check_conflicts shows any conflicts, and resolve_conflict settles them"
    if verb is None:
        return f"{resolve}."
    return f"A {verb} is in progress: {resolve}. Then git_merge with action continue; or abort."


class StatusReport(TypedDict):
    branch: str | None
    is_clean: bool
    changed_files: int
    status: list[str]
    staged: list[str]
    unstaged: list[str]
    upstream: NotRequired[str]
    ahead_by: NotRequired[int]
    behind_by: NotRequired[int]
    in_progress: NotRequired[str]
    conflicted: NotRequired[list[str]]
    note: NotRequired[str]


async def status_report(repo: Repo, limits: Sequence[str]) -> StatusReport:
    status = await read_status(repo, limits)
    report = StatusReport(
        branch=status.branch,
        is_clean=not status.entries,
        changed_files=len(status.entries),
        status=[str(entry) for entry in status.entries],
        staged=[entry.path for entry in status.entries if entry.staged],
        unstaged=[e.path for e in status.entries if e.unstaged and not e.conflicted],
    )
    if upstream := status.headers.get("branch.upstream"):
        report["upstream"] = upstream
    if distance := status.headers.get("branch.ab"):
        report["ahead_by"], report["behind_by"] = (abs(int(n)) for n in distance.split())
    if verb := await under_way(repo):
        report["in_progress"] = verb
    if verb or status.conflicted:
        report |= {"note": way_out(verb), "conflicted": status.conflicted}
    elif status.head is None:
        report["note"] = "There are no commits yet."
    elif status.branch is None:
        report["note"] = f"HEAD is detached at {status.head[:12]}."
    return report
