"""Real conflicted merges, replayed through the skills with the resolution that people chose.

Needs `--repo`. Each merge is also replayed as a rebase of its first parent's work, as one commit.
"""

import asyncio
import os
import re
import subprocess
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from app.runtime import Runtime
from app.settings import load_settings
from benchmarks.harness import Report
from tests.support.repos import GitRepo

MERGES_EACH = 40
BLOCK = re.compile(r"^<{7,8} .*?^>{7,8} [^\n]*\n", re.DOTALL | re.MULTILINE)
ANCESTOR = re.compile(r"^\|{7} [^\n]*\n(.*?)^={7}\r?\n", re.DOTALL | re.MULTILINE)
Call = Callable[..., Awaitable[Any]]


def _conflicted_merges(repo: GitRepo) -> Iterator[list[str]]:
    """The merge and its two parents, newest first."""
    for line in repo.git("rev-list", "--parents", "--merges", "--max-parents=2", "HEAD").split(
        "\n"
    ):
        ids = line.split()
        if ids and "\n" in repo.git("merge-tree", "--write-tree", *ids[1:], check=False):
            yield ids


def _file_at(repo: GitRepo, commit: str, path: str) -> str | None:
    shown = subprocess.run(["git", "show", f"{commit}:{path}"], cwd=repo.path, capture_output=True)
    return None if shown.returncode else shown.stdout.decode(errors="surrogateescape")


def _in_place_of_blocks(marked: str, wanted: str) -> list[str] | None:
    """What stands for each block, or None if something outside the blocks was changed."""
    first, *between, last = BLOCK.split(marked)
    if not (wanted.startswith(first) and wanted[len(first) :].endswith(last)):
        return None
    rest, texts = wanted[len(first) : len(wanted) - len(last)], []
    for kept in between:
        text, found, rest = f"\n{rest}".partition(f"\n{kept}")
        if not found:
            return None
        texts.append(f"{text}\n"[1:])
    return None if last and rest[-1:] not in "\n" else [*texts, rest]


def _choice(block: dict[str, Any], text: str) -> dict[str, Any]:
    takes = {
        block["mine"] + block["theirs"]: "both",
        block["mine"]: "mine",
        block["theirs"]: "theirs",
    }
    return {
        "number": block["number"],
        **({"take": takes[text]} if text in takes else {"text": text}),
    }


async def _settle(repo: GitRepo, call: Call, file: dict[str, Any], ids: list[str]) -> str:
    """One file, block by block. Says how it went."""
    path, blocks = file["path"], file.get("blocks")
    wanted, mine, theirs = (_file_at(repo, commit, path) for commit in ids)
    steps: list[dict[str, Any]] = []
    if wanted is None:
        steps = [{"take": "delete"}]
    elif blocks:
        marked = (repo.path / path).read_bytes().decode(errors="surrogateescape")
        texts = _in_place_of_blocks(marked, wanted) or []
        if not re.search(r"^(<{7}|>{7})", "".join(texts), re.MULTILINE):  # people left markers in
            steps = [{"blocks": [_choice(*pair)]} for pair in zip(blocks, texts, strict=False)]
    elif wanted in (mine, theirs):
        steps = [{"take": "mine" if wanted == mine else "theirs"}]
    for step in steps or [{"take": "mine"}]:
        result = await call("resolve_conflict", path=path, **step)
    assert result["staged"], path
    if not steps:
        return "edited"
    made = _file_at(repo, "", path)
    return "same" if made == wanted else "newline" if made == f"{wanted}\n" else "different"


def _check_ancestors(
    repo: GitRepo, files: list[dict[str, Any]], ids: list[str], tally: Counter[str]
) -> None:
    """Against git's diff3 style, where that has as many blocks."""
    tree = repo.git("-c", "merge.conflictStyle=diff3", "merge-tree", *ids[1:], check=False).split()[
        0
    ]
    for file in files:
        theirs, blocks = (
            ANCESTOR.findall(_file_at(repo, tree, file["path"]) or ""),
            file.get("blocks", []),
        )
        for block, text in zip(blocks, theirs, strict=True) if len(theirs) == len(blocks) else ():
            tally["ancestors"] += 1
            tally["ancestors as diff3"] += block["ancestor"] == text


async def _replay(repo: GitRepo, call: Call, ids: list[str], way: str, tally: Counter[str]) -> None:
    merge, start, other = ids
    if way == "rebase":
        base = repo.git("merge-base", start, other)
        start = repo.git("commit-tree", "-p", base, "-m", "All of mine", f"{start}^{{tree}}")
    repo.git("switch", "--quiet", "--discard-changes", "--force-create", "replay", start)
    if not (await call("git_merge", branch=other, rebase=way == "rebase"))["conflicts"]:
        return
    files = (await call("check_conflicts"))["conflicts"]
    if way == "merge":
        _check_ancestors(repo, files, ids, tally)
    outcomes = [await _settle(repo, call, file, ids) for file in files]
    for file, outcome in zip(files, outcomes, strict=True):
        tally[f"{way} {outcome}"] += 1
        if outcome == "different":
            print(f"| {way} {merge[:10]} differs in {file['path']} |||||")
    assert "in_progress" not in await call("git_merge", action="continue"), merge
    tally[way] += 1


async def _replay_all(repo: GitRepo, tally: Counter[str]) -> None:
    async with Runtime(load_settings(), roots=[repo.path]) as runtime:

        def call(name: str, **arguments: Any) -> Awaitable[Any]:
            return runtime.registry.get(name).bind(arguments).whole(runtime.owner())

        for _, ids in zip(range(MERGES_EACH), _conflicted_merges(repo), strict=False):
            for way in ("merge", "rebase"):
                await _replay(repo, call, ids, way, tally)


def run(report: Report) -> None:
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Replay", f"GIT_{role}_EMAIL": "replay@example.invalid"}
    tally = Counter[str]()
    for source in report.repos:
        repo = GitRepo(source).clone(report.scratch / source.name, "--shared")
        asyncio.run(_replay_all(repo, tally))
    for way in ("merge", "rebase"):
        report.figure(f"by {way}: carried through", tally[way], "merges")
        report.figure(f"by {way}: byte for byte the people's", tally[f"{way} same"], "files")
        dropped = tally[f"{way} newline"]
        report.figure(f"by {way}: the same but for a final newline", dropped, "files")
        report.figure(f"by {way}: different", tally[f"{way} different"], "files", at_most=0)
        report.figure(
            f"by {way}: people edited outside the blocks", tally[f"{way} edited"], "files"
        )
    report.figure(
        f"ancestor as in diff3, of {tally['ancestors']}", tally["ancestors as diff3"], "blocks"
    )
