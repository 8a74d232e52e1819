"""`premerge hook`, given the events that Copilot sends."""

import io
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from app.doors.cli import hook as command
from tests.plugin.files import PLUGIN
from tests.support.serving import PREMERGE

SHOP = {"cart.py": "def total(items):\n    return 0\n", "pay.py": "from cart import total\n"}
RENAMED = {"cart.py": "def amount(items):\n    return 0\n"}


@pytest.fixture
def send(repo, monkeypatch, capsys):
    """`send("stop")` gives what the hook printed, or None."""
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    repo.commit(SHOP)

    def run(moment, **more):
        event = {"sessionId": "one", "cwd": str(repo.path), **more}
        monkeypatch.setattr("sys.stdin", io.StringIO(json.dumps(event)))
        monkeypatch.delenv("GIT_COMMITTER_DATE", raising=False)  # later commits are the agent's
        command.hook(moment)
        return json.loads(capsys.readouterr().out or "null")

    return run


def places(answer):
    assert answer["decision"] == "block"
    return [line[2:].split(": ")[0] for line in answer["reason"].splitlines() if line[0] == "-"]


@pytest.mark.parametrize("keep", ["write", "commit"])
def test_it_names_what_the_turn_broke_and_nothing_older(send, repo, keep):
    repo.write({"old.py": "from cart import never_there\n"})
    assert send("start") is None
    getattr(repo, keep)({**RENAMED, "old.py": "# moved down\nfrom cart import never_there\n"})
    status = repo.git("status", "--porcelain")
    assert places(send("stop")) == ["pay.py:1"]
    assert repo.git("status", "--porcelain") == status


def test_it_sends_the_agent_back_only_once(send, repo):
    send("start")
    repo.write(RENAMED)
    assert places(send("stop")) == ["pay.py:1"]
    assert send("stop") is None
    repo.write({"pay.py": "def broken(:\n"})
    assert send("stop", stop_hook_active=True) is None


def test_what_the_user_broke_between_turns_is_not_the_agents(send, repo):
    send("start")
    repo.write(RENAMED)  # the turn was cancelled, so there was no stop
    send("start")
    repo.write({"new.py": "x = 1\n"})
    assert send("stop") is None


def test_a_branch_that_was_broken_already_is_not_the_agents(send, repo):
    repo.branch("theirs")
    repo.commit(RENAMED)
    repo.git("switch", "-q", "main")
    send("start")
    repo.git("switch", "-q", "theirs")
    repo.commit({"new.py": "from cart import typo\n"})
    assert places(send("stop")) == ["new.py:1"]


def test_a_merge_answers_for_what_only_it_breaks_but_may_stop_at_a_conflict(send, repo):
    repo.branch("mine")
    repo.commit({"bill.py": "from cart import total\n", "notes.txt": "mine\n"})
    repo.git("switch", "-q", "main")
    repo.commit({**RENAMED, "notes.txt": "theirs\n"})
    repo.git("switch", "-q", "mine")
    send("start")
    repo.git("merge", "main", check=False)
    assert places(send("stop")) == ["bill.py:1"]


def test_a_language_with_no_checker_is_checked_by_name(send, repo):
    repo.write({"cart.rb": "def grand_total(x)\n  x\nend\n", "pay.rb": "puts grand_total(1)\n"})
    send("start")
    repo.write({"cart.rb": "def amount(x)\n  x\nend\n"})
    answer = send("stop")
    assert places(answer) == ["pay.rb:1"]
    assert "not certain" in answer["reason"]


def test_a_secret_is_named_and_not_repeated(send, repo):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    send("start")
    repo.write({"settings.py": f'TOKEN = "{token}"\n'})
    answer = send("stop")
    assert places(answer) == ["settings.py:1"]
    assert token not in answer["reason"]


def test_a_turn_may_pass_midnight(send, repo, monkeypatch):
    repo.write({"new.py": "x = 1\n"})
    send("start")
    tomorrow = time.time() + 86_400
    monkeypatch.setattr("time.time", lambda: tomorrow)
    repo.write(RENAMED)
    assert places(send("stop")) == ["pay.py:1"]


@pytest.mark.parametrize("other", [{"sessionId": "two"}, {"parentAgentId": "one"}])
def test_another_session_and_a_subagent_leave_the_turn_alone(send, repo, other):
    send("start")
    repo.write(RENAMED)
    assert [send("start", **other), send("stop", **other)] == [None, None]
    assert places(send("stop")) == ["pay.py:1"]


def test_turned_off_or_outside_a_repository_it_does_nothing(send, repo, home, monkeypatch):
    assert send("start", cwd=str(repo.path.parent)) is None
    monkeypatch.setenv("PREMERGE_STOP_CHECK", "off")
    send("start")
    repo.write(RENAMED)
    assert send("stop") is None
    assert list(home.iterdir()) == []


def test_with_nothing_changed_nothing_is_checked(send, monkeypatch):
    monkeypatch.delattr(command, "_check")
    assert [send("start"), send("stop")] == [None, None]


def test_too_slow_once_it_is_off_for_the_session(send, monkeypatch):
    monkeypatch.setitem(command.SECONDS, "start", 0)
    assert "off for this session" in send("start")["message"]
    assert send("start") is None


def test_its_own_failure_is_told_and_never_blocks(send, repo):
    send("start")
    (repo.path / ".git" / "index").write_text("damaged")
    answer = send("stop")
    assert answer.keys() == {"type", "message"}
    assert "could not check" in answer["message"]


@pytest.mark.parametrize(
    ("installed", "event", "said"),
    [(True, "{}", "could not check"), (True, "", "could not check"), (False, "", "pipx install")],
)
def test_the_plugins_command_never_fails(installed, event, said):
    [entry] = json.loads((PLUGIN / "hooks.json").read_bytes())["hooks"]["userPromptSubmitted"]
    path = f"{Path(PREMERGE).parent}{os.pathsep}{os.defpath}" if installed else os.defpath
    env = {**os.environ, "PATH": path, "PLUGIN_ROOT": str(PLUGIN)}
    printed = subprocess.check_output(["sh", "-c", entry["bash"]], input=event, env=env, text=True)
    assert said in json.loads(printed.splitlines()[0])["message"]
