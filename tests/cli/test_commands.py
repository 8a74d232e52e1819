import json
import os
import pty
import resource
import subprocess
import sys

import psutil
import pytest

from app import __version__
from tests.support.http import Response
from tests.support.model_server import calls, says
from tests.support.serving import PREMERGE


def test_version_and_help_import_nothing_heavy(premerge):
    assert premerge("--version").stdout == f"premerge {__version__}\n"
    listing = "import sys, app.doors.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert not {"asyncio", "pydantic", "git", "httpx", "rich", "fastapi"} & set(loaded)


def test_call(repo, premerge):
    repo.commit({"a.txt": "a\n"}, "Añadir")
    done = premerge("call", "git_log", "-", input='{"maxCount": 1}')
    assert json.loads(done.stdout)["commits"][0]["message_title"] == "Añadir"
    for args, message in [(["nope"], "no skill"), (["git_log", "{"], "not valid JSON")]:
        failed = premerge("call", *args)
        assert (failed.returncode, failed.stdout, message in failed.stderr) == (1, "", True)


def test_a_pipe_gets_the_answer_alone(repo, model, premerge):
    model.will(calls(git_status={}), says("**Clean**", "\x1b[2J."))
    done = premerge("ask", "Anything", "uncommitted?")
    assert (done.returncode, done.stdout) == (0, "**Clean**\ufffd[2J.\n")
    assert "git_status" in done.stderr
    assert premerge("ask", "The script has run out").returncode == 1


@pytest.mark.parametrize(("answer", "staged"), [("y\n", "a.txt"), ("n\n", ""), ("", "")])
def test_confirmations(repo, model, premerge, answer, staged):
    repo.write({"a.txt": "a\n"})
    model.will(calls(git_add={"path": "a.txt"}), "Done.")
    done = premerge("ask", "Stage it", input=answer)
    assert "[y/N]" in done.stderr
    assert repo.git("ls-files") == staged


def test_chat_remembers(repo, model, premerge):
    model.will("First.", "Second.")
    assert premerge("chat", input="One\nTwo\n").stdout == "First.\nSecond.\n"
    assert [m["content"] for m in model.bodies[1]["messages"][1:]] == ["One", "First.", "Two"]


def test_a_terminal_gets_rendered_markdown(repo, model, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    model.will(says("A **bold** List<T>.\n\n", "```py\nx = 1\n", "\ny = 2\n```\n", "\nEnd"))
    ours, theirs = pty.openpty()
    with (
        subprocess.Popen([PREMERGE, "ask", "Hi"], stdout=theirs),
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # how a terminal says that it closed
            while True:
                shown += screen.read(4096)
    assert b"\x1b[1mbold" in shown
    assert b"List<T>" in shown
    assert b"End" in shown
    assert b"```" not in shown


def test_doctor_says_how_to_mend(repo, model, github, premerge, monkeypatch):
    monkeypatch.delenv("PREMERGE_MODEL_CONTEXT")
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    model.will("ok")
    done = premerge("doctor")
    assert done.returncode == 1
    assert "4,096 tokens, assumed" in done.stdout
    assert "Check GITHUB_TOKEN" in done.stdout


def test_serve_names_a_busy_port(repo, model, premerge):
    done = premerge("serve", "--port", model.server_port)
    assert (done.returncode, "--port" in done.stderr) == (1, True)


def test_pipes_are_utf8_and_a_local_model_skips_the_proxy(
    repo, model, premerge, monkeypatch, refusing_url
):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    monkeypatch.setenv("HTTP_PROXY", refusing_url)
    model.will(lambda body: body["messages"][-1]["content"])
    assert premerge("chat", input="größe 日本\n").stdout == "größe 日本\n"


def test_doctor_accepts_the_token_of_github_actions(repo, github, premerge, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "of-an-app")
    github.interruptions.append(
        Response(403, {"message": "Resource not accessible by integration"})
    )
    assert premerge("doctor").returncode == 0


def test_serve_raises_a_low_limit_on_open_files(repo, serve):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
    try:
        server = serve()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert psutil.Process(server.process.pid).rlimit(resource.RLIMIT_NOFILE)[0] >= 1024


def test_mcp_over_http_reaches_the_repositories_below(repo, serve):
    call = {"name": "git_status", "arguments": {"repo_path": "repo"}}
    answer = serve(cwd=repo.path.parent).http.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        headers={"Accept": "application/json, text/event-stream"},
    )
    assert "is_clean" in answer.text


def test_a_project_with_our_package_names_on_the_import_path(repo, premerge, monkeypatch):
    names = ("app/__init__.py", "skills/__init__.py", "typer.py", "pickle.py")
    repo.commit(dict.fromkeys(names, "raise SystemExit(9)\n"))
    repo.commit({"a.py": "wanted = 1\n"})
    monkeypatch.setenv("PYTHONPATH", ".")
    done = premerge("call", "search_diff", '{"pattern": "want.d"}')  # a regex starts a worker
    assert json.loads(done.stdout)["total"] == 1


def test_doctor_names_a_misspelt_setting(repo, github, premerge, monkeypatch):
    monkeypatch.setenv("PREMERGE_REVIEW_BUDGT", "5")
    assert "Did you mean 'PREMERGE_REVIEW_BUDGET'" in premerge("doctor").stdout
