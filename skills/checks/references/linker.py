"""What a name means at the top of a file: its definitions, its imports, and theirs in turn."""

import re
from collections.abc import Callable, Iterable, Iterator
from posixpath import dirname

from skills.checks.references.codebase import Codebase
from skills.checks.references.imports import STAR, Import, script_export
from skills.checks.references.meanings import Meaning, Module, Namespace, Nothing, Site, sites
from skills.checks.references.modules import Modules
from skills.checks.references.namespaces import visible_from
from skills.checks.references.source_file import SourceFile
from skills.code.tree import Node

_MOST_IMPORTS_DEEP = 24
_WHOLE_EXPORT = re.compile(r"(?m)^(?:module\.exports|export) = (?:\w+ = )?(\w+);?$")


class Linker:
    def __init__(
        self,
        codebase: Codebase,
        modules: Modules,
        walk: Callable[[Meaning, Iterable[str]], Meaning],
    ) -> None:
        """`walk` follows the names of members, starting from a meaning."""
        self._codebase, self._modules, self._walk = codebase, modules, walk
        self._under_way: set[tuple[SourceFile, Import]] = set()
        self._exports: dict[tuple[str, str], Meaning] = {}
        self._unsure: set[tuple[str, str]] = set()

    def in_file(self, file: SourceFile, name: str) -> Meaning:
        """`file` may be of the other tree: its imports count, but this tree's definitions."""
        dialect = file.dialect
        named = [(one, at) for one, at in file.imports if one.alias == name and not _passes(at)]
        is_own = self._codebase.version_of(file) is file
        if dialect.modules and (is_own or not named) and (found := self._in_module(file, name)):
            return found
        if named:
            return _best(self.imported(file, one, at) for one, at in named)
        if not dialect.modules and (found := visible_from(self._codebase, file, name)):
            return found
        starred = self._from_stars(file, name, exported=False)
        return Nothing.FOREIGN if name in dialect.builtins else starred

    def _in_module(self, file: SourceFile, name: str) -> list[Site]:
        own = self._codebase.version_of(file)
        is_package = file.dialect.family == "go"
        near = self._modules.files(self._modules.of(own.path), name) if is_package else []
        found = next(filter(None, (_top_level(holder, name) for holder in (own, *near))), [])
        return found or [site for site in _top_level(file, name) if site.is_type]

    def _from_stars(self, file: SourceFile, name: str, *, exported: bool) -> Meaning:
        verdict = Nothing.MISSING
        for one, at in file.imports:
            if one.alias == STAR and (exported or not _passes(at)):
                found = self._walk(self.imported(file, one, at), [name])
                if isinstance(found, list | Module):
                    return found
                if file.dialect.modules and found in (Nothing.FOREIGN, Nothing.LOST):
                    verdict = Nothing.INHERITED
        return verdict

    def imported(self, file: SourceFile, one: Import, at: Node) -> Meaning:
        key = (file, one)
        if key in self._under_way or len(self._under_way) > _MOST_IMPORTS_DEEP:
            return Nothing.MISSING
        self._under_way.add(key)
        found = self._walk(self._origin(file, one.module, at), one.steps)
        self._under_way.remove(key)
        if not self._under_way:
            while self._unsure:
                del self._exports[self._unsure.pop()]
        return Nothing.LOST if isinstance(found, Namespace) and one.alias != STAR else found

    def _origin(self, file: SourceFile, spec: str, at: Node) -> Meaning:
        if not file.dialect.modules:
            return Namespace("")
        if file.dialect.family == "rust":
            if spec in ("self", "super"):
                return self.relative(file, spec, at)
            if isinstance(near := self.in_file(file, spec), list | Module):
                return near
        return self.located(file, spec)

    def located(self, file: SourceFile, spec: str) -> Meaning:
        module = self._modules.locate(file.path, spec)
        return Nothing.LOST if module is None else Module(module)

    def relative(self, file: SourceFile, word: str, at: Node) -> Meaning:
        """Rust's `self::` and `super::`, which count the modules written inside a file too."""
        inline = sites(file, [one for one in file.around(at) if one.kind == "module"])
        outer = inline[1:] if word == "super" else inline
        return outer[:1] or self.located(file, "self" if inline else word)

    def export(self, module: str, name: str) -> Meaning:
        key = (module, name)
        if key not in self._exports:
            self._exports[key] = Nothing.MISSING  # modules may import each other
            self._exports[key] = self._export(module, name)
            if self._under_way and self._exports[key] is Nothing.MISSING:
                self._unsure.add(key)  # perhaps only because such a circle was cut short
        return self._exports[key]

    def _export(self, module: str, name: str) -> Meaning:
        if name == "super":
            return Module(dirname(module))
        holding = self._modules.files(module, name)
        if found := [site for file in holding for site in _top_level(file, name)]:
            return found
        if self._modules.family == "go":
            return Nothing.MISSING
        named = [(f, one, at) for f in holding for one, at in f.imports if one.alias == name]
        passed = _best(self.imported(*entry) for entry in named)
        if (child := self._modules.child(module, name)) and not isinstance(passed, list):
            return Module(child)
        if passed is not Nothing.MISSING:  # if that import is broken, it is the one to report
            return Nothing.FOREIGN if passed is Nothing.LOST else passed
        return _best(way for f in self._modules.files(module) for way in self._unlisted(f, name))

    def _unlisted(self, file: SourceFile, name: str) -> Iterator[Meaning]:
        """What a module may offer without defining or importing it under this name."""
        if file.dialect.family == "script":
            if meant := script_export(file.text, name):
                yield self.in_file(file, meant) if meant != name else Nothing.FOREIGN
            elif whole := _WHOLE_EXPORT.search(file.text):
                yield self._walk(self.in_file(file, whole[1]), [name])
        starred = self._from_stars(file, name, exported=True)
        yield starred if starred is not Nothing.INHERITED else Nothing.FOREIGN
        if file.conjures_exports:
            yield Nothing.FOREIGN


def _best(meanings: Iterable[Meaning]) -> Meaning:
    """Of several ways in which a name may be bound, the one that gives it most meaning."""
    found = list(meanings)
    real = (one for one in found if not isinstance(one, Nothing))
    vague = (one for one in found if one is not Nothing.MISSING)
    return next(real, None) or next(vague, Nothing.MISSING)


def _passes(statement: Node) -> bool:
    """`export {a} from "b"` binds nothing in its own file."""
    return statement.kind() == "export_statement"


def _top_level(file: SourceFile, name: str) -> list[Site]:
    if name not in file.text:
        return []
    if file.dialect.family == "script" and any(one.alias == name for one, _ in file.imports):
        return []  # const a = require("a")
    found = sites(file, [one for one in file.definitions.get(name, ()) if not one.parent])
    if found or not file.dialect.dynamic:
        return found
    return [Site(file, node) for node in file.loose(name) if not any(file.around(node))]
