"""`POST /api/skills/{name}`: one skill, for Copilot skillsets and plain REST."""

import asyncio
from collections.abc import Awaitable

from fastapi import APIRouter, HTTPException, Request, Response

from app.doors.http.body import Problem, parse_aside, parse_object
from app.doors.http.callers import Gate
from app.runtime import Runtime
from skills.core.paging import Json, Result, to_text
from skills.errors import InvalidArguments, NotAllowed, SkillError, UnknownSkill
from skills.registry import AnySkill, Effect, Registry

PATH = "/api/skills/{name}"
_STATUS = {UnknownSkill: 404, InvalidArguments: 422, NotAllowed: 403}
_RESPONSES = {
    "400": "The skill failed, or the body is not JSON",
    "401": "No valid credentials",
    "403": "The caller may not do this",
    "408": "The body was too slow to arrive",
    "413": "The body is too large",
    "422": "The arguments do not fit",
    "503": "GitHub could not say who is calling",
}


def router(runtime: Runtime, gate: Gate) -> APIRouter:
    routes = APIRouter()

    @routes.post(PATH, include_in_schema=False)
    async def call_skill(request: Request) -> Response:
        caller, body = await gate.admit(request)
        token = caller.github_token
        try:
            skill = runtime.registry.get(request.path_params["name"])
            call = skill.bind(
                await parse_aside(runtime.host.workers, parse_object, body.strip() or b"{}")
            )
            if token and call.effect is not Effect.READ:
                raise NotAllowed(f"Only the server's owner may call {skill.name} over REST.")
            ctx = runtime.remote(token) if token else runtime.owner()
            result = await _while_connected(request, call.run(ctx))
        except SkillError as error:
            raise HTTPException(_STATUS.get(type(error), 400), to_text(str(error))) from None
        kind = "text/plain" if isinstance(result, str) else "application/json"
        return Response(to_text(result), 200, {"X-Content-Type-Options": "nosniff"}, kind)

    return routes


async def _while_connected(request: Request, work: Awaitable[Result]) -> Result:
    """Once the body is read, the only message that can follow is the disconnect."""
    running, left = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([running, left], return_when=asyncio.FIRST_COMPLETED)
        if not running.done():
            raise SkillError("The client left.")
        return running.result()
    finally:
        running.cancel()
        left.cancel()


def openapi_paths(registry: Registry) -> Json:
    """The one route, described once for each skill."""
    return {PATH.format(name=skill.name): {"post": _operation(skill)} for skill in registry}


def _operation(skill: AnySkill) -> Json:
    problem = {"application/json": {"schema": Problem.model_json_schema()}}
    result = {
        "application/json": {"schema": {"type": "object"}},
        "text/plain": {"schema": {"type": "string"}},
    }
    return {
        "operationId": skill.name,
        "description": skill.description,
        "tags": [f"{skill.effect} skills"],
        "requestBody": {"content": {"application/json": {"schema": skill.arguments.schema}}},
        "responses": {
            "200": {"description": "The result", "content": result},
            **{code: {"description": why, "content": problem} for code, why in _RESPONSES.items()},
        },
    }
