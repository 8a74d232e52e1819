"""The git skills beside mcp-server-git, both over MCP on stdio."""

import compileall
import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import app
import skills
from benchmarks.diff_inputs import change_of
from benchmarks.harness import PREMERGE, Report, median_ms
from benchmarks.mcp_client import McpClient
from skills.core.paging import estimate_tokens
from tests.support.repos import GitRepo
from tests.support.tools import python_packages

ROUNDS = 15
AT_ONCE = 20
IDENTITY = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")


class GitClient(McpClient):
    def __init__(self, command: list[str], repo: Path) -> None:
        super().__init__(command, repo, {})
        self._repo = str(repo)

    def text(self, tool: str, **arguments: Any) -> str:
        result = self._ask(
            "tools/call", name=tool, arguments={"repo_path": self._repo, **arguments}
        )
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def pages(self, tool: str, **arguments: Any) -> list[str]:
        pages = [self.text(tool, **arguments)]
        while page := json.loads(pages[-1])["next_page"]:
            pages.append(self.text(tool, page=page, **arguments))
        return pages

    def last_of(self, calls: list[tuple[str, dict[str, Any]]]) -> float:
        """Send them all at once. Milliseconds until the last one sent is answered."""
        started, answered = time.perf_counter(), {}
        for number, (tool, arguments) in enumerate(calls):
            params = {"name": tool, "arguments": {"repo_path": self._repo, **arguments}}
            self._send(id=number, method="tools/call", params=params)
        while len(answered) < len(calls):
            if "id" in (reply := json.loads(self._process.stdout.readline())):
                assert not reply["result"].get("isError"), reply
                answered[reply["id"]] = time.perf_counter()
        return (answered[len(calls) - 1] - started) * 1000


def _generated_repo(path: Path) -> Path:
    """4,000 commits of small edits to 400 files."""
    rng, repo = random.Random(0), GitRepo.init(path)

    def lines(count: int) -> list[str]:
        return [f"value_{rng.randrange(10**6)} = compute(item)\n" for _ in range(count)]

    files = {f"pkg{n // 20}/module{n}.py": lines(rng.randrange(100, 900)) for n in range(400)}
    stream = []
    for number in range(4_000):
        stream.append(
            f"commit refs/heads/main\ncommitter Benchmark <benchmark@example.invalid> "
            f"{1_600_000_000 + number * 3600} +0000\ndata <<END\nChange number {number}\nEND\n"
        )
        for name in rng.sample(list(files), 2) if number else files:
            at = rng.randrange(len(files[name]))
            files[name][at : at + 20] = lines(20)
            stream.append(f"M 644 inline {name}\ndata <<END\n{''.join(files[name])}END\n")
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=path, input="".join(stream).encode(), check=True
    )
    repo.git("repack", "-adfq")
    return repo.path


def _in_turns(
    ours: Callable[[], object], peer: Callable[[], object], before: Callable[[], object] = tuple
) -> tuple[float, float]:
    """Median milliseconds of each. Taken in turns, so that a busy moment costs both alike."""
    rounds = [(before(), median_ms(ours, 1), median_ms(peer, 1))[1:] for _ in range(ROUNDS)]
    return statistics.median(r[0] for r in rounds), statistics.median(r[1] for r in rounds)


def _tokens(text: str) -> int:
    return estimate_tokens(len(text.encode()))


def _start(report: Report, commands: list[list[str]], repo: Path) -> None:
    starts, logs = ([list[float](), list[float]()] for _ in range(2))
    for _ in range(7):
        for command, start, log in zip(commands, starts, logs, strict=True):
            started = time.perf_counter()
            with GitClient(command, repo) as client:
                start.append((time.perf_counter() - started) * 1000)
                time.sleep(0.5)  # a model answers no sooner
                log.append(median_ms(partial(client.text, "git_log", max_count=10), 1))
    report.versus("start to tools/list", *map(statistics.median, starts), "ms", at_least=1 / 1.1)
    report.versus("first log in a process", *map(statistics.median, logs), "ms", at_least=1.5)


def _history(report: Report, repo: GitRepo, ours: GitClient, peer: GitClient) -> None:
    def versus(name: str, figures: tuple[float, float]) -> None:
        report.versus(f"{repo.path.name}: {name}", *figures, "ms", at_least=1)

    def new_commit() -> None:
        """So that nothing is answered from memory."""
        repo.git(*IDENTITY, "commit", "--quiet", "--allow-empty", "--no-verify", "-m", "Round")

    versus("status", _in_turns(lambda: ours.text("git_status"), lambda: peer.text("git_status")))
    for count in (10, 1000):
        logs = (
            lambda count=count: ours.pages("git_log", max_count=count),
            lambda count=count: peer.text("git_log", max_count=count),
        )
        versus(f"log of {count:,}, all pages, after a new commit", _in_turns(*logs, new_commit))


def _compare(report: Report, repo: GitRepo, ours: GitClient, peer: GitClient) -> None:
    change = change_of(repo.path, 100_000)
    try:
        lines = change.text().decode().count("\n")
    except UnicodeDecodeError:
        print(f"| {repo.path.name}: no compare, as the peer hangs on text that is not UTF-8 |||||")
        return
    name, base = f"{repo.path.name}: compare {lines:,} lines", change.base

    def new_content() -> None:
        repo.write({"round.txt": str(time.time_ns())})
        repo.git("add", "round.txt")
        repo.git(*IDENTITY, "commit", "--quiet", "--no-verify", "-m", "Round")

    def summary() -> str:
        return ours.text("show_merge_diff", from_branch=base)

    def whole_diff() -> str:
        return peer.text("git_diff", target=base)

    report.versus(name, *_in_turns(summary, whole_diff, new_content), "ms", at_least=2)
    theirs = _tokens(whole_diff())
    report.versus(f"{name}, the answer", _tokens(summary()), theirs, "tokens", at_least=100)
    every_page = sum(map(_tokens, ours.pages("show_merge_diff", from_branch=base)))
    report.versus(f"{name}, all pages", every_page, theirs, "tokens")
    behind = [
        server.last_of(
            [*((tool, {key: f"{base}~{n}"}) for n in range(1, AT_ONCE)), ("git_status", {})]
        )
        for server, tool, key in (
            (ours, "show_merge_diff", "from_branch"),
            (peer, "git_diff", "target"),
        )
    ]
    report.versus(
        f"{repo.path.name}: status sent behind 19 such compares", *behind, "ms", at_least=2
    )


def run(report: Report) -> None:
    peer = python_packages("mcp-server-git==2026.10.19") / "bin" / "mcp-server-git"
    for package in (app, skills):  # as installing does, and did for the peer
        compileall.compile_dir(package.__path__[0], quiet=1)
    commands = [[PREMERGE, "mcp"], [str(peer)]]
    sources = report.repos or [_generated_repo(report.scratch / "generated")]
    _start(report, commands, sources[0])
    for number, source in enumerate(sources):
        repo = GitRepo(source).clone(report.scratch / str(number) / source.name)
        time.sleep(1)  # git reads in full each file that is as new as the index
        repo.git("status")
        with GitClient(commands[0], repo.path) as ours, GitClient(commands[1], repo.path) as theirs:
            _history(report, repo, ours, theirs)
            _compare(report, repo, ours, theirs)
