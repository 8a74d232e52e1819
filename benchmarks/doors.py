"""Every skill through every door, on a small and a large change of one repository."""

import asyncio
import json
import os
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from app.runtime import Runtime
from app.settings import load_settings
from benchmarks.diff_inputs import change_of, generated_repo
from benchmarks.harness import PREMERGE, Report, median_ms
from benchmarks.mcp_client import McpClient
from skills.registry import Registry
from tests.support.github_pulls import AuthorGitHub, Storage, job_log
from tests.support.repos import GitRepo
from tests.support.serving import Server

ROUNDS = 3
CHECK = "git --version"
SIZES = {"small": 300, "large": 100_000}
Door = Callable[[str, dict[str, Any]], object]


def steps(repo: GitRepo) -> Iterator[tuple[str, dict[str, Any]]]:
    """One call of each skill. Together they leave the repository as they found it."""
    changed = repo.git("diff", "--numstat", "--diff-filter=M", "base", "HEAD").splitlines()
    file = next(line.split("\t")[2] for line in changed if not line.startswith("-"))
    source, branches = {"source": "base...HEAD"}, {"from_branch": "base"}
    for name in ("git_status", "git_branches", "git_log", "git_worktree_list", "git_fetch"):
        yield name, {}
    yield from [
        ("quick_merge_summary", {}),
        ("show_merge_diff", branches),
        ("check_conflicts", branches),
        ("show_file_diff", {**branches, "filename": file}),
        ("git_diff", {"commit": "base"}),
        ("read_file", {"path": file}),
        ("search_code", {"pattern": "return"}),
        ("list_chunks", source),
        ("load_diff", source),
        ("get_chunk", {**source, "chunk_number": 1}),
        ("find_chunks_for_files", {**source, "pattern": file}),
        ("get_file_diff", {**source, "file_path": file}),
        ("search_diff", {**source, "pattern": "return"}),
        ("check_merge", source),
        ("change_map", source),
        ("review_changes", source),
        ("get_github_issue", {"issue_number": 1}),
        ("get_pull_request", {}),
        ("get_checks", {}),
        ("save_pull_request", {"title": "A new title"}),
        ("search_github_issues", {"query": "title"}),
        ("create_github_issue", {"title": "New"}),
        ("comment_on_issue", {"issue_number": 3, "body": "Seen"}),
        ("git_pull", {}),
        ("git_push", {}),
    ]
    branch, start = repo.git("branch", "--show-current"), repo.git("rev-parse", "HEAD")
    yield from [
        ("run_checks", {"command": CHECK}),
        ("git_switch", {"branch": "side", "create": True}),
        ("write_file", {"path": "new.py", "content": "a = 1\nb = 2\nc = 3\n"}),
        ("move_file", {"path": "new.py", "to": "bench.py"}),
        ("edit_snippet", {"file_path": "bench.py", "edit_snippet": "a = 1\nb = 9\nc = 3\n"}),
        ("replace_text", {"path": "bench.py", "old_text": "c = 3", "new_text": "c = 4"}),
        ("git_add", {"path": "bench.py"}),
        ("git_commit", {"message": "Add bench.py"}),
        ("delete_file", {"path": "bench.py"}),
        ("git_restore", {"path": "bench.py"}),
    ]
    repo.git("switch", "--quiet", branch)
    repo.commit({"bench.py": "a = 2\n"})
    yield from [
        ("git_merge", {"branch": "side"}),
        ("resolve_conflict", {"path": "bench.py", "take": "theirs"}),
    ]
    repo.git("commit", "--quiet", "--no-edit")
    yield from [
        ("git_reset", {"hard": True, "target": start}),
        ("git_undo", {}),
        ("git_worktree_add", {"path": "../linked", "commit_ref": "base"}),
        ("git_worktree_remove", {"path": "../linked"}),
        ("git_worktree_prune", {}),
    ]
    repo.git("reset", "--quiet", "--hard", start)
    repo.git("branch", "--quiet", "-D", "side")


def command(*args: str, cwd: Path) -> None:
    subprocess.run([PREMERGE, *args], cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def timings(repo: GitRepo, door: Door) -> dict[str, float]:
    times = defaultdict(list)
    for _ in range(ROUNDS):
        for name, arguments in steps(repo):
            times[name].append(median_ms(lambda n=name, a=arguments: door(n, a), runs=1))
    return {name: statistics.median(each) for name, each in times.items()}


def through_each_door(repo: GitRepo, log: Path) -> dict[str, dict[str, float]]:
    runtime = Runtime(load_settings(), roots=[repo.path])
    with (
        asyncio.Runner() as runner,
        McpClient([PREMERGE, "mcp"], repo.path, {}) as mcp,
        Server(log, cwd=repo.path) as server,
    ):
        doors: dict[str, Door] = {
            "Python": lambda name, args: runner.run(
                runtime.registry.call(runtime.owner(), name, args)
            ),
            "MCP": lambda name, args: mcp.ms(name, **args),
            "HTTP": lambda name, args: server.http.post(
                f"/api/skills/{name}", json=args
            ).raise_for_status(),
            "call": lambda name, args: command("call", name, json.dumps(args), cwd=repo.path),
        }
        measured = {name: timings(repo, door) for name, door in doors.items()}
        runner.run(runtime.aclose())
    return measured


def run(report: Report) -> None:
    original = GitRepo(report.repos[0] if report.repos else generated_repo(report.scratch / "made"))
    repo = original.clone(report.scratch / "work")
    repo.git("remote", "remove", "origin")
    repo.git("config", "user.name", "Benchmark")
    repo.git("config", "user.email", "benchmark@example.invalid")
    for args, limit in [(["--help"], 150), (["call", "git_status"], 300)]:
        took = median_ms(lambda args=args: command(*args, cwd=repo.path), runs=15)
        report.figure(f"`premerge {' '.join(args)}`", took, "ms", at_most=limit)
    by_size = []
    with Storage() as logs, AuthorGitHub(report.scratch / "github", logs) as github:
        repo.git("switch", "--quiet", "-C", "main")
        repo.commit({".github/premerge.toml": f'[checks]\nquick = "{CHECK}"\n'})
        repo.git("switch", "--quiet", "-C", "topic")
        hosted = github.host("acme/widgets", repo)
        hosted.git.git("symbolic-ref", "HEAD", "refs/heads/main")
        repo.git("remote", "set-head", "origin", "main")
        repo.git("branch", "--quiet", "--set-upstream-to", "origin/topic")
        github.add_issue(hosted, 1, comments=["A comment"] * 20)
        github.open_pull(hosted, "topic")
        log = job_log("make test", "ok\n" * 5000 + "FAILED: a test")
        github.add_run(repo.git("rev-parse", "HEAD"), "tests", "failure", log)
        os.environ.update(github.env, GITHUB_TOKEN=github.add_user("owner"))
        for lines in SIZES.values():
            repo.git("branch", "--force", "base", change_of(repo.path, lines).base)
            by_size.append(through_each_door(repo, report.scratch / "log"))
    print(f"\n| Skill, ms ({' / '.join(SIZES)}) | {' | '.join(by_size[0])} |\n{'| --- ' * 5}|")
    for skill in Registry(plugins=False):
        cells = (
            " / ".join(f"{size[door][skill.name]:,.0f}" for size in by_size) for door in by_size[0]
        )
        print(f"| `{skill.name}` | {' | '.join(cells)} |")
