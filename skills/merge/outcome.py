"""How a merge ends: with a text, or with a refusal."""

from dataclasses import dataclass, replace
from typing import Literal, NotRequired, TypedDict

from skills.errors import SkillError

MAX_BYTES = 5 * 1024 * 1024

ADD_CONTEXT = "Add unchanged lines directly above and below the change."
ADD_UNIQUE_LINE = "Add unchanged lines around it, up to one that occurs only once."


@dataclass(frozen=True)
class Merged:
    text: str
    assumed: tuple[str, ...] = ()
    """Each inference that the edit's own context does not prove, as a sentence."""
    proved: bool = False
    """It is of a kind that is measured to be right, and may be written unasked."""
    suspect: bool = False
    """A grammar complains of it, and not even its place is proved."""

    def doubting(self, *doubts: str) -> "Merged":
        return replace(self, assumed=(*self.assumed, *doubts), proved=self.proved and not doubts)


@dataclass(frozen=True)
class Region:
    """What alignment could not settle. All else is merged already, in `before` and `after`."""

    before: list[str]
    code: list[str]
    edit: list[str]
    after: list[str]
    assumed: tuple[str, ...] = ()


class Edited(TypedDict):
    method: Literal["aligned", "model"]
    proved: bool
    assumed: list[str]
    diff: str
    file_path: NotRequired[str]
    written: NotRequired[bool]
    undo_id: NotRequired[str]
    diff_cut_short: NotRequired[str]
    merged_code: NotRequired[str]


class Written(TypedDict):
    path: str
    diff: str
    undo_id: str
    note: NotRequired[str]


class MergeRefused(SkillError):
    """The edit does not say one thing. The message names the place and what would settle it."""

    region: Region | None = None
    """Set where a model could settle it."""


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise MergeRefused(f"{name} has {size:,} bytes, over the 5 MB limit for a merge.")


def quoted(text: str) -> str:
    return f"`{text if len(text) <= 80 else text[:77] + '...'}`"
