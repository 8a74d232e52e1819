"""Jobs that a released version left pending, each at another step."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.github_app.scene import eventually

STORED = Path(__file__).parents[1] / "released" / "e48c8ba"
HEAD, RUNNER = "740949dcd4b60a3f5bf8e0b3b2ad91ce4bd0cf4c", "3abe2f3553319f8d"


def test_pending_jobs_of_e48c8ba_are_answered_once(scene, model, serve, home):
    for dump in STORED.glob("*.sql"):
        with closing(sqlite3.connect(home / f"{dump.stem}.sqlite")) as database:
            database.executescript(
                dump.read_text().replace(HEAD, scene.work.git("rev-parse", "fix"))
            )
    (home / "runners").mkdir()
    (home / "runners" / RUNNER).touch()  # as the killed runner left it
    model.otherwise = lambda body: "Answered after the upgrade."
    serve()
    eventually(lambda: len(scene.replies()) == 3 and scene.inline)
    replies = {reply.split()[2]: reply for reply in scene.replies()}
    assert "Answered after the upgrade." in replies["delivery=answering"]
    assert "Answered before the upgrade." in replies["delivery=posting"]
    assert "/compare" in replies["delivery=waiting"]
    assert ["Off by one" in comment["body"] for comment in scene.inline] == [True]
