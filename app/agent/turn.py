"""One turn, from a question to a stream of events."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass, replace

from app.agent import slash
from app.agent.approvals import Approvals, BadTicket
from app.agent.conversation import Conversation, page_bytes
from app.agent.events import Emit, Event, Failure, Progress, Question, Text
from app.agent.loop import Loop
from app.llm.reply import ToolModel
from skills.context import Context
from skills.core.model import ModelError
from skills.errors import SkillError
from skills.registry import Registry

log = logging.getLogger("premerge.agent")


@dataclass(frozen=True)
class Agent:
    """The agent as one caller has it. Without `approvals` it can change nothing."""

    ctx: Context
    registry: Registry
    model: ToolModel | None
    approvals: Approvals | None = None

    def turn(self, question: Question) -> "Turn":
        return Turn(self, question)

    async def answer(self, question: Question, emit: Emit) -> None:
        ctx = replace(self.ctx, progress=lambda *step: emit(Progress(*step)))
        if question.verdict is None and (command := slash.split(question.text or "/help")):
            return await slash.run(*command, ctx, self.registry, emit)
        if self.model is None:
            return emit(Text(slash.NO_MODEL))
        ctx = replace(ctx, page_bytes=page_bytes(self.model.window))
        loop = Loop(ctx, self.registry, self.model, self.approvals, emit, Conversation.of(question))
        if question.verdict is None:
            return await loop.run()
        if self.approvals is None:
            raise BadTicket("cannot be used here")
        paused = await self.approvals.redeem(question.verdict.ticket)
        loop.conversation, loop.rounds = paused.conversation, paused.rounds
        loop.toolsets = paused.toolsets
        return await loop.resume(paused, accepted=question.verdict.accepted)


class Turn:
    """Runs in a task of its own, so a slow reader gets more text at once and holds nothing up."""

    def __init__(self, agent: Agent, question: Question) -> None:
        self._agent, self._question = agent, question
        self._pending: list[Event] = []
        self._ready = asyncio.Event()
        self._over = False

    async def events(self) -> AsyncGenerator[Event]:
        """Never raises: trouble ends in a `Failure`. Closing it cancels the model and skills."""
        task = asyncio.create_task(self._run())
        try:
            while not self._over or self._pending:
                await self._ready.wait()
                self._ready.clear()
                batch, self._pending = self._pending, []
                for event in _joined(batch):
                    yield event
        finally:
            task.cancel()

    def stop(self, failure: Failure | None = None) -> None:
        if failure:
            self.emit(failure)
        self._over = True
        self._ready.set()

    def emit(self, event: Event) -> None:
        if not self._over:
            self._pending.append(event)
            self._ready.set()

    async def _run(self) -> None:
        failure = None
        try:
            await self._agent.answer(self._question, self.emit)
        except ModelError as error:
            failure = Failure("model_failed", str(error))
        except BadTicket as error:
            failure = Failure("bad_confirmation", str(error))
        except SkillError as error:
            failure = Failure("skill_failed", str(error))
        except Exception:
            log.exception("turn crashed")
            failure = Failure("internal", "premerge failed unexpectedly. Its log has the details.")
        finally:
            self.stop(failure)


def _joined(events: list[Event]) -> Iterator[Event]:
    """Neighbouring pieces of text as one."""
    pieces: list[str] = []
    for event in events:
        if isinstance(event, Text):
            pieces.append(event.text)
            continue
        if pieces:
            yield Text("".join(pieces))
            pieces.clear()
        yield event
    if pieces:
        yield Text("".join(pieces))
