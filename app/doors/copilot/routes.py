"""`POST /api/copilot`, and its streams: kept alive while quiet, and ended properly at shutdown."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace

import anyio
from fastapi import APIRouter, Request
from sse_starlette import EventSourceResponse

from app.agent.approvals import Approvals
from app.agent.events import Failure, Text
from app.agent.turn import Agent, Turn
from app.doors.copilot import wire
from app.doors.copilot.request import Asked, ChatRequest, read_request
from app.doors.http.body import parse_aside, parse_object, problems
from app.doors.http.callers import Caller, Gate
from app.llm.client import ChatModel
from app.llm.configure import copilot_model
from app.llm.reply import ToolModel
from app.logs import request_id
from app.runtime import Runtime
from skills.arguments import self_contained
from skills.core.paging import Json

DRAIN_SECONDS = 8
"""How long turns may go on after SIGTERM."""
KEEP_ALIVE_SECONDS = 15
_STOPPED = Failure("shutting_down", "The server is stopping, so this answer is incomplete.")

_STALLED_READER_SECONDS = 60
_EVENT = {
    "type": "object",
    "properties": {"event": {"type": "string"}, "data": {"type": "string"}},
    "required": ["data"],
}


class Streams:
    def __init__(self) -> None:
        self.stopping = anyio.Event()
        self._turns: set[Turn] = set()

    async def open(self, turn: Turn) -> AsyncIterator[bytes]:
        yield wire.ACK
        encoder = wire.Encoder(request_id.get())
        self._turns.add(turn)
        try:
            async with aclosing(turn.events()) as events:
                async for event in events:
                    if encoded := encoder.feed(event):
                        yield encoded
        finally:
            self._turns.discard(turn)
        yield encoder.finish()

    @asynccontextmanager
    async def tended(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(work) for work in (self._keep_alive(), self._drain())]
        yield
        for task in tasks:
            task.cancel()

    async def _keep_alive(self) -> None:
        """Empty text keeps proxies open. The library's own pings could arrive after [DONE]."""
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            for turn in self._turns:
                turn.emit(Text(""))

    async def _drain(self) -> None:
        await self.stopping.wait()
        await asyncio.sleep(DRAIN_SECONDS)
        for turn in self._turns:
            turn.stop(_STOPPED)


def router(runtime: Runtime, gate: Gate) -> APIRouter:
    streams = Streams()
    routes = APIRouter(lifespan=lambda _: streams.tended())
    schema = {"application/json": {"schema": self_contained(ChatRequest.model_json_schema())}}

    @routes.post(
        "/api/copilot",
        response_class=EventSourceResponse,
        responses={
            200: {"content": {"text/event-stream": {"schema": _EVENT}}},
            **problems(400, 401, 408, 413, 422, 503),
        },
        openapi_extra={"requestBody": {"required": True, "content": schema}},
    )
    async def chat(request: Request) -> EventSourceResponse:
        """One chat turn in the Copilot Extension protocol, streamed as server-sent events."""
        caller, body = await gate.admit(request)
        asked = await parse_aside(runtime.host.workers, read_request, body)
        agent = _agent(runtime, caller, asked, request.headers.get("copilot-integration-id"))
        return EventSourceResponse(
            streams.open(agent.turn(asked.question)),
            sep="\n",
            ping=0,
            send_timeout=_STALLED_READER_SECONDS,
            shutdown_event=streams.stopping,
            shutdown_grace_period=DRAIN_SECONDS + 1,
        )

    @routes.post("/api/copilot/outcome", responses=problems(400, 401, 408, 413, 422, 503))
    async def outcome(request: Request) -> Json:
        """What came of the confirmation that is the body. One that still waits is withdrawn."""
        caller, body = await gate.admit(request)
        ticket = await parse_aside(runtime.host.workers, parse_object, body)
        return wire.outcome(await Approvals(runtime, caller.name).withdraw(ticket))

    return routes


def _agent(runtime: Runtime, caller: Caller, asked: Asked, integration: str | None) -> Agent:
    slug, head = asked.repository
    settings = runtime.settings
    model: ToolModel | None = runtime.model
    if token := caller.github_token:
        ctx = runtime.remote(token, slug, head)
        model = runtime.public_model or copilot_model(settings, runtime.host, token, integration)
    else:
        ctx = runtime.owner()
        if slug and not ctx.workspace.roots:
            in_view = replace(ctx.workspace, default_repo=slug, default_head=head)
            ctx = replace(ctx, workspace=in_view)
        if lent := asked.lent_model:
            url, silence = f"http://127.0.0.1:{lent.port}/v1", settings.model_timeout
            model = ChatModel(runtime.host, url, lent.name, lent.window, lent.key, "chat", silence)
    approvals = Approvals(runtime, caller.name)
    return Agent(replace(ctx, model=model), runtime.registry, model, approvals)
