import json
import os
import sys
from dataclasses import replace

import pytest

from skills.core.paging import to_json
from skills.errors import NotAllowed, SkillError
from skills.registry import Effect
from skills.writes.files import TextFile
from tests.merge.support import MARK

pytestmark = pytest.mark.anyio

CODE = "first = 1\nsecond = 2\nthird = 3\n"
EDIT = f"first = 1\nadded = 0\nsecond = 2\n{MARK}\n"
MERGED = "first = 1\nadded = 0\nsecond = 2\nthird = 3\n"


@pytest.fixture
def file(repo):
    repo.commit({"a.py": CODE})
    return repo.path / "a.py"


@pytest.fixture
def bound(runtime):
    return lambda **arguments: runtime.registry.get("edit_snippet").bind(arguments)


async def test_without_a_file_it_only_reads(bound, ctx):
    call = bound(original_code=CODE, edit_snippet=EDIT)
    result = await call.run(ctx)
    assert call.effect is Effect.READ
    assert (result["merged_code"], result["method"], result["assumed"]) == (MERGED, "aligned", [])
    assert "\n+added = 0\n" in result["diff"]


async def test_a_file_is_edited_in_place(call, file, repo):
    result = await call("edit_snippet", file_path="a.py", edit_snippet=EDIT)
    assert file.read_text() == MERGED
    assert result["written"] and "merged_code" not in result
    assert repo.git("status", "--porcelain") == " M a.py"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("3\n", "3\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: (text + "\n\n").encode(),
        lambda text: (text + "# café\x0c\u00a0\n").encode("latin-1"),
    ],
    ids=["crlf", "cr", "mixed", "bom", "unterminated", "blank-lines", "latin-1"],
)
async def test_untouched_bytes_stay(call, file, saved):
    file.write_bytes(saved(CODE))
    await call("edit_snippet", file_path="a.py", edit_snippet=EDIT)
    assert file.read_bytes() == saved(MERGED)


@pytest.mark.parametrize("seen_as", ["\ufffd", "\\udce9"])
async def test_context_with_bytes_that_are_not_utf8_keeps_them(call, file, seen_as):
    file.write_bytes(b"first = 1\n# caf\xe9 au lait\nlast = 2\n")
    edit = f"first = 1\n# caf{seen_as} au lait\nadded = 0\nlast = 2\n"
    await call("edit_snippet", file_path="a.py", edit_snippet=edit)
    assert file.read_bytes() == b"first = 1\n# caf\xe9 au lait\nadded = 0\nlast = 2\n"


@pytest.mark.skipif(sys.platform == "win32", reason="modes and links are POSIX's")
async def test_the_mode_and_a_link_to_the_file_stay(call, file):
    file.chmod(0o751)
    link = file.with_name("link.py")
    link.symlink_to(file.name)
    await call("edit_snippet", file_path="link.py", edit_snippet=EDIT)
    assert link.is_symlink() and file.read_text() == MERGED
    assert file.stat().st_mode & 0o777 == 0o751


async def test_a_fragment_settles_repeated_code_whatever_the_line_endings(call, file):
    file.write_bytes(b"def a():\r\n    go()\r\n\r\ndef b():\r\n    go()\r\n")
    await call(
        "edit_snippet",
        file_path="a.py",
        original_code="def b():\n    go()",
        edit_snippet=f"{MARK}\n    go()\n    stop()\n",
    )
    assert (
        file.read_bytes() == b"def a():\r\n    go()\r\n\r\ndef b():\r\n    go()\r\n    stop()\r\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"file_path": None}, "needs file_path, original_code or both"),
        ({"file_path": "b.py"}, "b.py does not exist"),
        ({"original_code": "fourth"}, "does not occur in a.py"),
        ({"original_code": " = "}, "more than once in a.py: on lines 1 and 2"),
        ({"edit_snippet": "first = 1\nif (\nsecond = 2\n"}, "syntax error"),
        ({"original_code": "second = 2", "edit_snippet": "second = (2"}, "syntax error"),
        ({"edit_snippet": f"{MARK}\nprint()\n{MARK}"}, "no unchanged line"),
    ],
)
async def test_a_failure_names_its_cause_and_writes_nothing(call, file, repo, arguments, message):
    with pytest.raises(SkillError, match=message):
        await call("edit_snippet", **{"file_path": "a.py", "edit_snippet": EDIT, **arguments})
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("content", "message"),
    [(CODE.encode("utf-16"), "binary or UTF-16"), (b"x = 1\n" * 900_000, "5 MB limit")],
    ids=["utf-16", "large"],
)
async def test_a_file_that_cannot_be_merged_is_left_alone(call, file, content, message):
    file.write_bytes(content)
    with pytest.raises(SkillError, match=message):
        await call("edit_snippet", file_path="a.py", edit_snippet=EDIT)
    assert file.read_bytes() == content


@pytest.mark.parametrize("name", ["../outside.py", ".git/config"])
async def test_files_out_of_bounds_are_not_edited(call, file, name):
    (file.parent.parent / "outside.py").write_text(CODE)
    with pytest.raises(NotAllowed):
        await call("edit_snippet", file_path=name, edit_snippet=EDIT)


async def test_the_preview_shows_the_diff_and_writes_nothing(bound, ctx, file):
    call = bound(file_path="a.py", edit_snippet=EDIT)
    preview = await call.preview(ctx)
    assert call.effect is not Effect.READ
    assert "```diff\n--- a/a.py" in preview.message and "\n+added = 0\n" in preview.message
    assert file.read_text() == CODE


async def test_a_file_changed_since_its_preview_is_not_written(bound, ctx, file):
    call = bound(file_path="a.py", edit_snippet=EDIT)
    approved = replace(ctx, approved=await call.preview(ctx))
    file.write_text(CODE + "mine = 4\n")
    with pytest.raises(SkillError, match="changed since it was read"):
        await call.run(approved)
    assert file.read_text() == CODE + "mine = 4\n"


async def test_a_file_changed_since_it_was_read_is_not_replaced(file, ctx):
    read = await TextFile.open(ctx, "a.py", None)
    file.write_text("mine = 4\n")
    with pytest.raises(SkillError, match="changed since it was read"):
        await read.write(ctx, MERGED, "edit_snippet")
    assert file.read_text() == "mine = 4\n"
    assert sorted(os.listdir(file.parent)) == [".git", "a.py"]  # noqa: PTH208


@pytest.mark.parametrize("limit", [1500, 18_000])
async def test_a_long_diff_is_cut_and_says_so_but_the_code_is_whole(bound, ctx, limit):
    added = "".join(f"value_{number} = 'é'\n" for number in range(3000))
    call = bound(original_code=CODE, edit_snippet=f"first = 1\n{added}second = 2\n")
    result = await call.run(replace(ctx, page_bytes=limit))
    assert result.pop("merged_code") == CODE.replace("second", added + "second")
    assert len(to_json(result)) <= limit
    assert "more diff lines" in result["diff_cut_short"]


def test_the_command_line_edits_a_file(premerge, file):
    done = premerge("call", "edit_snippet", json.dumps({"filePath": "a.py", "editSnippet": EDIT}))
    assert json.loads(done.stdout)["method"] == "aligned"
    assert file.read_text() == MERGED
