"""The check beside running the checker twice and beside `git grep`, and the map of a large diff."""

import json
import os
import re
import statistics
import subprocess
import tempfile
from bisect import bisect_left
from pathlib import Path

from ty import find_ty_bin

from benchmarks.harness import PREMERGE, Report, median_ms
from tests.support.repos import GitRepo

USUAL_MS, LARGE_MS = 1_000, 3_000
LARGE_LINES = 100_000
PULL_REQUESTS = 15
_IDENTITY = ("-c", "user.name=premerge", "-c", "user.email=premerge")
RAILS_FILE, RAILS_NAME = (
    "activerecord/lib/active_record/model_schema.rb",
    "reset_column_information",
)


def run(report: Report) -> None:
    for path in report.repos or [_generated(report.scratch / "generated")]:
        repo = GitRepo(path).clone(report.scratch / f"copy-{path.name}", "--shared", *_IDENTITY)
        if (repo.path / RAILS_FILE).exists():
            _beside_grep(report, repo)
            continue
        commits = repo.git("rev-list", "--first-parent", "--min-parents=1", "HEAD").split()
        _usual(report, repo, path.name, commits[:PULL_REQUESTS])
        base, lines = _large_range(repo, commits)
        mapped = _ms(repo, PREMERGE, "call", "change_map", json.dumps({"source": f"{base}...HEAD"}))
        report.figure(
            f"change_map, {lines:,} changed lines ({path.name})", mapped, "ms", at_most=LARGE_MS
        )


def _ms(repo: GitRepo, *words: str, home: str | None = None) -> float:
    """From a cold start, unless it is given a `home` that has been used."""
    with tempfile.TemporaryDirectory() as empty:
        env = os.environ | {"PREMERGE_HOME": home or empty}

        def command() -> None:
            done = subprocess.run(words, cwd=repo.path, env=env, capture_output=True)
            assert done.returncode in (0, 1), done.stdout + done.stderr

        return median_ms(command, runs=1)


def _usual(report: Report, repo: GitRepo, name: str, commits: list[str]) -> None:
    home = str(report.scratch / "used")
    cold = statistics.median(_ms(repo, PREMERGE, "check", commit) for commit in commits)
    again = [_ms(repo, PREMERGE, "check", commits[0], home=home) for _ in range(6)][1:]
    report.figure(f"check, usual pull request ({name})", cold, "ms", at_most=USUAL_MS)
    report.figure(f"check, repeated ({name})", statistics.median(again), "ms")
    if sources := list(repo.path.rglob("*.py")):
        lines = sum(file.read_bytes().count(b"\n") for file in sources)
        whole = (find_ty_bin(), "check", "--output-format=concise")
        twice = 2 * statistics.median(_ms(repo, *whole) for _ in range(3))
        what = f"check beside ty on both trees, {lines:,} lines ({name})"
        report.versus(what, cold, twice, "ms", at_least=2 if lines >= LARGE_LINES else None)


def _beside_grep(report: Report, rails: GitRepo) -> None:
    """A method with some 200 callers is renamed."""
    text = (rails.path / RAILS_FILE).read_text()
    rails.commit({RAILS_FILE: text.replace(f"def {RAILS_NAME}", "def reset_columns")})
    ours, grep = (
        statistics.median(_ms(rails, *words) for _ in range(3))
        for words in ((PREMERGE, "check", "HEAD"), ("git", "grep", RAILS_NAME, "HEAD"))
    )
    report.versus("check of a rename in Rails, beside git grep", ours, grep, "ms", at_least=0.1)


def _large_range(repo: GitRepo, commits: list[str]) -> tuple[str, int]:
    """A commit from which about `LARGE_LINES` lines have changed, else the earliest."""

    def lines(index: int) -> int:
        stat = repo.git("diff", "--shortstat", "-M", f"{commits[index]}^", "HEAD")
        return sum(map(int, re.findall(r"(\d+) (?:insertion|deletion)", stat)))

    index = bisect_left(range(len(commits) - 1), LARGE_LINES, key=lines)
    return f"{commits[index]}^", lines(index)


def generated_module(number: int, version: int, modules: int = 500) -> str:
    """Two versions differ in 200 lines."""
    head = f"from pkg import m{(number + 1) % modules} as other\n"
    return head + "".join(
        f"\n\ndef step_{i}_{version if i == 0 else 0}(rows, limit={version}):\n"
        f"    kept = [row for row in rows if row.size < limit + {version}]\n"
        f"    kept.sort(key=lambda row: (row.name, {number}))\n"
        f"    return other.step_{i % 49 + 1}_0(kept, limit)\n"
        for i in range(50)
    )


def _generated(path: Path) -> Path:
    """500 modules that call each other: one commit edits them all, and the next ones five each."""

    repo = GitRepo.init(path)
    for key in ("name", "email"):
        repo.git("config", f"user.{key}", "premerge")
    for version in range(PULL_REQUESTS + 2):
        numbers = range(500) if version < 2 else range(version * 5, version * 5 + 5)
        repo.commit({f"pkg/m{number}.py": generated_module(number, version) for number in numbers})
    return path
