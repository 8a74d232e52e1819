"""What each changed file says by itself. `gather` is pure, so that it can run in a worker."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from skills.change.change import Change
from skills.change.files import ChangedFile, Excerpt
from skills.checks.dependencies import changed_dependencies, from_elsewhere, manifest_of
from skills.checks.migrations import data_loss, is_migration
from skills.checks.results import Dependency, Finding, Noted, finding
from skills.checks.symbols import Symbol, SymbolChange, compare_file, connect, symbols_of
from skills.code.definitions import definitions, definitions_in
from skills.code.languages import PYTHON, Language, language_of
from skills.code.paths import is_fixture, is_installed, is_test
from skills.code.syntax import (
    SyntaxProblem,
    errors_in,
    is_bundle,
    is_template,
    loose_json,
    syntax_error,
)
from skills.code.tree import Node, parse
from skills.core.secrets import Secret, find_secrets

_UNREAD_CODE = re.compile(r"\.(vue|svelte|astro|mm?|erl|clj|ml|fs|vb|pl|r|jl|zig|groovy|pyx)$")
_FIELD_START = re.compile(r"\S|\s*(pub|public|protected|private|static)\b")
_VALUES = ("variable", "field", "constant")
_ONE_SIDED = ("removed", "added")
_DATA_LANGUAGES = ("json", "yaml", "css", "html", "bash", "hcl", "nix")

_MARKER = re.compile(r"(<{7}|>{7})( |$)")
_SCRIPT = re.compile(r"(?m)\A#!|^(if __name__ ==|for |while |with |print\()")
_OFTEN_HARMLESS = ("password", "jwt", "google-key")
_STRICT_JSON = re.compile(r"(^|/)(package|composer)(-lock)?\.json$")
_TRUSTED_GRAMMARS = ("java", "ruby", "php", "yaml")
"""These reject little valid code. The others are believed only about brackets."""
_CONDITIONAL = re.compile(r"\s*#\s*(if|el)")
_OTHER_BRANCH = re.compile(r"(?ms)^\s*#\s*el(se|if)\b.*?#\s*endif")
_OPAQUE = re.compile(
    r'''//.*|/\*[\s\S]*?\*/|"""[\s\S]*?"""|@\$?"(?:[^"]|"")*"|R"(\w*)\([\s\S]*?\)\1"'''
    r"""|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
)


@dataclass
class Facts:
    files: list[ChangedFile] = field(default_factory=list)
    symbols: list[SymbolChange] = field(default_factory=list)
    migrations: list[str] = field(default_factory=list)
    dependencies: list[Dependency] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    not_analysed: list[Noted] = field(default_factory=list)


async def read_facts(change: Change, known: Facts | None = None) -> Facts:
    if known:
        return known

    def size(file: ChangedFile) -> int:
        return len(file.before) + len(file.after)

    workers, facts = change.host.workers, Facts(await change.texts(await change.files()))
    by_size, total = sorted(facts.files, key=size), sum(map(size, facts.files))
    for share in await workers.in_shares(gather, lambda i, of: (by_size[i::of],), total):
        for name, items in vars(facts).items():
            items += getattr(share, name)
    facts.symbols.sort(key=lambda change: change.symbol.path)
    removed = sum(len(one.symbol.text) for one in facts.symbols if one.change == "removed")
    facts.symbols = await workers.run(connect, facts.symbols, size=removed)
    return facts


def gather(files: Iterable[ChangedFile]) -> Facts:
    facts = Facts()
    for file in files:
        if is_migration(file):
            facts.migrations.append(file.path)
            facts.findings += data_loss(file)
        markers = _conflict_markers(file)
        facts.findings += markers + _secrets(file)
        try:
            reason = file.unread or _foreign(file) or _read(file, facts, conflicted=bool(markers))
        except RecursionError:
            reason = "nested too deeply to read its definitions"
        if reason:
            facts.not_analysed.append(Noted(path=file.path, reason=reason))
    return facts


def _foreign(file: ChangedFile) -> str:
    if is_installed(file.path):
        return "part of an installed package"
    texts = (text.encode(errors="replace") for text in (file.before, file.after))
    return (
        "minified or built"
        if language_of(file.path) and any(is_bundle(file.path, t) for t in texts)
        else ""
    )


def _secrets(file: ChangedFile) -> list[Finding]:
    """Those that it adds."""
    found = _credentials(file.after)
    known = set(_credentials(file.before).values()) if found else set()
    in_test = is_test(file.path) or is_fixture(file.path)
    return [
        finding(
            *(file.path, one.line, "secret"),
            f"Adds a credential ({one.kind}). If it is real, revoke it",
            certain=not in_test and one.kind not in _OFTEN_HARMLESS,
            symbol=one.kind,
        )
        for one, value in found.items()
        if value not in known
    ]


def _credentials(text: str) -> dict[Secret, str]:
    found = [one for one in find_secrets(text) if not one.allowed]
    lines = text.split("\n") if found else []
    rests = (lines[one.line - 1][one.column - 1 : one.column + 200] for one in found)
    return {one: re.split(r"[^\w+/.-]", rest)[0] for one, rest in zip(found, rests, strict=True)}


def _read(file: ChangedFile, facts: Facts, *, conflicted: bool) -> str:
    """Gives the reason, if some of it was not understood."""
    language, trees, changes = language_of(file.path), [], []
    if language and language.forms and file.hunks:
        changes = _in_hunks(file, language)
    elif language and (language.forms or language.name == "yaml") and not conflicted:
        earlier = language_of(file.old_path) or language
        trees = [parse(file.before, earlier), parse(file.after, language)]
        before = _symbols(file.old_path, trees[0], earlier)
        changes = compare_file(before, _symbols(file.path, trees[1], language))
    error = None if conflicted else _syntax_error(file, language, trees)
    facts.symbols += _believable(changes, file, trees, broken=bool(error))
    if error and is_template(file.path, file.after):
        return "a template"
    if error:
        line = min(error.line, file.after.rstrip().count("\n") + 1)
        certain = error.exact and not is_fixture(file.path)
        facts.findings.append(
            finding(file.path, line, "syntax-error", error.message, certain=certain)
        )
    elif (manifest := manifest_of(file.path)) and not conflicted:
        facts.dependencies += (found := changed_dependencies(file, manifest))
        facts.findings += from_elsewhere(found, file)
    unknown = language and not language.forms and language.name not in _DATA_LANGUAGES
    return (
        "code in a language that is not read" if unknown or _UNREAD_CODE.search(file.path) else ""
    )


def _symbols(path: str, root: Node, language: Language) -> list[Symbol]:
    """A script's variables are its own business."""
    found = symbols_of(path, definitions_in(root, language))
    if language is PYTHON and _SCRIPT.search(root.text()) and not path.endswith("__init__.py"):
        return [
            s._replace(public=False) if s.kind == "variable" and not s.parent else s for s in found
        ]
    return found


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


def _conflict_markers(file: ChangedFile) -> list[Finding]:
    """One for each conflict, or for each stray end of one. Prose and tests may be showing one."""
    if "<<<<<<<" not in file.after and ">>>>>>>" not in file.after:
        return []
    fresh = {number for number, line in file.new_lines() if _MARKER.match(line)}
    may_quote = is_test(file.path) or file.path.endswith(".md")
    found, inside, quotes = [], False, 0
    for number, line in enumerate(file.after.split("\n"), 1):
        quotes += line.count("```") + line.count('"""')
        if number in fresh:
            if line[0] == "<" or not inside:
                is_shown = is_fixture(file.path) or (may_quote and quotes % 2)
                text = "A conflict was left unresolved here"
                found.append(
                    finding(file.path, number, "conflict-marker", text, certain=not is_shown)
                )
            inside = line[0] == "<"
    return found


def _syntax_error(
    file: ChangedFile, language: Language | None, trees: list[Node]
) -> SyntaxProblem | None:
    """The first one, in a file that had none. `trees` are those of its two sides, if parsed."""
    if file.hunks or not file.after.strip():
        return None
    if language is PYTHON and file.new is None:  # of a diff file, which gives ty no tree
        problem = syntax_error(file.after, file.path)
        return problem and SyntaxProblem(problem.line, problem.message)
    if file.path.endswith((".json", ".toml")):
        problem = _in_data(file.path, file.after)
        if problem and not file.before.strip() and is_test(file.path):
            return SyntaxProblem(problem.line, problem.message)
        return (
            None
            if problem and file.before.strip() and _in_data(file.path, file.before)
            else problem
        )
    return _by_grammar(file, language, *trees) if language and trees else None


def _in_data(path: str, text: str) -> SyntaxProblem | None:
    if path.endswith(".toml"):
        problem = syntax_error(text, path)
        newer = problem and re.search(r"(?m)= \{[^}]*$", text)  # TOML 1.1 lets a table span lines
        return SyntaxProblem(problem.line, problem.message) if problem and newer else problem
    try:
        (json.loads if _STRICT_JSON.search(path) else loose_json)(text)
    except json.JSONDecodeError as error:
        return SyntaxProblem(error.lineno, error.msg, exact=error.msg != "Extra data")
    return None


def _by_grammar(
    file: ChangedFile, language: Language, before: Node, after: Node
) -> SyntaxProblem | None:
    trusted = language.name in _TRUSTED_GRAMMARS and not re.search(r"(?<!\$)\{\{", file.after)
    if not (trusted or not _balanced(file.after)) or not (problems := errors_in(after)):
        return None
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
