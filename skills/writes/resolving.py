"""Settling one conflicted file exactly as told, and saying what that leaves out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code, fence, paragraphs
from skills.core.paging import to_text
from skills.core.secrets import mask, refuse_masks
from skills.core.workers import in_thread
from skills.errors import SkillError, did_you_mean
from skills.files.paths import inner_path
from skills.git import refs
from skills.git.markers import Block, markers_in, numbered, split_lines
from skills.git.process import literal
from skills.git.repo import Repo
from skills.git.status import under_way
from skills.git.unmerged import (
    SIDES,
    SUBMODULE,
    Side,
    Unmerged,
    line_diff,
    read_unmerged,
    regenerate,
    unmerged_entries,
)
from skills.writes.journal import saved_first
from skills.writes.plans import Plan, plan_entries, plan_index
from skills.writes.writing import listing, some, wait_for_index

Take = Literal["mine", "theirs", "both", "delete"]


@with_config(ConfigDict(extra="forbid"))
class Choice(TypedDict):
    number: int
    take: NotRequired[Literal["mine", "theirs", "both"] | None]
    text: NotRequired[str | None]


class Resolved(TypedDict):
    path: str
    staged: bool
    undo_id: str
    note: str
    blocks_left: list[int]
    conflicts: list[str]
    left_out: dict[Side, list[str]]
    diff: str


@dataclass(frozen=True)
class Resolution:
    file: Unmerged
    text: str | None
    """What the file becomes, if its blocks are what is settled."""
    side: Side | None = None
    """Otherwise, whose version it becomes. With neither, it is deleted."""
    chosen: dict[int, str] = field(default_factory=dict)
    """The text in place of each block that is settled."""

    @property
    def open_blocks(self) -> list[int]:
        numbers = [block.number for block in self.file.blocks] if self.text is not None else []
        return [number for number in numbers if number not in self.chosen]

    @property
    def outcome(self) -> str:
        return self.text if self.text is not None else self.file.text_of(self.side or "")


async def plan_resolution(
    ctx: Context, repo: Repo, path: str, take: Take | None, blocks: list[Choice] | None
) -> Resolution:
    repo.require_work_tree()
    name, entries = inner_path(ctx, repo, path), await unmerged_entries(repo)
    if name not in entries:
        others = did_you_mean(name, entries) or (entries and f" These do: {some(list(entries))}.")
        raise SkillError(f"{path} has no conflict.{others or ''}")
    if bool(take) == bool(blocks):
        raise SkillError("Pass either take, for the whole file, or blocks.")
    (file,) = await read_unmerged(repo, {name: entries[name]})
    if take == "delete" or (take in SIDES and take not in file.versions):
        return Resolution(file, None)
    if file.unclear:
        raise SkillError(f"{file.unclear} in {path}. Edit them out, then git_add the file.")
    if not file.blocks:
        if side := next((side for side in SIDES if side == take), None):
            return Resolution(file, None, side)
        raise SkillError(
            f"{path} ({file.kind}) has no blocks. Pass take as mine, theirs or delete; or keep it "
            "as it is now, with git_add."
        )
    # For the whole file too, since what merged cleanly is nobody's to drop.
    every = [Choice(number=block.number, take=take) for block in file.blocks]
    return _with_choices(file, blocks or every)


def _with_choices(file: Unmerged, choices: Sequence[Choice]) -> Resolution:
    by_number, chosen = {block.number: block for block in file.blocks}, dict[int, str]()
    for choice in choices:
        if (number := choice["number"]) not in by_number or number in chosen:
            raise SkillError(
                f"Block {number} is {'given twice' if number in chosen else 'not open'}. "
                f"Nothing was changed. Open in {file.path}: {some(list(map(str, by_number)))}."
            )
        chosen[number] = _text_for(file, by_number[number], choice)
    lines = list(file.lines)
    for block in reversed(file.blocks):
        if block.number in chosen:
            lines[block.whole] = [chosen[block.number]]
        else:
            lines[block.whole.start] = numbered(lines[block.whole.start], block.number)
    return Resolution(file, "".join(lines), None, chosen)


def _text_for(file: Unmerged, block: Block, choice: Choice) -> str:
    take, text, whole = choice.get("take"), choice.get("text"), "".join(file.lines)
    if (text is not None) == bool(take) and text != "":
        raise SkillError(f"Give block {block.number} either take or text.")
    unended = [side for side in SIDES if file.is_unended(block, side)]
    ending = "\r\n" if file.lines[block.whole.start].endswith("\r\n") else "\n"
    if take:
        sides = SIDES if take == "both" else (take,)
        parts = [(side, "".join(file.lines[file.part(block, side)])) for side in sides]
        text, last = "".join(p for _, p in parts), [side for side, part in parts if part][-1:]
        return text.removesuffix(ending) if last and last[0] in unended else text
    text = text or ""
    refuse_masks(text, whole)
    own = markers_in(file.text_of("mine") + "\n" + file.text_of("theirs"))
    if any(line[0] in "<>" for line in markers_in(text, 7) - own):
        raise SkillError(f"The text for block {block.number} has conflict markers. Leave them out.")
    if whole.count("\r\n") == whole.count("\n"):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    return text if not text or text.endswith("\n") or unended else text + ending


def left_out(resolution: Resolution) -> dict[Side, list[str]]:
    """Each side's lines that are not in the outcome: in the blocks, or among its own changes."""
    file, found = resolution.file, dict[Side, list[str]]()
    shown = split_lines(mask("".join(file.lines), file.path))
    for side in SIDES:
        if resolution.text is None:
            text = file.text_of(side)
            kept = _counted(resolution.outcome) | _counted(file.text_of("ancestor"))
            found[side] = _missing(split_lines(text), split_lines(mask(text, file.path)), kept)
            continue
        found[side] = []
        for block in (block for block in file.blocks if block.number in resolution.chosen):
            part, kept = file.part(block, side), _counted(resolution.chosen[block.number])
            found[side] += _missing(file.lines[part], shown[part], kept)
    return found


def _counted(text: str) -> Counter[str]:
    return Counter(line.rstrip("\r\n") for line in split_lines(text))


def _missing(lines: list[str], shown: list[str], kept: Counter[str]) -> list[str]:
    missing = []
    for line, masked in zip(lines, shown, strict=True):
        kept[bare := line.rstrip("\r\n")] -= 1
        missing += [masked.rstrip("\r\n")] if kept[bare] < 0 and bare.strip() else []
    return missing


async def _diff(repo: Repo, resolution: Resolution) -> str:
    file = resolution.file
    if resolution.text is None and resolution.side is None:
        return ""
    texts = (mask(text, file.path) for text in ("".join(file.lines), resolution.outcome))
    return await line_diff(repo, next(texts), next(texts), 2)


def _told(resolution: Resolution) -> str:
    if resolution.text is not None:
        return f"Blocks settled: {some(list(map(str, resolution.chosen)))}."
    return f"The file is {resolution.side}, whole." if resolution.side else "The file is deleted."


async def _plan(ctx: Context, repo: Repo, file: Unmerged) -> Plan:
    """A submodule's folder is left as it is."""
    if all(version.mode == SUBMODULE for version in file.versions.values()):
        return await plan_index(repo, await refs.resolve(repo, "HEAD"))
    return await plan_entries(ctx, repo, [file.path])


def _replace(file: Path, old: str, new: str) -> None:
    if file.read_bytes() != old.encode(errors="surrogateescape"):
        raise SkillError(f"{file.name} changed meanwhile, and was not written. Look at it again.")
    file.write_bytes(new.encode(errors="surrogateescape"))


async def resolve(ctx: Context, repo: Repo, resolution: Resolution) -> Resolved:
    file, diff = resolution.file, await _diff(repo, resolution)
    await wait_for_index(repo)
    async with saved_first(
        ctx, partial(_plan, ctx, repo, file), f"resolve_conflict {file.path}"
    ) as write:
        if resolution.text is not None:
            await in_thread(_replace, repo.path / file.path, "".join(file.lines), resolution.text)
            if not resolution.open_blocks:
                await repo.git("update-index", "--add", "--", file.path)
        elif resolution.side:
            version = file.versions[resolution.side]
            await repo.git("update-index", "--cacheinfo", version.mode, version.id, file.path)
            await repo.git("checkout-index", "--force", "--index", "--", file.path)
        else:
            cached = ["--cached"] if (repo.path / file.path / ".git").exists() else []
            await repo.git("rm", "--force", "--quiet", *cached, "--", literal(file.path))
    conflicts = list(await unmerged_entries(repo))
    notes = [_told(resolution), regenerate(file.path)]
    if not conflicts and await under_way(repo):
        notes.append("No conflict is left: git_merge with action continue goes on.")
    return {
        "path": file.path,
        "staged": not resolution.open_blocks,
        "undo_id": write.undo_id,
        "note": " ".join(filter(None, notes)),
        "blocks_left": resolution.open_blocks,
        "conflicts": conflicts,
        "left_out": left_out(resolution),
        "diff": diff,
    }


async def preview_resolution(
    ctx: Context, path: str, take: Take | None, blocks: list[Choice] | None, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    resolution = await plan_resolution(ctx, repo, path, take, blocks)
    file, diff = resolution.file, await _diff(repo, resolution)
    parts = [f"{code(file.path)} ({file.kind}). {_told(resolution)}", diff and fence(diff, "diff")]
    for side, lines in left_out(resolution).items():
        parts += [f"Left out of {side}:", listing(lines)] if lines else []
    state = (await _plan(ctx, repo, file)).state
    return Preview(f"Resolve {file.path}?", to_text(paragraphs(*parts)), state)
