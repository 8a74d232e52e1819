"""Where a repository's Python code is imported from, and which modules are its own."""

import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from skills.checks.checkers.adapter import Level, folders_above
from skills.checks.trial import words

ENDINGS = (".py", ".pyi")
MANIFESTS = r"pyproject\.toml|setup\.cfg|Pipfile|[^/]*requirements[^/]*\.(txt|in)"
_STAR = re.compile(rb"(?m)^\s*from +([\w.]+) +import +\*")
_FILLS_ITSELF = re.compile(rb"\b(?:globals|locals|vars)\(\)(?:\.update|\[.*\] =)|modules\[__name__")
_SHARED = re.compile(rb"extend_path|declare_namespace")


class Layout:
    def __init__(self, texts: Mapping[str, bytes], known: set[str]) -> None:
        """`known` has the files of the base and of the merged tree."""
        self._texts, self._known = texts, known

    @cached_property
    def _projects(self) -> list[str]:
        marks = re.compile(rf"(?:^|(?<=/))(?:{MANIFESTS}|setup\.py|manage\.py)$")
        found = {path[: mark.start()] for path in self._known if (mark := marks.search(path))}
        return sorted(
            one for one in found | {""} if f"{one}__init__.py" not in self._known or not one
        )

    @cached_property
    def _declared(self) -> set[str]:
        """The words of the manifests, which hold the names of third-party packages."""
        manifests = (t for path, t in self._texts.items() if not path.endswith(ENDINGS))
        return {word.decode(errors="replace") for word in words(b" ".join(manifests).lower())}

    @cached_property
    def _modules(self) -> dict[str, set[str]]:
        """The names that each folder offers for import."""
        found = defaultdict(set)
        for path in (one for one in self._known if one.endswith(ENDINGS)):
            folder, slash, name = path.rpartition(".")[0].removesuffix("/__init__").rpartition("/")
            found[folder + slash].add(name)
        return found

    def _home(self, path: str) -> str:
        """The folder that holds its outermost package, or its own."""
        above = folders_above(path)
        return next((one for one in above if f"{one}__init__.py" not in self._known), "")

    def roots(self, path: str) -> tuple[str, ...]:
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
        own = {one.rpartition("/")[0] + "/" for one in self._known if one.endswith(ENDINGS)}
        return {folder for one in own for folder in folders_above(one)}

    def places(self, module: str, path: str, roots: tuple[str, ...]) -> list[str]:
        name = module.lstrip(".")
        dots, rest = len(module) - len(name), name.replace(".", "/")
        starts = folders_above(path)[dots - 1 : dots] if dots else [*roots, self._home(path)]
        return [f"{start}{rest}".rstrip("/") for start in starts]

    def files(self, module: str, path: str, roots: tuple[str, ...]) -> list[str]:
        ends = (".py", ".pyi", "/__init__.py", "/__init__.pyi")
        names = (place + end for place in self.places(module, path, roots) for end in ends)
        return [name for name in names if name in self._known]

    def ownership(self, module: str, path: str, roots: tuple[str, ...]) -> Level:
        """Only a module that is surely the repository's own can be missing, or lack a name."""
        top = module.partition(".")[0]
        if not top:
            return "block" if any(self.places(module, path, roots)) else ""
        files, declared = self.files(top, path, roots), top.lower() in self._declared
        if top in sys.stdlib_module_names:
            return "block" if any(one in self._texts for one in files) else ""
        beside = set(self.files(top, path, ()))  # found only from the script's own folder
        rooted = set(files) - beside or (beside if self._home(path) in roots else set())
        own = any(f"{root}{top}/" in self._folders for root in roots)
        shared = any(_SHARED.search(self._texts.get(one, b"")) for one in files)
        if files and not shared and (rooted or not own):
            return "" if declared and rooted.isdisjoint(self._texts) else "block"
        # Other packages may share a namespace, and a folder may only be named after one.
        parts = module.split(".")
        if any(self.files(".".join(parts[: n + 1]), path, roots) for n in range(1, len(parts))):
            return "block"
        return "block" if own and not declared and self._is_imported(top, roots) else ""

    def _is_imported(self, top: str, roots: tuple[str, ...]) -> bool:
        """Whether any code takes this folder for a package, as none does with Alembic's."""
        starts = tuple(f"{root}{top}/" for root in roots)
        inside = (one.split(f"{top}/", 1)[1] for one in self._known if one.startswith(starts))
        names = "|".join({re.escape(re.split(r"[./]", one)[0]) for one in inside})
        use = re.compile(rf"{re.escape(top)}(\.| import )({names})\b".encode())
        return any(map(use.search, self._texts.values()))

    def is_open(self, path: str, roots: tuple[str, ...], depth: int = 0) -> bool:
        """It gets names from a package that is not here, or makes them as it runs."""
        text = self._texts.get(path, b"")
        for module in map(bytes.decode, _STAR.findall(text) if b"*" in text else ()):
            files = self.files(module, path, roots)
            if not files and module.partition(".")[0] not in sys.stdlib_module_names:
                return True
            if depth < 3 and any(self.is_open(one, roots, depth + 1) for one in files):
                return True
        return bool(_FILLS_ITSELF.search(text))
