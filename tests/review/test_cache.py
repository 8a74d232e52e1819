"""After a small push, only what changed costs tokens."""

import random
from dataclasses import replace

import pytest

from skills.errors import NotAllowed
from skills.review import cache
from skills.review.cache import ReplyCache
from skills.tools.review import review_changes
from tests.review.scripted import CLEAN, bytes_sent, finding, module, reviewer, where_shown

pytestmark = pytest.mark.anyio


async def test_the_same_review_again_is_free(cart, model, review):
    model.otherwise = reviewer(finding("count + 1", suggestion="count"))
    first, again = await review(), await review()
    assert len(model.requests) == 2
    assert again["usage"] == {"input_tokens": 0, "output_tokens": 0, "calls": 0, "cached_lines": 4}
    assert {**again, "usage": None} == {**first, "usage": None}


@pytest.mark.parametrize(("window", "budget"), [(4096, 0), (128_000, 0), (128_000, 100_000)])
async def test_a_line_added_to_one_huge_file_costs_under_a_tenth(
    repo, model, review, ctx, window, budget
):
    ctx.model.window = window
    repo.commit()
    repo.branch("work")
    lines = module("huge", 2000).split("\n")
    repo.commit({"huge.txt": "\n".join(lines)})
    await review(budget=budget)
    first = bytes_sent(model.bodies)
    for at in (0, *random.Random(1).sample(range(5000), 2)):
        model.requests.clear()
        lines.insert(at, f"# a follow-up at {at}")
        repo.commit({"huge.txt": "\n".join(lines)})
        await review(budget=budget)
        assert bytes_sent(model.bodies) < first / 10
        assert budget or f"a follow-up at {at}" in str(model.bodies)


async def test_a_cached_finding_follows_its_line(repo, model, review):
    repo.commit()
    repo.branch("work")
    repo.commit({"huge.py": module("huge", 300)})
    model.otherwise = where_shown(finding("def huge_290("))
    assert [found["line"] for found in (await review())["findings"]] == [1451]
    repo.commit({"huge.py": "import os\n" + module("huge", 300), "other.py": "a = 1\n"})
    model.otherwise = CLEAN
    assert [found["line"] for found in (await review())["findings"]] == [1452]


async def test_equal_stretches_keep_their_own_findings(repo, model, review):
    repo.commit()
    repo.commit({"same.txt": "the same line again\n" * 1500})
    model.otherwise = reviewer(finding("the same line again", line=1))
    first = await review()
    assert first["findings"] and (await review())["findings"] == first["findings"]


async def test_the_same_lines_in_another_function_are_read(repo, model, review):
    body = "".join(f"    step({n})\n" for n in range(150))
    text = f"def public():\n{body}\n\ndef private():\n{body}"
    repo.commit({"v.py": text})
    repo.write({"v.py": text.replace("    step(70)\n", "", 1)})
    await review()
    repo.write({"v.py": "".join(text.rsplit("    step(70)\n", 1))})
    await review()
    assert "@@ def private()" in str(model.bodies[1])


async def test_a_reworded_message_reads_again_and_one_more_does_not(cart, model, review):
    await review()
    cart.commit(message="One more")
    await review()
    assert len(model.requests) == 1
    cart.git("reset", "-q", "--soft", "main")
    cart.commit(message="Let anyone clear a cart")
    await review()
    assert "Let anyone clear a cart" in str(model.bodies[1])


async def test_an_unverified_finding_is_read_again_once_a_neighbour_changes(cart, model, review):
    cart.commit({"limits.py": "MOST = 1\n"})
    model.otherwise = reviewer(finding("count + 1"), then=lambda _: "Hm.")
    assert (await review())["findings"]
    cart.commit({"limits.py": "MOST = 2\n"})
    model.otherwise = CLEAN
    assert not (await review())["findings"]


async def test_a_reply_with_a_finding_that_has_no_place_is_not_kept(cart, model, review):
    model.otherwise = reviewer(finding("nowhere at all"))
    await review()
    model.otherwise = reviewer(finding("count + 1"))
    assert [found["line"] for found in (await review())["findings"]] == [10]


async def test_another_focus_model_or_server_reads_again(cart, model, review, ctx):
    await review()
    await review(focus="security")
    for change in ({"name": "other"}, {"url": f"{model.origin}/other/v1"}):
        await review_changes(replace(ctx, model=replace(ctx.model, **change)))
    assert len(model.requests) == 4


async def test_callers_and_repositories_share_nothing(cart, github, model, runtime, ctx):
    model.otherwise = CLEAN
    for slug in ("acme/one", "acme/two"):
        github.add_pull(github.add_repo(slug, cart), 1, "work")
    visitor = runtime.remote(github.add_user("visitor"))
    for caller, source in [(ctx, "acme/one#1"), (visitor, "acme/one#1"), (visitor, "acme/two#1")]:
        assert (await review_changes(caller, source, page=2))["usage"]["calls"] == 1


async def test_only_the_owner_may_pass_the_set_budget(runtime):
    visitor = replace(runtime.remote("token"), review_budget=5000)
    for budget in (0, 5001):
        with pytest.raises(NotAllowed, match="over 5,000 tokens"):
            await review_changes(visitor, "acme/one#1", budget=budget)


async def test_a_damaged_cache_is_reported_and_costs_no_review(cart, model, review, home):
    await review()
    next((home / "review").rglob("*.db")).write_bytes(b"not a database" * 100)
    result = await review()
    assert result["headline"].startswith("Complete review")
    assert "The reply cache failed" in result["notes"][0]


async def test_the_least_recently_used_entries_go(ctx, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 500_000)
    replies = ReplyCache(ctx.host, [])
    for name in "abcde":
        replies.put({name: {"text": "x" * 100_000}})
        replies.get(["a"])
    assert set(replies.get("abde")) == set("ade")
