import contextlib
import json

import pytest

from app.agent.events import Confirmation, Failure
from tests.agent.conftest import turn  # noqa: F401
from tests.support.github_pulls import github  # noqa: F401
from tests.support.model_server import calls


@pytest.fixture
def chat(model, turn):  # noqa: F811
    """Asks a question and accepts every confirmation. Gives the answer and those confirmations.

    The model's script is a generator: it yields `(skill, arguments)` and is sent the result.
    """

    async def run(question, script):
        def reply(body):
            last, result = body["messages"][-1], None
            if last["role"] == "tool":
                result = last["content"]
                assert not result.startswith("Error:"), result
                with contextlib.suppress(ValueError):
                    result = json.loads(result)
            name, arguments = script.send(result)
            assert name in [tool["function"]["name"] for tool in body["tools"]], name
            return calls((name, arguments))

        def guarded(body):
            try:
                return reply(body)
            except StopIteration as end:
                return end.value
            except Exception as error:
                faults.append(error)
                return "The script failed."

        model.otherwise, faults, confirmed = guarded, [], []
        events = await turn(question)
        while events.of(Confirmation):
            confirmed.append(events.confirmation)
            events = await turn(ticket=events.confirmation.ticket)
        if faults:
            raise faults[0]
        assert events.of(Failure) == []
        return events.text, confirmed

    return run
