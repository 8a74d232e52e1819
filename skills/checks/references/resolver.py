"""What a chain of names means at a place in a file, by the definitions of one tree."""

from collections.abc import Iterable

from skills.checks.references.codebase import Codebase
from skills.checks.references.expressions import Chain, declared
from skills.checks.references.hierarchy import Hierarchy
from skills.checks.references.linker import Linker
from skills.checks.references.meanings import Meaning, Module, Namespace, Nothing, Site
from skills.checks.references.modules import Modules
from skills.checks.references.namespaces import in_namespace
from skills.checks.references.source_file import SourceFile, start_of
from skills.code.tree import Node

_MOST_INFERENCES_DEEP = 30
_LIBRARY_ROOTS = ("java", "javax", "org", "com", "kotlin", "android")
_PARENT_WORDS = ("super", "base", "parent")
_ANYTHING = ("any", "object", "mixed", "self", "mock", "magicmock")


class Resolver:
    def __init__(self, codebase: Codebase, family: str) -> None:
        self.codebase = codebase
        self._modules = Modules(codebase, family)
        self.linker = Linker(codebase, self._modules, self.walk)
        self.types = Hierarchy(codebase, self._as_type)
        self._inferred: dict[tuple[SourceFile, int], Meaning] = {}
        self._depth = 0

    def chain(self, file: SourceFile, steps: Chain, at: Node) -> Meaning:
        if not steps:
            return Nothing.UNTYPED
        first, *rest = steps
        meaning = self._qualifier(file, first, at) if rest else self._name(file, first, at, False)
        found = self.walk(meaning, rest)
        if isinstance(found, Namespace):
            is_value = not first[0].isupper() and first not in _LIBRARY_ROOTS
            return (
                Nothing.UNTYPED if is_value and not _starts_path(file, first, at) else Nothing.LOST
            )
        return found

    def _qualifier(self, file: SourceFile, name: str, at: Node) -> Meaning:
        """A name before a separator."""
        family = file.dialect.family
        is_path = family == "rust" and _starts_path(file, name, at)
        if is_path and name in ("self", "super"):
            return self.linker.relative(file, name, at)
        if name in _PARENT_WORDS and family not in ("rust", "go"):
            parents = self.types.parents(self.types.around(file, at)[:1])
            if name == "super" or (parents and family in ("csharp", "php")):
                return parents or Nothing.FOREIGN
        found = self._name(file, name, at, True)
        if found not in (Nothing.MISSING, Nothing.INHERITED):
            return found
        if not file.dialect.modules:
            return Namespace(name)
        if is_path:
            return self.linker.located(file, name)
        imported = any(one.alias == name for one, _ in file.imports)
        return Nothing.LOST if imported or name[0].isupper() else Nothing.UNTYPED

    def _name(self, file: SourceFile, name: str, at: Node, qualifies: bool) -> Meaning:
        """A name with nothing before it."""
        if name in file.dialect.selves:
            return self.types.own(file, at) or Nothing.UNTYPED
        binding = file.local(name, at)
        if binding and (qualifies or _can_mean(file, binding, at)):
            return [Site(file, binding)]
        verdict = Nothing.MISSING
        for holder in self.types.around(file, at):
            if _sees_members(holder, file, at):
                found = self.types.member([holder], name)
                if isinstance(found, list):
                    return found
                verdict = Nothing.INHERITED if found is Nothing.INHERITED else verdict
        found = self.linker.in_file(file, name)
        return verdict if found is Nothing.MISSING else found

    def walk(self, meaning: Meaning, members: Iterable[str]) -> Meaning:
        for name in members:
            match self._holder(meaning):
                case Module(path):
                    meaning = self.linker.export(path, name)
                case Namespace(prefix):
                    inside = in_namespace(self.codebase, prefix, name)
                    meaning = inside or Namespace(f"{prefix}.{name}".lstrip("."))
                case list(types):
                    meaning = self.types.member(types, name)
                case Nothing.FOREIGN | Nothing.LOST as outside:
                    meaning = outside
                case _:
                    meaning = Nothing.UNTYPED
        return meaning

    def _as_type(self, file: SourceFile, steps: Chain, at: Node) -> Meaning:
        return self._holder(self.chain(file, steps, at))

    def _holder(self, meaning: Meaning) -> Meaning:
        """Where the members of a thing are: in a type or module itself, else in its type."""
        if not isinstance(meaning, list):
            return meaning
        file, name, definition = meaning[0]
        if definition and definition.kind == "module" and definition.node.text().endswith(";"):
            child = self._modules.declared(file.path, definition.name)
            return Nothing.LOST if child is None else Module(child)
        if types := [site for site in meaning if site.is_type]:
            return types
        key = (file, start_of(name))
        if key not in self._inferred and self._depth < _MOST_INFERENCES_DEEP:
            self._inferred[key] = Nothing.UNTYPED  # x = x.next()
            self._depth += 1
            self._inferred[key] = self._type_of(meaning[0])
            self._depth -= 1
        return self._inferred.get(key, Nothing.UNTYPED)

    def _type_of(self, site: Site) -> Meaning:
        steps, generic, at = declared(site.name)
        if site.file.dialect.family == "ruby" and steps[-1:] == ("new",):
            steps = steps[:-1]
        found = self._as_type(site.file, steps, at)
        if not isinstance(found, Nothing) or found is Nothing.UNTYPED:
            return found
        if generic or len(".".join(steps)) < 3 or steps[-1].lower() in _ANYTHING:
            return Nothing.UNTYPED  # it may hold, or be, one of our own types
        if found is Nothing.LOST:
            return found
        return Nothing.FOREIGN if steps[-1][0].isupper() else Nothing.UNTYPED


def _sees_members(holder: Site, file: SourceFile, at: Node) -> bool:
    """Code at this place can name the holder's members without a receiver."""
    assert holder.definition
    if file.dialect.implicit_self or holder.definition.kind == "module":
        return True
    return file.dialect.family == "python" and next(file.around(at), None) is holder.definition


def _starts_path(file: SourceFile, word: str, at: Node) -> bool:
    """`self::a` is in this module, and `self.a` in this value."""
    return file.dialect.family != "jvm" and file.text.startswith(
        "::", file.text.rfind(word, 0, at.range().end.index) + len(word)
    )


def _can_mean(file: SourceFile, binding: Node, at: Node) -> bool:
    """In Java and PHP a variable hides no method or type of the same name."""
    if file.dialect.family == "php":
        return at.text().startswith("$")
    called, declares_method = (
        file.text.startswith("(", n.range().end.index) for n in (at, binding)
    )
    return file.language.name != "java" or not called or declares_method
