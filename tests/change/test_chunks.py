"""How a diff is cut, and that the pieces are true."""

import random
import re
from dataclasses import replace

import pytest

from skills.change.grammar import open_change
from skills.core.paging import PAGE_BYTES, to_text
from skills.errors import SkillError
from tests.change.support import (
    UNFILTERED,
    annotated_lines,
    chunk_texts,
    counts,
    details,
    everything,
    numbered,
    numstat,
    raw_lines,
)

pytestmark = pytest.mark.anyio

FORMATS = ("raw", "annotated", "compact")
LINES = ["", " ", "-- a", "++ b", "@@ -1 +1 @@", "diff --git a/x b/x", "\\ x", "é\u2028\f", "a\r"]


def random_text(rng, count):
    def line():
        return (
            rng.choice(LINES) if rng.random() < 0.3 else "w" * rng.randrange(90) + str(rng.random())
        )

    return [line() for _ in range(count)]


def random_change(rng):
    old = {f"d{n % 3}/f{n}.py": random_text(rng, rng.choice([0, 3, 40, 500])) for n in range(6)}
    new = {name: list(lines) for name, lines in old.items()}
    for lines in new.values():
        for _ in range(rng.randrange(12)):
            at = rng.randrange(len(lines) + 1)
            size = rng.choice([2, 2, 8, 400])
            lines[at : at + rng.randrange(size)] = random_text(rng, rng.randrange(size))

    def saved(files):
        return {n: "\n".join(lines) + rng.choice(["\n", "\n", ""]) for n, lines in files.items()}

    return saved(old), saved(new)


@pytest.mark.parametrize("seed", range(12))
async def test_chunks_hold_exactly_the_changes_with_true_numbers(seed, change, repo, call, save):
    rng = random.Random(seed)
    old, new = random_change(rng)
    text = change(old, new)
    most = [None, 25, 300][seed % 3]
    loaded = await call(
        "load_diff",
        source=rng.choice([save(text), "main...topic"]),
        max_chunk_lines=most,
        context_lines=[None, 0, 1, 2][seed % 4],
        **UNFILTERED,
    )
    listed = await everything(call, "list_chunks", source=loaded["source"])
    assert counts(listed) == numstat(repo, "main...topic")
    shown = {style: await chunk_texts(call, loaded["source"], format=style) for style in FORMATS}
    assert [chunk.count("\n") for chunk in shown["raw"]] == [c["lines"] for c in listed["chunks"]]
    assert max(chunk["lines"] for chunk in listed["chunks"]) <= (most or 1000)
    assert most or all(len(t.encode()) < PAGE_BYTES for texts in shown.values() for t in texts)

    lines = [line for chunk in shown["raw"] for line in raw_lines(chunk)]
    for path, _, old_number, new_number, content in lines:
        for side, number in ((old, old_number), (new, new_number)):
            assert not number or side[path].split("\n")[number - 1] == content
    if loaded["compared"].endswith(".diff") or seed % 4 == 0:  # git may realign for less context
        assert [x for x in lines if x[1] != " "] == [x for x in raw_lines(text) if x[1] != " "]
    expected = [(path, sign, new_n or old_n, line) for path, sign, old_n, new_n, line in lines]
    assert sorted(annotated_lines("".join(shown["annotated"]))) == sorted(expected)
    assert annotated_lines("".join(shown["compact"])) == [x for x in expected if x[1] != "-"]


@pytest.mark.parametrize("context", [0, 1, 2])
async def test_less_context_in_a_file_is_what_git_would_write(change, repo, call, save, context):
    text = numbered(40)
    edited = "top\n" + re.sub(r"line (7|10|15|40)\n", "", text).replace("line 21", "x")
    source = save(change({"a.txt": text}, {"a.txt": edited}))
    loaded = await call("load_diff", source=source, context_lines=context)
    (ours,) = await chunk_texts(call, loaded["source"])
    theirs = repo.git("diff", f"-U{context}", "main...topic") + "\n"

    def headers(diff):
        return [found.groups("1") for found in re.finditer(r"-(\d+),?(\d+)? \+(\d+),?(\d+)?", diff)]

    assert (raw_lines(ours), headers(ours)) == (raw_lines(theirs), headers(theirs))


async def test_git_can_give_more_context(change, call):
    change({"a.txt": numbered(40)}, {"a.txt": numbered(41)})
    loaded = await call("load_diff", source="main...topic", context_lines=10)
    assert "@@ -31,10 +31,11 @@" in (await chunk_texts(call, loaded["source"]))[0]


async def test_files_stay_whole_and_large_ones_are_cut_between_hunks(change, call):
    text = numbered(100)
    edits = {"a": numbered(10), "b": numbered(10), "c": numbered(30, "c")}
    change({"d": text}, {**edits, "d": re.sub(r"line (\d)0\n", r"x\1\n", text)})
    source = (await call("load_diff", source="main...topic", max_chunk_lines=40))["source"]
    chunks = (await call("list_chunks", source=source))["chunks"]
    paths = ["".join(file["path"] for file in chunk["file_details"]) for chunk in chunks]
    assert paths == ["ab", "c", "d", "d", "d"]
    for piece in (await chunk_texts(call, source))[2:]:
        assert piece.startswith("diff --git a/d b/d\n")
        assert set(re.findall(r"@@ -\d+,(\d+)", piece)) == {"7"}


@pytest.mark.parametrize("unit", [b"var a=1;", "日本".encode(), b"\xe9\xff"])
async def test_a_line_too_long_for_a_chunk_continues_visibly(change, call, unit):
    line = unit * (50_000 // len(unit)) + b"needle"
    change({"a.js": "first\nlast\n"}, {"a.js": b"first\n" + line + b"\nlast\n"})
    listed = await call("list_chunks", source="main...topic")
    assert counts(listed) == {"a.js": (1, 0)}
    for style in FORMATS:
        texts = await chunk_texts(call, "main...topic", format=style)
        assert all(len(text.encode()) < PAGE_BYTES and "[page " not in text for text in texts)
        lead = r"\+1,1 @@|\+2,1 @@\n" if style == "raw" else r"\n2 "
        parts = [found[1] for t in texts if (found := re.search(rf"(?:{lead})\+(.*)", t))]
        assert "".join(parts) == line.decode(errors="backslashreplace")
        for note in ("continues in the next chunk", "began in the previous chunk"):
            assert sum(note in text for text in texts) == len(parts) - 1
    if unit != b"\xe9\xff":
        (match,) = (await call("search_diff", source="main...topic", pattern="needle"))["matches"]
        assert "needle" in match["text"]
        assert "needle" in await call(
            "get_chunk", source="main...topic", chunk_number=match["chunk"]
        )


async def test_a_given_chunk_size_lifts_the_size_limit(change, call):
    change({}, {"a.txt": numbered(5_000)})
    source = (await call("load_diff", source="main...topic", max_chunk_lines=9_000))["source"]
    (text,) = await chunk_texts(call, source)
    assert text.endswith("+line 5000\n")


async def test_a_small_window_gets_the_same_chunks_in_pages(change, call, ctx, runtime):
    change({}, {f"d{n % 7}/f{n}.txt": numbered(60, str(n)) for n in range(70)})
    small = replace(ctx, page_bytes=1_500)

    async def narrow(name, **arguments):
        result = await runtime.registry.call(small, name, arguments)
        assert len(to_text(result).encode()) <= 1_500
        return result

    listed = await everything(call, "list_chunks", source="HEAD")
    assert details(await everything(narrow, "list_chunks", source="HEAD")) == details(listed)
    first = await narrow("get_chunk", source="HEAD", chunk_number=2)
    pages = int(re.search(r"\[page 1 of (\d+)\]$", first)[1])
    texts = [
        await narrow("get_chunk", source="HEAD", chunk_number=2, page=n + 1) for n in range(pages)
    ]
    whole = await call("get_chunk", source="HEAD", chunk_number=2)
    assert "".join(text.rpartition("[page")[0] for text in texts) == whole
    assert whole.startswith(f"=== chunk 2 of {listed['total_chunks']} in commit ")


async def test_a_long_listing_starts_with_a_map_by_directory(call, save):
    paths = [f"pkg/core/m{n % 50}/f{n}.py" for n in range(900)] + ["docs/a.md", "top.py"]
    source = save("".join(f"--- a/{p}\n+++ b/{p}\n@@ -1 +1,2 @@\n-a\n+b\n+c\n" for p in paths))
    first = await call("list_chunks", source=source)
    rows = first["directories"]
    assert first["chunks"] and first["next_page"] and 10 < len(rows) <= 30
    assert [sum(row[key] for row in rows) for key in ("files", "added")] == [902, 1804]
    assert "pkg/core/ (the rest)" in [row["directory"] for row in rows]
    listed = await everything(call, "list_chunks", source=source)
    assert [file["path"] for file in details(listed)] == paths


async def test_a_chunk_past_the_end_is_an_error(usual, call):
    with pytest.raises(SkillError, match=r"no chunk 2: main\.\.\.topic has 1 chunk"):
        await call("get_chunk", source="main...topic", chunk_number=2)


async def test_python_callers_choose_the_size_of_pieces(change, ctx):
    change({"a.py": numbered(300, "old")}, {"a.py": numbered(500)})
    diff = await (await open_change(ctx, "HEAD")).diff()
    chunks = diff.cut(1_000)
    assert all(len(diff.text(chunk.pieces, "annotated").encode()) <= 1_000 for chunk in chunks)
    pieces = [piece for chunk in chunks for piece in chunk.pieces]
    assert (sum(p.added for p in pieces), sum(p.deleted for p in pieces)) == (500, 300)
    (whole,) = diff.hunks(diff.files[0])
    assert [line for p in pieces for hunk in diff.hunks(p) for line in hunk.lines] == whole.lines
