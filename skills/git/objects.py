"""Git's object store: reading many files at once, and writing objects outside the repository."""

import contextlib
import io
import json
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skills.core.caches import remove_folder
from skills.core.host import Host
from skills.git.repo import Repo

HUGE_BYTES = 50 << 20
"""Git holds a whole file in memory to hash, compare or search it, so it is given none larger."""
_DAY = 86_400
MAX_BLOB_BYTES = 5_000_000
MAX_TOTAL_BYTES = 256 << 20


@dataclass(frozen=True)
class Blob:
    id: str
    size: int
    data: bytes | None
    """None if it was past a size limit."""


async def read_files(
    repo: Repo, tree: str, paths: Iterable[str], *, max_bytes: int = MAX_BLOB_BYTES
) -> dict[str, Blob]:
    """Files of a commit or tree, by path. What is not a file there is not in the result."""
    found = await read_blobs(repo, (f"{tree}:{path}" for path in paths), max_bytes=max_bytes)
    return {name.removeprefix(f"{tree}:"): blob for name, blob in found.items()}


async def read_texts(
    repo: Repo | None, tree: str, paths: Iterable[str], max_bytes: int = MAX_BLOB_BYTES
) -> dict[str, str]:
    """Files that are missing or too large are left out; a diff file, with no `repo`, has none."""
    blobs = await read_files(repo, tree, paths, max_bytes=max_bytes) if repo else {}
    return {path: decode(blob.data) for path, blob in blobs.items() if blob.data}


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


async def read_blobs(
    repo: Repo,
    names: Iterable[str],
    *,
    max_bytes: int = MAX_BLOB_BYTES,
    max_total: int = MAX_TOTAL_BYTES,
) -> dict[str, Blob]:
    """Blobs by id or `COMMIT:path`. Sizes are asked first, so a huge one is never unpacked."""
    sized = await blob_sizes(repo, list(dict.fromkeys(names)))
    wanted: dict[str, int] = {}
    for blob_id, size in sized.values():
        if blob_id not in wanted and size <= min(max_bytes, max_total):
            wanted[blob_id] = size
            max_total -= size
    contents = await _contents(repo, wanted) if wanted else {}
    return {name: Blob(id_, size, contents.get(id_)) for name, (id_, size) in sized.items()}


async def blob_sizes(repo: Repo, names: Sequence[str]) -> dict[str, tuple[str, int]]:
    """The id and size of each blob that is named."""
    if not names:
        return {}
    asked = [name.encode(errors="surrogateescape") for name in names]
    odd = any(b"\n" in name or name.endswith(b"\r") for name in asked)  # -z needs git 2.38
    stdin = b"".join(name + (b"\0" if odd else b"\n") for name in asked)
    output = await repo.git(
        "cat-file", "--batch-check", "--buffer", *(["-z"] if odd else []), stdin=stdin
    )
    lines, sizes = io.BytesIO(output.stdout), {}
    for name, raw in zip(names, asked, strict=True):
        line = lines.readline()
        if b"\n" in raw and raw.startswith(line):  # git repeats a name that it cannot find
            line = b"".join(lines.readline() for _ in range(raw.count(b"\n")))
        match line.split():
            case [blob_id, b"blob", size] if size.isdigit():
                sizes[name] = (blob_id.decode(), int(size))
    return sizes


async def _contents(repo: Repo, sizes: dict[str, int]) -> dict[str, bytes]:
    stdin = "".join(f"{blob_id}\n" for blob_id in sizes).encode()
    stream = io.BytesIO((await repo.git("cat-file", "--batch", "--buffer", stdin=stdin)).stdout)
    contents = {}
    for blob_id, size in sizes.items():
        stream.readline()
        contents[blob_id] = stream.read(size)
        stream.readline()
    return contents


def with_scratch_objects(host: Host, repo: Repo) -> Repo:
    """The same repository, but new objects go to PREMERGE_HOME, where they last a day or two."""
    today = int(time.time()) // _DAY
    folder = host.folder("objects") / str(today) / repo.key
    if not folder.is_dir():
        (folder / "pack").mkdir(parents=True, exist_ok=True)
        for older in host.folder("objects").iterdir():
            if older.name.isdecimal() and int(older.name) < today - 1:
                remove_folder(older)
    quoted = json.dumps(str(repo.common_dir / "objects"), ensure_ascii=False)  # it may hold ':'
    env = {"GIT_OBJECT_DIRECTORY": str(folder), "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted}
    return replace(repo, env={**env, **repo.env})


def huge_on_disk(top: Path, paths: Iterable[str]) -> list[str]:
    found = []
    for path in paths:
        with contextlib.suppress(OSError):  # it has just gone, or git will report it
            if os.lstat(f"{top}/{path}").st_size > HUGE_BYTES:
                found.append(path)
    return found


async def huge_in_tree(repo: Repo, tree: str) -> list[str]:
    entries = (field.split("\t", 1) for field in (await repo.git("ls-tree", "-rlz", tree)).fields)
    sizes = ((about.rpartition(" ")[2], path) for about, path in entries)
    return [path for size, path in sizes if size.isdigit() and int(size) > HUGE_BYTES]
