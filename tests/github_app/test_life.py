"""A pull request's whole life as its author sees it, with the App and with `review --post`."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from typer.testing import CliRunner

from app.doors.cli import post
from app.doors.cli.main import command_line
from app.doors.github_app.pull import report
from tests.github_app.scene import AFTER, PULL, REPO, finding, is_reading, reviewer
from tests.support.http import Response

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
FIXED = AFTER.replace(" - 1", "")
SHORT = finding(title="Off by one", severity="medium", suggestion="    return sum(prices)")
REWORDED = finding("def total(prices):\n    return sum(prices) - 1", title="A cent goes missing")
EMPTY = finding(title="An empty cart costs less than nothing", body="It gives -1.")
SLOW = finding("time.sleep(1)", path="pay.py", title="Needless wait", severity="low")
PAY = (
    "import time\n\nfrom cart import total\n\n\n"
    "def pay(prices):\n    time.sleep(1)\n    return total(prices)\n"
)


@pytest.fixture(params=["app", "post"])
def happens(request, scene, github, model, monkeypatch):
    """`happens(event)`: the App gets the delivery, or a workflow runs the command."""
    scene.configure("[review]\non_open = true\non_push = true\n")
    if request.param == "app":
        return request.getfixturevalue("deliver")
    monkeypatch.setenv("GITHUB_TOKEN", github.job_token(scene.hosted))
    monkeypatch.setattr(report, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(post, "MODEL_PAUSE", 0)

    def run(_):
        done = CliRunner().invoke(
            command_line(["review"]), ["review", f"{REPO}#{PULL}", "--post"], catch_exceptions=False
        )
        assert done.exit_code != 2, done.output

    return run


def readings(model):
    return sum(map(is_reading, model.bodies))


def raised(scene, title):
    return sum(title in comment["body"] for comment in scene.inline)


@pytest.mark.timeout(600)
def test_a_pull_requests_life(happens, scene, github, model):
    # Opened while the model is briefly down: a review, a summary that links to it, and the check.
    down = Response(503, {"error": {"message": "Overloaded"}}, {"Retry-After": 0})
    model.otherwise = lambda body: down if len(model.requests) < 8 else reviewer(SHORT)(body)
    happens(scene.pull("opened"))
    (comment,) = scene.inline
    assert comment["body"].endswith("```suggestion\n    return sum(prices)\n```")
    assert "Off by one" in scene.summary["New"] and comment["html_url"] in scene.summary["New"]
    assert all(said in scene.summary[""] for said in (scene.head[:7], "1 file", "all 3 changed"))
    assert scene.check_run["conclusion"] == "success"

    # A comment moves the code, and the model overlooks the fault this time. It stays open.
    model.otherwise = reviewer()
    happens(scene.push({"cart.py": f"# Totals.\n{AFTER}"}))
    assert "cart.py:3" in scene.summary["Still open"] and "New" not in scene.summary
    assert "no findings" not in scene.summary[""] and scene.head[:7] in scene.summary[""]
    assert len(scene.reviews) == 1

    # The same fault in other words is not new. Another on the same line is.
    model.otherwise = reviewer(REWORDED, EMPTY, SLOW, same=[("Off by one", "A cent")])
    happens(scene.push({"cart.py": f"# Sums.\n{AFTER}", "pay.py": PAY}))
    assert [raised(scene, title) for title in ("A cent", "An empty cart", "Needless")] == [0, 1, 1]
    assert "An empty cart" in scene.summary["New"] and "Off by" in scene.summary["Still open"]

    # People are heard, but an `ignore` needs write permission and a reason.
    wait = {"in_reply_to_id": scene.thread("Needless wait"), "path": "pay.py"}
    happens(scene.line_comment("@premerge ignore I like it", by="reader", **wait))
    happens(scene.line_comment("@premerge ignore", **wait))
    assert "Closed" not in scene.summary
    ignored = scene.line_comment("@premerge ignore the bank asks for a pause", **wait)
    happens(ignored)
    happens(scene.resolve(scene.thread("An empty cart")))
    assert "ignored by writer: the bank asks for a pause" in scene.summary["Closed"]
    assert "resolved by author" in scene.summary["Closed"]

    # A fix is acknowledged. The model is told why the wait stays, and it is not raised again.
    model.requests.clear()
    happens(scene.push({"cart.py": FIXED, "pay.py": f"# Paying.\n{PAY}"}))
    assert "Off by" in scene.summary["Fixed"] and scene.head[:7] in scene.summary["Fixed"]
    assert "the bank asks for a pause" in json.dumps(model.bodies)
    assert len(scene.reviews) == 2 and not {"New", "Still open"} & scene.summary.keys()

    # It comes back, with a secret and a broken caller. What people closed stays closed.
    happens(scene.delete(ignored))
    assert "Needless wait" in scene.summary["Still open"]
    model.requests.clear()
    leak = finding("KEY = ", path="pay.py", title=f"Holds {TOKEN}", suggestion=f"K = '{TOKEN}'")
    model.otherwise = reviewer(REWORDED, EMPTY, leak)
    broken = PAY.replace("total(prices)", "total()") + f"\n\nKEY = '{TOKEN}'\n"
    happens(scene.push({"cart.py": AFTER, "pay.py": broken}))
    assert "the bank asks" not in json.dumps(model.bodies)
    assert [raised(scene, title) for title in ("has come back", "An empty cart")] == [1, 1]
    assert "A cent" in scene.summary["New"] and "Blocked" in scene.summary[""]
    assert scene.check_run["conclusion"] == "failure"
    marked = {(a["path"], a["start_line"]) for a in scene.check_run["output"]["annotations"]}
    assert marked == {("pay.py", 8), ("pay.py", 11)}

    # Five quick pushes, of which the last mends everything: two readings, and nothing untrue.
    reading, pushed = Event(), Event()
    slip = finding("return sum(prices) + 1", title="One too many")
    model.requests.clear()
    model.otherwise = lambda body: reading.set() or (pushed.wait(60) and reviewer(slip)(body))
    reviews = len(scene.reviews)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(
            happens, scene.push({"cart.py": AFTER.replace("-", "+"), "pay.py": None})
        )
        assert reading.wait(60)
        later = [scene.push({"cart.py": f"{FIXED}# {number}\n"}) for number in range(4)]
        pushed.set()
        first.result()
    for event in later:
        happens(event)
    assert readings(model) == 2 and len(scene.reviews) == reviews
    assert scene.head[:7] in scene.summary[""] and "One too many" not in scene.summary[""]
    assert not {"New", "Still open"} & scene.summary.keys()
    assert scene.check_run["conclusion"] == "success"

    # The base moves, and breaks it.
    happens(scene.push({"cart.py": FIXED.replace("total", "amount")}))
    happens(scene.push_to("release", {"bill.py": "from cart import total\n\ntotal([1])\n"}))
    assert scene.check_run["conclusion"] == "failure" and "bill.py" in scene.summary["New"]

    # Closed, it is left alone. Reopened while the model is down, it says so, and no more.
    before = scene.summary, len(model.requests), len(github.check_runs)
    happens(scene.set_state("closed"))
    happens(scene.push({"cart.py": f"{FIXED}# Again.\n"}))
    assert (scene.summary, len(model.requests), len(github.check_runs)) == before
    model.otherwise = Response(401, {"error": {"message": "Key sk-of-acme-billing is unpaid"}})
    happens(scene.set_state("reopened"))
    assert "The review failed" in scene.summary[""] and "bill.py" in scene.summary["Fixed"]

    written = b"".join(sent.body for sent in github.requests if sent.method != "GET")
    assert TOKEN.encode() not in written and b"unpaid" not in written
    assert len([body for body in scene.replies(PULL) if "premerge at" in body]) == 1
