"""Finding the files in a diff, and checking each hunk against its header.

Errors give line numbers and paths, never a line's text: the file may be no diff at all.
"""

import re

from skills.change.patch.headers import promises_hunks, read_header
from skills.change.patch.lines import Lines, Reader, blocks
from skills.change.patch.parts import FileDiff
from skills.errors import SkillError

_HUNK = re.compile(rb"@@ -(\d{1,10})(?:,(\d{1,10}))? \+(\d{1,10})(?:,(\d{1,10}))? @@")
_COMBINED_HUNK = re.compile(rb"(@{3,})((?: -\d{1,10}(?:,\d{1,10})?)+ \+\d{1,10}(?:,\d{1,10})?) \1")
_COMMIT = re.compile(rb"(?:commit|From|# Node ID) ([0-9a-f]{7,64})\b")
_AFTER_HUNKS = re.compile(rb"--+ *\r?\n|--- .*\n(?:\+\+\+ |\Z)")  # a signature, a rule, a header
_HEADER_START = re.compile(rb"(?:d|di|dif|diff\b.*|--- .*|Index:.*|@)\n")
_OTHER_FORMAT = re.compile(rb"(?m)^(?:\*{15}|\d+(?:,\d+)?[acd]\d+(?:,\d+)?)\r?$")

# These three search `signs`, where each byte stands for a line.
_MAY_START_FILE = re.compile(rb"[-#*@BCFIOPScd]")
_HUNK_SIGNS = re.compile(rb"@[-+ \\]*")
_MORE_CHANGES = re.compile(rb" *[-+]")


def scan(lines: Lines) -> list[FileDiff]:
    """Every file, in order. Afterwards each line of a hunk has one of the signs `@+- \\`."""
    with lines.open() as reader:
        files = _files(reader)
    in_files = sum(file.lines for file in files)
    only_notices = in_files == len(files)
    if only_notices and in_files + lines.signs.count(b"\n") < len(lines):
        _require_blank(lines)
    return files


def _files(reader: Reader) -> list[FileDiff]:
    files: list[FileDiff] = []
    commit, at = None, 0
    while found := _MAY_START_FILE.search(reader.signs, at):
        at = found.start()
        if file := read_header(reader, at, in_message=commit is not None):
            _read_hunks(reader, file)
            file.commit, at = commit, file.end
            files.append(file)
            continue
        line = reader.read(at, at + 1)  # of a commit's message, or the like
        if _HUNK.match(line):
            raise SkillError(f"The diff is damaged at line {at + 1}: that hunk is in no file.")
        commit = named[1][:12].decode() if (named := _COMMIT.match(line)) else commit
        at += 1
    if files:
        _require_end(reader, files[-1])
    return files


def _read_hunks(reader: Reader, file: FileDiff) -> None:
    signs = reader.signs
    at = _plain_hunks_end(reader, file)
    while signs.startswith(b"@", at) and reader.line(at).startswith(b"@@"):
        at = _combined_hunk_end(reader, file, at, _combined_counts(reader, file, at))
    if _MORE_CHANGES.match(signs, at) and not _AFTER_HUNKS.match(reader.read(at, at + 2)):
        raise _damaged(file.path, at, "there are more changed lines than a hunk's header says")
    file.end = at
    file.added += signs.count(b"+", file.body, at)
    file.deleted += signs.count(b"-", file.body, at)


def _plain_hunks_end(reader: Reader, file: FileDiff) -> int:
    """The innermost loop of indexing: a sound hunk costs two matches and three counts."""
    signs, at, last = reader.signs, file.body, None
    while (hunk := _HUNK_SIGNS.match(signs, at)) and (header := _HUNK.match(reader.line(at))):
        _, old, _, new = last = header.groups(b"1")
        body = hunk[0]
        context = body.count(b" ")
        if context + body.count(b"-") == int(old) and context + body.count(b"+") == int(new):
            at = hunk.end()
        else:
            at = _counted_end(reader, file, at + 1, int(old), int(new))
    if last:
        old_start, old_count, new_start, new_count = map(int, last)
        file.highest_line = max(old_start + old_count, new_start + new_count)
    return at


def _counted_end(reader: Reader, file: FileDiff, start: int, old: int, new: int) -> int:
    """For a hunk that is damaged, or is followed by lines like its own."""
    signs = reader.signs
    at = start
    while old or new or signs.startswith(b"\\", at):
        if signs.startswith((b"\n", b"\r"), at) and reader.read(at, at + 1) in (b"\n", b"\r\n"):
            signs[at] = ord(" ")  # an empty context line, trimmed by an editor
        old -= signs.startswith((b" ", b"-"), at)
        new -= signs.startswith((b" ", b"+"), at)
        if min(old, new) < 0 or not signs.startswith((b" ", b"-", b"+", b"\\"), at):
            raise _unfinished(reader, file, start - 1, at)
        at += 1
    return at


def _combined_counts(reader: Reader, file: FileDiff, at: int) -> list[int]:
    """The lines that each parent, and last the result, has in the hunk with this header."""
    found = _COMBINED_HUNK.match(reader.read(at, at + 1))
    sides = found[2].split() if found else []
    if at == file.body:
        file.parents = len(sides) - 1
    if not found or not len(sides) == len(found[1]) == file.parents + 1:
        if at + 1 == len(reader.signs):
            raise _truncated(reader, file.path, "inside a hunk's header")
        raise _damaged(file.path, at, "a hunk's header cannot be read")
    ranges = [[*map(int, side[1:].split(b",")), 1][:2] for side in sides]
    file.highest_line = max(file.highest_line, *map(sum, ranges))
    return [count for _, count in ranges]


def _combined_hunk_end(reader: Reader, file: FileDiff, header: int, left: list[int]) -> int:
    """A combined line has a column for each parent. Its sign becomes that of the whole line."""
    at = header + 1
    while any(left) or reader.signs.startswith(b"\\", at):
        line = reader.read(at, at + 1)
        if not line.startswith(b"\\"):
            columns = line[:-1][: file.parents].ljust(file.parents)
            left = [count - has for count, has in zip(left, sides_of(columns), strict=True)]
            if not line or columns.strip(b" +-") or min(left) < 0:
                raise _unfinished(reader, file, header, at)
            reader.signs[at] = ord("-" if b"-" in columns else "+" if b"+" in columns else " ")
        at += 1
    return at


def sides_of(columns: bytes) -> list[bool]:
    """Whether each parent, and last the result, has the line that starts with these columns."""
    removed = b"-" in columns
    return [*(column == ord("-" if removed else " ") for column in columns), not removed]


def _require_end(reader: Reader, last: FileDiff) -> None:
    lines_after = len(reader.signs) - last.end
    header = reader.read(last.start, last.body).replace(b"\r", b"")
    if last.body == last.end and lines_after < 2 and promises_hunks(header):
        raise _truncated(reader, last.path, "before its first hunk")
    if lines_after < 5 and _HEADER_START.match(reader.read(last.end, last.end + 1)):
        raise _truncated(reader, last.path, "inside the header that follows")


def _unfinished(reader: Reader, file: FileDiff, header: int, at: int) -> SkillError:
    hunk = f"the hunk that starts at line {header + 1}"
    if at >= len(reader.signs):
        return _truncated(reader, file.path, f"inside {hunk}")
    return _damaged(file.path, at, f"{hunk} does not have the lines that its header says")


def _truncated(reader: Reader, path: str, where: str) -> SkillError:
    return SkillError(
        f"The diff is truncated: it breaks off at line {len(reader.signs)}, in {path}, {where}. "
        "It was cut short, or an editor trimmed blank lines from its end. Save it again."
    )


def _damaged(path: str, at: int, what: str) -> SkillError:
    return SkillError(
        f"The diff is damaged at line {at + 1}, in {path}: {what}. Make it again, as a plain "
        "unified diff."
    )


def _require_blank(lines: Lines) -> None:
    with lines.path.open("rb") as file:
        first = next((block for block in blocks(file) if not block.isspace()), None)
    if first is None:
        return
    if b"\0" in first:
        raise SkillError(
            "This file is not a diff that can be read: it is binary, compressed, or UTF-16 "
            "without a byte-order mark. Save the diff as UTF-8."
        )
    if _OTHER_FORMAT.search(first):
        raise SkillError("This is not a diff in the unified format. Make it again with `diff -u`.")
    raise SkillError(
        "This file is not a diff: it has no file header followed by a hunk. Pass what "
        "`git diff` or `diff -u` writes, or name branches such as main...HEAD."
    )
