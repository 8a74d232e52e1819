"""The tools as hosts see them. After changing a skill, run `python -m tests.mcp.snapshot`."""

import json
from pathlib import Path

from app.doors.mcp.server import tool_of
from skills.registry import Registry

FILE = Path(__file__).with_name("tools.json")


def current():
    tools = map(tool_of, Registry(plugins=False))
    return [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]


if __name__ == "__main__":
    FILE.write_text(json.dumps(current(), indent=2) + "\n", encoding="utf-8", newline="\n")
