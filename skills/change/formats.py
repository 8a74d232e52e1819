"""A piece as text: raw, annotated or compact. `chunks.py` counts on how much each format adds."""

from typing import Literal

from skills.change.patch.hunks import raw_hunks, read_hunks
from skills.change.patch.lines import Reader, show
from skills.change.patch.parts import FileDiff, Piece
from skills.core.markdown import count
from skills.core.paging import clip

Format = Literal["raw", "annotated", "compact"]

HEADER_BYTES = 4_000
"""A longer header is shortened in chunks, visibly."""

_LONGEST_TITLE = 1_000
_ONLY_NAMES = ("diff ", "index ", "Index: ", "===", "--- ", "+++ ")


def format_piece(reader: Reader, piece: Piece, style: Format) -> str:
    header = clip(show(reader.read(piece.file.start, piece.file.body)), HEADER_BYTES)
    if style == "raw":
        return header + "".join(raw_hunks(reader, piece))
    shown = [title(piece.file)]
    shown += [line for line in header.split("\n")[:-1] if not line.startswith(_ONLY_NAMES)]
    hunks = read_hunks(reader, piece)
    for hunk in hunks:
        shown.append(f"@@ {hunk.section}".rstrip())
        for line in hunk.lines:
            if line.kind != "-" or style == "annotated":
                number = line.old if line.kind == "-" else line.new
                shown += [f"{number} {line.kind}{line.text}", *line.notes]
    if style == "compact" and (removed := sum(x.kind == "-" for h in hunks for x in h.lines)):
        shown.append(f"[{count(removed, 'removed line')} not shown]")
    return "\n".join(shown) + "\n"


def title(file: FileDiff) -> str:
    """A path cannot start a line of its own here, whatever characters it has."""
    path = file.path if file.path.isprintable() else repr(file.path)[1:-1]
    if len(path) > _LONGEST_TITLE:
        path = f"...{path[-_LONGEST_TITLE:]}"
    return f"## File: '{path}' in {file.commit}" if file.commit else f"## File: '{path}'"
