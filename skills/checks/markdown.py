"""The verdict on a merge and the change map as Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from skills.checks.results import (
    Area,
    ChangedSymbol,
    ChangeMap,
    CheckResult,
    Dependency,
    Finding,
    Place,
    StaleReference,
    dependency_change,
)
from skills.core.markdown import code, count, fence, paragraphs, plain

T = TypeVar("T")
MOST_LINES = 20
MOST_ALIKE = 5
MOST_SYMBOLS = 40
BAR_WIDTH = 20
AREA_WIDTH = 32


def _place(entry: Place) -> str:
    return code(f"{entry['path']}:{entry['line']}")


def prose(text: str) -> str:
    """A message, of which only the backticks are markup."""
    parts = enumerate(text.split("`"))
    return "".join(code(part) if i % 2 else re.sub(r"\S+", _escaped, part) for i, part in parts)


def _stale(entry: StaleReference) -> str:
    where = " (on the base branch)" if entry.get("on_base", False) else ""
    doubt = "" if entry["certain"] else " (not certain)"
    return f"{_place(entry)}{where}: {prose(entry['detail'])}{doubt}"


def _finding(entry: Finding) -> str:
    place = code(entry["path"]) if entry["kind"] == "merge-conflict" else _place(entry)
    where = " (on the base branch)" if entry.get("on_base", False) else ""
    return f"{place}{where}: {prose(entry['message'])}"


def abridged(findings: list[Finding]) -> list[Finding]:
    """For people: only the first few that say the same, the last of them with a count."""
    total, seen = Counter(one["message"] for one in findings), Counter[str]()
    shown = []
    for one in findings:
        seen[text := one["message"]] += 1
        if seen[text] < MOST_ALIKE or total[text] <= MOST_ALIKE or "conflict" in one["kind"]:
            shown.append(one)
        elif seen[text] == MOST_ALIKE:
            more = count(total[text] - MOST_ALIKE, "more place")
            shown.append({**one, "message": f"{text} (and in {more})"})
    return shown


def render_check(result: CheckResult) -> str:
    def findings(title: str, found: list[Finding]) -> str:
        shown = list(map(_finding, abridged(found)))
        if len(shown) > MOST_LINES:
            shown[MOST_LINES:] = ["… and more, which `premerge check --format json` lists"]
        return _listing(f"{title} ({len(found):,})", shown)

    return paragraphs(
        f"**{plain(result['headline'])}**",
        findings("Blocking", result["blocking"]),
        findings("Warnings", result["warnings"]),
        _listing("Checked", list(map(prose, result["checked"]))),
        _listing("Not checked", list(map(prose, result["not_checked"]))),
        f"Compared: {plain(result['compared'])}",
    )


def _escaped(word: re.Match[str]) -> str:
    return plain(word[0])


def _dependency(entry: Dependency) -> str:
    return f"{prose(dependency_change(entry))}, in {code(entry['path'])}"


def _symbol(entry: ChangedSymbol) -> str:
    change = "new signature" if entry["change"] == "signature" else entry["change"]
    origin = " in ".join(code(old) for old in (entry.get("old_name"), entry.get("old_path")) if old)
    line = f"{code(entry['name'])} {change}{origin and f' from {origin}'}, {_place(entry)}"
    if "before" in entry:
        line += f": {code(entry['before'])} → {code(entry['after'])}"
    return line


def render(result: ChangeMap) -> str:
    totals, symbols = result["totals"], result.get("symbols", [])
    size = f"{count(totals['files'], 'file')}, +{totals['added']:,} −{totals['deleted']:,}"
    return paragraphs(
        f"**{plain(result['compared'])}**: {size if totals['files'] else 'no changes'}",
        fence(_chart(result["areas"])) if result.get("areas") else "",
        _section("Stale references", result.get("stale_references"), _stale),
        _section(
            "Merge conflicts",
            result.get("merge_conflicts"),
            lambda e: f"{code(e['path'])}: {e['kind']}",
        ),
        _section("Conflict markers", result.get("conflict_markers"), _place),
        _section(
            "New syntax errors",
            result.get("syntax_errors"),
            lambda e: f"{_place(e)}: {plain(e['message'])}",
        ),
        _section(
            "Migrations that drop data",
            result.get("data_loss"),
            lambda e: f"{_place(e)}: {code(e['statement'])}",
        ),
        _section("Migrations", result.get("migrations"), code),
        _section("Dependencies", result.get("dependencies"), _dependency),
        _section(
            "CI workflows", result.get("workflows"), lambda e: f"{code(e['path'])} {e['status']}"
        ),
        _section("Public symbols", [s for s in symbols if s["public"]], _symbol, MOST_SYMBOLS),
        _section("Private and test symbols", [s for s in symbols if not s["public"]], _symbol),
        "`/changes symbols` lists every symbol." if "more_symbols" in result else "",
        _section("Not checked", result["not_checked"], prose),
    )


def _section(
    title: str, entries: Sequence[T] | None, show: Callable[[T], str], most: int = MOST_LINES
) -> str:
    entries = entries or ()
    lines = list(map(show, entries[:most]))
    if len(entries) > most:
        lines.append(f"… and {len(entries) - most:,} more, which `premerge call change_map` lists")
    return _listing(f"{title} ({len(entries):,})", lines)


def _listing(title: str, lines: list[str]) -> str:
    return "\n- ".join([f"### {title}", *lines]) if lines else ""


def _chart(areas: list[Area]) -> str:
    """Full blocks for added lines, light ones for deleted."""
    most = max(area["added"] + area["deleted"] for area in areas) or 1
    names = [" ".join(area["area"].split()) for area in areas]
    names = [name if len(name) <= AREA_WIDTH else "…" + name[1 - AREA_WIDTH :] for name in names]
    width, rows = max(map(len, names)), []
    for name, area in zip(names, areas, strict=True):
        added, deleted = area["added"], area["deleted"]
        full, light = (max(n * BAR_WIDTH // most, n > 0) for n in (added, deleted))
        bar = "█" * full + "░" * light
        rows.append(f"{name:<{width}}  {bar:<{BAR_WIDTH + 1}} +{added:,} −{deleted:,}")
    return "\n".join(rows)
