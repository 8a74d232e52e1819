"""Reading what the diff skills return, without the code under test."""

import re
from collections import Counter

UNFILTERED = {"skip_trivial": False, "skip_generated": False}


def numbered(count, word="line"):
    return "".join(f"{word} {number}\n" for number in range(1, count + 1))


async def everything(call, name, **arguments):
    """A JSON result with the lists of all its pages joined."""
    result = page = await call(name, **arguments)
    while page["next_page"]:
        page = await call(name, **arguments, page=page["next_page"])
        for key, value in page.items():
            if isinstance(value, list):
                result[key] += value
    return result


def details(listed):
    return [file for chunk in listed["chunks"] for file in chunk["file_details"]]


def counts(listed):
    """(added, deleted) by path."""
    added, deleted = Counter(), Counter()
    for file in details(listed):
        added[file["path"]] += file["added"]
        deleted[file["path"]] += file["deleted"]
    return {path: (added[path], deleted[path]) for path in added}


def numstat(repo, *revisions):
    fields = iter(repo.git("diff", "-M", "--numstat", "-z", *revisions).split("\0")[:-1])
    found = {}
    for field in fields:
        added, deleted, path = field.split("\t", 2)
        path = path or [next(fields), next(fields)][1]
        found[path] = (0, 0) if added == "-" else (int(added), int(deleted))
    return found


async def chunk_texts(call, source, **arguments):
    total = (await call("list_chunks", source=source))["total_chunks"]
    return [
        await call("get_chunk", source=source, chunk_number=n, include_context=False, **arguments)
        for n in range(1, total + 1)
    ]


def raw_lines(text):
    """(path, sign, old number, new number, text) of each line. Checks every hunk's counts."""
    found, lines = [], iter(text.split("\n")[:-1])
    for line in lines:
        if line.startswith("diff --git "):
            path = line.rpartition(" b/")[2]
        elif header := re.match(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", line):
            old, old_left, new, new_left = map(int, header.groups("1"))
            while old_left or new_left:
                if (line := next(lines))[0] == "\\":
                    continue
                is_old, is_new = line[0] in " -", line[0] in " +"
                assert is_old or is_new
                found.append((path, line[0], is_old and old, is_new and new, line[1:]))
                old, old_left = old + is_old, old_left - is_old
                new, new_left = new + is_new, new_left - is_new
        else:
            assert line.startswith(("--- ", "+++ ")) or line[0] not in " +-"
    return found


def annotated_lines(text):
    """(path, sign, number, text) of each line."""
    found = []
    for line in text.split("\n"):
        if title := re.match(r"## File: '(.*)'", line):
            path = title[1]
        elif shown := re.fullmatch(r" *(\d+) ([-+ ])(.*)", line, re.DOTALL):
            found.append((path, shown[2], int(shown[1]), shown[3]))
    return found
