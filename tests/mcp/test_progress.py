import asyncio

import pytest
from mcp import Client

from app.doors.mcp import server
from app.doors.mcp.server import create_server
from skills.registry import Registry, skill
from skills.tools import git as toolset
from tests.mcp.clients import text_of

pytestmark = pytest.mark.anyio


@pytest.fixture
def offering(ctx, monkeypatch):
    def connect(function):
        monkeypatch.setattr(toolset, "SKILLS", [skill()(function)])
        return Client(create_server(Registry(["git"], plugins=False), ctx), mode="legacy")

    return connect


async def test_progress_rises_even_when_a_skill_counts_afresh(offering):
    heard = asyncio.Queue()
    steps = []

    async def work(ctx) -> str:
        for step in [(0, 0, "Fetching"), (1, 2, "Map"), (2, 2, "Map"), (1, 9, "Read"), (9, 9, "")]:
            ctx.progress(*step)
            steps.append(await heard.get())
        return "done"

    async with offering(work) as client:
        result = await client.call_tool("work", progress_callback=lambda *step: heard.put(step))
    assert text_of(result) == "done"
    assert steps == [
        (0.001, None, "Fetching"),
        (1, 2, "Map"),
        (2, 2, "Map"),
        (2.001, 9, "Read"),
        (9, 9, ""),
    ]


async def test_a_silent_skill_has_a_heartbeat(offering, monkeypatch):
    monkeypatch.setattr(server, "HEARTBEAT_SECONDS", 0.01)
    heard = asyncio.Queue()

    async def work(ctx) -> str:
        return str([(await heard.get())[0] for _ in range(3)])

    async with offering(work) as client:
        result = await client.call_tool("work", progress_callback=lambda *step: heard.put(step))
    assert text_of(result) == "[0.001, 0.002, 0.003]"


async def test_a_cancelled_skill_can_still_clean_up(offering):
    started, cleaned = asyncio.Event(), asyncio.Event()

    async def work(ctx) -> str:
        try:
            started.set()
            await asyncio.Future()
        finally:
            await asyncio.sleep(0.01)
            cleaned.set()

    async with offering(work) as client:
        calling = asyncio.create_task(client.call_tool("work"))
        await started.wait()
        calling.cancel()
        assert await asyncio.wait_for(cleaned.wait(), 10)
