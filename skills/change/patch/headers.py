"""The ways in which git, diff, svn and hg announce a file, and the path that each means."""

import re
from itertools import takewhile

from skills.change.patch.lines import Reader
from skills.change.patch.parts import FileDiff

_LONGEST_HEADER = 12  # lines
_FIRST_WORDS = (
    *(b"diff ", b"---", b"Index: ", b"Property ", b"Submodule ", b"Binary ", b"File"),
    *(b"Only in ", b"Symbolic ", b"* Unmerged "),
)

_GIT = re.compile(
    rb"(?:Index: .*\n=+\n)?diff --(?:git (?P<pair>.*)|(?:cc|combined) (?P<merged>.*))\n"
    rb"(?:index .*\n|--- .*\n\+\+\+ .*\n"
    rb"|(?P<life>new|deleted) file mode.*\n|(?:old mode|new mode|mode|(?:dis)?similarity) .*\n"
    rb"|(?P<moved>rename|copy) from (?P<source>.*)\n(?:rename|copy) to (?P<target>.*)\n"
    rb"|(?P<binary>Binary file.*|GIT binary patch)\n)*"
)
_UNIFIED = re.compile(
    rb"(?:Index: .*\n(?:=+\n)?)?(?:diff .*\n)?"
    rb"--- ?(?P<old>.*)\n\+\+\+ ?(?P<new>.*)\n(?=@@)"
)
_SVN = re.compile(
    rb"Index: (.*?)(?: \((added|deleted)\))?\n={67}\n|Property changes on: (.*)\n_{67}\n"
)
_SUBMODULE = re.compile(
    rb"Submodule (.+) (?:(\w{7,})\.{2,3}(\w{7,})(?: \(.*\))?:?|contains \w+ content)\n"
)
_HG_BINARY = re.compile(rb"diff -r .*\nBinary file (.+) has changed\n")
_NOTICE = re.compile(
    rb"(?:(?P<kind>Binary files|Files|Symbolic links) (?P<pair>.+ and .+) differ"
    rb"|Only in (?P<folder>.+?): (?P<name>.+)"
    rb"|File (?P<was>.+) is an? .+ while file (?P<now>.+) is an? .+"
    rb"|\* Unmerged path (?P<unmerged>.+))\n"
)
_ABSENT = re.compile(rb"1970-01-01 |1969-12-31 |Thu Jan +0?1 .*1970|\((?:nonexistent|revision 0)\)")
_STATUS = {b"new": "added", b"deleted": "deleted", b"rename": "renamed", b"copy": "copied"}
_WHOLE_WITHOUT_HUNKS = re.compile(
    rb"\n(?:new mode \d+|new file mode \d+|(?:rename|copy) to .*|Binary file.*|GIT binary patch"
    rb"|index 0+\.\.(?:e69d|473a).*"  # the empty file, in SHA-1 and in SHA-256
    rb"|deleted file mode .*(?:\nindex .*)?)\n\Z"
)
_ENDS_SVN_FILE = (b"Index: ", b"@@ -", b"-" * 72)

NO_FILE = "/dev/null"

_ESCAPE = re.compile(rb'\\(?:([0-3][0-7]{2})|([abtnvfr"\\]))')
_ESCAPED = dict(zip(b'abtnvfr"\\', b'\a\b\t\n\v\f\r"\\', strict=True))
_LONGEST_PAIR = 10_000
_STAMP = re.compile(
    rb"\t| +(?=\d{4}-\d\d-\d\d \d\d:\d\d|\w{3} \w{3} +\d+ \d\d:\d\d"
    rb"|\((?:revision \d+|working copy|nonexistent)\))"
)


def read_header(reader: Reader, at: int, *, in_message: bool) -> FileDiff | None:
    """The file whose header starts at this line, if one does.

    One-line notices read like prose, so they do not count `in_message`, that of a commit.
    """
    text = reader.read(at, at + _LONGEST_HEADER)
    if not text.startswith(_FIRST_WORDS):
        return None
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
    if found := _GIT.match(text):
        return _git(found, at)
    if found := _UNIFIED.match(text):
        return _unified(found, at)
    if found := _SVN.match(text):
        return _svn_without_hunks(reader, found, at)
    if found := _SUBMODULE.match(text):
        return _submodule(reader, found, at)
    if found := _HG_BINARY.match(text):
        return FileDiff(unquote(found[1]), at, at + 2, at + 2, binary=True)
    if not in_message and (found := _NOTICE.match(text)):
        return _notice(found, at)
    return None


def promises_hunks(header: bytes) -> bool:
    """Whether this header of git's would be followed by more, had the diff not ended."""
    return header.startswith(b"diff --git ") and not _WHOLE_WITHOUT_HUNKS.search(header)


def _git(found: re.Match[bytes], at: int) -> FileDiff:
    pair, merged, life, moved, source, target, binary = found.groups()
    body = at + found[0].count(b"\n")
    if moved:
        file = FileDiff(unquote(target), at, body, body, _STATUS[moved])
        file.old_path = unquote(source)
    else:
        path = unquote(merged) if pair is None else from_pair(pair)
        file = FileDiff(path, at, body, body, _STATUS.get(life, "modified"))
    file.binary = binary is not None
    return file


def _unified(found: re.Match[bytes], at: int) -> FileDiff:
    old, old_stamp = name_and_stamp(found["old"])
    new, new_stamp = name_and_stamp(found["new"])
    body = at + found[0].count(b"\n")
    file = FileDiff(from_sides(old, new), at, body, body)
    first_hunk = found.string[found.end() :].partition(b"\n")[0]
    if old == NO_FILE or (_ABSENT.match(old_stamp) and b" -0,0 " in first_hunk):
        file.status = "added"
    elif new == NO_FILE or (_ABSENT.match(new_stamp) and b" +0,0 " in first_hunk):
        file.status = "deleted"
    return file


def _svn_without_hunks(reader: Reader, found: re.Match[bytes], at: int) -> FileDiff:
    """An empty file, a binary or a change of properties. It runs to the next `Index:`."""
    end = at + 1
    while (line := reader.read(end, end + 1)) and not line.startswith(_ENDS_SVN_FILE):
        end += 1
    file = FileDiff(unquote(found[1] or found[3] or b""), at, end, end)
    file.status = (found[2] or b"modified").decode()
    file.binary = found.string.startswith(b"Cannot display", found.end())
    return file


def _submodule(reader: Reader, found: re.Match[bytes], at: int) -> FileDiff:
    end = at + 1
    while reader.read(end, end + 1).startswith((b"  > ", b"  < ")):
        end += 1
    old, new = (bool(commit) and not commit.strip(b"0") for commit in found.group(2, 3))
    status = "added" if old else "deleted" if new else "modified"
    # `--numstat` counts the line "Subproject commit ..." of each side.
    return FileDiff(
        unquote(found[1]), at, end, end, status, added=int(not new), deleted=int(not old)
    )


def _notice(found: re.Match[bytes], at: int) -> FileDiff:
    file = FileDiff("", at, at + 1, at + 1, binary=found["kind"] == b"Binary files")
    if found["pair"]:
        file.path = from_pair(found["pair"], b" and ")
    elif found["name"]:
        file.path = unquote(found["folder"].rstrip(b"/") + b"/" + found["name"])
        file.status = "one side only"
    elif found["was"]:
        file.path = from_sides(unquote(found["was"]), unquote(found["now"]))
    else:
        file.path, file.status = unquote(found["unmerged"]), "unmerged"
    return file


def unquote(name: bytes) -> str:
    if len(name) > 1 and name[0] == name[-1] == ord('"'):
        name = _ESCAPE.sub(
            lambda found: bytes([int(found[1], 8) if found[1] else _ESCAPED[found[2][0]]]),
            name[1:-1],
        )
    return name.decode(errors="surrogateescape")


def name_and_stamp(label: bytes) -> tuple[str, bytes]:
    """What follows `---` or `+++`: a name, then perhaps a time or revision."""
    name, *stamp = _STAMP.split(label, maxsplit=1)
    return unquote(name), b"".join(stamp)


def from_sides(old: str, new: str) -> str:
    """What both names end in: the rest is a prefix, or the two folders that were compared."""
    if new == NO_FILE:
        return old.removeprefix("a/")
    if old.startswith("a/") or old == NO_FILE:
        return _shared_end(old, new) or new.removeprefix("b/")
    return _shared_end(old, new) or new or "(unnamed)"


def from_pair(pair: bytes, separator: bytes = b" ") -> str:
    """From two names on one line, either of which may itself hold the separator."""
    half = len(pair) // 2
    if pair[:2] == b"a/" and pair[half:] == b" b/" + pair[2:half]:
        return pair[2:half].decode(errors="surrogateescape")
    splits = [
        (unquote(line[: found.start()]), unquote(line[found.end() :]))
        for line in (pair.rstrip(b" "), pair)  # an editor's spaces, or the name's own
        for found in re.finditer(separator, line[:_LONGEST_PAIR])
    ]
    if not splits:
        return unquote(pair)
    return from_sides(
        *max(splits, key=lambda sides: (len(_shared_end(*sides)), sides[1].startswith("b/")))
    )


def _shared_end(old: str, new: str) -> str:
    pairs = zip(reversed(old.split("/")), reversed(new.split("/")), strict=False)
    shared = [name for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return "/".join(reversed(shared))
