"""What can be told by name alone, in any language. None of it is certain."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from skills.change.from_git import list_sides
from skills.checks.new_errors import Question
from skills.checks.results import Finding, finding
from skills.checks.symbols import Symbol, SymbolChange, compare_file, removed_symbols, symbols_of
from skills.checks.trial import Trial, one_side, words
from skills.code.definitions import definitions, definitions_in
from skills.code.languages import Language, language_of
from skills.code.paths import is_installed
from skills.code.syntax import is_bundle
from skills.code.tree import Node, line_of, parse
from skills.git.objects import decode

_FAMILIES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c", "kotlin": "java"}
_EMBEDDED = {
    "python": r"ipynb|pyx|pxd",
    "javascript": r"vue|svelte|astro|mdx|html",
    "ruby": r"erb|haml|slim|jbuilder|ru",
    "java": r"groovy|scala|jsp",
    "c": r"mm?|cu",
    "csharp": r"razor|cshtml|fs|vb",
    "php": r"phtml|twig",
}
"""The endings of files that may use a language's names, and that are not parsed."""
_ALL = {*_EMBEDDED, "go", "rust"}
_IMPORT = re.compile(r"\s*(from|import|use|using)\b|.*\brequire\(")
_JAVA_IMPORT = re.compile(r"(?m)^import [\w. ]*?(\w+)\.(\w+);?$")
_COMMENT = re.compile(r"\s*(#|//|/?\*|<!--)")
_COMPOUND = re.compile(r"[a-z\d]_[a-zA-Z]|[a-z][A-Z]|^[A-Z_]")
"""A name that a local variable or a library is unlikely to have as well."""
_BINDING = re.compile(r"parameter|pattern|declarator|assignment|keyword_argument|for_")
_DOTTED = re.compile(r"attribute|member|selector")
_RUBY_MACRO = re.compile(r"\w*attr|delegate|def_|alias|define_|scope|has_|belongs_|Struct")
_MOST_GREPPED = 50


_Places = set[tuple[str, int, bool]]
"""Each a name, its line, and whether it is imported or reached through its owner."""


class _Use(NamedTuple):
    symbol: Symbol
    path: str
    line: int
    code: str
    indirect: bool


def family_of(path: str) -> str:
    language = language_of(path)
    return _FAMILIES.get(language.name, language.name) if language and language.forms else ""


def _may_use(path: str, family: str) -> bool:
    name = path.rpartition("/")[2]
    embedded = "." not in name or re.search(rf"\.({_EMBEDDED.get(family, '/')})$", name)
    return family_of(path) == family or bool(embedded)


def _removed(changes: Iterable[SymbolChange]) -> list[Symbol]:
    """Those that are called by name."""
    named = re.compile(r"(?!__\w+__|constructor|initialize$)\w{3,}[?!]?")
    return [
        s for s in removed_symbols(changes) if named.fullmatch(s.name) and s.kind != "constructor"
    ]


async def vanished_names(asked: Question, covered: set[str]) -> list[Finding]:
    """Uses of what one side removed, and nothing defines any more.

    In the `covered` files a checker has found all of them, but for members of values whose type
    it could not tell, imports that it could not follow, and JavaScript's globals.
    """
    trial, files = asked.trial, asked.facts.files
    ours = await _still_on_base(trial, _removed(asked.facts.symbols))
    theirs = await _removed_by_base(asked)
    if not (gone := ours + theirs):
        return []
    families = {family_of(one.path) for one in gone}
    paths = [p for p in await _mentioning(trial, gone) if any(_may_use(p, f) for f in families)]
    texts = await trial.read({p: trial.files[p] for p in paths if not is_installed(p)})
    for path in trial.conflicted & set(texts):
        texts[path] = one_side(texts[path], 1) + b"\n" + one_side(texts[path], 2)
    uses = await asked.host.workers.run(_uses, texts, gone, size=sum(map(len, texts.values())))
    using = {use.path for use in uses}
    added = {f.path: {line.strip() for _, line in f.new_lines()} for f in files if f.path in using}
    imports = {path: words(" ".join(filter(_IMPORT.match, new))) for path, new in added.items()}
    found, by_base = [], set(theirs)
    for symbol, path, line, code, indirect in uses:
        if path in covered and not (indirect or path.endswith("js")):
            continue
        if symbol in by_base:
            who, counts = "the base", code in added.get(path, ())
        else:  # whoever removes a name and imports it anew knows of another source
            who, counts = "this change", symbol.name.encode() not in imports.get(path, ())
        if counts and path not in trial.conflicted:
            text = f"Uses `{symbol.qualified}`, which {who} removed from `{symbol.path}`"
            found.append(
                finding(path, line, "stale-reference", text, symbol=symbol.name, code=code)
            )
    return found


async def _still_on_base(trial: Trial, symbols: list[Symbol]) -> list[Symbol]:
    """Those that the base has not removed as well."""
    if trial.base == trial.source.old:
        return symbols
    blobs = {one.path: trial.old[one.path].blob for one in symbols if one.path in trial.old}
    held = {path: words(text) for path, text in (await trial.read(blobs)).items()}
    return [one for one in symbols if words(one.name) <= held.get(one.path, set())]


async def _removed_by_base(asked: Question) -> list[Symbol]:
    """Since the branch left it, and as far as the branch's new lines name them."""
    trial, files = asked.trial, asked.facts.files
    families = {family for family in _ALL if any(_may_use(file.path, family) for file in files)}
    if trial.base == trial.source.old or not families:
        return []
    old, new = await list_sides(trial.repo, replace(trial.source, new=trial.base))
    paths = [path for path in old if family_of(path) in families and not is_installed(path)]
    before, after = await asyncio.gather(
        *(trial.read({p: side[p].blob for p in paths if p in side}) for side in (old, new))
    )
    written = " ".join(line for file in files for _, line in file.new_lines())
    size = sum(map(len, before.values()))
    return await asked.host.workers.run(_lost, before, after, words(written), size=size)


def _lost(
    before: Mapping[str, bytes], after: Mapping[str, bytes], named: set[bytes]
) -> list[Symbol]:
    """Only files that have lost one of these words are parsed."""
    found = []
    for path, old in before.items():
        new, language = after.get(path, b""), language_of(path)
        removed = words(b" ".join(set(old.split(b"\n")) - set(new.split(b"\n")))) & named
        fewer = (w for w in removed if _COMPOUND.search(decode(w)) and old.count(w) > new.count(w))
        if language and (removed - words(new) or any(fewer)) and not is_bundle(path, old + new):
            sides = (symbols_of(path, definitions(decode(text), language)) for text in (old, new))
            found += [one for one in _removed(compare_file(*sides)) if words(one.name) <= named]
    return found


async def _mentioning(trial: Trial, gone: list[Symbol]) -> list[str]:
    """Git's search slows down with each name, so for many it is quicker to read every file."""
    await trial.list_files()
    patterns = {f"-e{one.name.rstrip('?!')}" for one in gone}
    if len(patterns) > _MOST_GREPPED:
        return list(trial.files)
    search = ("grep", "-lzF", "--no-recurse-submodules", *patterns, trial.tree)
    named = (await trial.repo.git(*search, ok=(0, 1))).fields
    return [path for one in named if (path := one.removeprefix(f"{trial.tree}:")) in trial.files]


def _uses(texts: Mapping[str, bytes], gone: list[Symbol]) -> list[_Use]:
    by_word = defaultdict(list)
    for symbol in gone:
        by_word[symbol.name.rstrip("?!").encode()].append(symbol)
    uses, defined = [], set[tuple[str, str]]()
    for path, data in sorted(texts.items(), key=lambda item: len(item[1])):
        names = {
            one.name: one
            for word in words(data.replace(b"$", b" ")) & by_word.keys()
            for one in by_word[word]
            if _may_use(path, family_of(one.path))
            and (family_of(one.path), one.name) not in defined
            if one.public or one.kind not in ("variable", "field") or one.path == path
        }
        if not names or is_bundle(path, data) or b"\0" in data:
            continue
        text, language = decode(data), language_of(path)
        lines = text.split("\n")
        for package, name in _JAVA_IMPORT.findall(text) if family_of(path) == "java" else ():
            if name in names and package not in f"{names[name].path}/{names[name].parent}":
                del names[name]  # a namesake
        if not names:
            continue
        if language and language.forms:
            own, places = _in_code(parse(text, language), language, names)
            defined |= {(family_of(path), name) for name in own}
        else:
            is_script = "." in path.rpartition("/")[2] or text.startswith("#!")
            places = _in_text(lines, names) if is_script else set()
        uses += [
            _Use(names[name], path, n, lines[n - 1].strip(), i) for name, n, i in sorted(places)
        ]
    return [use for use in uses if (family_of(use.symbol.path), use.symbol.name) not in defined]


def _in_code(
    root: Node, language: Language, names: Mapping[str, Symbol]
) -> tuple[set[str], _Places]:
    """The names that it defines, and the places that use one. Comments and strings do neither."""
    own = {one.name for one in definitions_in(root, language)} & names.keys()
    places, local = set(), set()
    for node in root.find_all(regex=f"^:?({'|'.join(map(re.escape, names))})$"):
        name, kind, parent = node.text().lstrip(":"), node.kind(), node.parent() or node
        if kind == "simple_symbol" and _RUBY_MACRO.match((parent.parent() or parent).text()):
            own.add(name)
        elif not kind.endswith("identifier") and kind not in ("constant", "name"):
            continue
        elif family_of(names[name].path) in ("python", "javascript") and _is_assigned(parent):
            own.add(name)
        elif _is_bound(node, parent):
            local.add(name)
        elif _is_use(node, parent, names[name]):
            through = names[name].parent or words(parent.text()) & words(names[name].path)
            indirect = "import" in parent.kind() or bool(through and _DOTTED.search(parent.kind()))
            places.add((name, line_of(node), indirect))
    return own, {place for place in places if place[0] not in local}


def _is_use(name: Node, parent: Node, symbol: Symbol) -> bool:
    before = name.prev()
    if family_of(symbol.path) in ("python", "javascript", "go"):
        if before and before.text() in (".", "?."):  # a library's values have any plain name
            return bool(_COMPOUND.search(symbol.name[1:]))
        if symbol.parent:  # no member stands alone in these
            return False
    called = parent.text().startswith(f"{symbol.name}(")
    return bool(before or called or _COMPOUND.search(symbol.name))


def _is_assigned(member: Node) -> bool:
    """As in `self.name = 1`."""
    outer = member.parent()
    return bool(outer and outer.kind().startswith("assignment") and outer.field("left") == member)


def _is_bound(name: Node, parent: Node) -> bool:
    """As a parameter, a variable or an alias."""
    if name == parent.field("alias"):
        return True
    is_type = name.kind().startswith("type") or name == parent.field("type")
    if is_type or not _BINDING.search(parent.kind()):
        return False
    roles = ("name", "left", "declarator", "pattern")
    return parent.kind().endswith("parameters") or any(parent.field(r) == name for r in roles)


def _in_text(lines: list[str], names: Mapping[str, Symbol]) -> _Places:
    """A plain word may be prose, unless it is called or imported."""
    pattern = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?![\w-])(\(?)")
    return {
        (name, number, False)
        for number, line in enumerate(lines, 1)
        for name, called in pattern.findall(line)
        if not _COMMENT.match(line)
        if called or "import " in line or _COMPOUND.search(name[1:])
    }


async def defined_twice(asked: Question) -> list[Finding]:
    """Both sides added it to one file, in different places, so git saw no conflict."""
    trial = asked.trial
    heads = {
        file.path: file.after
        for file in asked.facts.files
        if file.new and file.path in trial.new and file.path in trial.old and family_of(file.path)
        if trial.new[file.path].blob != file.new.blob and file.path not in trial.conflicted
    }
    merged, base = await asyncio.gather(
        *(trial.read({path: side[path].blob for path in heads}) for side in (trial.new, trial.old))
    )
    sides = {
        path: (decode(text), heads[path], decode(base[path]))
        for path, text in merged.items()
        if path in base and not is_bundle(path, text)
    }
    return await asked.host.workers.run(_twice, sides, size=3 * sum(map(len, merged.values())))


def _twice(sides: Mapping[str, tuple[str, str, str]]) -> list[Finding]:
    found = []
    for path, texts in sides.items():
        language, overloads = language_of(path), family_of(path) in ("java", "csharp", "c")
        assert language
        merged, head, base = (symbols_of(path, definitions(text, language)) for text in texts)
        keys = [
            [(s.qualified, overloads and s.signature) for s in side]
            for side in (merged, head, base)
        ]
        counts = list(map(Counter, keys))
        for key, one in dict(zip(keys[0], merged, strict=True)).items():
            with_its_type = counts[0][one.parent, False] > 1
            if [side[key] for side in counts] == [2, 1, 1] and not with_its_type:
                text = f"Both sides define `{one.qualified}`"
                found.append(finding(path, one.line, "duplicate-definition", text, symbol=one.name))
    return found
