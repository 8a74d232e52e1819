"""The plugin, the registry entry and the prompts say nothing that the code has left behind."""

import json
import re
from pathlib import Path

import pytest

from app import __version__
from tests.mcp import snapshot

ROOT = Path(__file__).resolve().parents[2]
PLUGIN = ROOT / "manifest" / "copilot-plugin"
STEPS = ROOT / "app" / "doors" / "mcp" / "steps"
RESULT_FIELDS = {"next_page", "total_chunks", "undo_id"}


def test_versions_follow_the_package():
    for path in (PLUGIN / "plugin.json", ROOT / "manifest" / "server.json"):
        assert json.loads(path.read_bytes())["version"] == __version__


def test_the_registry_entry_keeps_its_schemas_limits():
    entry = json.loads((ROOT / "manifest" / "server.json").read_bytes())
    assert re.fullmatch(r"[a-zA-Z0-9.-]+/[\w.-]+", entry["name"])
    assert len(entry["description"]) <= 100


def test_the_agent_skill_has_the_review_prompts_steps():
    _, front, body = (PLUGIN / "skills/review-branch/SKILL.md").read_text("utf-8").split("---\n", 2)
    assert front.startswith("name: review-branch\ndescription: ")
    assert body.strip() == (STEPS / "review_branch.md").read_text("utf-8").strip()


@pytest.mark.parametrize(
    "path", [*sorted(STEPS.iterdir()), PLUGIN / "agents/premerge.agent.md"], ids=lambda p: p.name
)
def test_instructions_name_only_real_tools_and_arguments(path):
    known = set(RESULT_FIELDS)
    for tool in snapshot.current():
        known |= {tool["name"], *tool["inputSchema"]["properties"]}
    named = set(re.findall(r"`([a-z]+_[a-z_]+)`", path.read_text("utf-8")))
    assert named
    assert named <= known
