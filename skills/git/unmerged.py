"""The files that a merge or rebase has stopped at, by side: mine is always the user's work."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skills.core.workers import in_thread
from skills.git.markers import Block, UnclearMarkers, find_blocks, marker_sizes, split_lines
from skills.git.objects import HUGE_BYTES, read_blobs
from skills.git.process import DIFF_FLAGS
from skills.git.repo import Repo
from skills.git.status import under_way

Side = Literal["mine", "theirs"]
SIDES: tuple[Side, Side] = ("mine", "theirs")
SUBMODULE, _LINK = "160000", "120000"
_REGENERATE = {
    "package-lock.json": "npm install --package-lock-only",
    "npm-shrinkwrap.json": "npm install --package-lock-only",
    "yarn.lock": "yarn install",
    "pnpm-lock.yaml": "pnpm install --lockfile-only",
    "bun.lock": "bun install",
    "bun.lockb": "bun install",
    "deno.lock": "deno install",
    "uv.lock": "uv lock",
    "poetry.lock": "poetry lock",
    "pdm.lock": "pdm lock --update-reuse",
    "Pipfile.lock": "pipenv lock",
    "pixi.lock": "pixi lock",
    "Cargo.lock": "cargo update --workspace",
    "go.sum": "go mod tidy",
    "go.work.sum": "go work sync",
    "Gemfile.lock": "bundle lock",
    "composer.lock": "composer update --minimal-changes",
    "Podfile.lock": "pod install",
    "Package.resolved": "swift package resolve",
    "pubspec.lock": "dart pub get",
    "mix.lock": "mix deps.get",
    "flake.lock": "nix flake lock",
    "gradle.lockfile": "gradle dependencies --write-locks",
    "packages.lock.json": "dotnet restore --force-evaluate",
    ".terraform.lock.hcl": "terraform providers lock",
}


@dataclass(frozen=True)
class Version:
    mode: str
    id: str
    text: str | None
    """None if it is binary, huge, a link or a submodule."""


@dataclass(frozen=True)
class Unmerged:
    path: str
    versions: dict[str, Version]
    """By `ancestor`, `mine` and `theirs`. A side that lacks the file is not there."""
    head_side: Side
    lines: list[str]
    """Of the file in the work tree, if it is text."""
    blocks: list[Block]
    unclear: str = ""
    """Why its blocks cannot be told, if so."""

    @property
    def kind(self) -> str:
        if not all(side in self.versions for side in SIDES):
            both = "ancestor" in self.versions and len(self.versions) == 2
            return "modify/delete" if both else "rename"
        modes = {self.versions[side].mode for side in SIDES}
        if special := modes & {SUBMODULE, _LINK}:
            return "submodule" if SUBMODULE in special else "link"
        if any(self.versions[side].text is None for side in SIDES):
            return "binary"
        return "content" if "ancestor" in self.versions else "add/add"

    def part(self, block: Block, side: Side) -> slice:
        return block.first if side == self.head_side else block.second

    def is_unended(self, block: Block, side: Side) -> bool:
        """Whether git added the newline after this side's part, so that a marker could follow."""
        return block.whole.stop == len(self.lines) and self.text_of(side)[-1:] not in "\n"

    def text_of(self, name: str) -> str:
        return (self.versions[name].text or "") if name in self.versions else ""


def regenerate(path: str) -> str:
    """Advice if this is a lock file."""
    command = _REGENERATE.get(path.rpartition("/")[2])
    return f"This is a lock file: take one side, then have `{command}` run." if command else ""


async def head_side(repo: Repo) -> Side:
    """A rebase, and a stash that is put back, apply the user's work on top of HEAD."""
    if verb := await under_way(repo):
        return "theirs" if verb == "rebase" else "mine"
    merged = any((repo.git_dir / name).exists() for name in ("SQUASH_MSG", "MERGE_MSG"))
    return "mine" if merged else "theirs"


async def unmerged_entries(repo: Repo) -> dict[str, list[list[str]]]:
    """By path: the mode, id and stage of each version."""
    found: dict[str, list[list[str]]] = {}
    for entry in (await repo.git("ls-files", "--unmerged", "-z")).fields:
        about, _, path = entry.partition("\t")
        found.setdefault(path, []).append(about.split())
    return found


async def read_unmerged(repo: Repo, entries: dict[str, list[list[str]]]) -> list[Unmerged]:
    first, sizes = await head_side(repo), await marker_sizes(repo, list(entries))
    names = {"1": "ancestor", "2": first, "3": SIDES[first == "mine"]}
    ids = (id_ for rows in entries.values() for mode, id_, _ in rows if mode.startswith("100"))
    blobs = await read_blobs(repo, ids, max_bytes=HUGE_BYTES)

    def read(path: str) -> Unmerged:
        versions = {
            names[stage]: Version(mode, id_, _text(blobs[id_].data) if id_ in blobs else None)
            for mode, id_, stage in entries[path]
        }
        file = repo.path / path
        plain = file.is_file() and file.resolve() == file and file.stat().st_size <= HUGE_BYTES
        lines = split_lines(_text(file.read_bytes()) or "") if plain else []
        # The one version of a file that both sides renamed is merged already, markers and all.
        sides = [version.text or "" for version in versions.values() if len(versions) > 1]
        try:
            return Unmerged(path, versions, first, lines, find_blocks(lines, sizes[path], sides))
        except UnclearMarkers as why:
            return Unmerged(path, versions, first, lines, [], str(why))

    return await in_thread(lambda: [read(path) for path in entries])


def _text(data: bytes | None) -> str | None:
    return None if data is None or b"\0" in data else data.decode(errors="surrogateescape")


async def ancestors(repo: Repo, file: Unmerged) -> list[slice]:
    """For each block, the ancestor's lines that either side replaced there.

    By default git writes none into the file, so each side's reading of it is compared with them.
    """
    ranges = []
    for side in SIDES:
        view, places, done = list[str](), [], 0
        for block in file.blocks:
            view += file.lines[done : block.whole.start]
            start, done = len(view), block.whole.stop
            view += file.lines[file.part(block, side)]
            places.append((start, len(view)))
        diff = await line_diff(repo, file.text_of("ancestor"), "".join(view + file.lines[done:]), 0)
        found = re.findall(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", diff, re.MULTILINE)
        hunks = [(*_span(a, b), *_span(c, d)) for a, b, c, d in found]
        ranges.append([(_origin(hunks, s)[0], _origin(hunks, e)[1]) for s, e in places])
    return [slice(min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(*ranges, strict=True)]


def _span(first: str, count: str) -> tuple[int, int]:
    start = int(first) - (count != "0")
    return start, start + int(count or 1)


def _origin(hunks: Sequence[tuple[int, int, int, int]], place: int) -> tuple[int, int]:
    """The stretch of the old text that a place between two lines of the new one lies in."""
    shift = 0
    for old_start, old_end, start, end in hunks:
        if place < start:
            break
        if place <= end:
            return old_start, old_end
        shift = old_end - end
    return place + shift, place + shift


async def line_diff(repo: Repo, old: str, new: str, context: int) -> str:
    """Git's hunks between two texts, line endings aside."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in "ab"]
        for file, text in zip(files, (old, new), strict=True):
            file.write_bytes(text.replace("\r\n", "\n").encode(errors="surrogateescape"))
        options = ("--no-index", "--text", "--histogram", "--no-indent-heuristic", f"-U{context}")
        diff = await repo.git("diff", *DIFF_FLAGS, *options, *map(str, files), ok=(0, 1))
    return "".join(diff.text.partition("\n@@")[1:]).removeprefix("\n")
