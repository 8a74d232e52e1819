"""Which definitions a change added, removed, renamed, moved or altered."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import Indel, Postfix, Prefix

from skills.checks.results import ChangedSymbol
from skills.code.definitions import Definition

RENAME_SIMILARITY = 75
MOVE_SIMILARITY = 60
_MOST_PAIRS = 2_500
_COMPARED_CHARACTERS = 4_000
_SIGNATURE_CHARACTERS = 160
_CONTEXT_CHARACTERS = 30
_COMMENT = re.compile(r"(?m)/\*[\s\S]*?\*/|^[ \t]*(//|#).*")
_LAYOUT = re.compile(r"\s+|,\s*(?=[)>\]}])")


class Symbol(NamedTuple):
    """A definition as plain data, which can pass between processes."""

    path: str
    parent: str
    name: str
    kind: str
    line: int
    signature: str
    public: bool
    text: str
    """Its source. For a type, without its members and their comments."""
    members: tuple[str, ...]

    @property
    def qualified(self) -> str:
        return f"{self.parent}.{self.name}" if self.parent else self.name


@dataclass(frozen=True)
class SymbolChange:
    change: str
    old: Symbol | None
    new: Symbol | None

    @property
    def symbol(self) -> Symbol:
        found = self.new or self.old
        assert found
        return found

    @property
    def public(self) -> bool:
        return any(side.public for side in (self.old, self.new) if side)

    def describe(self) -> ChangedSymbol:
        now, old = self.symbol, self.old
        entry: ChangedSymbol = {
            "path": now.path,
            "name": now.qualified,
            "change": self.change,
            "kind": now.kind,
            "public": self.public,
            "line": now.line,
        }
        if old and old.qualified != now.qualified:
            entry["old_name"] = old.qualified
        if old and self.change in ("moved", "renamed") and old.path != now.path:
            entry["old_path"] = old.path
        if old and not _same_signature(old, now):
            entry["before"], entry["after"] = _shown(old.signature, now.signature)
        return entry


def removed_symbols(changes: Iterable[SymbolChange]) -> list[Symbol]:
    """Those whose names have gone."""
    return [one.old for one in changes if one.old and one.change in ("removed", "renamed")]


def symbols_of(path: str, found: list[Definition], offset: int = 0) -> list[Symbol]:
    inside: defaultdict[str, list[Definition]] = defaultdict(list)
    for one in found:
        inside[one.parent].append(one)
    symbols = []
    for one in found:
        if one.kind != "impl":
            held = inside.get(one.qualified, ()) if one.is_container else ()
            members = [inner for inner in held if one.start <= inner.line <= one.end]
            symbols.append(
                Symbol(
                    *(path, one.parent, one.name, one.kind, one.line + offset, one.signature),
                    *(one.public, _own_text(one, members), tuple(m.name for m in members)),
                )
            )
    return symbols


def _own_text(one: Definition, members: list[Definition]) -> str:
    text = one.node.text()
    if not members:
        return text
    lines = text.split("\n")
    for member in members:
        for index in range(max(member.start - one.start, 1), member.end - one.start + 1):
            lines[index] = ""
    return "\n".join(filter(str.strip, _COMMENT.sub("", "\n".join(lines)).split("\n")))


def compare_file(before: list[Symbol], after: list[Symbol]) -> list[SymbolChange]:
    """Pair by name. Overloads pair by their text, then their signature, then their order."""
    changes = []
    keys: tuple[Callable[[Symbol], Hashable], ...] = (
        lambda one: (one.parent, one.name, one.text),
        lambda one: (one.parent, one.name, _LAYOUT.sub("", one.signature)),
        lambda one: (one.parent, one.name),
    )
    for key in keys:
        pairs, before, after = _pair(before, after, key)
        changes += [found for old, new in pairs if (found := _altered(old, new))]
    changes += [SymbolChange("removed", old, None) for old in before]
    return changes + [SymbolChange("added", None, new) for new in after]


def _pair(
    before: list[Symbol], after: list[Symbol], key: Callable[[Symbol], Hashable]
) -> tuple[list[tuple[Symbol, Symbol]], list[Symbol], list[Symbol]]:
    waiting: defaultdict[Hashable, list[Symbol]] = defaultdict(list)
    for old in reversed(before):
        waiting[key(old)].append(old)
    pairs, fresh = [], []
    for new in after:
        if same := waiting.get(key(new)):
            pairs.append((same.pop(), new))
        else:
            fresh.append(new)
    return pairs, [old for same in waiting.values() for old in reversed(same)], fresh


def _altered(old: Symbol, new: Symbol) -> SymbolChange | None:
    if old.path != new.path and not new.parent:
        return SymbolChange("moved", old, new)
    if (
        old.text == new.text
        and old.signature == new.signature
        and (new.public or not old.public or new.parent)
    ):
        return None
    return SymbolChange("modified" if _same_signature(old, new) else "signature", old, new)


def _same_signature(old: Symbol, new: Symbol) -> bool:
    before = old.signature.replace(old.name, new.name)
    return _LAYOUT.sub("", new.signature) in (_LAYOUT.sub("", s) for s in (old.signature, before))


def _shown(before: str, after: str) -> list[str]:
    """Long signatures are cut down to the part in which they differ."""
    sides = [re.sub(r"(?<=\() |,? (?=\))", "", text) for text in (before, after)]
    if max(map(len, sides)) <= _SIGNATURE_CHARACTERS:
        return sides
    start = max(Prefix.similarity(*sides) - _CONTEXT_CHARACTERS, 0)
    tail = max(Postfix.similarity(*(text[start:] for text in sides)) - _CONTEXT_CHARACTERS, 0)
    ends = (min(len(text) - tail, start + 2 * _SIGNATURE_CHARACTERS) for text in sides)
    return [
        ("…" if start > 0 else "") + text[start:end] + ("…" if end < len(text) else "")
        for text, end in zip(sides, ends, strict=True)
    ]


def connect(changes: list[SymbolChange]) -> list[SymbolChange]:
    """Join a removal and an addition where they are one definition, moved or renamed."""
    joined = [one for one in changes if one.old and one.new]
    gone = [one.old for one in changes if one.old and not one.new]
    fresh = [one.new for one in changes if one.new and not one.old]
    for depth in sorted({one.qualified.count(".") for one in gone}):
        level = [one for one in gone if one.qualified.count(".") == depth]
        carried, level, fresh = _follow_their_types(joined, level, fresh)
        joined += carried
        for key, least in _MATCHES:
            pairs = list(_similar(level, fresh, key, least))
            taken = {id(side) for pair in pairs for side in pair}
            level, fresh = ([s for s in side if id(s) not in taken] for side in (level, fresh))
            joined += [
                SymbolChange("moved" if old.name == new.name else "renamed", old, new)
                for old, new in pairs
            ]
        joined += [SymbolChange("removed", old, None) for old in level]
    return joined + [SymbolChange("added", None, new) for new in fresh]


def _follow_their_types(
    joined: list[SymbolChange], gone: list[Symbol], fresh: list[Symbol]
) -> tuple[list[SymbolChange], list[Symbol], list[Symbol]]:
    """The members of a type that was moved or renamed went with it, which is no news."""
    went = {
        (one.old.path, one.old.qualified): (one.new.path, one.new.qualified)
        for one in joined
        if one.old and one.new and one.change in ("moved", "renamed")
    }

    def place(one: Symbol) -> Hashable:
        here = (one.path, one.parent)
        return went.get(here, here), "" if one.kind == "constructor" else one.name

    pairs, gone, fresh = _pair(gone, fresh, place)
    return [found for old, new in pairs if (found := _altered(old, new))], gone, fresh


def _anonymous(one: Symbol) -> str:
    return " ".join((*one.text.replace(one.name, "").split(), *one.members))[:_COMPARED_CHARACTERS]


def _body(one: Symbol) -> Hashable:
    text = _anonymous(one)
    return (one.kind, text) if len(text) > len(one.signature) + 40 else id(one)


def _role(one: Symbol) -> str:
    """A method may become a function, but a field of another type is another field."""
    return {"method": "function", "field": f"field of {one.parent}"}.get(one.kind, one.kind)


_MATCHES: tuple[tuple[Callable[[Symbol], Hashable], int], ...] = (
    (lambda one: (_role(one), one.name), MOVE_SIMILARITY),
    (lambda one: (one.kind, one.path, one.parent), RENAME_SIMILARITY),
    (_body, RENAME_SIMILARITY),
)


def _similar(
    gone: Iterable[Symbol], fresh: Iterable[Symbol], key: Callable[[Symbol], Hashable], least: int
) -> Iterator[tuple[Symbol, Symbol]]:
    """Within each group of one key, the likest pairs first."""
    groups: dict[Hashable, tuple[list[Symbol], list[Symbol]]] = {}
    for old in gone:
        groups.setdefault(key(old), ([], []))[0].append(old)
    for new in fresh if groups else ():
        if group := groups.get(key(new)):
            group[1].append(new)
    for olds, news in groups.values():
        if len(olds) * len(news) > _MOST_PAIRS:
            yield from _pair(olds, news, _body)[0]
        elif news:
            yield from _likest(olds, news, least)


def _likest(olds: list[Symbol], news: list[Symbol], least: int) -> Iterator[tuple[Symbol, Symbol]]:
    ratio = Indel.normalized_similarity
    words = {id(one): re.findall(r"\w+|\S", _anonymous(one)) for one in (*olds, *news)}
    scored = []
    for old in olds:
        for new in news:
            if alike := ratio(words[id(old)], words[id(new)], score_cutoff=least / 100):
                names = ratio(old.name.lower(), new.name.lower())
                # Two short definitions are alike by chance, so their names must be alike too.
                if len(words[id(old)]) > 15 or names >= 0.6 or (alike == 1 and len(news) == 1):
                    scored.append((alike + names / 4, old, new))
    taken: set[int] = set()
    for _, old, new in sorted(scored, key=lambda entry: -entry[0]):
        if taken.isdisjoint(pair := (id(old), id(new))):
            taken.update(pair)
            yield old, new
