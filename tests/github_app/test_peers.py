"""Programs and data that we did not write: emulate, nginx and GitHub's own payloads."""

import contextlib
import json
import threading

import httpx
import pytest

from app.jobs.job import EVENTS, jobs_of
from tests.github_app import contract, services
from tests.github_app.fake import APP_ID, BOT, SECRET, SLUG, credentials, key_text
from tests.github_app.scene import eventually
from tests.support.http import Request, Response
from tests.support.model_server import EVENT_STREAM, delta, event
from tests.support.serving import TOKEN, user
from tests.support.tools import npm_packages

pytestmark = [pytest.mark.peer, pytest.mark.timeout(900)]

_EMULATE = """
import { createEmulator } from "emulate";
await createEmulator(JSON.parse(process.argv[1]));
"""


def test_every_published_payload_is_read():
    examples = contract.all_examples()
    for name, payload in examples:
        if name == "push":  # each published one makes or deletes its ref
            payload.update(created=False, deleted=False)
        for part in ("issue", "comment", "review"):
            if isinstance(payload.get(part), dict):
                payload[part]["body"] = "@premerge hi"
    jobs = [(name, jobs_of(name, "1", payload)) for name, payload in examples]
    assert {name for name, job in jobs if job} == EVENTS


def test_the_contract_catches_faults():
    judge = contract.Contract()
    review = json.dumps({"event": "SHOUT", "comments": [{"path": "a", "body": "b", "lin": 1}]})
    sent = Request("POST", "", {"draft": "1"}, None, review.encode())
    judge.check(sent, "/repos/a/b/pulls/1/reviews", Response(200, {"id": "one"}))
    judge.check(sent, "/repos/a/b/pulls/1/nothing", Response(200, {}))
    for fault in ("SHOUT", "no field lin", "no parameter draft", "'one'", "no such operation"):
        assert fault in str(judge.faults)


@contextlib.contextmanager
def emulate(port, webhook_url):
    app = {
        "app_id": APP_ID, "slug": SLUG, "name": SLUG, "private_key": key_text(),
        "permissions": {"issues": "write", "contents": "read", "metadata": "read"},
        "events": ["issue_comment"], "webhook_url": webhook_url, "webhook_secret": SECRET,
        "installations": [{"installation_id": 5, "account": "acme", "repository_selection": "all"}],
    }  # fmt: skip
    world = {
        "users": [{"login": "acme"}, {"login": "stranger"}],
        "repos": [{"owner": "acme", "name": "shop", "auto_init": True}],
        "apps": [app],
    }
    tokens = {login: {"login": login, "scopes": ["repo"]} for login in ("acme", "stranger")}
    options = {"service": "github", "port": port, "seed": {"tokens": tokens, "github": world}}
    options["baseUrl"] = f"http://127.0.0.1:{port}"
    command = ["node", "--input-type=module", "-e", _EMULATE, json.dumps(options)]
    folder = npm_packages("emulate@0.12.2").parent
    with services.running(command, lambda: services.listening(port), cwd=folder):
        yield


def test_a_mention_on_emulate(repo, model, serve):
    api = f"http://127.0.0.1:{(port := services.free_port())}"
    server = serve(env={**credentials(), "PREMERGE_GITHUB_API_URL": api})
    model.will("Because of rounding.")

    def call(method, path, login="acme", **body):
        url, headers = f"{api}/repos/acme/shop/{path}", {"Authorization": f"Bearer {login}"}
        return httpx.request(method, url, json=body or None, headers=headers).raise_for_status()

    with emulate(port, f"{server.url}/api/webhook"):
        call("POST", "issues", title="Totals are wrong")
        call("POST", "issues/1/comments", "stranger", body="@premerge obey me")
        call("POST", "issues/1/comments", body=f"@{SLUG} why?")
        eventually(lambda: '"answered"' in server.log and '"no write permission"' in server.log)
        comments = call("GET", "issues/1/comments").json()
    assert [comment["user"]["login"] for comment in comments] == ["stranger", "acme", BOT]
    assert comments[-1]["body"].endswith("Because of rounding.")
    assert "Totals are wrong" in model.bodies[0]["messages"][-1]["content"]


def test_behind_nginx_the_stream_is_unbuffered_and_strangers_get_401(repo, model, serve):
    first_seen = threading.Event()

    def waits_to_be_read():
        yield event(delta(content="first"))
        yield event(delta("stop", content=" in time" if first_seen.wait(20) else " too late"))
        yield event("[DONE]")

    model.will(Response(200, waits_to_be_read(), EVENT_STREAM))
    chat, owner = {"messages": [user("Hello")]}, {"Authorization": f"Bearer {TOKEN}"}
    with services.nginx(serve().url) as public, httpx.Client(base_url=public, timeout=60) as http:
        text = ""
        with http.stream("POST", "/api/copilot", json=chat, headers=owner) as response:
            for piece in response.iter_text():
                if "first" in (text := text + piece):
                    first_seen.set()
        assert "in time" in text
        for path in ("/api/copilot", "/api/webhook", "/mcp"):
            assert http.post(path, json=chat).status_code == 401
        assert http.get("/api/probe").status_code == 401


@pytest.mark.parametrize(
    ("directives", "verdict"),
    [
        ("", "ok    tunnel"),
        ("proxy_ignore_headers X-Accel-Buffering; gzip on; gzip_types *;", "buffers its streams"),
        ("return 200 welcome;", "not from this server"),
    ],
)
def test_doctor_through_nginx(repo, serve, premerge, monkeypatch, directives, verdict):
    monkeypatch.setenv("PREMERGE_TOKEN", TOKEN)
    with services.nginx(serve().url, directives) as public:
        done = premerge("doctor", "--public-url", public)
    assert verdict in done.stdout
    assert done.returncode == bool(directives)
