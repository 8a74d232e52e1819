"""The list of tools: its schemas and its annotations."""

import json

import jsonschema
import pytest

from tests.mcp import snapshot
from tests.mcp.clients import Wire

TOOLS = {tool["name"]: tool for tool in snapshot.current()}


def hints(name):
    return TOOLS[name]["annotations"]


def test_the_wire_matches_the_snapshot(repo):
    with Wire() as wire:
        listed = wire.ask("tools/list")
    assert listed["tools"] == json.loads(snapshot.FILE.read_bytes()), snapshot.__doc__


def test_schemas_are_valid_and_lean():
    for tool in TOOLS.values():
        assert tool["description"]
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
        for argument in tool["inputSchema"]["properties"].values():
            assert not {"title", "anyOf", "$ref"} & argument.keys()


def test_exactly_these_tools_change_things_and_these_can_destroy():
    changing = {name for name in TOOLS if not hints(name)["readOnlyHint"]}
    destroying = {name for name in changing if hints(name)["destructiveHint"]}
    assert destroying == {
        "delete_file",
        "edit_snippet",
        "git_merge",
        "git_pull",
        "git_push",
        "git_reset",
        "git_restore",
        "git_undo",
        "git_worktree_prune",
        "git_worktree_remove",
        "replace_text",
        "resolve_conflict",
        "run_checks",
        "save_pull_request",
        "write_file",
    }
    assert changing - destroying == {
        "comment_on_issue",
        "create_github_issue",
        "git_add",
        "git_commit",
        "git_fetch",
        "git_switch",
        "git_worktree_add",
        "move_file",
    }


@pytest.mark.parametrize(
    ("name", "reaches_out"),
    [
        ("git_push", True),
        ("get_github_issue", True),
        ("git_log", True),
        ("get_checks", True),
        ("save_pull_request", True),
        ("run_checks", True),
        ("git_commit", False),
        ("git_status", False),
    ],
)
def test_a_tool_that_may_reach_github_or_a_remote_says_so(name, reaches_out):
    assert hints(name)["openWorldHint"] is reaches_out
