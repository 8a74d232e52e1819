"""The verdict as a check run, which a branch's rules can require."""

import logging
from typing import NamedTuple

from app.doors.github_app import safe_text
from app.doors.github_app.posts import NAME, Conversation, will_pass
from app.doors.github_app.pull.faults import digest
from skills.checks.markdown import render_check
from skills.checks.results import KINDS, CheckResult
from skills.core.markdown import plain
from skills.core.paging import Json, clip, to_text
from skills.core.secrets import mask
from skills.github.client import GitHubError

log = logging.getLogger("premerge.app")

# GitHub lets `neutral` pass a required check, and what is not known is no pass.
_CONCLUSIONS = {"clear": "success", "blocked": "failure", "unknown": "action_required"}
_AT_ONCE, _MOST_ANNOTATIONS = 50, 200
_TITLE_BYTES, _MESSAGE_BYTES = 250, 4000


class Outcome(NamedTuple):
    verdict: str
    title: str
    summary: str
    annotations: list[Json]

    @classmethod
    def of(cls, check: CheckResult) -> "Outcome":
        return cls(check["verdict"], check["headline"], render_check(check), annotations(check))

    @classmethod
    def failed(cls, why: str) -> "Outcome":
        return cls("unknown", "The check could not be made.", plain(why), [])


def annotations(check: CheckResult) -> list[Json]:
    """A line of the base has another number in the head, so there the file is annotated."""
    found = []
    for level, findings in (("failure", check["blocking"]), ("warning", check["warnings"])):
        for one in findings:
            on_base = one.get("on_base")
            where = f" This is at line {one['line']} of the base branch." if on_base else ""
            line = 1 if on_base else one["line"]
            found.append(
                annotation(level, one["path"], line, KINDS[one["kind"]], one["message"] + where)
            )
    return found[:_MOST_ANNOTATIONS]


def annotation(level: str, path: str, line: int, title: str, message: str) -> Json:
    return {
        "path": to_text(path),
        "start_line": line or 1,
        "end_line": line or 1,
        "annotation_level": level,
        "title": clip(mask(to_text(title)), _TITLE_BYTES),
        "message": clip(mask(to_text(message)), _MESSAGE_BYTES),
    }


async def last_run(pull: Conversation, head: str) -> tuple[str, str] | None:
    """What our latest run on this commit was about, and a digest of what it said.

    Both are empty if there is none. None if this token may not see checks.
    """
    path = f"/repos/{pull.repo}/commits/{head}/check-runs"
    try:
        runs = [run async for run in pull.github.items(path, "check_runs", check_name=NAME)]
    except GitHubError as error:
        if will_pass(error):
            raise
        return None
    ours = (run for run in runs if (run.get("external_id") or "").startswith(f"{NAME}:"))
    latest = max(ours, key=lambda run: run["id"], default={"external_id": "::"})
    subject, _, said = latest["external_id"].partition(":")[2].partition(":")
    return subject, said


async def publish(
    pull: Conversation, head: str, subject: str, outcome: Outcome, *, anew: bool = False
) -> bool:
    """Whether it said something new. `subject` is a pull request's number, or a queue's base.

    Annotations cannot be taken back, so each new outcome is a new run: GitHub shows the latest.
    """
    said = digest(outcome.verdict, outcome.title, outcome.annotations)
    if not anew and await last_run(pull, head) == (subject, said):
        return False
    title, notes = clip(to_text(outcome.title), _TITLE_BYTES), outcome.annotations
    output = {"title": title, "summary": safe_text.bodies(outcome.summary)[0]}
    path, run = (
        f"/repos/{pull.repo}/check-runs",
        {
            "name": NAME,
            "head_sha": head,
            "external_id": f"{NAME}:{subject}:{said}",
            "conclusion": _CONCLUSIONS[outcome.verdict],
            "output": output | {"annotations": notes[:_AT_ONCE]},
        },
    )
    try:
        made = await pull.send("POST", path, run)
    except GitHubError as error:
        if will_pass(error):
            raise
        log.info("no check run", extra={"source": pull.source, "why": error})
        return True
    for start in range(_AT_ONCE, len(notes), _AT_ONCE):
        more = output | {"annotations": notes[start : start + _AT_ONCE]}
        await pull.offer("PATCH", f"{path}/{made['id']}", {"output": more})
    return True
