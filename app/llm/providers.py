"""The models that this machine seems to have. Looking uses no key and spends nothing."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from app.llm.base import LanguageModel
from app.llm.client import ChatModel
from app.llm.copilot import CopilotModel
from app.llm.server import Server
from skills.core.host import Host
from skills.core.model import NoToolCalls

_OLLAMA_PORT = 11434
_PULLED = "../api/tags"
_USUAL = re.compile(r"gpt-\d+(\.\d+)?$|claude-sonnet")
_TOOL = {
    "name": "ping",
    "description": "Not needed for this question.",
    "parameters": {"type": "object", "properties": {}},
}


@dataclass(frozen=True)
class Provider:
    about: str
    url: str | None = None
    key_variable: str | None = None
    found: bool = True
    missing: str = ""
    """What to do if it was not found."""


async def providers(host: Host) -> dict[str, Provider]:
    ollama = _ollama_url()
    pulled = await Server(host, ollama).names(_PULLED)
    return {
        "copilot": _copilot(),
        "ollama": Provider(
            f"Ollama at {ollama}",
            ollama,
            found=bool(pulled),
            missing=f"No Ollama with a model answers at {ollama}. Start it, and `ollama pull` one.",
        ),
        "openai": _keyed("OPENAI", "https://api.openai.com/v1"),
        "anthropic": _keyed("ANTHROPIC", "https://api.anthropic.com", "/v1"),
    }


def _keyed(prefix: str, usual: str, suffix: str = "") -> Provider:
    url = (os.environ.get(f"{prefix}_BASE_URL") or usual).rstrip("/").removesuffix(suffix) + suffix
    key = f"{prefix}_API_KEY"
    return Provider(f"{url}, with {key}", url, key, bool(os.environ.get(key)), f"Set {key} first.")


def _copilot() -> Provider:
    about = "your GitHub Copilot plan, which each prompt counts against"
    if os.environ.get("COPILOT_CLI_PATH") or shutil.which("copilot"):
        return Provider(about)
    home = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    signs = bool(os.environ.get("COPILOT_GITHUB_TOKEN")) or home.is_dir()
    return Provider(f"{about} (GitHub's runtime will be downloaded)", found=signs)


def _ollama_url() -> str:
    """OLLAMA_HOST as Ollama reads it: the scheme and the port are optional."""
    given = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/")
    if "://" not in given:
        given = (
            f"http://{given}" if re.search(r":\d+$", given) else f"http://{given}:{_OLLAMA_PORT}"
        )
    parts = urlsplit(given)
    reachable = re.sub(r"^(0\.0\.0\.0|\[::\]|)(?=:\d+$|$)", "127.0.0.1", parts.netloc)
    return f"{parts.scheme}://{reachable}{parts.path.removesuffix('/v1')}/v1"


async def names_on(model: LanguageModel) -> list[str]:
    """The models beside this one, the likeliest choice first. Empty if the server does not say."""
    if isinstance(model, CopilotModel):
        return ["copilot", *(f"copilot/{name}" for name in await model.models())]
    assert isinstance(model, ChatModel)
    names = await model.server.names() or await model.server.names(_PULLED)
    return sorted(names, key=lambda name: ("embed" in name, not _USUAL.match(name)))


async def trial(model: LanguageModel) -> str:
    """Make one small call, and say what was learnt."""
    await model.ready()
    question, remark = [{"role": "user", "content": "Reply with the one word: ok"}], ""
    try:
        await model.reply(question, [_TOOL])
    except NoToolCalls:
        await model.reply(question)
        remark = " It cannot call tools, so it can review but not chat."
    source = {
        "set": "",
        "server": ", as the server says",
        "assumed": ", assumed: set PREMERGE_MODEL_CONTEXT to the real one",
    }[model.window_from]
    return f"{model.name} answered. The window is {model.window:,} tokens{source}.{remark}"
