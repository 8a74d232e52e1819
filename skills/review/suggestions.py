"""From a model's suggested fix to lines that can replace the quoted ones, and that still parse."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from rapidfuzz import fuzz

from skills.code.languages import language_of
from skills.code.syntax import new_syntax_error, syntax_errors
from skills.merge import apply_code_edit
from skills.merge.markers import is_marker
from skills.merge.outcome import MergeRefused
from skills.review.findings import Finding
from skills.review.quotes import squeezed, without_gutter
from skills.review.replies import Claim
from skills.review.sections import Run

_ANCHORS = 2
_TELLING_LENGTH = 12


@dataclass(frozen=True)
class Placed:
    """A finding whose suggestion is not yet checked."""

    finding: Finding
    claim: Claim
    run: Run


def with_suggestions(placed: Sequence[Placed], files: dict[str, str]) -> list[Finding]:
    """Each finding, with its suggestion if that holds. `files` has the texts that are known."""
    return [_suggested(one, files.get(one.finding.path)) or one.finding for one in placed]


def syntax_fault(path: str, text: str, first: int, last: int, suggestion: str) -> str | None:
    """What the language's own parser would reject, were these lines of `text` replaced."""
    lines = text.split("\n")
    lines[first - 1 : last] = suggestion.split("\n") if suggestion else []
    error = new_syntax_error(text, "\n".join(lines), path)
    return str(error) if error and error.exact else None


def _suggested(placed: Placed, file: str | None) -> Finding | None:
    finding, run = placed.finding, placed.run
    if placed.claim.suggestion is None or finding.side == "old":
        return None
    lines = [row.text for row in run.rows() if row.kind != "-"]
    start, stop = finding.line - run.new, finding.end_line - run.new + 1
    try:
        edited = _edited(lines, start, stop, placed.claim, finding.path)
    except MergeRefused:
        return None
    start = min(start, _alike_at_start(lines, edited))
    kept = min(len(lines) - stop, _alike_at_start(lines[start:][::-1], edited[start:][::-1]))
    old, new = lines[start : len(lines) - kept], edited[start : len(edited) - kept]
    widened = replace(
        finding,
        line=run.new + start,
        end_line=run.new + start + len(old) - 1,
        quote="\n".join(old),
        suggestion="\n".join(new),
    )
    return widened if any(new) and old != new and _parses(widened, file, edited) else None


def _edited(lines: list[str], start: int, stop: int, claim: Claim, path: str) -> list[str]:
    """The hunk's new lines with the fix merged in."""
    fix = _as_whole_lines(claim, lines[start:stop])
    if is_marker(fix[0].strip()) or is_marker(fix[-1].strip()):  # it brings its own anchors
        return _merge(lines, fix, path)
    start -= _repeated(lines[:start], fix)
    fix = _indented_like(lines[start:stop], fix)
    stop += _repeated(lines[stop:][::-1], fix[::-1], exact=True)
    nearby = {*lines[:start][-len(fix) :], *lines[stop : stop + len(fix)]} - {*lines[start:stop]}
    if sum(len(line.strip()) >= _TELLING_LENGTH for line in nearby.intersection(fix)) > 1:
        raise MergeRefused("It rewrites more than it quotes, so it would double lines.")
    above, below = lines[:start][-_ANCHORS:], lines[stop : stop + _ANCHORS]
    window = _merge([*above, *lines[start:stop], *below], [*above, *fix, *below], path)
    return [*lines[: start - len(above)], *window, *lines[stop + len(below) :]]


def _merge(original: list[str], edit: list[str], path: str) -> list[str]:
    texts = ("".join(f"{line}\n" for line in lines) for lines in (original, edit))
    return apply_code_edit(*texts, path=path).removesuffix("\n").split("\n")


def _as_whole_lines(claim: Claim, quoted: list[str]) -> list[str]:
    """A model that quotes part of a line, or copies line numbers, does so in its fix too."""
    fix, quote = claim.suggestion or "", claim.quote.strip()
    if squeezed(quote) not in squeezed("".join(quoted)) and without_gutter(quote) != quote:
        fix = without_gutter(fix)
    line = quoted[0]
    partial = len(quoted) == 1 and line.count(quote) == 1 and quote != line.strip()
    if partial and fuzz.ratio(fix.strip(), quote) > fuzz.ratio(fix.strip(), line.strip()):
        fix = line.replace(quote, fix.strip())
    return fix.split("\n")


def _repeated(before: list[str], fix: list[str], *, exact: bool = False) -> int:
    """How many of the last lines of `before` the fix starts by saying again."""
    if not exact:
        before, fix = ([line.strip() for line in lines] for lines in (before, fix))
    counts = range(min(len(before), len(fix) - 1), 0, -1)
    return next((count for count in counts if before[-count:] == fix[:count]), 0)


def _indented_like(replaced: list[str], fix: list[str]) -> list[str]:
    """Models drop the indentation of the whole fix, or of its first line alone."""
    indent, (first, *rest) = _indent(replaced[0]), fix
    later = [len(_indent(text)) for text in rest if text.strip()]
    if _indent(first) and 0 not in later:
        return fix
    missing = indent[len(_indent(first)) :]
    readings = [
        [missing + text if text.strip() else text for text in fix],
        [missing + first, *rest],
    ]
    opens_block = first.rstrip().endswith((":", "{", "(", "["))
    if later and min(later) >= len(indent) and (later[0] > len(indent) or not opens_block):
        readings.reverse()

    def agreement(lines: list[str]) -> int:
        in_step = zip(lines, replaced, strict=True) if len(lines) == len(replaced) else ()
        return len({*lines} & {*replaced}) + sum(_indent(a) == _indent(b) for a, b in in_step)

    return max(readings, key=agreement)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _alike_at_start(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


def _parses(finding: Finding, file: str | None, hunk: list[str]) -> bool:
    """Where the whole file is not known, the hunk or the new lines must parse by themselves."""
    language, new = language_of(finding.path), finding.suggestion or ""
    if file is None:
        alone = (textwrap.dedent(text) + "\n" for text in ("\n".join(hunk), new))
        return not language or any(not syntax_errors(text, language) for text in alone)
    lines = file.split("\n")
    if "\n".join(lines[finding.line - 1 : finding.end_line]) != finding.quote:
        return False  # it was shown otherwise than it is: in part, or with escapes
    lines[finding.line - 1 : finding.end_line] = new.split("\n")
    return not new_syntax_error(file, "\n".join(lines), finding.path)
