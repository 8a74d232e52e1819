"""A fault, followed from commit to commit by its code. No I/O.

Code is remembered by digests, since a line may hold a secret.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from app.doors.github_app.posts import Marked
from skills.core.paging import to_bytes
from skills.review.findings import MODEL, SEVERITIES
from skills.review.quotes import squeezed

_HEADING = re.compile(r"(?:`+ ?(?P<path>.+):(?P<line>\d+)[\d-]* ?`+(?P<old> \(removed\))?\s+)?"
                      r"\*\*(?P<severity>High|Medium|Low): (?P<title>.*)\*\*")  # fmt: skip
_LONGEST_QUOTE = 40


def digest(*parts: object, length: int = 8) -> str:
    return hashlib.sha256(to_bytes("\0".join(map(str, parts)))).hexdigest()[:length]


class Code(BaseModel, frozen=True):
    first: str
    length: int
    """In lines that are not blank. 0 stands for the whole file."""
    whole: str
    around: str
    copies: int
    """How often the head's file held it when it was last seen."""


class Fault(BaseModel):
    """Stored in marks: add fields only with defaults."""

    id: str
    path: str
    title: str
    severity: Annotated[str, Field(pattern="^(high|medium|low)$")]
    rule: str = MODEL
    """Empty where the first release posted it: that did not say."""
    alias: str = ""
    """A digest of the title that a model gave it last."""
    side: str = "new"
    line: int = 0
    end_line: int = 0
    code: Code | None = None
    """For a model's finding."""
    fingerprint: str = ""
    """For one of the check, which finds it again by itself."""
    state: Literal["open", "changed", "fixed"] = "open"
    """`changed`: its code is no longer there, and nothing has read what took its place."""
    since: str = ""
    """The commit at which it came into that state."""
    raised: int = 1
    closed: str = ""
    """Who closed it, and why, as Markdown."""

    @property
    def order(self) -> tuple[int, str, int]:
        return SEVERITIES.index(self.severity), self.path, self.line

    def enter(self, state: Literal["open", "changed", "fixed"], commit: str) -> None:
        if state != self.state:
            self.state, self.since = state, commit


def fault_in(marked: Marked) -> Fault | None:
    """What a post raised. The first release left no record, so there its words are read."""
    kind, _, name = marked.name.partition("=")
    if kind != "finding" or "/" in name:
        return None
    if (fault := marked.record(Fault)) or not (said := _HEADING.match(marked.text)):
        return fault
    post = marked.post
    line = int(said["line"] or post.get("line") or post.get("original_line") or 0)
    return Fault(
        id=name,
        path=said["path"] or post.get("path", ""),
        title=re.sub(r"\\(.)|\u200b", r"\1", said["title"]),
        severity=said["severity"].lower(),
        rule="",
        side="old" if said["old"] or post.get("side") == "LEFT" else "new",
        line=line,
        end_line=line,
    )


class Text:
    """A file's lines that are not blank, without their white space."""

    def __init__(self, text: str = "") -> None:
        rows = [(number, squeezed(line)) for number, line in enumerate(text.split("\n"), 1)]
        self.numbers = [number for number, line in rows if line]
        self.lines = [line for _, line in rows if line]

    @cached_property
    def _digests(self) -> list[str]:
        return [digest(line) for line in self.lines]

    def starts(self, code: Code) -> list[int]:
        """Where this code stands."""
        if not code.length:
            return [0] if digest(*self.lines) == code.whole else []
        firsts = (at for at, line in enumerate(self._digests) if line == code.first)
        return [at for at in firsts if digest(*self.lines[at : at + code.length]) == code.whole]

    def around(self, at: int, length: int) -> str:
        return digest(self.lines[max(at - 1, 0) : at], self.lines[at + length :][:1])

    def span(self, at: int, length: int) -> tuple[int, int]:
        return (self.numbers[at], self.numbers[at + length - 1]) if length else (0, 0)


class Sides(NamedTuple):
    """A file before the change, and after it."""

    old: Text
    new: Text

    def of(self, fault: Fault) -> Text:
        return self.old if fault.side == "old" else self.new

    def pin(self, fault: Fault) -> None:
        """Remember the code that is now on its lines."""
        text = self.of(fault)
        rows = [at for at, n in enumerate(text.numbers) if fault.line <= n <= fault.end_line]
        at, lines = (rows[0], [text.lines[row] for row in rows]) if rows else (0, text.lines)
        code = Code(
            first=digest(*lines[:1]),
            length=len(rows),
            whole=digest(*lines),
            around=text.around(at, len(rows)),
            copies=0,
        )
        fault.code = code.model_copy(update={"copies": len(self.new.starts(code))})

    def follow(self, fault: Fault) -> bool:
        """Whether its code stands. If so, it is moved to where that is now."""
        text = self.of(fault)
        spans = self._spans(fault, fault.code) if fault.code else _by_fingerprint(fault, text)
        if (span := min(spans, key=lambda one: abs(one[0] - fault.line), default=None)) is None:
            return False
        fault.line, fault.end_line = span
        fault.rule = fault.rule or MODEL
        self.pin(fault)
        return True

    def _spans(self, fault: Fault, code: Code) -> list[tuple[int, int]]:
        text, copies = self.of(fault), len(self.new.starts(code))
        if fault.side == "old" and copies > code.copies:  # what was removed is back
            return []
        starts = text.starts(code)
        in_place = [at for at in starts if text.around(at, code.length) == code.around]
        # A line such as `return None` may have twins, and one of those is not this fault.
        doubtful = fault.side == "new" and (copies < code.copies or fault.state != "open")
        return [text.span(at, code.length) for at in in_place or ([] if doubtful else starts)]


def _by_fingerprint(fault: Fault, text: Text) -> Iterator[tuple[int, int]]:
    """The first release named a finding by its file, its code and which copy of that it was."""
    for at in range(len(text.lines) if fault.state == "open" else 0):
        for length in range(1, min(_LONGEST_QUOTE, len(text.lines) - at) + 1):
            named = (fault.path, MODEL, fault.side, "".join(text.lines[at : at + length]))
            if any(digest(*named, copy, length=16) == fault.id for copy in (1, 2, 3)):
                yield text.span(at, length)
