from dataclasses import replace

import pytest

from app.agent.approvals import Approvals
from app.agent.events import Confirmation, Failure, Outcome, Question, Text, Verdict
from app.agent.turn import Agent


class Events(list):
    def of(self, kind):
        return [event for event in self if isinstance(event, kind)]

    @property
    def text(self):
        return "".join(event.text for event in self.of(Text))

    @property
    def failure(self):
        (failure,) = self.of(Failure)
        return failure.message

    @property
    def confirmation(self):
        (confirmation,) = self.of(Confirmation)
        return confirmation

    @property
    def outcome(self):
        (outcome,) = self.of(Outcome)
        return outcome


@pytest.fixture
def turn(runtime):
    """`await turn("text")` as the owner; `ticket=` answers a confirmation."""

    async def run(text="", *, ticket=None, accepted=True, caller="owner", agent=None, **fields):
        verdict = None if ticket is None else Verdict(accepted, ticket)
        owner = Agent(runtime.owner(), runtime.registry, runtime.model, Approvals(runtime, caller))
        asked = replace(owner, **(agent or {})).turn(Question(text, verdict=verdict, **fields))
        return Events([event async for event in asked.events()])

    return run
