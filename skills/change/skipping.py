"""Which files stay out of the chunks, and why."""

import fnmatch
import re
from collections.abc import Callable, Mapping
from itertools import groupby

from skills.change.options import Options
from skills.change.patch.lines import Reader
from skills.change.patch.parts import FileDiff
from skills.change.source import Source
from skills.code.languages import language_of
from skills.code.paths import is_generated, is_workflow
from skills.code.tree import parse
from skills.core.workers import Workers
from skills.errors import SkillError
from skills.git.objects import read_files

_FREE_FORM = frozenset(
    """c cc cpp cs css cxx dart go h hpp java js json jsx kt less lua mjs py pyi rb rs scala
    scss sql swift toml ts tsx txt""".split()  # noqa: SIM905
)
"""Where blank lines and spaces at a line's end mean nothing outside a string."""
_MAY_BE_STRING = re.compile(rb"\"\"\"|'''|`|<<|\[=*\[|[rR@]#*\"|\\[ \t]*\r?\n")
_LITERALS = ("string", "heredoc", "nowdoc", "text_block")
_CHANGE = re.compile(rb"[-+]")

_LONGEST = 10_000


def skip_reasons(
    reader: Reader, files: list[FileDiff], options: Options, marked: Mapping[str, bool]
) -> dict[FileDiff, str]:
    """`marked` holds the paths for which the base sets or unsets `linguist-generated`."""
    include = matcher(options.include_patterns) if options.include_patterns else None
    exclude = matcher(options.exclude_patterns) if options.exclude_patterns else None
    sees_strings = options.context_lines is None or options.context_lines >= 3
    reasons = {}
    for file in files:
        path, old_path = file.path, file.old_path or file.path
        if (exclude and exclude(path)) or (include and not (include(path) or include(old_path))):
            reasons[file] = "excluded"
            continue
        if options.skip_generated and _generated(path, marked) and _generated(old_path, marked):
            reason = "generated"
        elif options.skip_trivial and sees_strings and _trivial(reader, file):
            reason = "trivial"
        else:
            continue
        if not (_controls_checks(path) or _controls_checks(old_path)):
            reasons[file] = reason
    return reasons


def _generated(path: str, marked: Mapping[str, bool]) -> bool:
    return marked[path] if path in marked else is_generated(path)


def _controls_checks(path: str) -> bool:
    return is_workflow(path) or path.rpartition("/")[2] == ".gitattributes"


def _trivial(reader: Reader, file: FileDiff) -> bool:
    """Only blank lines and spaces at the ends of lines changed, and no string is in sight."""
    if file.status != "modified" or file.parents > 1:
        return False
    if file.path.rpartition(".")[2] not in _FREE_FORM or not _starts_trivially(reader, file):
        return False
    at = file.body
    while at < file.end:
        end = reader.signs.find(b"@", at + 1, file.end)
        end = file.end if end < 0 else end
        if not _trivial_hunk(reader.read(at + 1, end)):
            return False
        at = end
    return b"\nold mode " not in reader.read(file.start, file.body)


def _starts_trivially(reader: Reader, file: FileDiff) -> bool:
    """Rules out nearly every file by its first changed line alone."""
    first = _CHANGE.search(reader.signs, file.body, file.end)
    if first is None:
        return False
    text = reader.line(first.start())[1:].rstrip()
    if not text or first[0] == b"+":
        return not text
    added = reader.signs.find(b"+", first.end(), file.end)
    return added > 0 and reader.line(added)[1:].rstrip() in (text, b"")


def _trivial_hunk(body: bytes) -> bool:
    for changed, run in groupby(body.split(b"\n"), lambda line: line[:1] in (b"+", b"-")):
        if changed and not _same_but_for_spaces(list(run)):
            return False
    open_quote = any(line.count(b'"') % 2 for line in body.split(b"\n"))
    return not (open_quote or _MAY_BE_STRING.search(body) or b"\n\\" in body)


def _same_but_for_spaces(run: list[bytes]) -> bool:
    old, new = ([line[1:] for line in run if line[:1] == sign] for sign in (b"-", b"+"))
    if old == new:  # they differed in their line ends, which saving the diff again has lost
        return False
    return _without_spaces(old) == _without_spaces(new)


def _without_spaces(lines: list[bytes]) -> list[tuple[bytes, bool]]:
    return [(line.rstrip(b" \t\r"), line.endswith(b"\r")) for line in lines if line.strip(b" \t\r")]


def matcher(patterns: str) -> Callable[[str], bool]:
    """For comma-separated globs, as in a git pathspec, where `*` crosses folders.

    A pattern also matches the path that it spells, what lies in the folder that it spells, and,
    if it has no slash, a file of that name in any folder.
    """
    if len(patterns) > _LONGEST:
        raise SkillError(f"Patterns cannot be longer than {_LONGEST:,} characters.")
    given = [patterns, *patterns.split(",")]
    globs = {clean(pattern).rstrip("/") for pattern in given if pattern.strip()}
    forms = []
    for glob in globs:
        for form in {glob, glob.replace("**/", "")}:
            forms += [form, f"{form}/*"] + ([] if "/" in form else [f"*/{form}", f"*/{form}/*"])
    literals = (rf"{re.escape(glob)}(?:/|\Z)" for glob in globs)
    expression = re.compile("|".join([*map(fnmatch.translate, forms), *literals]) or "(?!)")
    return lambda path: expression.match(path) is not None


def clean(pattern: str) -> str:
    """A path as people type it, on Windows too."""
    return pattern.strip().replace("\\", "/").removeprefix("./")


async def changing_strings(
    workers: Workers, source: Source, files: list[FileDiff]
) -> list[FileDiff]:
    """Those in which a string changed, or which are too large to tell.

    White space inside a long string matters, and a hunk may not show that it is in one.
    """
    assert source.repo
    parsed = [file for file in files if language_of(file.path)]
    paths = [file.path for file in parsed]
    sides = [await read_files(source.repo, tree, paths) for tree in (source.old, source.new)]
    old, new = ({path: blob.data for path, blob in side.items()} for side in sides)
    texts = [(path, old.get(path), new.get(path)) for path in paths]
    size = sum(blob.size for blob in sides[1].values())
    changed = await workers.run(_changed, texts, size=size)
    return [file for file in parsed if file.path in changed]


def _changed(texts: list[tuple[str, bytes | None, bytes | None]]) -> set[str]:
    return {
        path
        for path, old, new in texts
        if old is None or new is None or _long_strings(path, old) != _long_strings(path, new)
    }


def _long_strings(path: str, data: bytes) -> list[str]:
    language = language_of(path)
    assert language
    spanning = parse(data.decode(errors="replace"), language).find_all(regex=r"\n")
    return [node.text() for node in spanning if any(word in node.kind() for word in _LITERALS)]
