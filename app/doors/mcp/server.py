"""The protocol's handlers, the same on every transport."""

import asyncio
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from app import __version__
from app.doors.mcp.prompts import Prompts
from skills.context import Context
from skills.core.paging import Result, to_text
from skills.errors import SkillError
from skills.registry import AnySkill, Effect, Registry

T = TypeVar("T")

HEARTBEAT_SECONDS = 2.0
"""Hosts give up on a call that stays silent, and a hook or a fetch reports no steps."""
_NUDGE = 0.001
"""The protocol wants each value above the last, also when a skill starts counting afresh."""


def create_server(registry: Registry, ctx: Context) -> Server:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool_of(skill) for skill in registry])

    async def call_tool(
        request: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        relay = ProgressRelay(request)
        work = registry.call(replace(ctx, progress=relay.note), params.name, params.arguments or {})
        try:
            return _answer(await relay.during(work))
        except SkillError as error:
            return _answer(str(error), failed=True)

    prompts = Prompts(registry, has_model=ctx.model is not None)
    return Server(
        "premerge",
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=prompts.list,
        on_get_prompt=prompts.get,
        on_list_resources=_no_resources,
        on_list_resource_templates=_no_templates,
        on_read_resource=_no_such_resource,
        get_tool_input_schema=lambda _: None,  # no argument travels in a header
    )


def _answer(result: Result, *, failed: bool = False) -> types.CallToolResult:
    """Text alone: hosts show the model structured content as well, at twice the cost."""
    return types.CallToolResult(content=[types.TextContent(text=to_text(result))], is_error=failed)


def tool_of(skill: AnySkill) -> types.Tool:
    return types.Tool(
        name=skill.name,
        description=skill.description,
        input_schema=skill.arguments.schema,
        annotations=_annotations(skill),
    )


def _annotations(skill: AnySkill) -> types.ToolAnnotations:
    """The worst case, which hosts use as a permission. Spelled out: not all apply the defaults."""
    reads = skill.effect is Effect.READ
    return types.ToolAnnotations(
        read_only_hint=reads,
        destructive_hint=skill.effect is Effect.DESTRUCTIVE,
        idempotent_hint=None if reads else skill.idempotent,
        open_world_hint=skill.network or (reads and skill.arguments.may_name_github),
    )


async def _no_resources(*_: object) -> types.ListResourcesResult:
    """Some clients, the conformance suite among them, ask whether or not any are declared."""
    return types.ListResourcesResult(resources=[])


async def _no_templates(*_: object) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(resource_templates=[])


async def _no_such_resource(_: object, params: types.ReadResourceRequestParams) -> NoReturn:
    message = "premerge has no resources. Use its tools."
    raise MCPError(code=types.INVALID_PARAMS, message=message, data={"uri": params.uri})


class ProgressRelay:
    def __init__(self, request: ServerRequestContext) -> None:
        self._session = request.session
        self._wanted = "progress_token" in (request.meta or {})
        self._step = (0, 0, "Working")
        self._news = asyncio.Event()

    def note(self, done: int, total: int, label: str) -> None:
        """The skill's `ctx.progress`. A slow client gets only the latest step."""
        self._step = (done, total, label)
        self._news.set()

    async def during(self, work: Coroutine[Any, Any, T]) -> T:
        """Run `work` in a task of its own, which is cancelled once and then left to clean up.

        The SDK cancels through anyio, which would also interrupt every await in a `finally`.
        """
        running = asyncio.create_task(work)
        tasks = [running, *([asyncio.create_task(self._report())] if self._wanted else [])]
        try:
            return await asyncio.shield(running)
        finally:
            if unfinished := [task for task in tasks if task.cancel()]:
                with anyio.CancelScope(shield=True):
                    await asyncio.wait(unfinished)

    async def _report(self) -> None:
        sent = 0.0
        while True:
            with anyio.move_on_after(HEARTBEAT_SECONDS):
                await self._news.wait()
            self._news.clear()
            done, total, label = self._step
            sent = max(done, round(sent + _NUDGE, 3))
            await self._session.report_progress(sent, total if total >= sent else None, label)
