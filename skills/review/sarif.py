"""A review as SARIF 2.1.0, for code scanning."""

from urllib.parse import quote

from skills.core.paging import Json
from skills.review.markdown import remarks, why_skipped
from skills.review.results import NotRead, ReportedFinding, Review

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
_RULES = {
    "model": "A fault that a language model found in the changed lines",
    "stale-reference": "Code that uses a definition which the change removed or altered",
    "syntax-error": "A file that no longer parses",
    "conflict-marker": "A leftover conflict marker",
    "merge-conflict": "A file that conflicts with the base branch",
    "data-loss": "A migration that drops data",
}


def to_sarif(result: Review, version: str) -> Json:
    coverage = result["coverage"]
    rules = [{"id": rule, "shortDescription": {"text": text}} for rule, text in _RULES.items()]
    partial = coverage["reviewed_lines"] < coverage["changed_lines"]
    notices = [
        {"level": "warning" if partial else "note", "message": _message(result["headline"])},
        *({"level": "note", "message": _message(remark)} for remark in remarks(result)),
        *map(_skipped, coverage["skipped"]),
    ]
    invocation = {
        "executionSuccessful": not coverage["failed_lines"],
        "toolExecutionNotifications": notices,
    }
    run = {
        "tool": {"driver": {"name": "premerge", "version": version, "rules": rules}},
        "invocations": [invocation],
        "results": [_result(finding) for finding in result["findings"]],
        "properties": {
            key: value
            for key, value in result.items()
            if key in ("compared", "model", "coverage", "usage")
        },
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(finding: ReportedFinding) -> Json:
    file, text = _file(finding["path"]), f"{finding['title']}\n\n{finding['body']}".strip()
    region = {"startLine": finding["line"], "endLine": finding["end_line"]}
    if finding["side"] == "old":  # SARIF has no way to point at what is gone
        text += f"\n\nThis is about removed code, once at line {finding['line']}."
    result = {
        "ruleId": finding["rule"],
        "level": _LEVELS[finding["severity"]],
        "message": _message(text),
        "locations": [{"physicalLocation": {**file, "region": region}}],
        "partialFingerprints": {"premerge/v1": finding["fingerprint"]},
    }
    if finding["suggestion"] is not None:
        replacement = {"deletedRegion": region, "insertedContent": {"text": finding["suggestion"]}}
        result["fixes"] = [{"artifactChanges": [{**file, "replacements": [replacement]}]}]
    return result


def _skipped(entry: NotRead) -> Json:
    return {
        "level": "warning",
        "message": _message(f"Not read: {entry['path']} ({why_skipped(entry)})."),
        "locations": [{"physicalLocation": _file(entry["path"])}],
    }


def _file(path: str) -> Json:
    return {"artifactLocation": {"uri": quote(path, errors="surrogateescape")}}


def _message(text: str) -> Json:
    """In a message, braces would make a placeholder and `[text](target)` a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}
