"""What is kept of a webhook delivery. No I/O."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from skills.core.paging import Json

Kind = Literal["description", "comment", "review", "review_comment", "opened", "pushed"]

_KINDS: dict[tuple[str, str], list[Kind]] = {
    ("issues", "opened"): ["description"],
    ("issue_comment", "created"): ["comment"],
    ("pull_request_review", "submitted"): ["review"],
    ("pull_request_review_comment", "created"): ["review_comment"],
    ("pull_request", "opened"): ["description", "opened"],
    ("pull_request", "ready_for_review"): ["opened"],
    ("pull_request", "synchronize"): ["pushed"],
}
AUTOMATIC = ("opened", "pushed")
"""These may start a review. The other kinds are text that may hold a mention."""
EVENTS = frozenset(event for event, _ in _KINDS)


class Job(BaseModel, frozen=True):
    """Stored, and read again by later releases: add fields only with defaults."""

    version: Literal[1] = 1
    delivery: str
    kind: Kind
    installation: int | None
    repo: Annotated[str, Field(pattern=r"^[\w-]+/[\w.-]+$")]
    repo_id: int | None
    sender: Annotated[str, Field(pattern=r"^[\w-]+$")]
    number: int
    is_pull: bool
    title: str
    description: str
    text: str
    """What the sender wrote."""
    comment_id: int | None = None
    thread_id: int | None = None
    """The first comment of the review thread."""
    location: str = ""
    """The path and hunk that the review thread is about."""
    head: str | None = None
    draft: bool = False

    @property
    def source(self) -> str:
        return f"{self.repo}#{self.number}"


def jobs_of(event: str, delivery: str, payload: Json) -> list[Job]:
    """What a delivery may ask for. A malformed one raises what reading it raises."""
    kinds = _KINDS.get((event, payload.get("action", "")), [])
    jobs = (_job(kind, delivery, payload) for kind in kinds)
    return [job for job in jobs if job]


def _job(kind: Kind, delivery: str, payload: Json) -> Job | None:
    subject = payload.get("pull_request") or payload["issue"]
    part = {"comment": "comment", "review_comment": "comment", "review": "review"}.get(kind)
    written = payload[part] if part else subject
    text, sender = written.get("body") or "", payload.get("sender") or written["user"]
    if _is_bot(sender) or _is_bot(written.get("user") or {}):
        return None
    if kind in AUTOMATIC:
        delivery += ".auto"  # a new pull request's description is a job too
    elif "@" not in text:
        return None
    in_thread = kind == "review_comment"
    return Job(
        delivery=delivery,
        kind=kind,
        installation=(payload.get("installation") or {}).get("id"),
        repo=payload["repository"]["full_name"],
        repo_id=payload["repository"].get("id"),
        sender=sender["login"],
        number=subject["number"],
        is_pull="pull_request" in payload or subject.get("pull_request") is not None,
        title=subject.get("title") or "",
        description=subject.get("body") or "",
        text=text,
        comment_id=written["id"] if part == "comment" else None,
        thread_id=(written.get("in_reply_to_id") or written["id"]) if in_thread else None,
        location=_location(written) if in_thread else "",
        head=(subject.get("head") or {}).get("sha"),
        draft=bool(subject.get("draft")),
    )


def _is_bot(user: Json) -> bool:
    return user.get("type") == "Bot" or user.get("login", "").endswith("[bot]")


def _location(comment: Json) -> str:
    line = comment.get("line") or comment.get("original_line")
    place = comment.get("path", "") + (f", line {line}" if line else "")
    return f"{place}\n{comment.get('diff_hunk') or ''}"
