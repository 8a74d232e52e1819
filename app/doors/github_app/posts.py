"""What is posted on an issue or pull request, and the invisible marks by which we know our own.

Marks are a stored format: later releases must read them too.
"""

import base64
import re
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from skills.core.paging import Json
from skills.github.client import GitHub, GitHubError

M = TypeVar("M", bound=BaseModel)

NAME = "premerge"
_MARK = re.compile(r"<!-- premerge:v1 (\S+)(?: ([a-z2-7=]+))? -->\s*")
_MOST_UNPACKED = 1 << 22


def mark(name: str, record: BaseModel | None = None) -> str:
    """Base 32 in lower case, since nothing in it can look like a secret or end the comment."""
    if record is None:
        return f"<!-- premerge:v1 {name} -->\n\n"
    packed = zlib.compress(record.model_dump_json(exclude_defaults=True).encode(), 9)
    return mark(f"{name} {base64.b32encode(packed).decode().lower()}")


def unmarked(post: Json) -> str:
    return _MARK.sub("", post.get("body") or "")


def author(post: Json) -> str:
    return str((post.get("user") or {}).get("login", "ghost"))


def will_pass(error: GitHubError) -> bool:
    """Whether the same request may work later, or with a new token."""
    return error.status in (0, 401) or error.status >= 500 or error.retry_after is not None


@dataclass(frozen=True)
class Marked:
    """A part of one of our posts: from its mark to the next."""

    name: str
    data: str
    text: str
    post: Json

    def record(self, kind: type[M]) -> M | None:
        """None if it has none, or if someone has edited it."""
        try:
            packed = base64.b32decode(self.data.upper())
            return kind.model_validate_json(zlib.decompressobj().decompress(packed, _MOST_UNPACKED))
        except (ValueError, zlib.error):
            return None


async def _at_once() -> None:
    pass


@dataclass(frozen=True)
class Conversation:
    github: GitHub
    repo: str
    number: int
    login: str | None = None
    """Ours, where it is known."""
    before_post: Callable[[], Awaitable[None]] = _at_once
    """Raises if the right to post was lost."""

    @property
    def source(self) -> str:
        return f"{self.repo}#{self.number}"

    @property
    def issue_path(self) -> str:
        return f"/repos/{self.repo}/issues/{self.number}"

    @property
    def pull_path(self) -> str:
        return f"/repos/{self.repo}/pulls/{self.number}"

    async def listed(self, path: str) -> list[Json]:
        """Empty if GitHub refuses the list for good."""
        try:
            return [post async for post in self.github.items(path)]
        except GitHubError as error:
            if will_pass(error):
                raise
            return []

    def ours(self, *posts: Json) -> list[Marked]:
        """A person's copy of a mark does not count, nor does a bot's quotation of one."""
        found = []
        for post in posts:
            body = post.get("body") or ""
            by_us = (post.get("user") or {}).get("type") != "User" or author(post) == self.login
            if by_us and _MARK.match(body):
                parts = iter(_MARK.split(body)[1:])
                marks = zip(parts, parts, parts, strict=True)
                found += [Marked(name, data or "", text, post) for name, data, text in marks]
        return found

    async def send(self, method: str, path: str, body: Json) -> Json:
        await self.before_post()
        return dict(await self.github.send(method, path, body))

    async def offer(self, method: str, path: str, body: Json) -> bool:
        """False if GitHub refuses it for good."""
        try:
            await self.send(method, path, body)
        except GitHubError as error:
            if will_pass(error):
                raise
            return False
        return True

    async def comment(self, body: str) -> None:
        await self.send("POST", f"{self.issue_path}/comments", {"body": body})

    async def may_write(self, login: str) -> bool:
        try:
            access = await self.github.get(f"/repos/{self.repo}/collaborators/{login}/permission")
        except GitHubError as error:
            if will_pass(error):
                raise
            return False
        return access.get("permission") in ("admin", "maintain", "write")


def numbered(name: str, texts: list[str]) -> dict[str, str]:
    """The parts of a long text, by the name of their mark."""
    return {f"{name}/{n}" if n > 1 else name: text for n, text in enumerate(texts, 1)}
