"""The user's Copilot plan as a model. The SDK takes a second to import, so that is put off."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

from app.llm.base import LanguageModel, OnText
from app.llm.reply import Reply
from skills.core.caches import digest
from skills.core.model import Message, ModelError
from skills.core.paging import Json

if TYPE_CHECKING:
    from app.llm.copilot_sdk import Program


@dataclass
class CopilotModel(LanguageModel):
    name: str
    """`copilot`, or `copilot/NAME`."""
    window: int
    window_from: str
    silence_seconds: float
    _program: "Program | None" = None
    _starting: asyncio.Lock = field(default_factory=asyncio.Lock)

    back_off = ()  # the runtime has tried again already
    login_advice = "Run `copilot login`, or set COPILOT_GITHUB_TOKEN (not a classic token)."
    name_advice = "`premerge model` lists the models of your plan."

    @property
    def identity(self) -> str:
        return digest("copilot", os.environ.get("COPILOT_PROVIDER_BASE_URL"), self._wanted)

    @property
    def _wanted(self) -> str | None:
        return self.name.partition("/")[2] or os.environ.get("COPILOT_MODEL") or None

    async def models(self) -> dict[str, int | None]:
        """Those that the plan includes, each with its window."""
        return await (await self._running()).models()

    async def _measure(self) -> int | None:
        with suppress(ModelError):
            return (await self.models()).get(self._wanted) if self._wanted else None
        return None

    async def _attempt(
        self,
        messages: Sequence[Message],
        tools: Sequence[Json],
        on_text: OnText,
        schema: Json | None,
        rejected: set[str],
    ) -> Reply:
        program = await self._running()
        return await program.ask(
            self._wanted, messages, tools, on_text, schema, self.silence_seconds
        )

    async def _running(self) -> "Program":
        async with self._starting:
            if self._program is None or self._program.broken:
                await self.aclose()
                sdk = await asyncio.to_thread(import_module, "app.llm.copilot_sdk")
                self._program = await sdk.Program.start()
            return self._program

    async def aclose(self) -> None:
        program, self._program = self._program, None
        if program:
            await program.stop()
