"""Go, by its own `go/types`. `go build` and `go vet` stop at a module that is not downloaded."""

import json
import os
import re
import sys
from collections.abc import Collection
from pathlib import Path

from skills.checks.checkers.adapter import Checker, Error
from skills.core.caches import cache_path
from skills.errors import SkillError

_DRIVER = Path(__file__).with_name("driver.go")
_OFFLINE = {
    "GOTOOLCHAIN": "local",
    "GOPROXY": "off",
    "GOENV": "off",
    "GOWORK": "off",
    "CGO_ENABLED": "0",
}
_MISSING = re.compile(
    r"undefined: ([\w.]+)|(\S+) undefined \(|name (\w+) not exported|unknown field (\w+)"
    r"|(?:not enough|too many) arguments in call to (\S+)"
)
_TWICE = re.compile(r"(\S+) (?:redeclared|already declared)")
_SIDE_EFFECT = re.compile(
    r"^\s|^$|could not import|invalid type|cannot infer|without instantiation"
)
"""What an unknown package may cause, and the further lines of an error."""


class Go(Checker):
    language, program, endings = "Go", "go", (".go",)
    install = "Install Go from https://go.dev/dl/."
    settings = r"go\.mod"

    async def errors(self, paths: Collection[str]) -> list[Error]:
        modules = {
            name[1].decode(errors="replace"): path.removesuffix("go.mod")
            for path, text in sorted(self.texts.items(), key=lambda one: -len(one[0]))
            if path.endswith("go.mod") and (name := re.search(rb'(?m)^module\s+"?([^\s"]+)', text))
        }
        root, version = (await self._go("env", "GOROOT", "GOVERSION")).splitlines()
        for folder in {f for f in modules.values() if any(path.startswith(f) for path in paths)}:
            wanted = re.search(rb"(?m)^go 1\.(\d+)", self.texts[f"{folder}go.mod"])
            if (
                wanted
                and (own := re.search(r"go1\.(\d+)", version))
                and int(own[1]) < int(wanted[1])
            ):
                raise SkillError(f"`go` is {version}, and the code needs 1.{int(wanted[1])}.")
        request = {"Goroot": root, "Modules": modules, "Files": sorted(paths)}
        (self.scratch / "request.json").write_text(json.dumps(request))
        said = await self.run(await self._driver(root, version), "request.json")
        return [one for line in said.splitlines() if (one := self._read(**json.loads(line)))]

    async def _go(self, *words: str) -> str:
        cache = {name: os.environ[name] for name in ("GOCACHE",) if name in os.environ}
        if "HOME" not in os.environ and not cache:
            cache = {"GOCACHE": str(self.scratch / "cache")}
        return await self.run(self.executable, *words, ok=(0,), **_OFFLINE, **cache)

    async def _driver(self, *toolchain: str) -> str:
        """Built from our own source, once for each version of Go."""
        source, ending = _DRIVER.read_bytes(), ".exe" if sys.platform == "win32" else ""
        built = cache_path(self.host.folder("tools"), source, *toolchain).with_suffix(ending)
        if not built.exists():
            (self.scratch / "driver.go").write_bytes(source)
            (self.scratch / "go.mod").write_text("module driver\ngo 1.19\n")
            await self._go(
                "build", "-buildvcs=false", "-ldflags=-s -w", "-o", "driver.bin", "driver.go"
            )
            (self.scratch / "driver.bin").replace(built)
        return str(built)

    def _read(self, path: str, line: int, kind: str, message: str) -> Error | None:
        message = message.partition("\n")[0].replace("tree/", "")
        error = Error(path, line, "stale-reference", message, "block", "block")
        if kind == "skipped":
            self.skipped[path] = message
        elif kind == "syntax":
            return error._replace(kind="syntax-error")
        elif kind == "import":
            text = f"There is no package in `{message}`"
            return error._replace(message=text, symbol=message, modules=(message,))
        elif found := _MISSING.match(message):
            name = found[found.lastindex or 0].rpartition(".")[2]
            return error._replace(symbol=name, needs="name" if found[1] else "")
        elif found := _TWICE.search(message):
            text = f"`{found[1]}` is declared twice"
            return error._replace(kind="duplicate-definition", message=text, symbol=found[1])
        elif not _SIDE_EFFECT.search(message):
            return error._replace(kind="type-error")
        return None
