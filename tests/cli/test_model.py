"""`premerge model`."""

import pytest
import typer
from typer.testing import CliRunner

from app.doors.cli.model import model as command
from app.llm.providers import _ollama_url
from app.settings import stored_settings
from tests.support.http import Response
from tests.support.model_server import ModelServer


@pytest.fixture
def server(repo, monkeypatch):
    monkeypatch.setenv("PATH", "")  # no Copilot CLI
    with ModelServer() as made:
        made.otherwise = "ok"
        yield made


def run(*args, typed=""):
    cli = typer.Typer()
    cli.command()(command)
    return CliRunner().invoke(cli, args, input=typed, catch_exceptions=False)


@pytest.fixture
def saved(home):
    return lambda: stored_settings(home / "settings.env")


def test_a_running_ollama_is_offered_tried_and_saved(server, saved, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.origin.removeprefix("http://"))
    server.pages = {
        "/api/tags": {"models": [{"name": "nomic-embed"}, {"name": "qwen3:8b"}]},
        "/api/ps": {"models": [{"name": "qwen3:8b", "context_length": 32768}]},
    }
    done = run(typed="\ny\n\n")
    assert "qwen3:8b answered. The window is 32,768 tokens, as the server says." in done.output
    assert saved() == {"PREMERGE_MODEL": "qwen3:8b", "PREMERGE_MODEL_URL": server.url}


@pytest.mark.parametrize("typed", ["1\nn\n", "1\n\n", ""])
def test_a_key_is_not_used_without_a_yes(server, saved, monkeypatch, typed):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-mine")
    done = run(typed=typed)
    assert (done.exit_code, server.asked, server.requests, saved()) == (1, [], [], {})
    assert "OPENAI_API_KEY" in done.output


def test_a_key_is_saved_and_never_shown(server, saved, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-mine")
    listed = [{"id": "claude-opus"}, {"id": "claude-sonnet-9", "max_input_tokens": 200_000}]
    server.pages["/v1/models"] = lambda request: (
        {"data": listed} if request.headers["x-api-key"] == "sk-ant-mine" else Response(401)
    )
    done = run("anthropic", "--yes")
    assert "claude-sonnet-9 answered. The window is 200,000" in done.output
    assert saved()["PREMERGE_MODEL_KEY"] == "sk-ant-mine"
    assert "sk-ant-mine" not in done.output


def test_a_failed_call_keeps_the_earlier_choice(server, home, saved):
    (home / "settings.env").write_text("PREMERGE_MODEL=earlier\n")
    server.otherwise = Response(404, {"error": "no such model"})
    done = run(server.url, "--name", "m", "--yes")
    assert (done.exit_code, saved()) == (1, {"PREMERGE_MODEL": "earlier"})
    assert "no such model" in done.output


def test_nothing_of_the_earlier_choice_goes_to_the_new_server(server, home, saved, monkeypatch):
    earlier = "premerge_model_key=earlier\nPREMERGE_MODEL_CONTEXT=9000\nPREMERGE_APP_ID=7\n"
    (home / "settings.env").write_text(earlier)
    monkeypatch.setenv("PREMERGE_MODEL", "exported")
    done = run(typed=f"other\n{server.url}\n\ny\nm\n")
    assert not any(one.headers["Authorization"] for one in server.asked + server.requests)
    assert set(saved()) == {"PREMERGE_APP_ID", "PREMERGE_MODEL", "PREMERGE_MODEL_URL"}
    assert "Removed PREMERGE_MODEL_CONTEXT=9000" in done.output
    assert "unset PREMERGE_MODEL." in done.output


def test_a_model_without_tools_is_saved_with_a_remark(server, saved):
    server.will(Response(400, {"error": {"message": "library/m does not support tools"}}))
    assert "can review but not chat" in run(server.url, "--name", "m", "-y").output
    assert saved()["PREMERGE_MODEL"] == "m"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--yes"], "needs a PROVIDER"),
        (["olama"], "Did you mean 'ollama'"),
        (["ollama"], "No Ollama with a model answers"),
        (["openai"], "Set OPENAI_API_KEY first"),
        (["ftp://host", "--yes"], "must be a URL"),
    ],
)
def test_what_is_missing_is_named(server, args, message):
    done = run(*args)
    assert done.exit_code
    assert message in done.output


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":8080", "http://127.0.0.1:8080/v1"),
        ("gpu.example", "http://gpu.example:11434/v1"),
        ("https://gpu.example/ollama/", "https://gpu.example/ollama/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, given, url):
    monkeypatch.setenv("OLLAMA_HOST", given)
    assert _ollama_url() == url
