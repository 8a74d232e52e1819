"""`premerge model`: find a model, try it, and save the choice."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import typer

from app.doors.cli.common import fail, failing_clearly
from app.llm.base import LanguageModel
from app.llm.providers import Provider, names_on, providers, trial
from app.runtime import Runtime
from app.settings import (
    MODEL_CHOICE,
    SETTINGS_FILE,
    Settings,
    default_home,
    settings_from,
    store_settings,
    stored_settings,
)
from skills.core.host import Host
from skills.errors import did_you_mean

T = TypeVar("T")

_OTHER = "other"
_MOST_LISTED = 20


def model(
    provider: Annotated[
        str | None,
        typer.Argument(
            metavar="[PROVIDER]", help="copilot, ollama, openai, anthropic, or a server's URL."
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The model. Default: ask.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing. It needs a PROVIDER.")
    ] = False,
) -> None:
    """Set up the model for reviews and chat: find one, make a test call, and save the choice."""
    if yes and not provider:
        fail("--yes needs a PROVIDER, such as `premerge model ollama --yes`.", 2)
    with failing_clearly():
        chosen = _choose(provider)
        values = {"PREMERGE_MODEL_URL": chosen.url or "", "PREMERGE_MODEL_KEY": _key(chosen, yes)}
        _settings(values)  # a bad URL is named before any question
        question = f"Use {chosen.about}? Reviews and chat will send it your code."
        if not (yes or typer.confirm(question, default=False)):
            fail("Nothing was saved.")
        if name and not chosen.url and name.partition("/")[0] != "copilot":
            name = f"copilot/{name}"
        values["PREMERGE_MODEL"] = name or _ask_name(values, yes)
        typer.echo(f"Trying {values['PREMERGE_MODEL']}...")
        typer.echo(_with_model(values, trial))
        _save(values)


def _save(values: dict[str, str]) -> None:
    before = stored_settings(default_home() / SETTINGS_FILE)
    same = all(before.get(one, "") == values[one] for one in MODEL_CHOICE[:2])
    outdated = [one for one in MODEL_CHOICE if one in before and one not in values and not same]
    file = store_settings(default_home(), dict.fromkeys(outdated, "") | values)
    typer.echo(f"Saved{', with the key,' if values['PREMERGE_MODEL_KEY'] else ''} in {file}.")
    for one in outdated:
        typer.echo(f"Removed {one}={before[one]}, which was for the earlier model.")
    if others := [one for one in values if os.environ.get(one, "") not in ("", values[one])]:
        typer.echo(f"The environment wins over that file, so unset {' and '.join(others)}.")


def _choose(wanted: str | None) -> Provider:
    if wanted and "://" in wanted:
        return Provider(wanted, wanted)
    known = asyncio.run(_look())
    if wanted is None:
        found = {name: one.about for name, one in known.items() if one.found}
        offered = {**found, _OTHER: "an OpenAI-compatible server, by its URL"}
        offered.setdefault("copilot", known["copilot"].about)
        if not found:
            typer.echo("Found no Copilot CLI, running Ollama, OPENAI_API_KEY or ANTHROPIC_API_KEY.")
        for number, (name, about) in enumerate(offered.items(), 1):
            typer.echo(f"  {number}. {name}: {about}")
        wanted = _pick("Which", list(offered))
    if (wanted := wanted.lower()) == _OTHER:
        url = typer.prompt("Its URL, usually ending in /v1").strip()
        return Provider(url, url)
    if wanted not in known:
        near = did_you_mean(wanted, known)
        fail(f"No provider is called {wanted!r}.{near} Give {', '.join(known)} or a URL.", 2)
    if not known[wanted].found and known[wanted].missing:
        fail(known[wanted].missing)
    return known[wanted]


async def _look() -> dict[str, Provider]:
    host = Host(default_home())
    try:
        return await providers(host)
    finally:
        await host.aclose()


def _key(chosen: Provider, yes: bool) -> str:
    if chosen.key_variable:
        return os.environ[chosen.key_variable].strip()
    if chosen.about != chosen.url:
        return ""
    if yes:
        return os.environ.get("PREMERGE_MODEL_KEY", "").strip()
    return str(typer.prompt("Its key, if any", "", hide_input=True, show_default=False)).strip()


def _ask_name(values: dict[str, str], yes: bool) -> str:
    if yes and not values["PREMERGE_MODEL_URL"]:
        return "copilot"
    names = _with_model(values, names_on)
    if yes:
        return names[0] if names else fail("The server lists no models. Give one with --name.")
    for number, name in enumerate(names[:_MOST_LISTED], 1):
        typer.echo(f"  {number}. {name}")
    if len(names) > _MOST_LISTED:
        typer.echo(f"  and {len(names) - _MOST_LISTED} more, by name")
    name = _pick("Model", names)
    return name if values["PREMERGE_MODEL_URL"] or name in names else f"copilot/{name}"


def _pick(question: str, names: list[str]) -> str:
    answer = str(typer.prompt(question, names[0] if names else None)).strip()
    return {str(number): name for number, name in enumerate(names, 1)}.get(answer, answer)


def _settings(values: dict[str, str]) -> Settings:
    """Nothing of an earlier choice, so that its key cannot go to the new server."""
    unnamed = "unnamed" if values["PREMERGE_MODEL_URL"] else "copilot"
    return settings_from(dict.fromkeys(MODEL_CHOICE, "") | {"PREMERGE_MODEL": unnamed} | values)


def _with_model(values: dict[str, str], work: Callable[[LanguageModel], Awaitable[T]]) -> T:
    async def run() -> T:
        async with Runtime(_settings(values)) as runtime:
            assert runtime.model
            return await work(runtime.model)

    return asyncio.run(run())
