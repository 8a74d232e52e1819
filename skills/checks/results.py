"""The change map, as callers get it."""

from typing import NotRequired, Required, TypedDict


class Noted(TypedDict):
    path: str
    reason: str


class Place(TypedDict):
    path: str
    line: int


class SyntaxFault(Place):
    message: str


class DataLoss(Place):
    statement: str


class StaleReference(Place):
    symbol: str
    reason: str
    detail: str
    defined_in: str
    code: str
    on_base: NotRequired[bool]


class MergeConflict(TypedDict):
    path: str
    kind: str


class Dependency(TypedDict):
    path: str
    name: str
    before: str | None
    after: str | None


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
    not_analysed: list[Noted]
