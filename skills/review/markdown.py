"""A review as Markdown, for chat and for GitHub."""

import re
from collections.abc import Callable, Sequence

from skills.core.markdown import code, count, fence, paragraphs, plain
from skills.core.paging import clip
from skills.review.results import NotRead, ReportedFinding, Review

_FINDINGS_CHARACTERS = 40_000  # with the rest, under GitHub's limit for a comment
_QUOTE_BYTES, _REASON_BYTES = 1500, 600
_SKIPPED_SHOWN = 20
_REJECTED_SHOWN = 10


def render(result: Review, findings: Sequence[ReportedFinding] | None = None) -> str:
    """With `findings`, only those are written out: the others are shown elsewhere."""
    blocks = [f"**{_prose(result['headline'])}**", f"Compared: {plain(result['compared'])}"]
    blocks += _findings(result["findings"] if findings is None else findings)
    if rows := not_read(result, code):
        blocks.append("\n- ".join(["### Not read", *rows]))
    return paragraphs(*blocks, *map(_prose, remarks(result)))


def comment(finding: ReportedFinding) -> str:
    """For a comment on the finding's own lines, where GitHub offers to apply the suggestion."""
    blocks = [f"**{_title(finding)}**", _prose(explained(finding))]
    if finding["suggestion"] is not None:
        blocks.append(fence(finding["suggestion"], "suggestion"))
    return paragraphs(*blocks)


def explained(finding: ReportedFinding) -> str:
    """The body, and the evidence or why there is none."""
    label = "Verified" if finding["verified"] else "Not verified"
    return paragraphs(finding["body"], finding["evidence"] and f"{label}: {finding['evidence']}")


def place(finding: ReportedFinding) -> str:
    if finding["line"] is None:
        return finding["path"] or "(no file)"
    last = f"-{finding['end_line']}" if finding["end_line"] != finding["line"] else ""
    return f"{finding['path']}:{finding['line']}{last}"


def excerpt(finding: ReportedFinding) -> str:
    """The quoted code, as a diff against the suggestion if there is one."""
    quote, fix = finding["quote"], finding["suggestion"]
    sign = "-" if fix is not None or finding["side"] == "old" else " "
    signed = ((sign, clip(quote, _QUOTE_BYTES)), ("+", fix))
    return "\n".join(mark + line for mark, text in signed if text for line in text.split("\n"))


def why_skipped(entry: NotRead) -> str:
    lines = f", {count(entry['lines'], 'line')}" if entry["lines"] else ""
    return f"{entry['reason']}{lines}"


def not_read(result: Review, show_path: Callable[[str], str]) -> list[str]:
    """The first skipped files. None without a model: the headline says that it is all of them."""
    skipped = result["coverage"]["skipped"] if result["model"] else []
    rows = [f"{show_path(one['path'])}: {why_skipped(one)}" for one in skipped[:_SKIPPED_SHOWN]]
    if more := len(skipped) - len(rows):
        rows.append(f"… and {more:,} more, which the JSON result lists")
    return rows


def remarks(result: Review) -> list[str]:
    """The closing lines of every format, as plain text."""
    lines = [*result["coverage"]["errors"], *result["notes"]]
    if any(entry["reason"] == "budget" for entry in result["coverage"]["skipped"]):
        lines.append("To read the rest, raise the budget (0 lifts it). What was read is cached.")
    rejected = sorted(result["rejected"], key=lambda one: one["severity"] != "high")
    for one in rejected[:_REJECTED_SHOWN]:
        where = f"{one['path']}:{one['line']}" if one["line"] else one["path"]
        said = f"{one['title'].rstrip('.')} ({one['severity']}, {where}). {one['reason']}"
        lines.append(f"Ruled out: {' '.join(clip(said, _REASON_BYTES).split())}")
    if more := len(rejected[_REJECTED_SHOWN:]):
        lines.append(f"Ruled out {more:,} more, which the JSON result lists.")
    dropped, usage = result["dropped"], result["usage"]
    if repeats := dropped["duplicate"]:
        lines.append(f"Left out {count(repeats, 'finding')} that repeated another.")
    if broken := dropped["suggestions"]:
        lines.append(f"Left out {count(broken, 'suggestion')} with a syntax error.")
    if result["model"]:
        cached = usage["cached_lines"]
        lines.append(
            f"{result['model']}: {count(usage['calls'], 'call')}, {usage['input_tokens']:,} tokens "
            f"in, {usage['output_tokens']:,} out."
            + (f" {count(cached, 'line')} came from the cache." if cached else "")
        )
    return lines


def _findings(findings: Sequence[ReportedFinding]) -> list[str]:
    blocks, room = list[str](), _FINDINGS_CHARACTERS
    for finding in findings:
        block = _finding(finding)
        if (room := room - len(block)) < 0:
            more = count(len(findings) - len(blocks), "more finding")
            return [*blocks, f"… and {more}, which `premerge review --format json` lists."]
        blocks.append(block)
    return blocks


def _finding(finding: ReportedFinding) -> str:
    where = code(place(finding)) + (" (removed)" if finding["side"] == "old" else "")
    blocks = [f"### {_title(finding)}", where, _prose(explained(finding))]
    if finding["suggestion"] is not None:
        blocks.append("Suggested fix:" if finding["suggestion"] else "Suggested fix, a deletion:")
    if shown := excerpt(finding):
        blocks.append(fence(shown, "diff"))
    return paragraphs(*blocks)


def _title(finding: ReportedFinding) -> str:
    return f"{finding['severity'].capitalize()}: {_prose(finding['title'])}"


def _prose(text: str) -> str:
    """Paragraphs and `code` stay. Nothing else is markup: a diff can steer what a model writes."""
    parts = (" ".join(part.split()) for part in re.split(r"\n\s*\n", text))
    return paragraphs(*(re.sub(r"^[#+=-]", r"\\\g<0>", _inline(part)) for part in parts))


def _inline(text: str) -> str:
    pieces = re.split(r"(?<!`)`([^`]+)`(?!`)", text)
    return "".join(
        code(piece) if index % 2 else re.sub(r"\S+", lambda word: plain(word[0]), piece)
        for index, piece in enumerate(pieces)
    )
