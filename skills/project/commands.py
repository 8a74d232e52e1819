"""The commands that a project's files make evident. Each is a fixed text, never the file's own."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

_TASKS = ("test", "lint", "check", "typecheck", "build")
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_BY_FILE = {
    "scripts/test": ["scripts/test"],
    "script/test": ["script/test"],
    "go.mod": ["go test ./...", "go vet ./..."],
    "Cargo.toml": ["cargo test", "cargo check"],
    "gradlew": ["./gradlew test"],
    "pom.xml": ["mvn -B test"],
    ".rspec": ["bundle exec rspec"],
    "mix.exs": ["mix test"],
    "Package.swift": ["swift test"],
    "*.sln": ["dotnet test"],
    "phpunit.xml*": ["vendor/bin/phpunit"],
}
_PYTHONS = (".venv/bin/python", "venv/bin/python", r".venv\Scripts\python.exe")


def conventional(top: Path) -> list[str]:
    make = _text(top, "GNUmakefile", "Makefile", "makefile")
    return [
        *(f"make {task}" for task in _TASKS if re.search(rf"(?m)^{task} *:(?!=)", make)),
        *_node(top),
        *_python(top),
        *(command for name, found in _BY_FILE.items() if _has(top, name) for command in found),
    ]


def _has(top: Path, *patterns: str) -> bool:
    return any(path.is_file() for pattern in patterns for path in top.glob(pattern))


def _text(top: Path, *names: str) -> str:
    files = (top / name for name in names if (top / name).is_file())
    return "\n".join(file.read_text("utf-8-sig", "replace") for file in files)


def _node(top: Path) -> Iterator[str]:
    try:
        scripts = dict(json.loads(_text(top, "package.json"))["scripts"])
    except KeyError:
        return
    except (ValueError, TypeError):  # the package manager will say what is wrong with it
        scripts = {"test": ""} if _has(top, "package.json") else {}
    runner = next((name for lock, name in _NODE_LOCKS.items() if _has(top, lock)), "npm")
    for task in _TASKS:
        if task in scripts and "no test specified" not in str(scripts[task]):
            yield "npm test" if (runner, task) == ("npm", "test") else f"{runner} run {task}"


def _python(top: Path) -> Iterator[str]:
    settings = _text(top, "pyproject.toml", "setup.cfg", "tox.ini")
    python = next((name for name in _PYTHONS if os.access(top / name, os.X_OK)), None)
    for lock, runner in (("uv.lock", "uv run --frozen"), ("poetry.lock", "poetry run")):
        if not python and _has(top, lock) and shutil.which(runner.split()[0]):
            python = f"{runner} python"
    python = python or ("python" if shutil.which("python") else "python3")
    tests = ("pytest.ini", "conftest.py", "test_*.py", "test*/test_*.py", "test*/*/test_*.py")
    if re.search(r"(?m)^\[(?:tool[.:])?pytest", settings) or _has(top, *tests):
        yield f"{python} -m pytest"
    if "[tool.ruff" in settings or _has(top, "ruff.toml", ".ruff.toml"):
        ruff = "ruff" if python.startswith("python") else f"{python} -m ruff"
        yield f"{ruff} check --no-fix"
    if re.search(r"(?ms)^\[(?:tool\.)?mypy\](?:(?!^\[).)*^files *=", settings):
        yield f"{python} -m mypy"
