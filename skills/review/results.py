"""A review, as callers get it."""

from typing import TypedDict


class ReportedFinding(TypedDict):
    path: str
    line: int | None
    """None if its quote was found nowhere. `path` is then as the model gave it, perhaps empty."""
    end_line: int | None
    severity: str
    title: str
    body: str
    quote: str
    suggestion: str | None
    """Replaces exactly the lines from `line` to `end_line`. An empty one deletes them."""
    side: str
    """`old` if the lines were removed, and are numbered as they were."""
    in_diff: bool
    """One hunk of the diff shows all its lines."""
    rule: str
    verified: bool
    evidence: str
    """What confirmed it, or why it is not verified."""
    fingerprint: str


class Rejected(TypedDict):
    """What the first pass suspected and the look-ups refuted."""

    path: str
    line: int | None
    severity: str
    title: str
    reason: str


class NotRead(TypedDict):
    path: str
    reason: str
    lines: int


class Covered(TypedDict):
    changed_lines: int
    reviewed_lines: int
    failed_lines: int
    retry: bool
    """Lines failed for a reason that may pass by itself."""
    skipped: list[NotRead]
    errors: list[str]
    """These may hold a provider's own words, which no other field does."""


class Spent(TypedDict):
    input_tokens: int
    output_tokens: int
    calls: int
    cached_lines: int


class Review(TypedDict):
    headline: str
    compared: str
    account: str
    """What the change does, as far as that is known without a model."""
    head: str | None
    model: str | None
    notes: list[str]
    findings: list[ReportedFinding]
    rejected: list[Rejected]
    coverage: Covered
    dropped: dict[str, int]
    usage: Spent
