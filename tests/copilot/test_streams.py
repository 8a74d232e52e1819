import pytest

from app.agent.events import Question
from app.agent.turn import Agent
from app.doors.copilot import routes
from tests.support.serving import read_answer

pytestmark = pytest.mark.anyio


async def test_a_quiet_stream_is_kept_alive_but_never_past_its_end(model, runtime, monkeypatch):
    monkeypatch.setattr(routes, "KEEP_ALIVE_SECONDS", 0.001)
    runtime.model.silence_seconds = 0.3
    model.will(model.hangs())
    turn = Agent(runtime.owner(), runtime.registry, runtime.model).turn(Question("Hi"))
    open_streams = routes.Streams()
    async with open_streams.tended():
        answer = read_answer(b"".join([sent async for sent in open_streams.open(turn)]).decode())
    assert len(answer.pieces) > 1
    assert (answer.text, "sent nothing" in answer.error) == ("", True)
