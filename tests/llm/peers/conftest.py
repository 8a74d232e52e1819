"""The real Copilot SDK and CLI, offline, where only loopback exists."""

import sys

import pytest

from tests.mcp.peers.conftest import pytest_pyfunc_call  # noqa: F401
from tests.support.tools import CACHE, npm_packages


@pytest.fixture(autouse=True)
def plan(model, monkeypatch, tmp_path):
    """PREMERGE_MODEL=copilot, with the scripted model behind the runtime. Gives the CLI's path."""
    if sys.platform != "linux":
        pytest.skip("Network namespaces are Linux's.")
    cli = next(npm_packages("@github/copilot@1.0.102").glob("@github/copilot-linux-*/copilot"))
    for name in model.env:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PREMERGE_MODEL", "copilot")
    monkeypatch.setenv("COPILOT_CLI_PATH", str(cli))
    monkeypatch.setenv("COPILOT_PROVIDER_BASE_URL", model.url)
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE / "copilot"))  # it unpacks 235 MB there
    for name in ("HOME", "TMPDIR"):
        (tmp_path / name).mkdir()
        monkeypatch.setenv(name, str(tmp_path / name))
    return cli
