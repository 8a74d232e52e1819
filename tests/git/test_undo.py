import asyncio
import json
import os
import random
import shutil

import pytest

from skills.errors import SkillError
from skills.writes import archive, plans
from tests.git.states import collect_garbage, start_conflict, whole_state
from tests.support.repos import GitRepo

pytestmark = pytest.mark.anyio


def every_kind_of_change(repo):
    repo.commit({"was-tracked.env": "old", "was-file": "old", "was-folder/x": "old", "quiet": "1"})
    repo.write({"was-tracked.env": None, "was-file": None, "was-folder/x": None})
    (repo.path / "was-folder").rmdir()
    repo.commit({".gitignore": "*.env\n", "a": "1\n", "b": "1\n", "d/gone": "1", "run": "1"})
    repo.write({"a": "only in the index\n", "added": b"\0\xff", "later": "intent"})
    repo.git("add", "a", "added")
    repo.git("add", "--intent-to-add", "later")
    repo.git("update-index", "--assume-unchanged", "quiet")
    repo.write({"a": "crlf\r\n", "quiet": "hidden edit", "untracked": "u", "keep.env": "k"})
    repo.write({"was-tracked.env": "secret", "was-file/inner.env": "s", "was-folder": "now a file"})
    repo.write({os.fsdecode(b"was-file/caf\xe9\n"): "odd name", "b": None})
    shutil.rmtree(repo.path / "d")
    (repo.path / "b").symlink_to("/nowhere")
    (repo.path / "run").chmod(0o750)


def mid_merge(repo):
    start_conflict(repo)
    repo.git("branch", "-D", "side")


def before_the_first_commit(repo):
    repo.write({"a": "1"})
    repo.git("add", "a")


def detached_with_a_split_index(repo):
    every_kind_of_change(repo)
    repo.git("switch", "-q", "--detach")
    repo.git("update-index", "--split-index")


def staged_just_like_the_target(repo):
    repo.commit({"a": "1"})
    repo.commit({"a": "2"})
    repo.git("checkout", "HEAD~1", "--", "a")


def with_autocrlf(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.commit({"a": "1\n"})
    repo.commit({"a": "mixed\r\nends\n"})


def with_a_dirty_submodule(repo):
    inner = GitRepo.init(repo.path / "sub")
    inner.commit({"f": "1"})
    repo.commit({"a": "1"})
    inner.commit({"f": "2"})
    repo.commit()
    inner.write({"f": "edited"})
    repo.git("config", "submodule.recurse", "true")


@pytest.mark.parametrize(
    ("arrange", "target"),
    [
        (every_kind_of_change, "HEAD"),
        (every_kind_of_change, "HEAD~1"),
        (detached_with_a_split_index, "HEAD~1"),
        (mid_merge, "HEAD"),
        (before_the_first_commit, "HEAD"),
        (staged_just_like_the_target, "HEAD~1"),
        (with_autocrlf, "HEAD~1"),
        (with_a_dirty_submodule, "HEAD~1"),
    ],
)
async def test_a_hard_reset_is_undone_byte_for_byte_after_gc(repo, call, arrange, target):
    arrange(repo)
    before, refs = whole_state(repo), repo.git("for-each-ref", "--format=%(refname)")
    result = await call("git_reset", hard=True, target=target)
    after = whole_state(repo)
    assert after != before and not after["staged"]
    assert repo.git("for-each-ref", "--format=%(refname)") == refs  # nothing that a push could send
    collect_garbage(repo)
    undone = await call("git_undo")
    assert undone["restored"] == result["undo_id"] and whole_state(repo) == before
    repo.git("fsck")
    await call("git_undo", undo_id=undone["undo_id"])
    assert whole_state(repo) == after


def shuffle_files(repo, rng):
    for _ in range(6):
        name = "/".join(rng.choices(["a", "b", "x.env"], k=rng.randint(1, 3)))
        path = repo.path / archive.obstacle(repo.path, name)
        shutil.rmtree(path) if archive.is_folder(path) else path.unlink(missing_ok=True)
        if rng.random() < 0.2:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(rng.choice(["..", "b", "/nowhere"]))
        else:
            repo.write({name: str(rng.random())})


@pytest.mark.parametrize("seed", range(int(os.environ.get("PREMERGE_TEST_SEEDS", 5))))
async def test_files_folders_and_links_in_each_others_way(repo, call, seed):
    rng = random.Random(seed)
    repo.write({".git/info/exclude": "*.env\n"})
    for step in ("commit", "commit", "add", "leave"):
        shuffle_files(repo, rng)
        if step != "leave":
            repo.git("add", "--all", *rng.choice([["--force"], []]))
        if step == "commit":
            repo.git("commit", "-q", "--allow-empty", "-m", "Shuffle")
    before = whole_state(repo)
    await call("git_reset", hard=True, target=rng.choice(["HEAD", "HEAD~1"]))
    after = whole_state(repo)
    await call("git_undo")
    assert whole_state(repo) == before
    await call("git_undo")
    assert whole_state(repo) == after


async def test_undo_saves_later_work_first(repo, call):
    repo.commit({"a": "1", "b": "1"})
    repo.write({"a": "first draft", "notes/mine": "untracked"})
    before = whole_state(repo)
    undo_id = (await call("git_reset", hard=True))["undo_id"]
    repo.commit({"b": "committed later", "c": "new"}, "Later")
    repo.write({"a": "second draft"})
    later = whole_state(repo)
    with pytest.raises(SkillError, match=f"later work: commit .* Later .*changes to a.*{undo_id}"):
        await call("git_undo")
    assert whole_state(repo) == later
    undone = await call("git_undo", undo_id=undo_id)
    assert whole_state(repo) == before and undone["paths"] == ["a", "b", "c"]
    assert undone["index"] == ["b", "c", "notes/mine"] and "Later" in undone["commits_removed"][0]
    collect_garbage(repo)
    await call("git_undo")
    assert whole_state(repo) == later


async def test_an_older_snapshot_finds_its_history_in_a_later_one(repo, call):
    for n in range(3):
        tip = repo.commit({"a": str(n)})
    first = await call("git_reset", hard=True, target="HEAD~1")
    await call("git_reset", hard=True, target="HEAD~1")
    collect_garbage(repo)
    assert (await call("git_undo", undo_id=first["undo_id"]))["head"] == tip
    repo.git("fsck")


async def test_unstaging_saves_a_version_that_only_the_index_has(repo, call):
    repo.commit({"a": "1"})
    repo.write({"a": "staged"})
    repo.git("add", "a")
    repo.write({"a": "edited"})
    before = whole_state(repo)
    await call("git_undo", undo_id=(await call("git_reset", path="a"))["undo_id"])
    assert whole_state(repo) == before


@pytest.fixture
def dirty(repo):
    repo.commit({"a": "1"})
    repo.write({"a": os.urandom(200_000)})
    return whole_state(repo)


async def test_past_the_size_limit_it_refuses(repo, call, dirty):
    with (repo.path / "a").open("ab") as file:
        file.truncate(plans.MAX_SNAPSHOT_BYTES + 1)
    with pytest.raises(SkillError, match="too much to save"):
        await call("git_reset", hard=True)
    assert (repo.path / "a").stat().st_size == plans.MAX_SNAPSHOT_BYTES + 1


def test_a_full_disk_destroys_nothing(repo, premerge, home, dirty):
    resource = pytest.importorskip("resource")

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = premerge("call", "git_reset", '{"hard": true}', preexec_fn=no_room)
    assert done.returncode == 1 and "Nothing was changed" in done.stderr
    assert whole_state(repo) == dirty and not list(home.glob("undo/*/*"))


async def test_an_edit_during_saving_stops_the_reset(repo, call, dirty, monkeypatch):
    pack = archive.pack

    def pack_while_an_editor_saves(*arguments):
        pack(*arguments)
        repo.write({"a": "typed just now"})

    monkeypatch.setattr(archive, "pack", pack_while_an_editor_saves)
    with pytest.raises(SkillError, match="changed while they were being saved"):
        await call("git_reset", hard=True)
    assert (repo.path / "a").read_text() == "typed just now"


async def test_two_processes_reset_at_once(repo, call, premerge, dirty):
    runs = (asyncio.to_thread(premerge, "call", "git_reset", '{"hard": true}') for _ in range(2))
    ids = sorted(json.loads(done.stdout)["undo_id"] for done in await asyncio.gather(*runs))
    await call("git_undo", undo_id=ids[0])
    assert whole_state(repo) == dirty


async def test_what_cannot_be_restored_changes_nothing(repo, call, home, dirty):
    with pytest.raises(SkillError, match="nothing to undo"):
        await call("git_undo")
    undo_id = (await call("git_reset", hard=True))["undo_id"]
    with pytest.raises(SkillError, match=f"newest are: {undo_id}"):
        await call("git_undo", undo_id="../../x")
    repo.branch("other")
    with pytest.raises(SkillError, match="git_switch to main"):
        await call("git_undo")
    repo.git("switch", "-q", "main")
    (folder,) = home.glob("undo/*/*")
    os.truncate(folder / "work.tar", 5000)
    with pytest.raises(SkillError, match="damaged"):
        await call("git_undo")
    (folder / "manifest.json").write_text('{"format": 3}')
    with pytest.raises(SkillError, match="newer premerge"):
        await call("git_undo")
    assert (repo.path / "a").read_text() == "1"


async def test_the_preview_names_what_returns(repo, call, preview, dirty):
    undo_id = (await call("git_reset", hard=True))["undo_id"]
    repo.commit({"b": "1"}, "Made since")
    shown = (await preview("git_undo", undo_id=undo_id)).message
    assert undo_id in shown and "Made since" in shown and "```\na\nb\n```" in shown
