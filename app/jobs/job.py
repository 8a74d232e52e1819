"""What is kept of a webhook delivery. No I/O."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field

from skills.core.paging import Json

Mention = Literal["description", "comment", "review", "review_comment"]
"""Text that may hold a mention."""
Look = Literal["opened", "reopened", "pushed", "touched"]
"""These bring a summary up to date, and all but the last may start a review."""
Check = Literal["check", "rerun", "queued", "base_moved"]
Kind = Mention | Look | Check
MENTIONS, LOOKS, CHECKS = get_args(Mention), get_args(Look), get_args(Check)

_KINDS: dict[tuple[str, str], list[Kind]] = {
    ("issues", "opened"): ["description"],
    ("issue_comment", "created"): ["comment"],
    ("issue_comment", "edited"): ["touched"],
    ("issue_comment", "deleted"): ["touched"],
    ("pull_request_review", "submitted"): ["review"],
    ("pull_request_review_comment", "created"): ["review_comment"],
    ("pull_request_review_comment", "edited"): ["touched"],
    ("pull_request_review_comment", "deleted"): ["touched"],
    ("pull_request_review_thread", "resolved"): ["touched"],
    ("pull_request_review_thread", "unresolved"): ["touched"],
    ("pull_request", "opened"): ["description", "check", "opened"],
    ("pull_request", "ready_for_review"): ["opened"],
    ("pull_request", "reopened"): ["check", "reopened"],
    ("pull_request", "synchronize"): ["check", "pushed"],
    ("pull_request", "edited"): ["check", "touched"],
    ("check_run", "rerequested"): ["rerun"],
    ("check_suite", "rerequested"): ["rerun"],
    ("merge_group", "checks_requested"): ["queued"],
    ("push", ""): ["base_moved"],
}
EVENTS = frozenset(event for event, _ in _KINDS)


class Job(BaseModel, frozen=True):
    """Stored, and read again by later releases: add fields only with defaults."""

    version: Literal[1] = 1
    delivery: str
    kind: Kind
    installation: int | None
    repo: Annotated[str, Field(pattern=r"^[\w-]+/[\w.-]+$")]
    repo_id: int | None
    sender: Annotated[str, Field(pattern=r"^[\w-]+(\[bot\])?$")]
    number: int = 0
    is_pull: bool = False
    title: str = ""
    description: str = ""
    text: str = ""
    """What the sender wrote."""
    comment_id: int | None = None
    thread_id: int | None = None
    """The first comment of the review thread."""
    location: str = ""
    """The path and hunk that the review thread is about."""
    head: str | None = None
    draft: bool = False
    author: str = ""
    """Of the pull request."""
    base: str = ""
    """The branch that moved, or the commit that a merge queue builds on."""

    @property
    def is_check(self) -> bool:
        return self.kind in CHECKS

    @property
    def source(self) -> str:
        return f"{self.repo}#{self.number}"


class Later(Exception):
    """The job is to be tried again after this many seconds."""

    def __init__(self, seconds: float, why: str) -> None:
        super().__init__(why)
        self.seconds = seconds


def jobs_of(event: str, delivery: str, payload: Json) -> list[Job]:
    """What a delivery may ask for. A malformed one raises what reading it raises."""
    kinds = _KINDS.get((event, payload.get("action", "")), [])
    jobs = (_job(kind, delivery, payload) for kind in kinds)
    return [job for job in jobs if job]


def _job(kind: Kind, delivery: str, payload: Json) -> Job | None:
    fields = (
        _of_subject(kind, payload) if kind in (*MENTIONS, *LOOKS, "check") else _of_commit(payload)
    )
    if fields is None:
        return None
    sender = payload.get("sender") or {"login": "ghost"}
    if _is_bot(sender) and kind in LOOKS:
        kind = "touched"
    return Job(
        delivery=delivery + (".auto" if kind in LOOKS else ".check" if kind in CHECKS else ""),
        kind=kind,
        installation=(payload.get("installation") or {}).get("id"),
        repo=payload["repository"]["full_name"],
        repo_id=payload["repository"].get("id"),
        **{"sender": sender["login"]} | fields,
    )


def _of_subject(kind: Kind, payload: Json) -> Json | None:
    """For a delivery about an issue or a pull request."""
    subject = payload.get("pull_request") or payload["issue"]
    is_pull = "pull_request" in payload or subject.get("pull_request") is not None
    about = {
        "number": subject["number"],
        "is_pull": is_pull,
        "head": (subject.get("head") or {}).get("sha"),
        "draft": bool(subject.get("draft")),
        "author": (subject.get("user") or {}).get("login", ""),
    }
    if kind not in MENTIONS:
        return about if is_pull and _matters(payload) else None
    part = {"comment": "comment", "review_comment": "comment", "review": "review"}.get(kind)
    written = payload[part] if part else subject
    text, sender = written.get("body") or "", payload.get("sender") or written["user"]
    if _is_bot(sender) or _is_bot(written.get("user") or {}) or "@" not in text:
        return None
    in_thread = kind == "review_comment"
    return about | {
        "sender": sender["login"],
        "title": subject.get("title") or "",
        "description": subject.get("body") or "",
        "text": text,
        "comment_id": written["id"] if part == "comment" else None,
        "thread_id": (written.get("in_reply_to_id") or written["id"]) if in_thread else None,
        "location": _location(written) if in_thread else "",
    }


def _matters(payload: Json) -> bool:
    """Of edits and deletions, only those of an `ignore` and of the base do."""
    changes = payload.get("changes") or {}
    if comment := payload.get("comment"):
        texts = f"{comment.get('body')} {changes.get('body')}".lower()
        return "@" in texts and "ignore" in texts and not _is_bot(comment.get("user") or {})
    return payload["action"] != "edited" or "base" in changes


def _of_commit(payload: Json) -> Json | None:
    if group := payload.get("merge_group"):
        return {"head": group["head_sha"], "base": group["base_sha"]}
    if check := payload.get("check_run") or payload.get("check_suite"):
        return {"head": check["head_sha"]}
    ref = payload["ref"]
    if payload.get("created") or payload.get("deleted") or not ref.startswith("refs/heads/"):
        return None
    return {"head": payload["after"], "base": ref.removeprefix("refs/heads/")}


def _is_bot(user: Json) -> bool:
    return user.get("type") == "Bot" or user.get("login", "").endswith("[bot]")


def _location(comment: Json) -> str:
    line = comment.get("line") or comment.get("original_line")
    place = comment.get("path", "") + (f", line {line}" if line else "")
    return f"{place}\n{comment.get('diff_hunk') or ''}"
