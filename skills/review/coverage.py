"""The account of every changed line: read by the model, or skipped for a reason."""

from collections import Counter
from collections.abc import Iterable

from skills.change.chunks import Diff
from skills.change.source import Unread
from skills.core.markdown import count
from skills.review.findings import SEVERITIES
from skills.review.results import Covered, NotRead, ReportedFinding
from skills.review.sections import Section

BUDGET, FAILED, UNREADABLE, NO_MODEL = "budget", "failed", "unreadable", "no model"

_TOO_LONG, _NO_LINES, _BINARY = "too long", "no changed lines", "binary"
_IN_WORDS = {
    FAILED: "in model calls that failed",
    UNREADABLE: "with an unreadable reply",
    BUDGET: "beyond the token budget",
    _TOO_LONG: "too long for a prompt",
    "generated": "in generated files",
    "trivial": "with only white space changed",
    "excluded": "excluded by a pattern",
}
_RETRY = "Run it again; if it fails again, `premerge doctor` tests the model."
_MOST_ERRORS = 5


class Coverage:
    def __init__(self, diff: Diff, unread: Iterable[Unread]) -> None:
        self._changed = sum(file.added + file.deleted for file in diff.files)
        self._reviewed, self._retry = 0, False
        self._errors: dict[str, None] = {}
        self._skipped = Counter({(file.path, file.reason): 0 for file in unread})
        for file in diff.files:
            lines = file.added + file.deleted
            if file in diff.skipped or not lines:
                reason = diff.skipped.get(file, _BINARY if file.binary else _NO_LINES)
                self._skipped[file.path, reason] += lines

    def read(self, sections: Iterable[Section]) -> None:
        for section in sections:
            self._reviewed += section.changed
            if section.too_long:
                self._skipped[section.path, _TOO_LONG] += section.too_long

    def skip(
        self, sections: Iterable[Section], reason: str, *errors: str, passing: bool = False
    ) -> None:
        for section in sections:
            self._skipped[section.path, reason] += section.changed + section.too_long
        self._retry |= passing
        self.note(errors)

    def note(self, errors: Iterable[str]) -> None:
        self._errors |= dict.fromkeys(errors)

    def skip_all(self, diff: Diff) -> None:
        for file in diff.files:
            if file not in diff.skipped and (lines := file.added + file.deleted):
                self._skipped[file.path, NO_MODEL] += lines

    def report(self) -> Covered:
        order = {reason: rank for rank, reason in enumerate(_IN_WORDS)}
        keys = sorted(self._skipped, key=lambda key: (order.get(key[1], len(order)), key))
        skipped = [NotRead(path=p, reason=r, lines=self._skipped[p, r]) for p, r in keys]
        return {
            "changed_lines": self._changed,
            "reviewed_lines": self._reviewed,
            "failed_lines": sum(s["lines"] for s in skipped if s["reason"] in (FAILED, UNREADABLE)),
            "retry": self._retry,
            "skipped": skipped,
            "errors": list(self._errors)[:_MOST_ERRORS],
        }


def unread_lines(coverage: Covered, *reasons: str) -> int:
    return sum(entry["lines"] for entry in coverage["skipped"] if entry["reason"] in reasons)


def headline(findings: list[ReportedFinding], coverage: Covered, *, has_model: bool) -> str:
    """How much was read comes first, so that a partial review never looks complete."""
    changed, reviewed = coverage["changed_lines"], coverage["reviewed_lines"]
    if not changed and not coverage["skipped"] and not findings:
        return "Nothing changed, so there is nothing to review."
    lines, found = count(changed, "changed line"), _found(findings)
    gaps = ", ".join(_gaps(coverage["skipped"]))
    anyway = f" There {'is' if len(findings) == 1 else 'are'} {found} so far." if findings else ""
    if not has_model:
        return f"No model read the code: none is set, so {lines} went unreviewed.{anyway}"
    if not reviewed and unread_lines(coverage, FAILED, UNREADABLE, BUDGET):
        retry = _RETRY if coverage["failed_lines"] else "Run it again with a larger budget."
        return f"The review failed: nothing was read ({gaps}). {retry}{anyway}"
    if gaps:
        read = f"{reviewed:,} of {lines} read. Not read: {gaps}."
        return f"Partial review: {read} {found.capitalize()} so far."
    return f"Complete review of {lines}: {found}."


def _found(findings: list[ReportedFinding]) -> str:
    counts = Counter(finding["severity"] for finding in findings)
    kinds = ", ".join(f"{counts[level]:,} {level}" for level in SEVERITIES if counts[level])
    if unsure := sum(not finding["verified"] for finding in findings):
        kinds += f"; {unsure:,} not verified"
    return f"{count(len(findings), 'finding')} ({kinds})" if findings else "no findings"


def _gaps(skipped: list[NotRead]) -> list[str]:
    lines, files = Counter[str](), Counter(entry["reason"] for entry in skipped)
    for entry in skipped:
        lines[entry["reason"]] += entry["lines"]
    gaps = [f"{count(n, 'line')} {_IN_WORDS.get(why, why)}" for why, n in lines.items() if n]
    if binary := files.pop(_BINARY, 0):
        gaps.append(count(binary, "binary file"))
    whole = (why for why in files if why not in (*_IN_WORDS, _NO_LINES))
    return gaps + [f"{count(files[why], 'file')} ({why})" for why in whole]
