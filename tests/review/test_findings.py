"""From what a model claims to what a review reports."""

import textwrap

import pytest

from tests.review.scripted import finding, reviewer

pytestmark = pytest.mark.anyio

LOOP = "for index in range(count + 1):"


def where(found):
    return found["path"], found["side"], found["line"], found["end_line"]


@pytest.mark.parametrize(
    ("quote", "side", "first", "last"),
    [
        (LOOP, "new", 10, 10),
        ("range(count+1)", "new", 10, 10),
        (f"10 +        {LOOP}", "new", 10, 10),
        (f"+{LOOP}", "new", 10, 10),
        (f"`{LOOP}`", "new", 10, 10),
        (f"```python\n{LOOP}\n```", "new", 10, 10),
        (f"{LOOP}\n  result += prices[index]", "new", 10, 11),
        (f"{LOOP}\n  ...\nreturn result - discount", "new", 10, 12),
        (f"-for index in range(count):\n+{LOOP}", "new", 10, 10),
        ("if not user.is_admin:\n  raise PermissionError(user)", "old", 15, 16),
        ("def clear(self, user):\n  if not user.is_admin:", "old", 15, 15),
        ("for idx in range(count + 1):", "new", 10, 10),
        ("for index in range(count + 1)\n  result += price[index];", "new", 10, 11),
    ],
)
async def test_a_finding_is_placed_by_its_quote(cart, model, review, quote, side, first, last):
    model.otherwise = reviewer(finding(quote, path="wrong.py", line=3))
    (found,) = (await review())["findings"]
    assert where(found) == ("shop/cart.py", side, first, last)
    assert found["in_diff"]


@pytest.mark.parametrize("quote", ["os.system(x)", "", "1"])
async def test_a_quote_that_is_nowhere_is_shown_without_a_line(cart, model, review, quote):
    model.otherwise = reviewer(finding(quote, path="shop/cart.py", line=10, suggestion="pass"))
    result = await review()
    (found,) = result["findings"]
    assert (*where(found), found["in_diff"]) == ("shop/cart.py", "new", None, None, False)
    assert (found["suggestion"], found["body"]) == (None, "It fails.\n\nSuggested: `pass`")
    assert result["headline"].endswith("1 finding (1 high).")


@pytest.mark.parametrize(
    ("path", "quote"),
    [
        ("till.py", "due = cart.total(-5)"),
        ("./till.py", "due = cart.total(-50)"),
        ("shop/tax.py", "due = cart.total(-5)"),
        ("ti\0ll.py", "due = cart.total(-5)"),
        ("../../etc/till.py", "due = cart.total(-5)"),
    ],
)
async def test_a_quote_from_unchanged_code_counts(cart, model, review, path, quote):
    cart.commit({"till.py": "import shop\n\ndue = cart.total(-5)\n"})
    cart.write({"shop/tax.py": "RATE = 1\n"})
    model.otherwise = reviewer(finding(quote, path=path, suggestion="due = cart.total(5)"))
    (found,) = (await review("worktree"))["findings"]
    assert (*where(found), found["in_diff"]) == ("till.py", "new", 3, 3, False)
    assert (found["quote"], found["suggestion"]) == ("due = cart.total(-5)", "due = cart.total(5)")


async def test_a_line_that_only_the_surroundings_show_is_not_in_the_diff(cart, model, review):
    model.otherwise = reviewer(finding("result = 0"))
    (found,) = (await review())["findings"]
    assert (found["line"], found["in_diff"]) == (6, False)


async def test_path_and_line_choose_among_equal_quotes(repo, model, review):
    repo.commit()
    repo.commit(dict.fromkeys(("one.py", "src/two.py"), "a = id(1)\nb = 2\nc = 3\na = id(1)\n"))
    model.otherwise = reviewer(finding("a = id(1)", path="b/src/two.py", line=5))
    assert where((await review())["findings"][0]) == ("src/two.py", "new", 4, 4)


async def test_one_fault_is_one_finding_and_two_on_a_line_are_two(cart, model, review):
    model.otherwise = reviewer(
        finding(LOOP, title="Off by one", severity="low"),
        finding(f"{LOOP}\nresult += prices[index]", title="Off-by-one in the loop", severity="low"),
        finding(LOOP, title="Off by one error"),
        finding(LOOP, title="Quadratic time", severity="medium"),
    )
    result = await review()
    assert [found["title"] for found in result["findings"]] == [
        "Off by one error",
        "Quadratic time",
    ]
    assert result["dropped"]["duplicate"] == 2


FIXED = "        for index in range(count):"


@pytest.mark.parametrize(
    ("quote", "suggestion", "expected"),
    [
        (LOOP, FIXED, FIXED),
        (LOOP, FIXED.strip(), FIXED),
        (LOOP, f"```py\n{FIXED}\n```", FIXED),
        ("range(count + 1)", "range(count)", FIXED),
        ("range(count + 1)", FIXED.strip(), FIXED),
        (f"10 +        {LOOP}", f"10 +{FIXED}", FIXED),
        (LOOP, f"assert discount >= 0\n{FIXED.strip()}\n    result += prices[index]", FIXED),
        (LOOP, f"assert count\n{FIXED}", f"        assert count\n{FIXED}"),
        (LOOP, f"assert count\n{FIXED.strip()}", f"        assert count\n{FIXED}"),
        (
            LOOP,
            f"# ... existing code ...\n        assert discount >= 0\n{FIXED}\n"
            "            result += prices[index]\n# ... existing code ...",
            FIXED,
        ),
        (LOOP, "for index in range(count:", None),
        (LOOP, "Use the right bound here.", None),
        (LOOP, "index = 0", None),  # only Python's own parser sees the stray indent
        (LOOP, "", None),
    ],
)
async def test_a_suggestion_replaces_the_lines_and_parses(
    cart, model, review, quote, suggestion, expected
):
    model.otherwise = reviewer(finding(quote, suggestion=suggestion))
    result = await review()
    (found,) = result["findings"]
    assert (found["suggestion"], found["line"], found["end_line"]) == (expected, 10, 10)
    assert result["dropped"]["suggestions"] == (expected is None)


@pytest.mark.parametrize(
    ("path", "text", "quote", "suggestion", "line"),
    [
        ("a.py", "a = 1\nprint(key)\nb = 2\n", "print(key)", "", 2),
        ("a.py", "f()\nf()\nf()\n", "f()", "g()", 2),
        ("a.c", "int f() {\n  EACH(x) { g(); }\n}\n", "EACH(x) { g(); }", "  each(x) y {}", 2),
        ("a.js", "if (a) {\n  if (b) {\n  }\n}\n", "if (b) {\n  }", "  if (c) {\n  }", 2),
    ],
    ids=["a deletion", "like neighbours", "no certain parser", "its own closing line"],
)
async def test_a_suggestion_is_kept_as_given(
    repo, model, review, path, text, quote, suggestion, line
):
    repo.commit()
    repo.branch("work")
    repo.commit({path: text})
    model.otherwise = reviewer(finding(quote, line=line, suggestion=suggestion))
    (found,) = (one for one in (await review())["findings"] if one["rule"] == "model")
    assert (found["suggestion"], found["line"]) == (suggestion, line)


@pytest.mark.parametrize(
    ("quote", "suggestion"),
    [
        ("if not user.is_admin:", "if user.is_admin:"),
        (f"{LOOP}\nresult += prices[index]", f"{FIXED}\n# ... existing code ...\n    pass"),
        (
            LOOP,
            "count = len(self.items) or 0\nprices = [item.price for item in self.items]\n"
            "assert discount >= 0\nfor index in range(count):",
        ),
    ],
    ids=["for removed lines", "with a gap", "more than it quotes"],
)
async def test_a_fix_that_cannot_replace_its_lines_goes_into_the_body(
    cart, model, review, quote, suggestion
):
    model.otherwise = reviewer(finding(quote, suggestion=suggestion))
    (found,) = (await review())["findings"]
    assert (found["suggestion"], suggestion.strip() in found["body"]) == (None, True)


@pytest.mark.parametrize("mangle", [str.strip, textwrap.dedent])
async def test_lost_indentation_is_restored_where_a_fix_leaves_its_block(
    cart, model, review, mangle
):
    quote = "            result += prices[index]\n        return result - discount"
    fix = "            result += abs(prices[index])\n        return max(result - discount, 0)"
    model.otherwise = reviewer(finding(mangle(quote), suggestion=mangle(fix)))
    assert (await review())["findings"][0]["suggestion"] == fix


async def test_a_file_with_windows_line_ends_gets_its_suggestion(repo, model, review):
    repo.commit({"a.js": "\ufefflet a = 1;\r\nlet b = 2;\r\n"})
    repo.commit({"a.js": "\ufefflet a = 1;\r\nlet b = a / 0;\r\n"})
    model.otherwise = reviewer(finding("let b = a / 0;", suggestion="let b = a / 2;"))
    (found,) = (await review())["findings"]
    assert (found["quote"], found["suggestion"]) == ("let b = a / 0;", "let b = a / 2;")


@pytest.mark.parametrize(("suggestion", "kept"), [("b = f(1)", True), ("b = f(", False)])
async def test_a_diff_file_gets_findings_and_suggestions(model, review, tmp_path, suggestion, kept):
    patch = tmp_path / "change.diff"
    patch.write_text("--- a/a.py\n+++ b/a.py\n@@ -7,2 +7,2 @@\n a = 1\n-b = 2\n+b = f()\n")
    model.otherwise = reviewer(finding("b = f()", suggestion=suggestion))
    (found,) = (await review(str(patch)))["findings"]
    assert (found["line"], found["suggestion"]) == (8, suggestion if kept else None)
    assert (found["verified"], len(model.requests)) == (False, 1)
    assert "no repository" in found["evidence"]


async def test_a_fingerprint_outlasts_new_words_and_shifted_lines(cart, model, review):
    model.otherwise = reviewer(finding(LOOP))
    (before,) = (await review())["findings"]
    cart.commit({"shop/cart.py": "import os\n" + (cart.path / "shop/cart.py").read_text()})
    model.otherwise = reviewer(finding("count + 1", title="Other words"))
    (after,) = (await review())["findings"]
    assert (after["line"], after["fingerprint"]) == (11, before["fingerprint"])


async def test_without_a_model_the_map_finds_what_it_can(repo, call):
    use = "from lib import greet\n\ngreet()\n"
    repo.commit({"lib.py": "def greet():\n    return 1\n", "use.py": use, "a.py": "a = 1\n"})
    repo.commit(
        {
            "lib.py": "X = 2\n",
            "a.py": "a = = 1\n",
            "notes.txt": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n",
            "migrations/002_drop.sql": "DROP TABLE users;\n",
        }
    )
    result = await call("review_changes")
    found = {(one["rule"], one["path"], one["in_diff"]) for one in result["findings"]}
    assert found == {
        ("stale-reference", "use.py", False),
        ("syntax-error", "a.py", True),
        ("conflict-marker", "notes.txt", True),
        ("data-loss", "migrations/002_drop.sql", True),
    }
    assert result["headline"].startswith("No model read the code")
    coverage = result["coverage"]
    assert (coverage["reviewed_lines"], coverage["changed_lines"]) == (0, 11)
    assert sum(entry["lines"] for entry in coverage["skipped"]) == 11
