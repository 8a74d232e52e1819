"""Running blocking work off the event loop: in a thread, or in a process that can be stopped."""

import asyncio
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, TypeVarTuple

from skills.errors import SkillError

T = TypeVar("T")
Args = TypeVarTuple("Args")

_Worker = subprocess.Popen[bytes]
HEAVY_BYTES = 100_000
"""Working through this much text holds up other callers noticeably."""
SHARE_BYTES = 1_000_000
"""Less text than this is parsed sooner than a process starts."""
_THREADS = ThreadPoolExecutor(64, "premerge")  # mostly waiting for git; asyncio's own has six


def in_thread(function: Callable[[*Args], T], *args: *Args) -> "asyncio.Future[T]":
    """For work that waits on a disk or a process, or is brief."""
    return asyncio.get_running_loop().run_in_executor(_THREADS, function, *args)


async def unless_brief(function: Callable[[*Args], T], *args: *Args, size: int) -> T:
    """Work on a few bytes is over sooner than a thread wakes."""
    return function(*args) if size < HEAVY_BYTES else await in_thread(function, *args)


def python_command(module: str) -> list[str]:
    """Runs a module of ours with our import path, so that no repository can supply modules."""
    start = "import sys; sys.path[:] = sys.argv[2:]; import runpy; "
    start += "runpy.run_module(sys.argv[1], run_name='__main__')"
    return [sys.executable, "-P", "-c", start, module, *sys.path]


class Workers:
    def __init__(self, *, isolate: bool) -> None:
        self._isolate = isolate
        self.size = max(2, min(os.cpu_count() or 2, 8))
        self._slots = asyncio.Semaphore(self.size * 2)
        self._idle: list[_Worker] = []

    async def run(
        self,
        function: Callable[[*Args], T],
        *args: *Args,
        size: int = HEAVY_BYTES,
        seconds: float = 120,
    ) -> T:
        """CPU-bound work on `size` bytes: in a process if it would stall other callers."""
        if size >= HEAVY_BYTES and self._isolate:
            return await self.in_process(function, *args, seconds=seconds)
        return await in_thread(function, *args)

    async def in_process(
        self, function: Callable[[*Args], T], *args: *Args, seconds: float = 120
    ) -> T:
        """Function, arguments and result must pickle. Cancelling kills the worker."""
        value: T
        async with self._slots:
            self._idle = [worker for worker in self._idle if worker.poll() is None]
            worker = self._idle.pop() if self._idle else _start()
            try:
                async with asyncio.timeout(seconds):
                    value, failure = await in_thread(_exchange, worker, (function, args))
            except BaseException as error:
                await _stop(worker)
                if isinstance(error, TimeoutError):
                    raise SkillError(f"Stopped after {seconds:g} s. Try a smaller input.") from None
                if isinstance(error, EOFError | pickle.UnpicklingError | OSError):
                    raise SkillError("A worker died, perhaps for lack of memory.") from None
                raise
            self._idle.append(worker)
        if failure is not None:
            raise failure
        return value

    async def in_shares(
        self,
        function: Callable[..., T],
        arguments: Callable[[int, int], tuple[Any, ...]],
        size: int,
    ) -> list[T]:
        """Call `function(*arguments(share, shares))` for each share of `size` bytes of text."""
        shares = max(min(self.size, size // SHARE_BYTES), 1)
        if shares == 1:
            return [await self.run(function, *arguments(0, 1), size=size)]
        jobs = (self.in_process(function, *arguments(share, shares)) for share in range(shares))
        return await asyncio.gather(*jobs)

    async def aclose(self) -> None:
        while self._idle:
            await _stop(self._idle.pop())


def _start() -> _Worker:
    return subprocess.Popen(python_command(__name__), stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _exchange(worker: _Worker, request: object) -> Any:
    """Straight through the pipes: each frame lets go of the GIL, where `dumps` would keep it."""
    assert worker.stdin and worker.stdout
    pickle.dump(request, worker.stdin, pickle.HIGHEST_PROTOCOL)
    worker.stdin.flush()
    return pickle.load(worker.stdout)


async def _stop(worker: _Worker) -> None:
    def reap() -> None:
        with contextlib.suppress(OSError), worker:  # closes the pipes and waits
            pass

    worker.kill()
    await in_thread(reap)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # streams come first
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    with contextlib.suppress(EOFError, BrokenPipeError):  # the server has gone
        while True:
            replies.write(_answer(*pickle.load(requests)))
            replies.flush()


def _answer(function: Callable[..., object], args: tuple[object, ...]) -> bytes:
    try:
        return pickle.dumps((function(*args), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        error.add_note(traceback.format_exc())
        return pickle.dumps((None, error))


if __name__ == "__main__":
    _serve()
