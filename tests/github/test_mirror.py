import asyncio
import base64
import shutil

import pytest

from skills.errors import SkillError
from skills.github import mirror
from tests.support.repos import GitRepo

pytestmark = pytest.mark.anyio


@pytest.fixture
def hosted(github, repo):
    repo.commit({"a.txt": "one\n"})
    repo.git("tag", "-a", "v1", "-m", "One")
    repo.branch("feature")
    repo.commit({"a.txt": "two\n"})
    return github.add_repo("acme/widgets", repo, readers={"member"})


@pytest.fixture
def member(github, hosted, runtime):
    return runtime.remote(github.add_user("member"))


async def content(ctx, ref="main"):
    return (await (await ctx.repo("acme/widgets")).git("show", f"{ref}:a.txt")).text


async def test_many_callers_share_one_fetch_and_a_push_is_seen_at_once(github, hosted, member):
    assert await asyncio.gather(*(content(member) for _ in range(10))) == ["one"] * 10
    assert (await content(member, "v1"), github.fetches) == ("one", 1)
    hosted.git.git("branch", "-f", "main", "feature")
    hosted.git.git("branch", "-D", "feature")
    assert await content(member) == "two"
    with pytest.raises(SkillError):
        await content(member, "feature")


async def test_access_is_checked_even_when_cached(github, hosted, member):
    await content(member)
    hosted.readers.clear()
    with pytest.raises(SkillError, match="cannot see it"):
        await content(member)


async def test_seeing_a_repository_is_not_enough_to_read_its_code(github, member, monkeypatch):
    await content(member)
    may_read = github.may_read
    monkeypatch.setattr(
        github,
        "may_read",
        lambda repo, request: ".git/" not in request.path and may_read(repo, request),
    )
    with pytest.raises(SkillError, match="Contents permission"):
        await content(member)


async def test_the_token_is_neither_on_disk_nor_in_a_command_line(
    member, home, monkeypatch, tmp_path
):
    monkeypatch.setenv("GIT_TRACE", str(home / "trace"))
    await content(member)
    token = member.github.token
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"git fetch" in stored
    assert token.encode() not in stored
    assert base64.b64encode(f"x-access-token:{token}".encode()) not in stored


async def test_pull_requests_come_by_their_ref(github, hosted, member):
    github.add_pull(hosted, 3, "feature")
    hosted.git.git("branch", "-D", "feature")
    repo = await member.mirror("acme/widgets", pull=3)
    assert (await repo.git("show", "refs/pull/3/head:a.txt")).text == "two"
    with pytest.raises(SkillError, match="no pull request 4"):
        await member.mirror("acme/widgets", pull=4)


async def test_other_pull_requests_refs_are_never_sent(github, hosted, member, monkeypatch):
    for number in (3, 4):
        github.add_pull(hosted, number, "feature")
    sent, serve = [], github.serve_git
    monkeypatch.setattr(github, "serve_git", lambda asked: sent.append(serve(asked)) or sent[-1])
    for _ in range(2):
        await member.mirror("acme/widgets", pull=3)
    listed = b"".join(response.body for response in sent)
    assert b"refs/pull/3/" in listed and b"refs/pull/4/" not in listed
    assert github.fetches == 1


def ruin_packs(path):
    for pack in path.glob("objects/pack/*.pack"):
        pack.chmod(0o600)
        pack.write_bytes(pack.read_bytes()[:40])


@pytest.mark.parametrize(
    "damage",
    [
        ruin_packs,
        lambda path: shutil.rmtree(path / "objects"),
        lambda path: (path / "HEAD").write_text("rubbish"),
        lambda path: (path / "config").write_text("[rubbish"),
        lambda path: (path / "HEAD").rename(path / "HEAD.lock"),
    ],
)
async def test_a_damaged_mirror_is_made_again(member, damage):
    damage((await member.repo("acme/widgets")).path)
    assert await content(member) == "one"


async def test_old_mirrors_make_room(github, repo, member, monkeypatch):
    github.add_repo("acme/second", repo)
    first = await member.repo("acme/widgets")
    monkeypatch.setattr(mirror, "MAX_BYTES", (1 << 20) + 100)
    monkeypatch.setattr(mirror, "IN_USE_SECONDS", 0)
    second = await member.repo("acme/second")
    assert (first.path.exists(), second.path.exists()) == (False, True)


async def test_a_name_that_passes_to_another_repository_brings_none_of_its_code(
    github, hosted, member, runtime, tmp_path
):
    secret = hosted.git.git("rev-parse", "feature")
    assert await content(member, secret) == "two"
    github.rename("acme/widgets", "acme/private")
    github.old_names.clear()
    public = GitRepo.init(tmp_path / "public")
    public.commit({"a.txt": "public\n"})
    github.add_repo("acme/widgets", public)
    with pytest.raises(SkillError):
        await content(runtime.remote(github.add_user("stranger")), secret)


async def test_a_branch_name_may_hold_a_unicode_line_separator(hosted, member):
    hosted.git.git("branch", "a\u2028b", "feature")
    assert await content(member, "a\u2028b") == "two"
