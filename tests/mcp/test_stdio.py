import json
import signal

import pytest

from tests.mcp.clients import Wire
from tests.support.repos import GitRepo

NOISY = '''
import os
from skills.registry import skill

print("loading")

@skill()
async def shout(ctx) -> str:
    """Writes to standard output."""
    print("buffered")
    os.write(1, b"direct")
    return "shouted"
'''


def names(wire):
    return {tool["name"] for tool in wire.ask("tools/list")["tools"]}


def test_stdout_carries_nothing_but_the_protocol(repo, plugin, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    plugin(NOISY)
    with Wire() as wire:
        assert wire.call("shout") == "shouted"
        rest, errors = wire.communicate()
    assert (wire.returncode, rest) == (0, b"")
    assert all(word in errors for word in (b"loading", b"buffered", b"direct"))


def test_the_oldest_revision_bad_lines_and_odd_bytes(repo):
    repo.commit({"menu.txt": b"tea\n"})
    repo.write({"menu.txt": b"caf\xe9\n" + "čaj\u2028\n".encode()})
    with Wire(revision="2024-11-05") as wire:
        assert wire.greeting["protocolVersion"] == "2024-11-05"
        wire.write(b'{"jsonrpc": "2.0", "id": 7, "method": 5}')
        assert wire.read()["error"]["code"] == -32600
        assert "+čaj\u2028\n" in wire.call("git_diff")


def test_the_hosts_model_gets_no_secret(repo):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    repo.commit({"a.py": "x = 1\n"})
    repo.write({"a.py": f'TOKEN = "{token}"\n', ".env": "DB_PASSWORD=correct-horse\n"})
    with Wire() as wire:
        said = [
            wire.call("read_file", path="a.py"),
            wire.call("read_file", path=".env"),
            wire.call("read_file", path=token),
            wire.call("get_chunk", chunk_number=1),
            wire.call("search_code", pattern="="),
        ]
    for text in said:
        assert "[masked:" in text
        assert token not in text
        assert "correct-horse" not in text


def test_a_host_that_gave_up_on_discovery_may_still_shake_hands(repo):
    """As Copilot CLI does, when the start takes over ten seconds."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    probe = {
        "jsonrpc": "2.0",
        "id": "probe",
        "method": "server/discover",
        "params": {"_meta": meta},
    }
    with Wire(before=probe) as wire:
        assert wire.greeting["protocolVersion"] == "2025-06-18"
        assert json.loads(wire.call("git_status"))["is_clean"]


def test_read_only_removes_the_other_skills(repo):
    repo.write({"a.txt": "one\n"})
    with Wire("--read-only") as wire:
        tools = wire.ask("tools/list")["tools"]
        assert {tool["annotations"].get("readOnlyHint") for tool in tools} == {True}
        assert "There is no skill 'run_checks'" in wire.call("run_checks")
        assert "There is no skill 'git_add'" in wire.call("git_add", path="a.txt")
        assert wire.communicate() == (b"", b"")
    assert repo.git("status", "--short") == "?? a.txt"


def test_toolsets_narrow_the_tools_and_the_prompts(repo):
    with Wire("--toolsets", "diff, changes") as wire:
        assert {"get_chunk", "change_map"} <= names(wire)
        assert not {"git_status", "read_file", "edit_snippet"} & names(wire)
        prompts = wire.ask("prompts/list")["prompts"]
        assert [prompt["name"] for prompt in prompts] == ["check_merge", "review_branch"]


def test_an_unknown_toolset_stops_the_start(repo, premerge):
    done = premerge("mcp", "--toolsets", "git,dif", input="")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("There is no toolset 'dif'. Choose from: git, ")


def test_outside_a_repository_it_reaches_those_below(repo):
    with Wire(cwd=repo.path.parent) as wire:
        assert "Pass repo_path as one of: repo" in wire.call("git_status")
        assert json.loads(wire.call("git_status", repo_path="repo"))["is_clean"]


def test_a_root_replaces_the_working_directory(repo, tmp_path):
    GitRepo.init(tmp_path / "other").write({"b.txt": "b\n"})
    with Wire("--root", tmp_path / "other") as wire:
        assert json.loads(wire.call("git_status"))["status"] == ["?? b.txt"]
        assert f"--root {repo.path}" in wire.call("git_status", repo_path=str(repo.path))


def test_a_plain_source_remembers_its_settings(repo):
    repo.commit({"a.txt": "a\n", "b.txt": "b\n"})
    repo.write({"a.txt": "one\n", "b.txt": "two\n"})
    with Wire() as wire:
        wire.call("load_diff", source="worktree", exclude_patterns="a.txt")
        chunk = wire.call("get_chunk", source="worktree", chunk_number=1)
    assert "+two" in chunk
    assert "+one" not in chunk


@pytest.mark.parametrize("number", [None, signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_ending_the_server_leaves_no_git_behind(repo, hook, number):
    with Wire() as wire:
        commit = {"name": "git_commit", "arguments": {"message": "Wait", "all": True}}
        wire.send("tools/call", commit, id=1)
        hook.started()
        if number:
            wire.send_signal(number)
        else:
            wire.stdin.close()
        assert wire.wait(15) == -(number or 0)
    hook.stopped()
