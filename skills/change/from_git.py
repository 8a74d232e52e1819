"""The one reader of git's diff. Attributes come from the base, so a change cannot hide itself."""

import asyncio
import contextlib
import os
import posixpath
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from skills.change.files import ChangedFile, Patch, TreeEntry
from skills.change.patch.saved import index_git_output
from skills.change.source import MAX_DIFF_BYTES, TOO_LARGE, Source, Unread
from skills.core.caches import cache_file, cache_path
from skills.core.host import Host
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.files.paths import stashed_and_ignored
from skills.git.objects import HUGE_BYTES, blob_sizes, read_files
from skills.git.process import DIFF_FLAGS, SLOW_SECONDS, TooMuchOutput, excluding, literal, nul_list
from skills.git.repo import Repo

_PLAIN = ("-c", "core.fsmonitor=false", "-c", "core.sparseCheckout=false")
_DIFF = (*_PLAIN, "diff-tree", "-r", *DIFF_FLAGS, "--ignore-submodules=none")
_SHARE_BYTES = 250_000
"""Fewer bytes of edited files are compared sooner than a process starts."""

_MOST_PATHSPECS = 200
Side = dict[str, TreeEntry]


@dataclass(frozen=True)
class _Survey:
    """What is known of a change before git reads any of its files."""

    old: Side
    new: Side
    sizes: dict[str, int]
    attributes: dict[str, bytes]
    barred: set[str]

    @classmethod
    async def of(cls, repo: Repo, source: Source) -> Self:
        old, new = await list_sides(repo, source)
        reading = read_attributes(repo, source.attributes or source.old, {*old, *new})
        # A merge base is on a branch if the head is, and the walk down to it is long.
        ends = (source.new,) if source.base_tip else (source.old, source.new)
        barred = stashed_and_ignored(repo, ends, {*old, *new})
        return cls(old, new, *await asyncio.gather(_sizes(repo, old, new), reading, barred))

    def status(self, path: str) -> str:
        return "deleted" if path not in self.new else "modified" if path in self.old else "added"

    def left_out(self) -> list[Unread]:
        why = {path: TOO_LARGE for path, size in self.sizes.items() if size > HUGE_BYTES}
        why |= dict.fromkeys(sorted(self.barred), "ignored by git")
        return [Unread(path, self.status(path), reason) for path, reason in why.items()]

    def shares(self, source: Source, cores: int) -> list[list[str]]:
        unread = [file.path for file in self.left_out()]
        in_place = (self.old.keys() & self.new.keys()).difference(unread)
        edited = {path: size for path, size in self.sizes.items() if path in in_place}
        return _shares(edited, [*source.limits, *excluding(unread)], cores)


async def read_patch(host: Host, repo: Repo, source: Source, context_lines: int) -> Patch:
    known = await _Survey.of(repo, source)
    key = (repo.common_dir, source.identity, source.limits, known.attributes, context_lines)
    stored = cache_path(host.folder("diffs"), *key, known.left_out())
    with under_attributes(host, repo, known.attributes) as view:
        if not stored.exists():
            shares = known.shares(source, host.workers.size)
            await _write(view, source, context_lines, shares, stored)
        (lines, parts), generated = await asyncio.gather(
            in_thread(index_git_output, stored), _marked_generated(view, known.sizes)
        )
    parts.sort(key=lambda part: os.fsencode(part.path))
    return Patch(lines, parts, known.old, known.new, generated, known.left_out())


async def read_counts(host: Host, repo: Repo, source: Source) -> list[ChangedFile] | None:
    """The files of the same diff, with git only counting lines.

    None where a file became a link or the like, which git counts otherwise than it shows.
    """
    known, files = await _Survey.of(repo, source), []
    if any(one.mode[:2] != known.old.get(path, one).mode[:2] for path, one in known.new.items()):
        return None
    command = (*_DIFF, "--numstat", "-z", source.old, source.new)
    with under_attributes(host, repo, known.attributes) as view:
        shares = known.shares(source, host.workers.size)
        outputs = await asyncio.gather(*(view.git(*command, *share) for share in shares))
    fields = (field for output in outputs for field in output.fields)
    for field in fields:
        added, deleted, path = field.split("\t", 2)
        old_path, path = (path, path) if path else (next(fields), next(fields))
        status = known.status(path) if path == old_path else "renamed"
        counts = (0, 0, True) if added == "-" else (int(added), int(deleted), False)
        sides = known.old.get(old_path), known.new.get(path)
        files.append(ChangedFile(path, old_path, status, *counts, *sides))
    files.sort(key=lambda file: os.fsencode(file.path))
    unread = (*source.unread, *known.left_out())
    return files + [ChangedFile(path, path, status, unread=why) for path, status, why in unread]


async def list_sides(
    repo: Repo, source: Source, pathspecs: Sequence[str] = ()
) -> tuple[Side, Side]:
    """Each changed path as it was and as it is. Git reads no file for this."""
    command = (*_DIFF, "--raw", "-z", "--no-renames", source.old, source.new)
    fields = (await repo.git(*command, "--", *pathspecs, *source.limits)).fields
    old, new = Side(), Side()
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, letter = about[1:].split()
        if letter != "A":
            old[path] = TreeEntry(old_mode, old_blob)
        if letter != "D":
            new[path] = TreeEntry(new_mode, new_blob)
    return old, new


async def _sizes(repo: Repo, old: Side, new: Side) -> dict[str, int]:
    """For each path, that of its larger side."""
    entries = [*old.items(), *new.items()]
    known = await blob_sizes(repo, list({entry.blob for _, entry in entries}))
    sizes: dict[str, int] = {}
    for path, entry in entries:
        sizes[path] = max(sizes.get(path, 0), known[entry.blob][1] if entry.blob in known else 0)
    return sizes


async def read_attributes(repo: Repo, commit: str, paths: Iterable[str]) -> dict[str, bytes]:
    """The commit's attribute files that could bear on these paths."""
    folders = {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    inside = (f for f in sorted(folders) if not re.search(r"^/|[\\:]|(^|/)\.\.?(/|$)", f))
    files = await read_files(repo, commit, (posixpath.join(f, ".gitattributes") for f in inside))
    return {path: blob.data for path, blob in files.items() if blob.data}


@contextlib.contextmanager
def under_attributes(host: Host, repo: Repo, attributes: Mapping[str, bytes]) -> Iterator[Repo]:
    """The repository with no index, and a work tree that holds only these attribute files."""
    with tempfile.TemporaryDirectory(dir=host.folder("tmp")) as name:
        top = Path(name, "tree").resolve()
        top.mkdir()
        for path, data in attributes.items():
            (top / path).parent.mkdir(parents=True, exist_ok=True)
            (top / path).write_bytes(data)
        env = {
            "GIT_DIR": str(repo.git_dir),
            "GIT_WORK_TREE": str(top),
            "GIT_INDEX_FILE": str(top.with_name("index")),
        }
        yield replace(repo, work_tree=top, env={**repo.env, **env})


def _shares(edited: Mapping[str, int], limits: list[str], cores: int) -> list[list[str]]:
    """Arguments for diffs that together show all, since git compares on one core.

    Files edited in place can be shared out. The rest must be seen together, for their renames.
    """
    number = min(cores, sum(edited.values()) // _SHARE_BYTES)
    if number < 2:
        return [["--", *limits]]
    shares: list[dict[str, int]] = [{} for _ in range(number)]
    for path, size in _subtrees(edited).most_common():
        min(shares, key=lambda share: sum(share.values()))[literal(path)] = size
    in_place = (
        ["--no-renames", "--diff-filter=MT", "--", *share, *limits] for share in shares if share
    )
    return [["--diff-filter=mt", "--", *limits], *in_place]


def _subtrees(sizes: Mapping[str, int]) -> Counter[str]:
    """The same files by folder, as finely as a command line has room for."""
    found = Counter({".": sum(sizes.values())})
    for depth in range(1, 5):
        finer = Counter[str]()
        for path, size in sizes.items():
            finer["/".join(path.split("/")[:depth])] += size
        if len(finer) > _MOST_PATHSPECS:
            break
        found = finer
    return found


async def _write(
    view: Repo, source: Source, context_lines: int, shares: list[list[str]], target: Path
) -> None:
    command = (*_DIFF, "--patch", f"--unified={context_lines}", source.old, source.new)
    with cache_file(target) as whole, contextlib.ExitStack() as stack:
        rest = [stack.enter_context(tempfile.TemporaryFile(dir=view.path)) for _ in shares[1:]]
        running = (
            view.git(*command, *share, into=file, max_bytes=MAX_DIFF_BYTES, seconds=SLOW_SECONDS)
            for share, file in zip(shares, [whole, *rest], strict=True)
        )
        outcomes = await asyncio.gather(*running, return_exceptions=True)
        failure = next((one for one in outcomes if isinstance(one, BaseException)), None)
        if (
            isinstance(failure, TooMuchOutput)
            or sum(f.tell() for f in (whole, *rest)) > MAX_DIFF_BYTES
        ):
            raise SkillError(
                f"The diff of {source.label} is over the limit of {MAX_DIFF_BYTES >> 20} MiB. "
                "Compare fewer commits."
            )
        if failure:
            raise failure
        for file in rest:
            file.seek(0)
            await in_thread(shutil.copyfileobj, file, whole)


async def _marked_generated(view: Repo, paths: Iterable[str]) -> dict[str, bool]:
    """The paths for which `linguist-generated` is set or unset."""
    asked = nul_list(f"./{path}" for path in paths)
    check = ("check-attr", "--stdin", "-z", "linguist-generated")
    fields = (await view.git(*_PLAIN, *check, stdin=asked)).fields
    return {
        path.removeprefix("./"): value not in ("unset", "false")
        for path, value in zip(fields[::3], fields[2::3], strict=True)
        if value != "unspecified"
    }
