"""`premerge setup`, and what `premerge doctor` says of the App and the tunnel."""

import contextlib
import html
import json
import os
import re
import subprocess
from urllib.parse import parse_qs

import httpx
import pytest

from app.doors.cli import doctor as health
from app.runtime import Runtime
from app.settings import load_settings, reveal
from skills.errors import SkillError
from tests.github_app.fake import SECRET, SLUG, credentials, key_text
from tests.support.http import Response
from tests.support.serving import PREMERGE, TOKEN
from tests.web.browser import chromium

pytestmark = pytest.mark.anyio


@contextlib.contextmanager
def setting_up(*flags):
    """The running command, and the action and manifest of the form that it serves."""
    env = os.environ | dict.fromkeys(credentials(), "")
    command = [PREMERGE, "setup", *flags]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line.strip() for line in process.stdout if "http://" in line)
            assert httpx.get(link.partition("?")[0]).status_code == 403
            fields = re.findall(r'(?:action|value)="(.*?)"', httpx.get(link).text)
            action, manifest = map(html.unescape, fields)
            yield process, httpx.URL(action), json.loads(manifest)
        finally:
            process.kill()


@pytest.mark.parametrize("secret", [SECRET, None])
def test_the_manifest_flow(github, home, refusing_url, monkeypatch, secret):
    github.codes["good-code"] = secret
    with setting_up("--public-url", f"{refusing_url}/", "--org", "acme") as (run, action, manifest):
        assert str(action).startswith(f"{github.origin}/organizations/acme/settings/apps/new?")
        assert manifest["hook_attributes"]["url"] == f"{refusing_url}/api/webhook"
        assert manifest["default_permissions"]["contents"] == "read"

        def come_back(code, state=action.params["state"]):
            return httpx.get(manifest["redirect_url"], params={"code": code, "state": state})

        assert come_back("good-code", "forged").status_code == 403
        assert come_back("stale-code").status_code == 502
        github.tamper("POST /app-manifests/.*", Response(500, {"message": "<Oops>"}))
        failed = come_back("good-code").text
        assert all(text in failed for text in ("Try again", "start over", "&lt;Oops&gt;"))
        install = f"{github.origin}/apps/{SLUG}/installations/new"
        assert come_back("good-code").headers["location"] == install
        assert run.wait(30) == 0
        said = run.stdout.read()
    assert install in said and "PRIVATE KEY" not in said
    assert (home / "settings.env").stat().st_mode & 0o777 == 0o600
    for name in credentials():
        monkeypatch.delenv(name)
    stored = load_settings()
    assert (reveal(stored.app_private_key), stored.public_url) == (key_text(), refusing_url)
    assert reveal(stored.webhook_secret) == (secret or github.hook["secret"])


def test_a_busy_port_is_explained(github, premerge, refusing_url):
    port = github.origin.rpartition(":")[2]
    done = premerge("setup", "--new", "--public-url", refusing_url, "--port", port)
    assert done.stderr.endswith(f":{port}: Address already in use. Choose another --port.\n")


@pytest.mark.peer
def test_a_browser_carries_the_manifest_to_github(github, refusing_url):
    with setting_up("--public-url", refusing_url) as (_, action, manifest), chromium() as browser:
        page = browser.new_page()
        page.goto(manifest["redirect_url"].replace("created", f"?{action.query.decode()}"))
        page.wait_for_url(str(action))
    sent = next(request for request in github.requests if request.method == "POST")
    assert sent.path == "/settings/apps/new"
    (posted,) = parse_qs(sent.body.decode())["manifest"]
    assert json.loads(posted)["hook_attributes"] == manifest["hook_attributes"]


async def finding(check, **settings):
    async with Runtime(load_settings(**settings)) as runtime:
        return await check(runtime)


async def test_a_changed_address_is_one_command(github, premerge, refusing_url):
    missed = github.add_attempt("missed", 404)
    advice = (await finding(health.github_app, public_url=refusing_url)).message
    done = premerge(*re.search(r"`premerge (.*)`", advice)[1].split())
    assert done.returncode == 0, done.stderr
    assert (github.hook["url"], github.redelivered) == (f"{refusing_url}/api/webhook", [missed])
    assert (await finding(health.github_app)).state == "ok"


async def test_doctor_names_what_the_app_lacks(github):
    one_line = key_text().replace("\n", "\\n")
    assert (await finding(health.github_app, app_private_key=one_line)).state == "ok"
    with pytest.raises(SkillError, match="not its path"):
        await finding(health.github_app, app_private_key="app.pem")
    assert "PREMERGE_APP_ID" in (await finding(health.github_app, app_id="1")).message
    del github.installation["permissions"]["checks"]
    unaccepted = await finding(health.github_app)
    assert unaccepted.state == "note" and "checks: write" in unaccepted.message
    assert github.installation["html_url"] in unaccepted.message
    github.app["installations_count"] = 0
    assert "/installations/new" in (await finding(health.github_app)).message
    github.app["permissions"]["issues"] = "read"
    assert "issues: write" in (await finding(health.github_app)).message


async def test_doctor_checks_the_tunnel_without_sending_the_token(github, serve, refusing_url):
    ours = serve(env=dict.fromkeys(credentials(), "")).url
    assert (await finding(health.public_url, public_url=ours, token=TOKEN)).state == "ok"
    for url, token, why in [
        (ours, "another-token", "another PREMERGE_TOKEN"),
        (refusing_url, TOKEN, "cannot be reached"),
        (github.api_url, TOKEN, "not from this server"),
    ]:
        github.contract = None  # here it stands for a stranger's server
        with pytest.raises(SkillError, match=why):
            await finding(health.public_url, public_url=url, token=token)
    assert TOKEN not in f"{github.requests[-1].headers}{github.requests[-1].query}"
