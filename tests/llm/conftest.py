import pytest

from app.llm import refusals
from app.llm.base import LanguageModel

TOOLS = [{"name": "git_status", "description": "Status.", "parameters": {"type": "object"}}]


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(LanguageModel, "back_off", (0.01, 0.01, 0.01))
    monkeypatch.setattr(refusals, "RATE_LIMIT_PAUSES", (0.01, 0.02, 0.04, 0.08, 0.16, 0.32))


@pytest.fixture
def heard():
    return []


@pytest.fixture
def ask(model, runtime, heard):
    """Queue these replies, and ask the configured model one question with a tool on offer."""

    def run(*replies, history=(), text="Hello"):
        model.will(*replies)
        messages = [{"role": "user", "content": text}, *history]
        return runtime.model.reply(messages, TOOLS, heard.append)

    return run
