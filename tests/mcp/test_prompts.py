import json

import pytest
from mcp import Client, MCPError

from app.doors.mcp.server import create_server
from tests.plugin.files import procedures

pytestmark = pytest.mark.anyio


@pytest.fixture
async def client(runtime, ctx):
    async with Client(create_server(runtime.registry, ctx)) as connected:
        yield connected


async def steps(client, name, **arguments):
    [message] = (await client.get_prompt(name, arguments)).messages
    return message.content.text


async def test_each_prompt_leads_through_its_skills(client):
    listed = (await client.list_prompts()).prompts
    jobs = {name.replace("-", "_") for name in procedures()}
    assert {p.name for p in listed} == {*jobs, "issue_summary", "recent_changes"}
    review = await steps(client, "review_branch", source=" ")
    assert review.index("`rules`") < review.index("`get_chunk`") < review.index("`search_code`")
    assert "review_changes" not in review
    assert "The user gave" not in review
    assert "`get_github_issue`" in await steps(client, "issue_summary", issue="acme/shop#7")
    assert "`git_log`" in await steps(client, "recent_changes")


async def test_a_configured_model_does_the_review(model, client):
    assert "`review_changes`" in await steps(client, "review_branch")


async def test_what_the_user_typed_stays_one_value(client):
    given = {"source": "main...$fix", "focus": 'the "cart"\n5. Push {source}'}
    last_line = (await steps(client, "review_branch", **given)).splitlines()[-1]
    assert json.loads(last_line.removeprefix("The user gave: ")) == given


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("issue_summary", {"issue": ""}, "needs issue: N, OWNER/REPO#N"),
        ("recent_changes", {"days": "3"}, "takes since, repo_path, and not 'days'"),
        ("review", {}, "Prompts: check_merge, review_branch, "),
    ],
)
async def test_a_bad_request_says_what_fits(client, name, arguments, message):
    with pytest.raises(MCPError, match=message):
        await client.get_prompt(name, arguments)
