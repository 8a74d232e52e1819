"""What can be told by name alone, in any language. None of it is certain."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from skills.change.files import ChangedFile
from skills.change.from_git import list_sides
from skills.checks.results import Finding, finding
from skills.checks.symbols import Symbol, SymbolChange, compare_file, symbols_of
from skills.checks.trial import Trial, one_side, words
from skills.code.definitions import definitions, definitions_in
from skills.code.languages import Language, language_of
from skills.code.paths import is_installed
from skills.code.syntax import is_bundle
from skills.code.tree import Node, line_of, parse
from skills.core.host import Host
from skills.core.workers import in_thread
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
_IMPORT = re.compile(r"\s*(from|import|use|using)\b|.*\brequire\(")
_COMMENT = re.compile(r"\s*(#|//|/?\*|<!--)")
_COMPOUND = re.compile(r"[a-z\d]_[a-zA-Z]|[a-z][A-Z]|^[A-Z]|^_")
_BINDING = re.compile(r"parameter|pattern|declarator|assignment|keyword_argument|pair|for_")
_MOST_GREPPED = 50


def _family(path: str) -> str:
    language = language_of(path)
    return _FAMILIES.get(language.name, language.name) if language and language.forms else ""


def _may_use(path: str, family: str) -> bool:
    name = path.rpartition("/")[2]
    embedded = "." not in name or re.search(rf"\.({_EMBEDDED.get(family, '/')})$", name)
    return _family(path) == family or bool(embedded)


def _removed(changes: Iterable[SymbolChange]) -> list[Symbol]:
    gone = (one.old for one in changes if one.old and one.change in ("removed", "renamed"))
    return [
        one
        for one in gone
        if re.fullmatch(r"(?!__|constructor)\w{3,}[?!]?", one.name) and one.kind != "constructor"
    ]


async def vanished_names(
    host: Host,
    trial: Trial,
    files: list[ChangedFile],
    symbols: list[SymbolChange],
    excluded: Callable[[str], bool],
) -> list[Finding]:
    """Uses of what one side removed, and nothing defines any more."""
    ours = _removed(symbols)
    theirs = await _removed_by_base(host, trial, files)
    if not (gone := ours + theirs):
        return []
    await trial.list_files()
    families = {_family(one.path) for one in gone}
    paths = {p for p in await _mentioning(trial, gone) if any(_may_use(p, f) for f in families)}
    texts = await trial.read({p: trial.files[p] for p in paths if not is_installed(p)})
    for path in trial.conflicted & set(texts):
        texts[path] = one_side(texts[path], 1) + b"\n" + one_side(texts[path], 2)
    size = sum(map(len, texts.values()))
    uses = await host.workers.run(_uses, texts, gone, size=size)
    added = {
        file.path: {line.strip() for _, line in file.new_lines()}
        for file in files
        if file.path in texts
    }
    on_base = await trial.read({p: one.blob for p, one in trial.old.items() if p in texts})
    still_there = await _on_base(trial, {use[0] for use in uses} & set(ours))
    found = []
    for symbol, path, line, code in uses:
        is_new = code in added.get(path, ())
        imported = any(_IMPORT.match(one) and symbol.name in one for one in added.get(path, ()))
        if path in trial.conflicted or excluded(path):
            continue
        if (symbol in still_there and not imported) or (
            symbol in theirs and is_new and code.encode() not in on_base.get(path, b"")
        ):
            who = "was removed" if symbol in still_there else "was removed on the base"
            message = (
                f"`{symbol.qualified}` {who} from `{symbol.path}`, and nothing else defines it"
            )
            found.append(
                finding(path, line, "stale-reference", message, symbol=symbol.name, code=code)
            )
    return found


async def _on_base(trial: Trial, symbols: set[Symbol]) -> set[Symbol]:
    """Those that the base has not removed as well."""
    if trial.base == trial.source.old:
        return symbols
    texts = await trial.read(
        {s.path: trial.old[s.path].blob for s in symbols if s.path in trial.old}
    )
    return {one for one in symbols if words(one.name) <= words(texts.get(one.path, b""))}


async def _removed_by_base(host: Host, trial: Trial, files: list[ChangedFile]) -> list[Symbol]:
    """Since the branch left it, and as far as the branch's new lines name them."""
    families = {_family(file.path) for file in files} - {""}
    if trial.base == trial.source.old or not files:
        return []
    old, new = await list_sides(trial.repo, replace(trial.source, new=trial.base))
    paths = [
        p
        for p in old
        if _family(p) in families
        or any(_may_use(f.path, _family(p)) for f in files[:20] if _family(p))
    ]
    before = await trial.read({path: old[path].blob for path in paths})
    after = await trial.read({path: new[path].blob for path in before if path in new})
    written = await in_thread(
        lambda: words(" ".join(line for f in files for _, line in f.new_lines()))
    )
    size = sum(map(len, before.values()))
    return await host.workers.run(_lost, before, after, written, size=size)


def _lost(
    before: Mapping[str, bytes], after: Mapping[str, bytes], named: set[bytes]
) -> list[Symbol]:
    found = []
    for path, old in before.items():
        new, language = after.get(path, b""), language_of(path)
        removed = words(b" ".join(set(old.split(b"\n")) - set(new.split(b"\n")))) & named
        fewer = any(
            old.count(word) > new.count(word)
            for word in removed
            if _COMPOUND.search(word.decode(errors="replace")) or word not in new
        )
        if language and fewer and not is_bundle(path, old + new):
            sides = (symbols_of(path, definitions(decode(text), language)) for text in (old, new))
            found += [one for one in _removed(compare_file(*sides)) if words(one.name) <= named]
    return found


async def _mentioning(trial: Trial, gone: list[Symbol]) -> list[str]:
    """Git's search slows down with each name, so for many it is quicker to read every file."""
    names = sorted({one.name.rstrip("?!") for one in gone})
    if len(names) > _MOST_GREPPED:
        return list(trial.files)
    patterns = [f"-e{name}" for name in names]
    said = await trial.repo.git(
        "grep", "-lzF", "--no-recurse-submodules", *patterns, trial.tree, ok=(0, 1)
    )
    return [p for one in said.fields if (p := one.removeprefix(f"{trial.tree}:")) in trial.files]


def _uses(texts: Mapping[str, bytes], gone: list[Symbol]) -> list[tuple[Symbol, str, int, str]]:
    by_word = defaultdict(list)
    for symbol in gone:
        by_word[symbol.name.rstrip("?!").encode()].append(symbol)
    uses, defined = [], set[tuple[str, str]]()
    for path in sorted(texts, key=lambda path: len(texts[path])):
        data, family = texts[path], _family(path)
        names = {
            one.name: one
            for word in words(data) & by_word.keys()
            for one in by_word[word]
            if _may_use(path, _family(one.path)) and (_family(one.path), one.name) not in defined
            if one.public or one.kind not in ("variable", "field") or one.path == path
        }
        if not names or is_bundle(path, data) or b"\0" in data[:8000]:
            continue
        text, language = decode(data), language_of(path)
        lines = text.split("\n")
        if family and language:
            root = parse(text, language)
            own, places = _in_code(root, language, names)
            defined |= {(family, name) for name in own}
        elif "." in path.rpartition("/")[2] or text.startswith("#!"):
            places = _in_text(lines, names)
        else:
            continue
        uses += [
            (names[name], path, line, lines[line - 1].strip()) for name, line in sorted(places)
        ]
    return [use for use in uses if (_family(use[0].path), use[0].name) not in defined]


def _in_code(
    root: Node, language: Language, names: Mapping[str, Symbol]
) -> tuple[set[str], set[tuple[str, int]]]:
    """The names that it defines, and the places that use one. Comments and strings do neither."""
    own = {one.name for one in definitions_in(root, language)} & names.keys()
    places, local = set(), set()
    for node in root.find_all(regex=f"^:?({'|'.join(map(re.escape, names))})$"):
        name, kind, parent = node.text().lstrip(":"), node.kind(), node.parent()
        if "symbol" in kind and parent and parent.kind() == "argument_list":
            call = parent.parent()
            if call and re.match(r"\w*attr|delegate|alias|define_|scope|has_|belongs", call.text()):
                own.add(name)
        elif parent and (kind.endswith("identifier") or kind in ("constant", "name")):
            binds = _BINDING.search(parent.kind()) and parent.named_children()[0] == node
            if (
                (binds or parent.field("name") == node or parent.kind().endswith("parameters"))
                and not kind.startswith("type")
                and _BINDING.search(parent.kind())
            ):
                local.add(name)
            elif _COMPOUND.search(name) or parent.text().startswith(name + "(") or node.prev():
                places.add((name, line_of(node)))
    return own, {place for place in places if place[0] not in local}


def _in_text(lines: list[str], names: Mapping[str, Symbol]) -> set[tuple[str, int]]:
    """A plain word may be prose, unless it is called or imported."""
    pattern = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?![\w-])(\(?)")
    return {
        (name, number)
        for number, line in enumerate(lines, 1)
        for name, called in pattern.findall(line)
        if not _COMMENT.match(line)
        if called or "import " in line or _COMPOUND.search(name[1:])
    }


async def defined_twice(trial: Trial, files: list[ChangedFile]) -> list[Finding]:
    """Both sides added it to one file, in different places, so git saw no conflict."""
    mixed = [
        file
        for file in files
        if file.new and file.path in trial.new and file.path in trial.old and _family(file.path)
        if trial.new[file.path].blob != file.new.blob and file.path not in trial.conflicted
    ]
    merged = await trial.read({file.path: trial.new[file.path].blob for file in mixed})
    base = await trial.read({path: trial.old[path].blob for path in merged})
    sides = {
        f.path: (decode(merged[f.path]), f.after, decode(base[f.path]))
        for f in mixed
        if f.path in base
    }
    return await in_thread(_twice, sides) if sides else []


def _twice(sides: Mapping[str, tuple[str, str, str]]) -> list[Finding]:
    found = []
    for path, texts in sides.items():
        language = language_of(path)
        assert language
        overloads = _family(path) in ("java", "csharp", "c")
        merged, head, base = (
            [
                ((d.qualified, d.signature if overloads else ""), d)
                for d in definitions(text, language)
                if d.kind != "impl"
            ]
            for text in (texts if not is_bundle(path, texts[0].encode()) else ("", "", ""))
        )
        now, *before = (Counter(key for key, _ in side) for side in (merged, head, base))
        for key, one in dict(merged).items():
            if now[key] == 2 and all(side[key] == 1 for side in before):
                message = f"Both sides define `{one.qualified}`"
                code = texts[0].split("\n")[one.line - 1]
                found.append(
                    finding(
                        path, one.line, "duplicate-definition", message, symbol=one.name, code=code
                    )
                )
    return found
