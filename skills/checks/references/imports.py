"""Reading import statements. Each reader takes the text of one, which the parser has found."""

import re
from collections.abc import Iterator
from typing import NamedTuple

STAR = "*"


_SCRIPT = re.compile(
    r"""(?:import|export)\s+(?:type\s+(?!from))?(?P<names>[^'"]*?)\s*from\s*['"](?P<module>[^'"]+)
      | (?:import\s+)?(?P<bound>[^'"=]*?)\s*=\s*(?:require|await\s+import)
        \(\s*['"](?P<required>[^'"]+)['"]\s*\)(?:\.(?P<member>[\w$]+))?;?$""",
    re.VERBOSE,
)


class Import(NamedTuple):
    alias: str
    """The name that it binds: `STAR` for all that the module offers, empty for none."""
    module: str
    steps: tuple[str, ...] = ()
    """The way from the module to what is imported."""


def _items(text: str, separator: str = "as") -> Iterator[tuple[str, str]]:
    """The name and alias of each item in `a, b as c`."""
    for item in text.split(","):
        match item.replace(separator, " as ").split() if separator == ":" else item.split():
            case [*_, name, "as", alias]:
                yield name, alias
            case [*_, name]:
                yield name, name


def python(text: str) -> Iterator[Import]:
    text = re.sub(r"#.*|[()\\]", " ", text)
    if found := re.match(r"from\s*(\S+?)\s*\bimport\b(.*)", text, re.DOTALL):
        for name, alias in _items(found[2]):
            yield Import(alias, found[1], () if name == STAR else (name,))
        return
    for name, alias in _items(text.removeprefix("import")):
        top = name.partition(".")[0]
        yield Import(top, top) if name == alias else Import(alias, name)


def script(text: str) -> Iterator[Import]:
    found = _SCRIPT.match(re.sub(r"(?<![:'\"./\w])//.*|/\*[\s\S]*?\*/", "", text))
    if not found:
        return
    module, required = found["module"] or found["required"], bool(found["required"])
    whole, _, listed = (found["names"] or found["bound"] or "").partition("{")
    for name, alias in _items(listed.rstrip("} \n"), ":" if required else "as"):
        yield Import(alias, module, (name,))
    for name, alias in _items(whole):
        if required:
            steps = (found["member"],) if found["member"] else ()
            yield Import(STAR if name == "module.exports" else alias, module, steps)
        else:
            yield Import(alias, module, () if name == STAR else ("default",))


def go(text: str) -> Iterator[Import]:
    if found := re.match(r"(\S+\s+)?[\"`](.+)[\"`]", text):
        last = re.sub(r"[/.]v\d+$", "", found[2]).rpartition("/")[2]
        alias = (found[1] or "").strip() or re.sub(r"^go-|[-.]go$|-", "", last)
        yield Import(STAR if alias == "." else alias, found[2])


def _expand(text: str) -> list[str]:
    """`a::{b, c::{d, e}}` as three paths."""
    group = re.compile(r"([^{},]*)\{([^{}]*)\}")
    while group.search(text):
        text = group.sub(
            lambda found: ",".join(
                found[1] + item.strip() for item in found[2].split(",") if item.strip()
            ),
            text,
        )
    return text.split(",")


def _paths(text: str, keyword: str) -> Iterator[tuple[str, list[str]]]:
    """The alias and steps of each path in a statement such as `use a::{b, c as d};`."""
    text = re.sub(r"//.*|/\*[\s\S]*?\*/", "", text).partition(keyword)[2].strip().rstrip(";")
    for path, alias in _items(",".join(_expand(text))):
        steps = re.findall(r"[\w$]+|\*", path)
        if len(steps) > 1 and steps[-1] == "self":
            steps.pop()
        if steps:
            last = steps.pop() if steps[-1] == STAR else steps[-1]
            yield last if path == alias else alias, steps


def rust(text: str) -> Iterator[Import]:
    for alias, steps in _paths(text, "use "):
        if steps:
            yield Import(alias, steps[0], tuple(steps[1:]))


def java(text: str) -> Iterator[Import]:
    return (Import(alias, "", tuple(steps)) for alias, steps in _paths(text, "import "))


def php(text: str) -> Iterator[Import]:
    return (Import(alias, "", tuple(steps)) for alias, steps in _paths(text, "use "))


def csharp(text: str) -> Iterator[Import]:
    if found := re.search(r"using\s+(?:static\s+)?(?:(\w+)\s*=\s*)?([\w.]+)", text):
        yield Import(found[1] or STAR, "", tuple(found[2].split(".")))


def script_export(text: str, name: str) -> str | None:
    """The local name behind a script's export of `name`, or `name` itself if it has none."""
    word = re.escape(name)
    ways = [rf"export (?:type )?\{{[^}}]*?([\w$]+) as {word}\b"]
    if name == "default":
        default = r"(?:export default|module\.exports =) (?:async |abstract |function\*? |class )*"
        ways += [rf"{default}([\w$]+)", "(default)"]
    elif re.search(r"module\.exports\b.* = \{", text):
        ways += [
            rf"\b{word}\s*:\s*([\w$]+)\s*[,}}]",
            rf"(?m)(?:[{{,]|^\s+|async) ?({word})\s*(?::|\(.*\) *\{{)",
        ]
    return next((found[1] for way in ways if (found := re.search(way, text))), None)
