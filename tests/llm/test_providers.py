"""The ways in which Chat Completions servers differ."""

import json

import pytest

from app.llm.configure import apply_model, chat_model
from app.llm.stream import _Events
from app.settings import load_settings
from skills.core.model import ModelError
from tests.support.http import Response
from tests.support.model_server import calls, delta, says, stream

pytestmark = pytest.mark.anyio


def part(name=None, arguments=None, **fields):
    function = {"name": name, "arguments": arguments}
    fragment = {**fields, "function": {k: v for k, v in function.items() if v is not None}}
    return delta(tool_calls=[fragment])


HELLO, SCHEMA = [{"role": "user", "content": "Hello"}], {"type": "object"}
A, B = ("a", {"n": 1}), ("b", {"n": 2})
ONE, TWO = '{"n":1}', '{"n":2}'
CALL_STREAMS = {
    "openai interleaves fragments": (
        [part("a", '{"n"', index=0, id="x"), part("b", '{"n"', index=1, id="y"),
         part(None, ":1}", index=0), part(None, ":2}", index=1)],
        [A, B],
    ),
    "copilot starts at 1": ([part("a", "", index=1, id="x"), part(None, ONE, index=1)], [A]),
    "ollama repeats index 0": (
        [part("a", ONE, index=0, id="x"), part("b", TWO, index=0, id="y")], [A, B],
    ),
    "gemini has no index": ([part("a", ONE, id="x"), part("b", TWO, id="y")], [A, B]),
    "gemini has empty ids": ([part("a", ONE, id=""), part("a", TWO, id="")], [A, ("a", {"n": 2})]),
    "one id twice": ([part("a", ONE, index=0, id="x"), part("b", TWO, index=1, id="x")], [A, B]),
    "llama.cpp sends an object": ([part("a", {"n": 1}, index=0, id="x")], [A]),
    "the name is repeated": ([part("a", '{"n"', index=0), part("a", ":1}", index=0)], [A]),
    "each fragment has a new id": (
        [part("a", "", index=0, id="x"), part(None, '{"n"', index=0, id="y"),
         part("a", ":1}", index=0, id="z")],
        [A],
    ),
    **{
        f"a proxy sends the call again as {again!r}": (
            [part("a", '{"n"', index=0, id="x"), part(None, ":1}", index=0),
             part(name, again, index=0, id="x")],
            [A],
        )
        for name, again in [("a", ONE), ("a", json.dumps(ONE)), ("a", {"n": 1}), (None, '{"n": 1}')]
    },
    "each fragment is the whole so far": (
        [part("a", '{"n"', index=0, id="x"), part("a", ONE, index=0, id="x")], [A],
    ),
    "an empty object comes first": (
        [part("a", "{}", index=0, id="x"), part(None, '{"n"', index=0), part(None, ":1}", index=0)],
        [A],
    ),
    "a fragment is an object inside the arguments": (
        [part("a", '{"m":', index=0, id="x"), part("a", ONE, index=0), part("a", "}", index=0)],
        [("a", {"m": {"n": 1}})],
    ),
    "claude sends an empty string": ([part("a", "", index=0, id="x")], [("a", {})]),
    "vllm omits arguments": ([part("a", index=0, id="x")], [("a", {})]),
    "vllm leaks the call as text": (
        [delta(content=text) for text in
         ["<tool", '_call>\n{"name": "a", ', '"arguments": {"n": 1}}\n</tool_call>']],
        [A],
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", CALL_STREAMS)
async def test_calls_are_collected_whatever_the_finish_reason(ask, heard, case):
    events, expected = CALL_STREAMS[case]
    reply = await ask(stream(*events, delta("stop"), "[DONE]"))
    assert [(call.name, call.parsed()) for call in reply.calls] == expected
    assert len({call.id for call in reply.calls} - {""}) == len(expected)
    assert heard == []


@pytest.mark.parametrize(
    "noise",
    [
        {"choices": [], "prompt_filter_results": []},
        {"choices": [{"index": 0, "content_filter_results": {}}]},
        {"choices": [{"delta": {"content": None, "tool_calls": None}}], "usage": None},
        b": OPENROUTER PROCESSING\n\n",
    ],
)
async def test_empty_chunks_and_comments_are_passed_over(ask, noise):
    reply = await ask(stream(noise, delta(content="Hi"), noise, delta("stop"), "[DONE]"))
    assert reply.text == "Hi"
    assert reply.usage.input_tokens > 0


@pytest.mark.parametrize("ending", [[delta("stop")], ["[DONE]"]])
async def test_either_ending_is_enough(ask, ending):
    assert (await ask(stream(delta(content="Hi"), *ending))).text == "Hi"


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("size", [1, 2, 3, 1000])
def test_events_are_found_however_the_bytes_arrive(end, size):
    lines = [
        b": note",
        b"",
        b"event: x",
        "data: é\u2028a".encode(),
        b"data:b",
        b"",
        b"data: c",
        b"",
    ]
    whole, events = end.join([*lines, b"data: unended"]), _Events()
    found = [one for at in range(0, len(whole), size) for one in events.feed(whole[at : at + size])]
    assert found == ["é\u2028a\nb".encode(), b"c"]


async def test_a_server_that_does_not_stream(ask):
    whole = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}
    assert (await ask(Response(200, whole))).text == "Hi"


async def test_prose_about_the_tag_stays_text(ask):
    pieces = ["Use <tool_call> tags:\n<", "b>\n", "<tool_call> is the opener."]
    assert (await ask(says(*pieces))).text == "".join(pieces)


async def test_an_unreadable_leaked_call_is_an_error(ask):
    with pytest.raises(ModelError, match="tool-call parser"):
        await ask(says('<tool_call>{"name": '))


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_reasoning_is_hidden_and_goes_back_with_the_calls(ask, heard, field):
    signature = {"google": {"thought_signature": "sig"}}
    thinking = [delta(**{field: "Let "}), delta(**{field: "me"}, reasoning_details=[{"data": "d"}])]
    call = part("a", "", index=0, id="x", extra_content=signature)
    message = (await ask(stream(*thinking, call, "[DONE]"))).message()
    assert heard == []
    assert (message[field], message["reasoning_details"]) == ("Let me", [{"data": "d"}])
    assert message["tool_calls"][0]["extra_content"] == signature
    assert message["tool_calls"][0]["function"]["arguments"] == "{}"


async def test_pieces_of_reasoning_go_back_as_whole_blocks(ask):
    pieces = [
        {"type": "reasoning.text", "index": 0, "text": "Let "},
        {"type": "reasoning.text", "index": 0, "text": "me", "signature": None},
        {"type": "reasoning.text", "index": 0, "signature": "sig"},
        {"type": "reasoning.encrypted", "index": 0, "data": "d"},
    ]
    thinking = [delta(reasoning_details=[piece]) for piece in pieces]
    message = (await ask(stream(*thinking, part("a", index=0), "[DONE]"))).message()
    whole = {"type": "reasoning.text", "index": 0, "text": "Let me", "signature": "sig"}
    assert message["reasoning_details"] == [whole, pieces[3]]
    assert message["content"] is None


async def second_round(ask, thinking, *replies):
    first = await ask(stream(thinking, part("a", index=0, id="x"), "[DONE]"))
    result = {"role": "tool", "tool_call_id": "x", "content": "clean"}
    return await ask(*replies, history=[first.message(), result])


async def test_empty_reasoning_goes_back_too(ask, model):
    await second_round(ask, delta(reasoning_content=""), "Hi")
    assert model.bodies[-1]["messages"][1]["reasoning_content"] == ""


async def test_reasoning_that_is_demanded_but_never_came_goes_back_empty(ask, model):
    said = "The `reasoning_content` in the thinking mode must be passed back to the API."
    await second_round(ask, delta(), Response(400, {"error": {"message": said}}), "Hi")
    assert model.bodies[-1]["messages"][1]["reasoning_content"] == ""


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_reasoning_that_is_refused_stays_out_from_then_on(ask, model, field):
    refusal = Response(400, {"error": {"message": f"property '{field}' is unsupported"}})
    await second_round(ask, delta(**{field: "Hm"}), refusal, "Hi")
    await second_round(ask, delta(**{field: "Hm"}), "Hi")
    assert [field in body["messages"][1] for body in model.bodies if body["messages"][1:]] == [
        True, False, False,
    ]  # fmt: skip


@pytest.mark.parametrize(
    "thinking", ["", "<think>{}</think>", 'As {"a": [...]}.\n</think>\n', "{ then.</think>\n\n"]
)
async def test_an_answer_in_json_comes_without_the_thinking(model, runtime, thinking):
    answer = json.dumps({"quote": 'text.split("</think>")\n</think>\n'}, indent=1)
    model.will(thinking + answer)
    assert (await runtime.model.complete(HELLO, SCHEMA)).text.strip() == answer
    assert model.bodies[0]["response_format"]["json_schema"]["schema"] == SCHEMA


async def test_a_schema_is_given_up_only_if_that_helps(model, runtime):
    refusal = Response(400, {"error": "Invalid argument"})
    model.will(refusal, refusal, refusal, "{}", "{}")
    with pytest.raises(ModelError):
        await runtime.model.complete(HELLO, SCHEMA)
    for _ in range(2):
        await runtime.model.complete(HELLO, SCHEMA)
    assert ["response_format" in body for body in model.bodies] == [True, False, True, False, False]


async def test_azures_classic_url_keeps_its_query(model, runtime):
    url = f"{model.origin}/openai/deployments/d/?api-version=2024-10-21"
    model.will("Hi")
    await chat_model(load_settings(model_url=url, model_key="key"), runtime.host).complete(HELLO)
    (sent,) = model.requests
    assert sent.path == "/openai/deployments/d/chat/completions"
    assert (sent.query, sent.headers["api-key"]) == ({"api-version": "2024-10-21"}, "key")


async def test_the_history_never_holds_bad_json_or_an_empty_call_list(ask):
    broken = (await ask(calls(("a", '{"n": ')))).message()
    assert broken["tool_calls"][0]["function"]["arguments"] == "{}"
    assert "tool_calls" not in (await ask("Hi")).message()


async def test_no_length_field_is_sent_unless_set(ask, model, runtime):
    await ask("Hi")
    runtime.model.max_tokens, runtime.model.max_tokens_field = 50, "max_completion_tokens"
    await ask("Hi")
    sent = [{k: v for k, v in body.items() if k.startswith("max_")} for body in model.bodies]
    assert sent == [{}, {"max_completion_tokens": 50}]


async def test_a_rejected_optional_field_is_left_out(ask, model):
    await ask(Response(422, {"detail": "stream_options: extra field"}), "Hi")
    assert ["stream_options" in body for body in model.bodies] == [True, False]


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "needs --enable-auto-tool-choice"}},
        [{"error": {"code": 400, "message": "needs --enable-auto-tool-choice"}}],
        {"error": "needs --enable-auto-tool-choice"},
        {"object": "error", "message": "needs --enable-auto-tool-choice"},
        b"needs --enable-auto-tool-choice",
    ],
)
async def test_the_servers_own_error_is_shown(ask, body):
    with pytest.raises(ModelError, match=r"\(HTTP 400\): needs --enable-auto-tool-choice"):
        await ask(Response(400, body))


@pytest.mark.parametrize(
    ("url", "api", "window"),
    [
        ("https://api.openai.com/v1", "responses", 128_000),
        ("https://models.example/v1/", "chat", 128_000),
        ("http://localhost:11434/v1", "chat", 4096),
        ("http://[::1]:8080/v1", "chat", 4096),
    ],
)
def test_defaults_follow_the_url(url, api, window):
    configured = chat_model(load_settings(model_url=url, model="m"), host=None)
    assert (configured.api, configured.window) == (api, window)


def test_the_key_goes_only_to_its_own_server():
    chat = {"model_url": "https://a.example/v1", "model_key": "secret", "apply_model": "m"}
    elsewhere = load_settings(**chat, apply_model_url="https://b.example/v1")
    assert apply_model(load_settings(**chat), host=None).key == "secret"
    assert apply_model(elsewhere, host=None).key is None
