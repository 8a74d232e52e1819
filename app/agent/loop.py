"""Rounds of model and skills, until the model answers or a change needs a confirmation."""

import asyncio
from dataclasses import dataclass, field

from app.agent import activity, confirming, toolbox
from app.agent.approvals import Approvals
from app.agent.conversation import Conversation, answer_reserve
from app.agent.events import Emit, Text
from app.agent.prompt import has_work_tree, system_prompt
from app.llm.reply import ToolCall, ToolModel
from skills.context import Context
from skills.core.model import ModelError
from skills.core.paging import Result, to_text
from skills.errors import InvalidArguments, SkillError
from skills.registry import Call, Effect, Registry

MAX_ROUNDS = 25
MAX_CALLS_AT_ONCE = 16
MAX_CALLS_IN_A_ROUND = 100
_LAST_ROUND = "\n\nYou can call no more skills. Answer now, and say what is left undone."
_DECLINED = "The user declined this, so it was not done. Do not try it again unless they ask."


@dataclass
class Loop:
    ctx: Context
    registry: Registry
    model: ToolModel
    approvals: Approvals | None
    emit: Emit
    conversation: Conversation
    rounds: int = 0
    toolsets: list[str] = field(default_factory=list)
    system: str | None = None
    """In place of the chat's own system prompt."""
    max_rounds: int = MAX_ROUNDS

    async def run(self, calls: list[ToolCall] | None = None) -> None:
        system = self.system or await system_prompt(self.ctx)
        while await self._settle(calls or []):
            self.rounds += 1
            if self.rounds < self.max_rounds:
                tools, cost = toolbox.offered(
                    self.registry, (*self.toolsets,), self.model.window, has_work_tree(self.ctx)
                )
            else:
                tools, cost, system = [], 0, system + _LAST_ROUND
            budget = self.model.window - answer_reserve(self.model.window) - cost
            messages = self.conversation.fit(system, budget)
            reply = await self.model.reply(messages, tools, lambda text: self.emit(Text(text)))
            if not (calls := reply.calls):
                return
            if self.rounds >= self.max_rounds:
                raise ModelError(f"No answer after {self.rounds} rounds. Ask something narrower.")
            if len(calls) > MAX_CALLS_IN_A_ROUND:
                raise ModelError(f"The model asked for {len(calls):,} skills at once. Ask again.")
            self.conversation.steps.append(reply.message())

    async def resume(self, result: Result | SkillError | None) -> None:
        """With the result of the call that waited, or None if the user declined it."""
        waiting, *later = self.conversation.unanswered()
        if isinstance(result, SkillError):
            self.conversation.answer(waiting, to_text(f"Error: {result}"))
            return await self.run(later)
        if result is not None:
            self.conversation.answer(waiting, self._told(self._bind(waiting), result))
            self.rounds = 0  # a person has just said to go on
            return await self.run(later)
        self.conversation.answer(waiting, _DECLINED)
        for skipped in later:
            self.conversation.answer(skipped, "Not run: the user declined an earlier call.")
        return await self.run()

    async def _settle(self, calls: list[ToolCall]) -> bool:
        """Answer calls in order: reads together, up to the first change. False if it pauses."""
        reads: list[tuple[ToolCall, Call | str]] = []
        for asked in calls:
            call = self._prepare(asked)
            if isinstance(call, Call) and call.effect is not Effect.READ:
                await self._read(reads)
                try:
                    turn = (self.conversation, self.rounds, self.toolsets)
                    self.emit(await confirming.ask(call, self.ctx, self.approvals, turn))
                    return False
                except SkillError as error:
                    reads, call = [], self._error(asked.name, error)
            reads.append((asked, call))
        await self._read(reads)
        return True

    async def _read(self, reads: list[tuple[ToolCall, Call | str]]) -> None:
        for start in range(0, len(reads), MAX_CALLS_AT_ONCE):
            batch = reads[start : start + MAX_CALLS_AT_ONCE]
            results = await asyncio.gather(*(self._result(call) for _, call in batch))
            for (asked, _), result in zip(batch, results, strict=True):
                self.conversation.answer(asked, result)

    def _prepare(self, asked: ToolCall) -> Call | str:
        """The call to make or, where there is nothing to run, the answer to give."""
        try:
            if asked.name != toolbox.LOADER:
                return self._bind(asked)
            self.toolsets, answer = toolbox.load(self.registry, _arguments(asked), self.toolsets)
        except SkillError as error:
            return self._error(asked.name, error)
        return answer

    def _bind(self, asked: ToolCall) -> Call:
        return self.registry.get(asked.name).bind(_arguments(asked))

    async def _result(self, call: Call | str) -> str:
        if isinstance(call, str):
            return call
        self.emit(activity.starting(call))
        try:
            return self._told(call, await call.run(self.ctx))
        except SkillError as error:
            return self._error(call.skill.name, error)

    def _told(self, call: Call, result: Result) -> str:
        for event in activity.drawn_on(call, result):
            self.emit(event)
        return to_text(result) or "(no output)"

    def _error(self, name: str, error: SkillError) -> str:
        self.emit(activity.failed(name, error))
        return to_text(f"Error: {error}")


def _arguments(asked: ToolCall) -> dict[str, object]:
    try:
        return asked.parsed()
    except ValueError as error:
        raise InvalidArguments(
            f"The arguments are not a valid JSON object ({error}). Send the call again."
        ) from None
