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
from skills.checks.by_name import defined_twice, vanished_names
from skills.checks.checkers import CHECKERS
from skills.checks.checkers.adapter import Checker
from skills.checks.facts import Facts, read_facts
from skills.checks.new_errors import Question, new_errors
from skills.checks.results import KINDS, CheckResult, Finding, finding
from skills.checks.trial import Trial, try_merge
from skills.code.languages import language_of
from skills.code.paths import is_installed
from skills.core.caches import cache_file, cache_path, digest
from skills.core.markdown import count
from skills.core.secrets import mask
from skills.errors import SkillError

log = logging.getLogger("premerge.skills")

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

    findings: list[Finding]
    skipped: dict[str, str]
    """Changed files that were not checked, with the reason."""
    checked: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Checks that should have run and did not. Any makes the verdict unknown."""
    covered: set[str] = field(default_factory=set)
    """Files that their language's own checker has seen."""


async def check_change(change: Change, facts: Facts | None = None) -> CheckResult:
    """Runs nothing of the repository's. Give `facts` if they have been read already."""
    source = change.source
    programs = {
        kind: kind.find(source.repo.work_tree if source.repo else None) for kind in CHECKERS
    }
    stored = cache_path(
        change.host.folder("checks"),
        source.repo and source.repo.key,
        replace(source, name="", label="", repo=None, pull=None),
        *_versions(programs.values()),
    )
    with contextlib.suppress(OSError, ValueError):
        return cast(CheckResult, json.loads(stored.read_bytes()) | {"compared": source.label})
    account = await _examine(change, facts, programs)
    result = _result(change, account)
    if not account.failures:
        with contextlib.suppress(OSError), cache_file(stored) as file:
            file.write(json.dumps(result).encode())
    return result


def _versions(programs: Iterable[str | None]) -> Iterator[tuple[Path, int, int]]:
    """Of all that could give another answer: the checkers, and this package."""
    for path in (*map(Path, filter(None, programs)), *Path(__file__).parent.rglob("*.py")):
        status = path.stat()
        yield path, status.st_ctime_ns, status.st_size


async def _examine(
    change: Change, facts: Facts | None, programs: dict[type[Checker], str | None]
) -> _Account:
    failures: list[str] = []
    config, trial, facts = await asyncio.gather(
        _config(change, failures), _trial(change, failures), read_facts(change, facts)
    )
    excluded = {file.path for file in facts.files if config.excludes(file.path)}
    account = _Account(
        [one.copy() for one in facts.findings if one["path"] not in excluded],
        {one["path"]: one["reason"] for one in facts.not_analysed}
        | dict.fromkeys(excluded, f"excluded by {CONFIG_FILE}"),
        failures=failures,
    )
    if unread := [
        f.path
        for f in facts.files
        if f.unread and f.path not in excluded and _matters(f.path, f.unread)
    ]:
        failures.append(f"Code could not be read: {_listed(unread)}.")
    if trial:
        await _in_merged_tree(change, trial, facts, config, programs, account)
    read = [file for file in facts.files if not file.unread and file.path not in excluded]
    if (
        by_name := {f.path for f in read if (one := language_of(f.path)) and one.forms}
        - account.covered
        - set(account.skipped)
        if trial
        else None
    ):
        endings = ", ".join(sorted({"." + path.rpartition(".")[2] for path in by_name}))
        account.checked.append(f"By name only: {count(len(by_name), 'changed file')} ({endings}).")
    if read:
        account.checked.append(
            f"Secrets, markers, migrations and dependencies: {count(len(read), 'changed file')}."
        )
    return account


def _matters(path: str, reason: str) -> bool:
    """An image is no gap in the check. Source that is too large is one."""
    language = language_of(path)
    return (
        bool(language and language.forms)
        and reason not in ("symbolic link", "submodule")
        and not is_installed(path)
    )


async def _config(change: Change, failures: list[str]) -> Config:
    try:
        return await config_of(change.source)
    except BadConfig as error:
        failures.append(f"{error} Nothing was excluded.")
        return NO_CONFIG


async def _trial(change: Change, failures: list[str]) -> Trial | None:
    if change.source.repo is None:
        failures.append(_ONLY_A_DIFF)
        return None
    try:
        return await try_merge(change)
    except SkillError as error:
        failures.append(f"Conflicts and the base's newer code were not checked: {error}")
        return await try_merge(replace(change, source=replace(change.source, base_tip=None)))


async def _in_merged_tree(
    change: Change,
    trial: Trial,
    facts: Facts,
    config: Config,
    programs: dict[type[Checker], str | None],
    account: _Account,
) -> None:
    trial.conflicted |= {one["path"] for one in facts.findings if one["kind"] == "conflict-marker"}
    if trial.source.base_tip:
        account.checked.append("Conflicts with the base: git.")
    renamed = {file.path: file.old_path for file in facts.files if file.path != file.old_path}
    asked, found = Question(trial, facts.symbols, renamed, config.excludes), list[Finding]()

    async def ask(kind: type[Checker]) -> list[Finding]:
        if (program := programs[kind]) is None:
            raise SkillError(f"it is not installed. {kind.install}")
        outcome = await new_errors(change.host, kind, program, asked)
        account.covered |= outcome.checked | (
            set(trial.old) - set(trial.new) & {p for p in trial.old if kind.reads(p)}
        )
        account.skipped |= {p: why for p, why in outcome.skipped.items() if p in trial.new}
        if outcome.checked:
            changed, others = (
                len(outcome.checked & set(trial.new)),
                len(outcome.checked - set(trial.new)),
            )
            account.checked.append(
                f"{kind.language}: {kind.program}, on {count(changed, 'changed file')}"
                + (f" and {others:,} that may depend on the change." if others else ".")
            )
        return outcome.findings

    async def attempt(what: str, work: Awaitable[list[Finding]]) -> None:
        try:
            found.extend(await work)
        except SkillError as error:
            account.failures.append(f"{what}: {error}")
        except Exception as error:  # code that trips one check leaves the others standing
            log.exception("a check failed")
            account.failures.append(f"{what}: {type(error).__name__}.")

    changed = [
        p for p in {*trial.old, *trial.new} if not config.excludes(p) and not is_installed(p)
    ]
    needed = [kind for kind in CHECKERS if await kind_is_needed(kind, trial, changed)]
    await asyncio.gather(
        *(
            attempt(f"{kind.language} was not checked by {kind.program}", ask(kind))
            for kind in needed
        ),
        attempt(
            "Names were not searched",
            vanished_names(change.host, trial, facts.files, facts.symbols, config.excludes),
        ),
        attempt("Names were not compared", defined_twice(trial, facts.files)),
    )
    found = _without_guesses(found, account.covered)
    await trial.renumber(found)
    account.findings = [
        one
        for one in account.findings
        if one["kind"] != "syntax-error"
        or not (one["path"] in account.covered or one["path"] in account.skipped)
    ] + found
    for conflict in trial.conflicts:
        message = f"Conflicts with the base ({conflict.kind})"
        account.findings.append(
            finding(conflict.path, 1, "merge-conflict", message, certain=True, symbol=conflict.kind)
        )
    account.skipped |= {
        p: "code that holds a conflict"
        for p in trial.conflicted
        if (one := language_of(p)) and one.forms
    }


async def kind_is_needed(kind: type[Checker], trial: Trial, changed: list[str]) -> bool:
    """Its code has changed, or else the settings of code that is there."""
    own = [path for path in changed if path.endswith(kind.endings)]
    if own or any(path.endswith("sconfig.json") and kind.reads(path) for path in changed):
        await trial.list_files()
        return True
    return False


def _without_guesses(findings: list[Finding], covered: set[str]) -> list[Finding]:
    """One for each line and name. Where a checker has spoken of a name, its word stands."""
    kept: dict[tuple[str, int, str], Finding] = {}
    spoken = {(one["path"], one.get("symbol")) for one in findings if one["certain"]}
    for one in sorted(findings, key=lambda one: (not one["certain"], one["message"])):
        if one["certain"] or (one["path"], one.get("symbol")) not in spoken:
            kept.setdefault((one["path"], one["line"], one.get("symbol") or one["kind"]), one)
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
        if one["kind"] == "secret":
            one.pop("code", None)
        elif "code" in one:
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
        checked=sorted(account.checked, key=lambda text: (text.startswith(("By", "Se")), text)),
        not_checked=[*sorted(account.failures), *skipped],
        blocking=blocking,
        warnings=warnings,
    )


def _listed(paths: list[str]) -> str:
    more = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
    return ", ".join(f"`{path}`" for path in sorted(paths)[:_NAMED]) + more


def _headline(blocking: list[Finding], warnings: list[Finding], account: _Account) -> str:
    kinds = Counter(one["kind"] for one in blocking)
    if blocking:
        text = f"Blocked: {', '.join(count(n, KINDS[kind].lower()) for kind, n in kinds.items())}."
    elif account.failures:
        text = "Unknown: nothing blocks in what was checked, but a check could not run."
    else:
        text = "Clear: nothing blocks the merge." if account.checked else "Clear: nothing changed."
    remarks = [f"{count(len(warnings), 'warning')}."] if warnings else []
    if any(one.startswith("By name") for one in account.checked):
        remarks.append("Some code was checked by name only.")
    if account.skipped:
        remarks.append(f"{count(len(account.skipped), 'file')} not checked.")
    return " ".join([text, *remarks])
