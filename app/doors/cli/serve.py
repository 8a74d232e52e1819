"""`premerge serve`."""

import os
import sys
from typing import Annotated
from urllib.parse import quote

import typer
import uvicorn
from uvicorn.supervisors import Multiprocess

from app import logs
from app.doors import server
from app.doors.cli.common import Roots, fail, failing_clearly
from app.doors.cli.listening import listen
from app.doors.copilot.routes import DRAIN_SECONDS
from app.runtime import Runtime
from app.settings import load_settings
from app.store import database_url


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 3000,
    root: Roots = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where a tunnel or proxy exposes it.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="Server processes.")] = 1,
) -> None:
    """Serve the chat page, the Copilot endpoint, REST, MCP and the webhook."""
    if workers > 1 and sys.platform == "win32":  # uvicorn's loop there cannot start a process
        fail("On Windows, premerge serves with one worker. Leave out --workers.")
    with failing_clearly():
        runtime = Runtime(load_settings(public_url=public_url), roots=root or ())
        database_url(runtime.settings)  # a driver that is missing shows here
        listener = listen(host, port)
        typer.echo(_banner(runtime, host, listener.getsockname()[1]))
    _allow_open_files()
    logs.configure(runtime.settings.log_level, [runtime.token, *runtime.settings.secrets])
    server.pass_to_workers(root or (), public_url)
    config = uvicorn.Config(
        "app.doors.server:from_environment",
        factory=True,
        workers=workers,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=DRAIN_SECONDS + 2,
    )
    if workers == 1:
        single = uvicorn.Server(config)
        single.run([listener])
        if not single.started:
            fail("The server did not start. The log above says why.")
    else:
        os.environ[server.SAFE_PATH] = server.SAFE_PATH_MARK
        Multiprocess(config, sockets=[listener]).run()


def _allow_open_files() -> None:
    """A stream takes two, and macOS starts a process with 256. It refuses more than 10,240."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 10_240)
        if 0 <= soft < most:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def _banner(runtime: Runtime, host: str, port: int) -> str:
    """The token goes after `#`, which browsers never send, so no server or tunnel logs it."""
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    # Where the token was handed to us and this output is being logged, leave it out.
    logged = "PREMERGE_TOKEN" in os.environ and not sys.stdout.isatty()
    sign_in = "/" if logged else f"/#token={quote(runtime.token, safe='')}"
    model, public = runtime.model, runtime.settings.public_url
    lines = [
        f"Chat page:  http://{shown}:{port}{sign_in}",
        *([f"Public:     {public}{sign_in}"] if public else []),
        f"Roots:      {', '.join(map(str, runtime.workspace.roots)) or 'none (add --root DIR)'}",
        f"Model:      {model.name if model else 'none, so slash commands only'}",
    ]
    return "\n".join(lines)
