"""Exactly what a source compares, once its names are resolved."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from skills.git.objects import HUGE_BYTES
from skills.git.repo import Repo

MAX_DIFF_BYTES = 512 << 20
TOO_LARGE = f"over {HUGE_BYTES >> 20} MiB"


@dataclass(frozen=True)
class PullRequest:
    slug: str
    number: int
    title: str
    body: str


class Unread(NamedTuple):
    """A file that has changes which the diff does not show."""

    path: str
    status: str
    reason: str


@dataclass(frozen=True)
class Source:
    """A diff `file`, or the change from `old` to `new` in `repo`."""

    name: str
    """A `source` argument that names it again. Empty for the default."""
    label: str
    """What was compared, for a result."""
    identity: str
    """Differs whenever the content may differ."""
    file: Path | None = None
    repo: Repo | None = None
    """Read `old` and `new` through this very value: it knows where uncommitted objects are."""
    old: str = ""
    """A commit, or the empty tree."""
    new: str = ""
    """A commit, or a tree where uncommitted work is included."""
    head: str | None = None
    """The commit that `new` is or builds on."""
    merging: tuple[str, ...] = ()
    """The other commits that `new` builds on, during a merge."""
    base_tip: str | None = None
    """Where the base branch is now, if the change is still to be merged into one."""
    pull: PullRequest | None = None
    unread: tuple[Unread, ...] = ()
    limits: tuple[str, ...] = ()
    """Pathspecs for what is no part of any change: PREMERGE_HOME."""
    attributes: str | None = None
    """The commit whose `.gitattributes` count, where that is not `old`."""
