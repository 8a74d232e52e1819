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
from datetime import UTC, datetime, timedelta

from dbos import DBOS, DBOSPortableJSONSerializer

from app import logs
from app.doors.github_app import redelivery
from app.doors.github_app.auth import App
from app.doors.github_app.workflows import VERSION, Workflows
from app.jobs.heartbeat import BEAT_SECONDS, Heartbeat
from app.jobs.inbox import Inbox
from app.jobs.leases import Leases
from app.runtime import Runtime
from app.settings import load_settings
from app.store import DATABASE_FAILURES, database_fault, jobs_url
from skills.core.workers import in_thread
from skills.errors import SkillError

log = logging.getLogger("premerge.app")

KEEP = timedelta(days=8)
"""GitHub can redeliver for three days, and Enterprise Server for seven."""
_INBOX_SECONDS = 1
_CHORE_SECONDS = 15 * 60
_PRUNE_BATCH = 500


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
    workflows = Workflows(runtime, app, leases, _die)
    try:
        _launch(url, heartbeat.id)
        await in_thread(workflows.open_queues)
        log.info("runner started", extra={"runner": heartbeat.id})
        await asyncio.gather(
            in_thread(_adopt_orphans, heartbeat),
            _empty_inbox(Inbox(settings), workflows, arrived),
            _do_chores(app, leases),
        )
    except Exception as error:  # before asyncio cancels the jobs, which DBOS would record
        _die(error)


def _follow_server(loop: asyncio.AbstractEventLoop, arrived: asyncio.Event) -> None:
    """The server writes a byte for each delivery. The pipe closes when it dies."""
    while os.read(sys.stdin.fileno(), 4096):
        loop.call_soon_threadsafe(arrived.set)
    os._exit(0)


def _launch(url: str, runner_id: str) -> None:
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # or it adds its own format
    DBOS(
        config={
            "name": "premerge",
            "system_database_url": url,
            "application_version": VERSION,
            "executor_id": runner_id,
            "serializer": DBOSPortableJSONSerializer(),
            "sys_db_pool_size": 8,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()


def _adopt_orphans(heartbeat: Heartbeat) -> None:
    """Jobs are listed first: a runner that holds one has beaten by the time we look for it."""
    while True:
        running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        holders = {job.executor_id for job in running if job.executor_id}
        if dead := holders - heartbeat.beat():
            adopted = DBOS.recover_workflows(sorted(dead))
            log.info("jobs taken over", extra={"jobs": len(adopted)})
        time.sleep(BEAT_SECONDS)


async def _empty_inbox(inbox: Inbox, workflows: Workflows, arrived: asyncio.Event) -> None:
    while True:
        arrived.clear()
        if waiting := await in_thread(inbox.oldest):
            for job in waiting.values():
                await workflows.start(job)
            await in_thread(inbox.remove, list(waiting))
            continue
        with contextlib.suppress(TimeoutError):  # a server that died could not wake anyone
            await asyncio.wait_for(arrived.wait(), _INBOX_SECONDS)


async def _do_chores(app: App, leases: Leases) -> None:
    depth = redelivery.DEEP
    while True:
        await in_thread(_prune, leases)
        try:
            if asked := await redelivery.redeliver(app, depth):
                log.info("redelivery asked for", extra={"deliveries": asked})
            depth = redelivery.RECENT
        except Exception as error:  # never at the cost of the jobs that we do have
            log.warning("missed deliveries not checked", extra={"why": error})
        await asyncio.sleep(_CHORE_SECONDS)


def _prune(leases: Leases) -> None:
    leases.prune()
    before = (datetime.now(UTC) - KEEP).isoformat()
    while old := DBOS.list_workflows(
        completed_before=before, limit=_PRUNE_BATCH, load_input=False, load_output=False
    ):
        DBOS.delete_workflows([job.workflow_id for job in old])


if __name__ == "__main__":
    main()
