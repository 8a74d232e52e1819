"""Running one of a project's commands: bounded in time and output, and leaving nothing behind."""

import asyncio
import os
import re
import subprocess
import time
from collections.abc import Collection
from pathlib import Path
from typing import IO, NamedTuple

from skills.context import Progress
from skills.core.excerpts import cleaned
from skills.core.secrets import redact
from skills.core.workers import in_thread
from skills.git.process import end_tree

MAX_OUTPUT_BYTES = 32 << 20
_TICK_SECONDS = 0.5
_SECRET = re.compile(
    r"PREMERGE_\w*(?:TOKEN|KEY|SECRET|DATABASE_URL)|(?:COPILOT_)?(?:GH|GITHUB)_(?:\w+_)?TOKEN", re.I
)
# Git sets these for a hook. A test that makes a repository of its own would write to ours.
_NOT_INHERITED = re.compile(r"PREMERGE_\w*|GIT_(?:DIR|WORK_TREE|INDEX_FILE)", re.I)


class Ran(NamedTuple):
    exit_code: int | None
    stopped: str
    """Why premerge ended it, if it did."""
    seconds: float


def our_secrets(*more: str | None) -> list[str]:
    found = (value for name, value in os.environ.items() if _SECRET.fullmatch(name))
    return [secret for secret in (*found, *more) if secret]


def _environment(secrets: Collection[str]) -> dict[str, str]:
    """A secret is left out under any name. `CI` keeps test runners from watching for changes."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (_SECRET.fullmatch(name) or _NOT_INHERITED.fullmatch(name))
        and not any(secret in value for secret in secrets if len(secret) >= 12)
    }
    return {**kept, "CI": "true", "NO_COLOR": "1", "PYTHONUNBUFFERED": "1"}


async def run(
    command: str, top: Path, log: IO[bytes], limit: int, secrets: list[str], progress: Progress
) -> Ran:
    """Output goes to a file, which a process that lingers cannot hold open against us."""
    started, stopped = time.monotonic(), ""
    process = subprocess.Popen(
        command,
        shell=True,
        cwd=top,
        env=_environment(secrets),
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    ended = in_thread(process.wait)
    try:
        progress(0, 0, f"Running {command}")
        while not stopped and not (await asyncio.wait([ended], timeout=_TICK_SECONDS))[0]:
            if time.monotonic() - started > limit:
                stopped = f"It was stopped at its time limit of {limit} s."
            elif os.fstat(log.fileno()).st_size > MAX_OUTPUT_BYTES:
                stopped = f"It was stopped after printing over {MAX_OUTPUT_BYTES >> 20} MB."
            elif lines := cleaned(tail(Path(log.name), 4096)).strip().splitlines():
                progress(0, 0, redact("\n".join(lines), *secrets).rpartition("\n")[2][:100])
    finally:
        end_tree(process.pid)
        await asyncio.wait([ended], timeout=5)
    return Ran(None if stopped else ended.result(), stopped, time.monotonic() - started)


def tail(file: Path, size: int) -> bytes:
    with file.open("rb") as opened:
        opened.seek(max(file.stat().st_size - size, 0))
        return opened.read(size)
