"""The tree that a merge would give, beside the base that it would replace."""

import asyncio
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rapidfuzz.distance import Indel

from skills.change.change import Change
from skills.change.from_git import Side, list_sides
from skills.change.source import Source
from skills.checks.results import Finding
from skills.core.workers import in_thread
from skills.git.merging import Conflict
from skills.git.objects import decode, read_blobs, read_texts
from skills.git.repo import Repo

_LARGEST = 20_000_000
_IN_WORD = bytes(c if chr(c).isalnum() or c in b"_$" or c > 127 else 32 for c in range(256))
_CONFLICT = re.compile(rb"(?ms)^<{7}(?: [^\n]*)?\n(.*?)^={7}\r?\n(.*?)^>{7}(?: [^\n]*)?\n?")
_ANCESTOR = re.compile(rb"(?ms)^\|{7}.*")


def words(text: str | bytes) -> set[bytes]:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return set(data.translate(_IN_WORD).split())


def one_side(text: bytes, side: int) -> bytes:
    """With the first (1) or the second (2) side of each conflict."""
    return _CONFLICT.sub(lambda found: _ANCESTOR.sub(b"", found[side]), text)


@dataclass
class Trial:
    repo: Repo
    source: Source
    base: str
    tree: str
    conflicts: Sequence[Conflict]
    old: Side
    """What the merge would alter or remove."""
    new: Side
    """What it would alter or add."""
    conflicted: set[str] = field(default_factory=set)
    """Files that hold a conflict, of this merge or left over from another."""
    files: dict[str, str] = field(default_factory=dict)
    """The merged tree's regular files, with their blobs. Filled by `list_files`."""
    links: list[str] = field(default_factory=list)
    """Its symbolic links and submodules, which are never followed."""
    _listing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def list_files(self) -> None:
        async with self._listing:
            if not self.files:
                listed = await self.repo.git("ls-tree", "-r", "-z", self.tree)
                await in_thread(self._note, listed.fields)

    def _note(self, entries: list[str]) -> None:
        for about, _, path in (entry.partition("\t") for entry in entries):
            if about.startswith("100"):
                self.files[path] = about.rpartition(" ")[2]
            else:
                self.links.append(path)

    async def read(self, blobs: Mapping[str, str]) -> dict[str, bytes]:
        """By path. What is too large is left out."""
        found = await read_blobs(self.repo, blobs.values(), max_bytes=_LARGEST)
        texts = ((path, found[blob].data) for path, blob in blobs.items() if blob in found)
        return {path: data for path, data in texts if data is not None}

    async def not_committed(self, stems: Iterable[str]) -> set[str]:
        """Of these paths without endings, those that a build or a link may well supply."""
        if not (stems := set(stems)):
            return stems
        from pathspec import GitIgnoreSpec

        present = {path.rpartition(".")[0] for path in self.files} | set(self.files)
        found = {s for s in stems if s in present or s.removesuffix("_pb2") in present}
        linked = tuple(f"{posixpath.splitext(link)[0]}/" for link in self.links)
        found |= {stem for stem in stems if f"{stem}/".startswith(linked)}
        lists = {p: blob for p, blob in self.files.items() if f"/{p}".endswith("/.gitignore")}
        for path, text in (await self.read(lists)).items():
            folder = path.removesuffix(".gitignore")
            if inside := [stem for stem in stems if stem.startswith(folder)]:
                lines = (one for one in decode(text).split("\n") if one.strip("!\\/ "))
                spec = GitIgnoreSpec.from_lines(one for one in lines if not one.endswith("\\"))
                for stem in inside:
                    names = (stem[len(folder) :] + end for end in ("", "/", ".py", ".ts"))
                    found |= {stem} if any(map(spec.match_file, names)) else set()
        return found

    async def renumber(self, findings: list[Finding]) -> None:
        """Nobody can open the merged tree, so count lines where they come from: head or base."""
        if self.tree == self.source.new:
            return
        paths, trees = {one["path"] for one in findings}, (self.tree, self.source.new, self.base)
        texts = await asyncio.gather(*(read_texts(self.repo, tree, paths) for tree in trees))
        for path in paths:
            merged, head, base = (tree.get(path, "") for tree in texts)
            to_head, to_base = line_map(merged, head), line_map(merged, base)
            for one in (one for one in findings if one["path"] == path):
                if one["line"] in to_head:
                    one["line"] = to_head[one["line"]]
                elif one["line"] in to_base:
                    one["line"], one["on_base"] = to_base[one["line"]], True


def line_map(text: str, other: str) -> dict[int, int]:
    """For each line that both have, its number in `other`."""
    return {
        block.a + offset: block.b + offset
        for block in Indel.editops(text.split("\n"), other.split("\n")).as_matching_blocks()
        for offset in range(1, block.size + 1)
    }


async def try_merge(change: Change) -> Trial:
    merge, source = await change.merged(), change.source
    base = source.base_tip or source.old
    old, new = await list_sides(merge.repo, replace(source, old=base, new=merge.tree))
    conflicted = {one.path for one in merge.conflicts}
    return Trial(merge.repo, source, base, merge.tree, merge.conflicts, old, new, conflicted)
