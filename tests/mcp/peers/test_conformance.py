"""The protocol's own conformance scenarios: those that need no special test tools."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager

import pytest
import uvicorn

from app.doors.server import create_app

pytestmark = [pytest.mark.peer, pytest.mark.anyio, pytest.mark.timeout(600)]

EVERY_REVISION = ["tools-list", "prompts-list", "dns-rebinding-protection"]
SUITES = {
    "2025-11-25": ("0.1.16", ["server-initialize", "ping", "server-sse-multiple-streams"]),
    "2026-07-28": (
        "0.2.0-alpha.12",
        ["caching", "http-header-validation", "sep-2164-resource-not-found", "server-stateless"],
    ),
}
SUITES_OWN_TOOL = "test_missing_capability"
"""Two checks in `server-stateless` call it, and so cannot be made on any real server."""


@pytest.fixture(params=SUITES)
def revision(request):
    return request.param


@pytest.fixture
def conformance(program, revision):
    return program(f"@modelcontextprotocol/conformance@{SUITES[revision][0]}", "conformance")


@asynccontextmanager
async def signed_in(runtime):
    """The real application behind a proxy's one act: the suite cannot send a token itself."""
    api = create_app(runtime)

    async def with_token(scope, receive, send):
        bearer = (b"authorization", f"Bearer {runtime.token}".encode())
        await api({**scope, "headers": [*scope.get("headers", ()), bearer]}, receive, send)

    server = uvicorn.Server(uvicorn.Config(with_token, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            await serving


async def test_generic_scenarios(conformance, revision, runtime, tmp_path):
    failed = {}
    async with signed_in(runtime) as url:
        for scenario in EVERY_REVISION + SUITES[revision][1]:
            options = ["--url", url, "--scenario", scenario, "--spec-version", revision]
            await asyncio.to_thread(conformance, "server", *options, "-o", tmp_path / scenario)
            [report] = (tmp_path / scenario).rglob("checks.json")
            checks = json.loads(report.read_bytes())
            assert any(check["status"] == "SUCCESS" for check in checks), checks
            failed |= {c["id"]: c.get("errorMessage") for c in checks if c["status"] == "FAILURE"}
    assert {name: why for name, why in failed.items() if SUITES_OWN_TOOL not in why} == {}
