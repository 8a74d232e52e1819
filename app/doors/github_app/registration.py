"""GitHub's manifest flow, served on loopback by `premerge setup` itself."""

import asyncio
import hmac
import html
import secrets
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import orjson
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from app.runtime import Runtime
from app.settings import store_settings
from skills.core.paging import Json, to_json
from skills.github.client import GitHub, GitHubError

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Set up premerge</title>
<form method="post" action="{action}">
<input type="hidden" name="manifest" value="{manifest}">
<button>Create the GitHub App</button>
</form>
<script>document.forms[0].submit()</script></html>
"""
_FAILED = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Set up premerge</title>
<p>GitHub did not hand over the App. {why}</p>
<p><a href="">Try again</a>, within the hour. Or <a href="{link}">start over</a>, and then delete
the App that was left behind in <a href="{apps}">GitHub's settings</a>.</p></html>
"""
_NEEDED = ("contents", "issues", "metadata", "pull_requests")
"""Without the other permissions there is no check run, and all else works."""


def manifest() -> Json:
    """A wheel has it beside this file, and a checkout in manifest/."""
    here = Path(__file__)
    packed = here.with_name("github-app.json")
    file = packed if packed.exists() else here.parents[3] / "manifest" / packed.name
    return dict(orjson.loads(file.read_bytes()))


def webhook_url(public_url: str) -> str:
    return f"{public_url}/api/webhook"


def install_url(runtime: Runtime, app: Json) -> str:
    page = app.get("html_url") or f"{runtime.settings.github_url}/apps/{app.get('slug')}"
    return f"{page}/installations/new"


def works(app: Json) -> bool:
    return not any(name in _NEEDED for name in _ungranted(app))


async def lacking(client: GitHub, app: Json) -> list[str]:
    """Sentences on what the manifest asks for, and the App or an installation does not have."""
    if missing := _missing(app):
        return [f"{app.get('slug')} lacks {missing}. Add that in its settings on GitHub."]
    try:
        return [
            f"Its installation on {(one.get('account') or {}).get('login')} has not accepted "
            f"{missing}. Accept that at {one.get('html_url')}"
            async for one in client.items("/app/installations")
            if (missing := _missing(one))
        ]
    except GitHubError as error:
        return [f"Its installations could not be read. {error}"]


def _ungranted(holder: Json) -> dict[str, str]:
    wanted = manifest()["default_permissions"]
    granted = holder.get("permissions") or wanted
    return {name: to for name, to in wanted.items() if granted.get(name) not in (to, "write")}


def _missing(holder: Json) -> str:
    events = [name for name in manifest()["default_events"] if name not in holder.get("events", ())]
    permissions = (f"the permission {name}: {to}" for name, to in _ungranted(holder).items())
    return ", ".join([*permissions, *(f"the event {name}" for name in events)])


class Registration:
    """Only whoever has `link` can finish it, and only once."""

    def __init__(
        self,
        runtime: Runtime,
        origin: str,
        public_url: str,
        org: str | None,
        tell: Callable[[str], None],
    ) -> None:
        self._tell = tell
        self._runtime, self._origin, self._public_url = runtime, origin, public_url
        account = f"/organizations/{quote(org, safe='')}" if org else ""
        self._apps = f"{runtime.settings.github_url}{account}/settings/apps"
        self._state = secrets.token_urlsafe(24)
        self._one_at_a_time = asyncio.Lock()
        self.link = f"{origin}/?state={self._state}"
        self.created: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self.site = Starlette(routes=[Route("/", self._begin), Route("/created", self._finish)])

    def _refusal(self, request: Request) -> Response | None:
        state = request.query_params.get("state", "")
        if hmac.compare_digest(state.encode(), self._state.encode()) and not self.created.done():
            return None
        why = "This link is wrong or was used already. Open the one that premerge setup printed."
        return PlainTextResponse(why, 403)

    async def _begin(self, request: Request) -> Response:
        filled = manifest()
        filled |= {
            "name": f"{filled['name']}-{secrets.token_hex(3)}",  # unique on all of GitHub
            "url": self._public_url,
            "hook_attributes": {"url": webhook_url(self._public_url), "active": True},
            "redirect_url": f"{self._origin}/created",
        }
        page = _PAGE.format(
            action=html.escape(f"{self._apps}/new?state={self._state}"),
            manifest=html.escape(to_json(filled).decode()),
        )
        return self._refusal(request) or HTMLResponse(page)

    async def _finish(self, request: Request) -> Response:
        async with self._one_at_a_time:
            if refusal := self._refusal(request):
                return refusal
            code = quote(request.query_params.get("code", ""), safe="")
            github = self._runtime.github(None)
            try:
                app = await github.send("POST", f"/app-manifests/{code}/conversions")
            except GitHubError as error:
                why = "Its code is used up, or over an hour old." if error.status == 404 else error
                self._tell(f"GitHub did not hand over the App. {why} The page says how to go on.")
                fields = {"why": str(why), "link": self.link, "apps": self._apps}
                page = _FAILED.format_map({name: html.escape(v) for name, v in fields.items()})
                return HTMLResponse(page, 502)
            try:
                self._store(app)
            except OSError as error:
                self.created.set_exception(error)
                return PlainTextResponse(f"The App's key could not be stored: {error}", 500)
            self.created.set_result(app)
            return RedirectResponse(install_url(self._runtime, app), 303)

    def _store(self, app: Json) -> None:
        credentials = {
            "PREMERGE_WEBHOOK_SECRET": app.get("webhook_secret") or secrets.token_hex(32),
            "PREMERGE_APP_PRIVATE_KEY": app["pem"],
            "PREMERGE_APP_ID": str(app["id"]),
        }
        store_settings(self._runtime.settings.home, credentials)
