"""Definitions that are gone only in appearance, so that their users live on."""

import re
from posixpath import basename, splitext

from skills.checks.references.codebase import Codebase
from skills.checks.references.common_names import folded
from skills.checks.symbols import Symbol
from skills.code.syntax import errors_in

_SHIM_PATH = re.compile(r"(?i)(^|[/_.-])(compat|polyfills?|shims?|backports?)([/_.-]|$)")
_PLATFORM = re.compile(r"(System|Microsoft|javax?|kotlin|android)\b")


def lives_on(old: Symbol, before: Codebase, now: Codebase) -> bool:
    return _is_stand_in(old, before, now) or _is_unparsed(old.name, now)


def _is_unparsed(name: str, codebase: Codebase) -> bool:
    """By its text a file defines the name, in a part that the grammar could not read."""
    keywords = "class|interface|type|enum|struct|function|fun|const"
    word = re.escape(name)
    written = re.compile(
        rf"(?m)^(?:(?:\w+ )*(?:{keywords}) {word}\b(?! [*\w]+[;,)])|{word}\(.*[^;\n]$)"
    )
    return any(
        written.search(file.text) and name not in file.definitions and errors_in(file.root)
        for file in codebase.declaring(name)
    )


def _is_stand_in(old: Symbol, before: Codebase, now: Codebase) -> bool:
    """It only stood in for something from outside, or added to it."""
    file, top = before.file(old.path), old.qualified.partition(".")[0]
    family = file.dialect.family
    if family == "ruby":  # any class can be opened again
        return top in file.dialect.builtins or _is_library(top, now)
    if family == "c":  # a library that is new to the project may define anything
        return _is_c_shim(old, file.text) or not now.library_headers <= before.library_headers
    if file.language.name == "java":  # rewritten in Kotlin, which makes up accessors and statics
        rewritten = f"{splitext(basename(old.path))[0]}.kt"
        if old.path not in now.texts and any(basename(path) == rewritten for path in now.sources):
            return True
    return not file.dialect.modules and any(map(_PLATFORM.match, file.namespaces))


def _is_c_shim(old: Symbol, text: str) -> bool:
    """It was defined only if missing, or gave a library's function another name."""
    guard = rf"(?i)#\s*if(ndef\s+|\s*!\s*defined\W+)(HAVE_)?{re.escape(old.name)}\b"
    renames = re.fullmatch(r"#\s*define [a-z]\w* +\w+\s*", old.text)
    return bool(re.search(guard, text) or renames or _SHIM_PATH.search(old.path))


def _is_library(name: str, codebase: Codebase) -> bool:
    """Ruby code requires it by this name, and no file here has that name."""
    if any(folded(name) in folded(path) for path in codebase.sources):
        return False
    words = "_?".join(folded(name))
    required = re.compile(rf"require ['\"]{words}['\"/]", re.IGNORECASE)
    return any(required.search(codebase.texts[path]) for path in codebase.sources)
