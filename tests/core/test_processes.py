import asyncio
import io
import os
import time

import psutil
import pytest

from skills.core.workers import Workers
from skills.errors import SkillError
from skills.git.process import GitError, TooMuchOutput, run_git

pytestmark = pytest.mark.anyio


async def gone(pid_file):
    for _ in range(200):
        try:
            if psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        await asyncio.sleep(0.02)
    return False


@pytest.fixture
def slow(repo):
    repo.git("config", "alias.slow", "!echo $$ > pid; exec sleep 60")
    return repo.path / "pid"


async def test_a_time_limit_stops_git_and_its_children(repo, slow):
    with pytest.raises(GitError, match="git slow was stopped after 1 s"):
        await run_git(repo.path, ["slow"], seconds=1)
    assert await gone(slow)


async def test_cancelling_stops_git(repo, slow):
    running = asyncio.create_task(run_git(repo.path, ["slow"]))
    while not (slow.exists() and slow.read_text()):
        await asyncio.sleep(0.01)
    running.cancel()
    assert await gone(slow)


async def test_a_cancelled_command_ends_only_once_git_has(repo, slow):
    repo.git("config", "alias.slow", "!trap 'sleep 0.2; rm pid' TERM; >pid; sleep 60 & wait")
    running = asyncio.create_task(run_git(repo.path, ["slow"]))
    while not slow.exists():
        await asyncio.sleep(0.01)
    running.cancel()
    await asyncio.wait([running])
    assert not slow.exists()


async def test_output_can_be_streamed_and_bounded(repo):
    repo.commit({"big": "x" * 3_000_000})
    sink = io.BytesIO()
    await run_git(repo.path, ["show", "HEAD:big"], into=sink)
    assert len(sink.getvalue()) == 3_000_000
    with pytest.raises(TooMuchOutput):
        await run_git(repo.path, ["show", "HEAD:big"], max_bytes=1000)


async def test_workers_are_reused_stopped_and_replaced(repo):
    repo.write({"pickle.py": "raise SystemExit", "skills/__init__.py": "raise SystemExit"})
    workers = Workers(isolate=True)
    first = await workers.run(os.getpid)
    assert first == await workers.run(os.getpid) != await workers.run(os.getpid, size=1)
    with pytest.raises(ValueError, match="invalid literal"):
        await workers.run(int, "x")
    with pytest.raises(SkillError, match=r"Stopped after 0\.1 s"):
        await workers.run(time.sleep, 60, seconds=0.1)
    assert not psutil.pid_exists(first)
    with pytest.raises(SkillError, match="worker died"):
        await workers.run(os._exit, 1)
    assert await workers.run(abs, -1) == 1
    await workers.aclose()
