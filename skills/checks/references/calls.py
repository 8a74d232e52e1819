"""Calls that fitted a definition before the change and do not fit it now."""

from skills.checks.references.arguments import (
    CHECKED_LANGUAGES,
    CONSTRUCTORS,
    Arguments,
    arguments_at,
    parameters_of,
)
from skills.checks.references.meanings import Site, sites
from skills.checks.references.mention import Mention
from skills.checks.references.resolver import Resolver
from skills.checks.symbols import Symbol, SymbolChange


def misfit(
    mention: Mention,
    found: list[Site],
    changes: list[SymbolChange],
    now: Resolver,
    before: Resolver,
) -> tuple[SymbolChange, str] | None:
    """The change that broke this call of `found`, and how."""
    call = arguments_at(mention.node) if mention.file.language.name in CHECKED_LANGUAGES else None
    if call is None or found[0].definition is None:
        return None
    on_class = (
        bool(mention.receiver) and mention.node.text() != "constructor" and _on_class(mention)
    )
    if found[0].definition.kind == "class":
        made = [now.types.member(found, name) for name in CONSTRUCTORS]
        found, on_class = next((one for one in made if isinstance(one, list)), []), False
    places = {(site.file.path, site.definition.qualified) for site in found if site.definition}
    change = next((c for c in changes if c.new and (c.new.path, c.new.qualified) in places), None)
    if change is None or change.old is None:
        return None
    refusals = _refusals(found, call, on_class)
    if not refusals or not all(refusals) or _passes_results(mention, call, now):
        return None
    fitted = None in _refusals(_sites_of(change.old, before), call, on_class)
    return (change, refusals[-1] or "") if fitted and not mention.is_guarded() else None


def _sites_of(symbol: Symbol, tree: Resolver) -> list[Site]:
    if symbol.path not in tree.codebase.texts:
        return []
    file = tree.codebase.file(symbol.path)
    return sites(
        file, [d for d in file.definitions.get(symbol.name, ()) if d.parent == symbol.parent]
    )


def _refusals(overloads: list[Site], call: Arguments, on_class: bool) -> list[str | None]:
    """Empty if the parameters of any overload cannot be known."""
    found = [
        parameters_of(one, file.language.name, on_class=on_class) if one else None
        for file, _, one in overloads
    ]
    return [one.refusal(call) for one in found if one] if all(found) else []


def _on_class(mention: Mention) -> bool:
    """`Type.method(instance)` in Python."""
    assert mention.receiver
    last, start = mention.receiver[-1], mention.node.range().start.index
    return (
        last.lstrip("_")[:1].isupper()
        and not last.isupper()
        and mention.file.text.endswith(f"{last}.", 0, start)
    )


def _passes_results(mention: Mention, call: Arguments, now: Resolver) -> bool:
    """In Go, `f(g())` passes all that `g` returns, which may have changed too."""
    if mention.file.language.name != "go" or len(call.positional) != 1:
        return False
    callee = call.positional[0].field("function")
    if callee is None:
        return False
    name = callee.text().rpartition(".")[2]
    files = map(now.codebase.file, now.codebase.holding(name))
    return any(
        one.signature.endswith(")") and ") (" in one.signature
        for file in files
        for one in file.definitions.get(name, ())
    )
