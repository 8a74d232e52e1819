"""TypeScript and JavaScript, by `tsc`, with those of the project's options that find its code."""

import contextlib
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cached_property

from skills.checks.checkers.adapter import Checker, Error, Level, folders_above
from skills.checks.checkers.tsconfig import for_tsc, options_of, read_json
from skills.core.paging import Json
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git.objects import decode

_JS = (".js", ".jsx", ".mjs", ".cjs")
_FIXED = {
    "checkers": 1,  # each further one repeats much of the work
    **dict.fromkeys(("noEmit", "skipDefaultLibCheck", "allowJs", "checkJs", "listFiles"), True),
    **dict.fromkeys(("allowImportingTsExtensions", "noUncheckedSideEffectImports"), True),
    "target": "esnext",
    "module": "preserve",
    "moduleResolution": "bundler",
    "types": [],
    "jsx": "preserve",
    "noImplicitAny": False,
    "resolveJsonModule": False,
}
_NAME = (2304, 2552, 2503, 2662, 2663, 18004)
_MODULE = (2307, 2882)
_EXPORT = (1192, 2305, 2306, 2459, 2460, 2613, 2614, 2694, 2724, 1361, 1362)
_ARGUMENTS = (2554, 2555, 2575)
_MEMBER = (2339, 2551, 2576)
_TWICE = (2300, 2323, 2393, 2440, 2451, 2528)
_TYPES = (2345, 2353, 2420, 2515, 2561, 2654, 2739, 2741)
_REPORT = re.compile(r"(?m)^(\S.*?)\((\d+),\d+\): error TS(\d+): (.*)")
_CANARY = "canary.ts"
"""tsc checks no types once any file has a syntax error. An error in this file shows that it did."""
_IS_MODULE = re.compile(rb"(?m)^\s*(import|export)\b|\brequire\(|\bmodule\.exports\b")
_STAR = re.compile(rb"""export (?:type )?\* from ['"]([^'"]+)""")
_OWN = re.compile(r"\.|[@~#]/")
_SEALED = re.compile(rb"\b(?:class|interface|enum) (\w+) (?:implements|\{)")
_ASSERTS = re.compile(rb"""(?<=['"] )assert(?= \{)""")
"""The old word for an import's attributes, which TypeScript 7 refuses."""
_DECLARES = re.compile(rb"\bdeclare (global|module)\b")
_WELL_KNOWN = re.compile(
    r"__\w+|global|(set|clear)Immediate|NodeJS|Buffer\w*|Bun|Deno|JSX|React|expect|vi|jest|cy"
    r"|Cypress|(before|after)(Each|All)?|chrome|browser"
)
"""Globals of runtimes and test runners, whose types are not installed here."""


class TypeScript(Checker):
    language, program = "TypeScript and JavaScript", "tsc"
    endings = (".ts", ".tsx", ".mts", ".cts", *_JS)
    install = "Install it outside the repository: `npm install -g typescript`."
    settings = r"package\.json|.*[jt]sconfig.*\.json"
    pivots = ("tsconfig.json", "tsconfig.base.json", "tsconfig.app.json", "jsconfig.json")

    def on_disk(self, path: str, text: bytes) -> bytes | None:
        """Only the files that are asked about get checked, which is most of the time saved."""
        if not path.endswith(self.endings):
            return text if path.endswith("package.json") else None
        if b"\0" in text:  # UTF-16, which tsc reads if it is left alone
            return text
        return b"// @ts-nocheck\n" + re.sub(rb"\A(\xef\xbb\xbf)?(#!.*)?", b"", _modern(text))

    async def errors(self, paths: Collection[str]) -> list[Error]:
        groups = defaultdict(list)
        for path in paths:
            if b"@flow" in self.texts[path][:2000]:
                self.skipped[path] = "written in Flow"
            else:
                groups[self._nearest(path, "tsconfig.json", "jsconfig.json")].append(path)
        await in_thread(self._link_workspaces)
        found = []
        for config, own in groups.items():
            for path in own:
                (self.top / path).write_bytes(_modern(self.texts[path]))
            broken: set[str] = set()
            found += await self._project(config, own, broken)
            self.put({path: self.texts[path] for path in (*own, *broken)})
        return found

    async def _project(self, config: str, paths: list[str], broken: set[str]) -> list[Error]:
        folder, options = folders_above(config)[0], options_of(self.texts, config)
        files = [f"tree/{path}" for path in {*paths, *self._ambient(folder)}] + [_CANARY]
        given, found = {"strict": False, **for_tsc(options), **_FIXED}, list[Error]()
        (self.scratch / _CANARY).write_text("export const canary = missing\n")
        for _ in range(4):
            settings = json.dumps({"compilerOptions": given, "files": sorted(files)})
            (self.scratch / "tsconfig.json").write_text(settings)
            said = await self.run(self.executable, "--pretty", "false", ok=(0, 1, 2), GOGC="400")
            read = [one for one in said.splitlines() if one.endswith(self.endings)]
            read = [one for one in read if not _REPORT.match(one) and not one.startswith(" ")]
            inside = [f"tree/{path}" for path in map(self.inside, read) if path]
            library = sum(
                bool(re.search(r"/lib(\.[\w.]+)?\.d\.ts$", one))
                for one in read
                if not self.inside(one)
            )
            if len(inside) + library + 1 < len(read):  # an import leads out of the tree
                files, given = [*inside, _CANARY], given | {"noResolve": True}
                continue
            named = ((self.inside(f), int(n), int(c), m) for f, n, c, m in _REPORT.findall(said))
            reports = [(path, line, code, text) for path, line, code, text in named if path]
            if f"{_CANARY}(" in said:
                own = (one for one in reports if one[0] in paths)
                return found + [e for one in own if (e := self._read(options, *one))]
            if not reports:
                break
            for path, line, _, message in reports:
                if path in paths and path not in broken:
                    found.append(Error(path, line, "syntax-error", message, "block", "block"))
                broken.add(path)
                anything = (
                    "module.exports = JSON.parse('')"
                    if path.endswith(_JS)
                    else "declare const x: any; export = x"
                )
                (self.top / path).write_text(f"// @ts-nocheck\n{anything}")
        first = re.search(r"error TS.{,200}", said)
        raise SkillError(f"`tsc` checked no types. {first[0] if first else ''}".strip())

    def _read(self, options: Json, path: str, line: int, code: int, message: str) -> Error | None:
        message = re.sub(r"""'"([^"']*)"'|'([^']*)'""", lambda m: f"`{m[1] or m[2]}`", message)
        message = message.replace(f"{self.top.as_posix()}/", "")
        names, script = re.findall(r"`([^`]+)`", message) or [""], path.endswith(_JS)
        error = Error(path, line, "stale-reference", message, "block", "block", names[0])
        if code in _NAME and not _WELL_KNOWN.fullmatch(names[0]):
            level: Level = "" if script else "warn" if self._has_globals(path, options) else "block"
            shared = script and not _IS_MODULE.search(
                self.texts[path]
            )  # scripts share their globals
            return error._replace(new=level, old="" if shared else "block", needs="name")
        if code in _MODULE:
            return self._missing_module(error, options)
        if code in _EXPORT or (code in _MEMBER and "`typeof import(" in message):
            if code != 1192 and any(self._is_open(name) for name in names):
                return None
            symbol = names[1] if code in (2305, 2459, 2460, 2614, 2694, 2724) else names[0]
            return error._replace(
                symbol=symbol, new="warn" if script and code in _MEMBER else "block"
            )
        if code in _TWICE and _IS_MODULE.search(self.texts[path]) and (code == 2451 or not script):
            return error._replace(kind="duplicate-definition")
        if code in _MEMBER and names[-1] in ("unknown", "{}", "never", "object"):
            return None  # what is left of a type from a package that is not here
        if script:  # where any number of arguments will do, and any member may be added
            return None
        if code in _ARGUMENTS:
            return error
        if code in _MEMBER:
            level = (
                "warn" if names[1:2] and names[1].removeprefix("typeof ") in self._sealed else ""
            )
            return error._replace(new=level, old="warn", needs="member")
        if code in _TYPES:
            return error._replace(kind="type-error", new="", old="warn", symbol="")
        return None

    def _missing_module(self, error: Error, options: Json) -> Error | None:
        name = re.sub(r"\?.*|\.[cm]?[jt]sx?$", "", error.symbol)
        places = [posixpath.join(posixpath.dirname(error.path), name)] if name[:1] == "." else []
        for pattern, targets in options.get("paths", {}).items():
            start, star, end = pattern.partition("*")
            if start and (fnmatchcase(name, f"{start}*{end}") if star else name == start):
                places += [t.replace("*", name[len(start) :].removesuffix(end)) for t in targets]
        places = [re.sub(r"\.[jt]sx?$", "", posixpath.normpath(place)) for place in places]
        if places and not any(p.startswith(("..", "/")) or "node_modules" in p for p in places):
            return error._replace(modules=tuple(places))
        # Anything else is a package, unless it was found until a file went.
        gone = self.has_lost_files or any(path.endswith(".json") for path in self.other)
        return error._replace(new="") if gone else None

    @cached_property
    def _sealed(self) -> set[str]:
        """Types that inherit nothing, so that all their members are in the tree."""
        found = (_SEALED.findall(text) for text in self.texts.values())
        return {name.decode() for names in found for name in names}

    @cached_property
    def _open(self) -> set[str]:
        """The last words of imports that may lead to `export * from` a package that is not here."""

        def names(path: str) -> list[str]:
            *folders, stem = path.rpartition(".")[0].removesuffix(".d").split("/")
            return [stem, *folders, "."] if stem == "index" else [stem]

        stars = {
            path: [decode(name) for name in _STAR.findall(text)]
            for path, text in self.texts.items()
            if b"export *" in text or b"export type *" in text
        }
        known, found = {name for path in self.texts for name in names(path)}, set[str]()
        for _ in range(4):
            for path, modules in stars.items():
                if any(
                    not _OWN.match(m) or _last(m) in found or _last(m) not in known for m in modules
                ):
                    found.update(names(path))
        return found

    def _is_open(self, module: str) -> bool:
        return bool(re.search(r"[/.@]", module)) and _last(module) in self._open

    def _has_globals(self, path: str, options: Json) -> bool:
        """Whether packages that are not installed may declare some."""
        manifests = (self.texts.get(f"{one}package.json", b"") for one in folders_above(path))
        return bool(options.get("types")) or any(b'"@types/' in text for text in manifests)

    def _nearest(self, path: str, *names: str) -> str:
        files = (folder + name for folder in folders_above(path) for name in names)
        return next((file for file in files if file in self.texts), "")

    def _ambient(self, folder: str) -> list[str]:
        """The files that declare what others use without an import."""
        return [
            path
            for path, text in self.texts.items()
            if path.startswith(folder)
            and path.endswith((".ts", ".tsx"))
            and ((b"declare " in text and _DECLARES.search(text)) or not _IS_MODULE.search(text))
        ]

    def _link_workspaces(self) -> None:
        """The repository's own packages, as a package manager would link them."""
        for path in sorted(one for one in self.texts if one.endswith("/package.json")):
            name = read_json(self.texts, path).get("name")
            if isinstance(name, str) and re.fullmatch(r"(@\w[\w.-]*/)?\w[\w.-]*", name):
                link = self.scratch / "node_modules" / name
                with contextlib.suppress(OSError):  # it is there, or Windows does not allow links
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to((self.top / path).parent, target_is_directory=True)


def _modern(text: bytes) -> bytes:
    return _ASSERTS.sub(b"with", text) if b" assert {" in text else text


def _last(module: str) -> str:
    name = re.sub(r"""\.[cm]?[jt]sx?\b|/?["'].*""", "", module.rstrip("/").rpartition("/")[2])
    return name.replace("..", ".")
