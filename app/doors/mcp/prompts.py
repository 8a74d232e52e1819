"""Prompts: steps that lead the host's own model through the skills."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from mcp import MCPError, types

from skills.core.paging import to_text
from skills.registry import Registry

_STEPS = Path(__file__).with_name("steps")
_PACKED = Path(__file__).with_name("skills")
_SKILLS = _PACKED if _PACKED.exists() else _STEPS.parents[3] / "manifest/copilot-plugin/skills"
"""The plugin's skills, whose steps are the prompts' too. A wheel has them beside this file."""

_REPO_PATH = types.PromptArgument(name="repo_path", description="A path, or OWNER/REPO")
_SOURCE = types.PromptArgument(
    name="source",
    description="BASE...HEAD, a commit, staged, a pull request or a diff file; default this branch",
)
_FOCUS = types.PromptArgument(name="focus", description="What to look at hardest, such as security")
_ISSUE = types.PromptArgument(name="issue", description="N, OWNER/REPO#N or URL", required=True)
_PULL = types.PromptArgument(name="pull_request", description="Its number; default this branch's")
_BRANCH = types.PromptArgument(name="branch", description="What to bring in; default the base")
_SINCE = types.PromptArgument(name="since", description="A date; default '1 week ago'")


@dataclass(frozen=True)
class Prompt:
    name: str
    description: str
    arguments: tuple[types.PromptArgument, ...]
    needs: tuple[str, ...]
    """The skills without which its steps cannot be followed."""
    file: str = ""
    """In `steps/`, if the plugin has no skill of this name."""

    def steps(self) -> str:
        if self.file:
            return (_STEPS / self.file).read_text("utf-8")
        skill = (_SKILLS / self.name.replace("_", "-") / "SKILL.md").read_text("utf-8")
        return skill.split("---\n", 2)[2].lstrip()

    def listed(self) -> types.Prompt:
        return types.Prompt(
            name=self.name, description=self.description, arguments=list(self.arguments)
        )

    def filled(self, typed: Mapping[str, str]) -> types.GetPromptResult:
        """What the user typed follows the steps as JSON, so that it stays apart from them."""
        given = {name: value.strip() for name, value in typed.items() if value.strip()}
        self._check(given)
        text = self.steps()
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
    needs=("check_merge", "list_chunks", "get_chunk"),
)
_REVIEW_BY_MODEL = replace(_REVIEW, needs=("review_changes",), file="review_by_model.md")
PROMPTS = (
    Prompt(
        "check_merge",
        "Say whether a change can be merged",
        (_SOURCE, _REPO_PATH),
        needs=("check_merge",),
    ),
    _REVIEW,
    Prompt(
        "describe_change",
        "Write a change's description, and open its pull request if asked",
        (_SOURCE, _REPO_PATH),
        needs=("change_map", "git_log", "get_chunk"),
    ),
    Prompt(
        "resolve_conflicts",
        "Bring a branch up to date, and resolve its conflicts",
        (_BRANCH, _REPO_PATH),
        needs=("git_merge", "check_conflicts", "resolve_conflict"),
    ),
    Prompt(
        "fix_issue",
        "Fix a GitHub issue, with a test",
        (_ISSUE, _REPO_PATH),
        needs=("get_github_issue", "read_file", "replace_text", "git_commit"),
    ),
    Prompt(
        "answer_reviewers",
        "Work through a pull request's review threads and failed checks",
        (_PULL, _REPO_PATH),
        needs=("get_pull_request", "get_checks", "read_file", "replace_text", "git_commit"),
    ),
    Prompt(
        "issue_summary",
        "Summarise a GitHub issue and its comments",
        (_ISSUE,),
        needs=("get_github_issue",),
        file="issue_summary.md",
    ),
    Prompt(
        "recent_changes",
        "Summarise what changed recently, and what others must act on",
        (_SINCE, _REPO_PATH),
        needs=("git_log", "change_map"),
        file="recent_changes.md",
    ),
)


class Prompts:
    """The prompts that can be followed with the skills on offer."""

    def __init__(self, registry: Registry, *, has_model: bool) -> None:
        skills = {skill.name for skill in registry}
        prompts = (*PROMPTS, _REVIEW_BY_MODEL) if has_model else PROMPTS  # the later one wins
        self._by_name = {p.name: p for p in prompts if skills.issuperset(p.needs)}

    async def list(self, *_: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[p.listed() for p in self._by_name.values()])

    async def get(self, _: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name not in self._by_name:
            offered = ", ".join(self._by_name) or "none with these toolsets"
            raise _bad(f"There is no prompt {params.name[:100]!r}. Prompts: {offered}.")
        return self._by_name[params.name].filled(params.arguments or {})


def _bad(message: str) -> MCPError:
    return MCPError(code=types.INVALID_PARAMS, message=message)
