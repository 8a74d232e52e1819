"""Expressions and types as chains of names: `new a.B(x).c()` is a, B, c."""

import re

from skills.checks.references.source_file import SourceFile, previous, start_of
from skills.code.tree import Node, children

Chain = tuple[str, ...]

_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|//.*|(?<=\s)\# .*""")
_GROUP = re.compile(r"\([^(){}]*\)|\{[^(){}]*\}|(?:::)?<[\w\s,.:&*?'\[\]|]*>")
_PREFIX = re.compile(r"^(?:[\s&*\\:]|(?:new|await|mut|const|struct|final|dyn|impl|try)\s|'\w+\s)+")
_NAME = r"[$@#]?[^\W\d][\w$]*[?!]*"
_SEPARATOR = r"\s*(?:[?&]?\.|\??->|::|\\)\s*"
_CHAIN = re.compile(rf"{_NAME}(?:{_SEPARATOR}{_NAME})*")
_TAIL = re.compile(rf"(?<![\w.)\]]){_CHAIN.pattern}$")
_WRAPPER = re.compile(
    r"(?:[\w:.]+[:.])?(?:Optional|Option|Result|Box|Rc|Arc|Promise|Task|Final|ClassVar|[Tt]ype|"
    r"Readonly|unique_ptr|shared_ptr)\s*[<\[]([^,]*?)(?:,.*)?[>\]]$"
)
_NULLABLE = re.compile(r"\|\s*(?:None|null|undefined)\b|^\?|[\"']|[\s*&?]+$")
_UNWRAPPING = ("unwrap", "expect", "clone", "as_ref", "as_mut")
_TYPE_FIELDS = ("return_type", "result", "returns", "type")
_PARTS_OF_DECLARATIONS = ("expression_list", "variable_name", "variable_declaration", "element")


def chain_of(text: str) -> Chain:
    """Empty for anything but names, calls and constructions."""
    if not text.isidentifier():
        text = _STRING.sub("", text).strip()
        if wrapped := re.fullmatch(r"\((new .*)\)", text, re.DOTALL):
            text = wrapped[1]
        for _ in range(8):
            text, found = _GROUP.subn("", text)
            if not found:
                break
        text = _PREFIX.sub("", text).strip()
    if not _CHAIN.fullmatch(text):
        return ()
    steps = (step.strip("$?!") or step for step in re.split(_SEPARATOR, text))
    return tuple(step for step in steps if step not in _UNWRAPPING)


def type_chain(text: str) -> Chain:
    """The type whose members a value of this written type has."""
    text = text.lstrip(": ")
    if text.startswith("("):  # of several results, the first
        text = text[1:].rstrip(")").partition(",")[0].rpartition(" ")[2]
    for _ in range(4):
        text = _NULLABLE.sub("", _PREFIX.sub("", text)).strip()
        if not (wrapped := _WRAPPER.match(text)):
            break
        text = wrapped[1]
    return chain_of(re.sub(r"(?<=\w)\[.+\]$", "", text))


def receiver_of(file: SourceFile, separator: Node) -> Chain:
    """What stands before a member's separator."""
    before = previous(separator)
    if before is None:
        return ()
    holder = before.parent() or before
    if holder.kind() in ("token_tree", "ERROR"):  # a flat run of tokens
        at = start_of(separator)
        tail = _TAIL.search(file.text[max(at - 200, 0) : at].rstrip())
        return chain_of(tail[0]) if tail else ()
    start = start_of(holder)
    while (outer := file.separator(holder)) and (earlier := previous(outer)):  # a::(b::c)
        holder = earlier.parent() or earlier
        start = start_of(holder)
    return chain_of(file.text[start : start_of(separator)])


def constructed(key: Node) -> Chain:
    """The type or function that a field name such as the `a` of `Point{a: 1}` is given to."""
    for outer in key.ancestors()[1:5]:
        kind = outer.kind()
        if kind.endswith(("call", "call_expression", "composite_literal", "_expression")) and (
            kind not in ("assignment_expression", "initializer_expression")
        ):
            named = outer.field("type") or outer.field("name") or outer.child(0)
            return chain_of(named.text()) if named else ()
    return ()


def declared(name: Node) -> tuple[Chain, bool, Node]:
    """The type that a declaration gives a name, else its value; whether it is generic; where."""
    value, inner, outer = None, name, name.parent()
    while outer:
        written = next(filter(None, map(outer.field, _TYPE_FIELDS)), None)
        written = written or next(iter(children(outer, "user_type", "nullable_type")[-1:]), None)
        if written and written != inner and written.text() not in ("var", "auto"):
            return type_chain(written.text()), bool(re.search(r"[<\[]", written.text())), written
        value = value or _assigned(outer, inner)
        part = outer.kind().endswith(("declarator", *_PARTS_OF_DECLARATIONS))
        member = inner == name and name.prev() and not name.next() and not value
        if not (part or (member and outer.kind().endswith(("attribute", "expression")))):
            break
        if outer.kind() == "expression_list" and inner.prev():
            break
        inner, outer = outer, outer.parent()
    return (chain_of(value.text()), False, value) if value else ((), False, name)


def _assigned(declaration: Node, target: Node) -> "Node | None":
    if declaration.kind() == "as_pattern_target" and (pattern := declaration.parent()):
        return pattern.child(0)
    sign = next((after for after in target.next_all() if after.text() in ("=", ":=")), None)
    return sign.next() if sign else None
