"""Asking a server how large a model's window is. No two kinds of server say it in one way."""

import asyncio
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

import httpx

if TYPE_CHECKING:
    from app.llm.client import ChatModel

_ASK_SECONDS, _LOAD_SECONDS = 5, 120
_OLLAMA_DEFAULT = 4096
_FIELDS = (
    "max_model_len",  # vLLM
    "max_input_tokens",  # Anthropic, LiteLLM
    "max_prompt_tokens",  # Copilot
    "loaded_context_length",  # LM Studio
    "n_ctx",  # llama.cpp
    "context_length",  # OpenRouter, Ollama
    "context_window",  # Groq
)


async def told_window(model: "ChatModel") -> int | None:
    if window := _window_of(model.name, await fetch(model, "/models")):
        return window
    running, llama, *lists = await asyncio.gather(
        *(fetch(model, path) for path in ("api/ps", "props", "model/info", "api/v0/models"))
    )
    if "models" in running:
        return await _ollama(model)
    told = [_smallest(llama), *(_window_of(model.name, listing) for listing in lists)]
    return next(filter(None, told), None)


async def _ollama(model: "ChatModel") -> int:
    """Its window is settled when it loads the model, and is seldom the one that the model allows."""
    await fetch(model, "api/generate", {"model": model.name}, _LOAD_SECONDS)  # no prompt: just load
    if window := _window_of(model.name, await fetch(model, "api/ps")):
        return window
    shown = await fetch(model, "api/show", {"model": model.name})
    fixed = re.search(r"num_ctx\s+(\d+)", str(shown.get("parameters")))
    return int(fixed[1]) if fixed else _OLLAMA_DEFAULT


async def fetch(
    model: "ChatModel", path: str, body: Any = None, seconds: float = _ASK_SECONDS
) -> dict[str, Any]:
    """Empty for any failure. A path without a first slash is beside the URL's `/v1`."""
    root = model.url.partition("?")[0].removesuffix("/v1") + "/"
    url = model.address(path) if path.startswith("/") else urljoin(root, path)
    method = "POST" if body else "GET"
    try:
        async with asyncio.timeout(seconds):
            response = await model.host.http.request(
                method, url, json=body, headers=model.credentials, timeout=httpx.Timeout(seconds)
            )
        answer = response.raise_for_status().json()
    except Exception:  # the aiohttp transport lets some of its own errors through
        return {}
    return answer if isinstance(answer, dict) else {}


def entries(listing: dict[str, Any]) -> list[dict[str, Any]]:
    listed = listing.get("data") or listing.get("models")
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def _window_of(name: str, listing: dict[str, Any]) -> int | None:
    names = (name, f"{name}:latest")
    keys = ("id", "name", "model", "model_name")
    return _smallest([one for one in entries(listing) if any(one.get(k) in names for k in keys)])


def _smallest(described: object) -> int | None:
    return min(_sizes(described), default=None)


def _sizes(described: object) -> Iterator[int]:
    if isinstance(described, dict):
        for name, value in described.items():
            if name in _FIELDS and isinstance(value, int) and value >= 256:
                yield value
            yield from _sizes(value)
    elif isinstance(described, list):
        for value in described:
            yield from _sizes(value)
