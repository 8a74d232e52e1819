"""One turn, from a question to a stream of events."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass, replace

from app.agent import confirming, slash
from app.agent.approvals import Approvals, BadTicket
from app.agent.conversation import Conversation, page_bytes
from app.agent.events import Emit, Event, Failure, Progress, Question, Text, Verdict
from app.agent.images import ImageFilter
from app.agent.loop import Loop
from app.agent.wording import for_people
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
        commands = slash.Commands(ctx, self.registry, self.approvals, emit)
        if question.verdict:
            await self._resume(question.verdict, ctx, emit)
        elif question.suggestion:
            await commands.apply(question.suggestion)
        elif command := slash.split(question.text or "/help"):
            await commands.run(*command)
        elif self.model:
            ctx, conversation = await _paged_for(self.model, ctx), Conversation.of(question)
            await Loop(ctx, self.registry, self.model, self.approvals, emit, conversation).run()
        else:
            emit(Text(slash.NO_MODEL))

    async def _resume(self, verdict: Verdict, ctx: Context, emit: Emit) -> None:
        registry, approvals = self.registry, self.approvals
        try:
            if approvals is None:
                raise BadTicket.that("cannot be used here")
            paused = await approvals.redeem(verdict.ticket)
        except BadTicket as error:
            emit(error.outcome)
            raise
        model = None if paused.by_command else self.model
        ctx = await _paged_for(model, ctx) if model else ctx
        result = await confirming.decide(paused, verdict.accepted, ctx, registry, approvals, emit)
        if model:
            turn = (paused.conversation, paused.rounds, paused.toolsets)
            await Loop(ctx, registry, model, approvals, emit, *turn).resume(result)
        elif isinstance(result, SkillError):
            raise _NotApplied(str(result))


async def _paged_for(model: ToolModel, ctx: Context) -> Context:
    await model.ready()
    return replace(ctx, page_bytes=page_bytes(model.window))


class _NotApplied(SkillError):
    """A command's change failed, as its `Outcome` has said."""


class Turn:
    """Runs in a task of its own, so a slow reader gets more text at once and holds nothing up."""

    def __init__(self, agent: Agent, question: Question) -> None:
        self._agent, self._question = agent, question
        self._pending: list[Event] = []
        self._ready = asyncio.Event()
        self._over = False
        self._images = ImageFilter()

    async def events(self) -> AsyncGenerator[Event]:
        """Never raises: trouble ends in a `Failure`. Closing it cancels the model and skills."""
        task = asyncio.create_task(self._run())
        try:
            while not self._over or self._pending:
                await self._ready.wait()
                self._ready.clear()
                batch, self._pending = self._pending, []
                for event in _joined(batch):
                    if isinstance(event, Text):
                        event = Text(self._images.feed(event.text))
                    elif rest := self._images.end():
                        yield Text(rest)
                    yield event
            if rest := self._images.end():
                yield Text(rest)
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
            failure = Failure("model_failed", str(error), error.passing)
        except BadTicket as error:
            failure = Failure("bad_confirmation", str(error))
        except SkillError as error:
            code = "not_applied" if isinstance(error, _NotApplied) else "skill_failed"
            failure = Failure(code, for_people(str(error)))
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
