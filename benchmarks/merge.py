"""Snippet merge: edits written by rule from commits, the natural edits, and very long files."""

import difflib
import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import PREMERGE, Report, median_ms
from skills.code.languages import language_of
from tests.merge.support import merged_or_none, natural_cases
from tests.support.repos import GitRepo

MARKER = "// ... existing code ...\n"
CASES_PER_REPO = 300
LONG = 50_000


class Case(NamedTuple):
    original: str
    edit: str
    expected: str | None


def run(report: Report) -> None:
    from_commits = [
        case for repo in report.repos for case in islice(_commits(repo), CASES_PER_REPO)
    ]
    if from_commits:
        _score(report, f"{len(from_commits):,} edits from commits", from_commits)
    natural = [Case(c["original"], c["edit"], c["expected"]) for c in natural_cases()]
    _score(report, f"{len(natural)} natural edits, tuned on", natural)
    for name, case in _long_files():
        assert merged_or_none(case.original, case.edit) == case.expected, name
        ms = median_ms(lambda case=case: merged_or_none(case.original, case.edit), 3)
        report.figure(f"{LONG:,} lines, {name}", ms, "ms", at_most=1000)
    proved = next(c for c in natural if merged_or_none(c.original, c.edit, assume=False))
    report.figure("`premerge call edit_snippet` on a file", _command(report.scratch, proved), "ms")


def _score(report: Report, name: str, cases: list[Case]) -> None:
    merged_or_none(cases[0].original, cases[0].edit)  # imports
    results, times = [], []
    for case in cases:
        started = time.perf_counter()
        results.append((merged_or_none(case.original, case.edit), case.expected))
        times.append((time.perf_counter() - started) * 1000)
    written = [(merged_or_none(c.original, c.edit, assume=False), c.expected) for c in cases]
    proved = [merged == expected for merged, expected in written if merged is not None]
    refused = sum(merged is None and expected is not None for merged, expected in results)
    wrong = sum(merged not in (None, expected) for merged, expected in results)
    report.figure(f"{name}: median", statistics.median(times), "ms", at_most=2)
    report.figure(
        f"{name}: 95th percentile", statistics.quantiles(times, n=20)[-1], "ms", at_most=15
    )
    report.figure(f"{name}: proved", 100 * len(proved) / len(cases), "%")
    unasked = 100 * proved.count(False) / max(len(proved), 1)
    report.figure(f"{name}: of those, not as expected", unasked, "%", at_most=0.5)
    report.figure(f"{name}: refused", 100 * refused / len(cases), "%")
    report.figure(f"{name}: best reading not as expected", 100 * wrong / len(cases), "%")


def _commits(path: Path) -> Iterator[Case]:
    """Each modified source file, as its hunks with three lines of context and markers between.

    Three lines do not always fix a place, so some of these edits are truly ambiguous.
    """
    repo = GitRepo(path)
    log = repo.git(
        "log", "-2000", "--no-merges", "--no-renames", "--raw", "--format=", "--diff-filter=M"
    )
    for entry in filter(None, log.splitlines()):
        fields, _, name = entry.partition("\t")
        if language_of(name):
            before, after = (
                repo.git("cat-file", "-p", blob, check=False) + "\n" for blob in fields.split()[2:4]
            )
            same_ends = before[:80] == after[:80] and before[-80:] == after[-80:]
            if before != after and same_ends and len(before) < 40_000:
                yield Case(before, _lazy_edit(before, after), after)


def _lazy_edit(before: str, after: str) -> str:
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    hunks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(3)
    spans = [(hunk[0][3], hunk[-1][4]) for hunk in hunks]
    shown = MARKER.join("".join(new[start:stop]) for start, stop in spans)
    return MARKER * (spans[0][0] > 0) + shown + MARKER * (spans[-1][1] < len(new))


def _long_files() -> Iterator[tuple[str, Case]]:
    body = "    result = run()\n    assert result.ok\n\n\n"
    change = "    result = run()\n    log(result)\n    assert result.ok\n"
    tests = "".join(f"def test_{number}():\n{body}" for number in range(LONG // 5))
    changed = tests.replace(f"_7000():\n{body}", f"_7000():\n{change}\n\n")
    yield "alike functions", Case(tests, f"{MARKER}def test_7000():\n{change}{MARKER}", changed)
    yield "alike functions, ambiguous", Case(tests, f"{MARKER}{change}{MARKER}", None)
    half = "x += 1\n" * (LONG // 2)
    edit = f"{MARKER}x += 1\nmark()\ny = 2\nx += 1\n{MARKER}"
    yield "one line repeated", Case(f"{half}mark()\n{half}", edit, f"{half}mark()\ny = 2\n{half}")


def _command(scratch: Path, case: Case) -> float:
    repo = GitRepo.init(scratch / "repo")
    arguments = json.dumps({"file_path": "code", "edit_snippet": case.edit})

    def edit() -> None:
        repo.write({"code": case.original})
        command = [PREMERGE, "call", "edit_snippet", arguments]
        subprocess.run(command, cwd=repo.path, check=True, capture_output=True)

    return median_ms(edit)
