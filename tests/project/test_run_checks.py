import asyncio
import json
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from skills.core.excerpts import cleaned, telling_part
from skills.errors import NotAllowed
from skills.project import running
from skills.project.commands import conventional
from skills.registry import Effect
from skills.tools.project import run_checks

pytestmark = pytest.mark.anyio
CONFIG = ".github/premerge.toml"
COMMAND = "sh check.sh"
LINGERS = "sleep 100 & echo $! > .git/pid; echo started"


@pytest.fixture
def check(repo, call):
    repo.commit({CONFIG: f'[checks]\ntest = "{COMMAND}"\n', "check.sh": "echo fine"})
    repo.branch("topic")

    def run(script):
        repo.write({"check.sh": script})
        return call("run_checks", command=COMMAND)

    return run


async def gone(repo):
    pid = int((repo.path / ".git/pid").read_text())
    async with asyncio.timeout(10):
        while psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(0.02)


async def test_only_the_base_says_what_may_run(repo, check, call):
    repo.commit({CONFIG: '[checks]\ntest = "touch ran"\n', "Makefile": "test:\n\ttouch ran\n"})
    assert (await call("run_checks"))["commands"] == [COMMAND]
    for command in ("touch ran", "make test", "test", f"{COMMAND}; touch ran", f"{COMMAND} -x"):
        with pytest.raises(NotAllowed, match=f"those are: `{COMMAND}`"):
            await call("run_checks", command=command)
    assert not (repo.path / "ran").exists()
    done = await check("echo fine")
    assert (done["passed"], done["exit_code"], done["output"]) == (True, 0, "fine")
    assert "notes" not in done


async def test_it_is_the_owners_and_needs_confirming(repo, check, runtime, ctx):
    for other in (runtime.remote("t", "a/b"), runtime.commenter("t", "a/b")):
        with pytest.raises(NotAllowed, match="owner"):
            await run_checks(other, COMMAND, str(repo.path))
    assert run_checks not in list(runtime.registry.reading)
    assert run_checks.bind({}).effect is Effect.READ
    running_it = run_checks.bind({"command": COMMAND})
    assert running_it.effect is not Effect.READ
    assert f"```sh\n{COMMAND}\n```" in (await running_it.preview(ctx)).message


async def test_none_of_our_secrets_reach_it(check, repo, monkeypatch):
    ours = ("PREMERGE_MODEL_KEY", "GITHUB_TOKEN", "GH_TOKEN", "PREMERGE_APP_PRIVATE_KEY")
    for name in ours:
        monkeypatch.setenv(name, f"value-of-{name}")
    monkeypatch.setenv("OPENAI_API_KEY", "value-of-PREMERGE_MODEL_KEY")
    monkeypatch.setenv("DATABASE_NAME", "the project's own")
    done = await check("env > seen; echo value-of-GH_TOKEN")
    seen = (repo.path / "seen").read_text()
    assert ("value-of" in seen, "the project's own" in seen) == (False, True)
    assert (done["output"], done["notes"]) == ("***", ["It changed or left 1 file: seen"])


async def test_a_failure_is_found_in_much_output(check):
    done = await check(
        "seq 50000; printf '\\033[31mFAILED\\033[0m test_x \\377\\n'; seq 50000; exit 3"
    )
    assert (done["passed"], done["exit_code"]) == (False, 3)
    assert "50000\nFAILED test_x \ufffd\n1\n" in done["output"]
    assert len(done["output"]) <= 8000
    assert Path(done["log_for_user"]).read_bytes().count(b"\n") == 100_001


async def test_a_moved_base_is_said_until_it_is_merged(repo, check):
    repo.commit({"mine": ""})
    repo.git("switch", "-q", "main")
    repo.commit({"theirs": ""})
    repo.git("switch", "-q", "topic")
    assert "main has 1 commit that this work tree lacks" in (await check("true"))["notes"][0]
    repo.git("merge", "-q", "--no-commit", "main")
    assert "notes" not in await check("true")


async def test_limits_stop_it_and_its_children(repo, check, monkeypatch):
    assert (await check(f"{LINGERS}; cat"))["passed"]
    await gone(repo)
    monkeypatch.setattr(running, "MAX_OUTPUT_BYTES", 1000)
    assert "after printing over" in (await check("seq 1000; sleep 100"))["notes"][0]
    repo.git("switch", "-q", "main")
    repo.commit({CONFIG: f'checks_timeout = 1\n[checks]\ntest = "{COMMAND}"\n'})
    done = await check(f"{LINGERS}; wait")
    assert (done["passed"], done["exit_code"], done["output"]) == (False, None, "started")
    assert "time limit of 1 s" in done["notes"][0]
    await gone(repo)


async def test_progress_and_cancelling(repo, check, ctx):
    repo.write({"check.sh": f"{LINGERS}; wait"})
    watched = replace(ctx, progress=lambda *step: step[2] == "started" and task.cancel())
    task = asyncio.create_task(run_checks(watched, COMMAND))
    with pytest.raises(asyncio.CancelledError):
        await task
    await gone(repo)


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"README.md": ""}, []),
        ({"Makefile": "lint := 1\ntest: all\r\n"}, ["make test"]),
        ({"package.json": "\ufeff" + json.dumps({"scripts": {"test": "a"}})}, ["npm test"]),
        ({"package.json": '{"scripts": {"lint": "a"}}', "yarn.lock": ""}, ["yarn run lint"]),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, []),
        ({"package.json": "[1"}, ["npm test"]),
        ({"go.mod": ""}, ["go test ./...", "go vet ./..."]),
        ({"tests/test_a.py": "", ".venv/bin/python": ""}, [".venv/bin/python -m pytest"]),
    ],
)
def test_conventions(repo, files, commands):
    repo.write(files)
    for name in files:
        (repo.path / name).chmod(0o755)
    assert conventional(repo.path) == commands


@pytest.mark.parametrize("room", [300, 1000, 8000])
def test_an_excerpt_fits_and_accounts_for_every_line(room):
    lines = [f"é{n} error: bad" if n % 7 == 0 else f"line {n}" for n in range(3000)]
    shown = telling_part(cleaned("\r\n".join(lines).encode()), room)
    assert len(shown.encode()) <= room
    at = 0
    for line in shown.split("\n"):
        is_gap = line.endswith("left out]")
        assert is_gap or line == lines[at]
        at += int(line[1:].split()[0].replace(",", "")) if is_gap else 1
    assert at == len(lines)
