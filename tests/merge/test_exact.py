"""replace_text, write_file, move_file and delete_file."""

import sys
from dataclasses import replace

import pytest

from skills.errors import NotAllowed, SkillError
from tests.merge.support import MARK

pytestmark = pytest.mark.anyio

CODE = "first = 1\nsecond = 2\nthird = 3\n"
CHANGES = [
    ("replace_text", {"path": "a.py", "old_text": "second", "new_text": "other"}),
    ("write_file", {"path": "a.py", "content": "new = 0\n"}),
    ("move_file", {"path": "a.py", "to": "deep/er/b.py"}),
    ("delete_file", {"path": "a.py"}),
]
posix = pytest.mark.skipif(sys.platform == "win32", reason="modes and links are POSIX's")


@pytest.fixture
def file(repo):
    repo.commit({"a.py": CODE, "src/keep.py": "", ".gitignore": "build/\n"})
    return repo.path / "a.py"


@pytest.mark.parametrize(("skill", "arguments"), CHANGES)
async def test_each_is_undone(call, file, repo, skill, arguments):
    result = await call(skill, **arguments)
    assert repo.git("status", "--porcelain")
    await call("git_undo", undo_id=result["undo_id"])
    assert repo.git("status", "--porcelain") == "" and not (repo.path / "deep").exists()


@pytest.mark.parametrize(("skill", "arguments"), CHANGES)
async def test_a_confirmation_is_for_the_file_as_it_was(runtime, ctx, file, skill, arguments):
    call = runtime.registry.get(skill).bind(arguments)
    preview = await call.preview(ctx)
    assert "a.py" in preview.message and file.read_text() == CODE
    file.write_text(CODE + "mine = 4\n")
    with pytest.raises(SkillError, match="changed since it was read"):
        await call.run(replace(ctx, approved=preview))
    assert file.read_text() == CODE + "mine = 4\n"


@pytest.mark.parametrize("name", ["../outside.py", ".git/config", "build/out.py"])
@pytest.mark.parametrize(("skill", "arguments"), CHANGES)
async def test_each_keeps_within_bounds(call, file, skill, arguments, name):
    with pytest.raises(NotAllowed):
        await call(skill, **arguments | {"to" if skill == "move_file" else "path": name})
    assert file.read_text() == CODE


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: (text + "# café").encode("latin-1"),
    ],
    ids=["plain", "windows", "latin-1"],
)
async def test_a_replacement_is_exact_and_keeps_all_other_bytes(call, file, saved):
    file.write_bytes(saved(CODE))
    new = "2  # \\1 $0\nadded = 0\nthird"
    result = await call("replace_text", path="a.py", old_text="2\nthird", new_text=new)
    assert file.read_bytes() == saved(CODE.replace("2\nthird", new))
    assert "\n+added = 0" in result["diff"]


async def test_a_rewritten_file_keeps_what_no_reader_is_shown(call, file):
    file.write_bytes(CODE.replace("\n", "\r\n").encode("utf-8-sig"))
    result = await call("write_file", path="a.py", content="new = 0\n")
    assert file.read_bytes() == "new = 0\r\n".encode("utf-8-sig") and "endings" in result["note"]


@pytest.mark.parametrize("content", ["", "no newline", "a\r\nb\n"])
async def test_a_new_file_is_made_as_given_with_its_folders(call, file, repo, content):
    await call("write_file", path="new/dir/n.txt", content=content)
    assert (repo.path / "new/dir/n.txt").read_bytes() == content.encode()


async def test_a_syntax_error_is_written_and_named(call, file):
    result = await call("replace_text", path="a.py", old_text="= 2", new_text="= (2")
    assert "(2" in file.read_text() and "syntax error (line 2" in result["note"]


@pytest.mark.parametrize(
    ("skill", "arguments", "why"),
    [
        ("replace_text", {"old_text": " = ", "new_text": "="}, "on lines 1 and 2"),
        ("replace_text", {"old_text": "first  = 1", "new_text": ""}, "other indentation"),
        ("replace_text", {"old_text": "", "new_text": "x"}, "is empty"),
        ("replace_text", {"old_text": "first", "new_text": "first"}, "nothing would change"),
        ("replace_text", {"old_text": "first", "new_text": "\0"}, "NUL"),
        ("replace_text", {"path": "b.py", "old_text": "a", "new_text": "b"}, "write_file"),
        ("write_file", {"content": CODE}, "nothing would change"),
        ("write_file", {"content": f"a=1\n{MARK}"}, "use edit_snippet"),
        ("write_file", {"path": "src", "content": ""}, "not a regular file"),
        ("write_file", {"path": "new/", "content": ""}, "names a folder"),
        ("write_file", {"path": "a.py/b.py", "content": ""}, "a.py is a file"),
        ("move_file", {"to": "src/keep.py"}, "exists already"),
        ("move_file", {"to": "a.py"}, "exists already"),
        ("move_file", {"to": "src"}, "is a folder"),
        ("delete_file", {"path": "src"}, "not a file"),
        ("delete_file", {"path": "b.py"}, "does not exist"),
    ],
)
async def test_a_failure_names_its_cause_and_changes_nothing(
    call, file, repo, skill, arguments, why
):
    with pytest.raises(SkillError, match=why):
        await call(skill, **{"path": "a.py", **arguments})
    assert repo.git("status", "--porcelain") == ""


@posix
async def test_a_link_is_moved_and_deleted_and_never_its_target(call, file):
    file.with_name("link").symlink_to("a.py")
    await call("move_file", path="link", to="other")
    assert file.with_name("other").readlink().name == "a.py"
    await call("delete_file", path="other")
    assert not file.with_name("other").is_symlink() and file.read_text() == CODE


@posix
async def test_a_moved_file_keeps_its_bytes_and_mode(call, file):
    file.write_bytes(b"\0\xff")
    file.chmod(0o751)
    await call("move_file", path="a.py", to="bin/run")
    moved = file.parent / "bin/run"
    assert (moved.read_bytes(), moved.stat().st_mode & 0o777) == (b"\0\xff", 0o751)
