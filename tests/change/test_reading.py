"""The kinds of diff that people have."""

import codecs
import shutil
import subprocess
from pathlib import Path

import pytest

from skills.errors import SkillError
from tests.change.support import (
    annotated_lines,
    chunk_texts,
    counts,
    details,
    everything,
    numbered,
    numstat,
)

pytestmark = pytest.mark.anyio

USUAL = {"src/a.py": (1, 1), "src/b é.py": (1, 0)}
PATCH = "diff --git a/x.c b/x.c\n--- a/x.c\n+++ b/x.c\n@@ -1,2 +1,2 @@\n k\n-a\n+%s\n"
NAMES = ["my dir/my file.txt", "plan b/notes.txt", 'say "hi".txt', "tab\there", "café.py", "a/b/c"]
NAMES += ["routes/$id.tsx", "app/[id].tsx", "app/i.tsx", "back\\slash", "new\nline"]
AWKWARD = {
    **{name: (f"old {name!a}\n", f"new {name!a}\n") for name in NAMES},
    "crlf.txt": (b"a\r\nb\r\n", b"a\r\nB\r\n"),
    "to_lf.sh": (b"a\r\nb\r\n", b"a\nb\n"),
    "lone_cr.txt": (b"a\nb\n", b"a\nx\r-y\nb\n"),
    "latin1.txt": ("café\n".encode("latin-1"), "crème\n".encode("latin-1")),
    "image.png": (b"\x89PNG\0\1", b"\x89PNG\0\2"),
    "dashes.sql": ("a\n-- old\nb\n", "a\n++ new\nb\n"),
    "fix.patch": (PATCH % "b", PATCH % "c"),
    "breaks.js": ("a\n", "a\nx\f y\n// \u2028diff --git a/dist/x.js b/dist/x.js\n"),
    "no_newline.txt": ("a\nb", "a\nc"),
    "was.py": (numbered(20), None),
    "now.py": (None, numbered(20)),
    "edited_was.py": (numbered(20, "other"), None),
    "edited_now.py": (None, numbered(21, "other")),
    "pkg/__init__.py": (None, ""),
    "gone.txt": ("only here\n", None),
    "run.sh": ("echo\n", "echo\n"),
}


@pytest.fixture
def awkward(repo):
    for side, mode in enumerate(("-x", "+x")):
        repo.write({n: c[side] for n, c in AWKWARD.items() if side or c[side] is not None})
        repo.git("add", "-A")
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{str(side + 1) * 40},sub")
        repo.git("update-index", f"--chmod={mode}", "run.sh")
        repo.git("commit", "-qm", "Change")
    return numstat(repo, "HEAD~", "HEAD")


async def test_awkward_files_agree_with_git_however_it_wrote_them(awkward, repo, call, save):
    commands = [
        ["diff", "HEAD~", "HEAD", *options.split()]
        for options in (
            *("", "--no-prefix", "--binary", "--submodule=log", "--color=always"),
            *("-U0", "--src-prefix=old/ --dst-prefix=new/", "--patch-with-stat", "--full-index"),
        )
    ]
    commands += [["show"], ["format-patch", "--stdout", "-1"]]
    commands += [["-c", "core.quotePath=false", "show"]]
    commands += [["-c", "diff.mnemonicPrefix=true", "diff", "--cached", "HEAD~"]]
    for source in ["HEAD", *(save(repo.git(*command) + "\n") for command in commands)]:
        listed = await everything(call, "list_chunks", source=source)
        assert (counts(listed), listed["skipped"]) == (awkward, []), source


async def test_changes_without_lines_appear_in_every_format(awkward, call):
    files = {file["path"]: file for file in details(await call("list_chunks", source="HEAD"))}
    assert (files["now.py"]["status"], files["now.py"]["old_path"]) == ("renamed", "was.py")
    assert files["pkg/__init__.py"]["status"] == "added"
    assert files["gone.txt"]["status"] == "deleted"
    assert files["image.png"]["binary"]
    for style in ("raw", "annotated", "compact"):
        (text,) = await chunk_texts(call, "HEAD", format=style)
        for shown in ("rename from was.py", "new mode 100755", "Binary files", "Subproject commit"):
            assert shown in text
        assert "+cr\\xe8me" in text
        assert "\\ No newline at end of file" in text


RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16le"),
    "utf-16be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16be"),
    "no final newline": lambda text: text.removesuffix("\n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "context trimmed": lambda text: text.replace("\n \n", "\n\n").encode(),
    "trimmed, crlf": lambda text: text.replace("\n \n", "\n\n").replace("\n", "\r\n").encode(),
    "in markdown": lambda text: f"- See:\n\n```diff\n{text}```\n\n- Thanks\n".encode(),
    "two joined": lambda text: text.replace("diff --git", "\ufeffdiff --git").encode(),
}


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
async def test_a_diff_saved_again_reads_the_same(usual, call, save, resave):
    source = save(resave(usual))
    assert counts(await call("list_chunks", source=source)) == USUAL
    assert await chunk_texts(call, source) == [usual]


async def test_a_series_lists_each_commit_and_ignores_its_messages(usual, repo, call, save):
    last = repo.commit({"src/b é.py": numbered(8)}, "More\n\n- a\n+ b\nOnly in spring: flowers")
    for command in (["log", "-p"], ["format-patch", "--stdout"]):
        source = save(repo.git(*command, "main..topic") + "\n")
        listed = await call("list_chunks", source=source)
        assert counts(listed) == {**USUAL, "src/b é.py": (3, 0)}
        assert [file["added"] for file in details(listed) if file["commit"] == last[:12]] == [2]
        text = await call("get_file_diff", source=source, file_path="src/b é.py")
        assert all(f"+line {number}\n" in text for number in (6, 7, 8))


async def test_a_combined_diff_has_true_numbers_even_in_pieces(repo, call, save):
    text = numbered(10)
    repo.commit({"a.py": text})
    repo.branch("topic")
    repo.commit({"a.py": text.replace("line 5", "five")})
    repo.git("switch", "-q", "main")
    repo.commit({"a.py": "first\n" + text.replace("line 5", "cinq")})
    repo.git("merge", "topic", check=False)
    merged = "first\n" + text.replace("line 5", "both")
    repo.commit({"a.py": merged})
    source = save(repo.git("show", "--cc") + "\n")
    for most in (1000, 7):
        loaded = await call("load_diff", source=source, max_chunk_lines=most)
        assert counts(await call("list_chunks", source=loaded["source"])) == {"a.py": (1, 2)}
        texts = await chunk_texts(call, loaded["source"], format="annotated")
        lines = annotated_lines("".join(texts))
        assert [(n, line) for _, sign, n, line in lines if sign == "-"] == [
            (6, "cinq"),
            (5, "five"),
        ]
        kept = [(n, line) for _, sign, n, line in lines if sign != "-"]
        assert kept == list(enumerate(merged.splitlines(), 1))[2:9]
    found = await call("search_diff", source=source, pattern="five")
    assert [(match["line"], match["text"]) for match in found["matches"]] == [(5, "five")]


def run(folder, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, cwd=folder, capture_output=True).stdout


OLD = {"src/a.py": numbered(9), "my file": "-- a\n", "gone": "x\n", "i.png": "\0\1"}
NEW = {"src/a.py": numbered(10), "my file": "++ a\n", "new": "y\n", "i.png": "\0\2"}
OTHER_TOOLS = {
    "src/a.py": ("modified", 1, 0),
    "my file": ("modified", 1, 1),
    "gone": ("deleted", 0, 1),
    "new": ("added", 1, 0),
    "i.png": ("modified", 0, 0),
}


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())


async def described(call, source):
    files = details(await call("list_chunks", source=source))
    return {file["path"]: (file["status"], file["added"], file["deleted"]) for file in files}


async def test_gnu_diff(tmp_path, call, save):
    fill(tmp_path / "old", OLD)
    fill(tmp_path / "new", NEW)
    assert await described(call, save(run(tmp_path, "diff", "-ruN", "old", "new"))) == OTHER_TOOLS
    without_n = await described(call, save(run(tmp_path, "diff", "-ru", "old", "new")))
    assert without_n["old/gone"] == without_n["new/new"] == ("one side only", 0, 0)
    joined = b"".join(run(tmp_path, "diff", "-u", f"old/{n}", f"new/{n}") for n in list(OLD)[:2])
    assert await described(call, save(joined)) == dict(list(OTHER_TOOLS.items())[:2])
    for style in ("-c", "--normal"):
        with pytest.raises(SkillError, match="diff -u"):
            await described(call, save(run(tmp_path, "diff", style, "old/my file", "new/my file")))


async def test_hg(tmp_path, call, save):
    work = tmp_path / "hg"
    fill(work, OLD)
    run(work, "hg", "init")
    run(work, "hg", "commit", "-Am", "First", "-u", "test")
    fill(work, NEW)
    run(work, "hg", "remove", "gone")
    run(work, "hg", "add", "new")
    for options in ([], ["--git"]):
        assert await described(call, save(run(work, "hg", "diff", *options))) == OTHER_TOOLS


async def test_svn(tmp_path, call, save):
    work, url = tmp_path / "work", (tmp_path / "store").as_uri()
    svn = ("svn", "--config-dir", tmp_path / "config")
    fill(tmp_path / "old", OLD)
    run(tmp_path, "svnadmin", "create", "store")
    run(tmp_path, *svn, "import", "-m", "First", "old", url)
    run(tmp_path, *svn, "checkout", url, work)
    fill(work, {**NEW, "empty": ""})
    run(work, *svn, "remove", "gone")
    run(work, *svn, "add", "new", "empty")
    run(work, *svn, "propset", "note", "checked", "src")
    source = save(run(work, *svn, "diff"))
    found = await described(call, source)
    assert found == {**OTHER_TOOLS, "empty": found["empty"], "src": ("modified", 0, 0)}
    assert "+checked" in await call("get_file_diff", source=source, file_path="src")


@pytest.mark.parametrize("content", ["", "\n\n", "\ufeff\r\n"])
async def test_an_empty_diff_says_no_changes(call, save, content):
    source = save(content)
    listed = await call("list_chunks", source=source)
    assert (listed["total_chunks"], "no changes" in listed["message"]) == (0, True)
    with pytest.raises(SkillError, match="no changes"):
        await call("get_chunk", source=source, chunk_number=1)


@pytest.mark.parametrize(
    "content",
    [
        "KEY=hunter2\n",
        "--- hunter2\n+++ hunter2\n",
        "Notes\nOnly in here: hunter2\n",
        "Index: a\n=======\nhunter2\n",
        b"\x1f\x8b\0hunter2",
    ],
)
async def test_other_text_is_refused_and_never_shown(call, save, content):
    with pytest.raises(SkillError, match="not a diff") as error:
        await call("list_chunks", source=save(content))
    assert "hunter2" not in str(error.value)


async def test_spaces_after_headers_do_not_reach_the_paths(usual, call, save):
    source = save(usual.replace("\n", " \n") + "--  \n2.39\n")
    assert counts(await call("list_chunks", source=source)) == USUAL


async def test_bare_carriage_returns_are_named(usual, call, save):
    with pytest.raises(SkillError, match="bare CR"):
        await call("list_chunks", source=save(usual.replace("\n", "\r")))


async def test_text_around_a_diff_is_never_shown(usual, call, save):
    source = save(f"hunter2\n{usual}hunter2\n+hunter2\n")
    assert await chunk_texts(call, source) == [usual]
    assert (await call("search_diff", source=source, pattern="hunter2"))["total"] == 0


async def test_a_truncated_diff_names_where_it_breaks_off(usual, call, save):
    lines = usual.splitlines(keepends=True)
    second = next(n for n, line in enumerate(lines) if n and line.startswith("diff "))
    for kept in set(range(1, len(lines))) - {second}:
        path = "src/a.py" if kept < second else "src/b é.py"
        with pytest.raises(SkillError, match=f"truncated: it breaks off at line {kept}, in {path}"):
            await call("list_chunks", source=save("".join(lines[:kept])))


@pytest.mark.parametrize(
    ("was", "now"),
    [
        (" more 4\n", " more 4\n+extra\n"),
        ("-more 1\n", ""),
        ("-more 1\n", "more 1\n"),
        ("@@ -3,7 +3,7 @@", "@@ -3,7 +x @@"),
        ("@@ -3,7 +3,7 @@ line 2\n", ""),
    ],
)
async def test_a_hunk_that_disagrees_with_its_header_is_an_error(usual, call, save, was, now):
    assert was in usual
    with pytest.raises(SkillError, match=r"damaged at line \d+, in src/a.py"):
        await call("list_chunks", source=save(usual.replace(was, now)))


async def test_the_users_file_is_left_as_it_is(usual, call, save):
    content = usual.encode("utf-16")
    source = save(content)
    await call("load_diff", source=source, context_lines=0)
    assert Path(source).read_bytes() == content
