"""The second pass: look-ups in the reviewed code, and what comes of each verdict."""

import json

import pytest

from skills.review.markdown import render
from skills.tools.review import review_changes
from tests.review.scripted import finding, is_second_pass, prompt, reviewer, verdicts
from tests.support.http import Response
from tests.support.model_server import calls

pytestmark = pytest.mark.anyio

SUSPECT = finding("count + 1", title="A caller may pass too few", suggestion="count")
TILL = "import shop\n\ndue = cart.total(-5)\n"


def after_looking(*wanted, then=None):
    def second_pass(body):
        return calls(*wanted) if len(body["messages"]) == 2 else (then or verdicts())(body)

    return reviewer(SUSPECT, then=second_pass)


@pytest.fixture
def shop(cart):
    cart.git("switch", "-q", "main")
    cart.commit({"till.py": TILL, ".env": "PASSWORD=hunter2\n", ".gitignore": "notes.txt\n"})
    cart.git("rebase", "-q", "main", "work")
    return cart


@pytest.mark.parametrize(("source", "due"), [("main...work", "-5"), (None, "77")])
async def test_look_ups_see_the_reviewed_code(shop, model, review, source, due):
    shop.write({"till.py": TILL.replace("-5", "77")})
    model.otherwise = after_looking(
        ("search_code", {"pattern": "cart.total("}), ("read_file", {"path": "till.py"})
    )
    result = await review(source)
    assert [f"cart.total({due})" in text for text in model.tool_results] == [True, True]
    assert "10 +        for index in range(count + 1):" in prompt(model.bodies[1])
    assert [(one["verified"], one["evidence"]) for one in result["findings"]] == [
        (True, "The code shows it.")
    ]
    assert result["usage"]["calls"] == 3


async def test_look_ups_reach_nothing_else(shop, model, review, tmp_path):
    shop.write({"notes.txt": "hunter2\n"})
    (tmp_path / "outside.txt").write_text("hunter2\n")
    paths = (".env", "notes.txt", ".git/config", str(tmp_path / "outside.txt"))
    model.otherwise = after_looking(
        *(("read_file", {"path": path}) for path in paths),
        ("read_file", {"path": "till.py", "ref": "main"}),
        ("git_commit", {"message": "m"}),
        ("search_code", {"pattern": "PASSWORD"}),
    )
    result = await review()
    offered = [tool["function"]["name"] for tool in model.bodies[1]["tools"]]
    assert offered == ["read_file", "search_code"]
    assert all(text.startswith("Error") for text in model.tool_results[1:6])
    assert "hunter2" not in str(model.bodies)
    assert "Secrets were masked in what the model looked up." in result["notes"]


async def test_a_pull_request_is_looked_up_at_its_head(shop, github, model, runtime):
    github.add_pull(github.add_repo("acme/shop", shop), 1, "work")
    model.otherwise = after_looking(("search_code", {"pattern": "count + 1"}))
    await review_changes(runtime.remote(github.add_user("visitor")), "acme/shop#1")
    assert "shop/cart.py:10:" in model.tool_results[0]


async def test_a_rejected_finding_is_named_with_its_reason(cart, model, review):
    model.otherwise = reviewer(SUSPECT, then=verdicts("rejected", "prices has one more."))
    result = await review()
    assert (result["findings"], result["rejected"][0]["line"]) == ([], 10)
    assert "Ruled out: A caller may pass too few (high" in render(result).replace("\\", "")
    assert "prices has one more." in render(result)


async def test_a_verdict_may_move_a_finding_to_unchanged_code(shop, model, review):
    moved = verdicts(path="till.py", quote="cart.total(-5)", severity="medium")
    model.otherwise = reviewer(SUSPECT, then=moved)
    (found,) = (await review())["findings"]
    assert (found["path"], found["line"], found["severity"]) == ("till.py", 3, "medium")
    assert (found["suggestion"], found["in_diff"]) == (None, False)


@pytest.mark.parametrize(
    ("then", "why"),
    [
        (lambda _: "Fine.", "no verdict"),
        (lambda _: '{"findings": []}', "no verdict"),
        (verdicts("unsure", "It depends on the data."), "depends on the data"),
        (lambda _: Response(400, {"error": {"message": "no"}}), "call failed"),
        (lambda _: Response(400, {"error": "m does not support tools"}), "no tool calls"),
        (lambda _: calls(read_file={"path": "shop/cart.py"}), "call failed"),
    ],
    ids=["prose", "another form", "unsure", "refused", "no tools", "never stops"],
)
async def test_what_cannot_be_verified_stays_and_is_marked(cart, model, review, then, why):
    model.otherwise = reviewer(SUSPECT, then=then)
    result = await review()
    (found,) = result["findings"]
    assert (found["verified"], why in found["evidence"]) == (False, True)
    assert result["headline"].endswith("4 changed lines: 1 finding (1 high; 1 not verified).")
    assert "Not verified: " in render(result)
    assert len(model.requests) <= 7


async def test_look_ups_stop_at_the_budget(cart, model, review):
    model.otherwise = reviewer(SUSPECT, then=lambda _: calls(read_file={"path": "shop/cart.py"}))
    result = await review(budget=3000)
    assert result["findings"][0]["evidence"] == "The token budget ran out."
    assert result["usage"]["input_tokens"] + result["usage"]["output_tokens"] <= 3000


async def test_a_small_window_still_has_room_to_look(shop, model, review, ctx):
    ctx.model.window = 4096
    model.otherwise = after_looking(("read_file", {"path": "shop/cart.py"}))
    assert (await review())["findings"][0]["verified"]
    assert "class Cart" in model.tool_results[0]


async def test_a_verdict_is_kept_only_while_its_look_ups_hold(shop, model, review):
    search = ("search_code", {"pattern": "cart.total("})
    model.otherwise = after_looking(search, then=verdicts("rejected"))
    await review()
    assert (await review())["usage"]["calls"] == 0
    shop.git("switch", "-q", "main")
    shop.commit({"web.py": "cart.total(0)\n"})
    shop.git("rebase", "-q", "main", "work")
    model.requests.clear()
    model.otherwise = after_looking(search)
    assert (await review())["findings"][0]["verified"]
    assert all(map(is_second_pass, model.bodies))


async def test_a_missing_verdict_is_asked_for_again(cart, model, review):
    model.will(json.dumps([SUSPECT]), "Hm.", verdicts())
    assert not (await review())["findings"][0]["verified"]
    assert (await review())["findings"][0]["verified"]
    assert model.bodies[0]["response_format"]["type"] == "json_schema"
