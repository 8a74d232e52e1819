"""Members of values whose type cannot be told. Only a name that nothing else has can be blamed."""

import re
from collections.abc import Sequence
from functools import cache
from posixpath import dirname

from skills.change.files import ChangedFile
from skills.checks.references.codebase import word_pattern
from skills.checks.references.common_names import folded, is_common, is_compound
from skills.checks.references.hierarchy import is_assigned, written_bases
from skills.checks.references.meanings import Meaning, Nothing, Site, sites
from skills.checks.references.mention import Mention
from skills.checks.references.resolver import Resolver
from skills.checks.references.source_file import Role, SourceFile
from skills.checks.symbols import Symbol, SymbolChange
from skills.code.tree import Node

_OVERRIDE = re.compile(r"@[Oo]verride\b|^[^({]*\boverride\b|\) *(const )?override\b|@inherit[dD]oc")
_EXTENSION = re.compile(r"[(\]]\s*this |\b(fun|va[lr]) (<.*> )?[\w<>?, *]+\.\w+")
_CALLED = re.compile(r" ?[(<{]")
_DATA = ("field", "variable", "property", "constant")


def overrides(old: Symbol) -> bool:
    """Without it, a base type's member of the same name takes over."""
    calls_base = rf"\b(super(\(.*\))?|base|parent)(\.|::){re.escape(old.name)}\b"
    in_ruby = old.path.endswith(".rb") and re.search(r"\bsuper\b", old.text)
    return bool(_OVERRIDE.search(old.text) or re.search(calls_base, old.text) or in_ruby)


class UntypedUses:
    def __init__(self, now: Resolver, before: Resolver, files: Sequence[ChangedFile]) -> None:
        self._now, self._before, self._files = now, before, files
        self.survivors = cache(self._survivors)
        self.is_own_name = cache(self._is_own_name)

    def owner(
        self, mention: Mention, now: Meaning, gone: list[SymbolChange]
    ) -> SymbolChange | None:
        """The removed member that an unresolved mention can only have meant."""
        for change in gone:
            old = change.old
            assert old
            if self._could_mean(mention, now, old):
                hinted = _is_named_after(mention, old) and not overrides(old)
                telling = self.is_own_name(change) or (hinted and not self._delegates(old))
                if telling and not self.survivors(old.name):
                    return change
        return None

    def sole_definitions(self, mention: Mention, changes: list[SymbolChange]) -> list[Site]:
        """All that a member's name can mean, if no library is likely to have it too."""
        old = changes[0].old
        assert old
        if not old.parent or old.name != mention.name or overrides(old) or self._delegates(old):
            return []
        telling = not is_common(old.name) and is_compound(old.name)
        return self.survivors(old.name) if telling or _is_named_after(mention, old) else []

    def _could_mean(self, mention: Mention, now: Meaning, old: Symbol) -> bool:
        dialect, end = mention.file.dialect, mention.node.range().end.index
        if mention.imported or mention.is_key or mention.name != old.name:
            return False
        if dialect.family == "rust" and old.kind == "macro":  # it needs no import
            return now is Nothing.MISSING and mention.file.text.startswith("!", end)
        if _EXTENSION.search(old.signature):
            imported = any(one.alias == old.name for one, _ in mention.file.imports)
            called = bool(_CALLED.match(mention.file.text, end))
            return mention.receiver is not None and not imported and (called or old.kind in _DATA)
        if mention.receiver is None:  # a mixin, or the receiver of a block
            open_self = dialect.family == "ruby" or mention.file.language.name == "kotlin"
            return (
                open_self
                and bool(old.parent)
                and (now is Nothing.INHERITED or not old.name[0].isupper())
                and now is not Nothing.LOST
            )
        if not old.parent or (dialect.dynamic and old.kind in _DATA):
            return False
        return now is Nothing.UNTYPED and (dialect.family != "c" or old.kind not in _DATA)

    def _survivors(self, name: str) -> list[Site]:
        """Whatever still gives some value a member of this name."""
        found: list[Site] = []
        for file in map(self._now.codebase.file, self._now.codebase.holding(name)):
            defined = file.definitions.get(name, [])
            found += sites(
                file,
                [
                    d
                    for d in defined
                    if d.parent or d.kind == "macro" or _EXTENSION.search(d.signature)
                ],
            )
            found += [
                Site(file, node)
                for node in file.mentions(name)
                if not file.defines(node)
                and (
                    file.role(node) is Role.LABEL
                    or is_assigned(file, node)
                    or _declares(file, node)
                )
            ]
            quoted = rf"(?<![:\w]):{re.escape(name)}(?![\w?!])"
            if file.dialect.family == "ruby" and re.search(quoted, file.text):
                found.append(Site(file, file.root))
        return found

    def _is_own_name(self, change: SymbolChange) -> bool:
        """No library is likely to have a member of this name."""
        old = change.old
        assert old
        if overrides(old) or self._delegates(old) or self._comes_another_way(old):
            return False
        if old.path.endswith(".go") and not old.public:
            return True
        if is_common(old.name) or self._lost_its_type(change):
            return False
        return change.change == "renamed" or is_compound(old.name) or self._uses_dropped(old)

    def _lost_its_type(self, change: SymbolChange) -> bool:
        """A whole type often gives way to a library's, which has the same members."""
        old = change.symbol
        if change.new or not old.parent or _EXTENSION.search(old.signature):
            return False
        owner, codebase = old.parent.rpartition(".")[2], self._now.codebase
        near = (
            file for file in codebase.declaring(owner) if dirname(file.path) == dirname(old.path)
        )
        return not any(owner in file.definitions for file in near)

    def _comes_another_way(self, old: Symbol) -> bool:
        """Its type has a new base, or makes members by itself: if dynamically, only since now."""
        if old.path not in self._now.codebase.texts:
            return False
        bases, conjures = _sources_of_members(self._now, old)
        old_bases, conjured = _sources_of_members(self._before, old)
        dynamic = self._now.codebase.file(old.path).dialect.dynamic
        return not bases <= old_bases or (conjures and not (dynamic and conjured))

    @staticmethod
    def _delegates(old: Symbol) -> bool:
        """It calls a namesake, so something else has that name."""
        body = old.text.partition(old.name)[2]
        return bool(re.search(rf"(?<!self)(?<!this)(\.|->){re.escape(old.name)}\b", body))

    def _uses_dropped(self, old: Symbol) -> bool:
        """The change also took away uses of it."""
        word = word_pattern(old.name)
        files = [file for file in self._files if old.name in file.before]
        return sum(len(word.findall(f.before)) - len(word.findall(f.after)) for f in files) > 1


def _sources_of_members(tree: Resolver, member: Symbol) -> tuple[set[str], bool]:
    """The bases of a member's type, and whether that type makes members by itself."""
    file = tree.codebase.file(member.path)
    owners = file.definitions.get(member.parent.rpartition(".")[2], ())
    bases = {base for owner in owners for base in written_bases(file, owner)}
    return bases, any(map(file.conjures, owners))


def _declares(file: SourceFile, node: Node) -> bool:
    """A method of a class that is local or has no name."""
    parent = node.parent()
    is_function = parent is not None and parent.kind() in file.dialect.scopes
    return is_function and file.role(node) is Role.BINDING


def _is_named_after(mention: Mention, old: Symbol) -> bool:
    """`cart.total()` for `Cart.total`."""
    owner = folded(old.parent.rpartition(".")[2])
    return bool(mention.receiver and folded(mention.receiver[-1]) == owner) and not is_common(owner)
