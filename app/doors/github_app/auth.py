"""Acting as the App, and as its installation on one repository. Tokens stay in memory."""

import asyncio
import contextlib
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import jwt
from jwt.algorithms import RSAAlgorithm

from app.jobs.job import Job
from app.runtime import Runtime
from app.settings import reveal
from skills.errors import SkillError
from skills.github.client import GitHub, GitHubError

_RENEW_SECONDS = 15 * 60
"""A step keeps the token that it began with, so it must have this long left."""
_SLUG_SECONDS = 3600


@dataclass
class _Grant:
    token: str = ""
    expires: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class App:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._grants: defaultdict[tuple[int | None, str], _Grant] = defaultdict(_Grant)
        self._slug, self._slug_expires = "", 0.0

    @cached_property
    def _key(self) -> Any:
        # Env files and hosting dashboards often keep a key on one line, with \n written out.
        pem = (reveal(self._runtime.settings.app_private_key) or "").replace("\\n", "\n")
        try:
            if "PRIVATE KEY" in pem:
                return RSAAlgorithm(RSAAlgorithm.SHA256).prepare_key(pem.strip())
        except (jwt.PyJWTError, ValueError, TypeError):
            pass
        raise SkillError(
            "PREMERGE_APP_PRIVATE_KEY is not an RSA private key. Give the whole text of the "
            ".pem file, not its path."
        )

    def client(self) -> GitHub:
        """Good for nine minutes. GitHub allows ten, and its clock may differ from ours."""
        now, app_id = int(time.time()), self._runtime.settings.app_id or ""
        claims = {"iat": now - 60, "exp": now + 540, "iss": app_id.strip()}
        return self._runtime.github(jwt.encode(claims, self._key, "RS256"))

    async def slug(self) -> str:
        if time.time() > self._slug_expires:
            self._slug = (await self.client().get("/app")).get("slug") or ""
            self._slug_expires = time.time() + _SLUG_SECONDS
        return self._slug

    async def login(self) -> str | None:
        """None if GitHub will not say. Our posts are then known by their marks alone."""
        with contextlib.suppress(GitHubError):
            return f"{await self.slug()}[bot]"
        return None

    async def client_for(self, job: Job) -> GitHub:
        """Reaches the job's repository and no other."""
        grant = self._grants[job.installation, job.repo]
        async with grant.lock:
            if grant.expires - time.time() < _RENEW_SECONDS:
                made = await self._new_token(job)
                grant.token = made["token"]
                grant.expires = datetime.fromisoformat(made["expires_at"]).timestamp()
        return self._runtime.github(grant.token)

    def forget_token(self, job: Job) -> None:
        self._grants[job.installation, job.repo].expires = 0

    async def _new_token(self, job: Job) -> Any:
        app, installation = self.client(), job.installation
        if installation is None:
            installation = (await app.get(f"/repos/{job.repo}/installation"))["id"]
        path = f"/app/installations/{installation}/access_tokens"
        try:
            return await app.send("POST", path, {"repositories": [job.repo.partition("/")[2]]})
        except GitHubError as error:
            if error.status != 422 or job.repo_id is None:
                raise
        # The repository was renamed while the job waited.
        return await app.send("POST", path, {"repository_ids": [job.repo_id]})
