"""`premerge doctor`. Each check says what is wrong and how to mend it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.doors.cli.common import with_runtime
from app.doors.github_app import registration, tunnel
from app.doors.github_app.auth import App
from app.llm.providers import trial
from app.runtime import Runtime
from app.settings import SETTINGS_FILE, stored_settings, variables
from skills.checks.checkers import CHECKERS
from skills.errors import SkillError, did_you_mean
from skills.git.process import run_git
from skills.git.refs import current_branch
from skills.github.client import GitHubError

LEAST_GIT = (2, 38)

_COLOURS = {"ok": "green", "note": "yellow", "fail": "red"}


@dataclass(frozen=True)
class Finding:
    state: Literal["ok", "note", "fail"]
    message: str


async def git(runtime: Runtime) -> Finding:
    version = (await run_git(Path.cwd(), ["version"])).text
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < LEAST_GIT:
        return Finding("fail", f"{version} is too old. Install 2.38 or newer.")
    return Finding("ok", version)


async def repository(runtime: Runtime) -> Finding:
    try:
        repo = runtime.workspace.local_repo()
    except SkillError as error:
        return Finding("note", str(error))
    return Finding("ok", f"{repo.name}, on {await current_branch(repo) or 'a detached HEAD'}")


async def storage(runtime: Runtime) -> Finding:
    await runtime.store.spend("doctor", 0)
    file, known = runtime.settings.home / SETTINGS_FILE, variables()
    given = {*stored_settings(file), *(name for name in os.environ if name.startswith("PREMERGE_"))}
    if unknown := sorted(given - known.keys()):
        said = (f"{name} is not a setting.{did_you_mean(name, known)}" for name in unknown)
        return Finding("note", " ".join(said))
    return Finding("ok", f"settings in {file}")


async def checkers(runtime: Runtime) -> Finding:
    if missing := [checker for checker in CHECKERS if not checker.find()]:
        said = (f"{one.language} cannot be checked. {one.install}" for one in missing)
        return Finding("note", " ".join(said))
    return Finding("ok", ", ".join(f"{one.program} for {one.language}" for one in CHECKERS))


async def model(runtime: Runtime) -> Finding:
    settings = runtime.settings
    if runtime.model is None:
        if settings.model_url:
            return Finding("fail", "PREMERGE_MODEL_URL is set, but PREMERGE_MODEL is not.")
        return Finding("note", "none. For reviews and free text, run `premerge model`.")
    runtime.model.silence_seconds = min(settings.model_timeout, 120)
    said = await trial(runtime.model)
    if settings.app_id and runtime.public_model is None:
        return Finding("note", f"{said} The App may use it only with PREMERGE_SHARE_COPILOT=true.")
    return Finding("ok", said)


async def github(runtime: Runtime) -> Finding:
    client = runtime.owner().github
    if await client.credential() is None:
        return Finding(
            "note", "no GITHUB_TOKEN or `gh` login: public repositories only, 60 requests an hour."
        )
    try:
        user = await client.get("/user")
    except GitHubError as error:
        if error.status == 403 and "by integration" in str(error):
            return Finding("ok", "signed in with the token of an App or of GitHub Actions")
        return Finding("fail", f"{error} Check GITHUB_TOKEN and PREMERGE_GITHUB_API_URL.")
    return Finding("ok", f"signed in as {user['login']}")


async def github_app(runtime: Runtime) -> Finding:
    settings = runtime.settings
    needed = ("app_id", "app_private_key", "webhook_secret")
    unset = [f"PREMERGE_{name.upper()}" for name in needed if not getattr(settings, name)]
    if len(unset) == len(needed):
        return Finding("note", "none. For @premerge on GitHub: `premerge setup --public-url URL`.")
    if unset:
        return Finding("fail", f"set {' and '.join(unset)} too, or run `premerge setup`.")
    client = App(runtime).client()
    try:
        app = await client.get("/app")
    except GitHubError as error:
        advice = "Check PREMERGE_APP_ID, PREMERGE_APP_PRIVATE_KEY and this machine's clock."
        return Finding("fail", f"{error} {advice}")
    name = app.get("slug")
    lacking = " ".join(await registration.lacking(client, app))
    if not registration.works(app):
        return Finding("fail", lacking)
    if app.get("installations_count") == 0:
        link = registration.install_url(runtime, app)
        return Finding("fail", f"{name} is not installed anywhere. Install it: {link}")
    try:
        hook = (await client.get("/app/hook/config")).get("url")
    except GitHubError as error:
        return Finding("note", f"{name} signs in, but its webhook could not be read. {error}")
    if settings.public_url and hook != registration.webhook_url(settings.public_url):
        mend = f"premerge setup --public-url {settings.public_url}"
        return Finding("fail", f"{name} delivers to {hook}. Run `{mend}`.")
    return Finding("note", lacking) if lacking else Finding("ok", f"{name} delivers to {hook}")


async def public_url(runtime: Runtime) -> Finding:
    if (url := runtime.settings.public_url) is None:
        return Finding("note", "no public URL. To check one, add --public-url URL.")
    await tunnel.check(runtime, url)
    return Finding("ok", f"{url} reaches this server, and streams unbuffered")


def doctor(
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Check this tunnel, not the stored one.")
    ] = None,
) -> None:
    """Check git, the checkers, the model, GitHub and the tunnel, and say how to mend each."""
    if public_url:
        os.environ["PREMERGE_PUBLIC_URL"] = public_url
    if not with_runtime(_report):
        raise typer.Exit(1)


async def _report(runtime: Runtime) -> bool:
    checks = {
        "git": git,
        "repository": repository,
        "storage": storage,
        "checkers": checkers,
        "model": model,
        "GitHub": github,
        "App": github_app,
        "tunnel": public_url,
    }
    healthy = True
    for subject, check in checks.items():
        try:
            finding = await check(runtime)
        except SkillError as error:
            finding = Finding("fail", str(error))
        state = typer.style(f"{finding.state:4}", fg=_COLOURS[finding.state])
        typer.echo(f"{state}  {subject}: {finding.message}")
        healthy &= finding.state != "fail"
    return healthy
