"""Python, by `ty`. It sees the repository's code and the standard library, and no settings."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import unquote

from skills.checks.checkers.adapter import Checker, Error
from skills.checks.checkers.python_layout import ENDINGS, MANIFESTS, Layout
from skills.checks.trial import words
from skills.code.languages import PYTHON
from skills.code.tree import line_of, parse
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
_MAKES_MODULES = re.compile(rb"sys\.modules\[.*\] =")
_WAIVED_CALL = re.compile(r"# *(type: *ignore.*(call-|arg-type)|pyright: *ignore)")


class Python(Checker):
    language, program, endings = "Python", "ty", ENDINGS
    install = "Reinstall premerge, which depends on it."
    settings = MANIFESTS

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
            groups[self._layout.roots(path)].append(path)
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
        # The name of the method at hand would make each use of one member another error.
        message, _, hints = re.sub(r"\bSelf@\w+", "Self", text).partition("\n")
        if rule == "invalid-syntax":
            return Error(path, line, "syntax-error", message, "block", "block")
        names = re.findall(r"`([^`]+)`", message) or [""]
        error = Error(path, line, "stale-reference", message, "block", "block", names[-1])
        if rule in _TYPES:
            error = error._replace(kind="type-error", new="", old="warn", symbol=names[0])
        elif "`object.__init__`" in message:  # a decorator that is not installed may write one
            error = error._replace(new="warn", old="warn")
        elif rule == "unresolved-reference":
            if self._layout.is_open(path, roots):
                return None
            error = error._replace(needs="name")
        elif rule == "import-not-found":
            level = self._layout.ownership(names[0], path, roots)
            tops = self._layout.files(names[0].partition(".")[0], path, roots)
            if level and any(_MAKES_MODULES.search(self.texts.get(top, b"")) for top in tops):
                level = "warn"
            places = tuple(self._layout.places(names[0], path, roots))
            error = error._replace(new=level, old=level, modules=places, needs="name")
        elif message.startswith("Module `"):
            module, member = names[:2]
            level = self._layout.ownership(f"{module}.{member}".replace("..", "."), path, roots)
            if module.partition(".")[0] in sys.stdlib_module_names and not level:
                is_elsewhere = hints or member.startswith("_")  # in another version, or unlisted
                level = "" if is_elsewhere else "warn" if rule == "missing-attribute" else "block"
            if any(
                self._layout.is_open(one, roots)
                for one in self._layout.files(names[0], path, roots)
            ):
                return None
            places = tuple(
                f"{one}/{names[1]}" for one in self._layout.places(names[0], path, roots)
            )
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
        if (_WAIVED if rule in _NAMES else _WAIVED_CALL).search(code):
            return True
        guards = _guards(text) if re.search(expected, text) else []
        return any(line in lines and re.search(expected, guard) for lines, guard in guards)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.texts, {*self.texts, *self.other})


@lru_cache(maxsize=8)
def _guards(text: str) -> list[tuple[range, str]]:
    """The lines of each `try`, `with` and `if`, with what it catches, enters or tests."""
    root, found = parse(text, PYTHON), []
    for node in (n for k in ("try", "with", "if") for n in root.find_all(kind=f"{k}_statement")):
        clauses = [one for one in node.named_children() if one.kind() == "except_clause"]
        head = " ".join(one.text().partition(":")[0] for one in clauses or [node])
        if clauses and "," in head:  # one of several is caught for bad data, not for a bad call
            head = head.replace("TypeError", "")
        if body := node.field("body") or node.field("consequence"):
            found.append((range(line_of(node), body.range().end.line + 2), head))
    return found
