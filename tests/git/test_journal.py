"""Every write passes the journal, and undoing them in reverse gives everything back."""

import contextlib
import os
import random
import signal
import subprocess

import pytest

from app.runtime import Runtime
from app.settings import load_settings
from skills.errors import SkillError
from skills.registry import Effect
from skills.writes import store
from tests.git.states import collect_garbage, hook, start_conflict, whole_state
from tests.support.hooks import wait_for
from tests.support.repos import GitRepo
from tests.support.serving import PREMERGE

pytestmark = pytest.mark.anyio

LEAVE_FILES_AND_BRANCHES = {
    *("git_fetch", "git_push", "run_checks"),
    *("comment_on_issue", "create_github_issue", "save_pull_request"),
}
WRITES = {
    "edit_snippet": {"file_path": "a.txt", "edit_snippet": "1\n2\nedited\nnew\n3\n4\n"},
    "replace_text": {"path": "a.txt", "old_text": "edited", "new_text": "again"},
    "write_file": {"path": "new/deep/file", "content": "new"},
    "move_file": {"path": "a.txt", "to": "moved/a.txt"},
    "delete_file": {"path": "a.txt"},
    "git_restore": {"path": "a.txt"},
    "git_add": {"all": True},
    "git_commit": {"message": "Commit", "paths": ["a.txt", "untracked"]},
    "git_reset": {"hard": True},
    "git_switch": {"branch": "new", "create": True},
    "git_merge": {"branch": "origin/main"},
    "git_pull": {},
    "resolve_conflict": {"path": "a.txt", "take": "theirs"},
    "git_worktree_add": {"path": "inner"},
    "git_worktree_remove": {"path": "linked"},
    "git_worktree_prune": {},
    "git_undo": {},
}


def everything(repo):
    return whole_state(repo) | {
        "index file": (repo.path / ".git/index").read_bytes(),
        "branches": repo.git("for-each-ref", "refs/heads"),
        "worktrees": repo.git("worktree", "list", "--porcelain"),
    }


async def test_no_write_skill_is_left_out(runtime):
    writers = {skill.name for skill in runtime.registry if skill.effect is not Effect.READ}
    assert writers - LEAVE_FILES_AND_BRANCHES == set(WRITES)


@pytest.mark.parametrize("name", WRITES)
async def test_each_write_returns_an_undo_id_and_is_the_latest(
    repo, call, preview, colleague, name
):
    colleague({"b.txt": "theirs"})
    repo.git("fetch", "-q")
    if name == "resolve_conflict":
        start_conflict(repo)
    else:
        repo.write({"a.txt": "1\n2\nedited\n3\n4\n", "untracked": "mine"})
    if "worktree" in name:
        repo.git("worktree", "add", "-q", "linked")
    if name == "git_worktree_prune":
        (repo.path / "linked").rename(repo.path.with_name("moved"))
    await call("write_file", path="earlier", content="an earlier write")
    before = everything(repo)
    await preview(name, **WRITES[name])
    undo_id = (await call(name, **WRITES[name]))["undo_id"]
    after = everything(repo)
    assert after != before and undo_id in (await preview("git_undo")).message
    assert (await call("git_undo"))["restored"] == undo_id and everything(repo) == before
    await call("git_undo")
    assert everything(repo) == after


NAMES = ["a", "b", "d/a", "d/e/[x]", "d", "crlf.txt", "n.nb", "quiet", "x.env", "caf\udce9 *"]


def awkward(repo, rng):
    """Two branches and a remote that have all moved, with work of every kind on top."""

    def scatter(count):
        for name in rng.sample(NAMES, count):
            text = "".join(f"{rng.choice([n, n, n, rng.random()])}\n" for n in range(12))
            text = text.replace("\n", "\r\n") if name == "crlf.txt" else f"{text}output {text[:5]}"
            with contextlib.suppress(OSError):  # a folder is in the way, or a file
                if rng.random() < 0.2:
                    repo.write({name: None})
                    (repo.path / name).parent.rmdir()
                else:
                    repo.write({name: text})

    repo.write({".git/info/exclude": "*.env\n", ".git/info/attributes": "*.nb filter=strip\n"})
    repo.git("config", "filter.strip.clean", "sed /^output/d")
    for name in (
        "core.autocrlf",
        "core.splitIndex",
        "pull.rebase",
        "rebase.autoStash",
        "merge.autoStash",
    ):
        repo.git("config", name, rng.choice(["true", "false"]))
    scatter(8)
    base = repo.commit({"quiet": "1\n", "link": "a file"})
    for branch in ("upstream", "side", "main"):
        repo.git("switch", "-qC", branch, base)
        for _ in range(2):
            scatter(2)
            repo.git("add", "--all", *rng.choice([["--force"], []]))
            repo.commit()
    repo.git("branch", "--set-upstream-to=upstream")
    repo.git("update-index", "--assume-unchanged", "quiet", check=False)
    (repo.path / "empty").mkdir(0o700)
    if rng.random() < 0.5:
        repo.write({"link": None})
        (repo.path / "link").symlink_to("d")
        scatter(2)
        repo.git("add", "--all", *rng.choice([["--intent-to-add"], []]))
    scatter(rng.choice([0, 1, 3]))


def some_write(repo, rng):
    name, ref = rng.choice(NAMES), rng.choice(["side", "upstream", "main", "HEAD~1"])
    conflicted = repo.git("diff-files", "--name-only", "-z", "--diff-filter=U").split("\0")[:-1]
    if conflicted and rng.random() < 0.8:
        take = rng.choice(["mine", "theirs", "both", "delete"])
        return "resolve_conflict", {"path": rng.choice(conflicted), "take": take}
    if (
        any((repo.path / ".git" / n).exists() for n in ("MERGE_HEAD", "rebase-merge"))
        and rng.random() < 0.8
    ):
        return "git_merge", {"action": rng.choice(["continue", "continue", "abort"])}
    return rng.choice(
        [
            ("write_file", {"path": rng.choice([name, "empty/a"]), "content": f"{rng.random()}\n"}),
            ("replace_text", {"path": name, "old_text": "11", "new_text": "eleven"}),
            ("move_file", {"path": name, "to": rng.choice(["new/place", *NAMES])}),
            ("delete_file", {"path": name}),
            ("git_restore", {"path": rng.choice([name, "."]), "ref": ref}),
            ("git_add", {"path": rng.choice([name, "."])}),
            ("git_commit", {"message": "M", "all": True, "amend": rng.random() < 0.3}),
            ("git_commit", {"message": "M", "paths": [rng.choice([name, "."])]}),
            ("git_reset", {"target": ref, "hard": rng.random() < 0.6}),
            ("git_switch", {"branch": ref}),
            ("git_switch", {"branch": f"new{rng.random()}", "create": True, "start": ref}),
            ("git_merge", {"branch": ref}),
            ("git_merge", {"branch": ref, "rebase": True}),
            ("git_pull", {}),
            ("git_undo", {}),
        ]
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("PREMERGE_TEST_SEEDS", 4))))
async def test_any_writes_are_undone_in_reverse(repo, call, ctx, seed):
    rng, journal = random.Random(seed), []
    awkward(repo, rng)
    for _ in range(12):
        before, known = everything(repo), store.snapshot_folders(ctx.host)
        name, arguments = some_write(repo, rng)
        try:
            await call(name, **arguments)
        except SkillError as error:
            assert "unexpectedly" not in str(error)
        if (now := store.snapshot_folders(ctx.host)) != known:
            journal.append((now[0].name, before, name, arguments))
        else:  # git may have refreshed the times in the index before it refused
            assert everything(repo) | {"index file": 0} == before | {"index file": 0}
    collect_garbage(repo)
    for undo_id, before, *write in reversed(journal):
        await call("git_undo", undo_id=undo_id)
        assert everything(repo) == before, write
    repo.git("fsck")


async def test_undoing_an_edit_touches_only_its_file(repo, call):
    repo.commit({"a": "1", "b": "1"})
    repo.write({"a": "draft"})
    first = await call("git_restore", path="a")
    edit = await call("write_file", path="new/c", content="c")
    repo.commit({"b": "2", "new/later": "1"})
    repo.write({"b": "staged"})
    repo.git("add", "b")
    undone = await call("git_undo")
    assert (undone["restored"], undone["paths"]) == (edit["undo_id"], ["new/c"])
    assert undone["earlier_undo_id"] == first["undo_id"]
    await call("git_undo", undo_id=first["undo_id"])
    assert repo.git("status", "--short") == " M a\nM  b\n D new/c"
    assert repo.git("rev-list", "--count", "HEAD") == "2"


@pytest.mark.parametrize(
    ("write", "later", "named"),
    [
        ({"path": "a", "content": "3"}, ["add", "a"], None),
        ({"path": "a", "content": "3"}, {"a": "4"}, "changes to a"),
        ({"message": "M", "all": True}, {"a": "4"}, None),
        ({"message": "M", "all": True}, ["rm", "-q", "b"], "what is staged"),
        ({"message": "M", "all": True}, ["commit", "--allow-empty", "-m", "Later"], "Later"),
        ({"message": "M", "all": True}, ["reset", "-q", "HEAD~1"], "a move of HEAD"),
        ({"hard": True}, {"b": "4"}, "changes to b"),
        ({"hard": True}, {"b": "1", "untracked": "4"}, None),
    ],
)
async def test_a_bare_undo_refuses_only_over_later_work(repo, call, write, later, named):
    repo.commit({"a": "1", "b": "1"})
    repo.write({"a": "2"})
    name = "write_file" if "path" in write else "git_reset" if "hard" in write else "git_commit"
    await call(name, **write)
    repo.write(later) if isinstance(later, dict) else repo.git(*later)
    before = whole_state(repo)
    with pytest.raises(SkillError, match=named) if named else contextlib.nullcontext():
        await call("git_undo")
    assert (whole_state(repo) == before) == bool(named)
    for path, text in later.items() if isinstance(later, dict) else ():
        assert (repo.path / path).read_text() == text


async def test_a_write_that_changed_nothing_is_passed_over(repo, call):
    repo.write({"a": "1"})
    first = await call("git_add", path="a")
    assert (await call("git_add", path="a"))["staged"] == []
    assert (await call("git_undo"))["restored"] == first["undo_id"]


async def test_what_a_hook_rewrites_comes_back(repo, call):
    repo.commit({"a": "1"})
    repo.write({"a": "as typed"})
    hook(repo, "pre-commit", "echo formatted > a; exit 1")
    with pytest.raises(SkillError, match="It changed a"):
        await call("git_commit", message="M", all=True)
    await call("git_undo")
    assert (repo.path / "a").read_text() == "as typed"


async def test_an_undo_that_was_killed_is_taken_up_again(repo, call, tmp_path):
    repo.commit({".gitattributes": "a filter=slow\n", "a": "1"})
    repo.commit({"a": "2"})
    repo.write({"a": "work"})
    before = whole_state(repo)
    await call("git_reset", hard=True, target="HEAD~1")
    inside, go = tmp_path / "inside", tmp_path / "go"
    smudge = f"touch {inside}; until [ -e {go} ]; do sleep .02; done; cat"
    repo.git("config", "filter.slow.smudge", smudge)
    with subprocess.Popen([PREMERGE, "call", "git_undo"]) as process:
        wait_for(inside.exists, 60)
        process.send_signal(signal.SIGKILL)
    go.touch()
    wait_for(lambda: not (repo.path / ".git/index.lock").exists(), 60)
    repo.write({".git/index.lock": "premerge\n"})  # as a kill a moment later leaves it
    await call("git_undo")
    assert whole_state(repo) == before


async def test_files_in_no_repository_or_in_another(tmp_path):
    root = tmp_path / "root"
    GitRepo.init(root / "inner")
    async with Runtime(load_settings(), roots=[root]) as runtime:
        for path in ("notes/a.txt", "inner/a.txt"):
            await runtime.registry.call(
                runtime.owner(), "write_file", {"path": path, "content": "1"}
            )
            await runtime.registry.call(runtime.owner(), "git_undo", {})
            assert not (root / path).exists()
        made = await runtime.registry.call(
            runtime.owner(), "write_file", {"path": "b", "content": ""}
        )
    async with Runtime(load_settings(), roots=[root / "inner"]) as narrower:
        with pytest.raises(SkillError, match="no snapshot"):
            await narrower.registry.call(narrower.owner(), "git_undo", {"undo_id": made["undo_id"]})


async def test_copies_of_the_index_do_not_pile_up(repo, call, ctx, monkeypatch):
    monkeypatch.setattr(store, "KEEP_INDEXES", 2)
    kept = (await call("write_file", path="a", content="1"))["undo_id"]
    for number in range(5):
        repo.write({"a": str(number)})
        await call("git_add", path="a")
    folders = store.snapshot_folders(ctx.host)
    assert len(folders) == 3 and folders[-1].name == kept
