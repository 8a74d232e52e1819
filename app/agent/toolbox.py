"""Which skills the model is shown: those that most jobs need, and others when it asks."""

from collections.abc import Iterator
from functools import lru_cache

from app.agent.conversation import cost
from skills.core.paging import Json
from skills.errors import SkillError
from skills.registry import AnySkill, Registry

LOADER = "load_toolset"
_SHARE_OF_WINDOW = 0.27
_SHARE_ONCE_LOADED = 0.42
_SMALL_WINDOW = 8192
_COMMON_ARGUMENTS = ("page", "repo_path")
"""Small models fill these with made-up values, so only the system prompt tells them of these."""
_FIRST = (
    *("read_file", "search_code", "check_merge", "run_checks", "get_github_issue", "replace_text"),
    *("show_merge_diff", "list_chunks", "edit_snippet", "git_status", "git_commit", "get_chunk"),
    *("get_pull_request", "git_log", "write_file", "review_changes", "git_switch", "git_push"),
    *("save_pull_request", "get_checks", "comment_on_issue"),
)
"""What it takes to go from an issue to a green pull request. A small window gets the start."""


def load(registry: Registry, arguments: Json, loaded: list[str]) -> tuple[list[str], str]:
    """What is loaded after this call of the loader, and its answer."""
    name = arguments.get("name")
    if not isinstance(name, str) or not (skills := _named(registry, name)):
        raise SkillError(f"{LOADER} takes a skill, or one of: {', '.join(registry.toolsets)}.")
    answer = f"Loaded: {', '.join(skill.name for skill in skills)}."
    return [*(other for other in loaded if other != name), name], answer


@lru_cache(maxsize=256)
def offered(
    registry: Registry, loaded: tuple[str, ...], window: int, local: bool = True
) -> tuple[list[Json], int]:
    """The tools to send, and their cost. In a small window, what was loaded last wins.

    `local`: whether the caller has a work tree.
    """
    room = window * (_SHARE_ONCE_LOADED if loaded else _SHARE_OF_WINDOW)
    shown: list[AnySkill] = []
    tools = _loader(registry, shown)
    for skill in dict.fromkeys(_by_priority(registry, loaded, local)):
        more = [*shown, skill]
        tried = [*(_tool(one, window) for one in more), *_loader(registry, more)]
        if cost(tried) <= room or not shown:
            shown, tools = more, tried
    return tools, cost(tools)


def _named(registry: Registry, name: str) -> list[AnySkill]:
    return registry.toolsets.get(name) or [skill for skill in registry if skill.name == name]


def _by_priority(registry: Registry, loaded: tuple[str, ...], local: bool) -> Iterator[AnySkill]:
    first = [skill for name in _FIRST for skill in _named(registry, name)]
    start = [*first, *(skill for skill in registry if skill.core)]
    yield from first[:1]
    for name in reversed(loaded):
        yield from sorted(_named(registry, name), key=lambda skill: skill in start)
    yield from (skill for skill in start if local or not _needs_work_tree(skill))


def _needs_work_tree(skill: AnySkill) -> bool:
    return "repo_path" in skill.arguments.declared and not skill.arguments.may_name_github


def _tool(skill: AnySkill, window: int) -> Json:
    schema = skill.arguments.schema
    if window <= _SMALL_WINDOW:
        own = {k: v for k, v in schema["properties"].items() if k not in _COMMON_ARGUMENTS}
        schema = {**schema, "properties": own}
    return {"name": skill.name, "description": skill.description, "parameters": schema}


def _loader(registry: Registry, shown: list[AnySkill]) -> list[Json]:
    hidden = {
        toolset: names
        for toolset, skills in registry.toolsets.items()
        if (names := [skill.name for skill in skills if skill not in shown])
    }
    listing = " ".join(f"{toolset}: {', '.join(names)}." for toolset, names in hidden.items())
    name = {"type": "string"}
    parameters = {"type": "object", "properties": {"name": name}, "required": ["name"]}
    description = f"Get a skill, or a set of them, by name. {listing}"
    return (
        [{"name": LOADER, "description": description, "parameters": parameters}] if hidden else []
    )
