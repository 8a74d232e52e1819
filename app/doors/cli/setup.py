"""`premerge setup`."""

import os
import secrets
import sys
import threading
import webbrowser
from typing import Annotated

import typer
import uvicorn

from app.doors.cli.common import fail, with_runtime
from app.doors.cli.listening import listen
from app.doors.github_app import redelivery
from app.doors.github_app.auth import App
from app.doors.github_app.registration import Registration, install_url, webhook_url
from app.runtime import Runtime
from app.settings import SETTINGS_FILE, load_settings, reveal, store_settings
from skills.core.markdown import count
from skills.core.paging import Json
from skills.github.client import GitHubError

_VARIABLES = ("PREMERGE_APP_ID", "PREMERGE_APP_PRIVATE_KEY", "PREMERGE_WEBHOOK_SECRET")


def setup(
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where a tunnel or proxy exposes the server.")
    ] = None,
    org: Annotated[
        str | None, typer.Option(metavar="NAME", help="The organization to own it. Default: you.")
    ] = None,
    new: Annotated[
        bool, typer.Option("--new", help="Register another App in place of the stored one.")
    ] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For the set-up page. Default: a free one.")
    ] = 0,
) -> None:
    """Register the GitHub App or, once there is one, point it at a new URL."""

    async def run(runtime: Runtime) -> None:
        settings = runtime.settings
        if settings.public_url is None:
            fail("Give --public-url: the address at which GitHub can reach `premerge serve`.")
        url = settings.public_url.removesuffix("/api/webhook")
        if settings.app_id and settings.app_private_key and not new:
            if org:
                fail(f"App {settings.app_id} is set up already. For another in {org}, add --new.")
            await _move(runtime, url)
            return
        # First, because GitHub hands over the key only once: it must be possible to keep it.
        store_settings(settings.home, {"PREMERGE_PUBLIC_URL": url})
        await _announce(runtime, await _register(runtime, url, org, port), url)

    if public_url:
        os.environ["PREMERGE_PUBLIC_URL"] = public_url
    with_runtime(run)


async def _register(runtime: Runtime, url: str, org: str | None, port: int) -> Json:
    listener = listen("127.0.0.1", port)
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    flow = Registration(runtime, origin, url, org, typer.echo)
    server = uvicorn.Server(uvicorn.Config(flow.site, log_level="error", ws="none"))
    flow.created.add_done_callback(lambda _: setattr(server, "should_exit", True))
    typer.echo(f"Open this link, create the App, then install it:\n\n  {flow.link}\n")
    if sys.stdout.isatty():  # some browsers return only when they are closed
        threading.Thread(target=webbrowser.open, args=(flow.link,), daemon=True).start()
    await server.serve([listener])
    if not flow.created.done():
        fail("Stopped before an App was created.")
    return flow.created.result()


async def _announce(runtime: Runtime, app: Json, url: str) -> None:
    typer.echo(
        f"Created {app.get('slug')}. Its credentials are in {runtime.settings.home / SETTINGS_FILE}"
        f"\nInstall it:  {install_url(runtime, app)}"
        "\nThen run `premerge serve` (one that is running needs no restart) and `premerge doctor`."
    )
    if hiding := [name for name in _VARIABLES if os.environ.get(name)]:
        typer.echo(f"Unset {', '.join(hiding)}: the environment overrides that file.", err=True)
    elif not app.get("webhook_secret"):  # GitHub made none, so it must be told ours
        async with Runtime(load_settings()) as registered:
            await _move(registered, url)


async def _move(runtime: Runtime, url: str) -> None:
    app, settings = App(runtime), runtime.settings
    stored = {"PREMERGE_PUBLIC_URL": url}
    if not (secret := reveal(settings.webhook_secret)):
        secret = stored["PREMERGE_WEBHOOK_SECRET"] = secrets.token_hex(32)
    hook = {"url": webhook_url(url), "content_type": "json", "secret": secret}
    await app.client().send("PATCH", "/app/hook/config", hook)
    store_settings(settings.home, stored)
    typer.echo(f"App {settings.app_id} now delivers to {hook['url']}")
    try:
        if asked := await redelivery.redeliver(app, redelivery.DEEP):
            typer.echo(f"GitHub is sending {count(asked, 'missed delivery', 'missed deliveries')}.")
    except GitHubError as error:
        typer.echo(f"Missed deliveries were not checked: {error}", err=True)
