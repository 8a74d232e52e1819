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
    full_name: Annotated[str, Field(pattern=rf"\A{SLUG.pattern}\Z")] | None = None
    size: int = 0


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
    rf"GET {_REPO}/(issues|pulls)/\d+|POST {_REPO}/issues": _Issue,
    rf"GET {_REPO}/(issues|pulls)/\d+/(comments|reviews)": list[_Post],
    rf"POST {_REPO}/issues/\d+/comments": _Post,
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
