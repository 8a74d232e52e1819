"""The repository, the pull request and the token, where the caller gives none."""

import os
from dataclasses import replace

import pytest

from skills.errors import SkillError
from skills.github.client import GitHub
from skills.github.remotes import home_slug, slug_in

pytestmark = pytest.mark.anyio


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Put a script on PATH."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return install


async def test_remote_urls_as_people_have_them(ctx, program):
    program("ssh", '[ "$2" = work ] && echo "hostname github.com" || echo "hostname $2"')
    dotcom = replace(ctx.github, web_url="https://github.com")
    for url in [
        "https://github.com/acme/my.lib",
        "https://github.com/acme/my.lib.git/",
        "https://me:pass@GitHub.com/acme/my.lib.git",
        "git@github.com:acme/my.lib.git",
        "ssh://git@ssh.github.com:443/acme/my.lib.git",
        "work:acme/my.lib",
    ]:
        assert await slug_in(dotcom, url) == "acme/my.lib", url
    for url in ["git@other.invalid:a/b.git", "https://github.com.invalid/a/b", "../a/b", "/a/b"]:
        assert await slug_in(dotcom, url) is None, url


async def test_which_remote_is_home(github, ctx, repo):
    async def home():
        return await home_slug(ctx.github, ctx.local_repo())

    with pytest.raises(SkillError, match="no remote on 127"):
        await home()
    repo.git("config", f"url.{github.origin}/.insteadOf", "/short/")
    repo.git("remote", "add", "origin", "/short/me/widgets")
    assert await home() == "me/widgets"
    repo.git("remote", "add", "upstream", f"{github.origin}/acme/widgets")
    assert await home() == "acme/widgets"
    repo.git("config", "remote.origin.gh-resolved", "base")
    assert await home() == "me/widgets"


async def test_an_issue_by_its_number_alone(github, hosted, call):
    github.add_issue(hosted, 12, "Crash")
    github.add_issue(github.add_repo("acme/other"), 1, "Crash elsewhere")
    for where in [{}, {"repo": "widgets"}, {"repo": "acme/widgets"}, {"owner": "ACME"}]:
        assert (await call("get_github_issue", issue_number=12, **where))["title"] == "Crash"
    with pytest.raises(SkillError, match="Give both"):
        await call("get_github_issue", issue_number=12, repo="other")
    assert (await call("search_github_issues", query="crash"))["total"] == 1
    assert (await call("search_github_issues", query="crash", repo="*"))["total"] == 2


async def test_the_pull_request_of_the_branch(github, hosted, repo, call):
    with pytest.raises(SkillError, match="no pull request from acme:topic"):
        await call("get_pull_request")
    first = github.open_pull(hosted, "topic")
    second = github.open_pull(hosted, "topic")
    with pytest.raises(SkillError, match="several open pull requests"):
        await call("get_pull_request")
    hosted.issues[second]["state"] = "closed"
    assert (await call("get_pull_request"))["number"] == first
    hosted.issues[first]["state"] = "closed"
    with pytest.raises(SkillError, match="no open pull request"):
        await call("comment_on_issue", body="For which one?")
    repo.branch("pr-2")
    repo.git("config", "branch.pr-2.remote", "origin")
    repo.git("config", "branch.pr-2.merge", f"refs/pull/{second}/head")
    assert (await call("get_pull_request"))["number"] == second
    repo.git("switch", "-q", "--detach")
    with pytest.raises(SkillError, match="detached"):
        await call("get_pull_request")


async def test_a_remote_user_gets_the_pull_request_in_view(github, hosted, runtime):
    number = github.open_pull(hosted, "topic")
    for head in ("topic", f"refs/pull/{number}/head"):
        ctx = runtime.remote(github.add_user("guest"), "acme/widgets", head)
        assert (await runtime.registry.call(ctx, "get_pull_request", {}))["number"] == number
        with pytest.raises(SkillError, match="No branch of acme/other"):
            await runtime.registry.call(ctx, "get_pull_request", {"repo": "acme/other"})


async def test_gh_is_asked_once_for_this_host_and_only_for_the_owner(
    github, hosted, runtime, program, tmp_path
):
    program("gh", f'echo "$@" >> {tmp_path}/asked; echo {github.add_user("from-gh")}')
    owner = replace(runtime.owner().github, token=None)
    assert not (tmp_path / "asked").exists()
    assert [(await owner.get("/user"))["login"] for _ in range(2)] == ["from-gh"] * 2
    host = github.origin.removeprefix("http://")
    assert (tmp_path / "asked").read_text() == f"auth token --hostname {host}\n"
    assert await runtime.remote("").github.credential() is None
    program("gh", "echo no oauth token found >&2; exit 1")
    assert (
        await GitHub(runtime.host, github.api_url, "http://127.0.0.1", None, True).credential()
        is None
    )
