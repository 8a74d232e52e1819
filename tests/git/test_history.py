import pytest

from skills.errors import SkillError
from skills.tools.git import reading

pytestmark = pytest.mark.anyio

LINES = [f"line {number}\n" for number in range(1, 21)]


@pytest.fixture
def titles(repo, call, monkeypatch):
    """A file is written, edited twice, and renamed by someone else."""
    monkeypatch.setenv("GIT_AUTHOR_NAME", "ann")
    monkeypatch.setenv("GIT_AUTHOR_EMAIL", "ann@old.example")
    repo.commit({"old.txt": "".join(LINES)}, "Write\n\nWhy it is there.\n\nFixes #1")
    repo.commit({"old.txt": "".join(["needle\n", *LINES[1:]])}, "Edit the top")
    last = "".join(["needle\n", *LINES[1:-1], "end\n"])
    repo.commit({"old.txt": last}, "Edit the end")
    monkeypatch.setenv("GIT_AUTHOR_EMAIL", "bo@example.invalid")
    repo.commit({"old.txt": None, "new.txt": last}, "Rename")
    repo.commit({".mailmap": "Ann Lee <ann@new.example> <ann@old.example>\n"}, "Map")

    async def ask(**arguments):
        return [c["message_title"] for c in (await call("git_log", **arguments))["commits"]]

    return ask


async def test_a_file_is_followed_through_a_rename(titles):
    assert await titles(path="new.txt") == ["Rename", "Edit the end", "Edit the top", "Write"]
    assert await titles(path="new.txt", author="Ann Lee", max_count=1) == ["Edit the end"]
    assert await titles(path="new.txt", author="nobody") == []


async def test_lines_and_text(repo, call, titles):
    assert await titles(path="new.txt", lines="1-3") == ["Edit the top", "Write"]
    assert await titles(path="new.txt", lines=20) == ["Edit the end", "Write"]
    assert await titles(contains="needle") == ["Edit the top"]
    assert await titles(contains="line 20", path="new.txt") == ["Edit the end", "Write"]
    repo.write({"new.txt": "changed"})
    assert "last commit" in (await call("git_log", path="new.txt", lines="2"))["note"]
    for path, lines, said in (
        ("new.txt", "/x/", "range"),
        ("new.txt", "99", "20 lines"),
        (None, "1", "path"),
    ):
        with pytest.raises(SkillError, match=said):
            await titles(path=path, lines=lines)


async def test_bodies_and_mailmap(call, titles):
    first = (await call("git_log", full=True))["commits"][-1]
    assert (first["body"], first["author"]) == ("Why it is there.\n\nFixes #1", "Ann Lee")
    assert "body" not in (await call("git_log"))["commits"][-1]


@pytest.mark.parametrize("narrowed", [{}, {"path": "new.txt"}, {"author": "Ann Lee"}])
async def test_counting_stops_at_its_bound(call, titles, monkeypatch, narrowed):
    monkeypatch.setattr(reading, "COUNTED_IF_NARROWED" if narrowed else "COUNTED", 2)
    result = await call("git_log", max_count=1, **narrowed)
    assert (result["total"], result["total_is_minimum"]) == (2, True)
    assert "of more than 2" in result["note"]


async def test_tags_and_remotes(repo, call):
    repo.commit()
    for name in ("v1.9", "v1.10"):
        repo.git("tag", name)
    repo.git("remote", "add", "origin", "https://ann:password1@example.invalid/a.git")
    result = await call("git_branches")
    assert result["tags"] == ["v1.10", "v1.9"]
    assert "example.invalid/a.git" in result["remotes"]["origin"] and "password1" not in str(result)
