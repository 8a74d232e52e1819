"""Which model the settings name."""

import ipaddress
from urllib.parse import urlsplit

from app.llm.base import LanguageModel
from app.llm.client import ChatModel
from app.llm.copilot import CopilotModel
from app.settings import Settings, reveal
from skills.core.host import Host

HOSTED_WINDOW = 128_000
LOOPBACK_WINDOW = 4096
_COPILOT_MODEL = "gpt-4o"
_COPILOT_WINDOW = 64_000


def default_window(url: str) -> int:
    """Local servers default to a small window, and some cut longer prompts without a word."""
    name = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(name)
        local = address.is_loopback or address.is_unspecified
    except ValueError:
        local = name == "localhost" or name.endswith(".localhost")
    return LOOPBACK_WINDOW if local else HOSTED_WINDOW


def uses_plan(settings: Settings) -> bool:
    """With a URL and PREMERGE_MODEL_API, `copilot` is just a name on that server."""
    named = (settings.model or "").partition("/")[0].lower() == "copilot"
    return named and not (settings.model_url and settings.model_api)


def chat_model(settings: Settings, host: Host) -> LanguageModel | None:
    window_from = "set" if settings.model_context else "assumed"
    if settings.model and uses_plan(settings):
        window = settings.model_context or _COPILOT_WINDOW
        return CopilotModel(settings.model, window, window_from, settings.model_timeout)
    if not (settings.model_url and settings.model):
        return None
    server, key = urlsplit(settings.model_url).hostname or "", reveal(settings.model_key)
    return ChatModel(
        host,
        settings.model_url,
        settings.model,
        settings.model_context or default_window(settings.model_url),
        key=key,
        api=settings.model_api or ("responses" if server == "api.openai.com" else "chat"),
        silence_seconds=settings.model_timeout,
        max_tokens=settings.model_max_tokens,
        max_tokens_field=settings.model_max_tokens_field,
        headers=_key_headers(settings.model_url, key),
        window_from=window_from,
    )


def _key_headers(url: str, key: str | None) -> dict[str, str]:
    """Where a bearer token is not enough: Azure's classic URLs, and Anthropic's list of models."""
    if key and "api-version=" in url and not key.startswith("eyJ"):  # that is an Entra token
        return {"api-key": key}
    if key and key.startswith("sk-ant-"):
        return {"x-api-key": key, "anthropic-version": "2023-06-01"}
    return {}


def apply_model(settings: Settings, host: Host) -> ChatModel | None:
    """The chat model's key goes only to the chat model's URL."""
    url = settings.apply_model_url or settings.model_url
    if not (url and settings.apply_model):
        return None
    same_server = url == settings.model_url
    key = reveal(settings.apply_model_key or (settings.model_key if same_server else None))
    return ChatModel(
        host,
        url,
        settings.apply_model,
        settings.apply_model_context or default_window(url),
        key=key,
        silence_seconds=settings.model_timeout,
        headers=_key_headers(url, key),
        window_from="set" if settings.apply_model_context else "assumed",
    )


def copilot_model(settings: Settings, host: Host, token: str, integration: str | None) -> ChatModel:
    """Copilot's own model, on a signed caller's token."""
    name = (settings.model or "").partition("/")[2] if uses_plan(settings) else settings.model
    return ChatModel(
        host,
        settings.copilot_api_url,
        name or _COPILOT_MODEL,
        settings.model_context or _COPILOT_WINDOW,
        key=token,
        api=settings.model_api or "chat",
        silence_seconds=settings.model_timeout,
        headers={"Copilot-Integration-Id": integration} if integration else {},
    )
