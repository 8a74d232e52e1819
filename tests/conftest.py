import contextlib
import itertools
import os
import socket
import subprocess

import pytest
from hypothesis import settings as hypothesis_settings

from app.runtime import Runtime
from app.settings import load_settings
from skills.registry import Registry
from tests.support.fake_github import FakeGitHub
from tests.support.hooks import Hook
from tests.support.model_server import ModelServer
from tests.support.repos import GitRepo
from tests.support.serving import PREMERGE, Server

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def refusing_url():
    """A loopback port of our own that is bound but accepts nothing."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, monkeypatch, refusing_url):
    """Cut every test off from the developer's settings, git configuration and network."""
    keep = "PREMERGE_MODEL" if request.node.get_closest_marker("live") else "PREMERGE_TEST"
    theirs = ("PREMERGE_", "GIT_", "GITHUB_", "GH_", "COPILOT_", "OPENAI_", "ANTHROPIC_")
    for name in list(os.environ):
        if name.startswith(theirs) and not name.startswith(keep):
            monkeypatch.delenv(name)
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("PREMERGE_HOME", str(path))
    for name in ("GITHUB_API_URL", "GITHUB_URL", "COPILOT_API_URL"):
        monkeypatch.setenv(f"PREMERGE_{name}", refusing_url)
    for name in ("OLLAMA_HOST", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.setenv(name, refusing_url)
    monkeypatch.setenv("COPILOT_OFFLINE", "true")
    monkeypatch.setenv("COPILOT_HOME", str(path / "copilot"))
    monkeypatch.setenv("GH_CONFIG_DIR", str(path / "gh"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    return path


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """An empty repository on main, which is also the working directory."""
    made = GitRepo.init(tmp_path / "repo")
    monkeypatch.chdir(made.path)
    return made


@pytest.fixture
def hook(repo):
    return Hook(repo)


@pytest.fixture
async def runtime(request, repo):
    for name in ("github", "model"):  # these set the environment, so they must come first
        if name in request.fixturenames:
            request.getfixturevalue(name)
    async with Runtime(load_settings(), registry=Registry(plugins=False)) as made:
        yield made


@pytest.fixture
def ctx(runtime):
    """The owner's context, rooted at `repo`."""
    return runtime.owner()


@pytest.fixture
def call(runtime, ctx):
    """`await call("git_log", max_count=3)`: validated and paged, as a door would."""
    return lambda name, /, **arguments: runtime.registry.call(ctx, name, arguments)


@pytest.fixture
def premerge():
    """Run the installed command."""

    def run(*args, **options):
        return subprocess.run(
            [PREMERGE, *map(str, args)], capture_output=True, encoding="utf-8", **options
        )

    return run


@pytest.fixture
def model(home, monkeypatch):
    """A scripted model, configured as the chat model."""
    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def github(home, tmp_path_factory, monkeypatch):
    with FakeGitHub(tmp_path_factory.mktemp("github")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def serve(tmp_path_factory):
    """`serve(*flags, env={...})` starts a real server in the working directory."""
    logs = (tmp_path_factory.mktemp("log") / "serve.log" for _ in itertools.count())
    with contextlib.ExitStack() as servers:
        yield lambda *args, **options: servers.enter_context(Server(next(logs), *args, **options))
