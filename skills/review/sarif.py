"""A verdict or a review as SARIF 2.1.0, for code scanning."""

from urllib.parse import quote

from skills.checks.results import KINDS, CheckResult, Finding
from skills.core.paging import Json
from skills.review.markdown import explained, remarks, why_skipped
from skills.review.results import NotRead, ReportedFinding, Review

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
_RULES = {
    "model": "A fault that a language model found. Confirm it before you act on it.",
    "merge-conflict": "The file conflicts with the base branch. Merge or rebase, and resolve it.",
    "conflict-marker": "A conflict was left unresolved. Keep what is wanted, and drop the markers.",
    "secret": "The change adds a credential. Revoke it, and take it out of the history.",
    "syntax-error": "The file no longer parses. Correct its syntax.",
    "stale-reference": "The code uses a name, module or argument that the merged tree lacks. "
    "Update the use, or restore the definition.",
    "duplicate-definition": "The merged tree defines one name twice. Remove or rename one.",
    "type-error": "The language's checker rejects code that it accepts on the base. Check the use.",
    "data-loss": "A migration drops data. Make sure that it is no longer needed.",
    "dependency": "A dependency comes from an address. Check who controls it.",
}


def check_sarif(result: CheckResult, version: str) -> Json:
    notices = [
        *(_notice("note", text) for text in (result["headline"], *result["checked"])),
        *(_notice("warning", text) for text in result["not_checked"]),
    ]
    results = list(map(_checked, (*result["blocking"], *result["warnings"])))
    about = {"compared": result["compared"], "verdict": result["verdict"]}
    return _log(version, results, notices, about, whole=result["verdict"] != "unknown")


def to_sarif(result: Review, version: str) -> Json:
    coverage = result["coverage"]
    partial = coverage["reviewed_lines"] < coverage["changed_lines"]
    notices = [
        _notice("warning" if partial else "note", result["headline"]),
        *(_notice("note", remark) for remark in remarks(result)),
        *map(_skipped, coverage["skipped"]),
        # Code scanning refuses a whole log for one result with no file.
        *(_notice("warning", _text(one)) for one in result["findings"] if not one["path"]),
    ]
    results = [_reviewed(one) for one in result["findings"] if one["path"]]
    about = {k: v for k, v in result.items() if k in ("compared", "model", "coverage", "usage")}
    return _log(version, results, notices, about, whole=not coverage["failed_lines"])


def _log(version: str, results: list[Json], notices: list[Json], about: Json, whole: bool) -> Json:
    rules = [
        {
            "id": rule,
            "shortDescription": {"text": KINDS.get(rule, "Review finding")},
            "fullDescription": {"text": text.partition(". ")[0] + "."},
            "help": {"text": text},
        }
        for rule, text in _RULES.items()
    ]
    run = {
        "tool": {"driver": {"name": "premerge", "version": version, "rules": rules}},
        "invocations": [{"executionSuccessful": whole, "toolExecutionNotifications": notices}],
        "results": results,
        "properties": about,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(rule: str, level: str, text: str, place: Json, fingerprint: str) -> Json:
    return {
        "ruleId": rule,
        **_notice(level, text),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"premerge/v1": fingerprint},
    }


def _place(path: str, first: int | None, last: int | None) -> Json:
    return {**_file(path), "region": {"startLine": first or 1, "endLine": last or 1}}


def _checked(one: Finding) -> Json:
    text = one["message"] + (" (on the base branch)" if "on_base" in one else "")
    place = _place(one["path"], one["line"], one["line"])
    level = "error" if one["certain"] else "warning"
    return _result(one["kind"], level, text, place, one["fingerprint"])


def _text(finding: ReportedFinding) -> str:
    text = f"{finding['title']}\n\n{explained(finding)}".strip()
    if finding["side"] == "old":  # SARIF has no way to point at what is gone
        text += f"\n\nThis is about removed code, once at line {finding['line']}."
    return text if finding["line"] else f"{text}\n\nIts line is not known."


def _reviewed(one: ReportedFinding) -> Json:
    place = _place(one["path"], one["line"], one["end_line"])
    result = _result(one["rule"], _LEVELS[one["severity"]], _text(one), place, one["fingerprint"])
    if one["suggestion"] is not None and one["end_line"]:
        region = place["region"]
        if not one["suggestion"]:  # the last line's break goes too
            region = region | {"startColumn": 1, "endLine": one["end_line"] + 1, "endColumn": 1}
        replacement = {"deletedRegion": region, "insertedContent": {"text": one["suggestion"]}}
        change = {**_file(one["path"]), "replacements": [replacement]}
        result["fixes"] = [{"artifactChanges": [change]}]
    return result


def _notice(level: str, text: str) -> Json:
    """In a message, braces would make a placeholder and `[text](target)` a link."""
    escaped = text.replace("{", "{{").replace("}", "}}").replace("](", "] (")
    return {"level": level, "message": {"text": escaped}}


def _skipped(entry: NotRead) -> Json:
    notice = _notice("warning", f"Not read: {entry['path']} ({why_skipped(entry)}).")
    return {**notice, "locations": [{"physicalLocation": _file(entry["path"])}]}


def _file(path: str) -> Json:
    return {"artifactLocation": {"uri": quote(path, errors="surrogateescape")}}
