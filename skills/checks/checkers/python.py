"""Python, by `ty`. It sees the repository's code and the standard library, and no settings."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from skills.checks.checkers.adapter import Checker, Error, Level, folders_above
from skills.checks.trial import words
from skills.code.languages import PYTHON
from skills.code.tree import parse
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git.objects import decode

_VERSION = "3.15"
"""The newest, which accepts the most syntax."""
_ARGUMENTS = (
    "missing-argument",
    "unknown-argument",
    "too-many-positional-arguments",
    "parameter-already-assigned",
    "positional-only-parameter-as-kwarg",
)
_TYPES = ("invalid-argument-type", "abstract-class-instantiation", "missing-typed-dict-key")
_NAMES = ("unresolved-reference", "import-not-found", "missing-module-member", "missing-attribute")
_REPORT = re.compile(r"(?m)^::\w+ title=ty \(([\w-]+)\),file=([^,]*),line=(\d+).*?::.*?: \1: (.*)")
_STAR = re.compile(rb"(?m)^\s*from +([\w.]+) +import +\*")
_FILLS_ITSELF = re.compile(rb"\b(?:globals|locals|vars)\(\)(?:\.update|\[.*\] =)|modules\[__name__")
_SHARED = re.compile(rb"extend_path|declare_namespace")
_TYPING_ONLY = re.compile(rb"(?m)^if (?:\w+\.)?TYPE_CHECKING:")
_EXPECTED = {
    "unresolved-reference": r"NameError",
    "import-not-found": r"ImportError|ModuleNotFoundError",
    "missing-module-member": r"ImportError",
    "missing-attribute": r"AttributeError|hasattr",
    **dict.fromkeys(_ARGUMENTS + _TYPES, r"TypeError"),
}
_WAIVED = re.compile(
    r"# *(noqa(?!:)|noqa:.*F821|type: *ignore.*(-defined|union-attr|import)|pyright: *ignore"
    r"|pylint: *disable.*(undefined-var|no-name-in|no-member))"
)


class Python(Checker):
    language, program, endings = "Python", "ty", (".py", ".pyi")
    install = "Reinstall premerge, which depends on it."
    settings = r"pyproject\.toml|setup\.cfg|Pipfile|.*requirements.*\.(txt|in)"

    @classmethod
    def find(cls, avoid: Path | None = None) -> str | None:
        try:
            from ty import find_ty_bin

            return find_ty_bin()
        except (ImportError, FileNotFoundError):
            return None

    def on_disk(self, path: str, text: bytes) -> bytes | None:
        """A script's inline settings could point ty anywhere. And it reads only UTF-8."""
        plain = text if text.isascii() else text.decode(errors="ignore").encode()
        return super().on_disk(path, plain.replace(b"# /// script", b"# script"))

    async def errors(self, paths: Collection[str]) -> list[Error]:
        found = await self._ask(paths)
        hidden = {p: self.texts[p] for p in self.other if self._hid_an_import(p)}
        if hidden:  # what is there only for type checkers cannot be imported by running code
            shown = {p: self.texts[p] for p in {*hidden, *paths} if b"TYPE_CHECK" in self.texts[p]}
            self.put({path: _TYPING_ONLY.sub(b"if False:", text) for path, text in shown.items()})
            running = await self._ask(paths)
            self.put(shown)
            found += [e for e in running if "has no member" in e.message and e not in found]
        return found

    def _hid_an_import(self, path: str) -> bool:
        now, before = self.texts.get(path, b""), self.other[path] or b""
        if not _TYPING_ONLY.search(now):
            return False
        imports = rb"(?m)^%s(?:from \S+ )?import (\([^)]*|.*)"
        was, top, inner = (
            words(b" ".join(re.findall(imports % indent, text)))
            for indent, text in ((b"", before), (b"", now), (b" +", now))
        )
        return bool((was - top) & inner)

    async def _ask(self, paths: Collection[str]) -> list[Error]:
        (self.scratch / f"env/lib/python{_VERSION}/site-packages").mkdir(
            parents=True, exist_ok=True
        )
        (self.scratch / "env/Lib/site-packages").mkdir(parents=True, exist_ok=True)  # on Windows
        groups = defaultdict(list)
        for path in paths:
            groups[self._roots(path)].append(path)
        return [one for roots, own in groups.items() for one in await self._project(roots, own)]

    async def _project(self, roots: tuple[str, ...], paths: list[str]) -> list[Error]:
        present = [f"tree/{root}" for root in roots if (self.top / root).is_dir()]
        rules = "".join(f'{rule} = "error"\n' for rule in _NAMES + _ARGUMENTS + _TYPES)
        (self.scratch / "ty.toml").write_text(
            f'[environment]\npython = "env"\npython-version = "{_VERSION}"\n'
            f'python-platform = "all"\nroot = {json.dumps(present, ensure_ascii=False)}\n'
            f'[src]\nrespect-ignore-files = false\n[rules]\nall = "ignore"\n{rules}',
            encoding="utf-8",
        )
        (self.scratch / "files").write_text("\n".join(f"tree/{p}" for p in paths), encoding="utf-8")
        options = ("--config-file=ty.toml", "--output-format=github", "--exit-zero")
        said = await self.run(self.executable, "check", *options, "@files")
        if failure := re.search(r"(?m)^::\w+ title=ty \((panic|io)\)", said):
            raise SkillError(f"`ty` reported an error of its own ({failure[1]}).")
        named = ((self.inside(unquote(f)), n, rule, t) for rule, f, n, t in _REPORT.findall(said))
        read = (
            self._read(path, int(n), rule, unquote(t), roots) for path, n, rule, t in named if path
        )
        return await in_thread(lambda: list(filter(None, read)))

    def _read(
        self, path: str, line: int, rule: str, text: str, roots: tuple[str, ...]
    ) -> Error | None:
        message, _, hints = text.partition("\n")
        if rule == "invalid-syntax":
            return Error(path, line, "syntax-error", message, "block", "block")
        names = re.findall(r"`([^`]+)`", message) or [""]
        error = Error(path, line, "stale-reference", message, "block", "block", names[-1])
        if rule in _TYPES:
            error = error._replace(kind="type-error", new="", old="warn", symbol=names[0])
        elif rule == "unresolved-reference":
            if self._is_open(path, roots):
                return None
            error = error._replace(needs="name")
        elif rule == "import-not-found":
            level = self._ownership(names[0], path, roots)
            places = tuple(self._places(names[0], path, roots))
            error = error._replace(new=level, old=level, modules=places, needs="name")
        elif message.startswith("Module `"):
            level = self._ownership(names[0], path, roots)
            if names[0].partition(".")[0] in sys.stdlib_module_names and not level:
                level = "" if hints or names[1].startswith("_") else "warn"
            if any(self._is_open(one, roots) for one in self._files(names[0], path, roots)):
                return None
            places = tuple(f"{one}/{names[1]}" for one in self._places(names[0], path, roots))
            error = error._replace(new=level, old=level, modules=places)
        elif rule == "missing-attribute":
            if names[0] in ("object", "None"):  # what is left of a type that could not be followed
                return None
            error = error._replace(new="warn", old="warn", needs="member")
        return error if (error.new or error.old) and not self._allowed(path, line, rule) else None

    def _allowed(self, path: str, line: int, rule: str) -> bool:
        """The code reckons with this very failure."""
        text, expected = decode(self.texts[path]), _EXPECTED.get(rule, "")
        code = "".join(text.split("\n")[line - 1 : line])
        if rule in _NAMES and _WAIVED.search(code):
            return True
        if not re.search(expected, text):
            return False
        if (path, text) not in self._guards:
            self._guards[path, text] = list(_guards(text))
        guards = self._guards[path, text]
        return any(line in lines and re.search(expected, guard) for lines, guard in guards)

    @cached_property
    def _guards(self) -> dict[tuple[str, str], list[tuple[range, str]]]:
        return {}

    @cached_property
    def _known(self) -> set[str]:
        """The files of either tree."""
        return {*self.texts, *self.other}

    @cached_property
    def _projects(self) -> list[str]:
        marks = re.compile(
            rf"(?:^|(?<=/))(?:{self.settings}|setup\.py|manage\.py)$".replace(".*", "[^/]*")
        )
        found = {path[: mark.start()] for path in self._known if (mark := marks.search(path))}
        return sorted(
            one for one in found | {""} if f"{one}__init__.py" not in self._known or not one
        )

    @cached_property
    def _declared(self) -> set[str]:
        """The words of the manifests, which hold the names of third-party packages."""
        manifests = (t for path, t in self.texts.items() if not path.endswith(self.endings))
        return {word.decode(errors="replace") for word in words(b" ".join(manifests).lower())}

    @cached_property
    def _modules(self) -> dict[str, set[str]]:
        """The names that each folder offers for import."""
        found = defaultdict(set)
        for path in (one for one in self._known if one.endswith(self.endings)):
            folder, slash, name = path.rpartition(".")[0].removesuffix("/__init__").rpartition("/")
            found[folder + slash].add(name)
        return found

    def _home(self, path: str) -> str:
        """The folder that holds its outermost package, or its own."""
        above = folders_above(path)
        return next((one for one in above if f"{one}__init__.py" not in self._known), "")

    def _roots(self, path: str) -> tuple[str, ...]:
        """Its own project first. A script's folder, which ty tries last, leads if that matters."""
        near = sorted(self._projects, key=lambda one: -len(one) if path.startswith(one) else 1)
        shared = [one for one in near if path.startswith(one) or self._is_packaged(one)]
        roots = [f"{one}{inner}" for one in shared for inner in ("src/", "", "lib/", "python/")]
        roots = [
            one for one in roots if one in self._folders and f"{one}__init__.py" not in self._known
        ]
        home = self._home(path)
        clash = any(self._modules[home] & self._modules[one] - {"conftest"} for one in roots)
        is_namespace = home.rstrip("/").rpartition("/")[2] in self._modules[home]
        if home not in roots and ((clash and not is_namespace) or not roots):
            return home, *roots
        for index, root in enumerate(roots):  # projects whose names differ can share one run
            if any(self._modules[root] & self._modules[o] - {"setup"} for o in roots[:index]):
                return tuple(roots)
        return tuple(sorted(roots, reverse=True))

    def _is_packaged(self, folder: str) -> bool:
        named = any(f"{folder}{name}" in self._known for name in ("pyproject.toml", "setup.py"))
        return named and not re.search(r"(^|/)(tests?|examples?|docs?|templates?)/", folder)

    @cached_property
    def _folders(self) -> set[str]:
        own = {one.rpartition("/")[0] + "/" for one in self._known if one.endswith(self.endings)}
        return {folder for one in own for folder in folders_above(one)}

    def _places(self, module: str, path: str, roots: tuple[str, ...]) -> list[str]:
        name = module.lstrip(".")
        dots, rest = len(module) - len(name), name.replace(".", "/")
        starts = folders_above(path)[dots - 1 : dots] if dots else [*roots, self._home(path)]
        return [f"{start}{rest}".rstrip("/") for start in starts]

    def _files(self, module: str, path: str, roots: tuple[str, ...]) -> list[str]:
        ends = (".py", ".pyi", "/__init__.py", "/__init__.pyi")
        names = (place + end for place in self._places(module, path, roots) for end in ends)
        return [name for name in names if name in self._known]

    def _ownership(self, module: str, path: str, roots: tuple[str, ...]) -> Level:
        """Only a module that is surely the repository's own can be missing, or lack a name."""
        top = module.partition(".")[0]
        if not top:
            return "block" if any(self._places(module, path, roots)) else ""
        files, declared = self._files(top, path, roots), top.lower() in self._declared
        if top in sys.stdlib_module_names:
            return "block" if any(one in self.texts for one in files) else ""
        beside = set(self._files(top, path, ()))  # found only from the script's own folder
        rooted = set(files) - beside or (beside if self._home(path) in roots else set())
        own = any(f"{root}{top}/" in self._folders for root in roots)
        shared = any(_SHARED.search(self.texts.get(one, b"")) for one in files)
        if files and not shared and (rooted or not own):
            return "" if declared and rooted.isdisjoint(self.texts) else "block"
        # Other packages may share a namespace, and a folder may only be named after one.
        parts = module.split(".")
        if any(self._files(".".join(parts[: n + 1]), path, roots) for n in range(1, len(parts))):
            return "block"
        return "warn" if own and not declared and len(parts) > 1 else ""

    def _is_open(self, path: str, roots: tuple[str, ...], depth: int = 0) -> bool:
        """It gets names from a package that is not here, or makes them as it runs."""
        text = self.texts.get(path, b"")
        for module in map(bytes.decode, _STAR.findall(text) if b"*" in text else ()):
            files = self._files(module, path, roots)
            if not files and module.partition(".")[0] not in sys.stdlib_module_names:
                return True
            if depth < 3 and any(self._is_open(one, roots, depth + 1) for one in files):
                return True
        return bool(_FILLS_ITSELF.search(text))


def _guards(text: str) -> Iterator[tuple[range, str]]:
    """The lines of each `try`, `with` and `if`, with what it catches, enters or tests."""
    root = parse(text, PYTHON)
    for node in (n for k in ("try", "with", "if") for n in root.find_all(kind=f"{k}_statement")):
        body = node.field("body") or node.field("consequence")
        clauses = [one for one in node.named_children() if one.kind() == "except_clause"]
        heads = [one.text().partition(":")[0] for one in clauses or [node]]
        if body:
            yield range(node.range().start.line + 1, body.range().end.line + 2), " ".join(heads)
