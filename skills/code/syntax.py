"""Syntax errors. Any parser also rejects some valid code, so compare before with after."""

import json
import re
import symtable
import tomllib
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

from skills.code.languages import Language, language_of
from skills.code.paths import is_built
from skills.code.tree import Node, line_of, parse

_NEWER_PYTHON = re.compile(r"\s*(type \w|(async )?(def|class) \w+\[|except\b.*,|lazy )|.*\bt[\"']")
_LENIENT_JSON = re.compile(r"(^|/)(\.[^/]+|[jt]sconfig[^/]*|[^/]*rc\.json|devcontainer.json)(/|$)")
_MACRO = re.compile(r"(?m)^(?:\s*|\w.*)\b[A-Z]+_[A-Z_]+\b")
_TEMPLATE_LINE = re.compile(r"(?m)^[ \t]*(\{%|\{\{-|<%)|\{\{ ?cookiecutter")
_INDENTED = re.compile(r"[\r\n]*[ \t]+[^#\s]")


@dataclass(frozen=True)
class SyntaxProblem:
    line: int
    message: str
    exact: bool = False
    """The language's own parser says so, and not a grammar."""

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


def new_syntax_error(before: str, after: str, path: str) -> SyntaxProblem | None:
    """What is wrong with `after` and was not with `before`."""
    language, fragment = language_of(path), is_fragment(before)
    if (error := syntax_error(after, path, fragment=fragment)) is None:
        return None
    if not before.strip() or not syntax_error(before, path, fragment=fragment):
        return error
    return next(iter(new_syntax_errors(before, after, language)), None) if language else None


def is_template(path: str, text: str) -> bool:
    """For a file that does not parse: whether it is meant to be filled in first."""
    inline = "template" in path.lower() and re.search(r"\{\{ ?[\w.]+|<%|\$\{?\w", text)
    return bool(inline or "{{" in path or _TEMPLATE_LINE.search(text))


def is_bundle(path: str, text: bytes) -> bool:
    """Much code on one line: a tool wrote it, and walking its syntax tree takes quadratic time."""
    if is_built(path):
        return True
    long = (line for line in text.split(b"\n") if len(line) > 5_000) if len(text) > 5_000 else ()
    return any(line.count(b";") + line.count(b"=") > 200 for line in long)


def loose_json(text: str) -> Any:
    """JSON with comments and trailing commas, as many tools read it. Lines keep their numbers."""
    for extra in (r"//.*|/\*[\s\S]*?\*/", r",(?=\s*[]}])"):
        text = re.sub(
            rf'("(?:[^"\\\n]|\\.)*+")|{extra}', lambda m: m[1] or "\n" * m[0].count("\n"), text
        )
    return json.loads(text, parse_int=str)


def is_fragment(text: str) -> bool:
    return bool(_INDENTED.match(text))


def syntax_error(text: str, path: str, *, fragment: bool = False) -> SyntaxProblem | None:
    """The first one, by the best parser at hand. A `fragment` is part of a block."""
    language = language_of(path)
    if path.endswith(".toml"):
        return _toml(text)
    if path.endswith(".json") and not _LENIENT_JSON.search(path):
        return _json(text)
    if language is None:
        return None
    if language.name == "python":
        return _python(text, fragment)
    errors = syntax_errors(text, language)
    if errors and language.name in ("c", "cpp"):
        errors = _beside_no_macro(errors, text) or (
            errors if text.count("{") != text.count("}") else []
        )
    return next(iter(errors), None)


def _beside_no_macro(errors: list[SyntaxProblem], text: str) -> list[SyntaxProblem]:
    """No grammar can read what a macro expands to."""
    lines = text.split("\n")
    return [
        error
        for error in errors
        if "`#" not in error.message
        and not lines[error.line - 1].lstrip().startswith("#")
        and not _MACRO.search("\n".join(lines[max(error.line - 2, 0) : error.line]))
    ]


def syntax_errors(text: str, language: Language) -> list[SyntaxProblem]:
    """What the grammar could not read, or had to supply, in order."""
    return errors_in(parse(text, language))


def errors_in(root: Node) -> list[SyntaxProblem]:
    found = []
    for node in root.find_all(any=[{"kind": "ERROR"}, {"regex": r"\A\z"}]):
        if node.kind() == "ERROR":
            start = node.text().strip().partition("\n")[0].strip()[:60]
            found.append(SyntaxProblem(line_of(node), f"unexpected `{start}`"))
        elif not node.is_named() or node.kind().endswith("identifier"):
            found.append(SyntaxProblem(line_of(node), f"missing `{node.kind()}`"))
    return found


def new_syntax_errors(before: str, after: str, language: Language) -> list[SyntaxProblem]:
    """The errors that an edit brought in. Empty unless there are more of them than before."""
    now = syntax_errors(after, language)
    earlier = syntax_errors(before, language) if now else []
    if len(now) <= len(earlier):
        return []
    known = Counter(problem.message for problem in earlier)
    return [problem for problem in now if not known[problem.message]] or now


def _python(text: str, fragment: bool) -> SyntaxProblem | None:
    """Python's own parser, which unlike the grammar knows about indentation."""
    text = text.removeprefix("\ufeff").encode(errors="replace").decode()
    opening = "if 1:\n" if fragment else ""
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(opening + text, "", "exec")  # twice as fast as `ast`
    except SyntaxError as error:
        if "f-string" not in error.msg and not _NEWER_PYTHON.match(error.text or ""):
            return SyntaxProblem((error.lineno or 1) - opening.count("\n"), error.msg, exact=True)
    except (RecursionError, MemoryError, ValueError):  # valid, but too deep for this parser
        pass
    return None


def _json(text: str) -> SyntaxProblem | None:
    try:
        json.loads(text.removeprefix("\ufeff"), parse_int=str)
    except json.JSONDecodeError as error:
        commented = re.search(r"(?m)^\s*/[/*]", text)
        return None if commented else SyntaxProblem(error.lineno, error.msg, exact=True)
    except RecursionError:
        pass
    return None


def _toml(text: str) -> SyntaxProblem | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+)", str(error))
        return SyntaxProblem(
            int(line[1]) if line else 1, str(error).partition(" (at ")[0], exact=True
        )
    return None
