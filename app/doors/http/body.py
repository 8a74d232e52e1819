"""Reading a request's body: raw, within a limit, and with errors that name the fault."""

import asyncio
import re
from collections.abc import Callable
from typing import Any, TypeVar

import orjson
from fastapi import HTTPException, Request
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from skills.core.workers import Workers
from skills.errors import SkillError

T = TypeVar("T")

CHAT_LIMIT = 10 << 20
BODY_SECONDS = 120
MAX_VALUES = 500_000
_FEW_VALUES = 5000
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class Problem(BaseModel):
    """The body of every error response."""

    detail: str


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's OpenAPI `responses`. They are JSON, whatever the route sends otherwise."""
    content = {"application/json": {"schema": Problem.model_json_schema()}}
    return {status: {"content": content} for status in statuses}


def check_length(request: Request, limit: int) -> None:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise _too_large(limit)


async def read_body(request: Request, limit: int) -> bytes:
    check_length(request, limit)
    blocks, size = [], 0
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for block in request.stream():
                size += len(block)
                if size > limit:
                    raise _too_large(limit)
                blocks.append(block)
    except TimeoutError:
        raise HTTPException(408, f"The body did not arrive within {BODY_SECONDS} s.") from None
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut off.") from None
    return b"".join(blocks)


async def parse_aside(workers: Workers, parse: Callable[[bytes], T], body: bytes) -> T:
    """Parsing costs by the value, so a body that may have many is kept off the event loop."""
    if _most_values(body) < _FEW_VALUES:
        return parse(body)
    try:
        return await workers.in_process(_parse_counted, parse, body)
    except SkillError as error:
        raise HTTPException(503, f"The body could not be read. {error}") from None


def _most_values(text: bytes) -> int:
    return sum(map(text.count, (b",", b"[", b"{")))


def _parse_counted(parse: Callable[[bytes], T], body: bytes) -> T:
    if _most_values(body) > MAX_VALUES and _most_values(_STRING.sub(b"", body)) > MAX_VALUES:
        raise HTTPException(413, f"The body has over {MAX_VALUES:,} JSON values.")
    return parse(body)


def parse_object(body: bytes) -> dict[str, Any]:
    try:
        value = orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise HTTPException(400, f"The body is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise HTTPException(422, "The body must be a JSON object.")
    return value


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The body is over the limit of {limit >> 20} MB.")
