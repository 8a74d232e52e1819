"""What a model is sent, and what callers other than its owner get."""

import json

import pytest

from app.llm.configure import chat_model, copilot_model
from app.runtime import Runtime
from app.settings import load_settings
from skills.core.model import ModelError
from tests.support.http import Response

pytestmark = pytest.mark.anyio

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize(
    ("reply", "passing"),
    [
        (Response(503, {"error": "org-secret is down"}), True),
        (Response(401, {"error": "org-secret has no key"}), False),
        (Response(400, {"error": "org-secret: context length exceeded"}), False),
        (Response(200, b"<html>org-secret", {"Content-Type": "text/html"}), False),
        (Response(0), True),
    ],
)
async def test_others_see_neither_the_url_nor_the_providers_words(
    model, runtime, caplog, reply, passing
):
    model.otherwise = reply
    for ask in (runtime.commenter("token", "acme/shop").model.complete, runtime.public_model.reply):
        with pytest.raises(ModelError) as caught:
            await ask(HELLO)
        assert not any(word in str(caught.value) for word in ("org-secret", "127.0", "PREMERGE"))
        assert caught.value.passing == passing
    assert "org-secret" in caplog.text or model.origin in caplog.text


@pytest.mark.parametrize("shared", [False, True])
async def test_the_plan_serves_others_only_when_shared(repo, shared):
    async with Runtime(load_settings(model="copilot", share_copilot=shared)) as runtime:
        assert runtime.owner().model.name == "copilot"
        assert (runtime.remote("token").model is not None) == shared


def test_a_signed_caller_gets_the_named_model_on_their_own_token():
    theirs = copilot_model(load_settings(model="copilot/large"), None, "theirs", None)
    assert (theirs.name, theirs.key) == ("large", "theirs")


def test_the_identity_tells_servers_apart_and_shows_none(refusing_url):
    chosen = [
        {"model": "m", "model_url": f"{refusing_url}/a"},
        {"model": "m", "model_url": f"{refusing_url}/b"},
        {"model": "copilot/m", "model_url": f"{refusing_url}/a"},
        {"model": "copilot/m", "model_url": f"{refusing_url}/a", "model_api": "chat"},
    ]
    identities = {chat_model(load_settings(**one), None).identity for one in chosen}
    assert len(identities) == 4
    assert all(identity.isalnum() for identity in identities)


async def test_a_token_never_reaches_the_model(ask, model):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    await ask("Hi", text=f"Why does {token} fail?")
    assert token not in json.dumps(model.bodies)


def test_a_missing_copilot_cli_is_named(repo, premerge, monkeypatch):
    monkeypatch.setenv("PREMERGE_MODEL", "copilot")
    monkeypatch.setenv("COPILOT_CLI_PATH", "nowhere/copilot")
    done = premerge("ask", "Hello")
    assert done.returncode == 1
    assert "Copilot CLI did not start" in done.stderr
    assert "COPILOT_CLI_PATH" in done.stderr
