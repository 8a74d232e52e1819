"""A scripted reviewer, and what it was shown."""

import json
import re
from collections import Counter

from skills.review.prompts import VERIFY

CLEAN = '{"findings": []}'


def finding(quote, **fields):
    return {"quote": quote, "severity": "high", "title": "A fault", "body": "It fails.", **fields}


def prompt(body):
    return body["messages"][1]["content"]


def is_second_pass(body):
    return body["messages"][0]["content"].startswith(VERIFY)


def verdicts(outcome="confirmed", reason="The code shows it.", **corrections):
    """The same verdict on every finding of a second pass."""

    def reply(body):
        numbers = re.findall(r"(?m)^Finding (\d+) \(", prompt(body))
        verdict = {"verdict": outcome, "reason": reason, **corrections}
        return json.dumps({"verdicts": [{"number": int(n), **verdict} for n in numbers]})

    return reply


def reviewer(*findings, then=None):
    """Gives these findings for every part. The second pass confirms them, or does as `then`."""

    def reply(body):
        if is_second_pass(body):
            return (then or verdicts())(body)
        return json.dumps({"findings": findings})

    return reply


def where_shown(*findings):
    """The same, for a change of several parts: each gets the findings whose code it holds."""
    return lambda body: reviewer(*(one for one in findings if one["quote"] in prompt(body)))(body)


def rows(bodies):
    """(path, sign, number, text) for each line of code in the first pass's requests."""
    for body in (body for body in bodies if not is_second_pass(body)):
        path = None
        for line in prompt(body).split("\n"):
            if title := re.fullmatch(
                r"File: (.*) \((?:added|deleted|modified|\w+ from .*)\)", line
            ):
                path = title[1]
            elif path and (row := re.fullmatch(r"(?s)(\d+) ([-+ ])(.*)", line)):
                yield path, row[2], int(row[1]), row[3]


def changed_lines_shown(bodies):
    return Counter(row for row in rows(bodies) if row[1] != " ")


def changed_lines_of(diff_text):
    """The same for a diff, as unidiff reads it."""
    from unidiff import PatchSet

    return Counter(
        (
            file.path,
            line.line_type,
            line.target_line_no or line.source_line_no,
            line.value.removesuffix("\n").removesuffix("\r"),
        )
        for file in PatchSet(diff_text)
        for hunk in file
        for line in hunk
        if line.line_type in "+-"
    )


def bytes_sent(bodies):
    return sum(len(message["content"].encode()) for body in bodies for message in body["messages"])


def module(name, functions, step=1):
    """Python source, five lines to a function."""
    return "".join(
        f"def {name}_{n}(items, offset):\n    total = sum(item.{name}_{n} for item in items)\n"
        f"    return total * {n * step} + offset - len('{name}')\n\n\n"
        for n in range(functions)
    )
