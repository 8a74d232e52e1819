"""A place where code uses a name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skills.checks.references.expressions import Chain, constructed, receiver_of
from skills.checks.references.hierarchy import is_assigned
from skills.checks.references.imports import Import
from skills.checks.references.meanings import Meaning, Nothing
from skills.checks.references.resolver import Resolver
from skills.checks.references.source_file import Role, SourceFile
from skills.code.tree import Node

_SILENCED = re.compile(r"@ts-(expect-error|ignore)|type: ignore\[(call-arg|attr-defined).*\Z")
_EXPECTS_FAILURE = re.compile(
    r"\b(ImportError|ModuleNotFoundError|AttributeError|NameError|TypeError|hasattr|respond_to|"
    r"method_exists|function_exists|class_exists)\b|defined\?"
)


@dataclass(frozen=True)
class Mention:
    file: SourceFile
    node: Node
    name: str
    receiver: Chain | None = None
    """None for a bare name. Empty where what stands before it is no chain of names."""
    imported: Import | None = None
    is_key: bool = False

    def meaning(self, resolver: Resolver) -> Meaning:
        if self.imported:
            return resolver.linker.imported(self.file, self.imported, self.node)
        if self.receiver is None:
            return resolver.chain(self.file, (self.name,), self.node)
        if not self.receiver:
            return Nothing.FOREIGN if self.is_key else Nothing.UNTYPED
        if self.is_key:
            made = resolver.chain(self.file, self.receiver, self.node)
            if not (isinstance(made, list) and resolver.types.takes_fields(made)):
                return Nothing.FOREIGN
            return resolver.walk(made, [self.name])
        return resolver.chain(self.file, (*self.receiver, self.name), self.node)

    def by_old_imports(self, before: Resolver, now: Meaning) -> Meaning:
        """What it meant, if the change took away its import and left the use."""
        if self.receiver is not None or self.imported or now is not Nothing.MISSING:
            return Nothing.MISSING
        return before.linker.in_file(before.codebase.version_of(self.file), self.name)

    def is_guarded(self) -> bool:
        """The code allows for the name's absence, or tests that the use fails."""
        start = self.node.range().start.index
        text = self.file.text
        above = text.rfind("\n", 0, max(text.rfind("\n", 0, start), 0)) + 1
        if _SILENCED.search(text, above, text.find("\n", start) % (len(text) + 1)):
            return True
        for outer in self.node.ancestors() if self.file.dialect.dynamic else ():
            kind = outer.kind()
            if kind == "try_statement":
                heads = re.findall(r"\bexcept\b.*", outer.text())
            elif kind.startswith(("if", "with_statement", "conditional")):
                heads = [outer.text().partition("\n")[0]]
                heads = heads * (kind == "with_statement" or self.name in heads[0])
            else:
                continue
            if any(map(_EXPECTS_FAILURE.search, heads)):
                return True
        return False


def mentions_in(file: SourceFile, name: str) -> Iterator[Mention]:
    """Also the uses of another name that an import gives it."""
    for node in file.mentions(name):
        role = file.role(node)
        if role is Role.IMPORT:
            yield from _in_import(file, node, name)
        elif role is Role.KEY:
            yield Mention(file, node, name, constructed(node), is_key=True)
        elif role is Role.USE:
            separator = file.separator(node)
            if separator is None:
                yield Mention(file, node, name)
            elif not is_assigned(file, node):
                yield Mention(file, node, name, receiver_of(file, separator))


def _in_import(file: SourceFile, node: Node, name: str) -> Iterator[Mention]:
    for one in file.imports_at(node):
        if name in one.steps:
            upto = one._replace(alias=name, steps=one.steps[: one.steps.index(name) + 1])
            yield Mention(file, node, name, imported=upto)
        elif one.alias == name and one.steps == ("default",):
            yield Mention(file, node, name, imported=one)
        if one.steps[-1:] == (name,) and one.alias != name:
            uses = (use for use in file.mentions(one.alias) if file.role(use) is Role.USE)
            yield from (Mention(file, use, one.alias) for use in uses if not file.separator(use))
