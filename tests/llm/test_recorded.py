"""Streams recorded from Ollama 0.24.0 and llama-server 9222, running SmolLM2-1.7B-Instruct."""

import json
from pathlib import Path

import pytest

from skills.core.model import ModelError
from tests.support.http import Response
from tests.support.model_server import stream

pytestmark = pytest.mark.anyio
STREAMS = Path(__file__).with_name("streams")
servers = pytest.mark.parametrize("server", ["ollama", "llamacpp"])


def recorded(name, size=7):
    """In pieces that ignore the events' boundaries."""
    data = (STREAMS / f"{name}.sse").read_bytes()
    return stream(*(data[start : start + size] for start in range(0, len(data), size)))


@servers
async def test_one_call(ask, server):
    reply = await ask(recorded(f"{server}-one-tool-call"))
    issue = {"owner": "acme", "repo": "widgets", "issue_number": 42}
    assert [(call.name, call.parsed()) for call in reply.calls] == [("get_github_issue", issue)]


@servers
async def test_parallel_calls(ask, server):
    reply = await ask(recorded(f"{server}-parallel-tool-calls"))
    assert [call.parsed() for call in reply.calls] == [{"n": 1}, {"n": 2}]
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (704, 48)


@servers
@pytest.mark.parametrize("name", ["plain-answer", "answer-after-tool"])
async def test_text(ask, heard, server, name):
    lines = (STREAMS / f"{server}-{name}.sse").read_text().splitlines()
    chunks = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
    said = "".join(c["delta"].get("content") or "" for chunk in chunks for c in chunk["choices"])
    reply = await ask(recorded(f"{server}-{name}"))
    assert len(said) > 50
    assert reply.text == "".join(heard) == said


async def test_ollamas_silent_truncation_is_noticed(ask):
    with pytest.raises(ModelError, match="cut the prompt to 512 tokens"):
        await ask(recorded("ollama-context-overflow"), text="word " * 2000)


async def test_llama_servers_overflow_names_the_setting(ask, model):
    refusal = Response(400, (STREAMS / "llamacpp-context-overflow.json").read_bytes())
    with pytest.raises(ModelError, match="Set PREMERGE_MODEL_CONTEXT to 4096"):
        await ask(refusal)
    assert len(model.requests) == 1
