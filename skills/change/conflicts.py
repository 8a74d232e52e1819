"""Whether a branch would conflict with its base, and on which lines."""

import asyncio
import re
from typing import NotRequired, TypedDict

from skills.change.change import Change
from skills.change.comparison import Compared, compared, count_uncommitted, not_counted, not_shown
from skills.change.revisions import branches
from skills.context import Context
from skills.core.markdown import code, count, fence, paragraphs, plain
from skills.core.paging import clip
from skills.core.workers import in_thread
from skills.files.paths import home_inside
from skills.git.base import Comparison
from skills.git.merging import Conflict
from skills.git.objects import Blob, read_files
from skills.git.repo import Repo

_FILES = 40
_CONFLICTS = 10
_HUNKS = 3
_HUNK_BYTES = 1_200


class Region(TypedDict):
    line: int
    text: str


class ConflictedFile(TypedDict):
    path: str
    kind: str
    message: NotRequired[str]
    hunks: NotRequired[list[Region]]


class Conflicts(Compared):
    has_conflicts: bool
    conflicts: list[ConflictedFile]


async def conflicts_of(ctx: Context, repo: Repo, pair: Comparison) -> Conflicts:
    change = Change(ctx.host, branches(ctx, repo, pair))
    merged, uncommitted = await asyncio.gather(change.merged(), count_uncommitted(ctx, repo, pair))
    home = home_inside(ctx, repo)
    paths = [c.path for c in merged.conflicts if not (home and c.path.startswith(f"{home}/"))]
    files = await read_files(merged.repo, merged.tree, paths)
    conflicts = await in_thread(
        list, (_described(c, files.get(c.path), pair) for c in merged.conflicts)
    )
    verdict = f"merges cleanly into {pair.base_name}"
    if conflicts:
        verdict = f"conflicts with {pair.base_name} in {count(len(conflicts), 'file')}"
    elif pair.merge_base == pair.head:
        verdict = f"has nothing to merge into {pair.base_name}, so nothing conflicts"
    about = compared(pair, f"{pair.head_name} {verdict}.", uncommitted)
    return {**about, "has_conflicts": bool(conflicts), "conflicts": conflicts}


def _described(conflict: Conflict, merged: Blob | None, pair: Comparison) -> ConflictedFile:
    # Git moves a file that is in a folder's way to `path~COMMIT`.
    path = conflict.path.removesuffix(f"~{pair.base}").removesuffix(f"~{pair.head}")
    described: ConflictedFile = {"path": path, "kind": conflict.kind}
    if conflict.kind not in ("content", "add/add"):
        described["message"] = _by_name(conflict.message, pair)
    if merged and merged.data is None:
        described["message"] = f"At {merged.size:,} bytes, it is too large to show the lines."
    elif merged and merged.data:
        described["hunks"] = _hunks(merged.data, pair)
    return described


def _hunks(data: bytes, pair: Comparison) -> list[Region]:
    """Marked regions, known by their commit ids: the file may hold markers of its own."""
    text = data.decode(errors="backslashreplace")
    region = rf"^<+ {pair.base}.*?^>+ {pair.head}[^\r\n]*"
    hunks, line, counted = list[Region](), 1, 0
    for found in re.finditer(region, text, re.DOTALL | re.MULTILINE):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        hunks.append({"line": line, "text": _by_name(found[0], pair)})
    return hunks


def _by_name(text: str, pair: Comparison) -> str:
    return text.replace(pair.base, pair.base_name).replace(pair.head, pair.head_name)


def render_conflicts(result: Conflicts) -> str:
    conflicts = result["conflicts"]
    parts = [f"**{plain(result['summary'])}**", not_counted(result)]
    for conflict in conflicts[:_CONFLICTS]:
        hunks = conflict.get("hunks", [])
        parts += [f"#### {code(conflict['path'])} ({plain(conflict['kind'])})"]
        parts += [plain(conflict.get("message", ""))]
        for hunk in hunks[:_HUNKS]:
            parts += [f"At line {hunk['line']}:", fence(clip(hunk["text"], _HUNK_BYTES))]
        parts += [not_shown(len(hunks) - _HUNKS, "more conflict")]
    if rest := conflicts[_CONFLICTS:]:
        parts += [f"Also: {', '.join(code(conflict['path']) for conflict in rest[:_FILES])}."]
        parts += [not_shown(len(rest) - _FILES, "more file")]
    if conflicts:
        base, head = code(result["from_branch"]), code(result["to_branch"])
        parts += [f"Nothing was changed. To resolve them, merge {base} into {head}."]
    return paragraphs(*parts)
