"""What is no lazy edit, and must be neither written as if it were code nor dropped."""

import re

from skills.merge.markers import is_marker
from skills.merge.outcome import MergeRefused, quoted
from skills.merge.text.outline import Outline

_EXACT = "Use replace_text, or give the new lines with unchanged lines around them."
_FORMATS = {
    "a SEARCH/REPLACE block": re.compile(
        r"(?i)\s*(?:[<>+=-]{3,} ?(?:search|replace|original|updated)>?"
        r"|</?(?:(?:old|new)_str(?:ing)?|replace)>)\s*$"
    ),
    "a diff": re.compile(
        r"@@(?: .*)?$|diff --git |\*\*\* (?:Begin Patch|\w+ File:)|```+(?:diff|patch)\s*$"
        r"|\+(?!\+\+\s*$|[-=]{2})"
    ),
    "text with conflict markers": re.compile(r"(?:<{7}|>{7}|\|{7})(?: |$)"),
}
_CONFLICT = re.compile(r"(?ms)^<{7} .*?^(?:>{7} [^\n]*|\Z)")
_MARKER_THEN_MORE = re.compile(
    r"(\{?/\*.*?\*/\}?|<!--.*?-->|(?://|#|--)?\s*(?:\.\.\.|…)[\w ()]*\w[ )]*(?:\.\.\.+|…))(.+)"
)
_MARKUP = re.compile(r"""(?i)(?://|#) ?(?:file(?:path)?: )?[\w/-]+\.\w{1,4}$|[^"'`/\\]*\\n""")
_CODE = re.compile(r"[=;{}]|\w\(|<\w")


def refuse_other_forms(edit: str, original: Outline) -> None:
    """A file that has lines of such a form already, as a patch has, may be given more."""
    lines = [line for line in edit.splitlines() if line.strip() not in original.known]
    for form, pattern in _FORMATS.items():
        found = next(filter(pattern.match, lines), None)
        if found and not any(map(pattern.match, original.lines)):
            raise MergeRefused(f"Not merged: the edit is {form} ({quoted(found)}). {_EXACT}")
    if gone := next((line for line in lines if _is_removal(line, original)), None):
        raise MergeRefused(f"Not merged: the edit is a diff ({quoted(gone)}). {_EXACT}")
    for text in map(str.strip, lines):
        if "\\n" in text and _has_escaped_newlines(text, original, alone=text == edit.strip()):
            raise MergeRefused(
                "Not merged: the edit has `\\n` in place of line breaks, as if it were escaped "
                "twice. Send it with real line breaks."
            )
        if _CODE.search(after_marker(text)):
            raise MergeRefused(
                f"Not merged: {quoted(text)} has code on a marker's line. Put each marker on a "
                "line of its own."
            )


def may_be_markup(text: str, original: Outline) -> bool:
    """A new line that could also be a fence, a file's name, a diff's line or two lines escaped."""
    if text.startswith("```"):
        return "```" not in original.known
    signed = text[0] in "-+" and len(text) > 4 and text[1:].lstrip() in original.known
    return signed or _MARKUP.match(text) is not None


def _is_removal(line: str, original: Outline) -> bool:
    """A minus, and then exactly a line of the original. `- item` and `---` are not that."""
    is_marked = line.startswith("-") and bool(re.search(r"\w", line)) and line[1] != "-"
    return (
        is_marked
        and line[1:].strip() in original.known
        and (line[1:] in original.lines or f"{line[1:]}\r" in original.lines)
    )


def after_marker(text: str) -> str:
    """What follows a marker that begins this line."""
    found = _MARKER_THEN_MORE.fullmatch(text) if "..." in text or "…" in text else None
    return found[2] if found and is_marker(found[1]) and re.search(r"\w", found[2]) else ""


def _has_escaped_newlines(text: str, original: Outline, *, alone: bool) -> bool:
    pieces = [piece.strip() for piece in re.split(r"(?:\\r)?\\n(?:\\t)*", text)]
    telling = (piece for piece in pieces if len(piece) > 3)
    return any(is_marker(piece) or (alone and piece in original.known) for piece in telling)


def refuse_over_conflicts(before: str, after: str | None) -> None:
    """Each conflict must come through untouched: the aligner would take both sides for code."""
    for found in _CONFLICT.finditer(before) if "<<<<<<< " in before else ():
        if after is None or found[0] not in after:
            line = before.count("\n", 0, found.start()) + 1
            raise MergeRefused(
                f"Not merged: there are conflict markers from line {line}. Settle them first, "
                "with resolve_conflict or replace_text."
            )
