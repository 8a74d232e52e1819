"""A review, as callers get it."""

from typing import TypedDict


class ReportedFinding(TypedDict):
    path: str
    line: int
    end_line: int
    severity: str
    title: str
    body: str
    quote: str
    suggestion: str | None
    side: str
    in_diff: bool
    rule: str
    fingerprint: str


class NotRead(TypedDict):
    path: str
    reason: str
    lines: int


class Covered(TypedDict):
    changed_lines: int
    reviewed_lines: int
    failed_lines: int
    skipped: list[NotRead]
    errors: list[str]


class Spent(TypedDict):
    input_tokens: int
    output_tokens: int
    calls: int
    cached_lines: int


class Review(TypedDict):
    headline: str
    compared: str
    head: str | None
    model: str | None
    notes: list[str]
    findings: list[ReportedFinding]
    coverage: Covered
    dropped: dict[str, int]
    usage: Spent
