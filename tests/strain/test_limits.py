"""Input past a stated limit gets a quick refusal that names it, under a cap on memory and time."""

import json
import subprocess
import sys

import pytest

from app.agent.conversation import Conversation
from app.agent.events import Question
from app.agent.turn import Agent
from app.doors.copilot.request import read_request
from tests.support.model_server import calls
from tests.support.serving import PREMERGE, user

EDIT = {"file_path": "huge", "edit_snippet": "x"}


@pytest.mark.skipif(sys.platform != "linux", reason="The caps are those of Linux.")
@pytest.mark.parametrize(
    ("skill", "arguments", "refusal"),
    [
        ("list_chunks", {"source": "./huge"}, "512 MiB"),
        ("list_chunks", {"source": "/dev/zero"}, "not a file"),
        ("read_file", {"path": "huge"}, "over the limit"),
        ("read_file", {"path": "a/" * 50_000}, "4,096 characters"),
        ("edit_snippet", EDIT, "5 MB"),
        ("edit_snippet", {"original_code": "x\n" * 3_000_000, "edit_snippet": "x"}, "5 MB"),
    ],
    ids=range(6),
)
def test_too_large(repo, skill, arguments, refusal):
    with (repo.path / "huge").open("wb") as file:
        file.truncate(8 << 30)
    capped = ["sh", "-c", 'ulimit -d 400000; ulimit -t 5; exec "$@"', "sh", PREMERGE]
    done = subprocess.run(
        [*capped, "call", skill, "-"], input=json.dumps(arguments), capture_output=True, text=True
    )
    assert (done.returncode, refusal in done.stderr) == (1, True), done.stderr[:500]


def test_bodies_of_very_many_values(repo, model, serve):
    server = serve()
    for path in ("/api/copilot", "/api/skills/git_status", "/mcp"):
        refused = server.http.post(path, content=b'{"messages":[' + b"{}," * 600_000 + b"{}]}")
        assert (refused.status_code, "500,000 JSON values" in refused.text) == (413, True)
    model.otherwise = "Read."
    table = {"type": "client.file", "id": "a.csv", "data": {"content": '"a",' * 600_000}}
    assert server.chat(user("Look", copilot_references=[table])).text == "Read."


def test_the_model_is_told_what_a_very_long_request_lost():
    files = [{"type": "client.file", "id": number} for number in range(2500)]
    talk = [user("Hi"), {"role": "assistant", "content": "Hello"}] * 1500
    body = json.dumps({"messages": [*talk, user("Now", copilot_references=files)]})
    sent = Conversation.of(read_request(body.encode()).question).fit("", 128_000)
    assert "1,000 earlier messages" in sent[0]["content"]
    assert "500 earlier attachments were dropped" in sent[-1]["content"]
    assert "The open file 2499" in sent[-1]["content"]


@pytest.mark.anyio
async def test_a_model_that_asks_for_skills_without_end(model, runtime, ctx):
    model.will(calls(*[("git_status", {})] * 101))
    turn = Agent(ctx, runtime.registry, runtime.model).turn(Question("Hi"))
    (failure,) = [event async for event in turn.events()]
    assert "101 skills at once" in failure.message
