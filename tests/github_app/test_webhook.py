"""A real server: what it accepts, and what becomes of it."""

import sqlite3
import sys
import threading
import time

import psutil
import pytest

from app.settings import load_settings, store_settings
from app.store import database_url
from skills.errors import SkillError
from tests.github_app.fake import credentials, signed
from tests.github_app.scene import eventually
from tests.support.http import Response

COMMENT = r"POST .*/issues/\d+/comments"


def post(server, *delivery, **options):
    return server.anonymous.post("/api/webhook", **signed(*delivery, **options))


def test_postgres_without_its_driver_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(SkillError, match=r"\[postgres\]"):
        database_url(load_settings(database_url="postgres://127.0.0.1/none"))


def test_intake_from_no_app_to_a_whole_one_without_restart(scene, serve, home):
    server = serve(env=dict.fromkeys(credentials(), ""))
    sent = scene.comment("@premerge /help")
    assert post(server, *sent, secret="").status_code == 401

    store_settings(home, {"PREMERGE_WEBHOOK_SECRET": credentials()["PREMERGE_WEBHOOK_SECRET"]})
    assert post(server, *sent, secret="wrong").status_code == 401
    assert server.http.post("/api/webhook", json=sent[1]).status_code == 401
    assert post(server, "issue_comment", b"payload=%7B").status_code == 400
    assert post(server, *sent, "a --> b").status_code == 400
    assert "'issue' is missing" in post(server, "issue_comment", {"action": "created"}).text
    assert post(server, "ping", b" " * (25 << 20) + b"{}").status_code == 413
    assert post(server, "ping", {"zen": "Keep it simple."}).json() == {"status": "ignored"}

    (home / "premerge.sqlite").mkdir()  # so that nothing can be stored
    assert post(server, *sent).status_code == 503
    (home / "premerge.sqlite").rmdir()
    assert post(server, *sent).status_code == 202
    assert psutil.Process(server.process.pid).children() == []

    store_settings(home, credentials())
    assert len(eventually(scene.replies)) == 1


def test_one_reply_despite_duplicates_and_githubs_failures(scene, github, serve, model, home):
    model.will("Once.")
    missed = github.add_attempt("missed", 502)
    github.add_attempt("mended", 0)
    github.add_attempt("mended", 202)
    github.tamper(r"POST .*/access_tokens", Response(502, {"message": "Bad gateway"}))
    github.tamper(COMMENT, lambda serve: serve() and Response(502, {"message": "Bad gateway"}))
    server, sent = serve(), scene.comment("@premerge why?")
    assert [post(server, *sent, "same").status_code for _ in range(3)] == [202] * 3
    eventually(lambda: '"answered"' in server.log)
    assert (len(scene.replies()), len(model.requests), github.redelivered) == (1, 1, [missed])
    stored = b"".join(file.read_bytes() for file in home.glob("*.sqlite*"))
    assert b"why?" in stored
    assert not any(token.encode() in stored or token in server.log for token in github.grants)


def test_a_kill_between_posting_and_recording(scene, github, serve, model):
    model.will("Once.")
    first = serve()

    def kill(serve):
        serve()
        first.process.kill()
        return Response(0)

    github.tamper(COMMENT, kill)
    post(first, *scene.comment("@premerge why?"))
    first.process.wait(30)
    second = serve()
    eventually(lambda: '"answered"' in second.log, seconds=9)
    assert (len(scene.replies()), len(model.requests)) == (1, 1)


@pytest.mark.peer
def test_a_post_still_on_its_way_when_its_sender_dies(scene, github, serve):
    first = serve()

    def kill_then_dawdle(serve):
        first.process.kill()
        time.sleep(6)
        return serve()

    github.tamper(COMMENT, kill_then_dawdle)
    post(first, *scene.comment("@premerge /help"))
    first.process.wait(30)
    second = serve()
    eventually(lambda: '"answered"' in second.log and scene.replies())
    time.sleep(6)
    assert len(scene.replies()) == 1


@pytest.mark.peer
def test_a_busy_installation_reacts_at_once_and_holds_up_no_other(scene, github, serve, model):
    go_on = threading.Event()
    model.otherwise = lambda _: go_on.wait(60) and "Done."
    server = serve()
    for _ in range(6):
        post(server, *scene.comment("@premerge think"))
    eventually(lambda: len(github.reactions) == 6 and len(model.requests) == 4)
    event, payload = scene.comment("@premerge /help")
    post(server, event, payload | {"installation": {"id": 78}})
    eventually(scene.replies)
    assert len(model.requests) == 4
    go_on.set()
    eventually(lambda: len(scene.replies()) == 7)


@pytest.mark.peer
def test_a_dead_runner_is_replaced_and_old_records_are_pruned(scene, serve, home):
    server = serve()
    post(server, *scene.comment("@premerge /help"), "old")
    jobs = sqlite3.connect(home / "premerge-jobs.sqlite", isolation_level=None)

    def finished():
        done = "SELECT id FROM premerge_jobs_v2 WHERE step = 'done'"
        return {row[0] for row in jobs.execute(done)}

    eventually(lambda: scene.replies() and finished())
    jobs.execute("UPDATE premerge_jobs_v2 SET due = due - 9 * 86400")
    (runner,) = psutil.Process(server.process.pid).children()
    runner.kill()
    post(server, *scene.comment("@premerge /help"), "new")
    eventually(lambda: finished() == {"new"})
    jobs.close()
