"""All HTTP doors in one FastAPI application."""

import gc
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import orjson
from fastapi import FastAPI

from app import __version__, logs
from app.agent import toolbox
from app.agent.prompt import has_work_tree
from app.doors import rest
from app.doors.copilot import routes as copilot
from app.doors.github_app import routes as github_app
from app.doors.http.callers import Gate
from app.doors.mcp import routes as mcp
from app.doors.web import routes as web
from app.logs import AccessLog
from app.runtime import Runtime
from app.settings import load_settings

ROOTS_VARIABLE = "PREMERGE_SERVE_ROOTS"
# Keeps the working directory off the import path of uvicorn's workers. Any value does that;
# this one tells a worker to unset it again before git's hooks could inherit it.
SAFE_PATH, SAFE_PATH_MARK = "PYTHONSAFEPATH", "premerge"


def create_app(runtime: Runtime) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with runtime:
            _warm_up(runtime)
            yield

    # The interactive docs pages would load scripts from a CDN.
    api = FastAPI(
        title="premerge", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None
    )
    api.add_middleware(AccessLog)
    gate = Gate(runtime)
    api.include_router(copilot.router(runtime, gate))
    api.include_router(rest.router(runtime, gate))
    for door in (mcp, github_app, web):
        api.include_router(door.router(runtime))

    @api.get("/healthz", openapi_extra={"security": []})
    async def health() -> dict[str, str]:
        """Whether the server is up."""
        return {"status": "ok", "version": __version__}

    described = api.openapi()
    described["paths"] |= rest.openapi_paths(runtime.registry)
    described["components"]["securitySchemes"] = {"owner": {"type": "http", "scheme": "bearer"}}
    described["security"] = [{"owner": []}]
    return api


def _warm_up(runtime: Runtime) -> None:
    """Do now what would otherwise stall the first caller, and everyone beside them."""
    import git  # noqa: F401
    import jwt  # noqa: F401

    import app.llm.stream  # noqa: F401

    _ = runtime.host.http, runtime.store
    if runtime.model:
        toolbox.offered(runtime.registry, (), runtime.model.window, has_work_tree(runtime.owner()))
    gc.set_threshold(2000)  # small collections, since each stalls every stream
    gc.freeze()  # collections then skip the libraries' many objects


def pass_to_workers(roots: Sequence[Path], public_url: str | None) -> None:
    """Uvicorn's worker processes can be told things only through the environment."""
    os.environ[ROOTS_VARIABLE] = orjson.dumps([str(root) for root in roots]).decode()
    if public_url:
        os.environ["PREMERGE_PUBLIC_URL"] = public_url


def from_environment() -> FastAPI:
    """Uvicorn's entry point."""
    if os.environ.get(SAFE_PATH) == SAFE_PATH_MARK:
        del os.environ[SAFE_PATH]
    roots = [Path(root) for root in orjson.loads(os.environ.get(ROOTS_VARIABLE, "[]"))]
    runtime = Runtime(load_settings(), roots=roots, serving=True)
    logs.configure(runtime.settings.log_level, [runtime.token, *runtime.settings.secrets])
    return create_app(runtime)
