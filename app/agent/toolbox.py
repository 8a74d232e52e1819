"""Which skills the model is shown: the core ones, and other toolsets when it asks."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, zip_longest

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


def check_toolset(registry: Registry, arguments: Json) -> str:
    name = arguments.get("name")
    if not isinstance(name, str) or name not in registry.toolsets:
        raise SkillError(f"{LOADER} takes a name, one of: {', '.join(registry.toolsets)}.")
    return name


@lru_cache(maxsize=256)
def offered(registry: Registry, loaded: tuple[str, ...], window: int) -> tuple[list[Json], int]:
    """The tools to send, and their cost. In a small window, the toolset loaded last wins."""
    share = _SHARE_ONCE_LOADED if loaded else _SHARE_OF_WINDOW
    room = window * share - cost(_loader(registry, []))
    shown = []
    for skill in dict.fromkeys(_by_priority(registry, loaded)):
        if (price := cost(_tool(skill, window))) <= room:
            shown.append(skill)
            room -= price
    tools = [*(_tool(skill, window) for skill in shown), *_loader(registry, shown)]
    return tools, cost(tools)


def _by_priority(registry: Registry, loaded: tuple[str, ...]) -> Iterator[AnySkill]:
    for name in reversed(loaded):
        yield from sorted(registry.toolsets.get(name, ()), key=lambda skill: skill.core)
    cores = ([skill for skill in skills if skill.core] for skills in registry.toolsets.values())
    yield from filter(None, chain.from_iterable(zip_longest(*cores)))  # each toolset in turn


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
    name = {"type": "string", "enum": list(hidden)}
    parameters = {"type": "object", "properties": {"name": name}, "required": ["name"]}
    description = f"Get more skills. {listing}"
    return (
        [{"name": LOADER, "description": description, "parameters": parameters}] if hidden else []
    )
