"""The files of a change, with as much of their two sides as is known."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from skills.change.patch.hunks import Hunk, read_hunks
from skills.change.patch.lines import Lines
from skills.change.patch.parts import FileDiff, Piece
from skills.change.source import Unread
from skills.core.workers import in_thread
from skills.git.objects import Blob, decode, read_blobs
from skills.git.repo import Repo

MAX_FILE_BYTES = 2_000_000
MAX_TOTAL_BYTES = 128 << 20
_SUBMODULE, _SYMLINK = "160000", "120000"


class TreeEntry(NamedTuple):
    mode: str
    blob: str


@dataclass(frozen=True)
class Patch:
    """A change's diff, indexed. Git's own also knows what the diff does not say."""

    lines: Lines
    parts: list[FileDiff]
    old: Mapping[str, TreeEntry] = field(default_factory=dict)
    new: Mapping[str, TreeEntry] = field(default_factory=dict)
    generated: Mapping[str, bool] = field(default_factory=dict)
    """The paths for which the base sets or unsets `linguist-generated`."""
    left_out: Sequence[Unread] = ()


class Excerpt(NamedTuple):
    """One side of a hunk."""

    start: int
    text: str
    changed: frozenset[int]
    """The numbers of the lines that only this side has."""
    section: str
    """The line above the hunk that git took for its heading."""


@dataclass
class ChangedFile:
    path: str
    old_path: str
    status: str
    added: int = 0
    deleted: int = 0
    binary: bool = False
    old: TreeEntry | None = None
    new: TreeEntry | None = None
    parts: Sequence[FileDiff] = ()
    """Two where a file became a link, or the other way round."""
    unread: str = ""
    """Why some of its changes, or its texts, are missing."""
    before: str = ""
    """Like `after` and `hunks`, filled in only by `Change.texts`."""
    after: str = ""
    hunks: Sequence[tuple[Excerpt, Excerpt]] = ()
    """Set where a diff shows only parts. The texts then have blank lines for what it omits."""

    def new_lines(self) -> list[tuple[int, str]]:
        """The numbered lines of the new side that occur more often than in the old one."""
        known = Counter(self.before.split("\n"))
        fresh = []
        for number, line in enumerate(self.after.split("\n"), 1):
            known[line] -= 1
            if known[line] < 0:
                fresh.append((number, line))
        return fresh


def changed_files(patch: Patch, unread: Iterable[Unread]) -> list[ChangedFile]:
    """One for each path or, in a series of commits, for each path and commit."""
    grouped: defaultdict[tuple[str, str | None], list[FileDiff]] = defaultdict(list)
    for part in patch.parts:
        grouped[part.path, part.commit].append(part)
    files = {key: _joined(patch, parts) for key, parts in grouped.items()}
    for path, status, reason in unread:
        files.setdefault((path, None), ChangedFile(path, path, status)).unread = reason
    return list(files.values())


def _joined(patch: Patch, parts: list[FileDiff]) -> ChangedFile:
    first = parts[0]
    path, old_path = first.path, first.old_path or first.path
    return ChangedFile(
        path,
        old_path,
        first.status if len(parts) == 1 else "modified",
        sum(part.added for part in parts),
        sum(part.deleted for part in parts),
        any(part.binary for part in parts),
        patch.old.get(old_path),
        patch.new.get(path),
        parts,
    )


async def texts_from_git(repo: Repo, files: Sequence[ChangedFile]) -> list[ChangedFile]:
    files = [replace(file, unread=_no_text(file)) for file in files]
    sides = (side for file in files if not file.unread for side in (file.old, file.new))
    blobs = await read_limited(repo, [side.blob for side in sides if side])
    return await in_thread(list, (file if file.unread else _filled(file, blobs) for file in files))


async def read_limited(repo: Repo, ids: Iterable[str]) -> dict[str, Blob]:
    return await read_blobs(repo, ids, max_bytes=MAX_FILE_BYTES, max_total=MAX_TOTAL_BYTES)


def _no_text(file: ChangedFile) -> str:
    if any(side and side.mode == _SUBMODULE for side in (file.old, file.new)):
        return "submodule"
    if file.new and file.new.mode == _SYMLINK:
        return "symbolic link"
    return "binary" if file.binary else file.unread


def _filled(file: ChangedFile, blobs: dict[str, Blob]) -> ChangedFile:
    sides = [blobs[side.blob] if side else None for side in (file.old, file.new)]
    if unread := next((_too_large(blob) for blob in sides if blob and blob.data is None), ""):
        return replace(file, unread=unread)
    before, after = (decode(blob.data or b"") if blob else "" for blob in sides)
    return replace(file, before=before, after=after)


def _too_large(blob: Blob) -> str:
    if blob.size > MAX_FILE_BYTES:
        return f"over the limit of {MAX_FILE_BYTES // 1_000_000} MB for a file"
    return f"past the limit of {MAX_TOTAL_BYTES >> 20} MiB for a change"


def texts_from_hunks(lines: Lines, files: Sequence[ChangedFile]) -> list[ChangedFile]:
    """For a saved diff, which is all that is known of its files."""
    files = [replace(file, unread=_no_text(file)) for file in files]
    with lines.open() as reader:
        for file in (file for file in files if not file.unread):
            whole = (Piece.whole(part, 0) for part in file.parts)
            hunks = [hunk for piece in whole for hunk in read_hunks(reader, piece)]
            pairs = [(_excerpt(hunk, "-"), _excerpt(hunk, "+")) for hunk in hunks]
            file.before, file.after = (_in_place(pair[i] for pair in pairs) for i in (0, 1))
            file.hunks = () if file.status in ("added", "deleted") else pairs
    return files


def _excerpt(hunk: Hunk, sign: str) -> Excerpt:
    start = max(hunk.old_start if sign == "-" else hunk.new_start, 1)
    lines = [line for line in hunk.lines if line.kind in (sign, " ")]
    changed = frozenset(start + index for index, line in enumerate(lines) if line.kind == sign)
    text = "\n".join(line.text.removesuffix("\r") for line in lines).removeprefix("\ufeff")
    return Excerpt(start, text, changed, hunk.section)


def _in_place(excerpts: Iterable[Excerpt]) -> str:
    """One text with each excerpt on its true lines."""
    parts, line = [], 1
    for excerpt in excerpts:
        gap = min(max(excerpt.start - line, 0), MAX_FILE_BYTES)
        parts += ["\n" * gap, excerpt.text, "\n"]
        line += gap + excerpt.text.count("\n") + 1
    return "".join(parts)


def by_folder(weights: Mapping[str, int], most: int) -> dict[str, list[str]]:
    """Each path under the nearest of the `most` heaviest folders."""
    folders: defaultdict[str, list[str]] = defaultdict(list)
    for path in weights:
        folders[_parent(path)].append(path)
    totals: defaultdict[str, int] = defaultdict(int)
    for folder, paths in folders.items():
        weight = sum(weights[path] for path in paths)
        for name in _upwards(folder):
            totals[name] += weight
    only_a_child = {_parent(name) for name in totals if totals[name] == totals[_parent(name)]}
    largest = sorted(sorted(set(totals) - only_a_child), key=totals.__getitem__, reverse=True)
    chosen = {"", *largest[: most - 1]}
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for folder, paths in folders.items():
        groups[next(name for name in _upwards(folder) if name in chosen)] += paths
    return dict(sorted(groups.items()))


def _parent(path: str) -> str:
    """With its closing slash. Empty at the top."""
    return path[: path.rfind("/", 0, -1) + 1]


def _upwards(folder: str) -> list[str]:
    names = [folder]
    while names[-1]:
        names.append(_parent(names[-1]))
    return names
