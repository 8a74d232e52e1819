"""Prompts: steps that lead the host's own model through the skills."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from mcp import MCPError, types

from skills.core.paging import to_text
from skills.registry import Registry

_STEPS = Path(__file__).with_name("steps")

_REPO_PATH = types.PromptArgument(name="repo_path", description="A path, or OWNER/REPO")
_SOURCE = types.PromptArgument(
    name="source",
    description="BASE...HEAD, a commit, staged, a pull request or a diff file; default this branch",
)
_FOCUS = types.PromptArgument(name="focus", description="What to look at hardest, such as security")
_ISSUE = types.PromptArgument(name="issue", description="OWNER/REPO#N, or its URL", required=True)
_SINCE = types.PromptArgument(name="since", description="A date; default '1 week ago'")


@dataclass(frozen=True)
class Prompt:
    name: str
    description: str
    arguments: tuple[types.PromptArgument, ...]
    steps: str
    needs: tuple[str, ...]
    """The skills without which its steps cannot be followed."""

    def listed(self) -> types.Prompt:
        return types.Prompt(
            name=self.name, description=self.description, arguments=list(self.arguments)
        )

    def filled(self, typed: Mapping[str, str]) -> types.GetPromptResult:
        """What the user typed follows the steps as JSON, so that it stays apart from them."""
        given = {name: value.strip() for name, value in typed.items() if value.strip()}
        self._check(given)
        text = (_STEPS / self.steps).read_text(encoding="utf-8")
        if given:
            text += f"\nThe user gave: {to_text(given)}\n"
        message = types.PromptMessage(role="user", content=types.TextContent(text=text))
        return types.GetPromptResult(description=self.description, messages=[message])

    def _check(self, given: Mapping[str, str]) -> None:
        known = [argument.name for argument in self.arguments]
        if unknown := sorted(given.keys() - known):
            raise _bad(f"{self.name} takes {', '.join(known)}, and not {unknown[0][:100]!r}.")
        for argument in self.arguments:
            if argument.required and argument.name not in given:
                raise _bad(f"{self.name} needs {argument.name}: {argument.description}.")


_REVIEW = Prompt(
    "review_branch",
    "Review a branch, a pull request or a diff of any size",
    (_SOURCE, _FOCUS, _REPO_PATH),
    "review_branch.md",
    needs=("change_map", "list_chunks", "get_chunk"),
)
_REVIEW_BY_MODEL = replace(_REVIEW, steps="review_by_model.md", needs=("review_changes",))
_ISSUE_SUMMARY = Prompt(
    "issue_summary",
    "Summarise a GitHub issue and its comments",
    (_ISSUE,),
    "issue_summary.md",
    needs=("get_github_issue",),
)
_RECENT_CHANGES = Prompt(
    "recent_changes",
    "Summarise what changed recently, and what others must act on",
    (_SINCE, _REPO_PATH),
    "recent_changes.md",
    needs=("git_log", "change_map"),
)


class Prompts:
    """The prompts that can be followed with the skills on offer."""

    def __init__(self, registry: Registry, *, has_model: bool) -> None:
        skills = {skill.name for skill in registry}
        reviews = [_REVIEW, _REVIEW_BY_MODEL] if has_model else [_REVIEW]  # the later one wins
        self._by_name = {
            prompt.name: prompt
            for prompt in (*reviews, _ISSUE_SUMMARY, _RECENT_CHANGES)
            if skills.issuperset(prompt.needs)
        }

    async def list(self, *_: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[p.listed() for p in self._by_name.values()])

    async def get(self, _: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name not in self._by_name:
            offered = ", ".join(self._by_name) or "none with these toolsets"
            raise _bad(f"There is no prompt {params.name[:100]!r}. Prompts: {offered}.")
        return self._by_name[params.name].filled(params.arguments or {})


def _bad(message: str) -> MCPError:
    return MCPError(code=types.INVALID_PARAMS, message=message)
