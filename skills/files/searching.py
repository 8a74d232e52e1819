"""Searching the code, in the work tree or at a ref."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from skills.context import Context
from skills.core.markdown import count
from skills.core.secrets import KEY_LINE, PRIVATE_KEY, is_patch, mask, secret_file
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.files.paths import ignored, pathspecs, require_known
from skills.git import refs
from skills.git.objects import HUGE_BYTES, huge_in_tree, huge_on_disk
from skills.git.process import GitError, TooMuchOutput, excluding, literal
from skills.git.repo import Repo, bare_around

MAX_OUTPUT_BYTES = 20_000_000
_LINE_BYTES = 300
_MOST_PATHSPECS = 200
_GREP = ("grep", "-I", "-n", "--column", "-z", "--no-color")
_SIGNED = re.compile(r"\d+: [-+]\w")
_MATCH = re.compile(rb"([^\0]+)\0(\d+)\0(\d+)\0([^\n]*)\n")

_Matches = dict[str, list[str]]
"""Numbered lines by path."""


async def search_files(
    ctx: Context, repo: Repo, query: Sequence[str], path: str | None, ref: str | None, hint: str
) -> str:
    """`query` is options of `git grep`. `hint` is said if nothing matches."""
    commits = [await refs.resolve(repo, ref or "HEAD")] if ref or not repo.work_tree else []
    limits = await pathspecs(ctx, repo, path, *commits)
    huge = await _huge_files(repo, commits, limits)
    limits += excluding(huge)
    if commits:
        where = ref or await refs.current_branch(repo) or "HEAD"
        found = await _grep(repo, [*query, *commits, "--", *limits], f"{commits[0]}:")
        hidden = await ignored(repo, [*found, *huge])
    else:
        where, found = "the work tree", await _in_work_tree(repo, query, limits)
        hidden = await in_thread(_off_limits, repo.path, [*found, *huge])
    # Even the number of hidden matches would tell a caller what those files hold.
    shown = {name: found[name] for name in sorted(found) if name not in hidden}
    await _mask_in_context(repo, commits, shown)
    notes = [
        f"Skipped: {name} (over {HUGE_BYTES >> 20} MiB)." for name in huge if name not in hidden
    ]
    if not shown:
        await require_known(ctx, repo, path, *commits)
        nothing = f"No match in {where} (binary and ignored files are not searched).{hint}"
        return "\n".join([nothing, *notes])
    total = count(sum(map(len, shown.values())), "matching line")
    lines = (f"{name}:{line}" for name, numbered in shown.items() for line in numbered)
    return "\n".join([f"{total} in {count(len(shown), 'file')} of {where}:", *notes, *lines])


async def _mask_in_context(repo: Repo, commits: list[str], found: _Matches) -> None:
    """A line from inside a private key, or a patch to a key file, is known only by its file."""
    alike = [
        name
        for name, lines in found.items()
        if is_patch(name) or any(KEY_LINE.search(line) or _SIGNED.match(line) for line in lines)
    ]
    if not alike:
        return
    query = ["-E", "-e", rf"{PRIVATE_KEY}( BLOCK)?-----|^\+\+\+ "]
    limits = list(map(literal, alike)) if len(alike) <= _MOST_PATHSPECS else []
    if commits:
        holders = await _grep(repo, [*query, *commits, "--", *limits], f"{commits[0]}:")
    else:
        holders = await _in_work_tree(repo, query, limits)
    for name in set(alike).intersection(holders):
        if commits:
            data = (await repo.git("cat-file", "blob", f"{commits[0]}:{name}")).stdout
        else:
            data = await in_thread((repo.path / name).read_bytes)
        found[name] = await in_thread(_masked_matches, found[name], data, name)


def _masked_matches(matches: list[str], data: bytes, name: str) -> list[str]:
    text = data.decode(errors="backslashreplace")
    rows = enumerate(zip(text.split("\n"), mask(text, name).split("\n"), strict=True), 1)
    masked = {str(n): f"{n}: {_around(new.encode(), 0)}" for n, (old, new) in rows if old != new}
    return [masked.get(line.partition(":")[0], line) for line in matches]


async def _huge_files(repo: Repo, commits: list[str], limits: Sequence[str]) -> list[str]:
    if not commits:
        listed = await repo.git("ls-files", "-zco", "--exclude-standard", "--", *limits)
        return await in_thread(huge_on_disk, repo.path, dict.fromkeys(listed.fields))
    huge = await huge_in_tree(repo, commits[0])
    if not huge or not limits:
        return huge
    every = ("diff-tree", "-r", "-z", "--name-only", await refs.empty_tree(repo), commits[0])
    return sorted(set(huge).intersection((await repo.git(*every, "--", *limits)).fields))


async def _in_work_tree(repo: Repo, query: Sequence[str], limits: Sequence[str]) -> _Matches:
    """`--untracked` passes over tracked files that an ignore rule covers, so those come second."""
    found = await _grep(repo, ["--untracked", *query, "--", *limits])
    covered = await repo.git("ls-files", "-ci", "--exclude-standard", "--", *limits)
    return found | (await _grep(repo, [*query, "--", *limits]) if covered.stdout else {})


async def _grep(repo: Repo, arguments: Sequence[str], prefix: str = "") -> _Matches:
    command = (*_GREP, "--no-recurse-submodules", *arguments)
    try:
        output = await repo.git(*command, ok=(0, 1), max_bytes=MAX_OUTPUT_BYTES)
    except TooMuchOutput:
        raise SkillError("Too many lines match. Give a longer pattern or a path.") from None
    except GitError as error:
        if "-e option" in str(error):
            raise SkillError(f"The pattern is not a valid regex: {error.output.stderr}") from None
        raise
    return await in_thread(_parse, output.stdout, prefix)


def _parse(output: bytes, prefix: str) -> _Matches:
    found: _Matches = {}
    secret = ""
    for match in _MATCH.finditer(output):
        name, number, column, line = match.groups()
        path = name.decode(errors="surrogateescape").removeprefix(prefix)
        if path not in found:
            found[path], secret = [], path if secret_file(path) else ""
        if secret or len(line) > _LINE_BYTES:  # a cut could part a token from its prefix
            text = line.decode(errors="surrogateescape")
            line = mask(text, secret).encode(errors="surrogateescape")
        found[path].append(f"{int(number)}: {_around(line, min(int(column), len(line)))}")
    return found


def _around(line: bytes, column: int) -> str:
    """A minified line is cut down to the part with the match."""
    if len(line) <= _LINE_BYTES:
        return line.decode(errors="backslashreplace").removesuffix("\r")
    start = max(column - _LINE_BYTES // 3, 0)
    part = line[start : start + _LINE_BYTES].decode(errors="ignore")
    return f"{part} [part of a line of {len(line):,} bytes]"


def _off_limits(top: Path, paths: Iterable[str]) -> set[str]:
    """Git follows a link that has replaced a tracked folder, and enters a bare repository."""
    folders = {path: (top / path).parent for path in paths}
    barred = {
        folder
        for folder in set(folders.values())
        if Path(os.path.realpath(folder)) != folder or bare_around(folder) != bare_around(top)
    }
    return {path for path, folder in folders.items() if folder in barred}
