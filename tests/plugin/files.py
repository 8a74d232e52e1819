"""What the plugin's files say."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PLUGIN = CHECKOUT / "manifest" / "copilot-plugin"
AGENT = PLUGIN / "agents" / "premerge.agent.md"


def procedures():
    """Each skill's steps, by its name."""
    texts = {path.parent.name: path.read_text("utf-8") for path in PLUGIN.glob("skills/*/SKILL.md")}
    return {name: text.split("---\n", 2)[2].strip() for name, text in texts.items()}


def agent_tools():
    return re.findall(r"(?m)^  - (\S+)$", AGENT.read_text("utf-8"))
