"""`/mcp`: streamable HTTP, for the owner alone."""

import secrets
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import anyio
from fastapi import APIRouter, Request
from mcp import MCPError
from mcp.server import CallNext, HandlerResult, ServerRequestContext
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER, REQUEST_CANCELLED
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from app.doors.http.body import CHAT_LIMIT, parse_aside, read_body
from app.doors.http.callers import is_owner, unauthorized
from app.doors.mcp.server import create_server
from app.runtime import Runtime
from skills.workspace import Workspace

_LOOPBACK_ORIGINS = ("http://127.0.0.1:*", "http://localhost:*", "http://[::1]:*")


def router(runtime: Runtime) -> APIRouter:
    ctx = runtime.owner()
    if not ctx.workspace.roots:
        below = Workspace.for_owner(ctx.workspace.home, Path.cwd(), below_cwd=True)
        ctx = replace(ctx, workspace=below)
    server = create_server(runtime.registry, ctx)
    server.middleware.append(Cancellations())
    transport = StreamableHTTPSessionManager(
        server,
        stateless=True,  # any worker can answer any request
        security_settings=_security(runtime.settings.public_url),
        max_request_body_size=CHAT_LIMIT,
    )
    routes = APIRouter(lifespan=lambda _: transport.run())
    routes.add_route("/mcp", _OwnerOnly(runtime, transport))  # type: ignore[arg-type]
    return routes


class _OwnerOnly:
    """A class, because Starlette hands the raw ASGI call only to what is not a function."""

    def __init__(self, runtime: Runtime, transport: StreamableHTTPSessionManager) -> None:
        self._runtime, self._transport = runtime, transport

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if not is_owner(headers, self._runtime):
            raise unauthorized()
        body = await read_body(Request(scope, receive), CHAT_LIMIT)
        await parse_aside(self._runtime.host.workers, len, body)  # only to count: the SDK parses
        again = _replaying(body, receive)
        await self._transport.handle_request(scope, again, naming_new_clients(headers, send))


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _security(public_url: str | None) -> TransportSecuritySettings:
    """A tunnel may bring any Host. A page that rebinds DNS has neither the token nor our Origin."""
    origins = list(_LOOPBACK_ORIGINS)
    if public_url:
        public = urlsplit(public_url)
        origins.append(f"{public.scheme}://{public.netloc}")
    return TransportSecuritySettings(validate_host=False, allowed_origins=origins)


def naming_new_clients(asked: Headers, send: Send) -> Send:
    """Only a handshake comes with neither a session nor a revision in its headers."""
    if MCP_SESSION_ID_HEADER in asked or "mcp-protocol-version" in asked:
        return send

    async def send_named(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)[MCP_SESSION_ID_HEADER] = secrets.token_hex(16)
        await send(message)

    return send_named


class Cancellations:
    """Middleware for the SDK's server."""

    def __init__(self) -> None:
        self._running: dict[tuple[str, str], anyio.CancelScope] = {}

    async def __call__(self, ctx: ServerRequestContext, call_next: CallNext) -> HandlerResult:
        session = ctx.request.headers.get(MCP_SESSION_ID_HEADER) if ctx.request else None
        if session and ctx.method == "tools/call":
            return await self._run((session, str(ctx.request_id)), ctx, call_next)
        if session and ctx.method == "notifications/cancelled":
            named = str((ctx.params or {}).get("requestId"))
            if scope := self._running.get((session, named)):
                scope.cancel()
        return await call_next(ctx)

    async def _run(
        self, key: tuple[str, str], ctx: ServerRequestContext, call_next: CallNext
    ) -> HandlerResult:
        try:
            with anyio.CancelScope() as self._running[key]:
                return await call_next(ctx)
        finally:
            self._running.pop(key, None)
        raise MCPError(code=REQUEST_CANCELLED, message="Cancelled.")  # ends the open response
