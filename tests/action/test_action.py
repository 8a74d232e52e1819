"""The Action's own steps against the fake GitHub, the documented workflows, and the hook."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.github_app.fake import FORBIDDEN, AppGitHub
from tests.github_app.scene import AFTER, PULL, REPO, Scene, finding, reviewer
from tests.support.repos import GitRepo
from tests.support.tools import conda_packages, python_packages

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "manifest/action/action.yml").read_bytes())
BROKEN = {"cart.py": f"{AFTER}\n\ntotal()\n"}


@pytest.fixture
def github(home, tmp_path_factory):
    with AppGitHub(tmp_path_factory.mktemp("github")) as server:
        yield server


@pytest.fixture
def scene(github, repo):
    return Scene(github, repo)


class Runner:
    """As much of GitHub's runner as the Action asks for. Steps with `uses` are only noted."""

    def __init__(self, scene, temp, *, installs):
        self.scene, self.temp, self.used, self.log = scene, temp, [], ""
        self.steps = ACTION["runs"]["steps"][0 if installs else 1 :]
        temp.mkdir()
        if not installs:
            (temp / "premerge-venv").symlink_to(sys.prefix)

    def run(self, event, fork=False, **inputs):
        """The exit code of the job."""
        (name, payload), github = event, self.scene.github
        if pull := payload.get("pull_request"):
            pull["head"]["repo"] = {"full_name": "someone/shop" if fork else REPO}
        files = {
            f"GITHUB_{n}": self.temp / n for n in ("EVENT_PATH", "OUTPUT", "PATH", "STEP_SUMMARY")
        }
        for variable, file in files.items():
            file.write_text(json.dumps(payload) if "EVENT" in variable else "")
        env = {key: value for key, value in os.environ.items() if not key.startswith("PREMERGE_")}
        env |= files | {
            "GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": ROOT / "manifest/action",
            "GITHUB_EVENT_NAME": name, "GITHUB_REPOSITORY": REPO,
            "GITHUB_API_URL": github.api_url, "GITHUB_SERVER_URL": github.origin,
        }  # fmt: skip
        given = {"token": github.job_token(self.scene.hosted), **inputs}
        values = {f"inputs.{key}": given.get(key.replace("-", "_"), "") for key in ACTION["inputs"]}
        values["runner.temp"] = str(self.temp)

        def filled(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: values[found[1]], text)

        for step in self.steps:
            test = re.search(r"(\S+) ([=!])= '(.*)'", step.get("if", ""))
            if test and (values[test[1]] == test[3]) != (test[2] == "="):
                continue
            if "uses" in step:
                self.used.append(step["uses"])
                continue
            assert "${{" not in step["run"]
            path = os.pathsep.join([*files["GITHUB_PATH"].read_text().split(), env["PATH"]])
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=filled(step["working-directory"]),
                env=env | {"PATH": path} | {k: filled(v) for k, v in step.get("env", {}).items()},
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            )  # fmt: skip
            self.log += done.stdout
            if done.returncode:
                return done.returncode
            for key, value in re.findall(r"(.+)=(.*)", files["GITHUB_OUTPUT"].read_text()):
                values[f"steps.needs.outputs.{key}"] = value
        return 0

    @property
    def summary(self):
        return (self.temp / "STEP_SUMMARY").read_text()


@pytest.fixture
def runner(scene, tmp_path):
    return Runner(scene, tmp_path / "runner", installs=False)


def test_a_review_is_posted_and_inputs_stay_text(runner, scene, model):
    model.otherwise = reviewer(finding(title="Off by one `##[error]`"))
    focus = '"; touch marker; $(touch marker) `touch marker`'
    given = {"model": "scripted", "model_url": model.url, "fail_on": "high", "focus": focus}
    assert runner.run(scene.pull("opened"), **given) == 1, runner.log
    assert "Off by one" in scene.summary["New"] and "Off by one" in runner.summary
    assert focus in next(b for b in model.bodies if "messages" in b)["messages"][-1]["content"]
    assert not list(runner.temp.glob("marker")) and "##[" not in runner.log


def test_a_fork_sees_the_check_with_a_token_that_only_reads(runner, scene, github, model):
    github.tamper(r"(POST|PATCH) /repos/.*", FORBIDDEN, times=99)
    pushed = scene.push({"a,b.py": "from cart import gone\n"})
    given = {"model": "scripted", "model_url": model.url}
    assert runner.run(pushed, fork=True, **given) == 1, runner.log
    assert re.search(r"(?m)^::error file=a%2Cb.py,line=1,title=.*::.*gone", runner.log)
    assert "Blocked" in runner.summary and "was not posted" in runner.summary
    assert (scene.replies(PULL), model.requests) == ([], [])


@pytest.mark.peer
def test_a_merge_queue(runner, scene):
    scene.push(BROKEN)
    assert runner.run(scene.queue()) == 1, runner.log
    assert "Blocked" in runner.summary and "::error file=cart.py,line=5" in runner.log


@pytest.mark.peer
@pytest.mark.timeout(1200)
def test_it_installs_itself_and_the_checkers_that_are_needed(scene, tmp_path):
    runner = Runner(scene, tmp_path / "runner", installs=True)
    assert runner.run(scene.push({"a.ts": "export const a = gone;\n", "go.mod": "module a\n"})) == 1
    assert "::error file=a.ts" in runner.log, runner.log
    assert runner.used == ["actions/setup-go@v6"]
    assert (runner.temp / "premerge-tsc/node_modules/.bin/tsc").exists()


def test_posting_loads_neither_the_server_nor_the_queue():
    code = "import sys, app.doors.cli.action; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fastapi", "uvicorn", "sqlalchemy", "app.jobs", "app.store"} & set(loaded)


@pytest.mark.peer
@pytest.mark.timeout(900)
def test_actionlint_passes_the_documented_workflows(repo):
    """With the Action as a local one too, so that its inputs are checked."""
    programs = conda_packages("actionlint", "shellcheck") / "bin"
    shutil.copytree(ROOT / "manifest/action", repo.path / "action")
    workflows = re.findall(r"(?s)```yaml\n(name: .*?)```", (ROOT / "docs/action.md").read_text())
    local = workflows[0].replace("OWNER/premerge/manifest/action@main", "./action")
    repo.write({f".github/workflows/{n}.yml": text for n, text in enumerate([*workflows, local])})
    subprocess.run([programs / "actionlint", "-shellcheck", programs / "shellcheck"], check=True)
    for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
        subprocess.run(
            [programs / "shellcheck", "-sbash", "-"], input=step["run"].encode(), check=True
        )
    assert len(workflows) == 2


@pytest.mark.peer
@pytest.mark.timeout(1200)
def test_pre_commit_runs_the_hooks_from_a_clone(repo, tmp_path, monkeypatch):
    clone = GitRepo(ROOT).clone(tmp_path / "premerge")
    hooks = [{"id": "premerge"}, {"id": "premerge-push"}]
    source = {"repo": str(clone.path), "rev": clone.git("rev-parse", "HEAD"), "hooks": hooks}
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    program = python_packages("pre-commit") / "bin" / "pre-commit"
    subprocess.run([program, "install", "-t", "pre-commit", "-t", "pre-push"], check=True)
    repo.commit({".pre-commit-config.yaml": json.dumps({"repos": [source]}), "cart.py": AFTER})
    repo.git("remote", "add", "origin", GitRepo.init(tmp_path / "origin", "--bare").path)
    repo.git("push", "-q", "origin", "main")
    repo.branch("fix")
    with pytest.raises(AssertionError, match=r"cart\.py:5"):
        repo.commit(BROKEN)
    repo.git("commit", "-qm", "Anyway", "--no-verify")
    pushed = subprocess.run(["git", "push", "origin", "fix"], capture_output=True, text=True)
    assert pushed.returncode and "cart.py:5" in pushed.stdout + pushed.stderr
