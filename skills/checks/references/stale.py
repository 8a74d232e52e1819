"""Judging each mention of a name that the change took away or gave other parameters."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

from skills.change.files import ChangedFile
from skills.checks.references.appearances import lives_on
from skills.checks.references.arguments import (
    CHECKED_LANGUAGES,
    CONSTRUCTORS,
    accepts_all_it_did,
    arguments_at,
)
from skills.checks.references.calls import misfit
from skills.checks.references.codebase import Codebase, Parsed
from skills.checks.references.common_names import is_common
from skills.checks.references.dialects import dialect_of
from skills.checks.references.meanings import Meaning, Nothing, Site
from skills.checks.references.mention import Mention, mentions_in
from skills.checks.references.namespaces import is_prototype
from skills.checks.references.reach import file_may_use, mention_may_mean
from skills.checks.references.resolver import Resolver
from skills.checks.references.untyped import UntypedUses, overrides
from skills.checks.results import StaleReference
from skills.checks.symbols import Symbol, SymbolChange
from skills.code.languages import language_of

_GONE = ("removed", "renamed", "moved")
_NEIGHBOURS = 16
"""Files side by side need the same others parsed, so they go to one share."""


def breaking(changes: Sequence[SymbolChange]) -> list[SymbolChange]:
    """Those worth a search. Whoever uses a field of a removed type is found by the type."""
    removed = {(one.old.path, one.old.qualified) for one in changes if one.old and not one.new}

    def is_implied(old: Symbol) -> bool:
        return (old.path, old.parent) in removed and (old.kind == "field" or is_common(old.name))

    return [one for one in changes if _can_break(one) and not (one.old and is_implied(one.old))]


def _can_break(change: SymbolChange) -> bool:
    old = change.old
    if old is None or old.kind == "constructor" or not (language := language_of(old.path)):
        return False
    if change.new and (change.change == "signature" or old.name in CONSTRUCTORS):
        checked = language.name in CHECKED_LANGUAGES and old.kind in ("function", "method")
        return checked and not accepts_all_it_did(old, change.new, language)
    return change.change in _GONE and not re.fullmatch(r"_|__\w+__|constructor", old.name)


def stale_references(
    texts: Mapping[str, str],
    files: Sequence[ChangedFile],
    changes: Sequence[SymbolChange],
    share: int,
    shares: int,
) -> list[StaleReference]:
    """In one share of the merged tree's `texts`. All are of one family of languages."""
    searched = {path for at, path in enumerate(texts) if at // _NEIGHBOURS % shares == share}
    return list(_Search(texts, files, changes).run(searched))


class _Search:
    def __init__(
        self,
        texts: Mapping[str, str],
        files: Sequence[ChangedFile],
        changes: Sequence[SymbolChange],
    ) -> None:
        dialect = dialect_of(changes[0].symbol.path)
        assert dialect
        earlier = dict(texts)
        for file in files:
            earlier.pop(file.path, None)
        earlier.update((file.old_path, file.before) for file in files if file.status != "added")
        parsed: Parsed = {}
        renamed = {file.path: file.old_path for file in files if file.status == "renamed"}
        self.now = Resolver(Codebase(texts, parsed, {}), dialect.family)
        self.before = Resolver(Codebase(earlier, parsed, renamed), dialect.family)
        self.untyped = UntypedUses(self.now, self.before, files)
        self.lives_on = cache(partial(lives_on, before=self.before.codebase, now=self.now.codebase))
        for tree in (self.now, self.before):
            tree.codebase.in_question = {c.old.name for c in changes if c.old and not c.old.parent}
        self.changed = {file.path for file in files}
        self.by_name: defaultdict[str, list[SymbolChange]] = defaultdict(list)
        self.reported: set[tuple[str, str]] = set()
        for change in sorted(changes, key=lambda one: len(one.symbol.parent)):  # types first
            assert change.old
            constructs = change.old.name in CONSTRUCTORS
            name = change.old.parent.rpartition(".")[2] if constructs else change.old.name
            self.by_name[name].append(change)
            if constructs:
                self.by_name[change.old.name].append(change)

    def run(self, searched: set[str]) -> Iterator[StaleReference]:
        codebase = self.now.codebase
        codebase.index(self.by_name)
        for name, changes in self.by_name.items():
            olds = [change.old for change in changes if change.old]
            only_calls = not any(change.change in _GONE for change in changes)
            for path in filter(searched.__contains__, codebase.holding(name)):
                if not any(file_may_use(path, codebase.texts[path], old, name) for old in olds):
                    continue
                for mention in mentions_in(codebase.file(path), name):
                    if only_calls and not arguments_at(mention.node):
                        continue
                    possible = any(mention_may_mean(mention, old) for old in olds)
                    if possible and (found := self.judge(mention, changes)):
                        self.reported.add((path, found["symbol"]))
                        yield found

    def judge(self, mention: Mention, changes: list[SymbolChange]) -> StaleReference | None:
        now = mention.meaning(self.now)
        if isinstance(now, list) and not self.only_promised(now, changes):
            return self.judge_call(mention, now, changes)
        if not isinstance(now, Nothing | list) or mention.is_guarded():
            return None
        gone = [c for c in changes if c.change in _GONE and not self.lives_on(c.old)]
        if change := self.meant(mention, now, gone):
            return _report(mention, change) if self.is_broken(mention, now, change) else None
        if change := self.untyped.owner(mention, now, gone):
            return _report(mention, change)
        if now is Nothing.UNTYPED and (sole := self.untyped.sole_definitions(mention, changes)):
            return self.judge_call(mention, sole, changes)
        return None

    def only_promised(self, now: list[Site], changes: list[SymbolChange]) -> bool:
        """In C, a prototype is all that is left of a function that had a body."""
        if now[0].file.dialect.family != "c" or now[0].definition is None:
            return False
        had_body = any(
            one.old and one.change in _GONE and not is_prototype(one.old.kind, one.old.text)
            for one in changes
        )
        name = now[0].definition.name
        files = map(self.now.codebase.file, self.now.codebase.holding(name))
        left = (
            one
            for file in files
            for one in file.definitions.get(name, ())
            if one.public or one.parent or file is now[0].file
        )
        return had_body and all(is_prototype(one.kind, one.node.text()) for one in left)

    def meant(
        self, mention: Mention, now: Meaning, gone: list[SymbolChange]
    ) -> SymbolChange | None:
        """The change to the definition that this mention meant before."""
        if not gone or now in (Nothing.FOREIGN, Nothing.UNTYPED):
            return None
        before = mention.meaning(self.before)
        if not isinstance(before, list) and mention.file.path in self.changed:
            before = mention.by_old_imports(self.before, now)
        places = {
            (site.file.path, site.definition.qualified)
            for site in (before if isinstance(before, list) else ())
            if site.definition
        }
        return next((c for c in gone if c.old and (c.old.path, c.old.qualified) in places), None)

    def is_broken(self, mention: Mention, now: Meaning, change: SymbolChange) -> bool:
        old = change.old
        assert old
        if old.parent and (overrides(old) or self.left_to_subtypes(mention, old)):
            return False
        if now is Nothing.LOST and old.parent and not mention.imported:  # its type is gone
            return (mention.file.path, old.parent) in self.reported
        if now is Nothing.INHERITED and old.parent:
            return self.untyped.is_own_name(change)
        return True

    def left_to_subtypes(self, mention: Mention, old: Symbol) -> bool:
        """A subtype still has the member, and the language may narrow a value to that type."""
        if not mention.file.dialect.dynamic and mention.file.language.name != "kotlin":
            return False
        owner, types = old.parent.rpartition(".")[2], self.now.types
        heirs = (
            types.around(site.file, site.name)[:1] for site in self.untyped.survivors(old.name)
        )
        return any(types.descends(types.parents(heir), owner) for heir in heirs)

    def judge_call(
        self, mention: Mention, now: list[Site], changes: list[SymbolChange]
    ) -> StaleReference | None:
        if found := misfit(mention, now, changes, self.now, self.before):
            return _report(mention, *found)
        return None


def _report(mention: Mention, change: SymbolChange, refusal: str = "") -> StaleReference:
    old, new = change.old, change.symbol
    assert old
    what = {
        "removed": f"was removed from {old.path}",
        "renamed": f"was renamed to `{new.qualified}`",
        "moved": f"was moved to {new.path}" + f" as `{new.qualified}`" * (old.parent != new.parent),
    }
    line = mention.node.range().start.line + 1
    return {
        "symbol": old.parent if old.name in CONSTRUCTORS else old.qualified,
        "path": mention.file.path,
        "line": line,
        "reason": "arguments" if refusal else change.change,
        "detail": f"`{old.qualified}` {f'now {refusal}' if refusal else what[change.change]}.",
        "defined_in": old.path,
        "code": mention.file.text.split("\n", line)[line - 1].strip()[:200],
    }
