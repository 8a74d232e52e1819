import pytest

from skills.core.model import ModelError, Usage
from tests.support.http import Response
from tests.support.model_server import stream

pytestmark = pytest.mark.anyio

CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "git_status"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "opaque"}
COMPLETED = {
    "type": "response.completed",
    "response": {"usage": {"input_tokens": 9, "output_tokens": 2}},
}


def text(piece):
    return {"type": "response.output_text.delta", "delta": piece}


@pytest.fixture
def responses(runtime, model):
    runtime.model.api = "responses"


async def test_text_and_the_request(responses, ask, model, heard):
    reply = await ask(stream(text("H"), text("i"), COMPLETED))
    assert ("".join(heard), reply.usage) == ("Hi", Usage(9, 2))
    assert model.requests[0].path == "/v1/responses"
    body = model.bodies[0]
    assert (body["input"], body["store"]) == ([{"role": "user", "content": "Hello"}], False)
    assert (body["tools"][0]["name"], body["tools"][0]["strict"]) == ("git_status", False)


async def test_a_call_goes_back_with_its_reasoning(responses, ask, model):
    fragments = [
        {"type": "response.function_call_arguments.delta", "output_index": 1, "delta": piece}
        for piece in ('{"n"', ":1}")
    ]
    reply = await ask(
        stream(
            {"type": "response.output_item.done", "output_index": 0, "item": REASONING},
            {"type": "response.output_item.added", "output_index": 1, "item": CALL},
            *fragments,
            COMPLETED,
        )
    )
    result = {"role": "tool", "tool_call_id": "c1", "content": "clean"}
    await ask(stream(text("Clean"), COMPLETED), history=[reply.message(), result])
    assert model.bodies[1]["input"][1:] == [
        REASONING,
        {"type": "function_call", "call_id": "c1", "name": "git_status", "arguments": '{"n":1}'},
        {"type": "function_call_output", "call_id": "c1", "output": "clean"},
    ]


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ([], "ended early"),
        ([{"type": "error", "message": "boom"}], "boom"),
        ([{"type": "response.failed", "response": {"error": {"message": "boom"}}}], "boom"),
        (
            [{"type": "response.incomplete",
              "response": {"incomplete_details": {"reason": "max_output_tokens"}}}],
            "length limit",
        ),
    ],
)  # fmt: skip
async def test_bad_endings(responses, ask, ending, message):
    with pytest.raises(ModelError, match=message):
        await ask(stream(text("Half"), *ending))


@pytest.mark.parametrize(
    "error",
    [
        {"code": "unsupported_api_for_model", "message": "not accessible"},
        {"message": "Function tools with reasoning_effort are not supported. Use /v1/responses."},
    ],
)
async def test_a_model_that_demands_responses_gets_it(ask, model, error):
    reply = await ask(Response(400, {"error": error}), stream(text("Hi"), COMPLETED))
    assert (reply.text, model.requests[1].path) == ("Hi", "/v1/responses")


async def test_a_message_goes_back_with_its_phase(responses, ask, model):
    said = {"type": "message", "phase": "commentary", "content": [{"text": "Looking."}]}
    reply = await ask(stream({"type": "response.completed", "response": {"output": [said, CALL]}}))
    await ask(stream(text("Clean"), COMPLETED), history=[reply.message()])
    kept = {"role": "assistant", "content": "Looking.", "phase": "commentary"}
    assert model.bodies[1]["input"][1] == kept


async def test_a_schema_is_the_format_of_the_text(responses, runtime, model):
    model.will(stream(text("{}"), COMPLETED))
    await runtime.model.complete([{"role": "user", "content": "Hello"}], {"type": "object"})
    assert model.bodies[0]["text"]["format"]["schema"] == {"type": "object"}
