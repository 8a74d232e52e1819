"""The files that a change may break, told by their words. One too many only costs time."""

import keyword
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from skills.checks.symbols import SymbolChange
from skills.checks.trial import words

_Lost = tuple[set[bytes], set[bytes] | None]
"""The words of a module, and its names that went or altered. None stands for all."""

_ENTRIES = ("__init__", "index")
_OFFERS = re.compile(
    rb"import (\([^)]*|[\w, ]+\r?\n)|__all__ \+?= ([^\])]*)|exports? (?:= |type )?(\{[^}]*)"
    rb"|export ([\w ]+)|exports\.(\w+)"
)
"""Where a module offers names without defining them."""
_ATTRIBUTE = re.compile(rb"self\.(\w+)(?::[^=\n]*)? =")
_EVERY_NAME = re.compile(rb"(import|export) \*|\bexport (default|=)|module\.exports =|^package ")
_NOT_NAMES = words(" ".join(keyword.kwlist) + " self export const function type typing interface")
_EXPORTS = re.compile(rb'"(name|main|module|types|exports)":|"\./')
_SUBCLASS = re.compile(rb"class (\w+)(\([^)\[]{,500}|(?:<.*>)?\s+extends [\w.]+)")
_ALIAS = re.compile(rb"\n(?:export const )?(\w+) = (?:\w+\.)*(\w+);?(?=\r?\n)")
_IMPORTED_AS = re.compile(rb"[ {](\w++) as (\w+)(?=[,\r\n]| ?\})")
_MOST_ROUNDS = 4
_MOST_MODULES = 300


def dependents(
    texts: Mapping[str, bytes], before: Mapping[str, bytes | None], symbols: Iterable[SymbolChange]
) -> set[str]:
    """`before` has the base's side of each changed file, and `texts` the whole merged tree."""
    names, offered = set[bytes](), defaultdict[str, set[bytes]](set)
    for change in symbols:
        one, altered = change.old or change.symbol, words(" ".join(_altered_names(change)))
        if one.path.endswith(".py") and not one.parent:  # its users must name its module too
            offered[one.path] |= altered - _NOT_NAMES
        else:
            names |= altered - _NOT_NAMES
    lost: list[_Lost] = [(_module(path), own) for path, own in offered.items() if own]
    folders = set()
    for path, old in before.items():
        folder, new = posixpath.dirname(path), texts.get(path)
        if path.endswith(".go"):  # its neighbours share its names
            folders.add(folder)
        if old is None:
            continue
        removed = set(old.split(b"\n")) - set((new or b"").split(b"\n"))
        whole = new is None or any(map(_EVERY_NAME.search, removed))
        gone = _matched(_OFFERS, old) - _matched(_OFFERS, new or b"")
        if b"TYPE_CHECKING" in (new or b""):  # an import may be left to type checkers
            gone |= _matched(_OFFERS, b"".join(f + b"\n" for f in old.split(b"\n") if f in removed))
        names |= _matched(_ATTRIBUTE, old) - _matched(_ATTRIBUTE, new or old)
        if whole and old and _stem(path) in _ENTRIES:
            return set(texts)
        if path.endswith("package.json"):
            if any(map(_EXPORTS.search, removed)):
                lost.append((words(b"".join(re.findall(rb'"name": *"(.*?)"', old)[:1])), None))
        elif path.endswith("go.mod") and any(line.startswith(b"module") for line in removed):
            return set(texts)
        elif whole or (gone := gone - _NOT_NAMES):
            lost.append((_module(path), None if whole else gone))
    if not (names or lost or folders):
        return set()
    held = {path: words(text) for path, text in texts.items()}
    found = {path for path in texts if posixpath.dirname(path) in folders}
    followed: dict[str, set[bytes]] = {}
    for _ in range(_MOST_ROUNDS):
        size = len(names), len(lost)
        for path, own in held.items():
            if len(lost) > _MOST_MODULES:  # checking all is quicker than choosing
                return set(texts)
            used = names & own
            for module, missing in [one for one in lost if one[0] <= own]:
                hit = own if missing is None else missing & own
                passed = missing if _stars(texts[path], module) else set()
                if missing and hit and not passed:
                    passed = hit & _matched(_OFFERS, texts[path])
                if passed != set() and (_module(path), passed) not in lost:
                    lost.append((_module(path), passed))
                found |= {path} if hit else set()
                used |= hit if missing else set()
            if used - followed.get(path, set()):
                found.add(path)
                followed[path] = used
                names |= _derived(texts[path], used)
        if size == (len(names), len(lost)):
            break
    return found


def _matched(pattern: re.Pattern[bytes], text: bytes) -> set[bytes]:
    return words(b" ".join(found[found.lastindex or 0] for found in pattern.finditer(text)))


def _altered_names(change: SymbolChange) -> list[str]:
    """A new body alters nothing for callers, and a constructor or a field is used by its type."""
    old, one = change.old, change.symbol
    is_function = one.kind in ("function", "method")
    same_decorators = old and old.text.partition(one.name)[0] == one.text.partition(one.name)[0]
    if change.change == "modified" and (is_function or one.kind == "class") and same_decorators:
        return []
    if one.name in ("__init__", "__new__", "__call__", "constructor"):
        return [one.parent]
    names = [old.name] if old else []
    return [*names, one.parent] if one.kind in ("variable", "field") else names


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _module(path: str) -> set[bytes]:
    """The words that an import of it must have. A folder's entry can be imported as `.`."""
    if path.endswith(".go"):
        return words(posixpath.basename(posixpath.dirname(path)))
    return set() if _stem(path) in _ENTRIES else words(_stem(path))


def _stars(text: bytes, module: set[bytes]) -> bool:
    """Whether it passes on all of that module's names."""
    if b"port *" not in text:
        return False
    return any(module <= words(line) for line in text.split(b"\n") if b"port *" in line)


def _derived(text: bytes, names: set[bytes]) -> set[bytes]:
    """Subclasses and aliases, through which a name is used without being written."""
    heirs = {name for name, bases in _SUBCLASS.findall(text) if words(bases) & names}
    aliases = {name for name, origin in _ALIAS.findall(text) if origin in names}
    if b" as " in text:
        aliases |= {name for origin, name in _IMPORTED_AS.findall(text) if origin in names}
    return heirs | aliases
