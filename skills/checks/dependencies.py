"""The dependencies that a change added, removed or bumped, by reading each manifest twice."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from skills.change.files import ChangedFile
from skills.checks.results import Dependency, Finding, dependency_change, finding
from skills.core.secrets import mask

Pins = Iterator[tuple[str, str]]
"""Names, each with its version or source as written."""

ANY_VERSION = "*"

_XML_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_VERSION_LIKE = r"[\^~<>=v ]*\d[^\"]*|\*|latest|(?:workspace|npm|file|link|git\S*|catalog):[^\"]*"
_NOT_PACKAGES = {"version", "node", "npm", "edition", "rust-version", "resolver", "requires-python"}
_OTHER_KEYS = (
    r'(?ms)^([ \t]+)"(?!\w*[dD]ependencies|require|overrides|resolutions|pnpm|repositories|catalog)'
    r'[^"]*":.*?(?=^\1"|^\})'
)
_OTHER_TABLES = (
    r"(?ms)^\[(?![^\n]*(depend|patch|replace|source|index|build-system|uv\])).*?(?=^\[|\Z)"
)
_NO_CONTENT = re.compile(
    r"\s*(#|//|/?\*|<!--|--hash)|[^\w]*$|\s*\S+ ?[:=]? ?[\[{(]$|\s*</?\w+>$|\[.*\]$"
)


def _requirement(text: str) -> Pins:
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
    unrelated: str = ""
    """A pattern for the sections of it that have no bearing on dependencies."""


MANIFESTS = (
    Manifest(r"(package|composer)\.json", _package_json, _lines, _OTHER_KEYS),
    Manifest(r"(pyproject|Cargo)\.toml", _toml, _lines, _OTHER_TABLES),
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
    """And as it is, each changed line that may bear on them and that these do not account for."""
    try:
        changes = _interpreted(file, (file.hunks and manifest.read_part) or manifest.read)
    except ValueError:
        changes = []
    names = {part.lower() for one in changes for part in re.findall(r"[\w.@/-]+", one["name"])}
    versions = {side for one in changes for side in (one["before"], one["after"]) if side}
    sides = [_bearing(text, manifest) for text in (file.before, file.after)]
    for own, other, is_new in ((sides[0], sides[1], False), (sides[1], sides[0], True)):
        for text, line in own.items():
            parts = set(re.findall(r"[\w.@/-]+", text))
            if text not in other and not (names & {p.lower() for p in parts} or versions & parts):
                was, now = (None, text[:200]) if is_new else (text[:200], None)
                changes.append(
                    {"path": file.path, "name": "", "before": was, "after": now, "line": line}
                )
    return changes


def _bearing(text: str, manifest: Manifest) -> dict[str, int]:
    if manifest.unrelated:
        own = re.sub(r"(?ms)^([ \t]+)\"(\w*[dD]ependencies)\":.*?(?=^\1\"|^\})", _blank, text)
        text = re.sub(manifest.unrelated, _blank, own)
    lines = (re.sub(r"\s+(#|//) .*", "", one).strip(" \t,\\") for one in text.split("\n"))
    return {line: n for n, line in enumerate(lines, 1) if not _NO_CONTENT.match(line)}


def _blank(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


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
    python = path.endswith(("pyproject.toml", ".txt", ".in"))
    found: defaultdict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for name, version in read(text) if text.strip() else ():
        key = canonicalize_name(name) if python else name
        found[key][version.replace(" ", "")] = (name, version)
    return found
