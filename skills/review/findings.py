"""Findings: those that the change map gives, and the merging of those that say the same."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, cast

from rapidfuzz import fuzz, utils

from skills.change.chunks import Diff
from skills.checks.results import ChangeMap, Place
from skills.core.paging import to_bytes, to_text
from skills.review.quotes import squeezed
from skills.review.results import ReportedFinding

SEVERITIES = ("high", "medium", "low")
MODEL = "model"

_ALIKE = 70
_BRACKETS = 3


@dataclass(frozen=True)
class Finding:
    path: str
    line: int
    end_line: int
    severity: str
    title: str
    body: str
    quote: str
    suggestion: str | None = None
    """Replaces exactly the lines from `line` to `end_line`."""
    side: str = "new"
    """`old` if the lines were removed, and are numbered as they were."""
    in_diff: bool = True
    rule: str = MODEL
    verified: bool = False
    evidence: str = ""


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Worst first. Those on the same lines become one, as do like ones that overlap."""
    kept: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda one: (_rank(one), one.rule == MODEL)):
        others = kept[finding.path, finding.side]
        index = next((i for i, other in enumerate(others) if _belong_together(other, finding)), -1)
        if index < 0:
            others.append(finding)
        else:
            others[index] = _joined(others[index], finding)
    every = (finding for others in kept.values() for finding in others)
    return sorted(every, key=lambda one: (_rank(one), one.path, one.line))


def described(findings: list[Finding]) -> list[ReportedFinding]:
    """With fingerprints that outlast shifted lines and a model that words things anew."""
    seen, prints = Counter[str](), {}
    for finding in sorted(findings, key=lambda one: one.line):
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


def _belong_together(one: Finding, other: Finding) -> bool:
    if one.line > other.end_line or other.line > one.end_line:
        return False
    return _same_lines(one, other) or _alike(one, other)


def _same_lines(one: Finding, other: Finding) -> bool:
    return (one.line, one.end_line) == (other.line, other.end_line)


def _alike(one: Finding, other: Finding) -> bool:
    alike = fuzz.token_set_ratio(one.title, other.title, processor=utils.default_process) >= _ALIKE
    return alike and one.rule == other.rule == MODEL


def _joined(worse: Finding, other: Finding) -> Finding:
    """A second fault on the same lines is kept, in the body."""
    if not _alike(worse, other):
        also = f"Also: {other.title.rstrip('.')}. {other.body}"
        worse = replace(worse, body=f"{worse.body}\n\n{also}".strip())
    if worse.suggestion is None and _same_lines(worse, other):
        worse = replace(worse, suggestion=other.suggestion)
    return worse


def located(findings: list[Finding], diff: Diff) -> list[Finding]:
    """Each with its line's text if the diff shows that line, else marked as outside the diff."""

    @cache
    def shown(path: str) -> dict[int | None, str]:
        hunks = (hunk for file in diff.by_path.get(path, ()) for hunk in diff.hunks(file))
        return {line.new: line.text for hunk in hunks for line in hunk.lines}

    found = []
    for finding in findings:
        if finding.in_diff:
            text = shown(finding.path).get(finding.line)
            quote = finding.quote if text is None else to_text(text).removesuffix("\r")
            finding = replace(finding, quote=quote, in_diff=text is not None)
        found.append(finding)
    return found


def map_findings(change_map: ChangeMap) -> Iterator[Finding]:
    for marker in change_map["conflict_markers"]:
        body = "A merge was committed before its conflict was resolved."
        yield _at(marker, "conflict-marker", "high", "Leftover conflict marker", body)
    for error in change_map["syntax_errors"]:
        body = f"The file no longer parses: {error['message']}."
        yield _at(error, "syntax-error", "high", "New syntax error", body)
    for stale in change_map["stale_references"]:
        on_base = stale.get("on_base", False)
        where = " This line is on the base branch, so the merge would break it." if on_base else ""
        title = f"Stale reference to {stale['symbol']}"
        finding = _at(stale, "stale-reference", "high", title, stale["detail"] + where)
        yield replace(finding, quote=stale["code"], in_diff=not on_base)
    for loss in change_map["data_loss"]:
        body = f"This cannot be undone once it has run: {loss['statement']}"
        yield _at(loss, "data-loss", "medium", "The migration drops data", body)
    for conflict in change_map["merge_conflicts"]:
        body = f"It conflicts with the base branch ({conflict['kind']}). Merge or rebase first."
        finding = _at(
            {"path": conflict["path"], "line": 1},
            "merge-conflict",
            "medium",
            "Merge conflict",
            body,
        )
        yield replace(finding, in_diff=False)


def _at(place: Place, rule: str, severity: str, title: str, body: str) -> Finding:
    return Finding(
        place["path"], place["line"], place["line"], severity, title, body, "", rule=rule
    )
