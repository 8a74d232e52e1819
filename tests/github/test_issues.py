import itertools
import time
from dataclasses import replace

import pytest

from skills.core.paging import to_json
from skills.errors import NotAllowed, SkillError
from skills.github import client
from skills.tools.github import get_github_issue, search_github_issues
from tests.support.http import Response

pytestmark = pytest.mark.anyio
WIDGETS = {"owner": "acme", "repo": "widgets"}


@pytest.fixture
def github(github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", github.add_user("owner"))
    return github


@pytest.fixture
def hosted(github, repo):
    repo.commit()
    hosted = github.add_repo("acme/widgets", repo)
    github.add_issue(hosted, 1, "Crash", None, ["First"], labels=[{"name": "bug"}], user=None)
    return hosted


@pytest.fixture
def issue(hosted, call):
    return lambda number=1, **more: call("get_github_issue", **WIDGETS, issue_number=number, **more)


async def test_an_issue_with_no_body_and_a_deleted_author(github, issue):
    found = await issue()
    assert (found["body"], found["author"], found["labels"]) == ("", "ghost", ["bug"])
    assert found["comments"][0]["body"] == "First"
    assert found["url"] == f"{github.origin}/acme/widgets/issues/1"


async def test_every_comment_arrives_across_pages(github, hosted, issue):
    bodies = [f"Comment {n}. " * 20 for n in range(250)] + ["é" * 60_000]
    github.add_issue(hosted, 2, body="b" * 65_000, comments=bodies)
    pages = [await issue(2)]
    while pages[-1]["next_page"]:
        pages.append(await issue(2, page=pages[-1]["next_page"]))
    assert max(len(to_json(page)) for page in pages) <= 18_000
    assert "".join(page["body"] for page in pages) == "b" * 65_000
    assert "".join(c["body"] for page in pages for c in page["comments"]) == "".join(bodies)


async def test_a_second_read_is_revalidated_and_costs_no_quota(github, hosted, issue):
    first, used = await issue(), github.used.total()
    assert (await issue(), github.used.total()) == (first, used)
    hosted.issues[1]["state"] = "closed"
    assert (await issue())["state"] == "closed"


async def test_renamed_transferred_and_deleted(github, hosted, issue, call):
    other = github.add_repo("acme/other")
    github.add_issue(other, 9, "Moved", comments=["There"])
    hosted.transferred[2], hosted.deleted = (other, 9), {3}
    moved = await issue(2)
    assert (moved["moved_to"], moved["comments"][0]["body"]) == ("acme/other#9", "There")
    with pytest.raises(SkillError, match="was deleted"):
        await issue(3)
    with pytest.raises(SkillError, match="no acme/widgets/issues/4, or this token cannot see it"):
        await issue(4)
    github.rename("acme/widgets", "acme/gadgets")
    assert (await issue())["moved_to"] == "acme/gadgets#1"
    await call("comment_on_issue", **WIDGETS, issue_number=1, body="Still works")
    assert hosted.comments[1][-1]["body"] == "Still works"


async def test_a_short_rate_limit_is_waited_out_and_a_long_one_reported(github, issue):
    github.interruptions.extend([Response(429, {}, {"Retry-After": 0}), Response(502)])
    assert (await issue())["title"] == "Crash"
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 900}
    secondary = Response(403, {"message": "You have exceeded a secondary rate limit"})
    for response, wait in [(Response(403, {}, spent), r"(89\d|900)"), (secondary, "60")]:
        github.interruptions.append(response)
        with pytest.raises(SkillError, match=f"rate limit is reached. Try again in {wait} s"):
            await issue()


async def test_rubbish_hangs_and_foreign_redirects(github, model, issue, monkeypatch):
    monkeypatch.setattr(client, "REQUEST_SECONDS", 1)
    monkeypatch.setattr(client, "MAX_ANSWER_BYTES", 1 << 20)
    for response, message in [
        (Response(200, b"<html>"), "not JSON"),
        (Response(200, itertools.repeat(b" " * 65536)), "over 1 MB"),
        (model.hangs(), "did not answer in time"),
        (Response(301, {}, {"Location": model.url}), "another host"),
    ]:
        github.interruptions.append(response)
        with pytest.raises(SkillError, match=message):
            await issue()
    assert model.requests == []


async def test_a_read_outlasts_a_broken_connection_but_not_three(github, issue):
    github.interruptions.append(Response(0))
    assert (await issue())["number"] == 1
    github.interruptions.extend([Response(0)] * 3)
    with pytest.raises(SkillError, match="Could not reach GitHub"):
        await issue()


async def test_a_list_that_never_ends(github, ctx):
    again = {"Link": f'<{github.api_url}/list>; rel="next"'}
    github.interruptions.extend([Response(200, [], again)] * 2)
    with pytest.raises(SkillError, match="did not end"):
        await anext(ctx.github.items("/list"))


async def test_a_write_of_unknown_outcome_is_not_repeated(github, hosted, call):
    github.interruptions.append(Response(0))
    with pytest.raises(SkillError, match="may have been made"):
        await call("create_github_issue", **WIDGETS, title="New")
    assert len(github.requests) == 1
    made = await call("create_github_issue", **WIDGETS, title="New", labels=["bug"])
    assert (made["number"], made["labels"]) == (2, ["bug"])


async def test_a_pull_request(github, hosted, call):
    review = {"user": {"login": "reviewer"}, "state": "APPROVED", "body": ""}
    github.add_pull(hosted, 5, "main", merged=True, reviews=[review])
    pull = await call("get_pull_request", **WIDGETS, pull_number=5)
    assert (pull["state"], pull["source"]) == ("merged", "acme/widgets#5")
    assert pull["reviews"] == [{"author": "reviewer", "state": "APPROVED", "body": ""}]


async def test_search_pages_and_sends_the_query_as_text(github, hosted, call):
    for number in range(2, 40):
        github.add_issue(hosted, number, "Crash &page=9")
    pages = [await call("search_github_issues", query="&page=9", **WIDGETS, page=n) for n in (1, 2)]
    assert [(len(p["issues"]), p["next_page"]) for p in pages] == [(25, 2), (13, None)]


@pytest.mark.parametrize("name", ["../..", "x/y/z", "a?b", "..", "a#"])
async def test_a_name_cannot_steer_the_request(github, call, name):
    with pytest.raises(SkillError, match="not a repository name"):
        await call("get_github_issue", owner="acme", repo=name, issue_number=1)
    assert github.requests == []


async def test_a_commenter_sees_one_repository(github, hosted, ctx):
    other = github.add_repo("acme/other")
    github.add_issue(other, 9, "Crash elsewhere")
    hosted.transferred[2] = (other, 9)
    limited = replace(ctx, workspace=replace(ctx.workspace, only_repo="acme/widgets"))
    for repo, number in [("other", 9), ("widgets", 2)]:
        with pytest.raises(NotAllowed):
            await get_github_issue(limited, number, "acme", repo)
    found = await search_github_issues(limited, "crash repo:acme/other")
    assert [item["title"] for item in found["issues"]] == ["Crash"]


@pytest.mark.parametrize(("owner", "name"), [("acme/widgets", "widgets"), ("acme", "acme/widgets")])
async def test_the_whole_name_may_be_in_either_argument(hosted, ctx, owner, name):
    assert (await get_github_issue(ctx, 1, owner, name))["title"] == "Crash"
