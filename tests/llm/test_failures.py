import time

import pytest

from skills.core.model import ModelError
from tests.support.http import Response
from tests.support.model_server import EVENT_STREAM, delta, event, stream

pytestmark = pytest.mark.anyio


def resets_after(*events):
    def body():
        yield from map(event, events)
        time.sleep(0.05)
        raise ConnectionError

    return Response(200, body(), EVENT_STREAM)


@pytest.mark.parametrize(
    "first",
    [
        lambda: Response(0),
        lambda: Response(503, b"busy"),
        lambda: Response(429, {}, {"Retry-After": "Thu, 01 Jan 1970 00:00:00 GMT"}),
        lambda: resets_after(delta(role="assistant")),
        lambda: stream({"error": {"code": 502, "message": "upstream"}}),
    ],
)
async def test_passing_faults_are_retried_before_output(ask, heard, first):
    await ask(first(), "Hi")
    assert heard == ["Hi"]


async def test_retry_after_is_obeyed(ask):
    started = time.monotonic()
    await ask(Response(429, {}, {"Retry-After": "0.3"}), "Hi")
    assert time.monotonic() - started >= 0.3


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Response(429, {"error": "slow down"}, {"Retry-After": "600"}), "Try again in 600 s"),
        (Response(429, {"error": {"code": "insufficient_quota"}}), "insufficient_quota"),
        (Response(401, {"error": "no"}), "PREMERGE_MODEL_KEY"),
        (Response(200, b"<html>", {"Content-Type": "text/html"}), "unreadable"),
    ],
)
async def test_lasting_faults_are_not_retried(ask, model, reply, message):
    with pytest.raises(ModelError, match=message):
        await ask(reply)
    assert len(model.requests) == 1


async def test_retries_end(ask, model):
    model.otherwise = Response(500, {"error": "broken"})
    with pytest.raises(ModelError, match="broken"):
        await ask()
    assert len(model.requests) == 4


@pytest.mark.parametrize(
    "reply",
    [
        lambda half: resets_after(half),
        lambda half: stream(half),
        lambda half: stream(half, {"error": {"code": 502, "message": "upstream"}}, "[DONE]"),
        lambda half: stream(half, "{rubbish", "[DONE]"),
        lambda half: stream(half, [1], "[DONE]"),
        lambda half: stream(half, delta("length"), "[DONE]"),
        lambda half: stream(half, delta("MAX_TOKENS"), "[DONE]"),
        lambda half: stream(half, delta("insufficient_system_resource"), "[DONE]"),
        lambda half: stream(half, delta("content_filter"), "[DONE]"),
    ],
)
async def test_half_an_answer_is_neither_repeated_nor_called_whole(ask, model, heard, reply):
    with pytest.raises(ModelError, match="incomplete"):
        await ask(reply(delta(content="Half")), "Again")
    assert (heard, len(model.requests)) == (["Half"], 1)


async def test_a_call_cut_by_the_length_limit_is_not_run(ask):
    half = delta(tool_calls=[{"index": 0, "id": "x", "function": {"name": "a", "arguments": "{"}}])
    with pytest.raises(ModelError, match="length limit"):
        await ask(stream(half, delta("length"), "[DONE]"))


async def test_comments_do_not_keep_a_stream_alive_for_ever(ask, model, runtime):
    runtime.model.silence_seconds = 0.1
    with pytest.raises(ModelError, match=r"sent nothing for 0\.1 s"):
        await ask(model.hangs())


async def test_an_empty_answer_is_an_error(ask):
    with pytest.raises(ModelError, match="empty answer"):
        await ask(stream(delta("stop"), "[DONE]"))


async def test_an_echoed_key_is_hidden(ask, runtime):
    runtime.model.key = "hunter2-key"
    with pytest.raises(ModelError, match=r"Wrong key: \*\*\*\."):
        await ask(Response(401, {"error": {"message": "Wrong key: hunter2-key"}}))


async def test_a_runaway_tool_call_is_stopped(ask):
    more = delta(tool_calls=[{"index": 0, "function": {"arguments": "x" * 100_000}}])
    with pytest.raises(ModelError, match="over 1,000,000 characters"):
        await ask(stream(*[more] * 11, "[DONE]"))
