"""What a name can turn out to mean."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from skills.checks.references.source_file import SourceFile
from skills.code.definitions import Definition
from skills.code.tree import Node


class Site(NamedTuple):
    """A place where a name is bound. A local variable has no `definition`."""

    file: SourceFile
    name: Node
    definition: Definition | None = None

    @property
    def is_type(self) -> bool:
        """A type or module, or in JavaScript a function with a prototype."""
        one = self.definition
        if one is None or one.is_container:
            return one is not None
        return self.file.dialect.family == "script" and f"{one.name}.prototype" in self.file.text


def sites(file: SourceFile, found: list[Definition]) -> list[Site]:
    return [Site(file, one.name_node, one) for one in found if one.kind != "impl"]


@dataclass(frozen=True)
class Module:
    path: str


@dataclass(frozen=True)
class Namespace:
    """Dotted names that have led to no definition so far."""

    name: str


class Nothing(Enum):
    MISSING = auto()
    """Every place where it could be defined is known, and none has it."""
    LOST = auto()
    """It is imported from a module that is not in this tree."""
    INHERITED = auto()
    """Its type does not define it, but has a base from outside that might."""
    FOREIGN = auto()
    """It belongs to the language or to a dependency."""
    UNTYPED = auto()
    """It is a member of something whose type cannot be told."""


Meaning = list[Site] | Module | Namespace | Nothing
