"""The request side of the protocol: what real clients send, read into a `Question`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from fastapi import HTTPException
from pydantic import BaseModel, Field, ValidationError

from app.agent.events import Attachment, Question, Suggestion, Verdict
from app.doors.copilot.wire import without_activity
from app.doors.http.body import parse_object
from skills.arguments import faults_of
from skills.core.model import Message
from skills.core.paging import Json
from skills.core.secrets import mask
from skills.workspace import SLUG

T = TypeVar("T")
Items = Annotated[list[T], Field(fail_fast=True)]

_MOST_KEPT = 2000
"""Of messages, and of attachments. The model is told that there were more."""


class Reference(BaseModel):
    type: str | None = None
    id: str | int | None = None
    data: Any = None

    @property
    def fields(self) -> Json:
        return self.data if isinstance(self.data, dict) else {}


class ConfirmationReply(BaseModel):
    state: Literal["accepted", "dismissed"]
    confirmation: Any = None


class ContentPart(BaseModel):
    type: str = "text"
    text: str | None = None


class ChatMessage(BaseModel):
    role: str
    content: str | Items[ContentPart] | None = None
    name: str | None = None
    copilot_references: Items[Reference] | None = None
    copilot_confirmations: Items[ConfirmationReply] | None = None

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        return "\n".join(
            part.text or f"[{part.type} that cannot be shown]" for part in self.content
        )


class LentModel(BaseModel):
    """The owner's client serves Chat Completions for this turn, on the server's own machine."""

    port: int = Field(ge=1, le=65535)
    key: str = Field(pattern=r"^[!-~]+$")
    name: str = Field(min_length=1)
    window: int = Field(ge=1024)


class ChatRequest(BaseModel):
    """Sampling fields are ignored: real clients send 0 for all of them."""

    messages: Items[ChatMessage] = Field(min_length=1)
    agent: str | None = Field(None, max_length=200)
    lent_model: LentModel | None = None
    suggestion: Suggestion | None = None

    def question(self) -> Question:
        said = [message for m in self.messages if (message := self._spoken(m))]
        asked = said.pop()["content"] if said and said[-1]["role"] == "user" else ""
        replies = self.messages[-1].copilot_confirmations
        verdict = (
            Verdict(replies[0].state == "accepted", replies[0].confirmation) if replies else None
        )
        attached = list(self._attachments())
        if (more := len(attached) - _MOST_KEPT) > 0:
            attached[:more] = [Attachment(f"{more:,} earlier attachments were dropped.")]
        dropped = max(len(said) - _MOST_KEPT, 0)
        if dropped and said[dropped]["role"] != "user":  # some servers refuse any other start
            dropped += 1
        return Question(asked, said[dropped:], attached, verdict, dropped, self.suggestion)

    def repository(self) -> tuple[str | None, str | None]:
        """OWNER/REPO and the branch that the user is looking at, from the latest reference."""
        for reference in reversed(self._references()):
            data = reference.fields
            if reference.type == "github.repository":
                names = [f"{data.get('ownerLogin') or ''}/{data.get('name') or ''}", reference.id]
            else:
                names = [f"{data.get('repoOwner') or ''}/{data.get('repoName') or ''}"]
            if slug := next((str(name) for name in names if SLUG.fullmatch(str(name))), None):
                ref = data.get("ref")
                return slug, ref if isinstance(ref, str) and re.fullmatch(r"\w\S*", ref) else None
        return None, None

    def _spoken(self, message: ChatMessage) -> Message | None:
        if message.role == "assistant":
            role, text = "assistant", without_activity(message.text)
        else:
            mention = rf"\A\s*@(?:premerge|{re.escape(self.agent or 'premerge')})(?![\w/-])[\s,:]*"
            role, text = "user", re.sub(mention, "", message.text, flags=re.IGNORECASE)
        return (
            {"role": role, "content": text} if text.strip() and message.name != "_session" else None
        )

    def _references(self) -> list[Reference]:
        return [ref for message in self.messages for ref in message.copilot_references or ()]

    def _attachments(self) -> Iterator[Attachment]:
        session = [message.text for message in self.messages if message.name == "_session"]
        if session and session[-1].strip():
            yield Attachment("The user's session", session[-1])
        latest = {(reference.type, reference.id): reference for reference in self._references()}
        yield from filter(None, map(_attachment, latest.values()))


@dataclass(frozen=True)
class Asked:
    """All that is needed of a request. It has few parts, however many the body had."""

    question: Question
    repository: tuple[str | None, str | None]
    lent_model: LentModel | None


def read_request(body: bytes) -> Asked:
    try:
        request = ChatRequest.model_validate(parse_object(body))
    except ValidationError as error:
        raise HTTPException(422, f"This is not a chat request. {faults_of(error)}.") from None
    return Asked(request.question(), request.repository(), request.lent_model)


def _attachment(reference: Reference) -> Attachment | None:
    data, content = reference.fields, str(reference.fields.get("content") or "")
    content = mask(content, str(reference.id or ""))
    match reference.type:
        case "client.file":
            return Attachment(f"The open file {reference.id}", content)
        case "client.selection":
            return Attachment(f"The selection in {reference.id}{_lines(data)}", content)
        case "github.repository":
            return Attachment(f"The user is looking at the GitHub repository {reference.id}.")
        case "github.current-url":
            return Attachment(f"The user is on the page {data.get('url') or reference.id}")
        case "github.file" | "github.snippet":
            place = f"{data.get('repoOwner')}/{data.get('repoName')} at {data.get('ref') or 'HEAD'}"
            part = f", lines {data['range']}" if data.get("range") else ""
            return Attachment(f"The user points at {data.get('path')}{part} in {place}.")
        case "github.redacted":
            return Attachment(f"A reference ({data.get('type')}) was withheld by policy.")
    return Attachment(f"{reference.type} {reference.id}", content) if content else None


def _lines(selection: Json) -> str:
    """The protocol counts lines from 0."""
    try:
        return f", lines {selection['start']['line'] + 1}-{selection['end']['line'] + 1}"
    except (KeyError, TypeError):
        return ""
