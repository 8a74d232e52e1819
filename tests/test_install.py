"""premerge as users install it: from a wheel or a git URL, away from this checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import serving
from tests.support.model_server import calls, says

pytestmark = [pytest.mark.peer, pytest.mark.timeout(900)]
CHECKOUT = Path(__file__).resolve().parents[1]


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize(
    "source", [wheel, lambda _: f"git+{CHECKOUT.as_uri()}"], ids=["wheel", "git"]
)
def test_it_runs_inside_a_repository_with_folders_of_the_same_names(
    source, repo, tmp_path, model, serve, monkeypatch
):
    programs = tmp_path / "venv" / "bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", source(tmp_path)], check=True)
    repo.commit({f"{name}/__init__.py": "raise SystemExit(9)\n" for name in ("app", "skills")})
    repo.branch("feature")
    repo.commit({"cart.py": "".join(f"def f{n}():\n    pass\n" for n in range(20_000))}, "Add cart")

    def premerge(*args):
        return subprocess.check_output([programs / "premerge", *args], text=True)

    assert "Add cart" in premerge("ask", "/compare")
    assert json.loads(premerge("call", "git_status"))["is_clean"]
    monkeypatch.setattr(serving, "PREMERGE", str(programs / "premerge"))
    server = serve()
    assert "cart.py" in server.chat("/changes").text
    model.will(calls(git_log={}), says("It adds a cart."))
    assert "It adds a cart." in server.chat("What is new?").text
    assert "Add cart" in model.tool_results[0]
    assert "<script" in server.anonymous.get("/").text
