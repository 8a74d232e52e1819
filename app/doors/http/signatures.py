"""GitHub's signature on a Copilot request, and its keys, which we never fetch often."""

import asyncio
import base64
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ec import ECDSA, EllipticCurvePublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from skills.github.client import GitHub, GitHubError

KEEP_SECONDS = 3600
UNKNOWN_KEY_SECONDS = 120
"""The least time between fetches that an unknown key id causes."""
RETRY_SECONDS = 5


@dataclass(frozen=True)
class Signature:
    key_id: str
    value: str

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> "Signature | None":
        """GitHub has sent these headers both with and without the `X-`."""
        for prefix in ("x-github-public-key-", "github-public-key-"):
            key_id, value = headers.get(f"{prefix}identifier"), headers.get(f"{prefix}signature")
            if key_id and value:
                return cls(key_id, value)
        return None

    def covers(self, body: bytes, public_key_pem: str) -> bool:
        try:
            key = load_pem_public_key(public_key_pem.encode())
            if not isinstance(key, EllipticCurvePublicKey):
                return False
            key.verify(base64.b64decode(self.value, validate=True), body, ECDSA(SHA256()))
        except (InvalidSignature, ValueError):
            return False
        return True


class SigningKeys:
    def __init__(self, github: GitHub) -> None:
        self._github = github
        self._keys: dict[str, str] = {}
        self._lock = asyncio.Lock()
        self._stale_at = self._next_search = -math.inf
        self._retry = RETRY_SECONDS

    async def find(self, key_id: str) -> str | None:
        """The key in PEM form. Raises `GitHubError` if no keys could ever be fetched."""
        if key_id in self._keys and (time.monotonic() < self._stale_at or self._lock.locked()):
            return self._keys[key_id]
        async with self._lock:
            now = time.monotonic()
            if now >= self._stale_at:
                await self._fetch()
            elif self._keys and key_id not in self._keys and now >= self._next_search:
                self._next_search = now + UNKNOWN_KEY_SECONDS
                await self._fetch()
        if not self._keys:
            raise GitHubError("GitHub's signing keys could not be fetched.")
        return self._keys.get(key_id)

    async def _fetch(self) -> None:
        try:
            listed = (await self._github.get("/meta/public_keys/copilot_api"))["public_keys"]
            self._keys = {str(key["key_identifier"]): str(key["key"]) for key in listed}
        except (GitHubError, KeyError, TypeError):
            self._stale_at = time.monotonic() + self._retry
            self._retry = min(self._retry * 2, UNKNOWN_KEY_SECONDS)
        else:
            self._stale_at, self._retry = time.monotonic() + KEEP_SECONDS, RETRY_SECONDS
