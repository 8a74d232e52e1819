"""Wiring: from settings to the context that each kind of caller gets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from app.agent.lookups import look_up
from app.llm.base import Discreet, LanguageModel
from app.llm.configure import apply_model, chat_model
from app.llm.copilot import CopilotModel
from app.settings import Settings, owner_token, reveal
from skills.context import Context
from skills.core.host import Host
from skills.github.client import GitHub
from skills.registry import Registry
from skills.workspace import Workspace

if TYPE_CHECKING:
    from app.store import Store


class Runtime:
    """One for each process. Use it as an async context manager."""

    def __init__(
        self,
        settings: Settings,
        *,
        roots: Sequence[Path] = (),
        registry: Registry | None = None,
        serving: bool = False,
        below_cwd: bool = False,
    ) -> None:
        self.settings = settings
        self.registry = registry or Registry()
        self.host = Host(settings.home, serving=serving)
        self.workspace = Workspace.for_owner(
            settings.home, Path.cwd(), tuple(roots), below_cwd=below_cwd
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        if model := self.__dict__.get("model"):
            await model.aclose()
        await self.host.aclose()

    @cached_property
    def token(self) -> str:
        return owner_token(self.settings)

    @cached_property
    def store(self) -> "Store":
        from app.store import Store

        return Store(self.settings)

    @cached_property
    def model(self) -> LanguageModel | None:
        return chat_model(self.settings, self.host)

    @cached_property
    def apply_model(self) -> LanguageModel | None:
        return apply_model(self.settings, self.host)

    @cached_property
    def public_model(self) -> Discreet | None:
        """For other callers. Its errors name no server, and it spends no Copilot plan unasked."""
        return self._shared(self.model)

    def _shared(self, model: LanguageModel | None) -> Discreet | None:
        private = isinstance(model, CopilotModel) and not self.settings.share_copilot
        return Discreet(model) if model and not private else None

    def github(self, token: str | None) -> GitHub:
        return GitHub(self.host, self.settings.github_api_url, self.settings.github_url, token)

    def owner(self) -> Context:
        """For whoever ran the command or holds PREMERGE_TOKEN."""
        token = reveal(self.settings.github_token or self.settings.gh_token)
        context = self._context(self.workspace, token)
        return replace(context, github=replace(context.github, ask_gh=True))

    def remote(self, token: str, repo: str | None = None, head: str | None = None) -> Context:
        """For a GitHub user: what their own token can read, and no local path."""
        workspace = Workspace(self.workspace.home, default_repo=repo, default_head=head)
        context = self._context(workspace, token)
        return replace(context, model=self.public_model, apply_model=self._shared(self.apply_model))

    def commenter(self, token: str, repo: str, head: str | None = None) -> Context:
        """For a mention: that repository alone. Pair it with a read-only registry."""
        context = self.remote(token, repo, head)
        return replace(context, workspace=replace(context.workspace, only_repo=repo))

    def _context(self, workspace: Workspace, token: str | None) -> Context:
        return Context(
            self.host,
            workspace,
            self.github(token),
            self.model,
            self.apply_model,
            review_budget=self.settings.review_budget,
            look_up=look_up,
        )
