"""The one comment that says where a pull request stands. No I/O."""

from collections.abc import Iterable

from app.doors.github_app import safe_text
from app.doors.github_app.posts import mark
from app.doors.github_app.pull.faults import Fault
from app.doors.github_app.pull.history import SUMMARY, History, Ledger
from skills.checks.markdown import prose
from skills.checks.results import CheckResult
from skills.core.markdown import code, count, paragraphs, plain
from skills.core.paging import clip
from skills.review import markdown
from skills.review.results import Review

_ROWS = 30
_LINE_BYTES = 300
_ACCOUNT_BYTES = 4000
_LEDGER_BYTES = 24_000


def render(history: History, check: CheckResult, result: Review, head: str) -> str:
    faults = sorted(history.faults.values(), key=lambda fault: fault.order)
    groups: dict[str, list[Fault]] = {
        title: []
        for title in ("New", "Still open", "Changed, and not read since", "Fixed", "Closed")
    }
    for fault in faults:
        groups[_group(fault, head)].append(fault)
    lists = (
        _list(f"#### {title} ({len(some):,})", [_row(history, fault) for fault in some])
        for title, some in groups.items()
    )
    return safe_text.inert(
        paragraphs(
            f"### premerge at {head[:7]}",
            f"**Merge check:** {prose(clip(check['headline'], _LINE_BYTES))}",
            prose(clip(result["account"], _ACCOUNT_BYTES)),
            *lists,
            _list("#### Not checked", [_sentence(line) for line in check["not_checked"]]),
            _reading(history, head),
        )
    )


def marked(history: History, text: str) -> str:
    """Faults that do not fit in the ledger are found again in their own posts."""
    faults = sorted(history.faults.values(), key=lambda one: (one.state == "fixed", one.order))
    while (
        len(kept := mark(SUMMARY, Ledger(faults=faults, reading=history.reading))) > _LEDGER_BYTES
    ):
        faults = faults[: len(faults) * 3 // 4]
    return kept + safe_text.bodies(text, safe_text.BODY_BYTES - len(kept))[0]


def account_of(result: Review, will_retry: bool) -> str:
    """How much the model read. It counts no findings: a summary also holds those of before."""
    covered = result["coverage"]
    read, lines = covered["reviewed_lines"], count(covered["changed_lines"], "changed line")
    share = "all" if read == covered["changed_lines"] else f"{read:,} of"
    lead = f"{plain(result['model'] or '')} read {share} {lines}."
    if covered["failed_lines"]:
        again = "It will be tried again." if will_retry else "The next review tries again."
        lead = f"**The review failed** on {count(covered['failed_lines'], 'line')}. {lead} {again}"
    notes = [one for one in markdown.remarks(result) if not one.startswith("Not checked")]
    unread = _list("Not read:", markdown.not_read(result, code))
    return clip(paragraphs(lead, unread, " ".join(map(_sentence, notes))), _ACCOUNT_BYTES)


def heading(fault: Fault) -> str:
    return f"**{fault.severity.capitalize()}: {prose(fault.title)}**"


def place(fault: Fault) -> str:
    line = f":{fault.line}" if fault.line else ""
    return (fault.path or "(no file)") + line + (" (removed)" if fault.side == "old" else "")


def _group(fault: Fault, head: str) -> str:
    if fault.closed:
        return "Closed"
    if fault.state == "open":
        return "New" if fault.since == head else "Still open"
    return "Fixed" if fault.state == "fixed" else "Changed, and not read since"


def _row(history: History, fault: Fault) -> str:
    where = code(place(fault) if fault.state == "open" else fault.path or place(fault))
    if (raised := history.raised_in.get(fault.id)) and (url := raised.post.get("html_url")):
        where = f"[{where}]({url})"
    note = fault.closed or ("" if fault.state == "open" else f"as of {fault.since[:7]}")
    return f"{heading(fault)} in {where}" + (f", {note}" if note else "")


def _reading(history: History, head: str) -> str:
    if (reading := history.reading) is None:
        return "No model has read the code."
    if reading.commit == head:
        return reading.account
    return f"**No model has read this commit.** The last review was of {reading.commit[:7]}."


def _sentence(text: str) -> str:
    return prose(clip(" ".join(text.split()), _LINE_BYTES))


def _list(title: str, rows: Iterable[str]) -> str:
    rows = list(rows)
    more = [f"… and {len(rows) - _ROWS:,} more"] if len(rows) > _ROWS else []
    return "\n- ".join([title, *rows[:_ROWS], *more]) if rows else ""
