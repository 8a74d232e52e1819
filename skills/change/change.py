"""A change, which compare, chunks, file diffs, the map and review are all views of."""

import asyncio
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from cachetools import LRUCache

from skills.change.chunks import Diff
from skills.change.files import ChangedFile, Patch, changed_files, texts_from_git, texts_from_hunks
from skills.change.from_git import (
    list_sides,
    read_attributes,
    read_counts,
    read_patch,
    under_attributes,
)
from skills.change.options import Options
from skills.change.patch.masking import masked_lines
from skills.change.patch.saved import index_saved
from skills.change.skipping import changing_strings
from skills.change.source import Source, Unread
from skills.core.caches import sized_cache
from skills.core.host import Host
from skills.core.workers import in_thread, unless_brief
from skills.errors import SkillError
from skills.git.merging import Merge, commit_tree, merge_tree
from skills.git.objects import with_scratch_objects

MAX_DIFFS = 32
MAX_INDEX_BYTES = 64 << 20
_MOST_CONTEXT = 1 << 24


@dataclass(frozen=True)
class Change:
    """Whoever holds one has just been allowed to read it. Its diff is read once, on first use."""

    host: Host
    source: Source
    options: Options = field(default_factory=Options)

    async def files(self) -> list[ChangedFile]:
        """Every changed file, those that could not be read included."""
        patch = (await self._indexed()).patch
        unread = [*self.source.unread, *patch.left_out]
        return await unless_brief(changed_files, patch, unread, size=_index_bytes(patch))

    async def counts(self) -> list[ChangedFile]:
        """The same without their `parts`, which is quicker if nothing else is wanted."""
        repo = self.source.repo
        return (repo and await read_counts(self.host, repo, self.source)) or await self.files()

    async def unread(self) -> list[Unread]:
        return [*self.source.unread, *(await self._indexed()).patch.left_out]

    async def diff(self) -> Diff:
        """The hunks, filtered and cut into chunks as `options` say."""
        indexed = await self._indexed()
        async with indexed.lock:
            if self.options not in indexed.diffs:
                indexed.diffs[self.options] = await self._cut(indexed.patch)
            return indexed.diffs[self.options]

    async def texts(self, files: Sequence[ChangedFile]) -> list[ChangedFile]:
        """These files with both their sides, or with the reason why those are `unread`."""
        if self.source.repo:
            return await texts_from_git(self.source.repo, files)
        return await in_thread(texts_from_hunks, (await self._indexed()).patch.lines, files)

    async def merged(self) -> Merge:
        """The tree that merging it into its base would give: its own, if the base has not moved."""
        source, repo = self.source, self.source.repo
        if repo is None:
            raise SkillError("A diff file cannot be merged. Name branches or a commit.")
        if source.head is None or source.base_tip in (None, source.old):
            return Merge(repo, source.new)
        assert source.base_tip
        repo, head = with_scratch_objects(self.host, repo), source.head
        if source.new != head:
            head = await commit_tree(repo, source.new, [head, *source.merging])
        old, new = await list_sides(repo, source)
        attributes = await read_attributes(repo, source.base_tip, {*old, *new})
        with under_attributes(self.host, repo, attributes) as view:
            return replace(await merge_tree(view, source.base_tip, head), repo=repo)

    async def _indexed(self) -> "_Indexed":
        return await self.host.shared(Library).open(self.source, self.options.context_lines)

    async def _cut(self, patch: Patch) -> Diff:
        lines = await in_thread(masked_lines, patch.lines, patch.parts, self.host.folder("diffs"))
        diff = await in_thread(Diff, lines, patch.parts, self.options, patch.generated)
        trivial = [file for file, reason in diff.skipped.items() if reason == "trivial"]
        if trivial and self.source.repo:
            meaningful = await changing_strings(self.host.workers, self.source, trivial)
            await in_thread(diff.unskip, meaningful)
        return diff


@dataclass(frozen=True)
class _Indexed:
    patch: Patch
    diffs: LRUCache[Options, Diff] = field(default_factory=lambda: LRUCache(4))
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Library:
    """The diffs that were used last, by their content."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.kept: LRUCache[Hashable, _Indexed] = sized_cache(
            MAX_INDEX_BYTES, lambda one: max(_index_bytes(one.patch), MAX_INDEX_BYTES // MAX_DIFFS)
        )
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        # More large diffs at once than cores would only starve the quick calls beside them.
        self._cores = asyncio.Semaphore(host.workers.size)

    async def open(self, source: Source, context_lines: int | None) -> _Indexed:
        place = source.repo.common_dir if source.repo else source.file
        key = (place, source.identity, source.limits, source.attributes, context_lines)
        async with self._locks.setdefault(key, asyncio.Lock()):
            found = self.kept.get(key)
            if found is None or not found.patch.lines.unchanged():
                async with self._cores:
                    found = self.kept[key] = _Indexed(await self._read(source, context_lines))
            return found

    async def _read(self, source: Source, context_lines: int | None) -> Patch:
        if source.repo:
            context = 3 if context_lines is None else min(context_lines, _MOST_CONTEXT)
            return await read_patch(self._host, source.repo, source, context)
        assert source.file
        request = (source.file, source.identity, context_lines, self._host.folder("diffs"))
        return Patch(*await in_thread(index_saved, *request))


def _index_bytes(patch: Patch) -> int:
    return 5 * len(patch.lines) + 1200 * len(patch.parts)
