"""The chat page's files, which are public, and what it shows about the server, which is not."""

import hashlib
from pathlib import Path

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel

from app.agent.slash import COMMANDS
from app.doors.http.body import problems
from app.doors.http.callers import is_owner, unauthorized
from app.doors.web import change
from app.runtime import Runtime
from skills.core.caches import digest
from skills.errors import SkillError
from skills.git.refs import current_branch

_STATIC = Path(__file__).with_name("static")
# Not `mimetypes`: on Windows it reads the registry, which often calls scripts plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types dompurify",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class SlashCommand(BaseModel):
    usage: str
    does: str


class Status(BaseModel):
    model: str | None
    repository: str | None
    branch: str | None
    workspace: str
    """Differs for another repository, whatever its name."""
    commands: dict[str, SlashCommand]


class _Asset:
    def __init__(self, path: Path) -> None:
        self._content, self._media_type = path.read_bytes(), _MEDIA_TYPES[path.suffix]
        self._etag = f'"{hashlib.sha256(self._content).hexdigest()[:20]}"'

    def response(self, request: Request) -> Response:
        headers = {**_HEADERS, "ETag": self._etag}
        if self._etag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        return Response(self._content, media_type=self._media_type, headers=headers)


def router(runtime: Runtime) -> APIRouter:
    routes = APIRouter()
    assets = {
        path.relative_to(_STATIC).as_posix(): _Asset(path)
        for path in _STATIC.rglob("*")
        if path.suffix in _MEDIA_TYPES
    }
    index = assets.pop("index.html")

    @routes.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page(request: Request) -> Response:
        return index.response(request)

    @routes.get("/static/{name:path}", include_in_schema=False)
    async def static(name: str, request: Request) -> Response:
        if name not in assets:
            raise HTTPException(404)
        return assets[name].response(request)

    async def owner_only(request: Request, response: Response) -> None:
        if not is_owner(request.headers, runtime):
            raise unauthorized()
        response.headers["Cache-Control"] = "no-store"

    private = APIRouter(dependencies=[Depends(owner_only)], responses=problems(401))

    @private.get("/api/status")
    async def status() -> Status:
        """The model, repository and slash commands that the owner's chat turns get."""
        repository, branch = await _checkout(runtime)
        return Status(
            model=runtime.model.name if runtime.model else None,
            repository=repository,
            branch=branch,
            workspace=digest(runtime.workspace.default_repo)[:16],
            commands={n: SlashCommand(usage=c.usage, does=c.does) for n, c in COMMANDS.items()},
        )

    private.include_router(change.router(runtime))
    routes.include_router(private)
    return routes


async def _checkout(runtime: Runtime) -> tuple[str | None, str | None]:
    try:
        repo = runtime.workspace.local_repo()
        return _printable(repo.path.name), _printable(await current_branch(repo))
    except SkillError:
        return None, None


def _printable(name: str | None) -> str | None:
    """Folder and branch names need not be UTF-8, but JSON must be."""
    return name and name.encode(errors="replace").decode()
