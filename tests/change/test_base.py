"""The base is found or asked for, and the change is the user's own work."""

import pytest

from skills.errors import SkillError
from skills.git.base import default_base
from tests.change.support import counts

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("branches", "tracks", "expected"),
    [
        ("main origin/main", None, "origin/main"),
        ("main origin/main origin/HEAD=origin/next", None, "origin/next"),
        ("master origin/master upstream/master", None, "upstream/master"),
        ("origin/HEAD=origin/develop upstream/main upstream/develop", None, "upstream/develop"),
        ("origin/main origin/release/2.1", "origin/release/2.1", "origin/release/2.1"),
        ("origin/main origin/develop", "origin/develop", "origin/develop"),
        ("origin/main upstream/main", "origin/main", "upstream/main"),
        ("origin/main origin/topic", "origin/topic", "origin/main"),
        ("origin/main origin/published-as-this", "origin/published-as-this", "origin/main"),
        ("main origin/main", "main", "origin/main"),
        ("main first-part", "first-part", "first-part"),
        ("main deploy/main", None, "main"),
        ("company/main", None, "company/main"),
        ("main develop", None, "main"),
        ("develop origin/develop", None, "origin/develop"),
        ("trunk", None, "trunk"),
        ("develop trunk", None, None),
        ("origin/topic other", "origin/topic", None),
    ],
)
async def test_which_branch_is_the_base(repo, ctx, call, branches, tracks, expected):
    repo.git("symbolic-ref", "HEAD", "refs/heads/topic")
    repo.commit({"a.py": ""})
    for remote in ("origin", "upstream", "deploy", "company"):
        repo.git("remote", "add", remote, repo.path)
    for entry in branches.split():
        alias, _, name = entry.rpartition("=")
        repo.git("update-ref", f"refs/{'remotes' if '/' in name else 'heads'}/{name}", "HEAD")
        if alias:
            repo.git("symbolic-ref", f"refs/remotes/{alias}", f"refs/remotes/{name}")
    if tracks:
        repo.git("branch", "--set-upstream-to", tracks)
    if expected:
        assert (await default_base(await ctx.repo())).name == expected
        return
    for skill in ("list_chunks", "show_merge_diff", "change_map", "review_changes"):
        with pytest.raises(SkillError, match=r"No base branch .* BASE\.\.\.HEAD"):
            await call(skill)


@pytest.fixture
def diverged(repo):
    repo.commit({"both.py": "A = 1\n"})
    repo.branch("topic")
    repo.commit({"first.py": "B = 1\n"})
    repo.commit({"both.py": "A = 2\n"})
    repo.commit({"last.py": "C = 1\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"both.py": "A = 3\n", "theirs.py": "D = 1\n"})
    repo.git("switch", "-q", "topic")


async def test_during_a_merge(diverged, repo, call):
    repo.git("merge", "main", check=False)
    repo.write({"both.py": "A = 4\n"})
    assert set(counts(await call("list_chunks"))) == {"both.py", "first.py", "last.py"}
    conflicts = (await call("change_map"))["merge_conflicts"]
    assert conflicts == [{"path": "both.py", "kind": "unresolved"}]


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
async def test_during_a_rebase(diverged, repo, call, backend):
    repo.git("rebase", backend, "main", check=False)
    listed = await call("list_chunks")
    assert set(counts(listed)) == {"both.py", "first.py"}
    assert [file["path"] for file in listed["skipped"]] == ["last.py"]
    compared = await call("show_merge_diff")
    assert (compared["compared"], compared["total_files"]) == ("main...topic", 3)


async def test_a_range_without_a_start_begins_at_the_base(diverged, call):
    assert set(counts(await call("list_chunks", source="..topic"))) == {
        "both.py",
        "first.py",
        "last.py",
    }
    assert (await call("git_diff", commit="..topic")).count("diff --git") == 3
    assert (await call("git_log", branch="..topic"))["total"] == 3
