"""A diff with its key and environment files masked, so that no view of it can show them."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path

from skills.change.patch.lines import Lines, Reader, blocks
from skills.change.patch.parts import FileDiff
from skills.core.caches import cache_file, cache_path
from skills.core.secrets import PRIVATE_KEY, is_patch, mask_diff, secret_file


def masked_lines(lines: Lines, files: Sequence[FileDiff], folder: Path) -> Lines:
    """The same lines under the same numbers, from a copy in `folder` if any had to be masked.

    Tokens are left to the registry. A private key is not, since a chunk may start inside it.
    """
    files = sorted(files, key=lambda file: file.start)
    keys = {bisect_right(files, line, key=lambda file: file.start) - 1 for line in _keys(lines)}
    chosen = [
        file
        for index, file in enumerate(files)
        if index in keys or _secret_name(file) or is_patch(file.path)
    ]
    if not chosen:
        return lines
    status = lines.path.stat()
    copy = cache_path(folder, lines.path, status.st_size, status.st_mtime_ns, "masked")
    if not copy.exists():
        with lines.open() as reader, cache_file(copy) as out:
            out.writelines(_rewritten(reader, chosen))
    masked = Lines(copy)
    masked.signs = lines.signs  # as the scan corrected them
    return masked


def _secret_name(file: FileDiff) -> str:
    return next((path for path in (file.path, file.old_path) if path and secret_file(path)), "")


def _keys(lines: Lines) -> Iterator[int]:
    word, offset = PRIVATE_KEY.encode(), 0
    with lines.path.open("rb") as file:
        for block in blocks(file):
            for found in re.finditer(word, block) if word in block else ():
                yield bisect_right(lines.offsets, offset + found.start()) - 1
            offset += len(block)


def _rewritten(reader: Reader, chosen: Sequence[FileDiff]) -> Iterator[bytes]:
    at = 0
    for file in [*chosen, None]:
        end = reader.offsets[file.start if file else -1]
        for start in range(at, end, 1 << 20):
            yield reader.between(start, min(start + (1 << 20), end))
        if file:
            header, binary, data = reader.read(file.start, file.body).partition(b"GIT binary patch")
            yield header + binary + re.sub(rb"[^\r\n]+", b"[masked:key-file]", data)
            hunks = reader.read(file.body, file.end).decode(errors="surrogateescape")
            yield mask_diff(hunks, _secret_name(file), file.parents).encode(
                errors="surrogateescape"
            )
            at = reader.offsets[file.end]
