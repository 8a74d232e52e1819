"""The verdict on a merge and the change map, as callers get them."""

from typing import Literal, NotRequired, Required, TypedDict

KINDS = {
    "merge-conflict": "Merge conflict",
    "conflict-marker": "Leftover conflict marker",
    "secret": "Secret",
    "syntax-error": "Syntax error",
    "stale-reference": "Stale reference",
    "duplicate-definition": "Duplicate definition",
    "type-error": "Type error",
    "data-loss": "Data loss",
    "dependency": "Dependency source",
}
"""The kinds of finding with their titles, in the order in which they are listed."""


class Noted(TypedDict):
    path: str
    reason: str


class Place(TypedDict):
    path: str
    line: int


class Finding(Place):
    kind: str
    message: str
    """Plain text, with names in backticks."""
    certain: bool
    """Git, the language's own checker or a provider's token format says so. It then blocks."""
    fingerprint: str
    """Stays the same when lines shift."""
    symbol: NotRequired[str]
    code: NotRequired[str]
    on_base: NotRequired[bool]
    """The line is the base branch's, and is counted there."""


def finding(
    path: str, line: int, kind: str, message: str, *, certain: bool = False, **about: str
) -> Finding:
    """`about` may give its `symbol` and `code`. The fingerprint is set once all are known."""
    found = Finding(
        path=path, line=line, kind=kind, message=message, certain=certain, fingerprint=""
    )
    if symbol := about.get("symbol"):
        found["symbol"] = symbol
    if code := about.get("code", "").strip():
        found["code"] = code
    return found


class CheckResult(TypedDict):
    verdict: Literal["clear", "blocked", "unknown"]
    headline: str
    compared: str
    head: str | None
    base: str | None
    checked: list[str]
    not_checked: list[str]
    blocking: list[Finding]
    warnings: list[Finding]


class SyntaxFault(Place):
    message: str
    certain: bool


class DataLoss(Place):
    statement: str


class StaleReference(Place):
    symbol: str
    reason: str
    detail: str
    defined_in: str
    code: str
    certain: bool
    on_base: NotRequired[bool]


class MergeConflict(TypedDict):
    path: str
    kind: str


class Dependency(TypedDict):
    path: str
    name: str
    before: str | None
    after: str | None
    line: NotRequired[int]
    """Set for a line that was not interpreted. `before` or `after` is then its text."""


def dependency_change(entry: Dependency) -> str:
    name, before, after = entry["name"], entry["before"], entry["after"]
    if "line" in entry:
        return f"Line added: `{after}`" if after else f"Line removed: `{before}`"
    if before and after:
        return f"`{name}` `{before}` → `{after}`"
    return f"`{name}` added at `{after}`" if after else f"`{name}` removed, was `{before}`"


class Workflow(TypedDict):
    path: str
    status: str


class ChangedSymbol(Place):
    name: str
    change: str
    kind: str
    public: bool
    old_name: NotRequired[str]
    old_path: NotRequired[str]
    before: NotRequired[str]
    after: NotRequired[str]


class Area(TypedDict):
    area: str
    files: int
    added: int
    deleted: int


class ChangeMap(TypedDict, total=False):
    """The scarce and urgent lists come first. `only` leaves out those not asked for."""

    compared: Required[str]
    totals: Required[dict[str, int]]
    not_checked: Required[list[str]]
    migrations: list[str]
    data_loss: list[DataLoss]
    dependencies: list[Dependency]
    workflows: list[Workflow]
    merge_conflicts: list[MergeConflict]
    conflict_markers: list[Place]
    syntax_errors: list[SyntaxFault]
    stale_references: list[StaleReference]
    areas: list[Area]
    symbols: list[ChangedSymbol]
    more_symbols: str
    not_analysed: list[Noted]
