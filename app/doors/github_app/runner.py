"""The process that runs jobs. It may be killed at any moment, and that is also how it stops.

On any trouble with the store it exits: the server starts another, which takes over its jobs.
"""

import asyncio
import contextlib
import logging
import os
import signal
import sys
import threading
import time

from app import logs
from app.doors.github_app import redelivery
from app.doors.github_app.auth import App
from app.doors.github_app.steps import Steps
from app.jobs.heartbeat import BEAT_SECONDS, Heartbeat
from app.jobs.inbox import Inbox
from app.jobs.leases import Leases
from app.jobs.queue import Entry, Queue
from app.jobs.upgrade import adopt_first_release
from app.runtime import Runtime
from app.settings import load_settings
from app.store import DATABASE_FAILURES, database_fault, jobs_url
from skills.core.workers import in_thread
from skills.errors import SkillError

log = logging.getLogger("premerge.app")

_LOOK_SECONDS = 1
_CHORE_SECONDS = 15 * 60


def main() -> None:
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    if hasattr(os, "nice"):
        os.nice(5)  # acknowledgements and streams come first
    try:
        asyncio.run(_run())
    except Exception as error:
        _die(error)


def _die(error: Exception) -> None:
    expected = isinstance(error, (SkillError, *DATABASE_FAILURES))
    why = database_fault(error)
    log.error("runner stopped", extra={"why": why}, exc_info=None if expected else error)
    os._exit(1)


async def _run() -> None:
    arrived = asyncio.Event()
    threading.Thread(target=_follow_server, args=(asyncio.get_running_loop(), arrived)).start()
    settings = load_settings()
    logs.configure(settings.log_level, settings.secrets)
    runtime = Runtime(settings, serving=True)
    app, url = App(runtime), jobs_url(settings)
    app.client()  # with a bad key, leave the jobs where they are
    heartbeat, leases = Heartbeat(url, runtime.host.folder("runners")), Leases(url)
    queue = Queue(url, heartbeat.id)
    adopt_first_release(queue)
    log.info("runner started", extra={"runner": heartbeat.id})
    try:
        await asyncio.gather(
            in_thread(_adopt_orphans, heartbeat, queue),
            _work(Inbox(settings), queue, Steps(runtime, app, leases), arrived),
            _do_chores(app, leases, queue),
        )
    except Exception as error:  # here, since asyncio would wait for the threads
        _die(error)


def _follow_server(loop: asyncio.AbstractEventLoop, arrived: asyncio.Event) -> None:
    """The server writes a byte for each delivery. The pipe closes when it dies."""
    while os.read(sys.stdin.fileno(), 4096):
        loop.call_soon_threadsafe(arrived.set)
    os._exit(0)


def _adopt_orphans(heartbeat: Heartbeat, queue: Queue) -> None:
    """Jobs are listed first: a runner that holds one has beaten by the time we look for it."""
    while True:
        if dead := queue.holders() - heartbeat.beat():
            log.info("jobs taken over", extra={"jobs": queue.release(dead)})
        time.sleep(BEAT_SECONDS)


async def _work(inbox: Inbox, queue: Queue, steps: Steps, wake: asyncio.Event) -> None:
    running: set[asyncio.Task[Entry]] = set()
    while True:
        wake.clear()
        arrived = await in_thread(inbox.oldest)
        finished = {task for task in running if task.done()}
        running -= finished
        advanced = [task.result() for task in finished]
        for entry in await in_thread(queue.exchange, map(Entry.of, arrived.values()), advanced):
            running.add(task := asyncio.create_task(steps.advance(entry)))
            task.add_done_callback(lambda _: wake.set())
        if arrived:
            await in_thread(inbox.remove, list(arrived))
            continue
        with contextlib.suppress(TimeoutError):  # nobody wakes us for a job that has come due
            await asyncio.wait_for(wake.wait(), _LOOK_SECONDS)


async def _do_chores(app: App, leases: Leases, queue: Queue) -> None:
    depth = redelivery.DEEP
    while True:
        await in_thread(leases.prune)
        await in_thread(queue.prune)
        try:
            if asked := await redelivery.redeliver(app, depth):
                log.info("redelivery asked for", extra={"deliveries": asked})
            depth = redelivery.RECENT
        except Exception as error:  # never at the cost of the jobs that we do have
            log.warning("missed deliveries not checked", extra={"why": error})
        await asyncio.sleep(_CHORE_SECONDS)


if __name__ == "__main__":
    main()
