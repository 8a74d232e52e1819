"""The response side of the protocol: events to bytes, with no I/O."""

import re
import secrets
import time
from dataclasses import asdict

from app.agent.events import (
    Activity,
    Confirmation,
    Event,
    Failure,
    Outcome,
    Progress,
    Reference,
    Subject,
    Text,
)
from skills.core.markdown import plain
from skills.core.paging import Json, to_json

ACTIVITY_PREFIX = "> ⚙ "
_ACTIVITY_LINE = re.compile(rf"^{ACTIVITY_PREFIX}.*\n*", re.MULTILINE)
_PROGRESS_SECONDS = 2
_MOST_REFERENCES = 30


def _event(data: object, name: str = "") -> bytes:
    return (f"event: {name}\n".encode() if name else b"") + b"data: " + to_json(data) + b"\n\n"


def text(content: str, **more: Json) -> bytes:
    """`more` is for clients that know premerge. The protocol allows no second named event."""
    choices = [{"index": 0, "delta": {"content": content, "role": "assistant"}}]
    return _event({"choices": choices, **more})


def outcome(told: Outcome) -> Json:
    return {**asdict(told), "text": told.markdown}


ACK = text("")
DONE = (
    _event({"choices": [{"index": 0, "finish_reason": "stop", "delta": {"content": None}}]})
    + b"data: [DONE]\n\n"
)


def confirmation(asked: Confirmation) -> bytes:
    action = {"type": "action", "title": asked.title, "message": asked.message}
    return _event({**action, "confirmation": asked.ticket}, "copilot_confirmation")


def errors(failure: Failure, identifier: str) -> bytes:
    kind = "function" if failure.code == "skill_failed" else "agent"
    error = {"type": kind, "code": failure.code, "message": failure.message}
    return _event([{**error, "identifier": identifier}], "copilot_errors")


def references(found: list[Reference]) -> bytes:
    return _event([_reference(reference) for reference in found], "copilot_references")


def _reference(found: Reference) -> Json:
    return {
        "type": f"premerge.{found.kind}",
        "id": found.id,
        "data": {"line": found.line} if found.line else {},
        "is_implicit": False,
        "metadata": {"display_name": found.name, "display_icon": "", "display_url": found.url},
    }


def without_activity(answer: str) -> str:
    """An earlier answer as the model wrote it. Shown our lines, it would imitate them."""
    return _ACTIVITY_LINE.sub("", answer).strip()


class Encoder:
    """Clients take one named event in a response, so that one waits for the end."""

    def __init__(self, identifier: str = "") -> None:
        self._identifier = identifier or secrets.token_hex(8)
        self._references: dict[tuple[str, int | None], Reference] = {}
        self._ending = b""
        self._mid_paragraph = False
        self._last_line = time.monotonic()

    def feed(self, event: Event) -> bytes:
        match event:
            case Text():
                self._mid_paragraph |= bool(event.text)
                return text(event.text)
            case Activity():
                return self._line(event.line)
            case Progress() if time.monotonic() - self._last_line >= _PROGRESS_SECONDS:
                return self._line(_progress(event))
            case Reference() if len(self._references) < _MOST_REFERENCES:
                self._references.setdefault((event.id, event.line), event)
            case Subject():
                return text("", premerge_subject=asdict(event))
            case Outcome():
                return text(f"{event.markdown}\n\n", premerge_outcome=outcome(event))
            case Confirmation():
                self._ending = confirmation(event)
            case Failure():
                self._ending = errors(event, self._identifier)
        return b""

    def finish(self) -> bytes:
        found = list(self._references.values())
        return (self._ending or (references(found) if found else b"")) + DONE

    def _line(self, line: str) -> bytes:
        gap, self._mid_paragraph = ("\n\n" if self._mid_paragraph else ""), False
        self._last_line = time.monotonic()
        return text(f"{gap}{ACTIVITY_PREFIX}{line}\n\n")


def _progress(step: Progress) -> str:
    if not step.total:
        return plain(step.label)
    filled = min(10 * step.done // step.total, 10)
    return f"{'█' * filled}{'░' * (10 - filled)} {step.done}/{step.total} {plain(step.label)}"
