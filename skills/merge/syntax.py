"""What the syntax check needs of a merge: a language where no file is named, and an excerpt."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise

from skills.code.languages import language_of
from skills.code.syntax import SyntaxProblem, is_fragment, new_syntax_error, syntax_error
from skills.merge.assembly import Draft
from skills.merge.text.outline import Outline, code_of

_SAMPLE = 3000
_VOTES = 9

# Without a file name, a language is only a candidate until its grammar reads the original.
_SIGNS = re.compile(
    r"""\n[ \t]*+(?=[\w#<@".-])(?:
      (?P<py>(?:async\ )?def\ \w+\(.*(?:[:(,])\r?$|class\ \w+(?:\(.*\))?:|from\ [\w.]+\ import\b
        |import\ [\w.]+\r?$|(?:if|elif|for|with|while)\ .*:\r?$)
    | (?P<go>package\ \w+\r?$|func\ [(\w]|\w[\w, ]*\ :=\ |type\ \w+\ struct)
    | (?P<rs>use\ \w+::|(?:pub\S*\ )?(?:async\ )?fn\ |impl\b|let\ mut\ |\#\[\w|pub\ )
    | (?P<cs>using\ [A-Z][\w.]*;|namespace\ [A-Z]\w*\.)
    | (?P<php><\?php|(?:public|private|protected)\ function\ )
    | (?P<kt>(?:\w+\ )?fun\ |val\ \w)
    | (?P<java>package\ [\w.]+;|import\ (?:static\ )?[\w.*]+;|@Override
        |(?:public|private|protected)\ [\w<>\[\], ]+\ \w+[ (;])
    | (?P<cpp>\#\s*(?:include|define|ifn?def)\b|(?:static\ )?(?:void|int|char)\ \**\w+\(|typedef\ )
    | (?P<rb>end\r?$|require\ ['"]|def\ [\w.?!]+(?:\(.*\))?\r?$)
    | (?P<tsx>import\ .*['"];?\r?$|export\ |(?:const|let|var)\ [\w{\[]|(?:async\ )?function\b
        |interface\ |module\.exports|class\ \w.*\{|this\.)
    | (?P<json>"[^"\n]+":\ )
    | (?P<css>[.\#][\w-].*\{\r?$|@media|[a-z-]+:\ [^;\n]+;\r?$)
    | (?P<sh>\#!.*sh\b|fi\r?$|done\r?$)
    | (?P<yml>(?:-\ )?[a-z][\w-]*:(?:\ [^\n]*[^,;{(\s])?\r?$))""",
    re.VERBOSE | re.MULTILINE,
)
_STATEMENT = re.compile(r"(?m)^ *[\w.]+(?: = |\(.*\)\r?$)")
_ALSO = {"tsx": ("ts",), "cpp": ("c",), "java": ("cs",)}

_SMALL_BLOCK = 20
_DEEPEST = 80


def added_error(
    before: str, after: str, path: str | None, excerpt: str = ""
) -> SyntaxProblem | None:
    """What is wrong with `after` and was not with `before`.

    `excerpt` is the part of `after` that holds every change. If it parses, nothing else is read.
    """
    named = path is not None and ("." in path[1:] or language_of(path) is not None)
    candidates = [path] if path and named else _guesses(before)
    problem = partial(syntax_error, fragment=is_fragment(before))
    if candidates and excerpt and not problem(excerpt, candidates[0]):
        return None
    for name in candidates:
        if not (error := problem(after, name)):
            return None
        if not problem(before, name):
            return error
    if path and named and (error := new_syntax_error(before, after, path)):
        return error
    if candidates and _open_braces(after) != _open_braces(before) == 0:
        return SyntaxProblem(after.count("\n"), "its braces do not balance")
    return None


def _guesses(text: str) -> list[str]:
    """A file name for each language that the text may be in."""
    is_markup = text.startswith("<") and not text.startswith("<?php")
    if is_markup or ("\n```" in text and '"""' not in text):
        return []
    middle = max(len(text) // 2, _SAMPLE)
    sample = f"\n{text[:_SAMPLE]}\n{text[middle : middle + _SAMPLE // 2]}"
    votes = [match.lastgroup or "" for match in islice(_SIGNS.finditer(sample), _VOTES)]
    ranked = sorted(dict.fromkeys(votes), key=votes.count, reverse=True)
    if not ranked and _STATEMENT.search(sample) and "\n[" not in sample:
        ranked = ["py"]  # plain calls and assignments, with no [section] to make them settings
    likely = [top for top in ranked[:2] if votes.count(top) * 3 >= votes.count(ranked[0])]
    endings = [ending for top in likely for ending in (top, *_ALSO.get(top, ()))]
    return [f"code.{ending}" for ending in endings]


def _open_braces(text: str) -> int:
    code = "".join(code_of(line.strip()) for line in text.split("\n") if "{" in line or "}" in line)
    return code.count("{") - code.count("}")


def excerpt(original: Outline, draft: Draft) -> str:
    """The draft less the statements far from any change. If this parses, so does the change."""
    stretches = [range(0), *(lines for lines, _ in draft.kept), range(len(original), 0)]
    near = {
        index
        for above, below in pairwise(stretches)
        if above.stop < below.start or (above and below) or not draft.kept
        for index in (above.stop - 1, below.start)
    } | {index for index in (0, len(original) - 1) if _is_touched_edge(index, original, draft)}
    needed = set(_needed(original, range(len(original)), -1, near))
    rows = {row for lines in draft.touched for row in lines}
    rows.update(
        original.rows[i] + moved for lines, moved in draft.kept for i in needed if i in lines
    )
    return "".join(f"{draft.lines[row]}\n" for row in sorted(rows))


def _is_touched_edge(index: int, original: Outline, draft: Draft) -> bool:
    """Lines were added beyond this first or last line, or the file opens with `<?php`."""
    if index == 0:
        return draft.touched[0].start <= original.rows[0] or original.texts[0].startswith("<")
    return bool(draft.kept) and draft.touched[-1].start > original.rows[index] + draft.kept[-1][1]


def _needed(outline: Outline, block: range, header: int, near: set[int]) -> Iterator[int]:
    """The statements of a block that hold a line in `near`, and its last, which has no comma."""
    inside = [index for index in near if index in block]
    if header >= 0 and block:
        inside.append(block.stop - 1)
    for start in {_statement_around(outline, index, block) for index in inside}:
        stop = min(outline.stop(start), block.stop)
        if stop - start <= _SMALL_BLOCK or outline.widths[start] > _DEEPEST:
            yield from range(start, stop)
            continue
        while start < stop:
            body = range(start + 1, outline.body_stop(start))
            yield start
            yield from _needed(outline, body, start, near)
            start = body.stop


def _statement_around(outline: Outline, index: int, block: range) -> int:
    while (parent := outline.parent(index)) >= block.start:
        index = parent
    return index - 1 if outline.is_own_brace(index) and index > block.start else index
