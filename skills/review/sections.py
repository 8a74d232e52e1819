"""A diff cut into sections, the unit that is ranked, read and cached.

A section is one file's change, or a stretch of a large one. Neither its boundaries nor its digest
depend on line numbers or on other files, so a small push leaves nearly all sections as they were.
"""

import hashlib
import re
import zlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import NamedTuple

from skills.change.chunks import Diff
from skills.change.patch.hunks import Hunk
from skills.change.patch.parts import FileDiff
from skills.code.paths import is_test
from skills.core.paging import to_bytes, to_text
from skills.core.secrets import mask, secret_file
from skills.review.facts import Fact, facts_about, is_prose, risk_of
from skills.review.surroundings import Surroundings

_HEADING_BYTES = 80
_GUTTER_BYTES = 6  # a fixed allowance: a line that moves from 999 to 1000 must not move a cut
_CONTEXT_CHARACTERS = 300
_TOO_LONG = "[a line too long to show]"


class Row(NamedTuple):
    kind: str
    """`+`, `-` or a space."""
    text: str
    number: int
    """In the new file; for a removed line, in the old one."""


class Run(NamedTuple):
    """Consecutive lines of one hunk."""

    old: int
    new: int
    heading: str
    body: str
    """One string, which crosses to and from a worker far faster than an object for each line."""

    def rows(self) -> list[Row]:
        rows, old, new = [], self.old, self.new
        for line in self.body.split("\n"):
            kind = line[0]
            rows.append(Row(kind, line[1:], old if kind == "-" else new))
            old += kind != "+"
            new += kind != "-"
        return rows


@dataclass(frozen=True, eq=False)
class Section:
    path: str
    header: str
    """The file's name and the facts that bear on these lines."""
    runs: tuple[Run, ...]
    changed: int
    """The changed lines that it shows."""
    too_long: int
    """The changed lines that no prompt could hold."""
    size: int
    """The bytes that it takes in a prompt."""
    risk: float
    digest: str


class _Entry(NamedTuple):
    hunk: int
    line: str
    old: int
    new: int


def unchanged(path: str, text: str) -> Section:
    """A whole file, for finding a quote in."""
    run = Run(1, 1, "", " " + text.removesuffix("\n").replace("\n", "\n "))
    return Section(path, "", (run,), 0, 0, len(text), 0, hashlib.sha256(to_bytes(text)).hexdigest())


def wants_surroundings(file: FileDiff) -> bool:
    return (
        bool(file.added + file.deleted) and file.status != "deleted" and not secret_file(file.path)
    )


def cut_sections(
    diff: Diff, facts: dict[str, list[Fact]], texts: dict[str, str], limit: int
) -> list[Section]:
    """Every file that is not skipped, with at most `limit` bytes of lines to a section.

    A file whose new text is given shows more of it, unless it is a test or prose.
    """
    sections, seen = [], Counter[str]()
    for file in (file for file in diff.files if file not in diff.skipped):
        path, hunks, around = file.path, diff.hunks(file), None
        if path in texts and (file.status != "added" or diff.whole(file).size > limit // 2):
            around = Surroundings(path, mask(texts[path]))
            hunks = hunks if is_test(path) or is_prose(path) else around.widened(hunks, limit)
        for section in _sections_of(file, hunks, around, facts.get(path, []), limit):
            seen[section.digest] += 1  # equal stretches must not overwrite each other's findings
            sections.append(replace(section, digest=f"{section.digest}-{seen[section.digest]}"))
    return sections


def _sections_of(
    file: FileDiff,
    hunks: Sequence[Hunk],
    around: Surroundings | None,
    facts: list[Fact],
    limit: int,
) -> Iterator[Section]:
    entries = list(_entries(hunks, limit))
    ends = list(accumulate(_sizes(entries), initial=0))
    # Halves fill a prompt better than wholes do.
    for start, stop in _stretches(entries, ends, limit if ends[-1] <= limit else limit // 2):
        runs = tuple(_runs(entries[start:stop], hunks, around))
        text = "".join(f"\n@ {run.heading}\n{run.body}" for run in runs)
        changed = text.count("\n+") + text.count("\n-")
        if not changed:
            continue
        too_long = text.count(f"+{_TOO_LONG}") + text.count(f"-{_TOO_LONG}")
        changes = "".join(re.findall(r"\n[-+].*", text))
        known = facts_about(text, facts, limit // 8)
        header = "\n".join([_title(file), *(f"Fact: {fact.sentence}" for fact in known)])
        size = ends[stop] - ends[start] + len(to_bytes(header)) + (_HEADING_BYTES if start else 0)
        risk = risk_of(file.path, file.status, changes, known)
        digest = hashlib.sha256(to_bytes(header + text)).hexdigest()[:32]
        yield Section(file.path, header, runs, changed - too_long, too_long, size, risk, digest)


def _title(file: FileDiff) -> str:
    origin = f" from {file.old_path}" if file.old_path else ""
    return to_text(f"File: {file.path} ({file.status}{origin})")


def _entries(hunks: Sequence[Hunk], limit: int) -> Iterator[_Entry]:
    for index, hunk in enumerate(hunks):
        old, new = hunk.old_start, hunk.new_start
        for line in hunk.lines:
            kind, text = line.kind, line.text.removesuffix("\r")
            if len(text) > _CONTEXT_CHARACTERS and (kind == " " or len(to_bytes(text)) > limit):
                text = _TOO_LONG
            old, new = line.old or old, line.new or new
            yield _Entry(index, kind + text, old, new)
            old += kind != "+"
            new += kind != "-"


def _sizes(entries: Sequence[_Entry]) -> Iterator[int]:
    previous = -1
    for hunk, line, _, _ in entries:
        size = len(line) if line.isascii() else len(to_bytes(line))
        yield size + _GUTTER_BYTES + (_HEADING_BYTES if hunk != previous else 0)
        previous = hunk


def _stretches(entries: Sequence[_Entry], ends: list[int], limit: int) -> Iterator[tuple[int, int]]:
    """Each cut is the best-ranked within reach, so cuts fall back into step after an edit."""
    start = 0
    while ends[-1] - ends[start] > limit and start + 1 < len(entries):
        farthest = max(bisect_right(ends, ends[start] + limit) - 1, start + 1)
        nearest = min(bisect_left(ends, ends[start] + limit // 4), farthest)
        stop = min(range(farthest, nearest - 1, -1), key=lambda at: _rank_of_cut(entries, at))
        yield start, stop
        start = stop
    yield start, len(entries)


def _rank_of_cut(entries: Sequence[_Entry], at: int) -> tuple[int, int]:
    """Best between hunks, then before an outer block. The line's own hash breaks ties."""
    before, (hunk, line, _, _) = entries[at - 1], entries[at]
    if hunk != before.hunk:
        depth = 0
    elif len(before.line) == 1 and len(line) > 1:
        depth = len(line) - len(line[1:].lstrip())
    else:
        depth = 1000
    return depth, zlib.crc32(to_bytes(before.line + line))


def _runs(
    entries: Sequence[_Entry], hunks: Sequence[Hunk], around: Surroundings | None
) -> Iterator[Run]:
    for index, group in groupby(entries, key=lambda entry: entry.hunk):
        members = list(group)
        first, heading = members[0], hunks[index].section
        if around:
            changed = next((entry for entry in members if entry.line[0] != " "), first)
            heading = around.heading(first.new, changed.new)
        heading = to_bytes(mask(heading))[: _HEADING_BYTES - 6].decode(errors="ignore")
        body = mask(to_text("\n".join(entry.line for entry in members)))
        yield Run(first.old, first.new, heading, body)
