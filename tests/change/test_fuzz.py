"""Damaged diffs give our own errors or readable chunks. PREMERGE_TEST_FUZZ sets the runs."""

import asyncio
import os
import random

from skills.change.chunks import Diff
from skills.change.listing import directories
from skills.change.options import Options
from skills.change.patch.saved import index_saved
from skills.change.search import file_page, search
from skills.core.workers import Workers
from skills.errors import SkillError

SAMPLES = [
    b"diff --git a/a.py b/a.py\nindex 1..2 100644\n--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,3 @@ def f\n"
    b" a\n-b\n+b \n \n@@ -9 +9,2 @@\n-c\n\\ No newline at end of file\n+d\n+"
    + b"\xe9x" * 400
    + b"\n",
    b'commit 1234567\n\ndiff --git "a/\\303" "b/d/n"\nsimilarity index 100%\nrename from "\\303"\n'
    b"rename to d/n\ndiff --git a/i b/i\nBinary files a/i and b/i differ\n-- \n2.39\n",
    b"diff --cc m\nindex 1,2..3\n--- a/m\n+++ b/m\n@@@ -1,2 -1,2 +1,2 @@@\n  a\n- b\n -c\n++d\n",
    b"Only in x: y\n--- x/f\t1970-01-01 00:00:00\n+++ y/f\t2020-01-01 00:00\n@@ -0,0 +1 @@\n+a\n",
    b"Index: s\n"
    + b"=" * 67
    + b"\nCannot display: binary\nSubmodule s 1111111...2222222:\n  > a\n",
]
BITS = [b"\n", b"\r", b"\r\n", b"\x1b[1m", b"\xff\xfe", b"\0", b"@", b"@@", b"\\", b'"', b" ", b"/"]
BITS += [b"+", b"-", b"0", b"99999", b",", b"\xef\xbb\xbf", b"\n\\\n", b"\n@@ -0,0 +0,0 @@\n"]
BITS += [b"y" * 900, "é".encode() * 300]


def damaged(rng):
    data = bytearray(b"".join(rng.choices(SAMPLES, k=rng.randint(1, 3))))
    for _ in range(rng.randint(1, 4)):
        at = rng.choice([rng.randrange(len(data) + 1), data.find(b"\n", rng.randrange(200)) + 1])
        source = rng.randrange(len(data) + 1)
        filling = rng.choice([b"", rng.choice(BITS), rng.choice(BITS), data[source : source + 40]])
        data[at : at + rng.choice([0, 0, 0, 1, 1, 20, 9999])] = filling
    return data


def read_everything(diff):
    chunks = diff.cut(700, diff.files)
    pieces = [piece for chunk in chunks for piece in chunk.pieces]
    assert sum(piece.added for piece in pieces) == sum(file.added for file in diff.files)
    for style in ("raw", "annotated", "compact"):
        diff.text(pieces, style)
    asyncio.run(search(Workers(isolate=False), diff, "b"))
    directories(diff, 3)
    assert len(file_page(diff, diff.files, "", 1, 700).encode()) <= 700


def test_damaged_diffs_give_only_our_own_errors(tmp_path):
    path, copies, read = tmp_path / "input.diff", tmp_path / "copies", 0
    copies.mkdir()
    runs = int(os.environ.get("PREMERGE_TEST_FUZZ", 500))
    for seed in range(runs):
        rng = random.Random(seed)
        path.write_bytes(damaged(rng))
        try:
            lines, files = index_saved(path, str(seed), rng.choice([None, None, 0, 1]), copies)
        except SkillError as error:
            assert "diff" in str(error)
        else:
            read_everything(Diff(lines, files, Options(), {}))
            read += 1
        for copy in copies.iterdir():
            copy.unlink()
    assert runs / 5 < read < runs
