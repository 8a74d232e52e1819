"""An edit, read as parts with markers between them."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from skills.merge.markers import expand, is_marker, may_be_marker
from skills.merge.outcome import quoted
from skills.merge.text.names import name_of
from skills.merge.text.outline import TAB, Outline, indentation, is_comment, width_of

_LONGEST = 1000
_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*")


@dataclass(frozen=True)
class Marker:
    text: str
    width: int
    blanks_before: int
    blanks_after: int
    is_guess: bool
    """Its wording could also be that of an ordinary comment."""


@dataclass(frozen=True)
class Part:
    """A run of the edit's lines with no marker among them."""

    start: int
    stop: int
    before: Marker | None
    after: Marker | None


@dataclass(frozen=True)
class Snippet:
    outline: Outline
    """Of the edit without its markers."""
    parts: list[Part]
    has_markers: bool

    def written(self, parts: list[Part]) -> list[str]:
        """These parts as lines, with the markers around them."""
        lines = []
        for part in parts:
            rows = self.outline.rows
            lines += _written(part.before)
            lines += self.outline.lines[rows[part.start] : rows[part.stop - 1] + 1]
        return [*lines, *_written(parts[-1].after)]


def _written(marker: Marker | None) -> list[str]:
    if marker is None:
        return []
    return [*[""] * marker.blanks_before, " " * marker.width + marker.text] + [
        ""
    ] * marker.blanks_after


def snippet_lines(edit: str, original: Outline) -> tuple[list[str], list[str]]:
    """Unfenced, indented as the original is, with no marker inside a line; and any doubts."""
    lines = _unfenced(re.split(r"\r?\n", edit.removeprefix("\ufeff")), original)
    expanded, doubts = [], []
    for line in lines:
        text = line.strip()
        dotted = (
            ("..." in text or "…" in text) and text not in original.known and not is_marker(text)
        )
        read = expand(line, original) if dotted and len(line) < _LONGEST else [line]
        if read != [line]:
            doubts.append(f"The marker inside {quoted(text)} is filled in from the original.")
        expanded += read
    return _in_style_of(original, expanded), doubts


def read_snippet(lines: list[str], original: Outline, *, loosely: bool = True) -> Snippet:
    whole = Outline(lines)
    worded = {text for text in whole.known if is_marker(text) or (loosely and may_be_marker(text))}
    marks = [
        index
        for index, text in enumerate(whole.texts)
        if text in worded and not _is_content(index, whole, original)
    ]
    markers = {
        index: Marker(
            whole.texts[index],
            whole.widths[index],
            whole.blanks_before(index),
            whole.blanks_before(index + 1),
            not is_marker(whole.texts[index]),
        )
        for index in marks
    }
    parts = [
        Part(above + 1 - passed, below - passed, markers.get(above), markers.get(below))
        for passed, (above, below) in enumerate(pairwise([-1, *marks, len(whole)]))
        if below > above + 1
    ]
    rows = {whole.rows[index] for index in marks}
    kept = Outline([line for row, line in enumerate(lines) if row not in rows]) if marks else whole
    return Snippet(kept, parts, bool(marks))


def _is_content(index: int, edit: Outline, original: Outline) -> bool:
    """Whether a line that looks like a marker is in the original, or is the body of a new stub."""
    text = edit.texts[index]
    above = edit.texts[index - 1] if index else None
    below = edit.texts[index + 1] if index + 1 < len(edit) else None
    if text in original.known:
        if "..." not in text and "…" not in text:
            return True
        neighbours = set(pairwise(original.texts))
        if (above, text) in neighbours or (text, below) in neighbours:
            return True
    beside = [line for line in (above, below) if line and is_comment(line) and not is_marker(line)]
    if len(beside) == 2 and "existing" not in text and not set(beside).intersection(original.texts):
        return True  # within a new comment
    if text != "..." or above is None or not above.endswith((":", '"""')):
        return False
    header = edit.parent(index)
    if header < 0 or edit.body_stop(header) != index + 1:
        return False
    while edit.closes(header) and edit.texts[header][0] == ")" and edit.parent(header) >= 0:
        header = edit.parent(header)
    if any("overload" in line for line in edit.texts[edit.lead(header) : header]):
        return True
    name = name_of(edit.texts[header])
    if name is None:
        return edit.texts[header].startswith("except") and edit.texts[header] not in original.texts
    return all(name_of(old) != name for old in original.texts if name.text in old)


def _unfenced(lines: list[str], original: Outline) -> list[str]:
    filled = [row for row, line in enumerate(lines) if line.strip()]
    if len(filled) < 2:
        return lines
    first, last = filled[0], filled[-1]
    opening = _FENCE.fullmatch(lines[first])
    if not opening or lines[last].strip() != opening[1]:
        return lines
    if lines[first].strip() in original.texts:  # a Markdown file's own fence
        return lines
    return lines[first + 1 : last]


def _in_style_of(original: Outline, lines: list[str]) -> list[str]:
    """Convert an edit that indents with spaces for tabs, or by another step."""
    written = {line for line in lines if line[:1] in (" ", "\t") and line.strip()}
    if not written or not written.isdisjoint(original.lines):
        return lines
    old = dict(zip(original.texts, original.rows, strict=True))
    shared = [(line, original.lines[old[text]]) for line in lines if (text := line.strip()) in old]
    indented = [(new, was) for new, was in shared if new[0] in " \t" and was[0] in " \t"]
    if any(new.rstrip() in (was.rstrip(), was.lstrip("\t").rstrip()) for new, was in indented):
        return lines
    edit = Outline(lines)
    if not any(edit.widths) or not any(original.widths):
        return lines
    foreign = "\t" if edit.uses_tabs else "  "
    other_kind = not any(line.startswith(foreign) for line in original.lines)
    if not other_kind and not _rescaled(edit, original, indented):
        return lines
    step = TAB if edit.uses_tabs else min(edit.unit, *filter(None, edit.widths))
    if step == 1:
        return lines
    return [
        indentation(width // step * original.unit + width % step, original.uses_tabs)
        + line.lstrip()
        if (width := width_of(line)) and line.strip()
        else line
        for line in lines
    ]


def _rescaled(edit: Outline, original: Outline, indented: list[tuple[str, str]]) -> bool:
    """Whether the lines that both have are as many steps deep in each, though the steps differ."""
    agree = Counter(
        width_of(new) * original.unit == width_of(was) * edit.unit for new, was in indented
    )
    return edit.unit != original.unit and agree[True] > agree[False]
