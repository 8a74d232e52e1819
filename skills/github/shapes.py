"""The fields that we read from each endpoint, checked once so that no reader has to.

Only their types: a field that is missing matters only to a reader that asks for it.
"""

import re
from datetime import datetime
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from skills.arguments import faults_of
from skills.workspace import SLUG

Name = Annotated[str, Field(pattern=r"^[^\x00-\x20]+$")]
Time = Annotated[str, AfterValidator(datetime.fromisoformat)]


class _Shape(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True, regex_engine="python-re")


class _User(_Shape):
    login: str = ""


class _Label(_Shape):
    name: str = ""


class _Post(_Shape):
    user: _User | None = None
    body: str | None = None
    created_at: str | None = None
    html_url: str = ""


class _Remark(_Post):
    id: int = 0
    in_reply_to_id: int | None = None
    path: str = ""
    diff_hunk: str | None = None
    original_line: int | None = None
    original_start_line: int | None = None


class _Side(_Shape):
    ref: Name = ""
    sha: Name = ""


class _Issue(_Post):
    number: int = 0
    title: str = ""
    state: str = ""
    state_reason: str | None = None
    labels: list[_Label | str] | None = None
    assignees: list[_User] | None = None
    base: _Side = _Side.model_construct()
    head: _Side = _Side.model_construct()


class _Found(_Shape):
    total_count: int = 0
    items: list[_Issue] = []


class _Repository(_Shape):
    full_name: Annotated[str, Field(pattern=rf"\A{SLUG.pattern}\Z")] = ""
    size: int = 0
    default_branch: Name = ""
    parent: "_Repository | None" = None


class _Output(_Shape):
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations_count: int = 0


class _Run(_Shape):
    """A check run, a check suite, a workflow run or a status."""

    id: int = 0
    conclusion: str | None = None
    state: str = ""
    details_url: str | None = None
    output: _Output | None = None
    app: _Shape | None = None
    check_suite: "_Run | None" = None
    check_suite_id: int | None = None
    workflow_id: int = 0
    event: str = ""
    head_branch: str | None = None


class _Runs(_Shape):
    sha: Name = ""
    check_runs: list[_Run] = []
    statuses: list[_Run] = []
    workflow_runs: list[_Run] = []


class _Grant(_Shape):
    token: Name = ""
    expires_at: Time = ""


class _File(_Shape):
    content: str = ""


class _Delivery(_Shape):
    id: int = 0
    guid: str = ""
    event: str = ""
    status_code: int | None = None


class _Refusal(_Shape):
    message: str = ""
    type: str | None = None


class _GraphQL(_Shape):
    data: dict[str, Any] | None = None
    errors: list[_Refusal] | None = None


_REPO = "/repos/[^/]+/[^/]+"
_SHAPES: dict[str, Any] = {
    rf"GET {_REPO}": _Repository,
    rf"(GET|PATCH) {_REPO}/(issues|pulls)/\d+|POST {_REPO}/(issues|pulls)": _Issue,
    rf"GET {_REPO}/pulls": list[_Issue],
    rf"GET {_REPO}/(issues|pulls)/\d+/(comments|reviews)": list[_Remark],
    rf"POST {_REPO}/(issues/\d+/comments|pulls/\d+/comments/\d+/replies)": _Post,
    rf"GET {_REPO}/(commits/[^/]+/(check-runs|status)|actions/runs)": _Runs,
    rf"GET {_REPO}/check-runs/\d+/annotations": list[_Shape],
    rf"GET {_REPO}/contents/.+": _File,
    r"GET /app/hook/deliveries": list[_Delivery],
    r"POST /app-manifests/[^/]+/conversions": _Shape,
    r"GET /search/issues": _Found,
    r"POST /graphql": _GraphQL,
    r"GET /user": _User,
    rf"GET /app(/hook/config)?|GET {_REPO}/(installation|collaborators/[^/]+/permission)": _Shape,
    r"POST /app/installations/\d+/access_tokens": _Grant,
}


@cache
def _checker(endpoint: str) -> TypeAdapter[Any]:
    return TypeAdapter(_SHAPES[endpoint])


def fault_in(answer: Any, method: str, path: str) -> str | None:
    """How this answer differs from what the endpoint sends, if it does."""
    for endpoint in _SHAPES:
        if re.fullmatch(endpoint, f"{method} {path}"):
            try:
                _checker(endpoint).validate_python(answer)
            except ValidationError as error:
                return faults_of(error).removeprefix(": ")
    return None
