"""The plugin, the registry entry and the prompts say nothing that the code has left behind."""

import json
import re

import pytest

from app import __version__
from app.doors.cli.hook import SECONDS
from app.doors.mcp.prompts import PROMPTS
from tests.mcp import snapshot
from tests.plugin.files import AGENT, CHECKOUT, PLUGIN, agent_tools, procedures

TOOLS = {tool["name"]: tool for tool in snapshot.current()}
STEPS = {path.name: path.read_text("utf-8") for path in CHECKOUT.glob("app/doors/mcp/steps/*")}
INSTRUCTIONS = {**procedures(), **STEPS, "agent": AGENT.read_text("utf-8")}
RESULT_FIELDS = {
    *("next_page", "total", "total_chunks", "undo_id", "rules", "rules_ref"),
    *("blocking", "warnings", "not_checked", "coverage", "verified", "take", "text"),
}


def load(path):
    return json.loads((CHECKOUT / path).read_bytes())


def named(text):
    return set(re.findall(r"`([a-z_]+)`", text))


def test_versions_follow_the_package():
    [listed] = load(".github/plugin/marketplace.json")["plugins"]
    assert CHECKOUT / listed["source"] == PLUGIN
    for entry in (listed, load(PLUGIN / "plugin.json"), load("manifest/server.json")):
        assert entry["version"] == __version__


def test_the_registry_entry_keeps_its_schemas_limits():
    entry = load("manifest/server.json")
    assert re.fullmatch(r"[a-zA-Z0-9.-]+/[\w.-]+", entry["name"])
    assert len(entry["description"]) <= 100


def test_the_host_waits_longer_than_the_hook_does():
    hooks = load(PLUGIN / "hooks.json")["hooks"]
    for event, moment in [("userPromptSubmitted", "start"), ("agentStop", "stop")]:
        [entry] = hooks[event]
        assert entry["timeoutSec"] > SECONDS[moment]
        assert all(f"premerge hook {moment} " in entry[shell] for shell in ("bash", "powershell"))


@pytest.mark.parametrize("name", sorted(procedures()))
def test_each_skill_is_a_prompt_too_and_the_agent_can_follow_it(name):
    steps = procedures()[name]
    text = (PLUGIN / "skills" / name / "SKILL.md").read_text("utf-8")
    assert re.match(rf"---\nname: {name}\ndescription: [^:#\n]{{1,1024}}\n---\n", text)
    [prompt] = [prompt for prompt in PROMPTS if prompt.name == name.replace("-", "_")]
    assert prompt.steps().strip() == steps
    assert set(prompt.needs) <= named(steps)
    assert f"`{name}`" in INSTRUCTIONS["agent"]
    assert {f"premerge/{tool}" for tool in named(steps) & TOOLS.keys()} <= set(agent_tools())


def test_the_agent_has_only_real_tools():
    assert set(agent_tools()) <= {"skill", *(f"premerge/{name}" for name in TOOLS)}


@pytest.mark.parametrize("name", sorted(INSTRUCTIONS))
def test_instructions_name_only_real_tools_and_their_arguments(name):
    words = named(INSTRUCTIONS[name])
    tools = words & TOOLS.keys()
    assert tools
    arguments = {key for tool in tools for key in TOOLS[tool]["inputSchema"]["properties"]}
    assert words - tools - arguments - RESULT_FIELDS == set()
