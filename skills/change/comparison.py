"""What a branch would bring to its base: as a result, and as Markdown."""

import asyncio
from collections.abc import Sequence
from typing import NotRequired, TypedDict

from skills.change.change import Change
from skills.change.files import ChangedFile
from skills.change.revisions import branches
from skills.context import Context
from skills.core.markdown import code, count, paragraphs, plain, table
from skills.files.paths import outside_home
from skills.git import refs
from skills.git.base import Comparison
from skills.git.history import Commit, Memo, UnmergedBranch, list_commits, not_merged
from skills.git.repo import Repo
from skills.git.status import read_status

_COMMITS_LISTED = 20
_RECENT = 8
_FILES = 40
_COMMITS = 10
_BRANCHES = 8


class Compared(TypedDict):
    summary: str
    compared: str
    merge_base: str
    from_branch: str
    to_branch: str
    uncommitted_files: int


class FileRow(TypedDict):
    path: str
    status: str
    added: int
    deleted: int
    old_path: NotRequired[str]
    binary: NotRequired[bool]
    mode: NotRequired[str]
    skipped: NotRequired[str]


class _Elsewhere(TypedDict, total=False):
    """With nothing to merge, what the caller probably wants next."""

    already_merged_commits: list[Commit]
    other_branches_not_merged: list[UnmergedBranch]


class MergeDiff(Compared, _Elsewhere):
    commits: int
    behind_by: int
    total_files: int
    insertions: int
    deletions: int
    files_changed: list[FileRow]
    latest_commits: list[Commit]


async def merge_diff(ctx: Context, repo: Repo, pair: Comparison) -> MergeDiff:
    counting = Change(ctx.host, branches(ctx, repo, pair)).counts
    counts = ctx.host.shared(Memo).get(repo, ("counts", pair.merge_base, pair.head), counting)
    files, latest, uncommitted = await asyncio.gather(
        counts,
        _latest(repo, pair),
        count_uncommitted(ctx, repo, pair),
    )
    added, deleted = sum(file.added for file in files), sum(file.deleted for file in files)
    summary = distance(pair)
    if pair.ahead:
        summary += f" It changes {count(len(files), 'file')} (+{added:,} -{deleted:,})."
    if len(pair.ahead) > _COMMITS_LISTED:
        summary += f" git_log with branch {pair.base_name}..{pair.head_name} lists every commit."
    return {
        **compared(pair, summary, uncommitted),
        "commits": len(pair.ahead),
        "behind_by": pair.behind,
        "total_files": len(files),
        "insertions": added,
        "deletions": deleted,
        "files_changed": [_row(file) for file in files],
        "latest_commits": latest,
        **(_Elsewhere() if pair.ahead else await _elsewhere(repo, pair)),
    }


async def _elsewhere(repo: Repo, pair: Comparison) -> _Elsewhere:
    recent, others = await asyncio.gather(
        list_commits(repo, f"-{_RECENT}", pair.head, "--"), not_merged(repo, pair.base)
    )
    return {"already_merged_commits": _brief(recent), "other_branches_not_merged": others}


def compared(pair: Comparison, summary: str, uncommitted: int) -> Compared:
    return {
        "summary": summary,
        "compared": pair.label,
        "merge_base": pair.merge_base[:12],
        "from_branch": pair.base_name,
        "to_branch": pair.head_name,
        "uncommitted_files": uncommitted,
    }


def _row(file: ChangedFile) -> FileRow:
    row = FileRow(path=file.path, status=file.status, added=file.added, deleted=file.deleted)
    if file.old_path != file.path:
        row["old_path"] = file.old_path
    if file.binary:
        row["binary"] = True
    if file.old and file.new and file.old.mode != file.new.mode:
        row["mode"] = f"{file.old.mode} -> {file.new.mode}"
    if file.unread:
        row["skipped"] = file.unread
    return row


async def count_uncommitted(ctx: Context, repo: Repo, pair: Comparison) -> int:
    """Files with changes on the compared branch that no commit holds, so no comparison shows."""
    if repo.work_tree is None or pair.head_name not in ("HEAD", await refs.current_branch(repo)):
        return 0
    return len((await read_status(repo, outside_home(ctx, repo))).entries)


async def _latest(repo: Repo, pair: Comparison) -> list[Commit]:
    latest = pair.ahead[:_COMMITS_LISTED]
    return _brief(await list_commits(repo, "--no-walk=unsorted", *latest, "--")) if latest else []


def _brief(commits: list[Commit]) -> list[Commit]:
    return [c | {"hash": c["hash"][:10], "author_date": c["author_date"][:10]} for c in commits]


def distance(pair: Comparison) -> str:
    head, base, ahead, behind = pair.head_name, pair.base_name, len(pair.ahead), pair.behind
    if ahead:
        also = f" and {behind:,} behind" if behind else ""
        return f"{head} is {count(ahead, 'commit')} ahead of {base}{also}."
    if behind:
        return f"Nothing to merge: {head} is {count(behind, 'commit')} behind {base}."
    same = "is the base branch" if head == base else f"is level with {base}"
    return f"Nothing to merge: {head} {same}."


def render_comparison(result: MergeDiff) -> str:
    head, base = code(result["to_branch"]), code(result["from_branch"])
    if not result["commits"]:
        return paragraphs(*_nothing_to_merge(result))
    behind = f", {result['behind_by']:,} behind" if result["behind_by"] else ""
    lines = f"+{result['insertions']:,} −{result['deletions']:,}"
    commits = result["latest_commits"][:_COMMITS]
    diff = f"/diff {result['from_branch']}...{result['to_branch']}"
    return paragraphs(
        f"### {head} into {base}",
        f"{count(result['commits'], 'commit')} ahead{behind}. "
        f"{count(result['total_files'], 'file')} changed, {lines}.",
        not_counted(result),
        *_files(result["files_changed"], diff),
        "#### Commits",
        _commits(commits),
        not_shown(result["commits"] - len(commits), "older commit"),
        "Next: `/check` says whether it can be merged, and `/review` looks for faults.",
    )


def _nothing_to_merge(result: MergeDiff) -> list[str]:
    parts = [f"**{plain(result['summary'])}**", not_counted(result)]
    parts += ["#### Latest commits", _commits(result["already_merged_commits"])]
    if others := result["other_branches_not_merged"]:
        rows = (
            (code(b["branch"]), b["date"], plain(b["message_title"])) for b in others[:_BRANCHES]
        )
        example = code(f"/compare {result['from_branch']} {others[0]['branch']}")
        parts += ["#### Not merged yet", table(("Branch", "Date", "Last commit"), rows)]
        parts += [not_shown(len(others) - _BRANCHES, "more branch", "more branches")]
        return [*parts, f"Next: {example} for one of these, or `/changes` for the latest work."]
    return [*parts, "Next: `/changes` maps the latest work, and `/diff` shows it."]


def _files(files: Sequence[FileRow], diff: str) -> list[str]:
    if not files:
        return []
    largest = sorted(files, key=lambda file: -file["added"] - file["deleted"])[:_FILES]
    rows = map(_file_cells, sorted(largest, key=lambda file: file["path"]))
    more = not_shown(len(files) - _FILES, "smaller file")
    more += f" {code(diff)} names every file, and " if more else ""
    return [table(("File", "Lines"), rows), f"{more}{code(f'{diff} PATH')} shows a file's diff."]


def _file_cells(file: FileRow) -> tuple[str, str]:
    names = filter(None, (file.get("old_path"), file["path"]))
    traits = ["binary" if "binary" in file else f"+{file['added']:,}\u00a0−{file['deleted']:,}"]
    if file["status"] != "modified":
        traits.append(file["status"])
    if "mode" in file:
        traits.append("mode changed")
    if "skipped" in file:
        traits.append(f"skipped: {file['skipped']}")
    return " → ".join(map(code, names)), " ".join(traits)


def _commits(commits: Sequence[Commit]) -> str:
    return "\n".join(
        f"- {code(c['hash'][:7])} {plain(c['message_title'])} "
        f"({plain(c['author'])}, {c['author_date']})"
        for c in commits
    )


def not_counted(result: Compared) -> str:
    if not (files := result["uncommitted_files"]):
        return ""
    return f"Not counted: uncommitted changes in {count(files, 'file')}. See `/diff worktree`."


def not_shown(left_out: int, noun: str, plural: str = "") -> str:
    return f"And {count(left_out, noun, plural)}, not shown." if left_out > 0 else ""
