"""The members of a type: its own, and those that it inherits."""

import re
from collections.abc import Callable, Iterator
from posixpath import dirname

from skills.checks.references.codebase import Codebase
from skills.checks.references.expressions import Chain, type_chain
from skills.checks.references.meanings import Meaning, Nothing, Site, sites
from skills.checks.references.source_file import Role, SourceFile, start_of
from skills.code.definitions import Definition
from skills.code.tree import Node

_EMPTY_BASES = {"object", "Object", "Generic", "ABC", "Protocol", "Serializable", "Cloneable"}
_KEYWORDS = re.compile(r"\b(?:public|private|protected|virtual|by \w+)\b|\w+\s*=[^,]*")
_BRACKETS = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")
_PROMOTED = re.compile(r"\b(?:public|private|protected|readonly)\b")
_ASSIGNMENT = re.compile(r"\s*(?::[^=\n]+|,[\w., ]+|\|\||\?\?)?=(?![=>])|: \w")


_OTHER_SELVES = {
    "class_definition",
    "class_body",
    "object",
    "function_expression",
    "object_literal",
}
_REOPENS = {
    "go": r"[ *(]{}[)\[]",
    "rust": r"impl\b.*\b{}\b",
    "csharp": r"partial \w+ {}\b",
    "c": r"{}(<.*>)?::",
    "ruby": r"(class|module) [\w:]*\b{}\b",
}


class Hierarchy:
    def __init__(self, codebase: Codebase, as_type: Callable[[SourceFile, Chain, Node], Meaning]):
        self._codebase, self._as_type = codebase, as_type
        self._bases: dict[tuple[SourceFile, str], list[Meaning]] = {}
        self._members: dict[tuple[SourceFile, str, str], list[Site]] = {}

    def around(self, file: SourceFile, at: Node) -> list[Site]:
        """The types and modules that a place is in, innermost first."""
        found: list[Site] = []
        holders = list(file.around(at))
        for one in holders:
            if one.is_container and one.kind != "impl":
                found.append(Site(file, one.name_node, one))
            elif one.kind == "impl" or not any(outer.is_container for outer in holders):
                found += self._owner(file, one)
        return found

    def _owner(self, file: SourceFile, one: Definition) -> list[Site]:
        """The type of an `impl`, or of a method that is written outside of it."""
        name = one.name if one.kind == "impl" else one.parent.rpartition(".")[2]
        here = file.dialect.family == "script" or any(
            d.is_container and d.kind != "impl" for d in file.definitions.get(name, ())
        )
        candidates = [file] if here else self._codebase.declaring(name)
        found = [
            site for near in candidates for site in sites(near, near.definitions.get(name, []))
        ]
        types = [site for site in found if site.definition and site.definition.is_container]
        types.sort(key=lambda site: dirname(site.file.path) != dirname(file.path))
        return types[:1] or (found[:1] if file.dialect.family == "script" else [])

    def own(self, file: SourceFile, at: Node) -> list[Site]:
        """What `this` is. Nothing, inside an object or class that has no definition."""
        found = self.around(file, at)[:1]
        holder = next(file.around(at), None)
        for outer in at.ancestors():
            if holder is None or start_of(outer) <= start_of(holder.name_node):
                break
            if outer.kind() in _OTHER_SELVES:
                return []
        return found

    def member(self, types: list[Site], name: str) -> Meaning:
        verdict = Nothing.MISSING
        for holder in self._lineage(types):
            if isinstance(holder, Nothing):
                verdict = Nothing.INHERITED
            elif found := self._declared_in(holder, name):
                return found
            elif holder.definition and holder.file.conjures(holder.definition):
                verdict = Nothing.INHERITED
        return verdict

    def takes_fields(self, types: list[Site]) -> bool:
        """The names given when it is constructed are those of its fields."""
        file, _, one = types[0]
        if one is None or not one.is_container:
            return False
        if file.dialect.family != "python":
            return True
        plain = (
            one.node.text().startswith(("@dataclass", "@dataclasses."))
            or "NamedTuple" in one.signature
        )
        return plain and not isinstance(self.member(types, "__init__"), list)

    def parents(self, types: list[Site]) -> list[Site]:
        bases = (base for site in types for base in self._bases_of(site))
        return [site for base in bases if isinstance(base, list) for site in base]

    def descends(self, types: list[Site], name: str) -> bool:
        """One of them is, or inherits from, a type of this name."""
        lineage = self._lineage(types)
        return any(isinstance(one, Site) and one.name.text() == name for one in lineage)

    def _lineage(self, types: list[Site]) -> Iterator[Site | Nothing]:
        queue, seen = [site for site in types if site.is_type], set()
        for site in queue:
            if (key := (site.file.path, start_of(site.name))) not in seen:
                seen.add(key)
                yield site
                for base in self._bases_of(site):
                    if isinstance(base, list):
                        queue += base
                    else:
                        yield Nothing.FOREIGN

    def _bases_of(self, site: Site) -> list[Meaning]:
        file, _, one = site
        assert one
        key = (file, one.qualified)
        if key not in self._bases:
            self._bases[key] = []  # resolving a base looks at the type's own members
            chains = (type_chain(written) for written in written_bases(file, one))
            self._bases[key] = [
                self._as_type(file, steps, one.name_node)
                for steps in chains
                if not steps or steps[-1] not in _EMPTY_BASES
            ]
        return self._bases[key]

    def _declared_in(self, holder: Site, name: str) -> list[Site]:
        file, _, one = holder
        assert one
        key = (file, one.qualified, name)
        if key not in self._members:
            own = self._codebase.version_of(file)
            found = _written_in(own, one.qualified, name) or _assigned_in(own, one, name)
            if not found and file.dialect.scattered:
                found = self._elsewhere(own, one, name)
            self._members[key] = found
        return self._members[key]

    def _elsewhere(self, home: SourceFile, one: Definition, name: str) -> list[Site]:
        codebase, family = self._codebase, home.dialect.family
        if family == "go":
            paths = codebase.folders.get(dirname(home.path), [])
        else:
            paths = codebase.holding(name)
        opens = re.compile(_REOPENS[family].format(re.escape(one.name)))
        texts = ((path, codebase.texts[path]) for path in paths if path != home.path)
        files = [codebase.file(path) for path, text in texts if name in text and opens.search(text)]
        return [
            site
            for file in files
            for site in _written_in(file, one.qualified, name) or _assigned_in(file, one, name)
        ]


def written_bases(file: SourceFile, one: Definition) -> list[str]:
    dialect, head = file.dialect, one.signature.partition(one.name)[2]
    for _ in range(3):
        head = _BRACKETS.sub("", head) if dialect.family != "ruby" else head
        head = re.sub(r"\([^()]*\)", "", head) if dialect.family != "python" else head
    lists = re.findall(dialect.bases, head) if dialect.bases else []
    if dialect.mixins:
        lists += re.findall(dialect.mixins, one.node.text())
    if dialect.family == "script" and not one.is_container:  # a constructor function
        lists += re.findall(rf"(?:inherits|setPrototypeOf)\({one.name}\b[\w.]*, (\w+)", file.text)
        lists += ["?"] * bool(re.search(rf"{one.name}\.prototype(,| =)", file.text))
    if dialect.family == "rust":
        lists += re.findall(rf"impl(?:<.*?>)? ([\w:]+)(?:<.*>)? for {one.name}\b", file.text)
    names = (_KEYWORDS.sub("", name).strip() for names in lists for name in re.split("[,+]", names))
    return [name for name in names if name]


def _written_in(file: SourceFile, parent: str, name: str) -> list[Site]:
    if name not in file.text:
        return []
    found = sites(file, [one for one in file.definitions.get(name, ()) if one.parent == parent])
    return [s for s in found if s.definition and not _constructs(s.definition, parent)]


def _constructs(one: Definition, parent: str) -> bool:
    return one.kind == "constructor" or (
        one.kind == "method" and one.name == parent.rpartition(".")[2]
    )


def _assigned_in(file: SourceFile, holder: Definition, name: str) -> list[Site]:
    """Members without a definition: `self.a = 1`, `attr_reader :a`, a record's parameter."""
    spans = [
        one.node.range()
        for one in file.definitions.get(holder.name, ())
        if name in file.text and one.qualified == holder.qualified
    ]
    if file.dialect.family == "ruby":
        macro = re.compile(
            rf"(?m)^\s*(?:attr|alias|def_|delegate|has_|belongs_to|scope|let|field)"
            rf".*(?:,\n.*)*:{re.escape(name)}(?![\w?!])"
        )
        made = any(macro.search(file.text, span.start.index, span.end.index) for span in spans)
        return [Site(file, file.root)] * made
    loose = file.loose(name)
    return [
        Site(file, node)
        for node in file.mentions(name)
        if any(span.start.index <= start_of(node) < span.end.index for span in spans)
        and (node in loose or _is_promoted(file, node) or is_assigned(file, node, on_self=True))
    ]


def _is_promoted(file: SourceFile, node: Node) -> bool:
    """A constructor's parameter that is a field as well, or a struct embedded in Go."""
    before = file.text[max(start_of(node) - 60, 0) : start_of(node)]
    if file.dialect.family == "go":
        return bool(re.search(r"\n\s*\*?(\w+\.)?$", before))
    promoted = _PROMOTED.search(re.split(r"[,(\n]", before)[-1])
    return bool(promoted) and file.dialect.dynamic and file.role(node) is Role.BINDING


def is_assigned(file: SourceFile, node: Node, *, on_self: bool = False) -> bool:
    """`a.name = ...`, in a language where that creates the member."""
    if not file.dialect.dynamic or not _ASSIGNMENT.match(file.text, node.range().end.index):
        return False
    separator = file.separator(node)
    receiver = separator.prev() if separator else None
    return bool(receiver and (not on_self or receiver.text().lstrip("$") in file.dialect.selves))
