"""What the change map tells the model, and which sections that makes the first to read."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from skills.change.chunks import Diff
from skills.checks.results import ChangedSymbol, ChangeMap, dependency_change
from skills.code.paths import is_test
from skills.core.markdown import count
from skills.core.paging import to_bytes

_BREAKS, _MAY_BREAK, _NOTABLE = 8, 3, 1
_MOST_NAMES = 4
_VERBS = {
    "added": "Adds",
    "removed": "Removes",
    "renamed": "Renames to",
    "moved": "Moves",
    "signature": "Changes the signature of",
}

_PROSE = re.compile(r"\.(?:md|mdx|rst|txt|adoc|po|svg|csv|snap)$|(?:^|/)(?:docs?|license)(?:/|$)")
_SENSITIVE_PATH = re.compile(
    r"auth(?!or\b|ors)|secur|crypt|login|session|permission|token|secret|payment|billing|migrat"
    r"|\.github/workflows/|dockerfile|\.sql$|\.tf$"
)
_SENSITIVE_WORDS = (
    "admin", "authenticat", "authoriz", "permission", "password", "secret", "token", "crypt",
    "verify", "sanitiz", "escape", "csrf", "eval(", "exec", "shell", "subprocess", "system(",
    "pickle", "innerhtml", "select ", "delete ", "drop ", "unsafe", "mutex", "transaction",
    "memcpy", "free(", "chmod",
)  # fmt: skip
_REMOVED_GUARD = re.compile(r"\n-[ \t]*(?:if|unless|raise|throw|assert|guard|require)\b")


class Fact(NamedTuple):
    sentence: str
    about: str
    """The fact bears on the sections of its file that hold this text."""
    risk: int


def facts_by_path(change_map: ChangeMap) -> dict[str, list[Fact]]:
    """The weightiest first."""
    found: dict[str, dict[Fact, None]] = defaultdict(dict)
    for path, fact in _facts(change_map):
        found[path][fact] = None
    return {path: sorted(facts, key=lambda fact: -fact.risk) for path, facts in found.items()}


def facts_about(text: str, facts: list[Fact], room: int) -> list[Fact]:
    """Those that bear on this text, as far as they fit in `room` bytes."""
    chosen = []
    for fact in facts:
        if fact.about in text:
            room -= len(to_bytes(fact.sentence)) + len("\nFact: ")
            if room < 0:
                break
            chosen.append(fact)
    return chosen


def _facts(change_map: ChangeMap) -> Iterator[tuple[str, Fact]]:
    for stale in change_map["stale_references"]:
        sentence = f"{stale['path']} still uses {stale['symbol']} as it was (already reported)."
        yield stale["defined_in"], Fact(sentence, _bare(stale["symbol"]), _BREAKS)
    for loss in change_map["data_loss"]:
        yield loss["path"], Fact("This migration drops data (already reported).", "", _BREAKS)
    for symbol in change_map["symbols"]:
        if change := _about_symbol(symbol):
            risk = _MAY_BREAK if symbol["public"] else _NOTABLE
            yield symbol["path"], Fact(change, _bare(symbol["name"]), risk)
            if old_path := symbol.get("old_path"):
                yield old_path, Fact(change, _bare(symbol["name"]), 0)
    for dependency in change_map["dependencies"]:
        if name := dependency["name"]:
            sentence = f"Dependency {dependency_change(dependency).replace('`', '')}."
            yield dependency["path"], Fact(sentence, _bare(name), _NOTABLE)


def _about_symbol(symbol: ChangedSymbol) -> str | None:
    """Plain additions and edits are left out: the lines themselves say as much."""
    name = f"Public {symbol['name']}" if symbol["public"] else symbol["name"]
    match symbol["change"]:
        case "removed":
            return f"{name} is removed."
        case "renamed":
            return f"{name} is renamed from {symbol.get('old_name')}."
        case "moved":
            return f"{name} moved from {symbol.get('old_path')} to {symbol['path']}."
        case "signature":
            return f"{name} has a new signature."
    return None


def _bare(name: str) -> str:
    return name.rpartition(".")[2]


def account(diff: Diff, change_map: ChangeMap) -> str:
    """The size of the change, and the definitions that it touches outside tests."""
    added, deleted = (sum(f.added for f in diff.files), sum(f.deleted for f in diff.files))
    sentences = [f"{count(len(diff.by_path), 'file')}, +{added:,} -{deleted:,}."]
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for symbol in sorted(change_map["symbols"], key=lambda symbol: not symbol["public"]):
        if not is_test(symbol["path"]):
            names[_VERBS.get(symbol["change"], "Edits")][symbol["name"]] = None
    for verb in (verb for verb in (*_VERBS.values(), "Edits") if verb in names):
        shown = ", ".join(f"`{name}`" for name in list(names[verb])[:_MOST_NAMES])
        more = len(names[verb]) - _MOST_NAMES
        sentences.append(f"{verb} {shown}{f' and {more:,} more' if more > 0 else ''}.")
    return " ".join(sentences)


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path.lower()))


def risk_of(path: str, status: str, lines: str, facts: list[Fact]) -> float:
    """Code before tests before prose; within each, guards, secrets and known breakage first."""
    name, lowered = path.lower(), lines.lower()
    risk = 4 + max((fact.risk for fact in facts), default=0)
    risk += 5 if _SENSITIVE_PATH.search(name) else 0
    risk += 2 * min(sum(word in lowered for word in _SENSITIVE_WORDS), 4)
    if status != "deleted" and "\n-" in lines:
        risk += 4 if _REMOVED_GUARD.search(lines) else 1
    return risk * (0.03 if is_prose(path) else 0.2 if is_test(path) else 1)
