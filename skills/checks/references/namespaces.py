"""Finding a definition in languages whose names belong to declared namespaces, not to files."""

import re

from skills.checks.references.codebase import Codebase
from skills.checks.references.meanings import Site, sites
from skills.checks.references.source_file import SourceFile
from skills.code.definitions import Definition

_HEADER = re.compile(r"\.(h|hh|hpp|hxx|ipp|inl)$")


def _defined(codebase: Codebase, name: str) -> list[Site]:
    return [
        site
        for file in codebase.declaring(name)
        for site in sites(file, [d for d in file.definitions.get(name, ()) if _is_global(file, d)])
    ]


def _is_global(file: SourceFile, one: Definition) -> bool:
    if file.dialect.family == "c" and one.kind == "constant":  # an enum has no scope of its own
        return True
    return not one.parent


def in_namespace(codebase: Codebase, namespace: str, name: str) -> list[Site]:
    """`namespace` may be only the end of the full name, as C# and C++ allow."""

    def holds(file: SourceFile) -> bool:
        if file.dialect.family == "c":
            return namespace.rpartition(".")[2] in ".".join(file.namespaces).split(".")
        return any(f".{one}".endswith(f".{namespace}") for one in file.namespaces or [""])

    if not namespace and not name[0].isupper():  # the `org` of `org.example`
        return []
    return [site for site in _defined(codebase, name) if holds(site.file)]


def visible_from(codebase: Codebase, file: SourceFile, name: str) -> list[Site]:
    """The definitions that a file can name without importing them one by one."""
    own, found = codebase.version_of(file), _defined(codebase, name)
    if near := [site for site in found if site.file is own and not _is_prototype(site)]:
        return near
    if file.dialect.family == "c":
        shared = [s for s in found if _is_public(s) or _HEADER.search(s.file.path)]
        return sorted(shared, key=_is_prototype) or [s for s in found if s.file is own]
    here = file.namespaces or [""]
    if file.dialect.family == "csharp":
        here = [one[:end] for one in here for end in _ends(one)] + _global_usings(codebase)
    elif file.dialect.family == "php" and not name[0].isupper():
        here = [*here, ""]
    return [site for site in found if not set(site.file.namespaces or [""]).isdisjoint(here)]


def _ends(namespace: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer(r"\w+", namespace))]


def _global_usings(codebase: Codebase) -> list[str]:
    texts = (codebase.texts[path] for path in codebase.holding("global"))
    return [name for text in texts for name in re.findall(r"global using ([\w.]+);", text)]


def _is_public(site: Site) -> bool:
    return bool(site.definition and site.definition.public)


def _is_prototype(site: Site) -> bool:
    return bool(site.definition and is_prototype(site.definition.kind, site.definition.node.text()))


def is_prototype(kind: str, text: str) -> bool:
    """It promises a definition elsewhere."""
    return text.endswith(";") and (kind in ("function", "method") or text.startswith("extern "))
