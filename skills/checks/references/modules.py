"""From the module that an import names to its files. A module is a path without an extension."""

import re
import sys
from collections import defaultdict
from functools import cached_property
from posixpath import basename, commonpath, dirname, join, normpath

from skills.checks.references.codebase import Codebase
from skills.checks.references.source_file import SourceFile

MANIFESTS = ("go.mod", "Cargo.toml", "package.json")
"""The files that say under which name a folder is imported."""

_PACKAGE_NAME = re.compile(r"""^module\s+(\S+)|^name\s*=\s*"(.+?)"|"name"\s*:\s*"(.+?)\"""", re.M)
_EXTENSION = re.compile(r"(\.d)?\.(py[iw]?|[cm]?[jt]sx?|rs)$")
_ENTRIES = {"python": ("__init__",), "script": ("index",), "rust": ("mod", "lib", "main")}


class Modules:
    def __init__(self, codebase: Codebase, family: str) -> None:
        self._codebase, self.family = codebase, family

    def of(self, path: str) -> str:
        """The module that a file is, or is part of."""
        stem = _EXTENSION.sub("", path)
        entry = self.family == "go" or basename(stem) in _ENTRIES[self.family]
        return dirname(path) if entry else stem

    def files(self, module: str, name: str = "") -> list[SourceFile]:
        """Its files, or those of them whose text has `name`."""
        paths = self._paths.get(module, ())
        return [self._codebase.file(path) for path in paths if name in self._codebase.texts[path]]

    def child(self, module: str, name: str) -> str | None:
        found = join(module, name)
        return found if self.family in ("python", "rust") and found in self._paths else None

    def declared(self, path: str, name: str) -> str | None:
        """Rust's `mod name;`, which in a test or build script lies beside the file."""
        return self.child(self.of(path), name) or self.child(dirname(path), name)

    def locate(self, path: str, spec: str) -> str | None:
        """The module that `spec` means in the file at `path`. None if it is not in this tree."""
        finders = {"python": self._python, "script": self._script, "go": self._go}
        found = finders.get(self.family, self._rust)(path, spec)
        return found if found in self._paths else None

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in self._codebase.sources:
            paths.setdefault(self.of(path), []).append(path)
        if self.family == "python":  # a package needs no __init__.py
            for folder in self._codebase.folders:
                while folder:
                    paths.setdefault(folder, [])
                    folder = dirname(folder)
        return paths

    @cached_property
    def _by_last_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for module in self._paths:
            found[basename(module)].append(module)
        return found

    @cached_property
    def _packages(self) -> dict[str, str]:
        """Folders by the name that their manifest declares."""
        found: dict[str, str] = {}
        for path, text in self._codebase.texts.items():
            if basename(path) in MANIFESTS and (named := _PACKAGE_NAME.search(text)):
                found.setdefault(named[named.lastindex or 0], dirname(path))
        return found

    def _ending_in(self, tail: str) -> list[str]:
        return [m for m in self._by_last_name.get(basename(tail), ()) if _ends(m, tail)]

    def _in_package(self, spec: str) -> tuple[str, str] | None:
        """The folder of the package that `spec` begins with, and the rest of `spec`."""
        names = [name for name in self._packages if f"{spec}/".startswith(f"{name}/")]
        name = max(names, key=len, default=None)
        return None if name is None else (self._packages[name], spec[len(name) + 1 :])

    def _python(self, path: str, spec: str) -> str | None:
        tail = spec.lstrip(".").replace(".", "/")
        if dots := len(spec) - len(spec.lstrip(".")):
            return _normal(join(path, *[".."] * dots, tail))
        if spec.partition(".")[0] in sys.stdlib_module_names:
            return None
        found = []
        for module in self._ending_in(tail):
            root = module[: -len(tail)].rstrip("/")
            top = join(root, tail.partition("/")[0])
            near = f"{path}/".startswith(f"{root}/") or basename(root) in ("", "src", "lib")
            package = join(top, "__init__.py") in self._codebase.texts
            if join(root, "__init__.py") not in self._codebase.texts or not root:
                found += [module] * (near or package)
        return _nearest(path, found)

    def _script(self, path: str, spec: str) -> str | None:
        stem = _EXTENSION.sub("", spec).removesuffix("/index")
        if spec.startswith("."):
            return _normal(join(dirname(path), stem))
        if inside := self._in_package(stem):
            ways = (_normal(join(inside[0], folder, inside[1])) for folder in ("src", "", "lib"))
            return next((way for way in ways if way in self._paths), None)
        if alias := re.match(r"(?:[@~#$]/?(?<!@)|(?=src/))(.+)", stem):  # `@/a/b` for `src/a/b`
            return _nearest(path, self._ending_in(alias[1]))
        # `a/b` from a base folder, or `@a/b` by an alias; but `a` alone is a package.
        found = self._ending_in(stem.lstrip("@")) if "/" in stem else []
        return _nearest(path, [module for module in found if commonpath([path, module])])

    def _go(self, path: str, spec: str) -> str | None:
        if inside := self._in_package(spec):
            return _normal(join(*inside))
        if self._packages or "/" not in spec:
            return None
        ends = [m for m in self._by_last_name.get(basename(spec), ()) if _ends(spec, m)]
        return max(ends, key=len, default=None) if "." in spec.partition("/")[0] else None

    def _rust(self, path: str, spec: str) -> str | None:
        if spec in ("self", "super"):
            return self.of(path) if spec == "self" else dirname(self.of(path))
        if spec != "crate":
            folder = self._packages.get(spec, self._packages.get(spec.replace("_", "-")))
            if folder is not None:
                return join(folder, "src")
            return self.child(self._rust(path, "crate") or "", spec)  # as in the 2015 edition
        folder, texts = dirname(path), self._codebase.texts
        while not any(join(folder, root) in texts for root in ("lib.rs", "main.rs")):
            if not folder:
                return None
            folder = dirname(folder)
        return folder


def _ends(path: str, tail: str) -> bool:
    return f"/{path}".endswith(f"/{tail}")


def _normal(path: str) -> str:
    return "" if (normal := normpath(path)) == "." else normal


def _nearest(path: str, modules: list[str]) -> str | None:
    return max(modules, key=lambda m: (len(commonpath([path, m])), -len(m)), default=None)
