"""How well `check_merge` finds stale callers, on the history of your own clones.

    python -m benchmarks.changes_accuracy [--merged 50] [--cases 20] [--verbose] CLONE...

False alarms: the latest commits of the main line that change source code. They were merged, so
each finding in code counts as false. Recall: commits after which a definition's name is gone from
the whole tree, with the update of one other file that used it taken back: once the whole file,
once a single hunk. The clones are only read.
"""

import argparse
import asyncio
import difflib
import os
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from app.runtime import Runtime
from app.settings import load_settings
from skills.checks.by_name import family_of
from skills.code.definitions import definitions
from skills.code.languages import LANGUAGES, is_code, language_of
from skills.code.syntax import syntax_errors
from skills.code.tree import parse
from skills.context import Context
from skills.git.process import GitError
from skills.tools.changes import check_merge

MOST_COMMITS = 2500
MOST_FILES = 40
IN_CODE = ("stale-reference", "syntax-error", "duplicate-definition", "type-error")
_IDENTITY = ("-c", "user.name=premerge", "-c", "user.email=premerge")


@dataclass(frozen=True)
class Case:
    commit: str
    name: str
    defined_in: str
    caller: str
    texts: dict[str, str]
    """The caller with its update taken back, by how much of it: `file` or `hunk`."""


class History:
    """A private clone that shares the objects of the user's."""

    def __init__(self, clone: Path, path: Path) -> None:
        subprocess.run(["git", "clone", "-q", "--bare", "--shared", clone, path], check=True)
        self.path = path

    def git(self, *args: str, stdin: str = "") -> str:
        command = ["git", "-C", str(self.path), *_IDENTITY, *args]
        done = subprocess.run(command, input=stdin.encode(), capture_output=True)
        return done.stdout.decode(errors="replace")

    def commits(self, *options: str) -> Iterator[tuple[str, list[str]]]:
        """Each with the source files that it changes."""
        listing = ("log", f"-{MOST_COMMITS}", "--min-parents=1", "--format=%x00%H", "--name-only")
        for entry in self.git(*listing, *options).split("\0")[1:]:
            commit, *paths = filter(None, entry.split("\n"))
            if sources := list(filter(is_code, paths)):
                yield commit, sources

    def with_file(self, commit: str, path: str, text: str) -> str:
        """A sibling of the commit that has another text at `path`."""
        blob = self.git("hash-object", "-w", "--stdin", stdin=text).strip()
        self.git("read-tree", commit)
        self.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
        tree = self.git("write-tree").strip()
        return self.git("commit-tree", "-p", f"{commit}^", "-m", "Case", tree).strip()

    def cases(self) -> Iterator[Case]:
        for commit, paths in self.commits("--no-merges", "--no-renames"):
            if 1 < len(paths) <= MOST_FILES and (case := next(self._cases(commit, paths), None)):
                yield case

    def _cases(self, commit: str, paths: list[str]) -> Iterator[Case]:
        old, new = (
            {p: self.git("show", f"{c}:{p}") for p in paths} for c in (f"{commit}^", commit)
        )
        words = set(re.findall(r"\w+", "\n".join(new.values())))
        lost = {path: set(re.findall(r"\w+", text)) - words for path, text in old.items()}
        for path in paths:
            shared = {word for other in paths if other != path for word in lost[path] & lost[other]}
            for one in definitions(old[path], language_of(path)) if shared else ():
                if one.name not in shared or one.kind in ("field", "property", "impl"):
                    continue
                callers = [p for p in paths if p != path and new[p] and _uses(p, old[p], one.name)]
                callers = [p for p in callers if family_of(p) == family_of(path)]
                if callers and not self._survives(commit, path, one.name):
                    caller = callers[0]
                    hunk = _one_hunk_back(caller, old[caller], new[caller], one.name)
                    texts = {"file": old[caller], **({"hunk": hunk} if hunk else {})}
                    yield Case(commit, one.name, path, caller, texts)

    def _survives(self, commit: str, path: str, name: str) -> bool:
        family = [f"*.{ending}" for row in LANGUAGES for ending in row.extensions.split()]
        family = [pattern for pattern in family if family_of(pattern) == family_of(path)]
        return bool(self.git("grep", "-lwF", "-e", name, commit, "--", *family))


def _uses(path: str, text: str, name: str) -> bool:
    """It has the name as an identifier, and no definition or variable of its own by that name."""
    language = language_of(path)
    if name not in text or any(one.name == name for one in definitions(text, language)):
        return False
    if re.search(rf"\b(def|function|func|fn|fun|class|let|var|val) {name}\b|\b{name} :?= ", text):
        return False
    nodes = parse(text, language).find_all(any=[{"pattern": "$A"}], regex=f"^{name}$")
    return any(re.search("identifier|^name$|^constant$", node.kind()) for node in nodes)


def _one_hunk_back(path: str, old: str, new: str, name: str) -> str | None:
    """The last hunk that used the name, which is less often an import than the first."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    language = language_of(path)
    for hunk in reversed(list(difflib.SequenceMatcher(None, before, after).get_grouped_opcodes())):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        if name in "".join(before[old_start:old_end]):
            text = "".join(after[:new_start] + before[old_start:old_end] + after[new_end:])
            intact = len(syntax_errors(text, language)) <= len(syntax_errors(new, language))
            if intact and _uses(path, text, name):
                return text
    return None


def _language(paths: list[str]) -> str:
    names = [language_of(path).name for path in paths if not path.endswith(".h")] or ["c"]
    return Counter(names).most_common(1)[0][0].replace("tsx", "typescript")


async def _mapped(ctx: Context, history: History, commit: str) -> dict | None:
    """None where a partial clone lacks the commit's files."""
    try:
        result = await check_merge(ctx, commit, repo_path=str(history.path))
    except GitError as error:
        print(f"left out {history.path.name} {commit[:10]}: {error}")
        return None
    if result["verdict"] == "unknown":
        print(f"unknown {history.path.name} {commit[:10]}: {result['not_checked'][0]}")
    return result


async def _false_alarms(ctx: Context, history: History, options, tally) -> None:
    for commit, paths in islice(history.commits("--first-parent"), options.merged):
        if not (result := await _mapped(ctx, history, commit)):
            continue
        alarms = {
            key: [one for one in result[key] if one["kind"] in IN_CODE]
            for key in ("blocking", "warnings")
        }
        tally[_language(paths)].update(["merged", *(key for key in alarms if alarms[key])])
        for found in filter(None, alarms.values()) if options.verbose else ():
            print(f"alarm {history.path.name} {commit[:10]} ({len(found)}) {found[0]}"[:400])


async def _recall(ctx: Context, history: History, options, tally) -> None:
    for case in islice(history.cases(), options.cases):
        for extent, text in case.texts.items():
            commit = history.with_file(case.commit, case.caller, text)
            if not (result := await _mapped(ctx, history, commit)):
                continue
            found = any(
                one["path"] == case.caller and case.name in one["message"]
                for one in result["blocking"] + result["warnings"]
            )
            tally[_language([case.caller, case.defined_in])].update(
                [extent] + [f"{extent} found"] * found
            )
            if options.verbose and not found:
                line = next(line for line in reversed(text.split("\n")) if case.name in line)
                print(f"missed {history.path.name} {commit[:10]} {extent} {case.name}", end=" ")
                print(f"of {case.defined_in} in {case.caller}: {line.strip()[:120]}")


def print_table(tally: dict[str, Counter]) -> None:
    print("| Language | Found, file taken back | Found, hunk taken back | Merged commits ", end="")
    print(f"| Blocked | With a warning |\n{'| --- ' * 6}|")
    for language, row in [*sorted(tally.items()), ("all", sum(tally.values(), Counter()))]:
        found = (f"{row[f'{extent} found']} of {row[extent]}" for extent in ("file", "hunk"))
        cells = (language, *found, row["merged"], row["blocking"], row["warnings"])
        print(f"| {' | '.join(map(str, cells))} |")


async def measure(options: argparse.Namespace, scratch: Path) -> None:
    os.environ["PREMERGE_HOME"] = str(scratch / "home")
    tally: defaultdict[str, Counter] = defaultdict(Counter)
    for number, clone in enumerate(options.clones):
        history = History(clone, scratch / f"{number}-{clone.name}")
        async with Runtime(load_settings(), roots=[history.path]) as runtime:
            await _false_alarms(runtime.owner(), history, options, tally)
            await _recall(runtime.owner(), history, options, tally)
    print_table(tally)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--merged", type=int, default=50, help="merged commits from each clone")
    parser.add_argument("--cases", type=int, default=20, help="stale callers from each clone")
    parser.add_argument("--verbose", action="store_true", help="list each miss and alarm")
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(parser.parse_args(), Path(scratch).resolve()))


if __name__ == "__main__":
    main()
