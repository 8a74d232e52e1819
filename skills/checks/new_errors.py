"""The errors that a language's own checker finds in the merged tree and not in the base."""

import asyncio
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skills.checks.checkers.adapter import Checker, Error
from skills.checks.dependents import dependents
from skills.checks.results import Finding, finding
from skills.checks.symbols import SymbolChange
from skills.checks.trial import Trial, one_side, words
from skills.code.paths import is_fixture, is_installed
from skills.code.syntax import is_bundle, is_template
from skills.core.host import Host
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git.objects import decode

SECONDS = 120
_WITNESSES = 5
"""How many more of the base's files are asked whether they lack a name too."""


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    checked: set[str] = field(default_factory=set)
    skipped: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Question:
    trial: Trial
    symbols: list[SymbolChange]
    renamed: Mapping[str, str]
    """The base's path of each file that has a new one."""
    excluded: Callable[[str], bool]


def _cores(host: Host) -> asyncio.Semaphore:
    return asyncio.Semaphore(host.workers.size)


async def new_errors(host: Host, kind: type[Checker], program: str, asked: Question) -> Outcome:
    """Raises `SkillError` if the checker fails or runs out of time."""
    async with host.shared(_cores):
        scratch = tempfile.TemporaryDirectory(dir=host.folder("tmp"), ignore_cleanup_errors=True)
        checker = kind(host, program, Path(scratch.name).resolve(), asked.trial.repo.work_tree)
        try:
            async with asyncio.timeout(SECONDS):
                return await _compare(checker, asked)
        except TimeoutError:
            raise SkillError(f"it was stopped after {SECONDS:g} s.") from None
        except OSError as error:
            raise SkillError(f"{os.strerror(error.errno or 0)}.") from None
        finally:
            await in_thread(scratch.cleanup)


async def _compare(checker: Checker, asked: Question) -> Outcome:
    trial = asked.trial

    def wanted(blobs: Iterable[tuple[str, str]]) -> dict[str, str]:
        return {
            path: blob for path, blob in blobs if checker.reads(path) and not is_installed(path)
        }

    listed = await in_thread(wanted, trial.files.items())
    texts, old = await asyncio.gather(
        trial.read(listed), trial.read(wanted((p, one.blob) for p, one in trial.old.items()))
    )
    before = {p: old.get(p) for p in (*trial.new, *trial.old) if p in texts or p in old}
    gone = {p: b"" for p in trial.old if p not in trial.new and p not in before}  # assets, say
    symbols = [one for one in asked.symbols if one.symbol.path.endswith(checker.endings)]
    affected = await in_thread(dependents, texts, before | gone, symbols)
    paths = {
        path
        for path in {*affected, *before} - trial.conflicted
        if path in texts and path.endswith(checker.endings)
        if not asked.excluded(path) and not is_bundle(path, texts[path])
    }
    if not paths:
        return Outcome()
    checker.other = before | gone
    await in_thread(checker.put, texts)
    errors = await _merged_errors(checker, paths, trial.conflicted & set(texts))
    built = await trial.not_committed(place for one in errors for place in one.modules)
    errors = [one for one in errors if built.isdisjoint(one.modules)]
    skipped = dict(checker.skipped)
    findings = await _unless_on_base(checker, asked, errors, before, skipped) if errors else []
    return Outcome(findings, paths - set(skipped), skipped)


async def _merged_errors(checker: Checker, paths: set[str], conflicted: set[str]) -> list[Error]:
    """Where there are conflicts, only what is wrong whichever side is taken."""
    marked = {path: checker.texts[path] for path in conflicted}
    checker.put({path: one_side(text, 2) for path, text in marked.items()})
    errors = await checker.errors(paths)
    if marked and errors:
        checker.put({path: one_side(text, 1) for path, text in marked.items()})
        again = set(await checker.errors({one.path for one in errors}))
        errors = [one for one in errors if one in again]
    broken: dict[str, Error] = {}
    for one in errors:
        if one.kind == "syntax-error":
            broken.setdefault(one.path, one)
    return [*broken.values(), *(one for one in errors if one.path not in broken)]


async def _unless_on_base(
    checker: Checker,
    asked: Question,
    errors: list[Error],
    before: Mapping[str, bytes | None],
    skipped: dict[str, str],
) -> list[Finding]:
    lines = {path: decode(checker.texts[path]).split("\n") for path in {e.path for e in errors}}
    await in_thread(checker.put, before)
    was = {path: asked.renamed.get(path, path) for path in lines}
    base = {p: decode(checker.texts[p]).split("\n") for p in was.values() if p in checker.texts}
    stood = {path: set(map(str.strip, base.get(was[path], ()))) for path in lines}
    removed = {
        one.old.name for one in asked.symbols if one.change in ("removed", "renamed") and one.old
    }

    def level(error: Error) -> str:
        old_line = _line(lines, error) in stood[error.path]
        if error.needs == "member" and error.symbol in removed:
            return "block" if error.new else "warn"
        return error.old if old_line else error.new

    errors = list(filter(level, errors))
    paths = {was[one.path] for one in errors} & set(base)
    paths |= await in_thread(_witnesses, checker, errors, before)
    known = await checker.errors(paths) if paths else []
    base |= {path: decode(checker.texts[path]).split("\n") for path in paths - set(base)}
    everywhere = Counter(one.message for one in known if one.needs)
    was_broken = {one.path for one in known if one.kind == "syntax-error"}
    for one in errors:
        if one.kind == "syntax-error" and one.path in before:
            if was[one.path] in was_broken:
                skipped[one.path] = "it does not parse, on the base either"
            elif is_template(one.path, "\n".join(lines[one.path])):
                skipped[one.path] = "a template"
    ours = [(one._replace(path=was[one.path]), _line(lines, one), one) for one in errors]
    findings = []
    for one in _unmatched(ours, [(one, _line(base, one)) for one in known]):
        if one.path in skipped or (one.kind == "syntax-error" and one.path not in before):
            continue
        if (
            one.needs
            and everywhere[one.message] > (one.needs == "name")
            and one.symbol not in removed
        ):
            continue  # the base uses it too, so something that is not in the tree provides it
        certain = (
            level(one) == "block" and not is_fixture(one.path) and was[one.path] not in was_broken
        )
        about = {"symbol": one.symbol, "code": _line(lines, one)}
        findings.append(
            finding(one.path, one.line, one.kind, one.message, certain=certain, **about)
        )
    return findings


def _line(lines: Mapping[str, list[str]], error: Error) -> str:
    return "".join(lines[error.path][error.line - 1 : error.line]).strip()


def _witnesses(
    checker: Checker, errors: list[Error], before: Mapping[str, bytes | None]
) -> set[str]:
    """Files of the base that may have the same errors: code moves, and globals are shared."""
    found = set()
    code = [path for path in checker.texts if path.endswith(checker.endings)]
    for name, needs in {(one.symbol, one.needs) for one in errors if one.symbol}:
        word = name.encode(errors="replace")
        having = [p for p in (code if needs else before) if word in checker.texts.get(p, b"")]
        having = [
            p
            for p in having
            if p.endswith(checker.endings) and words(word) <= words(checker.texts[p])
        ]
        found |= set(sorted(having, key=lambda path: path not in before)[:_WITNESSES])
    return found


def _unmatched(ours: list[tuple[Error, str, Error]], known: list[tuple[Error, str]]) -> list[Error]:
    """Each of the base's errors accounts for one of ours, the most alike first."""
    keys: tuple[Callable[[Error, str], Hashable], ...] = (
        lambda one, code: (one.path, one.message, code),
        lambda one, code: (one.path, one.message),
        lambda one, code: (one.path, re.sub(r"`[^`]*`", "", one.message), one.symbol, code),
        lambda one, code: (one.message, code),
    )
    for key in keys:
        waiting: dict[Hashable, list[tuple[Error, str]]] = {}
        for entry in known:
            waiting.setdefault(key(*entry), []).append(entry)
        ours = [one for one in ours if not ((same := waiting.get(key(*one[:2]))) and same.pop())]
        known = [entry for same in waiting.values() for entry in same]
    return [one[2] for one in ours]
