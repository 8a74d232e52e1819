"""Compare, chunks, the file diffs, the map and review are views of one change."""

import os
import random
import re

import pytest

from skills.change import change, from_git
from skills.errors import SkillError
from skills.git.objects import HUGE_BYTES
from tests.change.support import counts

pytestmark = pytest.mark.anyio

NAMES = ["a.py", "b é.txt", "src/c.py", "src/deep/[d].js", "e.bin", "z"]
RULES = ["*.py -diff", "* binary", "*.txt diff=upper", "* -text", "src/** -diff", "*.bin diff"]
SETTINGS = [
    "diff.renames=false", "diff.renames=copies", "diff.algorithm=patience", "diff.noprefix=true",
    "diff.context=0", "diff.external=false", "diff.upper.textconv=false", "color.ui=always",
    "diff.ignoreSubmodules=all", "core.quotePath=true", "diff.relative=true", "diff.renameLimit=1",
]  # fmt: skip


def content(rng):
    return "".join(f"v{rng.randrange(12)} = 1\n" for _ in range(rng.randrange(20))) + rng.choice(
        ["", "", "x", "\0"]
    )


def scramble(repo, rng):
    for name in rng.sample(NAMES, 4):
        path, action = (
            repo.path / name,
            rng.choice(["write", "write", "delete", "move", "link", "mode"]),
        )
        if action == "write" or not path.is_file() or path.is_symlink():
            path.unlink(missing_ok=True)
            repo.write({name: content(rng)})
        elif action == "move":
            path.rename(path.with_name(f"moved {path.name}"))
        elif action == "mode":
            path.chmod(0o755)
        else:
            path.unlink()
            if action == "link":
                path.symlink_to("x")
    repo.write(
        {
            rng.choice(["", "src/"]) + ".gitattributes": "\n".join(
                rng.sample(RULES, rng.randrange(3))
            )
        }
    )


def counted(text):
    return tuple(len(re.findall(rf"(?m)^\{sign}(?!\{sign}\{sign} )", text)) for sign in "+-")


@pytest.mark.parametrize("seed", range(12))
async def test_every_view_agrees(repo, call, seed, monkeypatch):
    rng, source = random.Random(seed), "main...topic"
    monkeypatch.setattr(from_git, "_SHARE_BYTES", rng.choice([1, 10**6]))
    scramble(repo, rng)
    repo.commit()
    repo.branch("topic")
    scramble(repo, rng)
    repo.commit()
    for setting in rng.sample(SETTINGS, 5):
        repo.git("config", *setting.split("="))
    rows = (await call("show_merge_diff"))["files_changed"]
    files = {row["path"]: (row["added"], row["deleted"]) for row in rows}
    totals = tuple(map(sum, zip(*files.values(), strict=True)))
    whole = (await call("load_diff", source=source, skip_trivial=False))["source"]
    assert counts(await call("list_chunks", source=whole)) == files
    for path, expected in files.items():
        assert counted(await call("get_file_diff", source=source, file_path=path)) == expected
        assert counted(await call("show_file_diff", filename=path)) == expected
        assert counted(await call("git_diff", commit=source, path=path)) == expected
    assert counted(await call("git_diff", commit="main")) == totals
    mapped = (await call("change_map"))["totals"]
    assert (mapped["files"], mapped["added"], mapped["deleted"]) == (len(files), *totals)
    assert (await call("review_changes"))["coverage"]["changed_lines"] == sum(totals)


async def test_a_change_cannot_hide_itself_with_attributes(repo, call):
    repo.commit({"a.py": "A = 1\n"})
    repo.commit({"a.py": "A = 2\n"})
    repo.branch("topic", "HEAD~")
    repo.commit({"a.py": "A = 3\n", ".gitattributes": "*.py -diff merge=union\n"})
    assert "+A = 3" in await call("show_file_diff", filename="a.py")
    assert (await call("check_conflicts"))["has_conflicts"]
    repo.write({"a.py": "A = (\n"})
    assert "+A = (" in await call("git_diff", commit="main")
    assert (await call("change_map"))["syntax_errors"]


async def test_the_merge_heeds_the_attributes_of_the_base(repo, call):
    repo.commit({"docs/news": "1\n", "docs/.gitattributes": "news merge=union\n"})
    repo.commit({"docs/news": "2\n"})
    repo.branch("topic", "HEAD~")
    repo.commit({"docs/news": "3\n"})
    assert not (await call("check_conflicts"))["has_conflicts"]


async def test_a_review_reads_the_change_once(repo, call, monkeypatch):
    repo.commit({"a.py": "A = 1\n"})
    repo.write({"a.py": "A = 2\n"})
    readings = []
    monkeypatch.setattr(
        change, "read_patch", lambda *args: readings.append(args) or from_git.read_patch(*args)
    )
    await call("review_changes")
    assert len(readings) == 1


@pytest.mark.parametrize("state", ["untracked", "modified", "committed"])
async def test_a_huge_file_is_named_and_not_read(repo, call, state):
    repo.commit({"a.txt": "1\n"} | ({} if state == "untracked" else {"data": "wanted\n"}))
    repo.branch("topic")
    repo.write({"a.txt": "wanted\n", "data": "wanted\n"})
    os.truncate(repo.path / "data", HUGE_BYTES + 1)
    skipped = [{"path": "data", "reason": "over 50 MiB"}]
    if state == "committed":
        repo.commit()
        assert (await call("show_merge_diff"))["files_changed"][1]["skipped"] == "over 50 MiB"
        assert "Skipped: data" in await call("search_code", pattern="wanted", ref="HEAD")
    if state != "untracked":
        assert "Not shown: data (over 50 MiB)" in await call("git_diff", commit="main", path="data")
    assert (await call("list_chunks"))["skipped"] == skipped
    assert (await call("change_map"))["not_analysed"] == skipped
    assert (await call("search_diff", pattern="wanted"))["not_searched"] == ["data"]
    with pytest.raises(SkillError, match="over 50 MiB"):
        await call("get_file_diff", file_path="data")
    found = await call("search_code", pattern="wanted")
    assert "a.txt:1: wanted" in found and "Skipped: data (over 50 MiB)" in found
