import os
from dataclasses import replace

import pytest

from skills.errors import NotAllowed, SkillError
from skills.git.objects import read_files
from tests.git.states import start_conflict
from tests.support.repos import GitRepo

pytestmark = pytest.mark.anyio


async def test_status_tells_staged_from_unstaged(repo, call):
    repo.commit({"a.txt": "1\n", "b.txt": "2\n", "old name.txt": "3\n" * 9})
    repo.write({"a.txt": "x\n", "b.txt": "y\n", "new/é.txt": ""})
    repo.git("mv", "old name.txt", "new name.txt")
    repo.git("add", "b.txt")
    result = await call("git_status")
    assert result["status"] == [
        "M a.txt",
        "M b.txt",
        "R old name.txt -> new name.txt",
        "?? new/é.txt",
    ]
    assert result["staged"] == ["b.txt", "new name.txt"]
    assert (result["is_clean"], result["branch"]) == (False, "main")


async def test_no_commits_yet(repo, call):
    for name in ("git_status", "git_branches", "git_log"):
        assert "no commits yet" in (await call(name))["note"]
    repo.write({"a.txt": "new\n"})
    repo.git("add", ".")
    assert "+new" in await call("git_diff", staged=True)


async def test_mid_merge_and_detached(repo, call):
    start_conflict(repo)
    result = await call("git_status")
    assert (result["in_progress"], result["conflicted"]) == ("merge", ["a.txt"])
    assert "git_merge with action continue" in result["note"]
    assert "<<<<<<<" in await call("git_diff")
    repo.git("merge", "--abort")
    repo.git("switch", "-q", "--detach")
    assert "detached" in (await call("git_status"))["note"]
    assert (await call("git_branches"))["current"] is None


async def test_bare_repository(origin, runtime, ctx):
    bare = replace(ctx, workspace=ctx.workspace.for_owner(ctx.workspace.home, origin.path))
    assert (await runtime.registry.call(bare, "git_log", {}))["total"] == 1
    assert "1\tone" in await runtime.registry.call(bare, "read_file", {"path": "a.txt"})
    for name, arguments in (("git_status", {}), ("git_add", {"all": True}), ("git_reset", {})):
        with pytest.raises(SkillError, match="bare repository"):
            await runtime.registry.call(bare, name, arguments)


async def test_subdirectory_and_linked_worktree(repo, call, tmp_path):
    repo.commit({"src/a.txt": "1\n"})
    repo.write({"top.txt": ""})
    repo.git("worktree", "add", "-q", tmp_path / "other")
    assert (await call("git_status", repo_path="src"))["status"] == ["?? top.txt"]
    assert (await call("git_status", repo_path=str(tmp_path / "other")))["branch"] == "other"


async def test_display_settings_change_nothing_and_the_index_is_left_alone(repo, call):
    repo.commit({"é.txt": "1\n\n2\n", "moved.txt": "m\n" * 9, "touched.txt": "t\n"})
    repo.branch("work")
    repo.git("mv", "moved.txt", "there.txt")
    repo.commit({"é.txt": "1\n\n3\n"})
    repo.write({"é.txt": "1\n\n4\n", "new.txt": "4\n"})
    os.utime(repo.path / "touched.txt", (1, 1))
    calls = {name: {} for name in ("git_status", "git_log", "git_diff", "git_branches")}
    calls |= {"show_file_diff": {"filename": "é.txt"}, "search_code": {"pattern": "4"}}
    index = (repo.path / ".git/index").read_bytes()
    plain = [await call(name, **arguments) for name, arguments in calls.items()]
    assert (repo.path / ".git/index").read_bytes() == index
    assert "touched" not in plain[2]
    settings = (
        "color.ui=always color.diff=always color.grep=always diff.noprefix=true "
        "diff.external=false "
        "core.quotepath=true diff.context=0 diff.renames=false status.showUntrackedFiles=no "
        "diff.mnemonicPrefix=true format.pretty=oneline log.date=relative grep.patternType=perl "
        "status.showStash=true core.abbrev=20 diff.suppressBlankEmpty=true column.ui=always"
    )
    for setting in settings.split():
        repo.git("config", *setting.split("="))
    (repo.path / ".git/index.lock").touch()
    assert [await call(name, **arguments) for name, arguments in calls.items()] == plain


async def test_log_counts_what_it_leaves_out_and_filters(repo, call, monkeypatch):
    for day, author in ((1, "Ann [bot]"), (2, "Bo"), (3, "Ann [bot]")):
        for role in ("AUTHOR", "COMMITTER"):
            monkeypatch.setenv(f"GIT_{role}_DATE", f"2023-01-0{day}T{day * 7:02}:00:00")
        monkeypatch.setenv("GIT_AUTHOR_NAME", author)
        repo.commit({f"d/{day}.txt": "x"}, f"Day {day}")

    async def titles(**arguments):
        return [c["message_title"] for c in (await call("git_log", **arguments))["commits"]]

    result = await call("git_log", max_count=1)
    assert result["total"] == 3 and "newest 1 of 3" in result["note"]
    assert result["commits"][0]["hash"] == repo.git("rev-parse", "HEAD")
    assert await titles(since="2023-01-02", until="2023-01-02") == ["Day 2"]
    assert await titles(author="ann [bot]") == ["Day 3", "Day 1"]
    assert await titles(path="**/2.*") == await titles(path="d/2.txt") == ["Day 2"]
    assert await titles(branch="HEAD~1..main") == ["Day 3"]
    repo.commit({"d/2.txt": None}, "Drop")
    assert await titles(path="d/2.txt") == ["Drop", "Day 2"]
    with pytest.raises(SkillError, match="Cannot read the date"):
        await titles(since="last wek")
    with pytest.raises(SkillError, match="Swap them"):
        await titles(since="today", until="2020-01-01")
    with pytest.raises(SkillError, match="Did you mean 'main'"):
        await titles(branch="mian")
    with pytest.raises(SkillError, match="There is no d/9"):
        await titles(path="d/9.txt")


async def test_the_total_stays_right_as_history_grows(repo, call):
    async def check():
        total = (await call("git_log", max_count=2))["total"]
        assert total == int(repo.git("rev-list", "--count", "HEAD"))

    for name in "abc":
        repo.commit({name: ""})
        await check()
    repo.branch("side", "HEAD~2")
    repo.commit({"d": ""})
    await check()
    repo.git("merge", "-q", "--no-edit", "main")
    repo.commit()
    await check()
    repo.git("pack-refs", "--all")
    await check()


async def test_shallow_clone_says_so(repo, call):
    repo.commit({"a": "1"})
    repo.commit({"a": "2"})
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), "shallow")
    assert "shallow" in (await call("git_log", repo_path="shallow"))["note"]


async def test_branches_name_what_is_not_merged(repo, call, colleague):
    repo.git("branch", "merged")
    repo.branch("feature")
    repo.commit({"f": "1"}, "Feature")
    repo.git("push", "-q", "-u", "origin", "feature")
    colleague({"b": "1"})
    repo.git("fetch", "-q")
    repo.git("remote", "set-head", "origin", "main")
    result = await call("git_branches")
    assert (result["current"], sorted(result["branches"])) == (
        "feature",
        ["feature", "main", "merged"],
    )
    assert [entry["branch"] for entry in result["not_merged"]] == ["feature"]
    assert result["out_of_step"] == ["main: behind 1 (origin/main)"]


async def test_diff_says_what_it_does_not_show(repo, call):
    repo.commit({"a.txt": b"caf\xe9\n", "b.txt": "1\n"})
    repo.write({"a.txt": b"th\xe9\n", "b.txt": "2\n", "new.txt": ""})
    repo.git("add", "b.txt")
    text = await call("git_diff")
    assert "+th\\xe9" in text and "staged changes in 1 file" in text and "new.txt" in text
    assert "+2" in await call("git_diff", staged=True)
    assert "+2" in await call("git_diff", commit="HEAD", path="b.txt")
    with pytest.raises(SkillError, match=r"no c\.txt"):
        await call("git_diff", path="c.txt")


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        ("git_log", "branch"),
        ("git_diff", "commit"),
        ("git_reset", "target"),
        ("git_fetch", "remote"),
        ("git_fetch", "branch"),
        ("git_pull", "branch"),
        ("git_push", "branch"),
        ("show_merge_diff", "from_branch"),
        ("check_conflicts", "to_branch"),
    ],
)
async def test_an_option_is_not_a_ref(origin, call, name, argument):
    with pytest.raises(SkillError, match="begins with '-'"):
        await call(name, **{argument: "--output=made"})


@pytest.mark.parametrize("name", ["git_log", "git_diff", "git_add", "git_reset"])
async def test_paths_stay_inside(repo, call, tmp_path, name):
    repo.commit({"a": "1"})
    GitRepo.init(tmp_path / "other")
    for path in ("../other/x", str(tmp_path / "other"), "a/../../x", ".git/config"):
        with pytest.raises(NotAllowed):
            await call(name, path=path)


async def test_many_files_are_read_within_a_limit(repo, ctx):
    repo.commit({"small": "abc", "large": "x" * 99, "two\nlines": "2", "d/f": ""})
    asked = ["no\nsuch", "small", "gone blob 3", "large", "d", "two\nlines", "d/f"]
    found = await read_files(await ctx.repo(), "HEAD", asked, max_bytes=10)
    assert {path: blob.data for path, blob in found.items()} == {
        "small": b"abc",
        "large": None,
        "two\nlines": b"2",
        "d/f": b"",
    }
