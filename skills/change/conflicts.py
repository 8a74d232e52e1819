"""Where a branch would conflict with its base, or where a merge under way has stopped."""

import asyncio
import re
from typing import NotRequired, TypedDict, cast

from skills.change.change import Change
from skills.change.comparison import Compared, compared, count_uncommitted, not_counted, not_shown
from skills.change.revisions import branches
from skills.context import Context
from skills.core.markdown import code, count, fence, paragraphs, plain
from skills.core.paging import clip
from skills.core.secrets import mask
from skills.core.workers import in_thread
from skills.files.paths import home_inside
from skills.git import refs
from skills.git.base import Comparison
from skills.git.history import list_commits
from skills.git.markers import Block, markers_in, split_lines
from skills.git.merging import Conflict
from skills.git.objects import Blob, read_files
from skills.git.process import literal
from skills.git.repo import Repo
from skills.git.status import under_way
from skills.git.unmerged import (
    SIDES,
    Side,
    Unmerged,
    ancestors,
    head_side,
    line_diff,
    read_unmerged,
    regenerate,
    unmerged_entries,
)

_FILES = 40
_CONFLICTS = 10
_HUNKS = 3
_HUNK_BYTES = 1_200
_AROUND = 4
_SUBJECTS = 5


class Region(TypedDict):
    line: int
    text: str


class NumberedBlock(TypedDict):
    number: int
    line: int
    before: str
    ancestor: str
    mine: str
    theirs: str
    after: str


class ConflictedFile(TypedDict):
    path: str
    kind: str
    message: NotRequired[str]
    hunks: NotRequired[list[Region]]
    mine_commits: NotRequired[list[str]]
    theirs_commits: NotRequired[list[str]]
    blocks: NotRequired[list[NumberedBlock]]


class Conflicts(Compared):
    has_conflicts: bool
    conflicts: list[ConflictedFile]


class Stopped(TypedDict):
    summary: str
    in_progress: str | None
    mine: str
    theirs: str
    note: str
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
        described["hunks"] = _hunks(merged.data, path, pair)
    return described


def _hunks(data: bytes, path: str, pair: Comparison) -> list[Region]:
    """Marked regions, known by their commit ids: the file may hold markers of its own."""
    text = data.decode(errors="backslashreplace")
    shown = mask(text, path).split("\n")
    region = rf"^<+ {pair.base}.*?^>+ {pair.head}[^\r\n]*"
    hunks, line, counted = list[Region](), 1, 0
    for found in re.finditer(region, text, re.DOTALL | re.MULTILINE):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        rows = zip(found[0].split("\n"), shown[line - 1 :], strict=False)
        kept = (raw if markers_in(raw) else masked for raw, masked in rows)
        hunks.append({"line": line, "text": _by_name("\n".join(kept), pair)})
    return hunks


def _by_name(text: str, pair: Comparison) -> str:
    return text.replace(pair.base, pair.base_name).replace(pair.head, pair.head_name)


async def stopped_at(repo: Repo) -> Stopped | None:
    """None unless a merge or the like is under way, or has left conflicts."""
    verb, entries = await under_way(repo), await unmerged_entries(repo)
    if not (verb or entries):
        return None
    pending = await refs.find_commits(
        repo, "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"
    )
    other = (
        (pending[3] if verb == "rebase" else next(filter(None, pending[:3]), None))
        if verb
        else None
    )
    # HEAD's side and then the other: what to call it, and what selects its commits.
    names = [await refs.current_branch(repo) or "HEAD", "the changes being applied"]
    walks = [[f"{other}..HEAD"], [f"HEAD..{other}" if verb == "merge" else f"{other}^!"]]
    if other:
        names[1] = await _named(repo, other, whole_branch=verb == "merge")
    if verb == "rebase":
        names[0] = await _named(repo, refs.rebase_record(repo, "onto"), whole_branch=True)
        names[1] = f"{refs.rebased_branch(repo) or 'HEAD'}, at {names[1]}"
    if await head_side(repo) == "theirs":
        names, walks = names[::-1], walks[::-1]
    files, conflicts = await read_unmerged(repo, entries), list[ConflictedFile]()
    for start in range(0, len(files), 8):
        batch = (_shown(repo, file, walks if other else []) for file in files[start : start + 8])
        conflicts += await asyncio.gather(*batch)
    state = f"{count(len(files), 'file')} in conflict" if files else "no conflict left"
    return {
        "summary": f"The {verb or 'work tree'} has {state}.",
        "in_progress": verb,
        "mine": names[0],
        "theirs": names[1],
        "note": "Settle each file with resolve_conflict."
        if files
        else "Go on with git_merge and action continue.",
        "has_conflicts": bool(files),
        "conflicts": conflicts,
    }


async def _named(repo: Repo, commit: str, *, whole_branch: bool) -> str:
    names = await refs.ref_names(repo, f"--points-at={commit}") if whole_branch else []
    if names := [name for name in names if not name.endswith("/HEAD")]:
        return names[0]
    return f"{commit[:10]} {(await list_commits(repo, '-1', commit, '--'))[0]['message_title']}"


async def _shown(repo: Repo, file: Unmerged, walks: list[list[str]]) -> ConflictedFile:
    shown = ConflictedFile(path=file.path, kind=file.kind)
    if message := " ".join(filter(None, (await _advice(repo, file), regenerate(file.path)))):
        shown["message"] = message
    if walks:
        options, limit = (f"-{_SUBJECTS + 1}", "--no-merges"), ("--", literal(file.path))
        found = [await list_commits(repo, *options, *walk, *limit) for walk in walks]
        shown["mine_commits"], shown["theirs_commits"] = (
            [c["message_title"] for c in side[:_SUBJECTS]]
            + ["(and older ones)" for _ in side[_SUBJECTS:]]
            for side in found
        )
    if not file.blocks:
        return shown
    lines, old = (
        split_lines(mask(text, file.path))
        for text in ("".join(file.lines), file.text_of("ancestor"))
    )

    def side_text(block: Block, side: Side) -> str:
        text = "".join(lines[file.part(block, side)])
        return re.sub(r"\r?\n\Z", "", text) if file.is_unended(block, side) else text

    origins = await ancestors(repo, file)
    edges = [0, *(at for b in file.blocks for at in (b.whole.start, b.whole.stop)), len(lines)]
    shown["blocks"], first_with = [], dict[tuple[int, int], int]()
    for block, origin, top, bottom in zip(
        file.blocks, origins, edges[::2], edges[3::2], strict=False
    ):
        ancestor = "".join(lines[block.ancestor] if block.ancestor else old[origin])
        first = first_with.setdefault((origin.start, origin.stop), block.number)
        start, stop = block.whole.start, block.whole.stop
        shown["blocks"].append(
            NumberedBlock(
                number=block.number,
                line=start + 1,
                before="".join(lines[max(top, start - _AROUND) : start]),
                ancestor=f"(as in block {first})"
                if ancestor and first != block.number
                else ancestor,
                mine=side_text(block, "mine"),
                theirs=side_text(block, "theirs"),
                after="".join(lines[stop : min(bottom, stop + _AROUND)]),
            )
        )
    return shown


async def _advice(repo: Repo, file: Unmerged) -> str:
    having = [side for side in SIDES if side in file.versions]
    if file.unclear:
        return f"{file.unclear}. Edit them out, then stage the file."
    if not having:
        return "Both sides renamed or deleted it: take delete."
    if len(having) == 2 and not file.blocks:
        if file.kind in ("content", "add/add"):
            return "It has no markers. Stage it as it is, or take a side in its place."
        return "Take mine or theirs, for the whole file."
    if len(having) == 2:
        return ""
    (side,) = having
    if file.kind == "rename":
        return (
            f"Only {side} has it at this path, after a rename: take {side} to keep it, or delete."
        )
    texts = (mask(file.text_of(name), file.path) for name in ("ancestor", side))
    change = clip(await line_diff(repo, next(texts), next(texts), 2), 2 * _HUNK_BYTES)
    return (
        f"It is deleted in {SIDES[side == 'mine']} and changed in {side}: take {side} to keep it, "
        f"or delete.\n{change}"
    ).strip()


def render_conflicts(result: Conflicts | Stopped) -> str:
    conflicts, parts = result["conflicts"], [f"**{plain(result['summary'])}**"]
    if "mine" in result:
        stopped = cast(Stopped, result)
        parts += [f"Mine is {code(stopped['mine'])}, and theirs is {code(stopped['theirs'])}."]
        last = "Next: say how to settle each one." if conflicts else "Next: ask to continue."
    else:
        parts += [not_counted(result)]
        base, head = code(result["from_branch"]), code(result["to_branch"])
        last = (
            f"Nothing was changed. To resolve them, merge {base} into {head}." if conflicts else ""
        )
    for conflict in conflicts[:_CONFLICTS]:
        hunks = conflict.get("hunks") or list(map(_as_region, conflict.get("blocks", [])))
        message, _, change = conflict.get("message", "").partition("\n")
        parts += [f"#### {code(conflict['path'])} ({plain(conflict['kind'])})"]
        parts += [plain(message), change and fence(change, "diff")]
        for hunk in hunks[:_HUNKS]:
            parts += [f"At line {hunk['line']}:", fence(clip(hunk["text"], _HUNK_BYTES))]
        parts += [not_shown(len(hunks) - _HUNKS, "more conflict")]
    if rest := conflicts[_CONFLICTS:]:
        parts += [f"Also: {', '.join(code(conflict['path']) for conflict in rest[:_FILES])}."]
        parts += [not_shown(len(rest) - _FILES, "more file")]
    return paragraphs(*parts, last)


def _as_region(block: NumberedBlock) -> Region:
    parts = [f"<<<<<<< mine (block {block['number']})", block["mine"], "||||||| ancestor"]
    parts += [block["ancestor"], "=======", block["theirs"], ">>>>>>> theirs"]
    return {"line": block["line"], "text": "\n".join(p.removesuffix("\n") for p in parts if p)}
