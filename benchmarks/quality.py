"""How well a review finds real regressions, mined from the history of each `--repo`.

With no model it measures what the first pass shows. With PREMERGE_MODEL set in the environment it
also reviews 20 causes and 10 clean commits of each clone, which spends that model's tokens.
"""

import json
import os
import re
import statistics
import subprocess
from itertools import islice
from pathlib import Path

from unidiff import PatchSet

from benchmarks.harness import PREMERGE, Report
from benchmarks.quality_cases import Case, clean_commits, regressions
from tests.review import scripted
from tests.support.model_server import ModelServer
from tests.support.repos import GitRepo

MINED, REVIEWED, CLEAN = 70, 20, 10
NEAR_LINES = 3


def run(report: Report) -> None:
    if not report.repos:
        print("| quality needs `--repo CLONE` | | | | |")
        return
    mined = {path: list(islice(regressions(GitRepo(path)), MINED)) for path in report.repos}
    if not any(mined.values()):
        print("| No fix in these histories names the commit that caused its fault | | | | |")
        return
    _first_pass(report, [(path, case) for path in mined for case in mined[path]])
    if os.environ.get("PREMERGE_MODEL"):
        for path, cases in mined.items():
            cases = [*cases[:REVIEWED], *islice(clean_commits(GitRepo(path)), CLEAN)]
            score(report, path.name, [(case, review(path, case.commit)) for case in cases])


def review(repo: Path, commit: str, env: dict[str, str] | None = None) -> dict:
    """Linked issues are not read: they may tell of the fault by now."""
    with ModelServer() as nothing:
        settings = os.environ | {"PREMERGE_GITHUB_API_URL": nothing.origin} | (env or {})
        command = [PREMERGE, "review", commit, "--format", "json"]
        done = subprocess.run(command, cwd=repo, env=settings, capture_output=True)
    assert done.stdout, done.stderr.decode()
    return json.loads(done.stdout)


def score(report: Report, name: str, reviews: list[tuple[Case, dict]]) -> None:
    causes = [lands(case, result) for case, result in reviews if case.fixed]
    clean = [len(_of_model(result)) for case, result in reviews if not case.fixed]
    usages = [result["usage"] for _, result in reviews]
    if causes:
        row = f"{name}: a finding lands on the later fix, of {len(causes)} regressions"
        report.figure(row, 100 * statistics.mean(causes), "%")
    if clean:
        row = f"{name}: findings for each of {len(clean)} clean commits"
        report.figure(row, statistics.mean(clean), "")
    tokens = statistics.mean(usage["input_tokens"] + usage["output_tokens"] for usage in usages)
    report.figure(f"{name}: a review, on average", tokens, "tokens")
    failed = sum(bool(result["coverage"]["failed_lines"]) for _, result in reviews)
    report.figure(f"{name}: reviews in which the model failed", failed, "", at_most=0)


def lands(case: Case, result: dict) -> bool:
    """Within three lines. One about removed code is taken to be where that code was."""
    return any(
        (one["path"], line) in case.fixed
        for one in _of_model(result)
        if one["line"]
        for line in range(one["line"] - NEAR_LINES, one["end_line"] + NEAR_LINES + 1)
    )


def _of_model(result: dict) -> list[dict]:
    return [one for one in result["findings"] if one["rule"] == "model"]


def _first_pass(report: Report, cases: list[tuple[Path, Case]]) -> None:
    ours, plain, code, whole = [], [], [], []
    for path, case in cases:
        with ModelServer() as model:
            model.otherwise = scripted.CLEAN
            review(path, case.commit, model.env)
        diff = GitRepo(path).git("diff", "-M", f"{case.commit}^", case.commit) + "\n"
        in_diff = {
            (file.path, line.target_line_no)
            for file in PatchSet(diff)
            for hunk in file
            for line in hunk
        }
        plain.append(bool(case.fixed & in_diff))
        ours.append(bool(case.fixed & _lines_shown(model.bodies)))
        sections = (re.search(r"(?ms)^File: .*", scripted.prompt(body)) for body in model.bodies)
        code.append(100 * sum(len(found[0]) for found in sections if found) / len(diff))
        whole.append(100 * scripted.bytes_sent(model.bodies) / len(diff))
    shown, before = (100 * statistics.mean(side) for side in (ours, plain))
    report.figure(f"a line of the fix is in the raw diff, of {len(cases)} regressions", before, "%")
    report.figure("a line of the fix is in the first pass", shown, "%")
    report.figure(
        "the gain falls short of four points by", max(before + 4 - shown, 0), "", at_most=0
    )
    report.figure("code shown, of the raw diff, median", statistics.median(code), "%", at_most=200)
    report.figure("whole prompts, of the raw diff, median", statistics.median(whole), "%")


def _lines_shown(bodies: list[dict]) -> set[tuple[str, int]]:
    return {(path, number) for path, sign, number, _ in scripted.rows(bodies) if sign != "-"}
