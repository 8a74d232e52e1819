"""`premerge mcp`: MCP on standard input and output, where one client has the process to itself."""

import asyncio
import gc
import signal
import sys
from collections.abc import Awaitable
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import anyio
import typer
from mcp.server import Server
from mcp.server.stdio import stdio_server

from app import logs
from app.doors.cli.common import Roots, with_runtime
from app.doors.mcp.server import create_server
from app.runtime import Runtime
from skills.core.secrets import mask
from skills.errors import SkillError
from skills.git.process import run_git
from skills.registry import Registry


def mcp(
    root: Roots = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Leave out every skill that can change something.")
    ] = False,
    toolsets: Annotated[
        str, typer.Option(metavar="A,B", help="Offer only these toolsets, such as compare,diff.")
    ] = "",
) -> None:
    """Serve the skills to an MCP host, on standard input and output."""

    registry = Registry(toolsets.replace(",", " ").split() or None, read_only)
    if sys.stdin.isatty():
        typer.echo("Waiting for an MCP host, which should start this command itself.", err=True)
    with_runtime(_serve, root, registry=registry, serving=True, below_cwd=True)


async def _serve(runtime: Runtime) -> None:
    """Until the client closes standard input, or a signal ends the process."""
    settings = runtime.settings
    level = settings.log_level if "log_level" in settings.model_fields_set else "warning"
    logs.configure(level, settings.secrets)  # hosts show every line of stderr as a warning
    with redirect_stdout(sys.stderr):  # a plugin may print as it loads
        server = create_server(runtime.registry, replace(runtime.owner(), session={}))
    mask("A_word_as_long_as_a_token")  # compiles what every call needs
    gc.freeze()  # collections then skip the libraries' many objects
    async with stdio_server() as (incoming, outgoing):
        with redirect_stdout(sys.stderr):  # buffered, it would reach the client at exit
            caught = await _until_signal(_connections(server, incoming, outgoing))
        if caught:
            # Nothing can interrupt the SDK's read of stdin, so returning would wait for ever.
            await runtime.aclose()
            signal.signal(caught, signal.SIG_DFL)
            signal.raise_signal(caught)


async def _connections(server: Server, incoming: Any, outgoing: Any) -> None:
    """A handshake starts a connection afresh.

    Copilot falls back to one when we have been slow to answer its opening `server/discover`. By
    then the SDK has settled on the newer protocol, and would refuse it for good.
    """
    options, sending, called = server.create_initialization_options(), None, anyio.Event()
    async with outgoing, anyio.create_task_group() as tasks:
        async for item in incoming:
            method = getattr(getattr(item, "message", None), "method", None)
            if sending is None or method == "initialize":
                if sending:
                    sending.close()
                sending, receiving = anyio.create_memory_object_stream[Any]()
                tasks.start_soon(server.run, receiving, outgoing.clone(), options)
            await sending.send(item)
            if method == "tools/list":
                tasks.start_soon(_warm_up, called)
            elif method == "tools/call":
                called.set()
        if sending:
            sending.close()


async def _warm_up(called: anyio.Event) -> None:
    """While the host's model thinks, import what the first call would wait for."""
    await anyio.sleep(0.1)
    if called.is_set():  # it would only slow that call down
        return
    with suppress(SkillError):  # git is missing, which that call will say
        await run_git(Path.cwd(), ["version"])


def _endings() -> list[int]:
    """The signals that would end this process."""
    numbers = (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
    return [number for number in numbers if number and signal.getsignal(number) != signal.SIG_IGN]


async def _until_signal(work: Awaitable[None]) -> int | None:
    """Cancel `work` on a signal, and say which. Dying at once would leave git running."""
    loop, caught = asyncio.get_running_loop(), None
    with anyio.CancelScope() as scope:

        def stop(number: int, _: object) -> None:
            nonlocal caught
            caught = number
            loop.call_soon_threadsafe(scope.cancel)

        previous = {n: signal.signal(n, stop) for n in _endings()}
        try:
            await work
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
    return caught
