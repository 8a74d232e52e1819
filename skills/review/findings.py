"""Findings: those that the check gives, and the merging of those that say the same."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, cast

from rapidfuzz import fuzz, utils

from skills.change.chunks import Diff
from skills.checks.results import KINDS, CheckResult
from skills.core.paging import to_bytes, to_text
from skills.core.secrets import mask
from skills.review.quotes import squeezed
from skills.review.results import ReportedFinding

SEVERITIES = ("high", "medium", "low")
MODEL = "model"

_ALIKE = 70
_BRACKETS = 3


@dataclass(frozen=True)
class Finding:
    """As `ReportedFinding`."""

    path: str
    line: int | None
    end_line: int | None
    severity: str
    title: str
    body: str
    quote: str
    suggestion: str | None = None
    side: str = "new"
    in_diff: bool = True
    rule: str = MODEL
    verified: bool = False
    evidence: str = ""

    @property
    def lines(self) -> set[int]:
        return set(range(self.line, self.end_line + 1) if self.line and self.end_line else ())


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Worst first, and each fault once."""
    kept: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda one: (_rank(one), not one.verified, one.title)):
        others = kept[finding.path, finding.side]
        index = next((i for i, other in enumerate(others) if _repeats(other, finding)), -1)
        if index < 0:
            others.append(finding)
        elif others[index].suggestion is None and others[index].lines == finding.lines:
            others[index] = replace(others[index], suggestion=finding.suggestion)
    every = (finding for others in kept.values() for finding in others)
    return sorted(every, key=lambda one: (_rank(one), one.path, one.line or 0))


def described(findings: list[Finding]) -> list[ReportedFinding]:
    """With fingerprints that outlast shifted lines and a model that words things anew."""
    seen, prints = Counter[str](), {}
    for finding in sorted(findings, key=lambda one: one.line or 0):
        code = f"{finding.path}\0{finding.rule}\0{finding.side}\0{squeezed(finding.quote)}"
        seen[code] += 1
        prints[finding] = hashlib.sha256(to_bytes(f"{code}\0{seen[code]}")).hexdigest()[:16]
    return [cast(ReportedFinding, asdict(one) | {"fingerprint": prints[one]}) for one in findings]


def same_fault(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether two findings, perhaps of different commits, say the same of the same code."""
    if (one["path"], one["rule"]) != (other["path"], other["rule"]):
        return False
    if one["rule"] != MODEL:
        return (one["title"], squeezed(one["quote"])) == (other["title"], squeezed(other["quote"]))
    return _share_code(one["quote"], other["quote"]) and _alike_in_words(one, other)


def _share_code(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    lines = [text for line in shorter.split("\n") if len(text := squeezed(line)) > _BRACKETS]
    return any(line in squeezed(longer) for line in lines or [squeezed(shorter)])


def _alike_in_words(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """A body counts only if it is long enough to tell one fault from another."""
    bodies = [finding.get("body", "") for finding in (one, other)]
    pairs = [[one["title"], other["title"]], *([bodies] if min(map(len, bodies)) > 60 else [])]
    scores = (fuzz.token_set_ratio(a, b, processor=utils.default_process) for a, b in pairs)
    return max(scores) >= _ALIKE


def _rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)


def _repeats(one: Finding, other: Finding) -> bool:
    overlap = one.lines == other.lines or not one.lines.isdisjoint(other.lines)
    return overlap and same_fault(vars(one), vars(other))


def located(findings: list[Finding], diff: Diff) -> list[Finding]:
    """Each is told whether a hunk shows it. If so, one of the check's gains its line's text."""

    @cache
    def shown(path: str) -> list[dict[int, str]]:
        hunks = (hunk for file in diff.by_path.get(path, ()) for hunk in diff.hunks(file))
        return [{line.new: line.text for line in hunk.lines if line.new} for hunk in hunks]

    found = []
    for finding in findings:
        if finding.in_diff and finding.line and finding.side == "new":
            lines = finding.lines
            hunk = next((one for one in shown(finding.path) if lines <= one.keys()), {})
            text = mask(to_text(hunk.get(finding.line, "")).removesuffix("\r"))
            quote = text if hunk and finding.rule != MODEL else finding.quote
            finding = replace(finding, quote=quote, in_diff=bool(hunk))
        found.append(finding)
    return found


def check_findings(check: CheckResult) -> Iterator[Finding]:
    """What blocks the merge is high, and a warning is medium."""
    for one in (*check["blocking"], *check["warnings"]):
        kind, on_base = one["kind"], one.get("on_base", False)
        if kind == "dependency":  # worth knowing, but no fault
            continue
        named = f" to {one['symbol']}" if kind == "stale-reference" and "symbol" in one else ""
        yield Finding(
            one["path"],
            one["line"],
            one["line"],
            "high" if one["certain"] else "medium",
            KINDS[kind] + named,
            one["message"] + (" This line is on the base branch." if on_base else ""),
            one.get("code", ""),
            in_diff=not on_base and kind != "merge-conflict",
            rule=kind,
            verified=one["certain"],
            evidence="" if one["certain"] else "The check warns of it, but is not certain.",
        )
