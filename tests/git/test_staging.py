import asyncio
import shutil
import subprocess

import pytest

from skills.errors import NotAllowed, SkillError
from skills.writes import writing
from tests.git.states import hook, start_conflict, whole_state

pytestmark = pytest.mark.anyio


async def test_a_name_is_literal_if_it_exists_or_is_tracked_else_a_glob(repo, call):
    repo.commit({"[gone].tsx": "", "g.tsx": "1"})
    names = ["[id].tsx", "i.tsx", "$postId.tsx", ":odd", "-n", "src/deep/a.py", "b.py"]
    repo.write({**dict.fromkeys(names, "x"), "[gone].tsx": None, "g.tsx": "2"})
    for name in ("[id].tsx", "$postId.tsx", "[gone].tsx", ":odd", "-n"):
        assert (await call("git_add", path=name))["staged"] == [name]
    assert (await call("git_add", path="*.py"))["staged"] == ["b.py", "src/deep/a.py"]
    assert (await call("git_add", update=True))["staged"] == ["g.tsx"]
    assert (await call("git_add", all=True))["staged"] == ["i.tsx"]
    assert len((await call("git_status"))["staged"]) == 9
    with pytest.raises(SkillError, match="No file matches"):
        await call("git_add", path="*.rs")


async def test_ignored_files_are_not_staged(repo, call):
    repo.write({".gitignore": ".env\n", ".env": "secret"})
    with pytest.raises(NotAllowed, match="ignored"):
        await call("git_add", path=".env")
    assert (await call("git_add", path="."))["staged"] == [".gitignore"]


async def test_commit_keeps_the_message_and_obeys_autocrlf(repo, call):
    repo.git("config", "core.autocrlf", "true")
    repo.write({"a.txt": "one\r\n"})
    await call("git_add", path=str(repo.path / "a.txt"))
    message = "-m $(été)\n\n#12 is fixed"
    result = await call("git_commit", message=message)
    assert (result["hash"], result["message"]) == (repo.git("rev-parse", "HEAD"), message)
    assert repo.git("cat-file", "-s", "HEAD:a.txt") == "4"


async def test_commit_says_why_not(repo, call):
    repo.commit({"a.txt": "1"})
    with pytest.raises(SkillError, match="clean"):
        await call("git_commit", message="x")
    repo.write({"a.txt": "2"})
    with pytest.raises(SkillError, match="git_add first"):
        await call("git_commit", message="x")
    with pytest.raises(SkillError, match="message is empty"):
        await call("git_commit", message=" ", all=True)
    hook(repo, "pre-commit", "echo lint says no; exit 3")
    with pytest.raises(SkillError, match=r"(?s)pre-commit hook refused.*lint says no"):
        await call("git_commit", message="x", all=True)
    hook(repo, "pre-commit", "read answer; true")
    hook(repo, "commit-msg", 'echo "Ticket: 7" >> "$1"')
    assert (await call("git_commit", message="x", all=True))["message"] == "x\nTicket: 7"


async def test_commit_signs_as_configured(repo, call, tmp_path):
    repo.commit({"a.txt": "1"})
    repo.write({"a.txt": "2"})
    repo.git("config", "commit.gpgsign", "true")
    repo.git("config", "gpg.program", "false")
    with pytest.raises(SkillError, match="failed to sign"):
        await call("git_commit", message="x", all=True)
    if not shutil.which("ssh-keygen"):
        pytest.skip("needs ssh-keygen")
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True
    )
    repo.git("config", "gpg.format", "ssh")
    repo.git("config", "user.signingkey", tmp_path / "key")
    await call("git_commit", message="x", all=True)
    assert "BEGIN SSH SIGNATURE" in repo.git("cat-file", "commit", "HEAD")


async def test_a_merge_is_concluded_but_never_with_its_markers(repo, call):
    start_conflict(repo)
    with pytest.raises(SkillError, match=r"still have conflicts: a\.txt"):
        await call("git_commit", message="Merge", all=True)
    repo.write({"a.txt": "main\n"})
    await call("git_add", path="a.txt")
    await call("git_commit", message="Merge")
    assert repo.git("rev-parse", "HEAD^2") == repo.git("rev-parse", "side")


async def test_unstaging(repo, call):
    repo.write({"a": "1", "b": "1"})
    repo.git("add", ".")
    assert (await call("git_reset", path="a"))["unstaged"] == ["a"]
    assert (await call("git_reset"))["unstaged"] == ["b"]
    assert (await call("git_status"))["status"] == ["?? a", "?? b"]
    with pytest.raises(SkillError, match="takes no path"):
        await call("git_reset", path="a", hard=True)


async def test_writers_take_turns(repo, call):
    repo.write({f"{n}.txt": "x" for n in range(8)})
    await asyncio.gather(*(call("git_add", path=f"{n}.txt") for n in range(8)))
    assert len((await call("git_status"))["staged"]) == 8


async def test_reads_go_on_during_a_slow_hook_and_cancelling_frees_the_repository(repo, call):
    repo.commit({"a": "1"})
    repo.write({"a": "2"})
    hook(repo, "pre-commit", "touch .git/started; sleep 60")
    committing = asyncio.ensure_future(call("git_commit", message="x", all=True))
    while not (repo.path / ".git/started").exists():
        await asyncio.sleep(0.01)
    results = await asyncio.gather(*(call("git_status") for _ in range(20)))
    assert all(result["status"] == ["M a"] for result in results) and not committing.done()
    committing.cancel()
    assert (await call("git_add", path="a"))["staged"] == ["a"]


async def test_waits_a_little_for_another_git(repo, call, monkeypatch):
    repo.write({"a": "1"})
    lock = repo.path / ".git/index.lock"
    lock.touch()
    with monkeypatch.context() as patch, pytest.raises(SkillError, match=r"index\.lock"):
        patch.setattr(writing, "INDEX_LOCK_SECONDS", 0)
        await call("git_add", path="a")
    asyncio.get_running_loop().call_later(0.1, lock.unlink)
    assert (await call("git_add", path="a"))["staged"] == ["a"]


@pytest.mark.parametrize(
    ("name", "arguments", "shown", "not_shown"),
    [
        ("git_add", {"update": True}, "M a.txt", "new.txt"),
        ("git_commit", {"message": "Hello", "all": True}, "M a.txt", "new.txt"),
        ("git_reset", {"hard": True, "target": "HEAD~1"}, "Second", "new.txt"),
        ("git_reset", {}, "b.txt", "a.txt"),
    ],
)
async def test_previews_are_exact_and_change_nothing(
    repo, preview, name, arguments, shown, not_shown
):
    repo.commit({"a.txt": "1"})
    repo.commit({"b.txt": "1"}, "Second")
    repo.write({"a.txt": "2", "b.txt": "2", "new.txt": ""})
    repo.git("add", "b.txt")
    before = whole_state(repo)
    first = await preview(name, **arguments)
    assert shown in first.message and not_shown not in first.message
    assert await preview(name, **arguments) == first and whole_state(repo) == before
    repo.write({"a.txt": "changed since"})
    assert (await preview(name, **arguments)).state != first.state
