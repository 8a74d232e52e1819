"""Everything a skill may touch, handed to it as its first argument."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from skills.core.host import Host
from skills.core.model import REVIEW_BUDGET, Model, Usage
from skills.core.paging import PAGE_BYTES, Json
from skills.errors import SkillError
from skills.git.repo import Repo
from skills.github.client import GitHub
from skills.workspace import Workspace

Progress = Callable[[int, int, str], None]
"""Takes the steps done, the steps in all (0 if unknown) and a short label. Must not block."""


@dataclass(frozen=True)
class Preview:
    """What a change would do, shown to the person who must confirm it.

    After they accept, the preview is made again with `ctx.approved` set. The skill runs only
    if `message` and `state` come out the same.
    """

    title: str
    message: str
    """Markdown."""
    state: str = ""
    """A fingerprint of whatever the outcome depends on that the message does not show."""
    data: Json = field(default_factory=dict)
    """Anything that cannot be worked out again, such as a model's answer."""


Meter = Callable[[object, Callable[[], Awaitable[Usage]]], Awaitable[None]]
"""Takes what a model call will send, and the call. It makes the call, or raises to refuse it."""


@dataclass(frozen=True)
class Errand:
    """A question for the model, which may call these tools and no others before it answers."""

    system: str
    question: str
    tools: Sequence[Callable[..., Awaitable[str]]]
    """Written as skills that only read are."""
    rounds: int
    meter: Meter


def _no_progress(done: int, total: int, label: str) -> None:
    pass


@dataclass(frozen=True)
class Context:
    host: Host
    workspace: Workspace
    github: GitHub
    """Acts with the caller's own token."""
    model: Model | None = None
    apply_model: Model | None = None
    page_bytes: int = PAGE_BYTES
    review_budget: int = REVIEW_BUDGET
    """Tokens for one review; 0 is no limit."""
    progress: Progress = _no_progress
    approved: Preview | None = None
    """The preview that the user accepted, in chat. Other doors ask no question."""
    session: dict[str, Any] | None = None
    """Memory between calls, where one client has the process to itself (MCP on stdio)."""
    look_up: Callable[["Context", Errand], Awaitable[str]] | None = None
    """Runs an errand in chat's loop, and gives the model's answer."""

    async def repo(self, repo_path: str | None = None, *, write: bool = False) -> Repo:
        """The repository that `repo_path` names, if this caller may use it."""
        slug = self.workspace.slug_of(repo_path)
        if slug is None:
            return self.workspace.local_repo(repo_path)
        self.workspace.check_slug(slug, write=write)
        return await self.mirror(slug)

    def local_repo(self, repo_path: str | None = None) -> Repo:
        """The same, for a skill that has no use for a copy from GitHub."""
        if slug := self.workspace.slug_of(repo_path):
            raise SkillError(f"{slug} is read from GitHub and has no work tree. Use a local clone.")
        return self.workspace.local_repo(repo_path)

    async def mirror(self, slug: str, *, pull: int | None = None) -> Repo:
        """A fresh bare copy of OWNER/REPO; with `pull`, it also has `refs/pull/N/head`."""
        from skills.github.mirror import Mirrors

        self.workspace.check_slug(slug)
        default = self.workspace.default_head if self.workspace.is_default(slug) else None
        mirrors = self.host.shared(Mirrors)
        return await mirrors.open(self.github, slug, pull, default, partial(self.progress, 0, 0))
