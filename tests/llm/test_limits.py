"""Rate limits, silence, windows, and prompts that a server cuts."""

import asyncio
import json
import time
from pathlib import Path

import pytest

from app.llm.base import was_cut
from app.llm.refusals import Refusal
from app.llm.stream import Pace
from app.runtime import Runtime
from app.settings import load_settings
from skills.core.model import ModelError, PromptTooLong
from tests.support.http import Response
from tests.support.model_server import EVENT_STREAM, delta, event, stream

pytestmark = pytest.mark.anyio

HELLO = [{"role": "user", "content": "Hello"}]
CODE = Path(asyncio.base_events.__file__).read_text("utf-8")


def counted(tokens, text="Hi", **more):
    usage = {"choices": [], "usage": {"prompt_tokens": tokens, "completion_tokens": 1, **more}}
    return stream(delta(content=text), delta("stop"), usage, "[DONE]")


@pytest.mark.parametrize(
    ("headers", "error", "seconds"),
    [
        ({"retry-after": "45"}, {}, 45),
        ({"retry-after-ms": "1500", "retry-after": "2"}, {}, 1.5),
        ({}, {"details": [{"@type": "google.rpc.RetryInfo", "retryDelay": "37s"}]}, 37),
        ({}, {"message": "Please retry after 58 seconds."}, 58),
        ({}, {"message": "Please try again in 250ms."}, 0.25),
        ({"retry-after": "soon"}, {"message": "Slow down"}, None),
    ],
)
def test_the_wait_is_found_wherever_it_is_given(headers, error, seconds):
    assert Refusal([{"error": error}], 429, headers).retry_after == seconds


@pytest.mark.parametrize("headers", [{"Retry-After": "0.4"}, {}])
async def test_all_calls_wait_out_one_rate_limit_together(model, runtime, headers):
    refused = []

    def answer(_):
        if refused and time.monotonic() > refused[0] + 0.4:
            return "Hi"
        refused.append(time.monotonic())
        return Response(429, {"error": "slow down"}, headers)

    async def worker(late):
        await asyncio.sleep(late)
        return [(await runtime.model.complete(HELLO)).text for _ in range(3)]

    model.otherwise = answer
    assert await asyncio.gather(*(worker(n / 30) for n in range(8))) == [["Hi"] * 3] * 8
    if headers:
        assert len(refused) <= 8


async def test_a_call_that_comes_during_the_wait_is_not_sent(model, runtime):
    model.will(Response(429, {}, {"Retry-After": "1"}), "Hi", "Hi")
    first, started = asyncio.create_task(runtime.model.complete(HELLO)), time.monotonic()
    while not runtime.model._limit._waits:
        await asyncio.sleep(0.01)
    await runtime.model.complete(HELLO)
    assert time.monotonic() - started >= 1
    await first


async def test_a_limit_that_never_lifts_is_waited_for_once(ask, model):
    model.otherwise = Response(429, {"error": "slow down"})
    for requests in (7, 8):
        with pytest.raises(ModelError) as caught:
            await ask()
        assert (len(model.requests), caught.value.passing) == (requests, True)


async def test_a_model_may_think_for_long_behind_comments(ask, runtime):
    def thinking():
        for _ in range(25):
            time.sleep(0.05)
            yield b": OPENROUTER PROCESSING\n\n"
        yield from map(event, [delta(content="Hi"), "[DONE]"])

    assert runtime.model.silence_seconds >= 600
    runtime.model.silence_seconds = 0.6
    assert (await ask(Response(200, thinking(), EVENT_STREAM))).text == "Hi"


async def test_a_server_leaves_the_socket_unread_between_batches(repo, model, monkeypatch):
    def slowly():
        for n in range(30):
            yield event(delta(content=f"{n} "))
            time.sleep(0.01)
        yield event("[DONE]")

    async def watched(self, source):
        pausing = asyncio.create_task(pause(self, source))
        await asyncio.sleep(0)
        reading.append(bool(source.connection) and source.connection.transport.is_reading())
        await pausing

    pause, reading = Pace.pause, []
    monkeypatch.setattr(Pace, "pause", watched)
    model.otherwise = lambda _: Response(200, slowly(), EVENT_STREAM)
    async with Runtime(load_settings(), serving=True) as runtime:
        for _ in range(2):
            assert (await runtime.model.complete(HELLO)).text.split() == [*map(str, range(30))]
    assert set(reading) == {False}


@pytest.mark.parametrize("read", [1026, 2050, 3002, 4096, 8194])
async def test_a_cut_prompt_is_an_error_and_shrinks_the_window(ask, runtime, read):
    with pytest.raises(PromptTooLong, match=f"cut the prompt to {read} tokens"):
        await ask(counted(read), text=CODE)
    assert runtime.model.window == read


@pytest.mark.parametrize(
    ("text", "read"),
    [(CODE, len(CODE) // 5), (" " * 90_000, 2048), ("=" * 90_000, 1500), (CODE, 10)],
    ids=["a thrifty tokenizer", "spaces", "one sign", "a count that is no count"],
)
def test_few_tokens_alone_do_not_prove_a_cut(text, read):
    assert not was_cut([{"content": text}], read, 128_000)


async def test_cached_tokens_that_are_counted_apart_were_read(ask):
    reply = await ask(counted(600, cache_read_input_tokens=17_000), text=CODE)
    assert reply.usage.input_tokens == 17_600


async def test_a_refusal_that_names_the_window_shrinks_it(ask, runtime):
    said = "This model's maximum context length is 8192 tokens. However, you requested 9000."
    with pytest.raises(PromptTooLong):
        await ask(Response(400, {"error": {"message": said}}))
    assert runtime.model.window == 8192


def test_a_review_that_the_server_cuts_is_neither_complete_nor_cached(repo, model, premerge):
    def halves(body):
        tokens = len(json.dumps(body["messages"])) // 4
        whole.extend([] if tokens > 4096 else [json.dumps(body)])
        return counted(2050 if tokens > 4096 else tokens, '{"findings": []}')

    repo.commit()
    repo.write({"rates.py": "".join(f"RATE_{n} = rate({n}, 'north')\n" for n in range(900))})
    model.otherwise, whole = halves, []
    for _ in range(2):
        headline = json.loads(premerge("review", "--format", "json").stdout)["headline"]
        all_read = all(f"RATE_{n} " in "".join(whole) for n in range(900))
        assert headline.startswith("Complete") == all_read


@pytest.fixture
def unmeasured(model, monkeypatch):
    monkeypatch.delenv("PREMERGE_MODEL_CONTEXT")


def listing(**fields):
    return {"data": [{"id": "another", "max_model_len": 999}, {"id": "scripted", **fields}]}


WINDOWS = {
    "vLLM": {"/v1/models": listing(max_model_len=40_000)},
    "OpenRouter": {
        "/v1/models": listing(context_length=90_000, top_provider={"context_length": 40_000})
    },
    "llama.cpp": {
        "/v1/models": listing(meta={"n_ctx_train": 90_000}),
        "/props": {"default_generation_settings": {"n_ctx": 40_000}},
    },
    "LiteLLM": {
        "/model/info": {
            "data": [{"model_name": "scripted", "model_info": {"max_input_tokens": 40_000}}]
        }
    },
    "LM Studio": {
        "/api/v0/models": listing(max_context_length=90_000, loaded_context_length=40_000)
    },
    "Ollama": {"/api/ps": {"models": [{"name": "scripted:latest", "context_length": 40_000}]}},
    "an old Ollama": {
        "/api/ps": {"models": []},
        "/api/show": {"parameters": "num_ctx   40000", "model_info": {"x.context_length": 90_000}},
    },
}


@pytest.mark.parametrize("server", WINDOWS)
async def test_the_server_is_asked_for_its_window_once(unmeasured, model, runtime, server):
    model.pages = WINDOWS[server]
    await asyncio.gather(runtime.model.ready(), runtime.model.ready())
    assert runtime.model.window == 40_000
    assert [request.path for request in model.asked].count("/v1/models") == 1


@pytest.mark.parametrize("page", [Response(500), Response(200, b"<html>"), [], {"data": [1]}])
async def test_a_server_that_does_not_tell_keeps_the_default(unmeasured, model, runtime, page):
    model.pages = dict.fromkeys(["/v1/models", "/props", "/model/info"], page)
    await runtime.model.ready()
    assert (runtime.model.window, runtime.model.window_from) == (4096, "assumed")


async def test_a_window_that_is_set_is_not_asked_for(model, runtime):
    await runtime.model.ready()
    assert model.asked == []
