"""Can this be merged? The verdict, with what it stands on."""

import asyncio
import contextlib
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from skills.change.change import Change
from skills.change.config import CONFIG_FILE, NO_CONFIG, BadConfig, Config, config_of
from skills.change.files import ChangedFile
from skills.change.source import Source
from skills.checks.by_name import defined_twice, vanished_names
from skills.checks.checkers import CHECKERS
from skills.checks.checkers.adapter import Checker
from skills.checks.facts import Facts, read_facts
from skills.checks.new_errors import Question, new_errors
from skills.checks.results import KINDS, CheckResult, Finding, dependency_change, finding
from skills.checks.trial import Trial, try_merge
from skills.code.languages import is_code
from skills.code.paths import is_installed
from skills.core.caches import cache_file, cache_path, digest
from skills.core.markdown import count
from skills.core.secrets import mask
from skills.errors import SkillError

log = logging.getLogger("premerge.skills")

Programs = dict[type[Checker], str | None]

_BY_NAME = "By name only"
_NAMED = 5
_LONGEST = 200
_ONLY_A_DIFF = (
    "A diff file shows only parts of files, so stale references, merge conflicts and syntax errors "
    "in modified files were not checked, and symbols and dependencies are those that its hunks "
    "show. For all of it, name branches or a commit of the repository."
)


@dataclass
class _Account:
    """What is known so far."""

    findings: list[Finding] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Files that were not checked, with the reason."""
    failures: list[str] = field(default_factory=list)
    """Checks that should have run and did not. Any makes the verdict unknown."""
    covered: set[str] = field(default_factory=set)
    """Files that their language's own checker has seen."""


async def check_change(change: Change, facts: Facts | None = None) -> CheckResult:
    """Runs nothing of the repository's. Give `facts` if they have been read already."""
    source = change.source
    unmerged, uncommitted = await _in_work_tree(source)
    programs = {
        kind: kind.find(source.repo.work_tree if source.repo else None) for kind in CHECKERS
    }
    stored = cache_path(
        change.host.folder("checks"),
        source.repo and source.repo.key,
        replace(source, name="", label="", repo=None, pull=None),
        unmerged,
        uncommitted,
        *_versions(programs.values()),
    )
    with contextlib.suppress(OSError, ValueError):
        return cast(CheckResult, json.loads(stored.read_bytes()) | {"compared": source.label})
    account = await _examine(change, facts, programs)
    shown = {
        one["path"] for one in account.findings if "conflict" in one["kind"] and one["certain"]
    }
    for path in set(unmerged) - shown:
        text = "Git still counts it as conflicted. Resolve it, and stage it"
        account.findings.append(
            finding(path, 1, "merge-conflict", text, certain=True, symbol="unresolved")
        )
    result = _result(change, account)
    if uncommitted and result["verdict"] == "clear":
        result["headline"] += f" This counts {count(uncommitted, 'file')} not committed yet."
    if not account.failures:
        with contextlib.suppress(OSError), cache_file(stored) as file:
            file.write(json.dumps(result).encode())
    return result


async def _in_work_tree(source: Source) -> tuple[list[str], int]:
    """The files with an unresolved conflict, and how many of a branch's are not committed."""
    if not (repo := source.repo) or not source.head or source.new == source.head:
        return [], 0
    unmerged, differing = await asyncio.gather(
        repo.git("ls-files", "-uz"),
        repo.git("diff-tree", "-r", "-z", "--name-only", source.head, source.new),
    )
    paths = sorted({entry.partition("\t")[2] for entry in unmerged.fields})
    return paths, len(differing.fields) if source.base_tip else 0


def _versions(programs: Iterable[str | None]) -> Iterator[tuple[Path, int, int]]:
    """Of all that could give another answer: the checkers, and this package."""
    for path in (*map(Path, filter(None, programs)), *Path(__file__).parent.rglob("*.[pg][yo]")):
        status = path.stat()
        yield path, status.st_ctime_ns, status.st_size


async def _examine(change: Change, known: Facts | None, programs: Programs) -> _Account:
    account = _Account()
    config, trial, facts = await asyncio.gather(
        _config(change, account), _trial(change, account), read_facts(change, known)
    )
    excluded = {file.path for file in facts.files if config.excludes(file.path)}
    files = [file for file in facts.files if file.path not in excluded]
    account.skipped = {one["path"]: one["reason"] for one in facts.not_analysed}
    account.skipped |= dict.fromkeys(excluded, f"excluded by {CONFIG_FILE}")
    if unread := [file.path for file in files if _is_unread_code(file)]:
        account.failures.append(f"Some code could not be read: {_listed(unread)}.")
    if trial:
        await _in_merged_tree(Question(change.host, trial, facts, config), programs, account)
    account.findings += [
        one.copy()
        for one in facts.findings
        if one["path"] not in excluded
        if not (one["kind"] == "syntax-error" and one["path"] in account.covered)
    ]
    read = {file.path for file in files if not file.unread}
    altered = read & {*trial.old, *trial.new} if trial else set()
    if rest := list(filter(is_code, altered - account.covered - set(account.skipped))):
        endings = ", ".join(sorted({"." + path.rpartition(".")[2] for path in rest}))
        account.checked.append(f"{_BY_NAME}: {count(len(rest), 'changed file')} ({endings}).")
    if read:
        what = "Secrets, conflict markers, migrations and manifests"
        account.checked.append(f"{what}: {count(len(read), 'changed file')}.")
    if migrations := [path for path in facts.migrations if path not in excluded]:
        account.checked.append(f"Migrations: {_listed(migrations)}.")
    if changes := [dependency_change(d) for d in facts.dependencies if d["path"] not in excluded]:
        account.checked.append(f"Dependencies: {_first(changes, '; ')}.")
    return account


def _is_unread_code(file: ChangedFile) -> bool:
    """An image leaves no gap in the check. Source that is too large does."""
    is_there = file.unread not in ("", "symbolic link") and file.status != "deleted"
    return is_there and is_code(file.path) and not is_installed(file.path)


async def _config(change: Change, account: _Account) -> Config:
    try:
        return await config_of(change.source)
    except BadConfig as error:
        account.failures.append(f"{error} Nothing was excluded.")
        return NO_CONFIG


async def _trial(change: Change, account: _Account) -> Trial | None:
    if change.source.repo is None:
        account.failures.append(_ONLY_A_DIFF)
        return None
    try:
        return await try_merge(change)
    except SkillError as error:
        account.failures.append(f"Conflicts and the base's newer code were not checked: {error}")
        return await try_merge(replace(change, source=replace(change.source, base_tip=None)))


async def _in_merged_tree(asked: Question, programs: Programs, account: _Account) -> None:
    trial, found = asked.trial, list[Finding]()
    markers = (one for one in asked.facts.findings if one["kind"] == "conflict-marker")
    trial.conflicted |= {one["path"] for one in markers if one["certain"]}
    account.skipped |= dict.fromkeys(filter(is_code, trial.conflicted), "code with a conflict")
    if trial.source.base_tip:
        account.checked.append("Conflicts with the base: git.")

    async def attempt(what: str, work: Awaitable[list[Finding]]) -> None:
        try:
            found.extend(await work)
        except SkillError as error:
            account.failures.append(f"{what}: {error}")
        except Exception as error:  # code that trips one check leaves the others standing
            log.exception("a check failed")
            account.failures.append(f"{what}: {type(error).__name__}.")

    await asyncio.gather(
        *(
            attempt(f"{kind.language} went unchecked", _ask(kind, program, asked, account))
            for kind, program in programs.items()
            if asked.concerns(kind)
        ),
        attempt("Names defined twice were not looked for", defined_twice(asked)),
    )
    account.checked.sort()
    await attempt("Removed names were not looked for", vanished_names(asked, account.covered))
    account.findings = _once_each(one for one in found if not asked.config.excludes(one["path"]))
    await trial.renumber(account.findings)
    for one in trial.conflicts:
        message = f"Conflicts with the base ({one.kind})"
        conflict = finding(one.path, 1, "merge-conflict", message, certain=True, symbol=one.kind)
        account.findings.append(conflict)


async def _ask(
    kind: type[Checker], program: str | None, asked: Question, account: _Account
) -> list[Finding]:
    if program is None:
        raise SkillError(f"`{kind.program}` is not installed. {kind.install}")
    outcome, trial = await new_errors(kind, program, asked), asked.trial
    deleted = {path for path in trial.old if path not in trial.new and kind.reads(path)}
    account.covered |= {*outcome.checked, *outcome.skipped, *deleted}
    account.skipped |= outcome.skipped
    changed, others = (len(outcome.checked & set(trial.new)), len(outcome.checked - set(trial.new)))
    also = f" and {others:,} that may depend on the change" if others else ""
    if outcome.checked:
        what = f"{kind.language}: {kind.program}, on {count(changed, 'changed file')}{also}."
        account.checked.append(what)
    return outcome.findings


def _once_each(findings: Iterable[Finding]) -> list[Finding]:
    """One for each line and name, the certain one if there is one."""
    kept: dict[tuple[str, int, str | None], Finding] = {}
    for one in sorted(findings, key=lambda one: (not one["certain"], one["message"])):
        kept.setdefault((one["path"], one["line"], one.get("symbol")), one)
    return list(kept.values())


def _result(change: Change, account: _Account) -> CheckResult:
    order, seen = list(KINDS), Counter[object]()
    findings = sorted(
        account.findings, key=lambda f: (order.index(f["kind"]), f["path"], f["line"], f["message"])
    )
    for one in findings:
        same = (one["path"], one["kind"], one.get("symbol"), "".join(one.get("code", "").split()))
        same = same if one["kind"] != "syntax-error" else (one["path"], one["kind"], "", "")
        seen[same] += 1
        one["fingerprint"] = digest(same, seen[same])[:16]
        one["message"] = mask(one["message"])[: 2 * _LONGEST]
        if "code" in one:
            one["code"] = mask(one["code"], one["path"])[:_LONGEST]
    blocking = [one for one in findings if one["certain"]]
    warnings = [one for one in findings if not one["certain"]]
    by_reason = defaultdict(list)
    for path, reason in account.skipped.items():
        by_reason[reason].append(path)
    skipped = [
        f"{why[:1].upper()}{why[1:]}: {_listed(paths)}." for why, paths in sorted(by_reason.items())
    ]
    source = change.source
    return CheckResult(
        verdict="blocked" if blocking else "unknown" if account.failures else "clear",
        headline=_headline(blocking, warnings, account),
        compared=source.label,
        head=source.head,
        base=source.base_tip or source.old or None,
        checked=account.checked,
        not_checked=[*sorted(account.failures), *skipped],
        blocking=blocking,
        warnings=warnings,
    )


def _listed(paths: list[str]) -> str:
    return _first([f"`{path}`" for path in sorted(paths)], ", ")


def _first(texts: list[str], between: str) -> str:
    more = f" and {len(texts) - _NAMED:,} more" if len(texts) > _NAMED else ""
    return mask(between.join(texts[:_NAMED])) + more


def _headline(blocking: list[Finding], warnings: list[Finding], account: _Account) -> str:
    kinds = Counter(one["kind"] for one in blocking)
    if blocking:
        text = f"Blocked: {', '.join(count(n, KINDS[kind].lower()) for kind, n in kinds.items())}."
    elif account.failures:
        text = "Unknown: nothing blocks in what was checked, but a check could not run."
    else:
        text = "Clear: nothing blocks the merge."
    remarks = [f"{count(len(warnings), 'warning')}."] if warnings else []
    if any(one.startswith(_BY_NAME) for one in account.checked):
        remarks.append("Some code was checked by name only.")
    if account.skipped:
        remarks.append(f"{count(len(account.skipped), 'file')} not checked.")
    return " ".join([text, *remarks])
