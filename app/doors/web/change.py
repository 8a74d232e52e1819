"""What the page's view of a change loads: its files, one file's lines, and the check's findings."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from app.agent.events import Finding
from app.agent.wording import for_people
from app.doors.web.rows import page_of_file
from app.runtime import Runtime
from skills.change.change import Change
from skills.change.grammar import open_change
from skills.core.paging import Json, to_json, to_text
from skills.errors import SkillError
from skills.registry import guarded


def router(runtime: Runtime) -> APIRouter:
    routes = APIRouter(prefix="/api/change", include_in_schema=False)

    async def answer(
        source: str, repo_path: str, view: Callable[[Change], Awaitable[Json]]
    ) -> Response:
        ctx = runtime.owner()

        async def work() -> Json:
            return await view(await open_change(ctx, source, repo_path or None))

        try:
            body = to_json(await guarded(ctx, "Reading the change", work))
        except SkillError as error:
            raise HTTPException(400, for_people(to_text(str(error)))) from None
        return Response(body, 200, {"Cache-Control": "no-store"}, "application/json")

    @routes.get("")
    async def files(source: str = "", repo_path: str = "") -> Response:
        return await answer(source, repo_path, _files)

    @routes.get("/findings")
    async def findings(source: str = "", repo_path: str = "") -> Response:
        return await answer(source, repo_path, _findings)

    @routes.get("/file")
    async def file(
        path: str,
        source: str = "",
        repo_path: str = "",
        page: Annotated[int, Query(ge=1)] = 1,
        line: int = 0,
        also: Annotated[str, Query(pattern=r"^(\d{1,9}(,\d{1,9})*)?$", max_length=4000)] = "",
    ) -> Response:
        lines = [int(number) for number in also.split(",") if number]
        return await answer(source, repo_path, lambda of: page_of_file(of, path, page, line, lines))

    return routes


async def _files(change: Change) -> Json:
    files: dict[str, Json] = {}
    for file in await change.files():  # a series of commits may change a path several times
        named = {"path": to_text(file.path), "old_path": to_text(file.old_path)}
        row = files.setdefault(file.path, {**named, "added": 0, "deleted": 0})
        row |= {"status": file.status, "binary": file.binary}
        row |= {"added": row["added"] + file.added, "deleted": row["deleted"] + file.deleted}
    return {"compared": change.source.label, "files": list(files.values())}


async def _findings(change: Change) -> Json:
    from skills.checks.check import check_change
    from skills.checks.results import KINDS

    result = await check_change(change)
    findings = (
        Finding(
            found["path"],
            None if found.get("on_base") else found["line"],
            "new",
            level,
            KINDS[found["kind"]],
            found["message"],
        )
        for level, group in (("blocking", result["blocking"]), ("warning", result["warnings"]))
        for found in group
    )
    told = {"verdict": result["verdict"], "headline": result["headline"]}
    return {**told, "findings": list(map(asdict, findings))}
