"""Signals, clients that leave or dawdle, and writers that meet: no process or lock is left."""

import asyncio
import json
import signal
import socket
import subprocess

import httpx
import pytest
from fastapi import HTTPException, Request

from app.doors.http import body
from tests.support.hooks import wait_for
from tests.support.model_server import calls, says
from tests.support.serving import PREMERGE, TOKEN, user, verdict

COMMIT = {"message": "Two", "all": True}
MCP_COMMIT = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "git_commit", "arguments": COMMIT},
}


def posted(server, path, value):
    """An open connection on which a request has been sent and nothing read."""
    url, content = httpx.URL(server.url), json.dumps(value)
    connection = socket.create_connection((url.host, url.port))
    connection.sendall(
        f"POST {path} HTTP/1.1\r\nHost: {url.host}\r\nAuthorization: Bearer {TOKEN}\r\n"
        "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
        f"Content-Length: {len(content)}\r\n\r\n{content}".encode()
    )
    return connection


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("command", ["call", pytest.param("ask", marks=pytest.mark.peer)])
def test_a_signal_in_the_middle_of_a_commit(hook, model, command, name):
    model.will(calls(git_commit=COMMIT))
    words = {"call": ["git_commit", json.dumps(COMMIT)], "ask": ["Commit"]}[command]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([PREMERGE, command, *words], **pipes) as process:
        process.stdin.write(b"y\n")
        process.stdin.flush()
        hook.started()
        process.send_signal(number := getattr(signal, name))
        assert b"Traceback" not in process.communicate(timeout=20)[1]
    assert process.returncode in (128 + number, -number)
    hook.stopped()


def test_a_client_that_leaves_takes_its_commit_with_it(hook, model, serve):
    server = serve()
    model.will(calls(git_commit=COMMIT))
    for path, value in [
        ("/api/copilot", {"messages": [verdict(server.chat("Commit"))]}),
        ("/api/skills/git_commit", COMMIT),
        ("/mcp", MCP_COMMIT),
    ]:
        with posted(server, path, value):
            hook.started()
        hook.stopped()
    assert "Traceback" not in server.log


@pytest.mark.peer
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("path", "value"), [("/api/skills/git_commit", COMMIT), ("/mcp", MCP_COMMIT)]
)
def test_a_server_that_is_stopped_in_the_middle_of_a_commit(hook, serve, path, value, workers):
    server = serve("--workers", workers)
    with posted(server, path, value):
        hook.started()
        server.process.terminate()
        server.process.wait(15)
    hook.stopped()


@pytest.mark.peer
def test_a_client_that_reads_nothing_holds_up_no_one(repo, model, serve):
    server = serve()
    model.will(says(*["word " * 20_000] * 100), "Quick.")
    with posted(server, "/api/copilot", {"messages": [user("Talk")]}):
        wait_for(lambda: '"event":"model"' in server.log, 60)
        assert server.chat("Hi").text == "Quick."
        server.process.terminate()
        server.process.wait(15)


@pytest.mark.anyio
async def test_a_body_that_never_arrives(monkeypatch):
    monkeypatch.setattr(body, "BODY_SECONDS", 0.01)
    with pytest.raises(HTTPException, match="408"):
        await body.read_body(Request({"type": "http", "headers": []}, asyncio.Event().wait), 10)


@pytest.mark.peer
def test_writers_in_several_processes_take_turns(repo):
    names = [f"{number}.txt" for number in range(4)]
    repo.commit()
    repo.write(dict.fromkeys(names, "x"))
    writers = [
        subprocess.Popen([PREMERGE, "call", "git_add", json.dumps({"path": name})])
        for name in names
    ]
    assert [writer.wait(60) for writer in writers] == [0] * len(names)
    assert repo.git("diff", "--cached", "--name-only").split() == names
