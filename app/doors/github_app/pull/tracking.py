"""Bringing a pull request's faults up to a new commit."""

from collections.abc import Sequence

from app.doors.github_app.pull.faults import Fault, Sides, Text, digest
from app.doors.github_app.pull.history import History
from app.doors.github_app.pull.matching import match
from skills.change.change import Change
from skills.checks.results import CheckResult
from skills.core.model import Model
from skills.core.paging import clip, to_text
from skills.core.secrets import mask
from skills.core.workers import in_thread
from skills.git.objects import read_texts
from skills.review.findings import MODEL, SEVERITIES
from skills.review.results import ReportedFinding, Review

Raised = tuple[Fault, ReportedFinding | None]
"""Without a finding where the code of a fixed fault has come back, and no model has said so."""

_TITLE_BYTES = 200


async def track(
    history: History, change: Change, result: Review, check: CheckResult, model: Model | None
) -> list[Raised]:
    """Update `history.faults`, and return those to post."""
    head, findings = change.source.new, result["findings"]
    faults = list(history.faults.values())
    changed = {file.path: file.old_path for file in await change.files()}
    followed = [fault for fault in faults if fault.rule in (MODEL, "")]
    sides = await _sides(change, changed, followed, findings)
    standing = await in_thread(lambda: {one.id for one in followed if sides[one.path].follow(one)})
    said = {name: marked.text for name, marked in history.raised_in.items()}
    matched = await match(model, findings, faults, standing, said)
    found = {fault.id: findings[index] for index, fault in matched.items()}
    unread = {entry["path"] for entry in result["coverage"]["skipped"]}
    raised: list[Raised] = []
    for fault in faults:
        finding = found.get(fault.id)
        stands = bool(finding) or fault.id in standing
        fault.closed = history.closure(fault, stands=stands)
        if finding:
            _update(fault, finding, sides, stands=fault.id in standing and fault.state == "open")
        if not stands:
            read = fault.path not in unread if fault.rule in (MODEL, "") else _checked(check, fault)
            fault.enter("fixed" if read or fault.state == "fixed" else "changed", head)
        elif fault.state == "fixed" and not fault.closed:
            fault.state, fault.since, fault.raised = "open", head, fault.raised + 1
            raised.append((fault, finding))
        elif fault.state != "open":
            fault.state, fault.since = "open", ""
    for index, finding in enumerate(findings):
        if index not in matched:
            name = digest(head, finding["fingerprint"], finding["title"], length=16)
            fault = Fault(
                id=name, path=to_text(finding["path"]), title="", severity="low", since=head
            )
            _update(fault, finding, sides, stands=False)
            history.faults[name] = fault
            raised.append((fault, finding))
    return raised


def _checked(check: CheckResult, fault: Fault) -> bool:
    """A finding that the check lacks is not fixed if its file, or a whole checker, was left out."""
    gaps = " ".join(check["not_checked"])
    return check["verdict"] != "unknown" and fault.path not in gaps and "not checked" not in gaps


def _update(
    fault: Fault, finding: ReportedFinding, sides: dict[str, Sides], *, stands: bool
) -> None:
    """While its thread is the latest, a fault keeps that title, and its code while that stands."""
    if not fault.title or fault.state == "fixed":
        fault.title = clip(mask(to_text(finding["title"])), _TITLE_BYTES)
    fault.alias = digest(finding["title"])
    fault.severity = min(fault.severity, finding["severity"], key=SEVERITIES.index)
    if stands:
        return
    fault.rule, fault.side = finding["rule"], finding["side"]
    fault.line, fault.end_line = finding["line"] or 0, finding["end_line"] or 0
    if fault.rule == MODEL:
        sides[finding["path"]].pin(fault)
    else:
        fault.fingerprint = finding["fingerprint"]


async def _sides(
    change: Change,
    changed: dict[str, str],
    faults: Sequence[Fault],
    findings: Sequence[ReportedFinding],
) -> dict[str, Sides]:
    """The files that these are about. A fault whose file is gone moves to where its code went."""
    source = change.source
    paths = {one.path for one in faults} | {one["path"] for one in findings if one["rule"] == MODEL}
    new = await read_texts(source.repo, source.new, paths)
    lost = [one for one in faults if one.path not in new and one.state == "open" and one.code]
    if lost:
        new |= await read_texts(source.repo, source.new, changed.keys() - paths)
    old = await read_texts(source.repo, source.old, (changed.get(p, p) for p in {*paths, *new}))

    def arranged() -> dict[str, Sides]:
        sides = {
            path: Sides(Text(old.get(changed.get(path, path), "")), Text(new.get(path, "")))
            for path in {*paths, *new}
        }
        for fault in lost:
            moved = fault.model_copy(update={"state": "changed"})  # so only among the same lines
            homes = (path for path in new if fault.line and sides[path].follow(moved))
            fault.path = next(homes, fault.path)
        return sides

    return await in_thread(arranged)
