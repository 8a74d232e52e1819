import json

import pytest

from skills.errors import SkillError
from tests.support.http import Request, Response

pytestmark = pytest.mark.anyio
HUNK = "@@ -1,7 +1,8 @@\n one\n two\n three\n four\n-gone\n five\n+six\n+seven"


@pytest.fixture
def number(github, hosted):
    return github.open_pull(hosted, "topic")


async def test_threads(github, hosted, number, call):
    done = github.add_thread(hosted, number, "Typo")
    hosted.resolved[done] = "reviewer"
    lines = {"start_line": 6, "original_start_line": 6, "diff_hunk": HUNK}
    ranged = github.add_thread(hosted, number, "Both lines", line=7, **lines)
    github.add_thread(hosted, number, "Why?", login="me", in_reply_to_id=ranged)
    then = {"original_line": 7, "original_commit_id": "abc", "diff_hunk": HUNK}
    github.add_thread(hosted, number, "Old", line=None, **then)
    github.add_thread(hosted, number, "Rename it", line=None, subject_type="file")
    github.add_thread(hosted, number, "Oops", ".env", diff_hunk="@@ -0,0 +1 @@\n+KEY=hunter2")
    first, old, whole, secret, last = (await call("get_pull_request"))["threads"]
    assert [post["author"] for post in first.pop("comments")] == ["reviewer", "me"]
    assert first == {
        "id": ranged, "path": "a.py", "start_line": 6, "line": 7, "outdated": False,
        "resolved": False, "code": " three\n four\n-gone\n five\n+six\n+seven",
    }  # fmt: skip
    assert (old["outdated"], old["line"], old["commit"]) == (True, 7, "abc")
    assert old["code"].endswith("+seven")
    assert (whole["outdated"], "line" in whole) == (False, False)
    assert secret["code"] == "+KEY=[masked:env-file]"
    assert (last["id"], last["resolved"]) == (done, True)


async def test_resolved_is_not_guessed(github, hosted, number, call, runtime):
    github.add_thread(hosted, number, "Typo")
    github.forbidden.add("reviewThreads")
    anonymous = runtime.remote("", "acme/widgets", "topic")
    for pull, why in [
        (await call("get_pull_request"), "not accessible"),
        (await runtime.registry.call(anonymous, "get_pull_request", {}), "only to a token"),
    ]:
        assert (pull["threads"][0]["resolved"], why in pull["not_known"]) == (None, True)


async def test_a_long_discussion_is_fetched_once(github, hosted, number, call, premerge):
    ids = [github.add_thread(hosted, number, "Words. " * 30) for _ in range(130)]
    hosted.resolved[ids[-1]] = "reviewer"
    pages = [await call("get_pull_request", pull_number=number)]
    github.requests.clear()
    newest = github.add_thread(hosted, number, "Meanwhile")
    asked = json.dumps({"pull_number": number, "page": 2})
    pages.append(json.loads(premerge("call", "get_pull_request", asked).stdout))
    while page := pages[-1]["next_page"]:
        pages.append(await call("get_pull_request", pull_number=number, page=page))
    threads = [thread for page in pages for thread in page["threads"]]
    assert ([thread["id"] for thread in threads], threads[-1]["resolved"]) == (ids, True)
    assert github.requests == []
    assert (await call("get_pull_request"))["total_threads"] == len([*ids, newest])


async def test_a_reply_goes_to_its_thread(github, hosted, number, call):
    first = github.add_thread(hosted, number, "Typo")
    later = github.add_thread(hosted, number, "Indeed", in_reply_to_id=first)
    assert (await call("comment_on_issue", body="Done", reply_to=later, resolve=True))["resolved"]
    reply = hosted.pulls[number]["comments"][-1]
    assert (reply["body"], reply["in_reply_to_id"], hosted.resolved) == (
        "Done",
        first,
        {first: "me"},
    )
    for wrong, message in [({"reply_to": 5}, "no review thread 5"), ({"resolve": True}, "needs")]:
        with pytest.raises(SkillError, match=message):
            await call("comment_on_issue", body="Done", **wrong)
    assert (len(hosted.pulls[number]["comments"]), hosted.comments[number]) == (3, [])


async def test_a_reply_that_was_posted_is_no_failure(github, hosted, number, call):
    first = github.add_thread(hosted, number, "Typo")
    github.forbidden.add("resolveReviewThread")
    posted = await call("comment_on_issue", body="Done", reply_to=first, resolve=True)
    assert (posted["resolved"], "reply is posted" in posted["note"]) == (False, True)


@pytest.mark.peer
def test_the_graphql_check_catches_faults():
    from tests.support.github_graphql import graphql_faults

    for query, answer in [("{ viewer { logn } }", {"logn": "a"}), ("{ viewer { login } }", {})]:
        sent = Request("POST", "", {}, None, json.dumps({"query": query, "variables": {}}).encode())
        assert graphql_faults(sent, Response(200, {"data": {"viewer": answer}}))
