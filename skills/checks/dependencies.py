"""The dependencies that a change added, removed or bumped, by reading each manifest twice."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from skills.change.files import ChangedFile
from skills.checks.results import Dependency, Finding, dependency_change, finding
from skills.core.secrets import mask

Pins = Iterator[tuple[str, str]]
"""Names, each with its version or source as written."""

ANY_VERSION = "*"

_XML_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_VERSION_LIKE = r"[\^~<>=v ]*\d[^\"]*|\*|latest|(?:workspace|npm|file|link|git\S*|catalog):[^\"]*"
_NOT_PACKAGES = {"version", "node", "npm", "edition", "rust-version", "resolver", "requires-python"}
_JSON_SECTIONS = (
    r'(?ms)^([ \t]+)"(overrides|resolutions|pnpm|repositories|catalogs?)":.*?(?=^\1"|^\})'
)
_TOML_SECTIONS = r"(?ms)^\[[^\n]*(depend|patch|replace|sources?\]|index|uv\]).*?(?=^\[|\Z)"
_WORD = re.compile(r"[\w.@/-]+")
_MOST_TRIED = 50
_NO_CONTENT = re.compile(
    r"\s*(#|//|/?\*|<!--|--hash)|[^\w]*$|\s*\S+ ?[:=]? ?[\[{(]$|\s*</?\w+>$|\[.*\]$"
)


def _requirement(text: str) -> Pins:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        found = Requirement(text.strip())
    except InvalidRequirement:
        return
    yield found.name, text.strip().removeprefix(found.name).strip().replace("'", '"') or ANY_VERSION


def _requirements(text: str) -> Pins:
    for line in text.replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*|\s--\w.*", "", line).strip()
        if egg := re.fullmatch(r"(?:-e\s+)?(\S+)#egg=([\w.-]+)\S*", line):
            yield egg[2], egg[1]
        else:
            yield from _requirement(line)


def _table(entries: Any) -> Pins:
    """Versions by name, each a string or a table such as `{version = "1", features = [...]}`."""
    for name, spec in entries.items() if isinstance(entries, dict) else ():
        if isinstance(spec, dict):
            places = ("git", "url", "path", "rev", "tag", "branch")
            parts = [spec.get("version"), *(f"{k} {spec[k]}" for k in places if k in spec)]
            spec = " ".join(map(str, filter(None, parts))) or (
                "workspace" if "workspace" in spec else ""
            )
        yield name, str(spec) or ANY_VERSION


def _package_json(text: str) -> Pins:
    data = json.loads(text)
    for key, entries in data.items() if isinstance(data, dict) else ():
        if key.lower().endswith("dependencies") or key in ("require", "require-dev"):
            yield from _table(entries)


def _toml(text: str) -> Pins:
    return _toml_tables(tomllib.loads(text))


def _toml_tables(data: dict[str, Any], listing: bool = False) -> Pins:
    """pyproject.toml, with Poetry's and uv's tables, and Cargo.toml, with its targets."""
    for key, value in data.items():
        lists = listing or key.endswith("dependencies") or key in ("dependency-groups", "requires")
        if lists and isinstance(value, list):
            for item in value:
                yield from _requirement(item) if isinstance(item, str) else ()
        elif isinstance(value, dict) and key != "dynamic":
            groups = key in ("optional-dependencies", "dependency-groups")
            yield from _table(value) if lists and not groups else _toml_tables(value, groups)


def _go_mod(text: str) -> Pins:
    block = ""
    for line in text.split("\n"):
        match line.partition("//")[0].split():
            case [opened, "("]:
                block = opened
            case [")"]:
                block = ""
            case ["require", name, version]:
                yield name, version
            case [name, version] if re.match(r"v\d", version) and block in ("", "require"):
                yield from ([(name, version)] if name != "retract" else [])
            case [*replaced, "=>", target] | [*replaced, "=>", target, _]:
                name = next((word for word in replaced if word != "replace"), target)
                yield name, "=> " + " ".join(line.partition("//")[0].partition("=>")[2].split())


def _gemfile(text: str) -> Pins:
    call = r"""(?m)^\s*(?:gem|\w+\.add_\w*dependency)[ (]+['"]([^'"]+)['"]([^#\n]*)"""
    for name, rest in re.findall(call, text.replace(",\n", ", ")):
        versions = re.findall(r"""['"]([<>=~! ]*\d[^'"]*)['"]""", rest)
        places = re.findall(r"""\b(?:git|github|path|ref|tag|branch)\W+['"]([^'"]+)""", rest)
        yield name, ", ".join(versions + places) or ANY_VERSION


def _element(text: str, name: str) -> str:
    """The value of an XML attribute or child element."""
    found = re.search(rf"""(?i)\b{name}\s*=\s*["']([^"']*)|<{name}>\s*([^<]*?)\s*<""", text)
    return (found[1] or found[2] or "") if found else ""


def _with_properties(version: str, text: str) -> str:
    return re.sub(
        r"\$[{(]([\w.-]+)[})]", lambda m: _element(text, re.escape(m[1])) or m[0], version
    )


def _maven(text: str) -> Pins:
    text = _XML_COMMENT.sub("", text)
    own = re.sub(r"<(exclusions|configuration)>.*?</\1>", "", text, flags=re.DOTALL)
    for block in re.split(r"</?(?:dependency|plugin|parent|dependencies)>|\n{4,}", own):
        if "<modelVersion>" not in block and (artifact := _element(block, "artifactId")):
            if re.search(r"<(packaging|name|properties|description)>", block):
                continue  # the project itself
            name = ":".join(filter(None, (_element(block, "groupId"), artifact)))
            yield name, _with_properties(_element(block, "version"), text) or ANY_VERSION


def _msbuild(text: str) -> Pins:
    text = _XML_COMMENT.sub("", text)
    item = r"<(?:Global)?Package(?:Reference|Version)\s[^>]*?(?:/>|>.*?(?:</Package\w+>|\Z))"
    for block in re.findall(item, text, re.DOTALL):
        version = _with_properties(_element(block, "Version(?:Override)?"), text)
        yield _element(block, "(?:Include|Update)"), version or ANY_VERSION


def _gradle(text: str) -> Pins:
    yield from re.findall(r"""(?m)^\s*\w+[ (]+(?:\w+\()?['"]([\w.-]+:[\w.-]+):([^'"]+)""", text)


def _lines(text: str) -> Pins:
    """Part of a JSON or TOML file: the lines that look like a dependency."""
    entry = rf'(?m)^\s*"?([\w@/.-]+)"?\s*[:=]\s*(?:\{{.*?version\s*=\s*)?"({_VERSION_LIKE})"'
    yield from (pin for pin in re.findall(entry, text) if pin[0] not in _NOT_PACKAGES)
    for item in re.findall(r'(?m)(?:^\s*|[\[,]\s*)"([\w.\[\], -]+[<>=!~]=?\s*\d[^"]*)"', text):
        yield from _requirement(item)


class Manifest(NamedTuple):
    path: str
    read: Callable[[str], Pins]
    read_part: Callable[[str], Pins] | None = None
    """For the hunks of a diff file, where `read` needs the whole."""
    sections: str = r"(?s).+"
    """A pattern for its parts that bear on dependencies in ways that `read` may not know."""


MANIFESTS = (
    Manifest(r"(package|composer)\.json", _package_json, _lines, _JSON_SECTIONS),
    Manifest(r"(pyproject|Cargo)\.toml", _toml, _lines, _TOML_SECTIONS),
    Manifest(
        r"[^/]*\.versions\.toml", lambda text: _table(tomllib.loads(text).get("versions")), _lines
    ),
    Manifest(
        r"Pipfile|Podfile|Package\.swift|pubspec\.yaml|pnpm-workspace\.yaml|environment\.ya?ml",
        lambda _: iter(()),
    ),
    Manifest(r"([^/]*requirements[^/]*|requirements/.+|constraints[^/]*)\.(txt|in)", _requirements),
    Manifest(r"go\.mod", _go_mod),
    Manifest(r"pom\.xml", _maven),
    Manifest(r"build\.gradle(\.kts)?", _gradle),
    Manifest(r"Gemfile|gems\.rb|[^/]+\.gem(spec|file)", _gemfile),
    Manifest(r"[^/]+\.(cs|fs|vb)proj|Directory\.(Packages|Build)\.props", _msbuild),
)
_ANY_MANIFEST = re.compile(
    "(?:^|/)(?:" + "|".join(f"(?P<m{i}>{row.path})" for i, row in enumerate(MANIFESTS)) + ")$"
)


def manifest_of(path: str) -> Manifest | None:
    found = _ANY_MANIFEST.search(path)
    return MANIFESTS[int(found.lastgroup[1:])] if found and found.lastgroup else None


def changed_dependencies(file: ChangedFile, manifest: Manifest) -> list[Dependency]:
    """And as it is, each changed line that may bear on them and that was not interpreted."""
    read = (file.hunks and manifest.read_part) or manifest.read
    try:
        changes = _interpreted(file, read)
    except ValueError:
        changes = []
    named = {word for one in changes for word in _WORD.findall(one["name"])}
    old, new = (_bearing(text, manifest) for text in (file.before, file.after))
    for side, own, other in ((file.before, old, new), (file.after, new, old)):
        lines = [
            (n, t) for t, n in own.items() if t not in other and named.isdisjoint(_WORD.findall(t))
        ]
        for index, (line, text) in enumerate(lines):
            if index >= _MOST_TRIED or not _is_read(read, side, line):
                was, now = (None, text[:200]) if own is new else (text[:200], None)
                changes.append(
                    {"path": file.path, "name": "", "before": was, "after": now, "line": line}
                )
    return changes


def _bearing(text: str, manifest: Manifest) -> dict[str, int]:
    """Lines, with their numbers."""
    found = {}
    for section in re.finditer(manifest.sections, text):
        for number, line in enumerate(
            section[0].split("\n"), text.count("\n", 0, section.start()) + 1
        ):
            if not _NO_CONTENT.match(bare := re.split(r"\s(?:#|//) ", line)[0].strip(" \t,\\")):
                found[bare] = number
    return found


def _is_read(read: Callable[[str], Pins], text: str, line: int) -> bool:
    """Whether the dependencies would come out otherwise without this line."""
    lines = text.split("\n")
    try:
        return list(read(text)) != list(read("\n".join(lines[: line - 1] + lines[line:])))
    except ValueError:
        return False


def from_elsewhere(changes: list[Dependency], file: ChangedFile) -> list[Finding]:
    """A warning for each that now comes from an address, where no registry vouches for it."""
    found = []
    for one in changes:
        if address := re.search(r"(?:git@|github:|\w+://)[^\s\"']+", one["after"] or ""):
            if address[0].rsplit("@", 1)[0] in file.before and "/" in address[0].rsplit("@", 1)[0]:
                continue  # another version from the same place
            line = file.after.count("\n", 0, max(file.after.find(address[0]), 0)) + 1
            message = f"Comes from an address. {dependency_change(one)}"
            found.append(finding(file.path, line, "dependency", message, symbol=mask(address[0])))
    return found


def _interpreted(file: ChangedFile, read: Callable[[str], Pins]) -> list[Dependency]:
    before, after = (_by_name(read, text, file.path) for text in (file.before, file.after))
    changes: list[Dependency] = []
    for key in sorted(before.keys() | after.keys()):
        old, new = before.get(key, {}), after.get(key, {})
        if old.keys() != new.keys():
            name = [*old.values(), *new.values()][-1][0]
            was, now = (" | ".join(pin[1] for pin in side.values()) or None for side in (old, new))
            changes.append({"path": file.path, "name": name, "before": was, "after": now})
    return changes


def _by_name(
    read: Callable[[str], Pins], text: str, path: str
) -> dict[str, dict[str, tuple[str, str]]]:
    """A name may be listed in several groups. Spacing does not count, nor Python's spellings."""
    from packaging.utils import canonicalize_name

    python = path.endswith(("pyproject.toml", ".txt", ".in"))
    found: defaultdict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for name, version in read(text) if text.strip() else ():
        key = canonicalize_name(name) if python else name
        found[key][version.replace(" ", "")] = (name, version)
    return found
