"""Diff navigation beside diffchunk, both over MCP on stdio, each call on a fresh server."""

import re
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.diff_inputs import change_of, generated_repo, write_diff
from benchmarks.harness import PREMERGE, Report, median_ms
from benchmarks.mcp_client import McpClient
from tests.support.fake_github import FakeGitHub
from tests.support.repos import GitRepo
from tests.support.tools import python_packages

RUNS = 5
Figures = dict[str, float]


def _medians(*measures: Callable[[], Figures]) -> list[Figures]:
    """Taken in turns, so that a busy moment costs each side alike."""
    rounds = [[measure() for measure in measures] for _ in range(RUNS)]
    return [
        {name: statistics.median(figures[name] for figures in side) for name in side[0]}
        for side in zip(*rounds, strict=True)
    ]


def _navigate(command: list[str], diff: Path, env: dict[str, str]) -> Figures:
    paths = re.findall(rb"(?m)^\+\+\+ b/([^\t\n]+)$", diff.read_bytes())
    sample = [path.decode() for path in paths if re.search(rb"\.(?:py|go|ts|js|c|rb|rs)$", path)]
    source = {"absolute_file_path": str(diff)}
    with McpClient(command, diff.parent, env) as server:
        figures = {"first list_chunks": server.ms("list_chunks", **source)}
        figures["get_chunk"] = server.ms("get_chunk", 5, chunk_number=1, **source)
        figures["get_chunk, annotated"] = server.ms(
            "get_chunk", 5, chunk_number=1, format="annotated", **source
        )
        # The peer answers only for files that it did not drop, so all are asked for from here on.
        peak = server.peak_mib()
        server.ms("load_diff", skip_trivial=False, skip_generated=False, **source)
        figures["get_file_diff"] = statistics.median(
            server.ms("get_file_diff", file_path=path, **source)
            for path in sample[:: len(sample) // 5 + 1] or [paths[0].decode()]
        )
        figures["find_chunks_for_files"] = server.ms(
            "find_chunks_for_files", 3, pattern="*.py", **source
        )
    return {**figures, "peak memory": peak}


def _files(report: Report, repos: list[Path], env: dict[str, str]) -> None:
    peer = [str(python_packages("diffchunk==0.2.0") / "bin" / "diffchunk-mcp")]
    for wanted in (1_000, 100_000, 1_000_000):
        diff = report.scratch / f"{wanted}.diff"
        lines = write_diff(diff, repos, wanted)
        ours, theirs = _medians(
            lambda diff=diff: _navigate([PREMERGE, "mcp"], diff, env),
            lambda diff=diff: _navigate(peer, diff, env),
        )
        targets = {"first list_chunks": 12, "get_file_diff": 30} if wanted > 1_000 else {}
        targets |= {"peak memory": 4} if wanted == 1_000_000 else {}
        for name in ours:
            unit = "MiB" if name == "peak memory" else "ms"
            row = f"{name}, {lines:,} lines"
            report.versus(row, ours[name], theirs[name], unit, at_least=targets.get(name))
        with McpClient([PREMERGE, "mcp"], diff.parent, env) as server:
            for kind, pattern in (("text", "TODO"), ("expression", r"TODO\b.*fix")):
                ms = server.ms("search_diff", 3, source=str(diff), pattern=pattern)
                report.figure(f"search_diff, {kind}, {lines:,} lines", ms, "ms")


def _growth(report: Report, env: dict[str, str]) -> None:
    once, tenfold = report.scratch / "100000.diff", report.scratch / "tenfold.diff"
    tenfold.write_bytes(once.read_bytes() * 10)
    small, large = _medians(
        lambda: _source(report, report.scratch, str(once), env),
        lambda: _source(report, report.scratch, str(tenfold), env),
    )
    growth = large["first list_chunks"] / small["first list_chunks"]
    report.figure("first list_chunks, for the same diff ten times over", growth, "x", at_most=11)


def _source(report: Report, cwd: Path, source: str, env: dict[str, str]) -> Figures:
    home = {"PREMERGE_HOME": str(report.scratch / f"home-{time.monotonic_ns()}")}
    with McpClient([PREMERGE, "mcp"], cwd, env | home) as server:
        return {
            "first list_chunks": server.ms("list_chunks", source=source),
            "get_chunk": server.ms("get_chunk", 5, source=source, chunk_number=1),
        }


def _git_sources(report: Report, repo: Path, github: FakeGitHub) -> None:
    """Diffchunk reads only files, so git's own time to write the diff is the yardstick.

    A pull request is served as its two trees alone: fetching a long history would be all the time.
    """
    hosted = github.add_repo("bench/repo", GitRepo(repo))
    served = hosted.git.git
    commit = partial(
        served, "-c", "user.name=B", "-c", "user.email=b@example.invalid", "commit-tree"
    )
    head = GitRepo(repo).git("rev-parse", "HEAD^{tree}")
    (hosted.git.path / "packed-refs").unlink()  # its branches and tags would bring the history
    for number, wanted in enumerate((1_000, 100_000), 1):
        change = change_of(repo, wanted)
        size = f"{len(change.text().splitlines()):,} lines"
        served("update-ref", "refs/heads/main", commit("-m", "Base", f"{change.base}^{{tree}}"))
        served("update-ref", "refs/heads/topic", commit("-m", "Head", "-p", "main", head))
        github.add_pull(hosted, number, "topic")
        report.figure(f"git diff alone, {size}", median_ms(change.text), "ms")
        sources = {"branches": f"{change.base}...HEAD", "pull request": f"bench/repo#{number}"}
        for kind, source in sources.items():
            (ours,) = _medians(lambda source=source: _source(report, repo, source, github.env))
            for name, ms in ours.items():
                report.figure(f"{name}, {kind}, {size}", ms, "ms")


def run(report: Report) -> None:
    """Name enough repositories for a million lines. The first is also the git source."""
    repos = report.repos or [generated_repo(report.scratch / "generated")]
    with FakeGitHub(report.scratch / "github") as github:
        _files(report, repos, github.env)
        _growth(report, github.env)
        _git_sources(report, repos[0], github)
