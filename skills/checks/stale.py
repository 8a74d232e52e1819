"""Looking for stale references in the tree that the merge would give."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from rapidfuzz.distance import Indel

from skills.change.files import ChangedFile, read_limited
from skills.change.source import Source
from skills.checks.facts import Facts
from skills.checks.references.dialects import dialect_of, endings_of
from skills.checks.references.modules import MANIFESTS
from skills.checks.references.stale import breaking, stale_references
from skills.checks.results import StaleReference
from skills.checks.symbols import SymbolChange
from skills.code.paths import is_minified, is_vendored
from skills.core.host import Host
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git.merging import Merge
from skills.git.objects import Blob, decode, read_files

log = logging.getLogger("premerge.skills")

_TOO_LARGE = "too large to be searched for stale references"
_BYTES_PER_NAME = 15_000
"""About how much text has to be parsed to follow up one name."""


@dataclass
class Tree:
    texts: dict[str, str] = field(default_factory=dict)
    too_large: list[str] = field(default_factory=list)


async def add_stale_references(
    host: Host, source: Source, merge: Merge, files: list[ChangedFile], facts: Facts
) -> None:
    families = defaultdict(list)
    for change in await in_thread(breaking, facts.symbols):
        if dialect := dialect_of(change.symbol.path):
            families[dialect.family].append(change)
    stale, too_large = [], set()
    for family, changes in families.items():
        try:
            found, unsearched = await _search(host, merge, files, family, changes)
            stale += found
            too_large.update(unsearched)
        except Exception as error:  # a timeout, or code that trips the search: the rest still holds
            log.exception("search for stale references failed")
            why = str(error) if isinstance(error, SkillError) else type(error).__name__
            kinds = ", ".join(endings_of(family))
            facts.not_checked.append(f"Stale references were not checked in {kinds} files: {why}")
    unique = {(one["path"], one["line"], one["symbol"]): one for one in stale}
    facts.stale_references = [unique[key] for key in sorted(unique)]
    too_large -= {entry["path"] for entry in facts.not_analysed}
    facts.not_analysed += [{"path": path, "reason": _TOO_LARGE} for path in too_large]
    if stale and merge.tree != source.new and source.base_tip:
        await _renumber(merge, facts.stale_references, source.new, source.base_tip)


async def _search(
    host: Host, merge: Merge, files: list[ChangedFile], family: str, changes: list[SymbolChange]
) -> tuple[list[StaleReference], list[str]]:
    """The stale references in one family of languages, and the files too large to search."""
    endings = (*endings_of(family), *MANIFESTS)
    tree = await read_tree(merge, endings)
    own = [file for file in files if file.path.endswith(endings) and not file.unread]
    work = min(sum(map(len, tree.texts.values())), (len(changes) + 10) * _BYTES_PER_NAME)
    shares = await host.workers.in_shares(
        stale_references, lambda share, of: (tree.texts, own, changes, share, of), work
    )
    return [one for share in shares for one in share], tree.too_large


async def _renumber(merge: Merge, stale: list[StaleReference], head: str, base: str) -> None:
    """Nobody can open the merged tree, so count lines where they come from: head or base."""
    paths = {one["path"] for one in stale}
    trees = await asyncio.gather(
        *(read_files(merge.repo, t, paths) for t in (merge.tree, head, base))
    )
    for path in paths:
        merged, on_head, on_base = (
            decode(tree[path].data or b"").split("\n") if path in tree else [] for tree in trees
        )
        to_head, to_base = _line_map(merged, on_head), _line_map(merged, on_base)
        for one in (one for one in stale if one["path"] == path):
            if one["line"] in to_head:
                one["line"] = to_head[one["line"]]
            elif one["line"] in to_base:
                one["line"], one["on_base"] = to_base[one["line"]], True


def _line_map(lines: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    return {
        block.a + offset: block.b + offset
        for block in Indel.editops(lines, others).as_matching_blocks()
        for offset in range(1, block.size + 1)
    }


async def read_tree(merge: Merge, endings: tuple[str, ...]) -> Tree:
    """The files whose names end so. Vendored code uses nothing of ours, and is left out."""
    listed = await merge.repo.git("ls-tree", "-r", "-z", merge.tree)
    ids = await in_thread(_blob_ids, listed.stdout, endings)
    blobs = await read_limited(merge.repo, ids.values())
    return await in_thread(_tree, ids, blobs)


def _blob_ids(listing: bytes, endings: tuple[str, ...]) -> dict[str, str]:
    entries = (e.partition("\t") for e in listing.decode(errors="surrogateescape").split("\0"))
    return {
        path: head.rpartition(" ")[2]
        for head, _, path in entries
        if path.endswith(endings)
        and head.startswith("100")
        and not (is_vendored(path) or is_minified(path))
    }


def _tree(ids: dict[str, str], blobs: dict[str, Blob]) -> Tree:
    tree = Tree()
    for path, blob_id in ids.items():
        if (blob := blobs.get(blob_id)) and blob.data is not None:
            tree.texts[path] = decode(blob.data)
        else:
            tree.too_large.append(path)
    return tree
