"""Reading what a model wrote. Its wrapping may vary; a broken reply never passes as a clean one."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from skills.core.paging import Json, clip, to_text

_LISTS = ("findings", "issues", "problems", "comments", "results", "review")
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
_SEVERITIES = {
    **dict.fromkeys(("high", "critical", "blocker", "severe", "major", "error"), "high"),
    **dict.fromkeys(("low", "minor", "info", "note", "nit", "trivial"), "low"),
}
_THINKING = re.compile(r"(?s)\A\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)")
_OPENING = re.compile(r'\{\s*"|\[\s*\{')
_EMPTY_LIST = re.compile(r"(?:\A|```\w*)\s*\[\s*\]\s*(?:```|\Z)")
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[\]}])')
_FENCED = re.compile(r"(?s)\A\s*(`{3,})[\w+#-]*\n(.*?)\n?\s*\1\s*\Z")
_MOST_FALSE_STARTS = 20
_TITLE_CHARACTERS, _BODY_BYTES = 160, 3000


class Unreadable(Exception):
    """The reply is not in the form that was asked for."""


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


def read_claims(reply: str) -> list[Claim]:
    reply = _THINKING.sub("", reply)
    values, broken = _json_values(reply)
    lists = [found for value in values if (found := _list_in(value, _LISTS)) is not None]
    if broken and not any(lists):  # what did parse may be a fragment, or an echo of the format
        raise Unreadable
    bare = [value if isinstance(value, list) else [value] for value in values]
    claims = [_claim(_plain_keys(item)) for found in lists or bare for item in found]
    says_clean = not claims and (lists or _EMPTY_LIST.search(reply))
    if says_clean or any(claim.quote or (lists and claim.title) for claim in claims):
        return claims
    raise Unreadable


def read_weak(reply: str) -> set[int]:
    """The numbers of the findings that the second pass rejects."""
    values, _ = _json_values(_THINKING.sub("", reply))
    for value in reversed(values):
        if (numbers := _list_in(value, ("weak",))) is not None:
            return {number for item in numbers if (number := _number(item)) is not None}
    raise Unreadable


def _json_values(text: str) -> tuple[list[Any], bool]:
    """The objects and lists of objects in a text, and whether one began but did not parse."""
    decoder, values, false_starts, at = json.JSONDecoder(strict=False), [], 0, 0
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


def _list_in(value: Any, names: Sequence[str]) -> list[Any] | None:
    """The list under one of these names, at the top or one level down."""
    fields = _plain_keys(value)
    levels = (fields, *(_plain_keys(fields.get(name)) for name in names))
    named = (level.get(name) for level in levels for name in names)
    return next((found for found in named if isinstance(found, list)), None)


def _claim(item: Json) -> Claim:
    given = {
        field: next((item[name] for name in names if item.get(name)), None)
        for field, names in _FIELDS.items()
    }
    body = _text(given["body"]).strip()
    title = " ".join((_text(given["title"]) or body.partition(". ")[0]).split())
    if len(title) > _TITLE_CHARACTERS:
        title, body = title[: _TITLE_CHARACTERS - 1] + "…", body or title
    suggestion = _code(given["suggestion"])
    return Claim(
        _text(given["path"]).strip(),
        _number(given["line"]),
        _code(given["quote"]),
        _SEVERITIES.get(_text(given["severity"]).strip().lower(), "medium"),
        title,
        clip(body, _BODY_BYTES),
        None if suggestion.strip().lower() in ("", "null", "none", "n/a") else suggestion,
    )


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(to_text(line) for line in value if isinstance(line, str))
    return to_text(value) if isinstance(value, str) else ""


def _code(value: Any) -> str:
    return _FENCED.sub(r"\2", _text(value).replace("\r\n", "\n")).strip("\n")


def _number(value: Any) -> int | None:
    found = re.search(r"\d{1,9}", str(value))
    return int(found[0]) if found else None
