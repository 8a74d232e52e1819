"""Chat's loop, lent to a skill for one question with tools of the skill's own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from app.llm.reply import Reply, ToolModel
from skills.context import Context, Errand, Meter
from skills.core.model import Message, Usage
from skills.core.paging import Json
from skills.registry import Registry, skill


async def look_up(ctx: Context, errand: Errand) -> str:
    """The model's last words. Raises `ModelError`, or whatever the errand's meter does."""
    from app.agent.conversation import Conversation, page_bytes
    from app.agent.loop import Loop

    model = _Metered(cast(ToolModel, ctx.model), errand.meter)
    await Loop(
        replace(ctx, page_bytes=min(ctx.page_bytes, page_bytes(model.window))),
        Registry(only_skills=[skill(core=True)(tool) for tool in errand.tools]),
        cast(ToolModel, model),
        approvals=None,
        emit=lambda event: None,
        conversation=Conversation(errand.question),
        system=errand.system,
        max_rounds=errand.rounds,
    ).run()
    return model.last.text


@dataclass
class _Metered:
    model: ToolModel
    meter: Meter
    last: Reply = field(default_factory=Reply)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    async def reply(self, messages: Sequence[Message], tools: Sequence[Json], *_: object) -> Reply:
        """Nobody watches the text arrive, so a call that breaks off may be retried."""

        async def call() -> Usage:
            self.last = await self.model.reply(messages, tools)
            return self.last.usage or Usage()

        await self.meter([messages, tools], call)
        return self.last
