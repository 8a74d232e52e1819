import pytest

from app.runtime import Runtime
from app.settings import load_settings
from skills.core.paging import to_text
from skills.errors import NotAllowed, SkillError
from tests.support.repos import GitRepo

pytestmark = pytest.mark.anyio


async def test_read_lines_here_and_at_a_ref(repo, call):
    repo.commit({"src/a.py": "one\ntwo\nthree\n"})
    repo.write({"src/a.py": b"\xef\xbb\xbfuno\r\nd\x0cos\r\ncaf\xe9"})
    assert await call("read_file", path="src/a.py") == (
        "src/a.py in the work tree, lines 1-3 of 3:\n1\tuno\n2\td\x0cos\n3\tcaf\\xe9"
    )
    assert await call("read_file", path="src/a.py", ref="main", start_line=2, end_line=2) == (
        "src/a.py in main, lines 2-2 of 3:\n2\ttwo"
    )


@pytest.mark.parametrize("ref", [None, "HEAD"])
async def test_read_says_what_is_wrong(repo, call, ref):
    repo.commit({"src/app.py": "1\n", "logo": b"\0", "big": "x" * 5_000_001, "empty": ""})
    assert (await call("read_file", path=".", ref=ref)).endswith("big\nempty\nlogo\nsrc/")
    assert "is empty" in await call("read_file", path="empty", ref=ref)
    for arguments, cause in (
        ({"path": "app.py"}, "Did you mean 'src/app.py'"),
        ({"path": "logo"}, "binary"),
        ({"path": "big"}, "over the limit"),
        ({"path": "src/app.py", "start_line": 5}, "ends at line 1"),
    ):
        with pytest.raises(SkillError, match=cause):
            await call("read_file", ref=ref, **arguments)


async def test_search(repo, call):
    repo.commit({"a.py": "x = f(1)\n", "built/kept.js": "f(2)\n"})
    repo.write({".gitignore": "built/\n", "new:1.py": "F(3)\n", "min.js": "a" * 9000 + "f(4)"})
    found = (await call("search_code", pattern="f(", ignore_case=True)).split("\n")
    assert found[:3] == [
        "4 matching lines in 4 files of the work tree:",
        "a.py:1: x = f(1)",
        "built/kept.js:1: f(2)",
    ]
    assert found[3].endswith("f(4) [part of a line of 9,004 bytes]")
    assert found[4] == "new:1.py:1: F(3)"
    at_ref = await call("search_code", pattern=r"f\(\d", regex=True, ref="main", path="*.py")
    assert at_ref == "1 matching line in 1 file of main:\na.py:1: x = f(1)"
    assert "regex=true" in await call("search_code", pattern="-x|y")
    with pytest.raises(SkillError, match="not a valid regex"):
        await call("search_code", pattern="f(", regex=True)
    with pytest.raises(SkillError, match="no nowhere"):
        await call("search_code", pattern="f", path="nowhere")


async def test_what_is_off_limits_stays_unread(repo, call, tmp_path):
    repo.commit({".gitignore": ".env\n", "swapped/file": "public"})
    repo.write({".env": "secret"})
    repo.git("stash", "--all")
    repo.write({".env": "secret", "../outside/file": "secret", "swapped/file": None})
    repo.git("config", "some.key", "secret")
    (repo.path / "swapped").rmdir()
    GitRepo.init(repo.path / "bare", "--bare").git("config", "some.key", "secret")
    for link, target in {"swapped": tmp_path / "outside", "alias": ".env"}.items():
        (repo.path / link).symlink_to(target)
    for path in (".env", "alias", "swapped/file", ".git/config", "bare/config", "../outside/file"):
        with pytest.raises(NotAllowed):
            await call("read_file", path=path)
    with pytest.raises(NotAllowed):
        await call("read_file", path=".env", ref="stash^3")
    repo.write({".git/info/exclude": "file\n"})  # makes the search read tracked files by name
    for ref in (None, "stash^3"):
        assert "No match" in await call("search_code", pattern="secret", ref=ref)
        assert "secret" not in await call("git_diff", commit=ref)


@pytest.mark.parametrize("ignore", ["", "state/\n"])
async def test_premerge_home_inside_the_repository(repo, monkeypatch, ignore):
    repo.commit({".gitignore": ignore, "a": "1"})
    repo.write({"state/token": "secret", "a": "2"})
    monkeypatch.setenv("PREMERGE_HOME", str(repo.path / "state"))
    async with Runtime(load_settings()) as runtime:

        async def text(name, **arguments):
            return to_text(await runtime.registry.call(runtime.owner(), name, arguments))

        for name in ("read_file", "git_add", "git_diff"):
            with pytest.raises(NotAllowed):
                await text(name, path="state/token")
        assert "No match" in await text("search_code", pattern="secret")
        assert "state" not in await text("read_file", path=".")
        assert "state" not in await text("git_add", all=True)
        assert repo.git("ls-files") == ".gitignore\na"
        await text("git_reset", hard=True)
        assert '"index":["a"]' in await text("git_undo")
