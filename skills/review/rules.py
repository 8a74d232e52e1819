"""The rules that a repository gives its agents, and the changed files that each one covers."""

import io
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from skills.change.source import Source
from skills.git.objects import read_files
from skills.git.repo import Repo

_NEAREST = ("AGENTS.md", "CLAUDE.md")
_EVERYWHERE = (*_NEAREST, ".github/copilot-instructions.md")
_INSTRUCTIONS = ".github/instructions"
_LINK = re.compile(r"@?([\w./-]+\.md)")
_FRONT_MATTER = re.compile(r"(?s)---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)")
_GLOB = re.compile(r"""(?:\{[^{}]*\}|[^\s,"'])+""")
_BRACES = re.compile(r"\{([^{}]*)\}")
_MOST_GLOBS = 500


class Rule(NamedTuple):
    path: str
    text: str
    scope: str = ""
    """In words. Empty for a rule that holds everywhere."""
    files: Collection[str] = ()


def rules_commit(source: Source) -> str:
    """The base, so that a change cannot rewrite the rules that it is judged by."""
    return source.base_tip or source.old


async def rules_for(source: Source, paths: Collection[str]) -> list[Rule]:
    """The most general first. A text that stands under two names is given once."""
    if source.repo is None:
        return []
    base, folders = rules_commit(source), defaultdict[str, list[str]](list)
    for path in paths:
        folders[posixpath.dirname(path)].append(path)
    listed = await source.repo.git("ls-tree", "-rz", "--name-only", base, "--", _INSTRUCTIONS)
    targeted = [path for path in listed.fields if path.endswith(".instructions.md")]
    nested = {path for folder in folders for name in _NEAREST for path in _above(folder, name)}
    texts = await _texts(source.repo, base, [*_EVERYWHERE, *nested, *targeted])

    rules = [Rule(path, texts[path]) for path in _EVERYWHERE if path in texts]
    covered = defaultdict[str, list[str]](list)
    for name in _NEAREST:
        for folder, files in folders.items():
            if nearest := next((path for path in _above(folder, name) if path in texts), None):
                covered[nearest] += files
    for path, files in sorted(covered.items()):
        rules.append(Rule(path, texts[path], f"files in {posixpath.dirname(path)}/", files))
    rules += filter(None, (_targeted(path, texts.get(path, ""), paths) for path in targeted))
    first = {(rule.text, rule.scope): rule for rule in reversed(rules)}
    return [rule for rule in rules if first[rule.text, rule.scope] is rule]


def _above(folder: str, name: str) -> Iterator[str]:
    """Where a file of this name could be, from the folder up to just below the top."""
    while folder:
        yield f"{folder}/{name}"
        folder = folder.rpartition("/")[0]


async def _texts(repo: Repo, base: str, paths: Iterable[str]) -> dict[str, str]:
    """A file that only names another, as a symbolic link or an import does, gives that one."""

    async def read(names: Iterable[str]) -> dict[str, str]:
        blobs = await read_files(repo, base, names)
        return {path: _decoded(blob.data) for path, blob in blobs.items() if blob.data}

    texts = await read(paths)
    targets = {
        path: posixpath.normpath(posixpath.join(posixpath.dirname(path), link[1]))
        for path, text in texts.items()
        if (link := _LINK.fullmatch(text))
    }
    linked = await read(path for path in targets.values() if not path.startswith(("../", "/")))
    texts |= {path: linked.get(target, "") for path, target in targets.items()}
    return {path: text for path, text in texts.items() if text}


def _decoded(data: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace").read().strip()


def _targeted(path: str, text: str, paths: Iterable[str]) -> Rule | None:
    """As Copilot reads an instructions file: by the globs of `applyTo`."""
    from pathspec import GitIgnoreSpec

    front = _FRONT_MATTER.match(text)
    if front is None or "code-review" in _setting(front[1], "excludeAgent"):
        return None
    globs, left = list[str](), _setting(front[1], "applyTo")
    scope = f"files that match {', '.join(left)}"
    while left and len(globs) + len(left) < _MOST_GLOBS:
        glob = left.pop()
        if braces := _BRACES.search(glob):
            left += (glob.replace(braces[0], one.strip(), 1) for one in braces[1].split(","))
        else:
            globs.append(glob.replace("\\", "/").removeprefix("./"))
    try:
        files = list(GitIgnoreSpec.from_lines(globs).match_files(paths))
    except ValueError:  # not a glob: the model can still judge by the scope
        files = list(paths)
    return Rule(path, text[front.end() :].strip(), scope, list(map(str, files))) if files else None


def _setting(front_matter: str, name: str) -> list[str]:
    """Not read as YAML, which refuses the unquoted `**/*.py` that people write."""
    found = re.search(rf"(?m)^{name}[ \t]*:(.*(?:\n[ \t-].*)*)", front_matter)
    value = re.sub(r"(?m)\s#.*|^\s*- ", " ", found[1]).strip() if found else ""
    return _GLOB.findall(value[1:-1] if value.startswith("[") else value)
