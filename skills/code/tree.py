"""Parsing, and small steps through a syntax tree."""

import re
from typing import TYPE_CHECKING, TypeAlias

from skills.code.languages import Language

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Node: TypeAlias = "SgNode"


def parse(text: str, language: Language) -> Node:
    from ast_grep_py import SgRoot

    valid = text if text.isascii() else text.encode(errors="replace").decode()
    if language.noise:
        valid = re.sub(language.noise, _blanked, valid)
    return SgRoot(valid.removeprefix("\ufeff"), language.name).root()


def _blanked(found: re.Match[str]) -> str:
    return found[0].replace(found[1], " " * len(found[1]), 1)


def line_of(node: Node) -> int:
    return node.range().start.line + 1


def follow(node: Node, way: str) -> list[Node]:
    """The nodes at the end of `way`: steps between slashes, each a field or a child's kind."""
    step, _, rest = way.partition("/")
    if not step:
        return [node]
    found = node.field_children(step) if node.field(step) else children(node, step)
    return [end for child in found for end in follow(child, rest)] if rest else found


def children(node: Node, *kinds: str) -> list[Node]:
    return [child for child in node.named_children() if child.kind() in kinds]
