import os
import shutil

import pytest

from skills.errors import NotAllowed, SkillError
from tests.git.states import collect_garbage, whole_state
from tests.support.repos import GitRepo

pytestmark = pytest.mark.anyio


@pytest.fixture
def side(repo, tmp_path):
    repo.commit({"a": "1", ".gitignore": "*.env\n"})
    repo.git("worktree", "add", "-q", tmp_path / "side")
    return GitRepo(tmp_path / "side")


async def test_add_beside_the_repository_and_list(repo, call, preview, origin, tmp_path):
    repo.git("push", "-q", "origin", "main:theirs")
    assert "new branch `fix`" in (await preview("git_worktree_add", path="../fix")).message
    result = await call("git_worktree_add", path="../fix")
    assert (result["path"], result["branch"]) == (str(tmp_path / "fix"), "fix")
    assert (await call("git_worktree_add", path="old", commit_ref="main"))["branch"] is None
    await call("git_worktree_add", path="../t", branch="theirs", checkout=False)
    assert repo.git("config", "branch.theirs.remote") == "origin"
    assert not (tmp_path / "t/a.txt").exists()
    repo.git("worktree", "lock", "--reason", "on a\nstick", "../fix")
    listed = {w["id"]: w for w in (await call("git_worktree_list"))["worktrees"]}
    assert set(listed) == {"(main)", "fix", "old", "t"}
    assert (listed["fix"]["locked"], listed["fix"]["lock_reason"]) == (True, "on a\nstick")
    with pytest.raises(SkillError, match="locked"):
        await call("git_worktree_remove", path="fix", force=True)


async def test_add_refuses_other_places(repo, call, side, home):
    for path in ("../far/away", ".git/inside", str(home / "x")):
        with pytest.raises(NotAllowed):
            await call("git_worktree_add", path=path)
    with pytest.raises(SkillError, match="exists already"):
        await call("git_worktree_add", path="../side", branch="other")
    assert repo.git("branch", "--format=%(refname:short)").split() == ["main", "side"]


async def test_a_clean_worktree_comes_back_with_what_a_filter_hides(repo, call, side):
    with pytest.raises(SkillError, match="main work tree"):
        await call("git_worktree_remove", path=".")
    repo.git("config", "filter.strip.clean", "sed /^output/d")
    side.commit({".gitattributes": "*.nb filter=strip\n", "a.nb": "code\noutput of a week\n"})
    await call("git_worktree_remove", path=".", repo_path=str(side.path))
    assert not side.path.exists()
    await call("git_undo")
    assert (side.path / "a.nb").read_text() == "code\noutput of a week\n"


@pytest.mark.parametrize("afterwards", ["nothing", "branch deleted", "detached"])
async def test_forced_removal_is_undone_byte_for_byte(repo, call, preview, side, afterwards):
    if afterwards == "detached":
        side.git("switch", "-q", "--detach")
    side.commit({"b": "only here"})
    side.write({"a": "staged"})
    side.git("add", "a")
    side.write({"a": "unstaged", "new/file": "untracked", "key.env": "ignored"})
    (side.path / "empty").mkdir()
    (side.path / "link").symlink_to(repo.path)
    before = whole_state(side)
    with pytest.raises(SkillError, match="uncommitted changes"):
        await call("git_worktree_remove", path="../side")
    shown = (await preview("git_worktree_remove", path="../side", force=True)).message
    assert "?? new/file\n!! key.env\n```" in shown
    result = await call("git_worktree_remove", path="../side", force=True)
    assert result["undo_id"] and not side.path.exists()
    if afterwards == "branch deleted":
        repo.git("branch", "-D", "side")
    collect_garbage(repo)
    await call("git_undo")
    assert whole_state(side) == before
    repo.git("fsck")


async def test_ignored_files_are_saved_even_without_force(call, side):
    side.write({"key.env": "secret"})
    undo_id = (await call("git_worktree_remove", path="side"))["undo_id"]
    side.write({"in the way": ""})
    with pytest.raises(SkillError, match="exists again"):
        await call("git_undo", undo_id=undo_id)
    shutil.rmtree(side.path)
    await call("git_undo")
    assert (side.path / "key.env").read_text() == "secret"


async def test_undo_when_the_name_and_branch_are_taken(repo, call, side):
    side.write({"a": "work"})
    await call("git_worktree_remove", path="../side", force=True)
    repo.git("worktree", "add", "-q", "inner/side", "side")
    result = await call("git_undo")
    assert "detached" in result["note"] and side.git("status", "--short") == " M a"
    assert repo.git("-C", "inner/side", "branch", "--show-current") == "side"


async def test_prune(call, preview, side):
    side.git("switch", "-q", "--detach")
    commit = side.commit({"b": "1"})
    shutil.rmtree(side.path)
    assert "side" in (await preview("git_worktree_prune")).message
    assert "Would prune" in (await call("git_worktree_prune", dry_run=True))["output"]
    output = (await call("git_worktree_prune", verbose=True))["output"]
    assert commit[:12] in output and "non-existent" in output
    assert "nothing" in (await call("git_worktree_prune"))["output"]


async def test_an_old_git_is_named(repo, premerge, tmp_path, side):
    old = tmp_path / "bin" / "git"
    old.parent.mkdir()
    old.write_text(
        '#!/bin/sh\ncase "$*" in\n*version) echo git version 2.30.2;;\n'
        '*--write-tree*|*"--porcelain -z") exit 129;;\n'
        f'*) exec {shutil.which("git")} "$@";;\nesac\n'
    )
    old.chmod(0o755)
    repo.commit()
    repo.git("switch", "-qc", "diverged", "HEAD~")
    repo.commit({"other": ""})
    env = {**os.environ, "PATH": f"{old.parent}{os.pathsep}{os.environ['PATH']}"}
    for name, needed in (("git_worktree_list", "2.36"), ("check_conflicts", "2.38")):
        assert f"needs git {needed} or later" in premerge("call", name, env=env).stderr
