"""The definitions of a text: its functions, types and constants, and the members of its types."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from skills.code.languages import Form, Language
from skills.code.tree import Node, children, follow, parse

_NAME = re.compile(r"[#~$]?[\w$]+[?!=]?|operator\b.*|[-+*/%<=>\[\]!&|^~@]+|`.+`")
_DECORATIONS = re.compile(r"(?<!operator)(<.*>|\[.*\])|^[*&]\s*(mut )?", re.DOTALL)
_SECTIONS = {"private": False, "protected": True, "public": True}
_MODULE_OBJECT = re.compile(r"^(module\.)?exports$|^module$|\.prototype$")

_ANNOTATIONS = re.compile(
    r"""\s*(?: (?:@(?!interface\b)[\w.:]+ (?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?
             | \#?\[(?:[^\[\]]|\[[^\[\]]*\])*\] | //.*\n | \#[ ].*\n ) \s* )*""",
    re.VERBOSE,
)
_COMMENT = re.compile(r"(?<=\s)(?://|#) [^\n\"']*\n|/\*[\s\S]*?\*/")
_BODIES = ("function_body", "class_body", "enum_class_body", "accessor_list", "macro_rule")
_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")


@dataclass(slots=True)
class Definition:
    name: str
    kind: str
    """function, method, constructor, class, struct, interface, enum, type, constant, field, ..."""
    parent: str
    """The dotted name of the type or module that holds it. Empty at the top of a file."""
    start: int
    """Its first line, from 1, decorators included."""
    end: int
    line: int
    """The line of its name."""
    signature: str
    """What precedes its body or value, on one line, without decorators."""
    public: bool
    is_container: bool
    """It can hold other definitions."""
    node: Node = field(repr=False, compare=False)
    name_node: Node = field(repr=False, compare=False)

    @property
    def qualified(self) -> str:
        return f"{self.parent}.{self.name}" if self.parent else self.name


class _Scope(NamedTuple):
    name: str = ""
    kind: str = ""
    public: bool = True
    open: bool = False


def definitions(text: str, language: Language) -> list[Definition]:
    """In order, a type before its members. What is local to a function is left out."""
    return definitions_in(parse(text, language), language)


def definitions_in(root: Node, language: Language) -> list[Definition]:
    if not language.forms:
        return []
    reader = _Reader(language, root)
    reader.visit(root, _Scope(), None)
    return reader.found


def enclosing(found: Iterable[Definition], line: int) -> Definition | None:
    """The innermost of these definitions that spans the line."""
    spanning = [one for one in found if one.start <= line <= one.end]
    return min(reversed(spanning), key=lambda one: one.end - one.start, default=None)


class _Reader:
    def __init__(self, language: Language, root: Node) -> None:
        self.language = language
        self.through = {"ERROR", *language.through.split()}
        self.wrappers = set(language.wrappers.split())
        lists = re.findall(language.export_list, root.text()) if language.export_list else []
        self.exported = set(re.findall(r"[\w$]+", " ".join(lists)))
        self.found: list[Definition] = []

    def visit(self, node: Node, scope: _Scope, wrapper: "Node | None") -> None:
        """Read the children of `node`. `wrapper` is where their definition starts, if earlier."""
        shown = not (self.language.sections == "access_specifier" and scope.kind == "class")
        for child in node.named_children():
            kind = child.kind()
            if form := self.language.forms.get(kind):
                inner = scope if shown else scope._replace(public=False)
                self.define(child, form, inner, wrapper or child)
            elif kind in self.through:
                self.visit(child, scope, None)
            elif kind in self.wrappers:
                self.visit(child, scope, wrapper or child)
            elif kind == self.language.sections:
                shown = _SECTIONS.get(child.text(), shown)

    def define(self, node: Node, form: Form, scope: _Scope, outer: Node) -> None:
        if form.needs and not node.field(form.needs):
            return
        if node.kind() == "assignment_expression" and node.text().startswith("module.exports ="):
            value = node.field("right")
            if value and value.kind() == "object":
                self.visit(value, scope._replace(open=True), None)
            return
        inner = scope = scope._replace(open=True) if form.open and not form.members else scope
        for target in follow(node, form.name):
            if found := self.describe(node, target, form, scope, outer):
                self.found.append(found)
                is_open = form.open or (form.kind == "impl" and bool(node.field("trait")))
                inner = _Scope(found.qualified, found.kind, found.public, is_open)
        held = node.field("type") if form.name == "declarator" else None
        if held and held.field("body"):  # typedef struct point {...} point_t;
            self.visit(*((node, scope) if held.field("name") else (held, inner)), None)
        elif form.members and not held:
            self.visit(node, inner, None)

    def describe(
        self, node: Node, target: Node, form: Form, scope: _Scope, outer: Node
    ) -> Definition | None:
        name_node, is_function = unwrap(target)
        *owners, name = _plain(name_node.text()).split("::")
        is_function = is_function or is_function_value(node)
        if not _NAME.fullmatch(name) or (form.kind == "entry" and not is_function):
            return None
        if form.owner:
            written = (_plain(owner.text()) for owner in follow(node, form.owner))
            owners = [_MODULE_OBJECT.sub("", owner) for owner in written]
        parent = ".".join(filter(None, (scope.name, *owners))) if form.kind != "macro" else ""
        kind = "function" if is_function and form.kind != "type" else form.kind
        if kind == "function" and parent and scope.kind != "module":
            kind = "method"
        span = outer.range()
        public = scope.public and self.is_public(name, owners, before_name(outer, name_node), scope)
        return Definition(
            name,
            kind,
            parent,
            start=span.start.line + 1,
            end=span.end.line + (span.end.column > 0),
            line=name_node.range().start.line + 1,
            signature=signature(node, outer, is_function=kind in ("function", "method")),
            public=public,
            is_container=form.members,
            node=outer,
            name_node=name_node,
        )

    def is_public(self, name: str, owners: list[str], lead: str, scope: _Scope) -> bool:
        language = self.language
        if language.hidden_name and any(re.match(language.hidden_name, n) for n in (name, *owners)):
            return False
        if language.hidden and (word := re.search(language.hidden, lead)):
            return word[0] == "static" and bool(scope.name)  # in a class it hides nothing
        if scope.open or (not scope.name and (owners[0] if owners else name) in self.exported):
            return True
        return bool(re.search(language.exposed, lead))


def _plain(name: str) -> str:
    """A name without the pointer marks and type arguments around it."""
    return name if name.isidentifier() else _DECORATIONS.sub("", name) or name


def unwrap(target: Node) -> tuple[Node, bool]:
    """The name inside a C declarator such as `*f(int)`, and whether it names a function."""
    is_function = False
    while (kind := target.kind()).endswith("_declarator"):
        is_function = kind == "function_declarator" or (is_function and "pointer" not in kind)
        inner = target.field("declarator") or next(iter(target.named_children()), None)
        if inner is None:
            break
        target = inner
    return target, is_function


def _value(node: Node) -> "Node | None":
    return node.field("value") or node.field("right")


def is_function_value(node: Node) -> bool:
    """`const f = () => {}`, or `Type.prototype.f = g`."""
    value = _value(node)
    if value is None:
        return False
    on_prototype = value.kind() == "identifier" and ".prototype." in node.text()
    return on_prototype or value.kind() in _FUNCTION_VALUES


def before_name(outer: Node, name: Node) -> str:
    length = name.range().start.index - outer.range().start.index
    return _unannotated(outer.text()[:length]) if length else ""


def signature(node: Node, outer: Node, *, is_function: bool) -> str:
    """`outer` is `node` with whatever wraps it."""
    value = _value(node)
    body = (value.field("body") or value if value and is_function else value) or node.field("body")
    body = body or next(iter(children(node, *_BODIES)), None)
    start, text = outer.range().start.index, outer.text()
    if body:
        while (before := body.prev()) and before.kind() == "comment":
            body = before
        text = text[: body.range().start.index - start]
    text = _unannotated(text)
    if node.kind() == "variable_declarator" and (first := _first_sibling(node)) != node:
        lead, own = (one.range().start.index - start for one in (first, node))  # let a = 1, b = 2
        text = text[:lead] + text[own:]
    elif not body and not is_function:
        text = re.split(r"[{=]", text, maxsplit=1)[0]
    elif not body:
        text = re.sub(r"[;\s]end$", "", text)
    return " ".join(_COMMENT.sub("", text).split()).removesuffix(" =>").rstrip(":;={ ")


def _first_sibling(node: Node) -> Node:
    parent = node.parent()
    return children(parent, node.kind())[0] if parent else node


def _unannotated(text: str) -> str:
    found = _ANNOTATIONS.match(text)
    return text[found.end() :] if found else text
