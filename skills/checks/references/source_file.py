"""One parsed file: its definitions, its imports, and the part that each name plays in it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache, cached_property
from typing import TYPE_CHECKING

from skills.checks.references.dialects import dialect_of
from skills.checks.references.imports import Import
from skills.code.definitions import Definition, definitions_in
from skills.code.languages import language_of
from skills.code.tree import Node, parse

if TYPE_CHECKING:
    from ast_grep_py import Rule

_NAMESPACE = re.compile(r"^(?:<\?php\s+|\s*)(?:package|namespace)\s+([\w.\\:]+)", re.MULTILINE)
_SEE_THROUGH = ("expression_list", "literal_element", "variable_name")
_IMPORT_WORD = re.compile(r"""(import|export)\b[^;'"=(]*from\s*['"]|[^=;]*=\s*(require|await)\b""")


class Role(Enum):
    USE = auto()
    BINDING = auto()
    KEY = auto()
    LABEL = auto()
    IMPORT = auto()


class SourceFile:
    def __init__(self, path: str, text: str) -> None:
        language, dialect = language_of(path), dialect_of(path)
        assert language and dialect
        self.path, self.text, self.language, self.dialect = path, text, language, dialect
        self._bindings: dict[str, list[tuple[Node, Node | None]]] = {}

    @cached_property
    def root(self) -> Node:
        return parse(self.text, self.language)

    @cached_property
    def definitions(self) -> dict[str, list[Definition]]:
        named = defaultdict(list)
        for one in self._definitions:
            named[one.name].append(one)
        return dict(named)

    @cached_property
    def _definitions(self) -> list[Definition]:
        return definitions_in(self.root, self.language)

    @cached_property
    def _defining(self) -> dict[int, Definition]:
        return {start_of(one.name_node): one for one in self._definitions}

    @cached_property
    def _holders(self) -> list[tuple[int, int, Definition]]:
        return [
            (start_of(one.node), one.node.range().end.index, one)
            for one in reversed(self._definitions)
            if one.is_container or one.kind == "method"
        ]

    @cached_property
    def namespaces(self) -> list[str]:
        return [re.sub(r"\\|::", ".", name) for name in _NAMESPACE.findall(self.text)]

    @cached_property
    def imports(self) -> list[tuple[Import, Node]]:
        kinds = self.dialect.import_kinds
        nodes = self.root.find_all(any=[{"kind": k} for k in kinds]) if kinds else []
        if self.dialect.family == "script":  # its kinds also match any declaration
            nodes = [node for node in nodes if _IMPORT_WORD.match(node.text())]
        return [(found, node) for node in nodes for found in self.dialect.read_import(node.text())]

    @cached_property
    def _names(self) -> dict[str, list[Node]]:
        named = defaultdict(list)
        for node in self.root.find_all(any=_kinds(self)):
            named[node.text()].append(node)
        return named

    @cached_property
    def conjures_exports(self) -> bool:
        sign = self.dialect.conjures_exports
        return bool(sign and re.search(sign, self.text))

    def conjures(self, holder: Definition) -> bool:
        """The type may have members that are not written out."""
        return bool(self.dialect.conjures and re.search(self.dialect.conjures, holder.node.text()))

    def mentions(self, name: str) -> list[Node]:
        """Identifiers only: never a comment or a string."""
        return self._names.get(name, []) if name in self.text else []

    def defines(self, node: Node) -> bool:
        return start_of(node) in self._defining

    def around(self, node: Node) -> Iterator[Definition]:
        """The types and methods that hold a node, innermost first."""
        at = start_of(node)
        return (one for start, end, one in self._holders if start <= at < end)

    @cached_property
    def _imports_by_line(self) -> dict[int, list[tuple[int, int, Import]]]:
        found = defaultdict(list)
        for one, statement in self.imports:
            start, end = statement.range().start, statement.range().end
            for line in range(start.line, end.line + 1):
                found[line].append((start.index, end.index, one))
        return found

    def imports_at(self, node: Node) -> list[Import]:
        at = node.range().start
        on_line = self._imports_by_line.get(at.line, ())
        return [one for start, end, one in on_line if start <= at.index < end]

    def role(self, node: Node) -> Role:
        if self.imports_at(node):
            return Role.IMPORT
        if self.defines(node):
            return Role.USE if self._defining[start_of(node)].kind == "impl" else Role.BINDING
        dialect = self.dialect
        if _is_at(node, dialect.binds):
            return Role.BINDING
        if _is_at(node, dialect.keys):
            return Role.KEY
        parent = node.parent()
        labelled = _is_at(node, dialect.labels) or (parent and parent.kind() in dialect.labels)
        return Role.LABEL if labelled else Role.USE

    def separator(self, node: Node) -> "Node | None":
        """The `.` or `::` before a member's name."""
        before = previous(node)
        found = before and before.is_leaf() and before.text() in self.dialect.separators
        return before if found else None

    def local(self, name: str, at: Node) -> "Node | None":
        """The binding in a function around `at` that the name refers to."""
        position = start_of(at)
        visible = [
            node
            for node, scope in self._bound(name)
            if scope and start_of(scope) <= position < scope.range().end.index
        ]
        earlier = [node for node in visible if start_of(node) <= position]
        hoisted = visible if self.dialect.dynamic else []
        return earlier[-1] if earlier else next(iter(hoisted), None)

    def loose(self, name: str) -> list[Node]:
        """Bindings outside of any function that are no definitions, such as `a, b = pair`."""
        return [node for node, scope in self._bound(name) if scope is None]

    def _bound(self, name: str) -> list[tuple[Node, "Node | None"]]:
        if name not in self._bindings:
            self._bindings[name] = [
                (node, self._scope(node))
                for node in self.mentions(name)
                if _is_at(node, self.dialect.binds)
                and not (self.defines(node) or self.imports_at(node))
            ]
        return self._bindings[name]

    def _scope(self, binding: Node) -> "Node | None":
        for depth, outer in enumerate(binding.ancestors()):
            kind = outer.kind()
            names_it = depth == 0 and kind.endswith(("_definition", "_declaration", "_item"))
            if kind in self.dialect.scopes and not names_it:
                return outer
        return None


def _kinds(file: SourceFile) -> list["Rule"]:
    absent = {"javascript": "type_identifier", "c": "namespace_identifier"}
    return [{"kind": k} for k in file.dialect.names if k != absent.get(file.language.name)]


def start_of(node: Node) -> int:
    return node.range().start.index


def previous(node: Node) -> "Node | None":
    """What ends just before a node, comments aside."""
    current: Node | None = node
    while current:
        before = current.prev()
        while before and before.kind().endswith("comment"):
            before = before.prev()
        if before:
            return before
        current = current.parent()
    return None


def _is_at(node: Node, places: frozenset[str]) -> bool:
    """Besides a field, a place may name the token after the node, or `!` for "not the first"."""
    parent = node.parent()
    while parent and parent.kind() in _SEE_THROUGH:
        node, parent = parent, parent.parent()
    if parent is None:
        return False
    kind = parent.kind()
    initialises = kind == "assignment_expression" and not node.prev()  # new Point { X = 1 }
    if initialises and (outer := parent.parent()) and f"{outer.kind()}.=" in places:
        return True
    if kind in places:
        return node not in (parent.field("type"), parent.field("value"))
    return any(_fills(node, parent, part) for part in _parts(places).get(kind, ()))


def _fills(node: Node, parent: Node, part: str) -> bool:
    if part == "!":
        return node.prev() is not None
    if not part.isidentifier():
        after = node.next() or parent.next()
        return after is not None and after.text() == part
    return node in parent.field_children(part)


@cache
def _parts(places: frozenset[str]) -> dict[str, list[str]]:
    parts = defaultdict(list)
    for kind, _, part in (place.partition(".") for place in places):
        if part:
            parts[kind].append(part)
    return parts
