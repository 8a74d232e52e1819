"""Whether a call fits a definition's parameters, in Python, TypeScript and Go."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from skills.checks.symbols import Symbol
from skills.code.definitions import Definition, definitions
from skills.code.languages import Language
from skills.code.tree import Node
from skills.core.markdown import count

_FUNCTIONS = {
    "python": "def f%s: pass",
    "go": "func f%s {}",
    **dict.fromkeys(("typescript", "tsx"), "function f%s {}"),
}
CHECKED_LANGUAGES = tuple(_FUNCTIONS)
CONSTRUCTORS = ("__init__", "constructor")

_HARMLESS = re.compile(
    r"@(\w+\.)*(staticmethod|classmethod|abstractmethod|overload|override|final|(lru_)?cache|"
    r"(async)?contextmanager|deprecated)\b"
)
_CALLS = ("call", "call_expression", "new_expression")
_NO_ITEMS = ("comment", "line_continuation")
_SPREADS = ("list_splat", "dictionary_splat", "spread_element", "variadic_argument")


@dataclass(frozen=True)
class Arguments:
    positional: list[Node]
    keywords: list[str]
    spread: bool


@dataclass
class Parameters:
    positional: list[str] = field(default_factory=list)
    keywords: set[str] = field(default_factory=set)
    required: list[str] = field(default_factory=list)
    more_positional: bool = False
    more_keywords: bool = False

    def covers(self, old: "Parameters", *, named: bool) -> bool:
        """Every call that fits `old` fits these. `named`: arguments may be passed by name."""
        if old.more_positional > self.more_positional or old.more_keywords > self.more_keywords:
            return False
        if not named:
            return len(self.required) <= len(old.required) and len(self.positional) >= len(
                old.positional
            )
        kept = self.positional[: len(old.positional)] == old.positional
        return kept and self.keywords >= old.keywords and set(self.required) <= set(old.required)

    def refusal(self, call: Arguments) -> str | None:
        """Why the call does not fit."""
        given, most = len(call.positional), len(self.positional)
        if given > most and not self.more_positional:
            return f"takes at most {count(most, 'positional argument')}, and is given {given}"
        for keyword in call.keywords:
            if keyword not in self.keywords and not self.more_keywords:
                return f"has no parameter `{keyword}`"
            if keyword in self.keywords and keyword in self.positional[:given]:
                return f"is given `{keyword}` twice"
        filled = {*self.positional[:given], *call.keywords}
        if not call.spread and (missing := [one for one in self.required if one not in filled]):
            return f"needs {count(len(missing), 'more argument')} (`{'`, `'.join(missing)}`)"
        return None


def arguments_at(name: Node) -> Arguments | None:
    """The arguments, if this name is what a call calls."""
    end = name.range().end.index
    for outer in name.ancestors()[:3]:
        if outer.kind() in _CALLS:
            callee = outer.field("function") or outer.field("constructor")
            listed = outer.field("arguments")
            if callee and listed and callee.range().end.index == end:
                return _arguments(listed)
            break
    return None


def _arguments(listed: Node) -> Arguments | None:
    if listed.kind() == "generator_expression":
        return Arguments([listed], [], False)
    if listed.kind() == "template_string" or listed.find(kind="ERROR"):
        return None
    items = [item for item in listed.named_children() if item.kind() not in _NO_ITEMS]
    keywords = [item.text().partition("=")[0].strip() for item in items if _is_keyword(item)]
    plain = [item for item in items if not _is_keyword(item) and item.kind() not in _SPREADS]
    return Arguments(plain, keywords, len(plain) + len(keywords) < len(items))


def _is_keyword(item: Node) -> bool:
    return item.kind() == "keyword_argument"


def accepts_all_it_did(old: Symbol, new: Symbol, language: Language) -> bool:
    """The usual change of a signature, to its types or by an optional parameter, breaks no call."""
    before, after = (_from_signature(side, language) for side in (old, new))
    return bool(before and after and after.covers(before, named=language.name == "python"))


def _from_signature(symbol: Symbol, language: Language) -> Parameters | None:
    listed = re.search(rf"(?<!\w){re.escape(symbol.name)}\b[^()]*(\(.*)", symbol.signature)
    return _from_list(listed[1], language) if listed else None


@lru_cache(maxsize=1024)
def _from_list(listed: str, language: Language) -> Parameters | None:
    """A sweeping change gives many functions the same list."""
    found = definitions(_FUNCTIONS[language.name] % listed, language)
    return parameters_of(found[0], language.name, on_class=False) if found else None


def parameters_of(one: Definition, language: str, *, on_class: bool) -> Parameters | None:
    """None where they cannot be known. `on_class`: called as `Type.method(...)`."""
    declaration = one.name_node.parent()
    assert declaration
    function = declaration.field("value") or declaration
    listed = function.field("parameters")
    if listed is None or one.kind not in ("function", "method"):
        return None
    items = [item for item in listed.named_children() if item.kind() not in _NO_ITEMS]
    if language == "go":
        return _go(items)
    if language != "python":
        return None if declaration.field("type") else _typescript(items)
    decorators = [d.text() for d in one.node.named_children() if d.kind() == "decorator"]
    if not all(map(_HARMLESS.match, decorators)):
        return None
    bound = "@classmethod" in decorators or not (on_class or "@staticmethod" in decorators)
    skip = one.kind == "method" and bound and bool(items) and not items[0].text().startswith("*")
    return _python(items[skip:])


def _python(items: list[Node]) -> Parameters:
    found, keyword_only = Parameters(), False
    for item in items:
        name = re.split(r"\s*[:=]", item.text(), maxsplit=1)[0]
        if name == "/":
            found.keywords.clear()
        elif name.startswith("**"):
            found.more_keywords = True
        elif name.startswith("*"):
            keyword_only, found.more_positional = True, name != "*"
        else:
            found.keywords.add(name)
            found.positional += [name] * (not keyword_only)
            found.required += [name] * (not item.field("value"))
    return found


def _typescript(items: list[Node]) -> Parameters:
    found = Parameters()
    for item in items:
        name = " ".join((item.field("pattern") or item).text().split())
        if name.startswith("..."):
            found.more_positional = True
        elif name != "this":
            found.positional.append(name)
            optional = item.kind() == "optional_parameter" or item.field("value")
            if not optional and not item.text().endswith((": void", "| void")):
                found.required = list(found.positional)
    return found


def _go(items: list[Node]) -> Parameters:
    found = Parameters()
    for item in items:
        if item.kind() == "variadic_parameter_declaration":
            found.more_positional = True
            continue
        for name in item.field_children("name") or [item]:
            again = name.text() in found.positional
            found.positional.append(name.text() + f" {len(found.positional) + 1}" * again)
    found.required = found.positional
    return found
