import re
import uuid

import anyio.from_thread
import pytest

from app import store
from app.doors.github_app.auth import App
from app.doors.github_app.pull import report
from app.doors.github_app.steps import Steps
from app.jobs.job import jobs_of
from app.jobs.leases import Leases
from app.jobs.queue import Entry
from app.runtime import Runtime
from app.settings import load_settings
from tests.github_app.contract import Contract
from tests.github_app.fake import AppGitHub, credentials, signed
from tests.github_app.scene import Scene, eventually


@pytest.fixture(params=["plain", pytest.param("openapi", marks=pytest.mark.peer)])
def github(request, home, tmp_path_factory, monkeypatch):
    """Each test runs again as a peer test: with real payloads, and every exchange validated."""
    contract = Contract() if request.param == "openapi" else None
    with AppGitHub(tmp_path_factory.mktemp("github"), contract) as server:
        for name, value in (server.env | credentials()).items():
            monkeypatch.setenv(name, value)
        yield server
    assert not contract or contract.faults == []


@pytest.fixture
def scene(github, repo):
    return Scene(github, repo)


@pytest.fixture
def deliver(github, model, scene, serve, monkeypatch, caplog):
    """`deliver((event, payload))` returns once its job is done.

    As a peer test it goes through a real server. Otherwise, for speed, the steps run here.
    """
    if github.contract:
        server = serve()
        yield lambda sent: _through(server, sent)
        return
    monkeypatch.setattr(report, "QUIET_SECONDS", 0.01)
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Runtime(load_settings())) as runtime,
    ):
        steps = Steps(runtime, App(runtime), Leases(store.jobs_url(runtime.settings)))
        yield lambda sent: portal.call(_run, steps, *sent)
    assert [r.message for r in caplog.get_records("call") if r.levelname == "ERROR"] == []


def _through(server, sent):
    delivery = str(uuid.uuid4())
    response = server.anonymous.post("/api/webhook", **signed(*sent, delivery))
    assert response.status_code == 202, response.text
    jobs, ending = jobs_of(sent[0], delivery, sent[1]), f'"(answered|nothing to do)".*{delivery}'
    eventually(lambda: len(re.findall(ending, server.log)) == len(jobs), seconds=90)


async def _run(steps, event, payload):
    """With no pause between the tries of a step."""
    for entry in map(Entry.of, jobs_of(event, str(uuid.uuid4()), payload)):
        while entry.step != "done":
            assert entry.waited < 600, "it keeps failing"
            entry = await steps.advance(entry)
