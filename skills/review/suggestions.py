"""From a model's suggested fix to text that replaces exactly the lines that it quoted."""

from dataclasses import replace

from rapidfuzz import fuzz

from skills.code.syntax import new_syntax_error
from skills.core.secrets import masks_in
from skills.merge.markers import is_marker
from skills.review.findings import Finding
from skills.review.quotes import Place, squeezed, without_gutter
from skills.review.replies import Claim

_TELLING_LENGTH = 12
_WHOLE_LINES = 85


def syntax_fault(path: str, text: str, first: int, last: int, suggestion: str) -> str | None:
    """What the language's own parser would reject, were these lines of `text` replaced."""
    lines = text.split("\n")
    lines[first - 1 : last] = suggestion.split("\n") if suggestion else []
    error = new_syntax_error(text, "\n".join(lines), path)
    return str(error) if error and error.exact else None


def suggested(
    finding: Finding, claim: Claim, place: Place | None, file: str | None
) -> Finding | None:
    """The finding with its fix, or None if that has a certain syntax error.

    A fix that cannot stand in for the quoted lines is given in the body, where nobody applies it.
    """
    if claim.suggestion is None:
        return finding
    fix = None
    if place and finding.line and finding.side == "new":
        run = place.section.runs[place.spot.run]
        lines = [row.text for row in run.rows() if row.kind != "-"]
        start = finding.line - run.new
        stop = start + len(place.rows())
        fix = _fitted(claim, lines[:start], lines[start:stop], lines[stop:])
    if fix == finding.quote:
        return finding
    if fix is not None and not masks_in([fix, finding.quote]):
        text, offset = ("\n".join([*lines, ""]), 0) if file is None else (file, run.new - 1)
        first, last = offset + start + 1, offset + stop
        # It may have been shown otherwise than it is: in part, or with escapes.
        if "\n".join(text.split("\n")[first - 1 : last]) == finding.quote:
            broken = syntax_fault(finding.path, text, first, last, fix)
            return None if broken else replace(finding, suggestion=fix)
    words = f"\n\nSuggested: `{claim.suggestion.strip()}`" if claim.suggestion else ""
    return replace(finding, body=finding.body + words)


def _fitted(claim: Claim, above: list[str], quoted: list[str], below: list[str]) -> str | None:
    """Less the neighbours that it repeats, and indented like the lines that it replaces."""
    fix = _as_whole_lines(claim, quoted)
    if not fix:
        return fix
    lines = fix.split("\n")
    for end in (0, -1):
        if lines and _elides(lines[end], quoted):
            del lines[end]
    if not lines or any(_elides(line, quoted) for line in lines):
        return None
    before = _repeated([line.strip() for line in above], [line.strip() for line in lines])
    lines = _indented_like(above[len(above) - before :] + quoted, lines)[before:]
    lines = lines[: len(lines) - _repeated(below[::-1], lines[::-1], quoted[::-1])]
    nearby = {line.strip() for line in (*above[-len(lines) :], *below[: len(lines)])}
    doubled = nearby.intersection(map(str.strip, lines)).difference(map(str.strip, quoted))
    rewrites_more = sum(len(line) >= _TELLING_LENGTH for line in doubled) > 1
    return None if rewrites_more else "\n".join(lines)


def _elides(line: str, quoted: list[str]) -> bool:
    return is_marker(line.strip()) and line.strip() not in map(str.strip, quoted)


def _as_whole_lines(claim: Claim, quoted: list[str]) -> str | None:
    """A model that quotes part of a line, or copies line numbers, does so in its fix too."""
    fix, quote, whole = claim.suggestion or "", claim.quote.strip(), "\n".join(quoted)
    if squeezed(quote) not in squeezed(whole) and without_gutter(quote) != quote:
        fix, quote = without_gutter(fix), without_gutter(quote).strip()
    like_lines = fuzz.ratio(squeezed(fix), squeezed(whole))
    like_quote = fuzz.ratio(squeezed(fix), squeezed(quote))
    if squeezed(quote) in squeezed(whole) and squeezed(quote) != squeezed(whole):
        if fix and like_lines >= like_quote:
            return fix
        return whole.replace(quote, fix.strip()) if fix and whole.count(quote) == 1 else None
    is_whole = fuzz.ratio(squeezed(quote), squeezed(whole)) >= _WHOLE_LINES
    return fix if is_whole or like_lines > like_quote else None


def _repeated(before: list[str], fix: list[str], quoted: list[str] | None = None) -> int:
    """How many of the last lines of `before` the fix starts by saying again."""
    counts = range(min(len(before), len(fix) - 1), 0, -1)
    same = (count for count in counts if before[-count:] == fix[:count])
    return next((count for count in same if fix[:count] != (quoted or [])[:count]), 0)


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
