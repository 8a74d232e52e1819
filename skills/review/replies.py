"""Reading what a model wrote. Its wrapping may vary; a broken reply never passes as a clean one."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from skills.core.model import without_thinking
from skills.core.paging import Json, clip, to_text

CONFIRMED, REJECTED, UNSURE = "confirmed", "rejected", "unsure"

_LISTS = ("findings", "issues", "problems", "comments", "results", "review")
_REMARKS = ("summary", "note", "notes", "comment", "reasoning", "explanation", "status")
_FIELDS = {
    "path": ("path", "file", "filename", "filepath", "relevantfile"),
    "line": ("line", "startline", "linenumber", "lines"),
    "quote": (
        "quote", "quotedcode", "code", "snippet", "codesnippet", "existingcode", "originalcode",
        "original", "excerpt", "evidence",
    ),
    "severity": ("severity", "priority", "level"),
    "title": ("title", "summary", "issue", "problem"),
    "body": ("body", "description", "explanation", "message", "comment", "details", "reason"),
    "suggestion": ("suggestion", "fix", "suggestedfix", "replacement", "improvedcode"),
}  # fmt: skip
_SEVERITY_WORDS = {
    "high": "high critical blocker severe major error",
    "medium": "medium moderate warning",
    "low": "low minor info informational note nit trivial",
}
_ECHO = re.compile(r'\{"\w+": \[\.\.\.\]\}')
_OPENING = re.compile(r'\{\s*"|\[\s*\{')
_EMPTY_LIST = re.compile(r"(?:\A|```\w*)\s*\[\s*\]\s*(?:```|\Z)")
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[\]}])')
_FENCED = re.compile(r"(?s)\A\s*(`{3,})[\w+#-]*\n(.*?)\n?\s*\1\s*\Z")
_NO_FIX = ("", "null", "none", "n/a")
_MOST_FALSE_STARTS = 20
_TITLE_CHARACTERS, _BODY_BYTES = 160, 3000


class Unreadable(Exception):
    """The reply is not in the form that was asked for."""

    def __init__(self, salvaged: "list[Claim]") -> None:
        self.salvaged = salvaged


@dataclass(frozen=True)
class Claim:
    """A finding as the model gave it, not yet checked."""

    path: str
    line: int | None
    quote: str
    severity: str
    title: str
    body: str
    suggestion: str | None


class Verdict(NamedTuple):
    outcome: str
    reason: str
    corrections: Json
    """Fields of the claim, as the model now gives them."""


def read_claims(reply: str) -> list[Claim]:
    """Findings count under any key. A reply is clean only if it says so, and says nothing else."""
    reply = without_thinking(reply)
    values, broken = _json_values(reply)
    try:
        found = [one for value in values for one in _contents(value, "")]
    except RecursionError:
        raise Unreadable([]) from None
    claims = list(dict.fromkeys(one for one in found if isinstance(one, Claim)))
    doubts = {"item"} if claims else {"item", "word"}
    says_clean = "empty" in found or (not values and _EMPTY_LIST.search(reply))
    if broken or doubts.intersection(found) or not (claims or says_clean):
        raise Unreadable(claims)
    return claims


def _contents(value: Any, key: str) -> Iterator[Claim | str]:
    """Its claims, and a word for whatever else it holds: a stray `item` or `word`, or `empty`."""
    if isinstance(value, list):
        yield from ["empty"] if key in _LISTS and not value else []
        for item in value:
            inner = list(_contents(item, key or "findings")) if isinstance(item, dict) else []
            understood = any(one != "word" for one in inner)
            yield from inner if understood else ["item" if key in _LISTS else "word"]
    elif isinstance(value, dict):
        fields = _plain_keys(value)
        claim = _claim(fields)
        holds_more = any(isinstance(fields.get(name), list) for name in _LISTS)
        if not holds_more and (claim.quote or (key and claim.title)):
            yield claim
        else:
            yield from (one for name, inner in fields.items() for one in _contents(inner, name))
    elif value and key not in _REMARKS:
        yield "word"


def read_verdicts(reply: str, claims: int) -> dict[int, Verdict]:
    """By the claim's number. Only a verdict that is plain and has a reason is one."""
    values, _ = _json_values(without_thinking(reply))
    listed = _plain_keys(values[-1]).get("verdicts", values[-1]) if values else []
    verdicts = {}
    for item in map(_plain_keys, listed if isinstance(listed, list) else [listed]):
        number = _number(item.get("number", 1 if claims == 1 else None)) or 0
        outcome, reason = (_text(item.pop(key, "")).strip() for key in ("verdict", "reason"))
        if 0 < number <= claims and reason and outcome.lower() in (CONFIRMED, REJECTED, UNSURE):
            said = asdict(_claim(item)) | {"severity": _severity(item.get("severity"))}
            given = {key: said[key] for key in said if said[key] is not None and key in item}
            kept = {key: value for key, value in given.items() if value or key == "suggestion"}
            corrections = kept if outcome.lower() == CONFIRMED else {}
            verdicts[number] = Verdict(outcome.lower(), clip(reason, _BODY_BYTES), corrections)
    return verdicts


def _json_values(text: str) -> tuple[list[Any], bool]:
    """The objects and lists of objects in a text, and whether one began but did not parse."""
    decoder, values, false_starts, at = json.JSONDecoder(strict=False), [], 0, 0
    text = _ECHO.sub("", text)
    while false_starts < _MOST_FALSE_STARTS and (opening := _OPENING.search(text, at)):
        rest = _STRING_OR_TRAILING_COMMA.sub(r"\1", text[opening.start() :])
        try:
            value, at = decoder.raw_decode(rest)
        except (ValueError, RecursionError):
            false_starts, at = false_starts + 1, opening.start() + 1
        else:
            values.append(value)
            text = rest
    return values, false_starts > 0


def _plain_keys(item: Any) -> Json:
    pairs = item.items() if isinstance(item, dict) else ()
    return {re.sub(r"[\W_]", "", key).lower(): value for key, value in pairs}


def _claim(item: Json) -> Claim:
    given = {
        field: next((item[name] for name in names if item.get(name)), None)
        for field, names in _FIELDS.items()
    }
    body, quote = _text(given["body"]).strip(), _code(given["quote"])
    title = " ".join((_text(given["title"]) or body.partition(". ")[0] or quote).split())
    if len(title) > _TITLE_CHARACTERS:
        title, body = title[: _TITLE_CHARACTERS - 1] + "…", body or title
    if (severity := _severity(given["severity"])) is None:
        body = f"{body}\n\nThe model's severity was not understood, so it counts as high.".strip()
    suggestion = _code(given["suggestion"])
    deletes = item.get("suggestion") == ""
    return Claim(
        _text(given["path"]).strip(),
        _number(given["line"]),
        quote,
        severity or "high",
        title,
        clip(body, _BODY_BYTES),
        suggestion if deletes or suggestion.strip().lower() not in _NO_FIX else None,
    )


def _severity(value: Any) -> str | None:
    """The worst that it names."""
    words = re.findall(r"[a-z]+", _text(value).lower())
    levels = (level for level, known in _SEVERITY_WORDS.items() if {*known.split()} & {*words})
    return next(levels, None)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(to_text(line) for line in value if isinstance(line, str))
    return to_text(value) if isinstance(value, str) else ""


def _code(value: Any) -> str:
    return _FENCED.sub(r"\2", _text(value).replace("\r\n", "\n")).strip("\n")


def _number(value: Any) -> int | None:
    found = re.search(r"\d{1,9}", str(value))
    return int(found[0]) if found else None
