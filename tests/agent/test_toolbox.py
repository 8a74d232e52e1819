"""What the tools cost, and which of them a chat starts with."""

import re

import pytest

from app.agent import toolbox
from app.agent.prompt import system_prompt
from skills.core.paging import estimate_tokens, to_json
from skills.registry import Registry
from tests.mcp import snapshot

REGISTRY = Registry(plugins=False)
SKILLS = {skill.name for skill in REGISTRY}


def names(window, *loaded, local=True):
    tools, cost = toolbox.offered(REGISTRY, loaded, window, local)
    assert cost < window * 0.45
    return {tool["name"] for tool in tools}


def test_all_tools_together_cost_at_most_6000_tokens():
    assert estimate_tokens(len(to_json({"tools": snapshot.current()}))) <= 6000


def test_a_small_window_can_read_change_and_check():
    assert "read_file" in names(2048)
    assert {"read_file", "search_code", "replace_text", "run_checks", "check_merge"} <= names(4096)


@pytest.mark.parametrize("window", [2048, 4096])
def test_any_skill_can_be_loaded_and_read_file_stays(window):
    for name in SKILLS:
        loaded, _ = toolbox.load(REGISTRY, {"name": name}, ["git"])
        assert {name, "read_file"} <= names(window, *loaded)


@pytest.mark.anyio
async def test_the_prompt_names_only_skills_that_the_caller_starts_with(runtime):
    async def named(ctx):
        return SKILLS.intersection(re.findall(r"\w+", await system_prompt(ctx)))

    assert {"run_checks", "check_merge"} <= await named(runtime.owner()) <= names(32_000)
    assert await named(runtime.remote("token", "acme/widgets")) == set()
    assert not {"run_checks", "git_commit"} & names(32_000, local=False)
