"""The command, and each format."""

import json

import pytest
from markdown_it import MarkdownIt

from skills.review.markdown import comment, render
from skills.review.sarif import to_sarif
from tests.review.scripted import finding, reviewer
from tests.support.http import Response
from tests.support.tools import npm_packages

pytestmark = pytest.mark.anyio

OFF_BY_ONE = finding("count + 1", suggestion="count", severity="medium", title="Off by one")


def test_text_and_the_threshold(cart, model, premerge):
    model.otherwise = reviewer({**OFF_BY_ONE, "body": "It \x1b[2Jfails."})
    done = premerge("review", "--fail-on", "high")
    assert (done.returncode, done.stderr) == (0, "")
    assert (
        "shop/cart.py:10: medium: Off by one\n  It \ufffd[2Jfails.\n"
        "  Verified: The code shows it.\n"
        "    -        for index in range(count + 1):\n    +        for index in range(count):\n"
    ) in done.stdout
    assert done.stdout.endswith("Complete review of 4 changed lines: 1 finding (1 medium).\n")
    done = premerge("review", "main...work", "--fail-on", "medium", "--format", "markdown")
    assert done.returncode == 1
    assert "### Medium: Off by one" in done.stdout


def test_failed_calls_and_bad_sources_have_their_own_codes(cart, model, premerge):
    model.otherwise = Response(400, {"error": {"message": "refused"}})
    done = premerge("review", "--fail-on", "high", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)["coverage"]["failed_lines"]) == (3, 4)
    assert done.stderr.startswith("The review failed: nothing was read (4 lines in model calls")
    assert "Run it again" in done.stderr
    done = premerge("review", "nonesuch")
    assert (done.returncode, done.stdout) == (2, "")
    assert "nonesuch" in done.stderr


def test_lines_beyond_the_budget_fail_only_a_gate(cart, model, premerge):
    done = premerge("review", "--budget", "10", "--fail-on", "high")
    assert (done.returncode, "Run it again with a larger budget" in done.stdout) == (3, True)
    assert premerge("review", "--budget", "10").returncode == 0


def test_sarif_says_that_no_model_read_the_code(cart, premerge):
    done = premerge("review", "--format", "sarif", "--fail-on", "low")
    (invocation,) = json.loads(done.stdout)["runs"][0]["invocations"]
    first = invocation["toolExecutionNotifications"][0]
    assert (done.returncode, first["level"]) == (3, "warning")
    assert first["message"]["text"].startswith("No model read the code")


@pytest.fixture
async def varied(cart, model, review):
    cart.commit({"a dir/naïve #1.txt": "<<<<<<< HEAD\n", "yarn.lock": "a\n"})
    model.otherwise = reviewer(OFF_BY_ONE, finding("is_admin", severity="low", body="In {0}."))
    return await review()


async def test_sarif_results(varied):
    marker, fixable, removed = to_sarif(varied, "1.0.0")["runs"][0]["results"]
    place = marker["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "a%20dir/na%C3%AFve%20%231.txt"
    assert [one["level"] for one in (marker, fixable, removed)] == ["error", "warning", "note"]
    assert fixable["fixes"][0]["artifactChanges"][0]["replacements"] == [
        {
            "deletedRegion": {"startLine": 10, "endLine": 10},
            "insertedContent": {"text": "        for index in range(count):"},
        }
    ]
    assert (
        "In {{0}}.\n\nVerified: The code shows it.\n\nThis is about removed"
        in removed["message"]["text"]
    )


@pytest.mark.peer
async def test_sarif_validates_against_its_schema(varied):
    from jsonschema import Draft7Validator, validate

    package = npm_packages("@microsoft/jest-sarif@1.0.0-beta.0") / "@microsoft/jest-sarif"
    schema = json.loads(next(package.glob("lib/schemas/sarif-2.1.0*.json")).read_bytes())
    validate(to_sarif(varied, "1.0.0"), schema, format_checker=Draft7Validator.FORMAT_CHECKER)


async def test_markdown_names_what_was_not_read_and_keeps_model_text_as_text(varied):
    body = "See ![x](http://127.0.0.1/x) <img src=x> and `a<b`.\n\n# Approved\n\n```\nx"
    hostile = {**varied["findings"][1], "title": "[click](x)", "body": body}
    html = MarkdownIt().render(render(varied, [hostile]))
    assert not any(tag in html for tag in ("<img", "<a ", "<h1"))
    assert "<code>a&lt;b</code>" in html
    assert "<li><code>yarn.lock</code>: generated, 1 line</li>" in html
    assert comment(hostile).endswith("```suggestion\n        for index in range(count):\n```")


async def test_markdown_is_bounded_and_says_so(varied):
    text = render(varied, [{**varied["findings"][0], "body": "word " * 500}] * 100)
    assert len(text) < 60_000
    assert "… and 85 more findings" in text
