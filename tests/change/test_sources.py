"""Every kind of source, who may name it, and when it is read again."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from skills.change import change
from skills.change.grammar import open_change
from skills.core import caches
from skills.errors import NotAllowed, SkillError
from skills.git import objects
from skills.tools.diff import list_chunks, load_diff
from tests.change.support import counts, numbered

pytestmark = pytest.mark.anyio


@pytest.fixture
def paths(call):
    async def of(source=None, **arguments):
        return set(counts(await call("list_chunks", source=source, **arguments)))

    return of


@pytest.fixture
def diverged(repo):
    repo.commit({"base.txt": "1\n", ".gitignore": ".env\n"})
    repo.branch("topic")
    repo.commit({"first.txt": "a\n"})
    repo.commit({"second.txt": "b\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"on_main.txt": "c\n"})
    repo.git("switch", "-q", "topic")
    return {"first.txt", "second.txt"}


def git_files(repo):
    return {path: path.read_bytes() for path in (repo.path / ".git").rglob("*") if path.is_file()}


async def test_branches_are_compared_from_their_merge_base(diverged, paths):
    for source in ("main...topic", "main..topic", "main...", "...topic", None):
        assert await paths(source) == diverged


async def test_one_commit(diverged, repo, paths, call):
    assert await paths("HEAD") == {"second.txt"}
    assert await paths("HEAD~2") == {"base.txt", ".gitignore"}
    repo.git("merge", "-q", "main")
    assert await paths("HEAD") == {"on_main.txt"}
    assert "first parent" in (await call("list_chunks", source="HEAD"))["compared"]


async def test_uncommitted_work_is_read_without_touching_the_repository(diverged, repo, paths):
    repo.write({"staged.txt": "s\n"})
    repo.git("add", "staged.txt")
    repo.write({"base.txt": "2\n", "new/untracked.txt": "u\n", ".env": "KEY=1\n"})
    (repo.path / ".git" / "index.lock").touch()
    before = git_files(repo)
    assert await paths("staged") == {"staged.txt"}
    uncommitted = {"staged.txt", "base.txt", "new/untracked.txt"}
    assert await paths("worktree") == uncommitted
    assert await paths() == uncommitted | diverged
    assert git_files(repo) == before


async def test_work_that_cannot_be_read_is_named(repo, call, monkeypatch):
    monkeypatch.setattr(objects, "HUGE_BYTES", 100)
    repo.write({"a.txt": "a\n", "data.csv": numbered(100)})
    for expected in (["data.csv"], ["data.csv", "inner/"]):
        listed = await call("list_chunks", source="worktree")
        assert set(counts(listed)) == {"a.txt"}
        assert [file["path"] for file in listed["skipped"]] == expected
        repo.git("init", "-q", "inner")


async def test_premerge_home_is_not_part_of_a_work_tree(repo, premerge):
    repo.write({"a.txt": "a\n", "state/token": "secret\n"})
    done = premerge(
        "call", "list_chunks", env={**os.environ, "PREMERGE_HOME": str(repo.path / "state")}
    )
    assert set(counts(json.loads(done.stdout))) == {"a.txt"}


async def test_a_hook_sees_what_is_about_to_be_committed(repo, paths, monkeypatch):
    repo.commit({"a.txt": "1\n"})
    repo.write({"a.txt": "2\n"})
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/next-index")
    repo.git("add", "a.txt")
    assert await paths("staged") == {"a.txt"}


async def test_unresolved_conflicts(repo, paths):
    repo.commit({"a.txt": "1\n"})
    repo.branch("topic")
    repo.commit({"a.txt": "2\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"a.txt": "3\n"})
    repo.git("merge", "topic", check=False)
    assert await paths("worktree") == {"a.txt"}
    with pytest.raises(SkillError, match="unresolved conflicts"):
        await paths("staged")


async def test_the_default_falls_back_to_the_last_commit(repo, call, paths):
    assert await paths() == set()
    repo.commit({"a.txt": "a\n"})
    repo.commit({"b.txt": "b\n"})
    assert await paths() == {"b.txt"}
    assert "last commit" in (await call("list_chunks"))["compared"]


async def test_since_a_date(repo, paths, monkeypatch):
    for day in ("01", "10", "20"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2020-01-{day}T00:00:00")
        repo.commit({day: day})
    assert await paths("since:2020-01-10") == {"10", "20"}
    assert await paths("since:2019-01-01") == {"01", "10", "20"}
    assert await paths("since:2 weeks ago") == set()
    with pytest.raises(SkillError, match="Cannot read the date"):
        await paths("since:last wek")


async def test_a_shallow_clone_does_not_pass_for_a_first_commit(diverged, repo, paths):
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), "shallow")
    for source in ("HEAD", "since:2001-01-01"):
        with pytest.raises(SkillError, match="shallow"):
            await paths(source, repo_path="shallow")


async def test_display_settings_do_not_change_the_diff(usual, repo, call):
    for setting in (
        "diff.noprefix=true",
        "color.ui=always",
        "diff.external=false",
        "diff.context=0",
    ):
        repo.git("config", *setting.split("="))
    text = await call("get_file_diff", source="main...topic", file_path="src/a.py")
    assert text.partition("\n")[2] in usual


async def test_ways_to_name_a_file(usual, repo, tmp_path, paths, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    repo.write({"out/my changes": usual, "HEAD~": usual})
    monkeypatch.chdir(repo.path / "out")
    for name in ("my changes", "out\\my changes", "~/repo/out/my changes", '"out/my changes"'):
        assert await paths(name) == {"src/a.py", "src/b é.py"}
    assert (await paths("HEAD~"), await paths("HEAD~1")) == ({"src/a.py", "src/b é.py"},) * 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("missing.diff", "There is no file missing.diff"),
        ("./src", "is a directory"),
        ("main...topc", "Did you mean 'topic'"),
        ("--output=x", "not a valid"),
        ("main...--output=x", "not a valid"),
        ("HEAD?pin=0&max_chunk_lines=0", "damaged"),
        ("https://example.invalid/o/r/pull/1", "must begin with"),
    ],
)
async def test_a_bad_source_is_explained(usual, paths, source, message):
    with pytest.raises(SkillError, match=message):
        await paths(source)


async def test_a_file_over_the_limit_is_refused(paths, save):
    source = save("")
    os.truncate(source, (512 << 20) + 1)
    with pytest.raises(SkillError, match="512 MiB"):
        await paths(source)


async def test_changes_are_noticed_and_pins_go_stale(usual, repo, call, paths, save):
    file = save(usual)
    sources = (file, "main...topic", None)
    pins = [(await call("load_diff", source=source))["source"] for source in sources]
    os.utime(file)
    for pin in pins:
        assert "src/a.py" in await paths(pin)
    Path(file).write_bytes(usual.replace("src/a.py", "src/z.py").encode())
    repo.commit({"src/z.py": "z\n"})
    for source, pin in zip(sources, pins, strict=True):
        assert "src/z.py" in await paths(source)
        with pytest.raises(SkillError, match="stale"):
            await paths(pin)
        assert "src/z.py" in await paths((await call("load_diff", source=pin))["source"])


async def test_a_pin_works_in_another_process(usual, call, premerge):
    loaded = await call("load_diff", source="HEAD", include_patterns="*é*,a&b", repo_path=".")
    done = premerge("call", "list_chunks", json.dumps({"absolute_file_path": loaded["source"]}))
    assert set(counts(json.loads(done.stdout))) == {"src/b é.py"}


async def test_only_a_session_remembers_settings(usual, ctx):
    for caller, files in ((replace(ctx, session={}), 1), (ctx, 2)):
        await load_diff(caller, "main...topic", exclude_patterns="a.py")
        assert (await list_chunks(caller, "main...topic"))["files"] == files


async def test_caches_are_bounded_and_can_be_lost(usual, ctx, call, paths, home, monkeypatch):
    monkeypatch.setattr(change, "MAX_DIFFS", 2)
    monkeypatch.setattr(caches, "MAX_STORE_BYTES", 2 << 20)
    for context in (5, 4, 2, 1, 0, None):
        await call("load_diff", source="HEAD", context_lines=context)
    assert len(ctx.host.shared(change.Library).kept) == 2
    stored = list((home / "diffs").iterdir())
    assert len(stored) <= 3
    for path in stored:
        path.unlink()
    assert "+één" in await call("get_chunk", source="HEAD", chunk_number=1)


async def test_a_pull_request_open_and_merged(github, diverged, repo, ctx, paths):
    hosted = github.add_repo("o/r", repo)
    github.add_pull(hosted, 7, "topic", title="Add two")
    assert await paths("o/r#7") == await paths(f"{github.origin}/o/r/pull/7/files?w=1") == diverged
    source = (await open_change(ctx, "o/r#7")).source
    assert (source.pull.title, source.base_tip) == ("Add two", repo.git("rev-parse", "main"))
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "topic")
    repo.git("push", "-q", hosted.git.path, "main", ":topic")
    hosted.pulls[7]["merged"] = True
    assert await paths("o/r#7") == diverged


async def test_remote_callers_reach_only_what_their_token_reads(github, usual, repo, runtime, save):
    hosted = github.add_repo("o/r", repo, readers={"reader"})
    github.add_pull(hosted, 7, "topic")
    reader, stranger = (runtime.remote(github.add_user(login)) for login in ("reader", "stranger"))
    for request in (("o/r#7", None), ("main...topic", "o/r")):
        pinned = (await load_diff(reader, request[0], repo_path=request[1]))["source"]
        assert (await list_chunks(reader, pinned))["files"] == 2
        for asked in (request, (pinned,)):
            with pytest.raises(SkillError, match="cannot see it"):
                await list_chunks(stranger, *asked)
    with pytest.raises(NotAllowed):
        await list_chunks(reader, save(usual))
    asked_before = len(github.requests)
    with pytest.raises(NotAllowed):
        await list_chunks(runtime.commenter(reader.github.token, "o/other"), "o/r#7")
    assert len(github.requests) == asked_before
    mentioned = runtime.commenter(reader.github.token, "o/r", "refs/pull/7/head")
    assert (await list_chunks(mentioned))["compared"] == "pull request o/r#7"
