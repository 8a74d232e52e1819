"""The check run, which needs no model and no opting in."""

from app.doors.github_app import checking
from tests.github_app.scene import PULL

CALLER = {"pay.py": "from cart import total\n\ntotal([1])\n"}
RENAMED = {"cart.py": "def amount(prices):\n    return 0\n"}


def test_a_strangers_fork_is_checked_and_nothing_is_said(deliver, scene, github, model):
    scene.push({"many.py": "".join(f"import os\nos.no_{n}\nmissing_{n}\n" for n in range(60))})
    for _ in range(2):
        deliver(scene.pull("opened", by="stranger", draft=True))
    (run,) = github.check_runs
    assert (run["name"], run["conclusion"]) == ("premerge", "failure")
    lines = {one["start_line"] for one in run["output"]["annotations"]}
    assert lines >= set(range(3, 181, 3))
    assert (scene.replies(PULL), scene.reviews, model.requests) == ([], [], [])
    deliver(scene.rerun())
    assert len(github.check_runs) == 2


def test_a_merge_queue_gets_a_verdict(deliver, scene, github):
    scene.push(RENAMED)
    scene.push_to("release", CALLER)
    event, payload = scene.queue()
    deliver((event, payload))
    (run,) = github.check_runs
    assert (run["head_sha"], run["conclusion"]) == (payload["merge_group"]["head_sha"], "failure")


def test_what_is_not_known_does_not_pass(deliver, scene):
    scene.push_to("release", {".github/premerge.toml": "exclude = 1"})
    deliver(scene.pull("synchronize"))
    assert scene.check_run["conclusion"] == "action_required"
    assert "premerge.toml" in scene.check_run["output"]["summary"]


def test_a_busy_base_costs_bounded_work(deliver, scene, github, monkeypatch):
    for number in range(3, 3 + (0 if github.contract else 3)):
        github.add_pull(scene.hosted, number, "release", base="release")
    monkeypatch.setattr(checking, "MOST_RECHECKED", 2)
    overtaken, latest = (scene.push_to("release", {"released.txt": text}) for text in "23")
    deliver(overtaken)
    deliver(scene.push_to("main", CALLER))
    assert github.check_runs == []
    deliver(latest)
    assert len(github.check_runs) == (1 if github.contract else 2)


def test_an_installation_without_the_permission_keeps_working(deliver, scene, github):
    del github.installation["permissions"]["checks"]
    deliver(scene.push(RENAMED))
    deliver(scene.push_to("release", CALLER))
    assert (github.check_runs, scene.replies(PULL), github.fetches) == ([], [], 0)
    deliver(scene.comment("@premerge review", PULL))
    assert "Blocked" in scene.summary[""] and github.check_runs == []
