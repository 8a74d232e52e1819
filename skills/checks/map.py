"""The change map: what a change does to definitions, dependencies, data and CI."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path
from typing import TypeVar

from skills.change.change import Change
from skills.change.files import ChangedFile, by_folder
from skills.change.options import Options
from skills.change.source import Source
from skills.checks.check import check_change
from skills.checks.facts import Facts, read_facts
from skills.checks.results import (
    Area,
    ChangedSymbol,
    ChangeMap,
    CheckResult,
    Dependency,
    Finding,
    Noted,
    StaleReference,
)
from skills.checks.symbols import SymbolChange
from skills.code.paths import is_test, is_workflow
from skills.core.host import Host
from skills.core.paging import fitting
from skills.core.workers import in_thread

P = TypeVar("P", bound=Finding | Dependency | Noted)

MOST_AREAS = 12
_SYMBOL_BYTES = 2_000
_HUGE_LINES = 250_000
_URGENCY = ("removed", "renamed", "signature", "moved", "added", "modified")


async def map_change(change: Change) -> ChangeMap:
    return (await map_and_check(change))[0]


async def map_and_check(change: Change) -> tuple[ChangeMap, CheckResult]:
    """The map has every symbol, and the check's findings."""
    host, files = change.host, await change.files()
    if host.serving and sum(file.added + file.deleted for file in files) > _HUGE_LINES:
        # Its symbols are so many that collecting garbage would stall a server.
        job = (host.home, change.source, change.options)
        return await host.workers.in_process(_map_alone, *job, seconds=600)
    facts = await read_facts(change)
    check = await check_change(change, facts)
    return await in_thread(_result, facts, check), check


def _map_alone(home: Path, source: Source, options: Options) -> tuple[ChangeMap, CheckResult]:
    async def run() -> tuple[ChangeMap, CheckResult]:
        async with aclosing(Host(home)) as host:
            return await map_and_check(Change(host, source, options))

    return asyncio.run(run())


def _result(facts: Facts, check: CheckResult) -> ChangeMap:
    def found(*kinds: str) -> list[Finding]:
        return [one for one in (*check["blocking"], *check["warnings"]) if one["kind"] in kinds]

    files, altered = facts.files, {one.old.name: one for one in facts.symbols if one.old}
    result = ChangeMap(
        compared=check["compared"],
        totals={},
        not_checked=check["not_checked"],
        migrations=sorted(set(facts.migrations)),
        data_loss=[
            {"path": one["path"], "line": one["line"], "statement": one.get("code", "")}
            for one in found("data-loss")
        ],
        dependencies=_by_path(facts.dependencies),
        workflows=[{"path": f.path, "status": f.status} for f in files if is_workflow(f.path)],
        merge_conflicts=[{"path": f["path"], "kind": f["symbol"]} for f in found("merge-conflict")],
        conflict_markers=[{"path": f["path"], "line": f["line"]} for f in found("conflict-marker")],
        syntax_errors=[
            {"path": f["path"], "line": f["line"], "message": f["message"], "certain": f["certain"]}
            for f in found("syntax-error")
        ],
        stale_references=[
            _stale(one, altered) for one in found("stale-reference", "duplicate-definition")
        ],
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


def _stale(one: Finding, altered: dict[str, SymbolChange]) -> StaleReference:
    name = one.get("symbol", "")
    cause = altered.get(name.removesuffix(".__init__").rpartition(".")[2])
    reason = cause.change if cause and cause.change != "modified" else "missing"
    if one["kind"] == "duplicate-definition":
        reason = "duplicate"
    elif " argument" in one["message"].lower() or "parameter" in one["message"]:
        reason = "arguments"
    entry = StaleReference(
        path=one["path"],
        line=one["line"],
        symbol=cause.old.qualified if cause and cause.old else name,
        reason=reason,
        detail=one["message"],
        defined_in=cause.old.path if cause and cause.old else "",
        code=one.get("code", ""),
        certain=one["certain"],
    )
    if "on_base" in one:
        entry["on_base"] = True
    return entry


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


def for_reading(result: ChangeMap) -> ChangeMap:
    """With only the first API changes that a caller would notice."""
    whole = {(one["change"], one["path"], one["name"]) for one in result["symbols"]}
    notable = (
        one
        for one in filter(is_api, result["symbols"])
        if not _only_annotated(one)
        if (one["change"], one["path"], one["name"].rpartition(".")[0]) not in whole
    )
    lines = result["totals"]["added"] + result["totals"]["deleted"]
    shown = fitting(notable, _SYMBOL_BYTES + min(lines, _SYMBOL_BYTES))
    if rest := len(result["symbols"]) - len(shown):
        result["more_symbols"] = f"{rest:,} more: `only` takes `api` or `symbols`."
    result["symbols"] = shown
    return result


def _only_annotated(symbol: ChangedSymbol) -> bool:
    """In Python a new type hint alters no call."""
    if symbol["change"] != "signature" or not symbol["path"].endswith(".py"):
        return False
    sides = [symbol.get("before", ""), symbol.get("after", "")]
    for pattern in (r"\[[^][]*\]",) * 4 + (r"->.*|:[^,=)]*|\s",):
        sides = [re.sub(pattern, "", side) for side in sides]
    return sides[0] == sides[1]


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
