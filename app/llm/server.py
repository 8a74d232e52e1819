"""What a server can tell of its models. No two kinds of server say it in one way."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from skills.core.host import Host
from skills.core.paging import Json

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


@dataclass(frozen=True)
class Server:
    host: Host
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    def address(self, path: str) -> str:
        """A path that begins with `..` is beside the URL's `/v1`. The URL's query is kept."""
        base, mark, query = self.url.partition("?")
        base = base.rstrip("/")
        if path.startswith(".."):
            base, path = base.removesuffix("/v1"), path[2:]
        return base + path + mark + query

    async def names(self, path: str = "/models") -> list[str]:
        """Newest first. Empty if it does not say."""
        listed = _entries(await self._fetch(path))
        listed.sort(key=lambda one: -made if isinstance(made := one.get("created"), int) else 0)
        return [str(name) for one in listed if (name := one.get("id") or one.get("name"))]

    async def window(self, name: str) -> int | None:
        if window := _window_of(name, await self._fetch("/models")):
            return window
        paths = ("../api/ps", "../props", "../model/info", "../api/v0/models")
        running, llama, *lists = await asyncio.gather(*map(self._fetch, paths))
        if "models" in running:
            return await self._ollama_window(name)
        told = [min(_sizes(llama), default=None), *(_window_of(name, one) for one in lists)]
        return next(filter(None, told), None)

    async def _ollama_window(self, name: str) -> int:
        """It is settled when the model is loaded, and is seldom all that the model allows."""
        await self._fetch("../api/generate", {"model": name}, _LOAD_SECONDS)  # no prompt: just load
        if window := _window_of(name, await self._fetch("../api/ps")):
            return window
        shown = await self._fetch("../api/show", {"model": name})
        fixed = re.search(r"num_ctx\s+(\d+)", str(shown.get("parameters")))
        return int(fixed[1]) if fixed else _OLLAMA_DEFAULT

    async def _fetch(self, path: str, body: Json | None = None, wait: int = _ASK_SECONDS) -> Json:
        """Empty for any failure."""
        method, url = "POST" if body else "GET", self.address(path)
        request = self.host.http.request(method, url, json=body, headers=self.headers, timeout=wait)
        try:
            answer = (await asyncio.wait_for(request, wait)).raise_for_status().json()
        except Exception:  # the aiohttp transport lets some of its own errors through
            return {}
        return answer if isinstance(answer, dict) else {}


def _entries(listing: Json) -> list[Json]:
    listed = listing.get("data") or listing.get("models")
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def _window_of(name: str, listing: Json) -> int | None:
    names, keys = (name, f"{name}:latest"), ("id", "name", "model", "model_name")
    named = [one for one in _entries(listing) if any(one.get(key) in names for key in keys)]
    return min(_sizes(named), default=None)


def _sizes(described: object) -> Iterator[int]:
    if isinstance(described, dict):
        for name, value in described.items():
            if name in _FIELDS and isinstance(value, int) and value >= 256:
                yield value
            yield from _sizes(value)
    elif isinstance(described, list):
        for value in described:
            yield from _sizes(value)
