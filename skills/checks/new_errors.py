"""The errors that a language's own checker finds in the merged tree and not in the base."""

import asyncio
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from skills.change.config import Config
from skills.checks.checkers.adapter import Checker, Error, Level
from skills.checks.dependents import dependents
from skills.checks.facts import Facts
from skills.checks.results import Finding, finding
from skills.checks.symbols import removed_symbols
from skills.checks.trial import Trial, one_side, words
from skills.code.paths import is_built, is_fixture, is_installed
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
    """A change, as the checks on its merged tree get it."""

    host: Host
    trial: Trial
    facts: Facts
    config: Config

    def concerns(self, kind: type[Checker]) -> bool:
        return any(
            path.endswith(kind.endings + kind.pivots) and self.is_own(path)
            for path in (*self.trial.old, *self.trial.new)
        )

    def is_own(self, path: str) -> bool:
        return not (is_installed(path) or is_built(path) or self.config.excludes(path))


def _cores(host: Host) -> asyncio.Semaphore:
    return asyncio.Semaphore(host.workers.size)


async def new_errors(kind: type[Checker], program: str, asked: Question) -> Outcome:
    """Raises `SkillError` if the checker fails or runs out of time."""
    host = asked.host
    async with host.shared(_cores):
        scratch = tempfile.TemporaryDirectory(dir=host.folder("tmp"), ignore_cleanup_errors=True)
        checker = kind(host, program, Path(scratch.name).resolve(), asked.trial.repo.work_tree)
        try:
            async with asyncio.timeout(SECONDS):
                return await _compare(checker, asked)
        except TimeoutError:
            raise SkillError(f"`{kind.program}` was stopped after {SECONDS:g} s.") from None
        except OSError as error:
            raise SkillError(f"`{kind.program}` could not run: {error.strerror}.") from None
        finally:
            await in_thread(scratch.cleanup)


async def _compare(checker: Checker, asked: Question) -> Outcome:
    trial = asked.trial

    def wanted(blobs: Iterable[tuple[str, str]]) -> dict[str, str]:
        return {p: blob for p, blob in blobs if checker.reads(p) and not is_installed(p)}

    def targets() -> set[str]:
        gone = {p: b"" for p in trial.old if p not in trial.new}  # a component or a style, too
        symbols = [one for one in asked.facts.symbols if one.symbol.path.endswith(checker.endings)]
        pivoted = any(path.endswith(checker.pivots) for path in before)
        paths = texts if pivoted else {*before, *dependents(texts, gone | before, symbols)}
        return {
            path
            for path in paths
            if path in texts and path.endswith(checker.endings) and path not in trial.conflicted
            if asked.is_own(path) and b"\0" not in texts[path] and not is_bundle(path, texts[path])
        }

    await trial.list_files()
    listed = await in_thread(wanted, trial.files.items())
    texts, old = await asyncio.gather(
        trial.read(listed), trial.read(wanted((p, one.blob) for p, one in trial.old.items()))
    )
    before = {p: old.get(p) for p in (*trial.new, *trial.old) if p in texts or p in old}
    skipped = dict.fromkeys(set(listed) - set(texts), f"too large for {checker.program}")
    if not (paths := await in_thread(targets)):
        return Outcome(skipped=skipped)
    checker.other = before
    checker.has_lost_files = any(path not in trial.new for path in trial.old)
    await in_thread(checker.put, texts)
    errors = await _merged_errors(checker, paths, trial.conflicted & set(texts))
    built = await trial.not_committed(place for one in errors for place in one.modules)
    errors = [one for one in errors if built.isdisjoint(one.modules)]
    skipped |= checker.skipped
    findings = await _unless_on_base(checker, asked, errors, skipped) if errors else []
    return Outcome(
        findings,
        paths - set(skipped),
        {p: why for p, why in skipped.items() if p in before or p not in texts},
    )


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
    # A parser skips what follows a syntax error, and one side of a conflict may not parse either.
    damaged = [*marked.values(), *(checker.texts[path] for path in broken if path in checker.other)]
    unsure = words(b" ".join(damaged))
    rest = (one for one in errors if one.path not in broken)
    return [*broken.values(), *(e for e in rest if not (e.symbol and words(e.symbol) <= unsure))]


async def _unless_on_base(
    checker: Checker, asked: Question, errors: list[Error], skipped: dict[str, str]
) -> list[Finding]:
    """The base is checked only where the merged tree has an error."""
    merged, changed = _Lines(checker.texts), checker.other
    await in_thread(checker.put, changed)
    base, renamed = _Lines(checker.texts), {file.path: file.old_path for file in asked.facts.files}
    was = {e.path: e.path if e.path in checker.texts else renamed.get(e.path, "") for e in errors}
    stood = {path: set(base[old]) for path, old in was.items()}
    removed = {one.name: one.parent for one in removed_symbols(asked.facts.symbols)}

    dropped = await in_thread(_dropped_words, changed, merged.texts)
    altered = words(
        " ".join(one.symbol.name for one in asked.facts.symbols if one.old or one.symbol.parent)
    )

    def level(error: Error) -> Level:
        is_old = (code := merged.at(error)) in stood[error.path]
        if error.needs == "member" and error.symbol in removed:
            return "block" if is_old or f"`{removed[error.symbol]}`" in error.message else error.new
        if not is_old:
            return error.new
        if error.old != "warn":
            return error.old
        # Most of these stand on the base too. It is asked only where the change has a part in one.
        related = (
            words(error.symbol) & dropped if error.needs else words(code + error.message) & altered
        )
        return "warn" if related or (error.kind != "type-error" and not error.needs) else ""

    errors = list(filter(level, errors))
    paths = {was[one.path] for one in errors} & set(checker.texts)
    paths |= await in_thread(_witnesses, checker, errors)
    known = await checker.errors(paths) if paths else []
    # A checker cannot import a style or a component, so the base seems to lack what has now gone.
    known = [one for one in known if asked.trial.old.keys().isdisjoint(one.modules)]
    lacking = Counter(one.message for one in known if one.needs and one.symbol not in removed)
    broken = {one.path for one in known if one.kind == "syntax-error"}
    for one in errors:
        if was[one.path] in broken and one.kind == "syntax-error":
            skipped[one.path] = "it does not parse, on the base either"
        elif one.kind == "syntax-error" and is_template(one.path, "\n".join(merged[one.path])):
            skipped[one.path] = "a template"
    ours = [(one._replace(path=was[one.path]), merged.at(one), one) for one in errors]
    return [
        finding(
            *(one.path, min(one.line, merged.last(one.path)), one.kind, one.message),
            certain=level(one) == "block"
            and not is_fixture(one.path)
            and was[one.path] not in broken,
            symbol=one.symbol,
            code=merged.at(one),
        )
        for one in _unmatched(ours, [(one, base.at(one)) for one in known])
        if one.path not in skipped and (one.new or was[one.path] not in broken)
        # What the base uses freely and lacks as well is provided by something outside the tree.
        if lacking[one.message] <= (one.needs == "name")
    ]


class _Lines(dict[str, list[str]]):
    def __init__(self, texts: Mapping[str, bytes]) -> None:
        self.texts = dict(texts)

    def __missing__(self, path: str) -> list[str]:
        self[path] = [line.strip() for line in decode(self.texts.get(path, b"")).split("\n")]
        return self[path]

    def last(self, path: str) -> int:
        return max(len(self[path]) - (not self[path][-1]), 1)

    def at(self, error: Error) -> str:
        return "".join(self[error.path][error.line - 1 : error.line])


def _dropped_words(before: Mapping[str, bytes | None], after: Mapping[str, bytes]) -> set[bytes]:
    """Those on the lines that the change removed."""
    sides = ((old.split(b"\n"), after.get(p, b"").split(b"\n")) for p, old in before.items() if old)
    return words(b" ".join(line for old, new in sides for line in set(old) - set(new)))


def _witnesses(checker: Checker, errors: list[Error]) -> set[str]:
    """Files of the base that may have the same errors: code moves, and globals are shared."""
    found = set()
    code = [path for path in checker.texts if path.endswith(checker.endings)]
    changed = [path for path in code if path in checker.other]
    for name, needs in {(one.symbol, one.needs) for one in errors if one.symbol}:
        word = name.encode(errors="replace")
        among = dict.fromkeys(changed + code) if needs == "name" else changed
        texts = ((path, checker.texts[path]) for path in among)
        having = (p for p, text in texts if word in text and words(word) <= words(text))
        found |= set(islice(having, _WITNESSES))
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
