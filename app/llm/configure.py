"""Which model the settings name."""

import ipaddress
from urllib.parse import urlsplit

from app.llm.client import ChatModel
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


def chat_model(settings: Settings, host: Host) -> ChatModel | None:
    if not (settings.model_url and settings.model):
        return None
    on_openai = urlsplit(settings.model_url).hostname == "api.openai.com"
    return ChatModel(
        host,
        settings.model_url,
        settings.model,
        settings.model_context or default_window(settings.model_url),
        key=reveal(settings.model_key),
        api=settings.model_api or ("responses" if on_openai else "chat"),
        silence_seconds=settings.model_timeout,
        max_tokens=settings.model_max_tokens,
        max_tokens_field=settings.model_max_tokens_field,
    )


def apply_model(settings: Settings, host: Host) -> ChatModel | None:
    """The chat model's key goes only to the chat model's URL."""
    url = settings.apply_model_url or settings.model_url
    if not (url and settings.apply_model):
        return None
    same_server = url == settings.model_url
    return ChatModel(
        host,
        url,
        settings.apply_model,
        settings.apply_model_context or default_window(url),
        key=reveal(settings.apply_model_key or (settings.model_key if same_server else None)),
        silence_seconds=settings.model_timeout,
    )


def copilot_model(settings: Settings, host: Host, token: str, integration: str | None) -> ChatModel:
    """Copilot's own model, on a signed caller's token."""
    return ChatModel(
        host,
        settings.copilot_api_url,
        settings.model or _COPILOT_MODEL,
        settings.model_context or _COPILOT_WINDOW,
        key=token,
        api=settings.model_api or "chat",
        silence_seconds=settings.model_timeout,
        headers={"Copilot-Integration-Id": integration} if integration else {},
    )
