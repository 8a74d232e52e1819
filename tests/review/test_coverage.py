"""Every changed line is read, or is named as skipped."""

import asyncio
import threading
from dataclasses import replace

import pytest

from skills.core.paging import to_json, window_cost
from skills.review import budget as calls
from skills.tools.review import review_changes
from tests.review.scripted import (
    CLEAN,
    bytes_sent,
    changed_lines_of,
    changed_lines_shown,
    finding,
    module,
    prompt,
    where_shown,
)
from tests.support.http import Response
from tests.support.model_server import delta, stream

pytestmark = pytest.mark.anyio


@pytest.fixture
def large(repo):
    """About 3,000 lines of diff: edited, deleted, added and renamed files."""
    edited = {f"src/part{n}.py": (f"part{n}", 5 + 3 * n) for n in range(12)}
    old = {path: module(*shape) for path, shape in edited.items()}
    repo.commit(old | {"gone.py": module("gone", 40), "was.py": module("moved", 20)})
    repo.branch("work")
    new = {path: module(*shape, step=2) for path, shape in edited.items()}
    moved = {"was.py": None, "now.py": module("moved", 21)}
    repo.commit(new | moved | {"gone.py": None, "big.py": module("big", 250)})
    return repo


def accounted(coverage):
    return coverage["reviewed_lines"] + sum(entry["lines"] for entry in coverage["skipped"])


@pytest.mark.parametrize("window", [1024, 4096, 128_000])
async def test_each_changed_line_is_shown_once_with_its_true_number(
    large, model, review, ctx, window
):
    ctx.model.window = window
    result, diff = await review(budget=0), large.git("diff", "main") + "\n"
    expected = changed_lines_of(diff)
    assert changed_lines_shown(model.bodies) == expected
    assert result["coverage"]["reviewed_lines"] == result["coverage"]["changed_lines"]
    assert result["headline"] == f"Complete review of {len(expected):,} changed lines: no findings."
    costs = [sum(window_cost(m["content"]) for m in body["messages"]) for body in model.bodies]
    assert max(costs) <= window * 3 // 4 + 1
    assert window < 4096 or bytes_sent(model.bodies) <= 2 * len(diff)
    assert result["usage"]["calls"] == len(model.requests)
    assert result["usage"]["input_tokens"] >= bytes_sent(model.bodies) // 4


async def test_what_cannot_be_read_is_named(repo, model, review):
    repo.commit({"old.txt": "same\n"})
    repo.commit(
        {
            "package-lock.json": "{}\n",
            "logo.png": b"\0PNG",
            "data.js": f"let a = '{'x' * 50_000}';\nlet b = 1;\n",
            "latin.txt": b"caf\xe9\n",
            "old.txt": None,
            "new.txt": "same\n",
        }
    )
    result = await review()
    assert {tuple(entry.values()) for entry in result["coverage"]["skipped"]} == {
        ("package-lock.json", "generated", 1),
        ("logo.png", "binary", 0),
        ("data.js", "too long", 1),
        ("new.txt", "no changed lines", 0),
    }
    assert result["headline"] == (
        "Partial review: 2 of 4 changed lines read. Not read: 1 line too long for a prompt, "
        "1 line in generated files, 1 binary file. No findings so far."
    )


async def test_the_base_may_exclude_files_and_the_change_may_not(repo, model, review):
    repo.commit({".github/premerge.toml": 'exclude = ["vendor/"]\n'})
    repo.write({".github/premerge.toml": 'exclude = ["*"]\n', "vendor/a.c": "a\n", "b.c": "b\n"})
    skipped = (await review())["coverage"]["skipped"]
    assert skipped == [{"path": "vendor/a.c", "reason": "excluded", "lines": 1}]


async def test_a_window_that_proves_smaller_is_read_again_in_parts_that_fit(large, model, review):
    too_long = {"message": "exceeds the available context size", "n_ctx": 4096}
    refusal = Response(400, {"error": too_long})
    model.otherwise = lambda body: refusal if bytes_sent([body]) > 12_000 else CLEAN
    assert (await review())["headline"].startswith("Complete review")


async def test_an_empty_change_calls_no_model(repo, model, review):
    repo.commit({"a.txt": "a\n"})
    assert (await review("staged"))["headline"].startswith("Nothing changed")
    assert not model.requests


@pytest.mark.parametrize("budget", [1500, 10_000])
async def test_the_budget_goes_to_the_riskiest_first(large, model, review, budget):
    large.commit({"zz/auth.py": "def allowed(user):\n    return True\n", "README.md": "a\n" * 900})
    result = await review(budget=budget)
    assert "return True" in prompt(model.bodies[0]) + prompt(model.bodies[:2][-1])
    assert budget / 3 < result["usage"]["input_tokens"] + result["usage"]["output_tokens"] <= budget
    coverage = result["coverage"]
    assert {entry["reason"] for entry in coverage["skipped"]} == {"budget"}
    assert "README.md" in {entry["path"] for entry in coverage["skipped"]}
    assert coverage["reviewed_lines"] == changed_lines_shown(model.bodies).total()
    assert accounted(coverage) == coverage["changed_lines"]
    assert "beyond the token budget" in result["headline"]


async def test_a_wordy_model_stops_at_the_budget(large, model, review, ctx):
    ctx.model.window = 4096
    usage = {"choices": [], "usage": {"prompt_tokens": 2000, "completion_tokens": 30_000}}
    model.otherwise = lambda _: stream(delta("stop", content=CLEAN), usage, "[DONE]")
    result = await review(budget=30_000)
    assert len(model.requests) == 2
    assert accounted(result["coverage"]) == result["coverage"]["changed_lines"]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (lambda model: Response(400, {"error": {"message": "refused"}}), "failed"),
        (lambda model: stream(delta("length", content='{"findings": []')), "failed"),
        (lambda model: model.hangs(delta(content="{")), "failed"),
        (lambda model: "I like it.", "unreadable"),
    ],
    ids=["refused", "cut short", "never ends", "malformed"],
)
async def test_a_bad_reply_costs_only_its_part_and_is_not_cached(
    large, model, review, monkeypatch, bad, reason
):
    monkeypatch.setattr(calls, "LONGEST_CALL_SECONDS", 3)
    model.otherwise = lambda body: bad(model) if "def gone_0(" in prompt(body) else CLEAN
    result = await review()
    coverage = result["coverage"]
    assert {entry["reason"] for entry in coverage["skipped"]} == {reason}
    assert "gone.py" in {entry["path"] for entry in coverage["skipped"]}
    assert 0 < coverage["failed_lines"] == coverage["changed_lines"] - coverage["reviewed_lines"]
    assert coverage["reviewed_lines"] and coverage["errors"]
    assert result["headline"].startswith("Partial review")

    model.otherwise = CLEAN
    model.requests.clear()
    assert (await review())["headline"].startswith("Complete review")
    assert changed_lines_shown(model.bodies).total() == coverage["failed_lines"]


async def test_a_model_that_only_fails_is_left_alone(large, model, review, ctx):
    ctx.model.window = 2048
    model.otherwise = Response(401, {"error": {"message": "bad key"}})
    coverage = (await review())["coverage"]
    assert len(model.requests) <= 8
    assert coverage["failed_lines"] == coverage["changed_lines"]
    assert "PREMERGE_MODEL_KEY" in coverage["errors"][0]


async def test_parts_are_read_at_once_with_progress(large, model, ctx):
    together, steps = threading.Barrier(3, timeout=20), []
    model.will(*[lambda _: together.wait() * " " + CLEAN] * 3)
    model.otherwise = CLEAN
    result = await review_changes(replace(ctx, progress=lambda *step: steps.append(step[:2])))
    assert result["headline"].startswith("Complete review")
    total = len(model.requests)
    assert steps == [(0, 0), *((done, total) for done in range(total + 1))]


async def test_cancelling_hangs_up_on_the_model(cart, model, review):
    model.otherwise = lambda _: model.hangs()
    task = asyncio.ensure_future(review())
    while not model.requests:
        await asyncio.sleep(0.01)
    task.cancel()
    assert await asyncio.to_thread(model.broken.wait, 10)


async def test_later_pages_cost_nothing_even_after_a_failure(large, model, runtime, ctx):
    claims = [finding(f"def big_{n}(", title=f"Fault {n}") for n in range(6)]
    model.otherwise = lambda body: (
        "?" if "def part11_30(" in prompt(body) else where_shown(*claims)(body)
    )
    small, pages, page = replace(ctx, page_bytes=1500), [], 1
    while page:
        pages.append(await runtime.registry.call(small, "review_changes", {"page": page}))
        page, paid = pages[-1]["next_page"], pages[0]["usage"]["calls"]
    assert len(model.requests) == paid
    assert sum(len(page["findings"]) for page in pages) == 6
    assert max(len(to_json(page)) for page in pages) <= 1500
    assert pages[0]["headline"].startswith("Partial review")
