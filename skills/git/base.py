"""Which branch is the base, and where the current one parted from it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from skills.errors import SkillError
from skills.git.refs import (
    DEEPEN,
    current_branch,
    find_commits,
    is_shallow,
    rebased_branch,
    resolve,
)
from skills.git.repo import Repo

_MAIN = ("main", "master")
_OTHER = ("develop", "trunk")
_KEPT = ("release", "stable", "maint")
"""How the names of other long-lived branches begin. One is a base only for who tracks it."""


class NoBase(SkillError):
    """Nothing says which branch is the base."""


class Base(NamedTuple):
    name: str
    revision: str
    """Spelt so that no tag of the same name can stand in for it."""


async def default_base(repo: Repo, branch: str | None = None) -> Base:
    """What `branch`, by default the current one, is to be merged into."""
    if repo.base:
        return Base(repo.base, repo.base)
    if repo.slug:
        ref: str | None = (await repo.git("symbolic-ref", "HEAD")).text
    else:
        branch = branch or rebased_branch(repo) or await current_branch(repo)
        ref = (await _Branches.read(repo)).base_of(branch)
    if ref is None:
        await resolve(repo, "HEAD")
        raise NoBase(
            f"No base branch was found in {repo.name}: it has no remote HEAD, main or master, and "
            "not just one of develop and trunk. Name the base, as in BASE...HEAD. If this clone "
            "lacks it, git_fetch that branch first."
        )
    return Base(ref.split("/", 2)[2], ref)


@dataclass(frozen=True)
class _Branches:
    """The branches that could be a base, by their full names."""

    upstreams: dict[str, str]
    """Each, with the branch that it tracks or an empty string."""
    defaults: dict[str, str]
    """The name of each remote's default branch, where the clone has recorded it."""

    @classmethod
    async def read(cls, repo: Repo) -> Self:
        names = ("HEAD", *_MAIN, *_OTHER, *(f"{n}*{below}" for n in _KEPT for below in ("", "/**")))
        wanted = ("refs/heads", *(f"refs/remotes/*/{name}" for name in names))
        listed = await repo.git(
            "for-each-ref", "--format=%(refname) %(symref) %(upstream)", *wanted
        )
        rows = [line.split(" ") for line in listed.text.split("\n") if line]
        heads = [target for _, target, _ in rows if target.startswith("refs/remotes/")]
        upstreams = dict.fromkeys(heads, "") | {ref: up for ref, target, up in rows if not target}
        return cls(upstreams, dict(map(_place_and_name, heads)))

    def base_of(self, branch: str | None) -> str | None:
        if tracked := self._tracked_base(branch):
            return tracked
        followed = (self.upstreams.get(f"refs/heads/{name}") for name in (*_MAIN, *_OTHER))
        remotes = ["upstream", *(_place_and_name(ref)[0] for ref in followed if ref), "origin"]
        if len(self.defaults) == 1:
            remotes += self.defaults
        remotes = [remote for remote in remotes if remote]
        declared = [self.defaults[remote] for remote in remotes if remote in self.defaults]
        for place in (*remotes, ""):
            own = [self.defaults[place]] if place in self.defaults else []
            if found := self._present(place, [*own, *declared, *_MAIN]):
                return found[0]
        for place in (*remotes, ""):
            if found := self._present(place, _OTHER):
                return found[0] if len(found) == 1 else None
        elsewhere = [ref for ref in self.upstreams if _place_and_name(ref)[1] in (*_MAIN, *_OTHER)]
        return elsewhere[0] if len(elsewhere) == 1 else None

    def _tracked_base(self, branch: str | None) -> str | None:
        """Most branches track their own published copy, which is no base."""
        tracked = self.upstreams.get(f"refs/heads/{branch}", "")
        if tracked not in self.upstreams:
            return None
        place, name = _place_and_name(tracked)
        if name == branch:
            return None
        if not place and name not in (*_MAIN, *_OTHER, *self.defaults.values()):
            return tracked  # stacked on another local branch
        fresher = self._present("upstream", [name]) + self._present(place or "origin", [name])
        return next(iter(fresher), tracked)

    def _present(self, place: str, names: Iterable[str]) -> list[str]:
        folder = f"refs/remotes/{place}" if place else "refs/heads"
        return [ref for name in names if (ref := f"{folder}/{name}") in self.upstreams]


def _place_and_name(ref: str) -> tuple[str, str]:
    """A branch's remote, or an empty string for a local one, and its name there."""
    _, kind, rest = ref.split("/", 2)
    remote, _, name = rest.partition("/")
    return (remote, name) if kind == "remotes" else ("", rest)


@dataclass(frozen=True)
class Comparison:
    """Two branches, and the commit where they parted."""

    base_name: str
    head_name: str
    base: str
    head: str
    merge_base: str
    ahead: tuple[str, ...] = field(default=(), repr=False)
    """The commits that only `head` has, newest first."""
    behind: int = 0

    @property
    def label(self) -> str:
        return f"{self.base_name}...{self.head_name}"


async def compare(repo: Repo, base: str | None = None, head: str | None = None) -> Comparison:
    """As a pull request compares them. The defaults: the default base and the current branch."""
    head = head or rebased_branch(repo)
    base, exact = (
        (base, base) if base else await default_base(repo, None if head == "HEAD" else head)
    )
    base_commit, head_commit = await find_commits(repo, exact, head or "HEAD")
    head_commit = head_commit or await resolve(repo, head or "HEAD")
    base_commit = base_commit or await resolve(repo, base)
    head = head or await current_branch(repo) or "HEAD"
    walk = ("rev-list", "--left-right", "--boundary", f"{head_commit}...{base_commit}", "--")
    marked = (await repo.git(*walk)).text.split()
    ahead, behind, shared = ([c[1:] for c in marked if c[0] == mark] for mark in "<>-")
    merge_base = await _merge_base(repo, base_commit, head_commit, shared)
    if not merge_base:
        why = DEEPEN if is_shallow(repo) else "Their histories are unrelated."
        raise SkillError(f"{base} and {head} have no merge base. {why}")
    return Comparison(base, head, base_commit, head_commit, merge_base, tuple(ahead), len(behind))


async def _merge_base(repo: Repo, base: str, head: str, shared: list[str]) -> str:
    """Usually plain from the commits where the two sides meet, which saves a second walk."""
    if base == head or base in shared:
        return base
    if len(shared) == 1:
        return shared[0]
    return (await repo.git("merge-base", base, head, ok=(0, 1))).text
