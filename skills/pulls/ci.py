"""What CI says of a commit, and why a job failed."""

import asyncio
import re
from collections import Counter
from typing import NotRequired, TypedDict

from skills.context import Context
from skills.core.excerpts import cleaned, telling_part
from skills.core.paging import Json, clip
from skills.core.secrets import mask
from skills.github.client import GitHubError

_ORDER = ("failed", "cancelled", "waiting", "pending", "passed", "skipped")
_STATES = {
    "success": "passed",
    "skipped": "skipped",
    "neutral": "skipped",
    "cancelled": "cancelled",
    "stale": "cancelled",
    "action_required": "waiting",
    "pending": "pending",
    None: "pending",
}
"""Any other conclusion is a failure."""
_MOST_LOGS = 10
_LOG_BYTES = 16 << 20
_STAMP = re.compile(r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_STEP = re.compile(r"(?m)^(?=##\[group\]Run |Post job cleanup\.$|Cleaning up orphan processes$)")
_STEP_SETTINGS = re.compile(r"(?s)\A##\[group\](Run [^\n]*\n).*?##\[endgroup\]\n")


class Check(TypedDict):
    name: str
    state: str
    conclusion: NotRequired[str]
    url: NotRequired[str]
    summary: NotRequired[str]
    annotations: NotRequired[list[str]]
    log: NotRequired[str]
    same_log_as: NotRequired[str]
    not_read: NotRequired[str]


class Checks(TypedDict):
    commit: str
    state: str
    """The worst of them, or `none`."""
    counts: dict[str, int]
    notes: list[str]
    checks: list[Check]


async def read_checks(ctx: Context, slug: str, commit: str) -> Checks:
    async def listed(path: str, key: str, **params: str) -> list[Json] | str:
        try:
            return [item async for item in ctx.github.items(f"/repos/{slug}/{path}", key, **params)]
        except GitHubError as error:
            if error.status not in (403, 404) or error.retry_after is not None:
                raise
            return f"Its {key.replace('_', ' ')} could not be read. {error}"

    answers = await asyncio.gather(
        listed(f"commits/{commit}/check-runs", "check_runs"),
        listed(f"commits/{commit}/status", "statuses"),
        listed("actions/runs", "workflow_runs", head_sha=commit),
    )
    notes = [answer for answer in answers if isinstance(answer, str)]
    runs, statuses, workflows = ([] if isinstance(answer, str) else answer for answer in answers)
    runs, workflows = _latest(runs, workflows)
    checks = [_check(run["name"], run.get("conclusion"), run.get("html_url")) for run in runs]
    await _explain(ctx, slug, list(zip(checks, runs, strict=True)))
    checks += [_check(w["name"] or w["path"], w["conclusion"], w["html_url"]) for w in workflows]
    for status in statuses:
        checks.append(check := _check(status["context"], status["state"], status.get("target_url")))
        if check["state"] != "passed" and status.get("description"):
            check["summary"] = status["description"]
    checks.sort(key=lambda check: _ORDER.index(check["state"]))
    state = checks[0]["state"] if checks else "none"
    if state in ("passed", "skipped", "none") and any(isinstance(a, str) for a in answers[:2]):
        state = "unknown"
    elif not checks:
        notes.append("No check has reported on this commit. Just after a push, ask again soon.")
    counts = dict(Counter(check["state"] for check in checks))
    return {"commit": commit, "state": state, "counts": counts, "notes": notes, "checks": checks}


def _latest(runs: list[Json], workflows: list[Json]) -> tuple[list[Json], list[Json]]:
    """Without what a later run of the same workflow replaced; and workflows that no job speaks for.

    One that is queued, awaits approval or has a fault in its file has no check run.
    """
    oldest_first = sorted(workflows, key=lambda workflow: workflow["id"])
    newest = {(w.get("workflow_id"), w.get("event"), w.get("head_branch")): w for w in oldest_first}
    suites = {workflow.get("check_suite_id"): workflow for workflow in newest.values()}
    replaced = {workflow.get("check_suite_id") for workflow in workflows} - suites.keys()
    runs = [run for run in runs if _suite(run) not in replaced]
    told = {(_suite(run), _state(run.get("conclusion"))) for run in runs}
    states = {suite: _state(workflow.get("conclusion")) for suite, workflow in suites.items()}
    untold = (s for s, state in states.items() if state in _ORDER[:4] and (s, state) not in told)
    return runs, [suites[suite] for suite in untold if suite]


def _suite(run: Json) -> object:
    return (run.get("check_suite") or {}).get("id")


def _state(conclusion: str | None) -> str:
    return _STATES.get(conclusion, "failed")


def _check(name: str, conclusion: str | None, url: str | None) -> Check:
    check = Check(name=name, state=_state(conclusion))
    if conclusion and conclusion not in ("success", "failure", check["state"]):
        check["conclusion"] = conclusion
    if url and check["state"] not in ("passed", "skipped"):
        check["url"] = url
    return check


async def _explain(ctx: Context, slug: str, runs: list[tuple[Check, Json]]) -> None:
    failed = [(check, run) for check, run in runs if check["state"] == "failed"]
    room = min(6000, ctx.page_bytes * 2 // 3)
    await asyncio.gather(*(_why(ctx, slug, *pair, room) for pair in failed[:_MOST_LOGS]))
    for check, _ in failed[_MOST_LOGS:]:
        check["not_read"] = f"Only the first {_MOST_LOGS} failures are looked into."
    first_with: dict[str, Check] = {}
    for check, _ in failed:
        if "log" in check and (first := first_with.setdefault(check["log"], check)) is not check:
            check["same_log_as"] = first["name"]
            del check["log"]


async def _why(ctx: Context, slug: str, check: Check, run: Json, room: int) -> None:
    output = run.get("output") or {}
    if said := "\n".join(filter(None, map(output.get, ("title", "summary", "text")))):
        check["summary"] = clip(mask(said), room // 3)
    job = re.search(r"/actions/runs/\d+/jobs?/(\d+)", run.get("details_url") or "")
    if job or (run.get("app") or {}).get("slug") == "github-actions":
        try:
            path = f"/repos/{slug}/actions/jobs/{job[1] if job else run['id']}/logs"
            log, whole = await ctx.github.download(path, _LOG_BYTES)
            check["log"] = await ctx.host.workers.run(failed_steps, log, room, size=len(log))
            if not whole:
                check["not_read"] = f"All but the last {_LOG_BYTES >> 20} MB of the log."
        except GitHubError as error:
            check["not_read"] = f"The log. {error}"
    if "log" not in check and output.get("annotations_count"):
        try:
            notes = await ctx.github.get(f"/repos/{slug}/check-runs/{run['id']}/annotations")
        except GitHubError as error:
            check["not_read"] = f"{check.get('not_read', '')} The annotations. {error}".strip()
            return
        lines = [clip(mask(f"{n['path']}:{n['start_line']}: {n['message']}"), 400) for n in notes]
        more = output["annotations_count"] - len(notes)
        check["annotations"] = [*lines, f"and {more} more"] if more > 0 else lines


def failed_steps(log: bytes, room: int) -> str:
    """The telling part of those steps of an Actions job that logged an error."""
    steps = _STEP.split(_STAMP.sub("", cleaned(log)))
    failed = [step for step in steps if "##[error]" in step] or steps
    text = "".join(_STEP_SETTINGS.sub(r"\1", step) for step in failed)
    return telling_part(re.sub(r"(?m)^##\[(?:group\]|endgroup\]\n)", "", text), room)
