"""What each changed file says by itself. Pure, so that it can run in a worker."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from skills.change.files import ChangedFile, Excerpt
from skills.checks.dependencies import changed_dependencies, manifest_of
from skills.checks.migrations import data_loss, is_migration
from skills.checks.results import (
    DataLoss,
    Dependency,
    MergeConflict,
    Noted,
    Place,
    StaleReference,
    SyntaxFault,
)
from skills.checks.symbols import Symbol, SymbolChange, compare_file, symbols_of
from skills.code.definitions import definitions, definitions_in
from skills.code.languages import Language, language_of
from skills.code.syntax import SyntaxProblem, errors_in, new_syntax_error
from skills.code.tree import Node, parse

_UNREAD_CODE = re.compile(r"\.(vue|svelte|astro|mm?|erl|clj|ml|fs|vb|pl|r|jl|zig|groovy|pyx)$")
_FIELD_START = re.compile(r"\S|\s*(pub|public|protected|private|static)\b")
_VALUES = ("variable", "field", "constant")
_ONE_SIDED = ("removed", "added")
_DATA_LANGUAGES = ("json", "yaml", "css", "html", "bash", "hcl", "nix")

_MARKER = re.compile(r"(<{7}|>{7})( |$)")
_MEANT_TO_BE_BROKEN = re.compile(
    r"(?i)(^|/)(\w*fixtures?\w*|test_?data|[^/]*templates?|snapshots)/"
)
_NEWER_TYPESCRIPT = r"(?m)^\s+<(\n|\w+( extends| =|,|>\())|\b(ex|im)port type \*|<(in|out) \w"
_TRUSTED_GRAMMARS = {
    **dict.fromkeys(("rust", "java", "ruby", "php"), ""),
    **dict.fromkeys(("typescript", "tsx"), _NEWER_TYPESCRIPT),
    "go": r"\bnew\((?![\w.*\[\]]+\))",  # new(expression), from Go 1.26
    "javascript": "@flow",
    "yaml": r"(?<!\$)\{[{%]|<%",
}
"""Each with the sign of valid text that it cannot read, such as a template."""
_CONDITIONAL = re.compile(r"\s*#\s*(if|el)")
_OTHER_BRANCH = re.compile(r"(?ms)^\s*#\s*el(se|if)\b.*?#\s*endif")
_OPAQUE = re.compile(
    r'''//.*|/\*[\s\S]*?\*/|"""[\s\S]*?"""|@\$?"(?:[^"]|"")*"|R"(\w*)\([\s\S]*?\)\1"'''
    r"""|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
)


@dataclass
class Facts:
    symbols: list[SymbolChange] = field(default_factory=list)
    migrations: list[str] = field(default_factory=list)
    data_loss: list[DataLoss] = field(default_factory=list)
    dependencies: list[Dependency] = field(default_factory=list)
    conflict_markers: list[Place] = field(default_factory=list)
    syntax_errors: list[SyntaxFault] = field(default_factory=list)
    merge_conflicts: list[MergeConflict] = field(default_factory=list)
    stale_references: list[StaleReference] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    not_analysed: list[Noted] = field(default_factory=list)

    def extend(self, other: "Facts") -> None:
        for name, items in vars(self).items():
            items += getattr(other, name)


def gather(files: Iterable[ChangedFile]) -> Facts:
    facts = Facts()
    for file in files:
        if is_migration(file):
            facts.migrations.append(file.path)
            facts.data_loss += data_loss(file)
        if file.unread:
            facts.not_analysed.append(Noted(path=file.path, reason=file.unread))
            continue
        _read_manifest(file, facts)
        _read_source(file, facts)
    return facts


def _read_manifest(file: ChangedFile, facts: Facts) -> None:
    if manifest := manifest_of(file.path):
        try:
            facts.dependencies += changed_dependencies(file, manifest)
        except ValueError as error:
            facts.not_analysed.append(
                Noted(path=file.path, reason=f"dependencies unread, as it is invalid: {error}")
            )


def _read_source(file: ChangedFile, facts: Facts) -> None:
    language, trees, changes = language_of(file.path), [], []
    if language and language.forms and file.hunks:
        changes = _in_hunks(file, language)
    elif language and (language.forms or language.name == "yaml"):
        earlier = language_of(file.old_path) or language
        trees = [parse(file.before, earlier), parse(file.after, language)]
        before = symbols_of(file.old_path, definitions_in(trees[0], earlier))
        changes = compare_file(before, symbols_of(file.path, definitions_in(trees[1], language)))
    markers = conflict_markers(file)
    error = None if markers else _syntax_error(file, language, trees)
    facts.conflict_markers += markers
    facts.syntax_errors += filter(None, [error])
    facts.symbols += _believable(changes, file, trees, broken=bool(markers or error))
    unknown = language and not language.forms and language.name not in _DATA_LANGUAGES
    if unknown or _UNREAD_CODE.search(file.path):
        facts.not_analysed.append(
            Noted(path=file.path, reason="definitions in this language are not read")
        )


def _believable(
    changes: list[SymbolChange], file: ChangedFile, trees: list[Node], *, broken: bool
) -> list[SymbolChange]:
    """Where the parser stumbled, a definition whose line is on both sides has not come or gone."""
    if (
        not trees
        or all(one.change not in _ONE_SIDED for one in changes)
        or file.status in ("added", "deleted")
    ):
        return changes
    before, after = file.before.split("\n"), file.after.split("\n")
    gone, fresh = ({one.symbol.name for one in changes if one.change == c} for c in _ONE_SIDED)
    counts = Counter(before), Counter(after)

    def is_on_both_sides(one: SymbolChange) -> bool:
        own, other = (before, file.after) if one.change == "removed" else (after, file.before)
        line = own[one.symbol.line - 1]
        if broken:
            lead = line[: line.find(one.symbol.name) + len(one.symbol.name)]
            return bool(re.search(rf"(?m)^{re.escape(lead)}\b", other))
        return counts[0][line] == counts[1][line] or one.symbol.name in gone & fresh

    doubted = {id(one) for one in changes if one.change in _ONE_SIDED and is_on_both_sides(one)}
    if doubted and (broken or any(map(errors_in, trees))):
        return [one for one in changes if id(one) not in doubted]
    return changes


def _in_hunks(file: ChangedFile, language: Language) -> list[SymbolChange]:
    """What the hunks of a diff file show: definitions that start in them, or head them."""
    before = [one for old, _ in file.hunks for one in _in_excerpt(file.old_path, old, language)]
    after = [one for _, new in file.hunks for one in _in_excerpt(file.path, new, language)]
    deleted = {line for old, _ in file.hunks for line in old.changed}
    added = {line for _, new in file.hunks for line in new.changed}
    changes = {}
    for one in compare_file(before, after):
        lines = deleted if one.change == "removed" else added
        if one.change not in _ONE_SIDED or one.symbol.line in lines:
            changes[one.change, one.symbol.qualified, one.symbol.signature] = one
    return list(changes.values())


def _in_excerpt(path: str, excerpt: Excerpt, language: Language) -> list[Symbol]:
    """Git's heading stands in for the first line of the definition that a hunk begins in."""
    inside = excerpt.text.lstrip("\n")[:1] in (" ", "\t", "}")
    heading = excerpt.section if inside else ""
    opened, closed = (excerpt.text.find(mark) for mark in ("/*", "*/"))
    in_comment = closed >= 0 and not 0 <= opened < closed
    text = f"{heading}\n{('/*' if in_comment else '')}{excerpt.text}\n"
    if language.name != "python":
        text += "*/\n" if text.rfind("/*") > text.rfind("*/") else ""
        text += "}\n" * (text.count("{") - text.count("}"))
    lines = text.split("\n")
    found = [  # out of context, a local variable or a line of prose looks like a field
        one
        for one in definitions(text, language)
        if one.kind not in _VALUES or _FIELD_START.match(lines[one.line - 1])
    ]
    return symbols_of(path, found, excerpt.start - 2)


def conflict_markers(file: ChangedFile) -> list[Place]:
    """One for each conflict, or for each stray end of one."""
    if "<<<<<<<" not in file.after and ">>>>>>>" not in file.after:
        return []
    found, inside = list[Place](), False
    for number, line in file.new_lines():
        if _MARKER.match(line):
            if line[0] == "<" or not inside:
                found.append({"path": file.path, "line": number})
            inside = line[0] == "<"
    return found


def _syntax_error(
    file: ChangedFile, language: Language | None, trees: list[Node]
) -> SyntaxFault | None:
    """The first one, in a file that had none. `trees` are those of its two sides, if parsed."""
    if file.hunks or not file.after.strip() or _MEANT_TO_BE_BROKEN.search(file.path):
        return None
    if file.path.endswith((".py", ".json", ".toml")):
        problem = new_syntax_error(file.before, file.after, file.path)
        problem = problem if problem and problem.exact else None
    else:
        problem = _by_grammar(file, language, *trees) if language and trees else None
    return (
        {"path": file.path, "line": problem.line, "message": problem.message} if problem else None
    )


def _by_grammar(
    file: ChangedFile, language: Language, before: Node, after: Node
) -> SyntaxProblem | None:
    """A grammar that rejects much valid code, macros for one, is believed only about brackets."""
    problems = errors_in(after)
    if not problems:
        return None
    gap = _TRUSTED_GRAMMARS.get(language.name)
    trusted = gap is not None and not (gap and re.search(gap, file.after))
    fresh = file.new_lines()
    conditional = any(_CONDITIONAL.match(line) for _, line in fresh)
    unbalanced = not conditional and _balanced(file.before) and not _balanced(file.after)
    if not (unbalanced or (trusted and not errors_in(before))):
        return None
    first = fresh[0][0] if fresh else 0
    return next((one for one in problems if one.line >= first), problems[0])


def _balanced(text: str) -> bool:
    code = _OTHER_BRANCH.sub("", _OPAQUE.sub("", text))
    return all(code.count(opening) == code.count(closing) for opening, closing in ("()", "{}"))
