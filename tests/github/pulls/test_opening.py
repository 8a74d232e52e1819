import pytest

from skills.errors import NotAllowed, SkillError
from skills.github.client import GitHubError
from skills.registry import Effect
from tests.support.http import Response

pytestmark = pytest.mark.anyio
TEMPLATE = "## Why\n\n## Checklist\n- [ ] Tests\n"
TOKEN = "ghp_" + "a1B2" * 9


def writes(github):
    return [r for r in github.requests if r.method != "GET" and r.path.startswith("/api/")]


async def test_opened_then_updated(github, hosted, call):
    opened = await call("save_pull_request", title="Double x", body="First", draft=True)
    assert opened == {
        "action": "opened", "number": 1, "url": f"{github.origin}/acme/widgets/pull/1",
        "repository": "acme/widgets", "base": "main", "head": "acme:topic", "title": "Double x",
        "draft": True,
    }  # fmt: skip
    updated = await call("save_pull_request", body="Second", draft=False)
    assert (updated["number"], updated["previous_body"], updated["draft"]) == (1, "First", False)
    assert (hosted.issues[1]["title"], hosted.issues[1]["body"]) == ("Double x", "Second")
    assert hosted.pulls[1]["draft"] is False
    await call("save_pull_request", draft=True)
    assert (list(hosted.pulls), hosted.pulls[1]["draft"]) == ([1], True)


@pytest.mark.parametrize(
    "path", [".github/PULL_REQUEST_TEMPLATE.md", "docs/PULL_REQUEST_TEMPLATE/bug.md"]
)
async def test_the_template_of_the_base_is_in_view(github, hosted, repo, call, runtime, path):
    repo.git("switch", "-q", "main")
    repo.commit({path: TEMPLATE})
    repo.git("push", "-q", "origin", "main")
    repo.git("switch", "-q", "topic")
    assert runtime.registry.get("save_pull_request").bind({}).effect is Effect.READ
    look = await call("save_pull_request")
    assert (look["number"], look["templates"]) == (None, {path: TEMPLATE})
    assert ["Double x" in line for line in look["commits"]] == [True]
    with pytest.raises(SkillError, match=r"(?s)fills in its template.*## Checklist"):
        await call("save_pull_request", title="Double x")
    assert writes(github) == []
    opened = await call("save_pull_request", title="Double x", body="Just this.")
    assert (opened["templates"], len(opened["notes"])) == ({path: TEMPLATE}, 1)


async def test_what_is_not_pushed_is_said(github, hosted, repo, call):
    repo.commit({"b.py": ""})
    assert "git_push sends" in (await call("save_pull_request", title="T"))["notes"][0]
    repo.branch("local")
    with pytest.raises(SkillError, match="acme:local is not on GitHub yet"):
        await call("save_pull_request", title="T")
    repo.git("switch", "-q", "main")
    with pytest.raises(SkillError, match="main is the base itself"):
        await call("save_pull_request", title="T")
    assert len(writes(github)) == 1


async def test_the_base_is_the_branch_that_it_follows(hosted, repo, call):
    repo.git("push", "-q", "origin", "main:release/2")
    repo.git("switch", "-q", "-c", "backport", "origin/release/2")
    repo.commit({"b.py": ""})
    repo.git("push", "-q", "origin", "backport")
    assert (await call("save_pull_request", title="T"))["base"] == "release/2"
    await call("save_pull_request", base="origin/main")
    assert hosted.pulls[1]["base"]["ref"] == "main"


@pytest.mark.parametrize("account", ["me", "our-team"])
async def test_from_a_fork(github, hosted, repo, call, account):
    repo.git("remote", "rename", "origin", "upstream")
    github.host(f"{account}/gadgets", repo, parent=hosted)
    repo.git("branch", "-u", "origin/topic")
    opened = await call("save_pull_request", title="T")
    assert (opened["repository"], opened["head"]) == ("acme/widgets", f"{account}:topic")
    assert writes(github)[-1].json["maintainer_can_modify"] is (account == "me")


async def test_a_forks_branch_as_gh_checks_it_out(github, hosted, repo, call):
    fork = github.host("them/widgets", repo, "them", hosted)
    repo.git("remote", "remove", "them")
    number = github.open_pull(hosted, "topic", fork)
    repo.branch("their-topic")
    repo.git("config", "branch.their-topic.remote", f"{github.origin}/them/widgets.git")
    for followed in ("refs/heads/topic", f"refs/pull/{number}/head"):
        repo.git("config", "branch.their-topic.merge", followed)
        saved = await call("save_pull_request", title=followed)
        assert (saved["action"], saved["head"], saved["title"]) == (
            "updated",
            "them:topic",
            followed,
        )


async def test_a_lone_fork_must_say_where(github, hosted, repo, call):
    repo.git("remote", "remove", "origin")
    github.host("me/widgets", repo, parent=hosted)
    with pytest.raises(SkillError, match="base=acme:main or base=me:main"):
        await call("save_pull_request", title="T")
    assert (await call("save_pull_request", title="T", base="acme:main"))["number"] == 1
    assert (await call("save_pull_request", title="New"))["action"] == "updated"
    assert (await call("get_pull_request"))["source"] == "acme/widgets#1"


async def test_a_renamed_repository(github, hosted, call):
    github.rename("acme/widgets", "corp/gadgets")
    assert (await call("save_pull_request", title="T"))["head"] == "corp:topic"
    assert (await call("save_pull_request", title="New"))["action"] == "updated"


async def test_the_confirmation_shows_all_and_notices_an_edit(github, hosted, ctx, runtime):
    call = runtime.registry.get("save_pull_request").bind({"title": "<b>T", "body": "Mine"})
    shown = await call.preview(ctx)
    assert "`acme/widgets`, from `acme:topic` into `main`" in shown.message
    assert "`<b>T`" in shown.message
    number = github.open_pull(hosted, "topic")
    before = await call.preview(ctx)
    hosted.issues[number]["body"] = "A maintainer's edit"
    assert (await call.preview(ctx)).state != before.state
    assert writes(github) == []


async def test_no_secret_is_posted_and_no_mask_replaces_one(github, hosted, call):
    opened = await call("save_pull_request", title=f"Use {TOKEN}", body=TOKEN)
    await call("comment_on_issue", body=TOKEN)
    await call("create_github_issue", title="Leak", body=TOKEN)
    assert "github-token" in opened["masked"]
    assert [TOKEN.encode() in request.body for request in writes(github)] == [False] * 3
    hosted.issues[1]["body"] = TOKEN
    with pytest.raises(NotAllowed):
        await call("save_pull_request", body=(await call("get_pull_request"))["body"] + " More.")
    with pytest.raises(NotAllowed):
        await call("comment_on_issue", body=f"```suggestion\nkey = '{TOKEN}'\n```")


async def test_too_quickly_is_a_rate_limit(github, ctx):
    said = {"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}
    limited = {"errors": [{"type": "RATE_LIMITED", "message": "Slow down"}]}
    github.interruptions.extend([Response(422, said), Response(200, limited)])
    for asking in (ctx.github.send("POST", "/repos/a/b/pulls", {}), ctx.github.graphql("{ a }")):
        with pytest.raises(GitHubError, match="rate limit") as caught:
            await asking
        assert caught.value.retry_after == 60
