import random
from dataclasses import replace

import pytest

from skills.core.paging import to_text
from skills.errors import NotAllowed, SkillError
from skills.git.base import compare
from skills.tools.compare import check_conflicts, show_merge_diff
from tests.git.states import files

pytestmark = pytest.mark.anyio

LONG = "".join(f"line {n}\n" for n in range(20))


@pytest.fixture
def feature(repo):
    """Two commits ahead of main and one behind."""
    repo.commit({"a.txt": "1\n", "old.txt": LONG, "gone.txt": "x\n", "same.txt": "s\n"})
    repo.branch("feature")
    repo.commit({"a.txt": "2\n3\n", "gone.txt": None, "logo.png": b"\0\1"}, "Edit <b>")
    repo.commit({"old.txt": None, "src/[id].txt": LONG + "more\n"}, "Move")
    repo.git("switch", "-q", "main")
    repo.commit({"only-on-main.txt": "m\n"})
    repo.git("switch", "-q", "feature")


async def test_compares_from_the_merge_base(repo, feature, call):
    repo.write({"draft.txt": ""})
    result = await call("show_merge_diff")
    assert result["files_changed"] == [
        {"path": "a.txt", "status": "modified", "added": 2, "deleted": 1},
        {"path": "gone.txt", "status": "deleted", "added": 0, "deleted": 1},
        {"path": "logo.png", "status": "added", "added": 0, "deleted": 0, "binary": True},
        {
            "path": "src/[id].txt",
            "status": "renamed",
            "added": 1,
            "deleted": 0,
            "old_path": "old.txt",
        },
    ]
    assert [result[k] for k in ("insertions", "deletions", "commits", "behind_by")] == [3, 2, 2, 1]
    assert (result["compared"], result["uncommitted_files"]) == ("main...feature", 1)
    shown = show_merge_diff.render(result)
    assert (
        "| `old.txt` → `src/[id].txt` | +1\u00a0−0 renamed |" in shown and "Edit \\<b\\>" in shown
    )
    quick = await call("quick_merge_summary")
    assert [quick[k] for k in ("ahead_by", "behind_by", "needs_merge")] == [2, 1, True]
    assert (await call("quick_merge_summary", branch="main"))["needs_merge"] is False
    repo.commit()
    assert (await call("show_merge_diff"))["commits"] == 3


async def test_on_the_base_itself_it_points_somewhere_useful(repo, feature, call):
    repo.git("switch", "-q", "main")
    shown = show_merge_diff.render(await call("show_merge_diff"))
    assert "Nothing to merge" in shown and "`/compare main feature`" in shown


async def test_pages_omit_nothing_in_a_small_window(repo, ctx, runtime):
    repo.commit()
    repo.branch("feature")
    repo.commit({f"src/file{n:03}.py": f"{n}\n" for n in range(120)})
    small, paths, page = replace(ctx, page_bytes=1500), [], 1
    while page:
        result = await runtime.registry.call(small, "show_merge_diff", {"page": page})
        assert len(to_text(result)) <= 1500
        paths, page = paths + [f["path"] for f in result["files_changed"]], result["next_page"]
    assert len(set(paths)) == 120
    assert "80 smaller files" in show_merge_diff.render(await show_merge_diff(ctx))


async def test_the_merge_base_is_gits_own_in_a_tangled_history(repo, ctx, monkeypatch):
    rng, tree, commits = random.Random(1), repo.git("write-tree"), []
    for number in range(25):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{rng.randrange(10**9)} +0000")  # bad clocks
        parents = rng.sample(commits[-5:], min(len(commits), rng.choice([1, 1, 2])))
        commits.append(repo.git("commit-tree", tree, f"-m{number}", *(f"-p{p}" for p in parents)))
    for _ in range(40):
        base, head = rng.choices(commits, k=2)
        pair = await compare(await ctx.repo(), base, head)
        assert pair.merge_base == repo.git("merge-base", base, head)


async def test_file_diff(feature, call):
    assert "-1\n+2\n+3\n" in await call("show_file_diff", filename="./a.txt")
    for name in ("old.txt", "src/[id].txt"):
        text = await call("show_file_diff", filename=name)
        assert "rename from old.txt" in text and "+more" in text and "+line 0" not in text
    assert "No commit changes" in await call("show_file_diff", filename="same.txt")
    with pytest.raises(SkillError, match=r"Did you mean 'src/\[id\].txt'"):
        await call("show_file_diff", filename="[id].txt")


async def test_what_cannot_be_compared_says_why(repo, call):
    with pytest.raises(SkillError, match="no commits yet"):
        await call("show_merge_diff")
    repo.commit({"a": "1"})
    with pytest.raises(SkillError, match="Did you mean 'main'"):
        await call("show_merge_diff", from_branch="mian")
    repo.git("switch", "-q", "--orphan", "island")
    repo.commit({"b": "1"})
    with pytest.raises(SkillError, match="no merge base"):
        await call("check_conflicts")


async def test_conflicts_of_each_kind_leave_no_trace(repo, call):
    repo.commit({"text": "top\nbase\n", "edited": LONG, "image": b"\0a", "moved": LONG * 2 + "m"})
    repo.branch("feature")
    repo.git("mv", "moved", "left")
    repo.commit({"text": "top\nours\n", "edited": "x", "image": b"\0b", "new": "1\n", "d": "f"})
    repo.git("switch", "-q", "main")
    repo.git("mv", "moved", "right")
    repo.commit({"text": "top\ntheirs\n", "edited": None, "image": b"\0c", "new": "2\n", "d/x": ""})
    repo.git("config", "merge.conflictStyle", "diff3")
    before = files(repo.path / ".git"), files(repo.path)
    result = await call("check_conflicts", to_branch="feature")
    assert (files(repo.path / ".git"), files(repo.path)) == before
    found = {conflict["path"]: conflict for conflict in result["conflicts"]}
    assert {path: conflict["kind"] for path, conflict in found.items()} == {
        "text": "content",
        "edited": "modify/delete",
        "image": "binary",
        "new": "add/add",
        "d": "file/directory",
        **dict.fromkeys(("moved", "left", "right"), "rename/rename"),
    }
    region = "<<<<<<< main\ntheirs\n=======\nours\n>>>>>>> feature"
    assert found["text"]["hunks"] == [{"line": 2, "text": region}]
    assert "deleted in main" in found["edited"]["message"]
    assert region in check_conflicts.render(result)


async def test_a_clean_merge(feature, call):
    result = await call("check_conflicts")
    assert result["conflicts"] == [] and "merges cleanly" in check_conflicts.render(result)


async def test_a_github_repository_is_read_and_never_written(repo, feature, github, runtime):
    github.add_repo("acme/shop", repo)
    github.logins["token"] = "ann"
    remote = runtime.remote("token", "acme/shop", "feature")

    async def text(name, **arguments):
        answer = to_text(await runtime.registry.call(remote, name, arguments))
        assert str(remote.workspace.home) not in answer
        return answer

    assert "2 commits ahead of main" in await text("show_merge_diff")
    assert "merges cleanly" in await text("check_conflicts")
    assert "+3" in await text("show_file_diff", filename="a.txt")
    assert "+3" in await text("git_diff", commit="main...feature")
    assert "2\t3" in await text("read_file", path="a.txt")
    assert "1\t1" in await text("read_file", path="a.txt", ref="main")
    assert "src/[id].txt:21: more" in await text("search_code", pattern="more")
    assert '"total":3' in await text("git_log")
    assert '"not_merged":[{"branch":"feature"' in await text("git_branches")
    with pytest.raises(SkillError, match="no work tree"):
        await text("git_worktree_list")
    for name, arguments in (("git_fetch", {}), ("git_undo", {}), ("read_file", {"path": "../x"})):
        with pytest.raises(NotAllowed):
            await text(name, **arguments)
