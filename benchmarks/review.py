"""What a review sends to the model: coverage, token cost, and the cost of a follow-up commit.

The model is a recording server that reports one finding for every part, so that the second pass
is paid for too. Each repository gives the spans of its history nearest to 10,000 and 100,000
lines of diff.
"""

import json
import os
import random
import re
import subprocess
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from unidiff import PatchSet

from benchmarks.harness import PREMERGE, Report
from tests.review import scripted
from tests.support.model_server import ModelServer
from tests.support.repos import GitRepo

SIZES = (10_000, 100_000)
WINDOWS = (128_000, 4096)
IDENTITY = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")


def run(report: Report) -> None:
    for path in report.repos or [_generated(report.scratch / "generated")]:
        repo = GitRepo(path).clone(mkdtemp(dir=report.scratch), "--shared")
        for base in _bases(repo):
            for window in WINDOWS:
                with ModelServer() as model:  # another server would share no cached reply
                    model.otherwise = _one_finding
                    _measure(report, path.name, repo, base, window, model)


def _bases(repo: GitRepo) -> list[str]:
    history = repo.git("rev-list", "--first-parent", "HEAD").split()
    found = (bisect_left(history, n, key=lambda base: _diff(repo, base).count("\n")) for n in SIZES)
    return [history[at] for at in found if at < len(history)]


def _generated(path: Path) -> Path:
    repo = GitRepo.init(path)
    for files in (0, 420, 55):
        texts = (scripted.module(f"m{n}", 10 + n % 70) for n in range(files))
        repo.write({f"m{files}_{n}.py": text for n, text in enumerate(texts)})
        _commit(repo)
    return path


def _measure(
    report: Report, name: str, repo: GitRepo, base: str, window: int, model: ModelServer
) -> None:
    diff = _diff(repo, base)
    label = f"review, {name}, {len(diff.splitlines()):,} lines, window {window:,}"
    review = partial(_review, model, repo, base, window, mkdtemp(dir=report.scratch))
    started = time.perf_counter()
    result, bodies = review()
    report.figure(f"{label}: time, with an instant model", time.perf_counter() - started, "s")

    skipped = Counter()
    for entry in result["coverage"]["skipped"]:
        skipped[entry["path"]] += entry["lines"]
    shown = scripted.changed_lines_shown(bodies)
    masked = {row[:3] for row in shown if "[masked:" in row[3]}
    missing = scripted.changed_lines_of(diff) - shown
    unseen = Counter(row[0] for row in missing if row[:3] not in masked)
    lost = (unseen - skipped).total()
    report.figure(f"{label}: neither seen nor named as skipped", lost, "lines", at_most=0)

    changes = Counter(path for path, *_ in shown)
    raw = "".join(str(file) for file in PatchSet(diff) if file.path in changes)
    sent = scripted.bytes_sent(bodies)
    cost = 100 * sent / len(raw.encode())
    report.figure(f"{label}: tokens, of the raw diff of the files read", cost, "%", at_most=200)

    paths = [path for path, _ in changes.most_common() if (repo.path / path).is_file()]
    costs = []
    for path in (paths[0], *random.Random(0).sample(paths, 2)):
        with _one_more_line(repo, path):
            costs.append(100 * scripted.bytes_sent(review()[1]) / sent)
    report.figure(f"{label}: a one-line follow-up, worst of 3", max(costs), "%", at_most=10)


@contextmanager
def _one_more_line(repo: GitRepo, path: str) -> Iterator[None]:
    lines = (repo.path / path).read_bytes().split(b"\n")
    lines.insert(len(lines) // 2, b"// a follow-up")
    repo.write({path: b"\n".join(lines)})
    _commit(repo)
    yield
    repo.git("reset", "-q", "--hard", "HEAD~")


def _review(
    model: ModelServer, repo: GitRepo, base: str, window: int, home: str
) -> tuple[dict, list[dict]]:
    model.requests.clear()
    settings = {
        **model.env,
        "PREMERGE_MODEL_CONTEXT": str(window),
        "PREMERGE_HOME": home,
        "PREMERGE_GITHUB_API_URL": model.origin,
    }
    command = [PREMERGE, "review", f"{base}...HEAD", "--budget", "0", "--format", "json"]
    done = subprocess.run(command, cwd=repo.path, env=os.environ | settings, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout), model.bodies


def _one_finding(body: dict) -> str:
    quotes = re.findall(r"(?m)^\d+ \+(.*\w{4}.*)", scripted.prompt(body))
    return scripted.reviewer(*map(scripted.finding, quotes[:1]))(body)


def _diff(repo: GitRepo, base: str) -> str:
    text = repo.git("-c", "core.quotePath=false", "diff", "-M", base, "HEAD") + "\n"
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _commit(repo: GitRepo) -> None:
    repo.git("add", "-A")
    repo.git(*IDENTITY, "commit", "-q", "--allow-empty", "-m", "Change")
