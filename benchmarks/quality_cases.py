"""Commits to review, from a clone's history: causes of regressions, and commits that held up."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from skills.code.languages import language_of
from skills.code.paths import is_generated, is_installed, is_test
from skills.review.facts import is_prose
from tests.support.repos import GitRepo

CAUSE_LINES, FIX_LINES = range(10, 601), range(1, 41)
COMMITS_SURVIVED = 500

_NAMES_CAUSE = re.compile(
    r"(?im)(?:^Fixes:(?=\s+\w{7,40}\b)"
    r"|\b(?:regress\w+|introduced|caused|broken?) (?:by|in|from|since))"
    r"\s+(?:commit |PR )?[(`]?(?:\S+/commit/)?(?:([0-9a-f]{7,40})|(?:#|\S+/pull/)(\d+))\b"
)
_COSMETIC = re.compile(r"(?i)^revert|\b(?:typos?|warnings?|lint|comments?|docs?|spelling)\b")


class Case(NamedTuple):
    commit: str
    fixed: frozenset[tuple[str, int]] = frozenset()
    """The lines that the fix went on to change, as this commit numbers them. Empty if clean."""


class Edit(NamedTuple):
    old: int
    removed: int
    new: int
    added: int


def regressions(repo: GitRepo) -> Iterator[Case]:
    """Each commit that a small fix names as its one cause."""
    seen = set()
    for fix, cause in _blamed(repo):
        if cause in seen or not repo.git("rev-list", "-1", f"{cause}^@"):
            continue
        edits = _edits(repo, f"{fix}^", fix)
        if _size(edits) not in FIX_LINES or _size(_own_edits(repo, cause)) not in CAUSE_LINES:
            continue
        since = _edits(repo, cause, f"{fix}^", *edits)
        lines = [  # an insertion counts as the two lines around it
            (path, _earlier(line, since[path]))
            for path in edits
            for edit in edits[path]
            for line in range(edit.old, edit.old + (edit.removed or 2))
        ]
        traced = frozenset(place for place in lines if place[1])
        if len(traced) * 2 >= len(lines):  # else other commits have rewritten most of it since
            seen.add(cause)
            yield Case(cause, traced)


def clean_commits(repo: GitRepo) -> Iterator[Case]:
    """No fix names them, and the lines that they add stood unchanged for 500 more commits."""
    causes = {cause for _, cause in _blamed(repo)}
    history = repo.git("rev-list", "--first-parent", "HEAD").split()
    for commit, later in sorted(zip(history[COMMITS_SURVIVED:-1], history, strict=False)):
        edits = {} if commit in causes else _own_edits(repo, commit)
        if _size(edits) not in CAUSE_LINES:
            continue
        back = _edits(repo, later, commit, *edits)
        added = [
            _earlier(line, back[path])
            for path in edits
            for edit in edits[path]
            for line in range(edit.new, edit.new + edit.added)
        ]
        if added and all(added):
            yield Case(commit)


def _blamed(repo: GitRepo) -> Iterator[tuple[str, str]]:
    """Fixes with their causes, in the order of their hashes: a fair sample, and a lasting one."""
    log = repo.git("log", "--no-merges", "-z", "--format=%H %B").strip("\0").split("\0")
    messages = dict(entry.split(" ", 1) for entry in log)
    known = {commit[:7]: commit for commit in messages}
    for commit, message in messages.items():
        if squashed := re.match(r".*\(#(\d+)\)$", message, re.MULTILINE):
            known[f"#{squashed[1]}"] = commit
    for fix, message in sorted(messages.items()):
        named = {known.get(sha[:7] or f"#{pull}") for sha, pull in _NAMES_CAUSE.findall(message)}
        if len(named) == 1 and not _COSMETIC.search(message.partition("\n")[0]):
            cause = named.pop()
            if cause not in (None, fix) and not repo.git("rev-list", "-1", cause, f"^{fix}"):
                yield fix, cause


def _own_edits(repo: GitRepo, commit: str) -> dict[str, list[Edit]]:
    return _edits(repo, f"{commit}^", commit)


def _edits(repo: GitRepo, old: str, new: str, *paths: str) -> dict[str, list[Edit]]:
    """Those in source files, other than tests."""
    found, path = defaultdict(list), ""
    diff = repo.git("diff", "-U0", "--no-renames", "--no-ext-diff", old, new, "--", *paths)
    pattern = r"(?m)^diff --git .* b/(.*)|^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@"
    for name, *numbers in re.findall(pattern, diff):
        path = name or path
        aside = (is_test, is_prose, is_generated, is_installed)
        is_code = (language := language_of(path)) and language.forms
        if not name and is_code and not any(test(path) for test in aside):
            found[path].append(Edit(*(int(number or 1) for number in numbers)))
    return found


def _size(edits: dict[str, list[Edit]]) -> int:
    return sum(edit.removed + edit.added for some in edits.values() for edit in some)


def _earlier(line: int, edits: list[Edit]) -> int | None:
    """Its number before these edits, unless they wrote it."""
    if any(edit.new <= line < edit.new + edit.added for edit in edits):
        return None
    return line + sum(edit.removed - edit.added for edit in edits if edit.new < line)
