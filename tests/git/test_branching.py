import pytest

from skills.errors import NotAllowed, SkillError
from tests.git.states import hook, whole_state

pytestmark = pytest.mark.anyio


@pytest.fixture
def diverged(repo):
    """On topic. Both it and main have a commit of their own."""
    repo.commit({"a": "1\n", "b": "1\n", ".gitignore": "*.env\n"}, "Base")
    repo.commit({"b": "main\n"}, "On main")
    repo.branch("topic", "HEAD~1")
    repo.commit({"c": "topic\n"}, "On topic")


async def test_switching_carries_work_along_or_refuses(repo, call, diverged):
    repo.write({"a": "carried"})
    result = await call("git_switch", branch="main")
    assert (result["branch"], result["changed"]) == ("main", ["b", "c"])
    repo.write({"b": "in the way"})
    before = whole_state(repo)
    with pytest.raises(SkillError, match=r"(?s)overwritten.*\tb.*git_commit") as refused:
        await call("git_switch", branch="topic")
    assert whole_state(repo) == before and "stash" not in str(refused.value)
    assert (repo.path / "a").read_text() == "carried"


async def test_switching_spares_an_ignored_file(repo, call, diverged):
    repo.write({"x.env": "template"})
    repo.git("add", "--force", "x.env")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.write({"x.env": "secret"})
    with pytest.raises(SkillError, match=r"x\.env"):
        await call("git_switch", branch="topic")
    with pytest.raises(NotAllowed):
        await call("git_restore", path=".", ref="topic")
    assert (repo.path / "x.env").read_text() == "secret"


async def test_what_a_name_switches_to(repo, call, origin):
    repo.git("push", "-q", "origin", "main:theirs")
    repo.git("tag", "v1")
    await call("git_switch", branch="theirs")
    assert repo.git("rev-parse", "--abbrev-ref", "@{upstream}") == "origin/theirs"
    assert "detached" in (await call("git_switch", branch="v1"))["note"]
    assert (await call("git_switch", branch="fix", create=True, start="origin/main"))[
        "branch"
    ] == "fix"
    await call("git_push")
    assert (await call("git_status"))["upstream"] == "origin/fix"
    for arguments, said in [
        ({"branch": "mian"}, "Did you mean 'main'.*create=true"),
        ({"branch": "main", "create": True}, "exists"),
        ({"branch": "x", "start": "main"}, "create=true"),
        ({"branch": "--orphan"}, "not a valid"),
        ({"branch": "a b", "create": True}, "not a valid"),
    ]:
        with pytest.raises(SkillError, match=said):
            await call("git_switch", **arguments)


async def test_merging_and_rebasing_default_to_the_base(repo, call, preview, diverged):
    assert "On main" in (await preview("git_merge")).message
    merged = await call("git_merge")
    assert (merged["conflicts"], merged["changed"]) == ([], ["b"])
    assert repo.git("log", "-1", "--format=%s") == "Merge branch 'main' into topic"
    assert len((await call("git_undo"))["commits_removed"]) == 2
    repo.commit({"b": "main\n"}, "Already there")
    repo.write({"a": "uncommitted"})
    rebased = await call("git_merge", rebase=True)
    assert (repo.path / "a").read_text() == "uncommitted"
    assert repo.git("log", "--format=%s") == "On topic\nOn main\nBase"
    assert "Already there" in rebased["commits_dropped"][0]
    with pytest.raises(SkillError, match="no merge or rebase"):
        await call("git_merge", action="abort")
    assert "up to date" in (await call("git_merge"))["output"]
    assert (await call("git_undo"))["restored"] == rebased["undo_id"]


async def test_undoing_a_rebase_puts_back_the_branches_stacked_under_it(repo, call, diverged):
    repo.git("config", "rebase.updateRefs", "true")
    repo.branch("top")
    repo.commit({"d": "1"})
    before = repo.git("for-each-ref")
    await call("git_merge", branch="main", rebase=True)
    assert repo.git("rev-parse", "topic~1") == repo.git("rev-parse", "main")
    await call("git_undo")
    assert repo.git("for-each-ref") == before


async def test_a_work_tree_is_split_into_commits(repo, call, diverged):
    repo.write({"a": "2\n", "b": None, "c": "staged\n", "new/[x]": "1", "new/x": "1"})
    repo.git("add", "c")
    before = whole_state(repo)
    hook(repo, "pre-commit", "exit 1")
    with pytest.raises(SkillError, match="hook refused"):
        await call("git_commit", message="Part", paths=["b", "new/[x]"])
    assert whole_state(repo) == before
    hook(repo, "pre-commit", "true")
    await call("git_commit", message="Part", paths=["b", "new/[x]"])
    assert repo.git("show", "--name-status", "--format=%s") == "Part\n\nD\tb\nA\tnew/[x]"
    status = await call("git_status")
    assert (status["staged"], status["unstaged"]) == (["c"], ["a"])
    await call("git_commit", paths=["a"], amend=True)
    assert repo.git("show", "--name-only", "--format=%s") == "Part\n\na\nb\nnew/[x]"
    with pytest.raises(SkillError, match="typo has no changes"):
        await call("git_commit", message="Rest", paths=["c", "typo"])


async def test_amending_what_was_pushed_says_so(repo, call, origin):
    assert "force" in (await call("git_commit", message="Reworded", amend=True))["note"]
    assert repo.git("log", "--format=%s") == "Reworded"


async def test_restoring(repo, call, diverged):
    repo.write({"a": "staged", "added": "1", "untracked": "1"})
    repo.git("add", "a", "added")
    repo.write({"a": "edited", "c": None})
    assert (await call("git_restore", path="."))["restored"] == ["a", "added", "c"]
    assert repo.git("status", "--short") == "?? untracked"
    await call("git_restore", path="b", ref="main")
    assert (repo.path / "b").read_text() == "main\n"
    for path, said in (("a", "already"), ("untracked", "delete_file"), ("typo", "has no typo")):
        with pytest.raises(SkillError, match=said):
            await call("git_restore", path=path)


async def test_an_ignored_file_in_a_stash_does_not_become_tracked(repo, call, diverged):
    repo.write({"x.env": "secret"})
    repo.git("stash", "--all")
    hidden = repo.git("rev-parse", "stash^3")
    for name, arguments in [
        ("git_reset", {"target": hidden}),
        ("git_switch", {"branch": "stash"}),
        ("git_switch", {"branch": "new", "create": True, "start": "stash^3"}),
        ("git_merge", {"branch": hidden, "rebase": True}),
        ("git_worktree_add", {"path": "inner", "commit_ref": hidden}),
        ("git_restore", {"path": "*", "ref": hidden}),
    ]:
        with pytest.raises(NotAllowed):
            await call(name, **arguments)
