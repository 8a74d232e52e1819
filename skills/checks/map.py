"""The change map: what a change does to definitions, dependencies, data and CI."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from skills.change.change import Change
from skills.change.files import ChangedFile, by_folder
from skills.change.options import Options
from skills.change.source import Source
from skills.checks.facts import Facts, gather
from skills.checks.results import Area, ChangedSymbol, ChangeMap, Dependency, Noted, Place
from skills.checks.symbols import SymbolChange, connect
from skills.code.paths import is_minified, is_test, is_vendored, is_workflow
from skills.core.host import Host
from skills.core.workers import in_thread
from skills.git.merging import Merge
from skills.git.process import GitError
from skills.git.repo import GitTooOld

P = TypeVar("P", bound=Place | Dependency | Noted)

MOST_AREAS = 12
_HUGE_LINES = 250_000
_URGENCY = ("removed", "renamed", "signature", "moved", "added", "modified")
_NO_MERGE = "The trial merge failed, so conflicts and the base's newer code were not checked: "
_ONLY_A_DIFF = (
    "A diff file shows only parts of files, so stale references, merge conflicts and syntax errors "
    "in modified files were not checked, and symbols and dependencies are those that its hunks "
    "show. For all of it, name branches or a commit of the repository."
)


async def map_change(change: Change) -> ChangeMap:
    host, files = change.host, await change.files()
    if host.serving and sum(file.added + file.deleted for file in files) > _HUGE_LINES:
        # Its symbols are so many that collecting garbage would stall a server.
        job = (host.home, change.source, change.options, files)
        return await host.workers.in_process(_map_alone, *job, seconds=600)
    return await _map(change, files)


def _map_alone(home: Path, source: Source, options: Options, files: list[ChangedFile]) -> ChangeMap:
    async def run() -> ChangeMap:
        async with aclosing(Host(home)) as host:
            return await _map(Change(host, source, options), files)

    return asyncio.run(run())


async def _map(change: Change, listed: list[ChangedFile]) -> ChangeMap:
    own = [replace(file, unread=file.unread or _foreign(file.path)) for file in listed]
    files, merge = await asyncio.gather(change.texts(own), _trial_merge(change))
    facts = await _facts(change.host, files)
    if isinstance(merge, str):
        facts.not_checked.append(merge)
        merge = Merge(change.source.repo, change.source.new) if change.source.repo else merge
    if isinstance(merge, Merge):
        facts.merge_conflicts = [{"path": one.path, "kind": one.kind} for one in merge.conflicts]
        if any(symbol.change not in ("added", "modified") for symbol in facts.symbols):
            from skills.checks.stale import add_stale_references

            await add_stale_references(change.host, change.source, merge, files, facts)
    return await in_thread(_result, change.source.label, files, facts)


def _foreign(path: str) -> str:
    return "vendored" if is_vendored(path) else "minified" if is_minified(path) else ""


async def _trial_merge(change: Change) -> Merge | str:
    """Or why there is none."""
    if change.source.repo is None:
        return _ONLY_A_DIFF
    try:
        return await change.merged()
    except (GitTooOld, GitError) as error:
        return _NO_MERGE + str(error)


async def _facts(host: Host, files: list[ChangedFile]) -> Facts:
    def text_bytes(file: ChangedFile) -> int:
        return len(file.before) + len(file.after)

    by_size, facts = sorted(files, key=text_bytes), Facts()
    total = sum(map(text_bytes, files))
    for share in await host.workers.in_shares(gather, lambda i, of: (by_size[i::of],), total):
        facts.extend(share)
    facts.symbols.sort(key=lambda change: change.symbol.path)
    removed = sum(len(one.symbol.text) for one in facts.symbols if one.change == "removed")
    facts.symbols = await host.workers.run(connect, facts.symbols, size=removed)
    return facts


def _result(label: str, files: list[ChangedFile], facts: Facts) -> ChangeMap:
    result = ChangeMap(
        compared=label,
        totals={},
        not_checked=facts.not_checked,
        migrations=sorted(set(facts.migrations)),
        data_loss=_by_path(facts.data_loss),
        dependencies=_by_path(facts.dependencies),
        workflows=[{"path": f.path, "status": f.status} for f in files if is_workflow(f.path)],
        merge_conflicts=facts.merge_conflicts,
        conflict_markers=_by_path(facts.conflict_markers),
        syntax_errors=_by_path(facts.syntax_errors),
        stale_references=facts.stale_references,
        areas=_areas(files),
        symbols=_ranked(facts.symbols),
        not_analysed=_by_path(facts.not_analysed),
    )
    result["totals"] = {
        "files": len({file.path for file in files}),
        "added": sum(file.added for file in files),
        "deleted": sum(file.deleted for file in files),
        "api": sum(map(is_api, result["symbols"])),
    }
    for key, items in result.items():
        if isinstance(items, list) and key not in ("areas", "not_checked"):
            result["totals"][key] = len(items)
    return result


def _by_path(entries: list[P]) -> list[P]:
    return sorted(entries, key=lambda entry: entry["path"])


def _areas(files: Sequence[ChangedFile]) -> list[Area]:
    """Largest first."""
    added, deleted = Counter[str](), Counter[str]()
    for file in files:
        added[file.path] += file.added
        deleted[file.path] += file.deleted
    folders = by_folder({path: added[path] + deleted[path] for path in added}, MOST_AREAS)
    areas = (
        Area(
            area=folder.rstrip("/") or ".",
            files=len(paths),
            added=sum(added[path] for path in paths),
            deleted=sum(deleted[path] for path in paths),
        )
        for folder, paths in folders.items()
    )
    return sorted(areas, key=lambda area: -area["added"] - area["deleted"])


def is_api(symbol: ChangedSymbol) -> bool:
    """Users of the code can see this change."""
    return bool(symbol["public"]) and symbol["change"] != "modified"


def _ranked(changes: list[SymbolChange]) -> list[ChangedSymbol]:
    """Public before private, breaking before harmless, a type before the members it took along."""
    whole = {(one.change, one.symbol.path, one.symbol.qualified) for one in changes}
    tests = {path for path in {one.symbol.path for one in changes} if is_test(path)}
    ranked = []
    for change in changes:
        symbol, entry = change.symbol, change.describe()
        entry["public"] &= symbol.path not in tests
        implied = (
            change.change in ("added", "removed")
            and (change.change, symbol.path, symbol.parent) in whole
        )
        order = (
            not entry["public"],
            change.change == "modified",
            implied,
            _URGENCY.index(change.change),
        )
        ranked.append(((*order, symbol.path, symbol.line), entry))
    return [entry for _, entry in sorted(ranked, key=lambda pair: pair[0])]
