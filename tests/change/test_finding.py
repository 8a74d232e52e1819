"""Going to a file or a line."""

import re

import pytest

from skills.change import search
from skills.core.paging import PAGE_BYTES
from skills.errors import SkillError
from tests.change.support import numbered

pytestmark = pytest.mark.anyio


@pytest.fixture
def ask(change, call):
    change(
        {"src/a.py": "keep\nold(a[0])\nkeep\n", "was.py": numbered(20)},
        {
            "src/a.py": "keep\nkeep\nnew(a[0])\n",
            "app/[id].tsx": "id\n",
            "app/i.tsx": "i\n",
            "big.txt": numbered(4_000, "row"),
            "uv.lock": "new(\n",
            "was.py": None,
            "now.py": numbered(20),
        },
    )
    return lambda name, **arguments: call(name, source="main...topic", **arguments)


async def test_a_file_is_found_as_people_name_it(ask):
    for name, path in [
        *((name, "src/a.py") for name in ("./src/a.py", "src\\a.py", "a.py", "SRC/A.PY", "src/*")),
        ("app/[id].tsx", "app/[id].tsx"),
        ("was.py", "now.py"),
    ]:
        heading, header, *_ = (await ask("get_file_diff", file_path=name)).split("\n")
        assert "main...topic" in heading and header.endswith(f" b/{path}")
    with pytest.raises(SkillError, match=r"matches 2 files: app/\[id\].tsx, app/i.tsx"):
        await ask("get_file_diff", file_path="*.tsx")
    with pytest.raises(SkillError, match=r"Did you mean 'src/a.py'"):
        await ask("get_file_diff", file_path="src/b.py")


async def test_a_long_file_comes_in_pages_that_omit_nothing(ask, repo):
    total = int(re.search(r"of (\d+)\]$", await ask("get_file_diff", file_path="big.txt"))[1])
    pages = [await ask("get_file_diff", file_path="big.txt", page=n + 1) for n in range(total)]
    assert all(len(page.encode()) <= PAGE_BYTES for page in pages)
    joined = "".join(page.rpartition("[page")[0] for page in pages).partition("\n")[2]
    assert joined == repo.git("diff", "main...topic", "--", "big.txt") + "\n"
    with pytest.raises(SkillError, match=f"the last page is {total}"):
        await ask("get_file_diff", file_path="big.txt", page=total + 1)


async def test_chunks_are_found_by_pattern(ask):
    listed = await ask("list_chunks")
    holding = [c["chunk"] for c in listed["chunks"] if "big.txt" in str(c["file_details"])]
    found = await ask("find_chunks_for_files", pattern="*.txt,*.lock")
    assert len(holding) > 1
    assert (found["chunks"], found["files"]) == (holding, ["big.txt", "uv.lock"])
    assert found["skipped"] == [{"path": "uv.lock", "reason": "generated"}]
    assert (await ask("find_chunks_for_files", pattern="*.rs"))["chunks"] == []


async def test_search_takes_text_and_expressions(ask):
    async def places(pattern):
        matches = (await ask("search_diff", pattern=pattern))["matches"]
        return [(match["path"], match["line"], match["change"]) for match in matches]

    both = [("src/a.py", 2, "deleted"), ("src/a.py", 3, "added")]
    assert await places("a[0]") == await places(r"^(old|new)\(a") == both
    assert await places("new(") == [both[1], ("uv.lock", 1, "added")]
    assert await places("keep") == []
    (match,) = (await ask("search_diff", pattern="row 3999"))["matches"]
    assert match["line"] == 3999
    assert "+row 3999\n" in await ask("get_chunk", chunk_number=match["chunk"])


async def test_search_says_when_it_lists_only_some(ask):
    found = await ask("search_diff", pattern="row")
    assert (found["total"], found["next_page"]) == (4_000, 2)
    assert "first 2,000" in found["message"]


async def test_an_expression_that_never_ends_is_stopped(change, call, monkeypatch):
    monkeypatch.setattr(search, "SECONDS", 0.5)
    change({}, {"a.txt": "a" * 60 + "!\n"})
    with pytest.raises(SkillError, match="Stopped after"):
        await call("search_diff", source="HEAD", pattern="(a+)+$")
