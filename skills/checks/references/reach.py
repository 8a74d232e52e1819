"""Cheap looks at text, which spare parsing and resolving most places that have a name."""

import re
from functools import lru_cache
from posixpath import basename, dirname

from skills.checks.references.common_names import is_common
from skills.checks.references.dialects import dialect_of
from skills.checks.references.mention import Mention
from skills.checks.symbols import Symbol

_PRIVATE = re.compile(r"[^(]*\bprivate\b")


def file_may_use(path: str, text: str, old: Symbol, name: str) -> bool:
    """`name` is how the definition is written at a use: its type's, for a constructor."""
    dialect = dialect_of(path)
    assert dialect
    if path == old.path:
        return True
    if _PRIVATE.match(old.signature) and not dialect.scattered:
        return False
    neighbour = dialect.family == "go" and dirname(path) == dirname(old.path)
    if dialect.family == "go" and not neighbour:
        package = basename(dirname(old.path))
        imports_it = not package or f'{package}"' in text or f"{package}/v" in text
        if not name[0].isupper() or not (imports_it or old.kind == "method"):
            return False
    if old.parent and name == old.name:
        owner = old.parent.rpartition(".")[2]
        if is_common(name) and not neighbour and owner not in text and owner.lower() not in text:
            return False
        return dialect.implicit_self or bool(_as_member(name).search(text))
    hidden = dialect.modules and _own_definition(name).search(text)
    return not hidden or f".{name}" in text or f"::{name}" in text or f"{name} as " in text


def mention_may_mean(mention: Mention, old: Symbol) -> bool:
    file = mention.file
    if file.dialect.family == "c" and mention.receiver is None and old.kind == "field":
        return any(one.kind == "method" for one in file.around(mention.node))
    if not file.dialect.modules or mention.imported or file.dialect.family == "rust":
        return True
    if mention.receiver is None:
        return not old.parent or mention.name != old.name or file.path == old.path
    if old.parent:
        return True
    return bool(mention.receiver) and any(
        one.alias == mention.receiver[0] for one, _ in file.imports
    )


@lru_cache(maxsize=16)
def _as_member(name: str) -> re.Pattern[str]:
    word = re.escape(name)
    return re.compile(rf"{word}(?:(?<=[.>:\t]{word})|\s*[:=,}}])")


@lru_cache(maxsize=16)
def _own_definition(name: str) -> re.Pattern[str]:
    return re.compile(
        rf"\n(?:(?:export|async|pub) )*(?:def|class|func|function|fn|type) {re.escape(name)}\b"
    )
