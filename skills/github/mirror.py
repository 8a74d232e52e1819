"""Bare copies of GitHub repositories, so that git answers what the API would truncate."""

import asyncio
import base64
import contextlib
import hashlib
import os
import re
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import AsyncFileLock, FileLock, Timeout

from skills.core.caches import past_limit, remove_folder
from skills.core.host import Host
from skills.core.workers import in_thread
from skills.errors import DamagedMirror, SkillError
from skills.git.process import SLOW_SECONDS, GitError, Output, run_git
from skills.git.repo import Repo
from skills.github.client import REQUEST_SECONDS, GitHub, GitHubError

_SIGN = re.compile(
    r"^(?:error|fatal): (?:inflate|packed object|pack ?file|failed to (?:read|unpack|apply|valid)"
    r"|(?:unable to|could not|cannot) (?:read|unpack|parse)|bad (?:\w+ )?(?:object|offset)"
    r"|unknown object type|object \w{40}|.* unable to read \w{40})",
    re.MULTILINE | re.IGNORECASE,
)
_PROGRESS = re.compile(r"(?:remote: )?(?:\w+ing (?:objects|deltas):|Total \d)[^\r\n]*[\r\n]*")

MAX_BYTES = 10 << 30
"""For all mirrors together. The least recently used go first."""
IN_USE_SECONDS = 15 * 60

Refs = dict[str, str]


_MIRRORED = ("refs/heads/", "refs/tags/")
_PULLS = "refs/pull/"


class Mirror(Repo):
    """Git may report a broken object and still succeed, as if the file were not there."""

    async def git(self, *args: str, **options: Any) -> Output:
        try:
            output = await super().git(*args, **options)
        except GitError as error:
            self._check(error.output)
            raise
        self._check(output)
        return output

    def _check(self, output: Output) -> None:
        if _SIGN.search(output.stderr):
            _mark(self).touch()
            raise DamagedMirror(f"git cannot read the copy of {self.name}: {output.stderr}")


def _mark(repo: Repo) -> Path:
    return repo.git_dir / "suspect"


async def is_suspect(repo: Repo) -> bool:
    return _mark(repo).exists() or await in_thread(_has_bad_index, repo)


def acquit(repo: Repo) -> None:
    _mark(repo).unlink(missing_ok=True)


def _has_bad_index(repo: Repo) -> bool:
    """With a wrong entry in a pack's index, git finds no such object and gives no sign."""
    for index in repo.path.glob("objects/pack/pack-*.idx"):
        with contextlib.suppress(FileNotFoundError):  # repacked meanwhile
            if not _checksum_holds(index, index.stat().st_ctime_ns):
                return True
    return False


@lru_cache(maxsize=4096)
def _checksum_holds(index: Path, changed: int) -> bool:
    data = memoryview(index.read_bytes())
    return hashlib.sha1(data[:-20], usedforsecurity=False).digest() == data[-20:]


async def is_sound(repo: Repo) -> bool:
    if any(repo.path.rglob("*.lock")):  # left by a git that was killed
        return False
    return (await repo.git("fsck", "--no-dangling", ok=None, seconds=SLOW_SECONDS)).code == 0


class Mirrors:
    def __init__(self, host: Host) -> None:
        self._folder = host.folder("mirrors")
        self._updates: dict[tuple[Path, int], asyncio.Task[None]] = {}

    async def open(
        self,
        github: GitHub,
        slug: str,
        pull: int | None,
        head: str | None,
        on_fetch: Callable[[str], None],
    ) -> Repo:
        """Whatever is on disk, GitHub is asked for the refs with this caller's token.

        That one request proves that they may read the code, and shows whether the copy is stale.
        """
        about = await github.get(f"/repos/{slug}")
        name = about.get("full_name") or slug
        if about.get("size", 0) * 1024 > MAX_BYTES:
            raise SkillError(f"{name} is larger than the {MAX_BYTES >> 30} GiB kept for mirrors.")
        origin = _Origin(github, await github.credential(), name, self._folder)
        names = {f"refs/pull/{pull}/head" if pull else "", head or ""}
        pulls = {ref: await _pull(github, name, ref) for ref in names if ref.startswith(_PULLS)}
        refs = await origin.refs() | {ref: one["head"]["sha"] for ref, one in pulls.items()}
        default = f"refs/heads/{about.get('default_branch') or 'main'}"
        # A name can pass to another repository, whose readers must not get the old one's objects.
        key = f"{origin.url.lower()} {about.get('id')}"
        path = self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.git"
        repo = Repo(path, path, slug=name)
        if not await _is_current(repo, refs, default):
            on_fetch(f"Fetching {name}")
            await self._shared_update(origin, repo, refs, default)
        os.utime(path)
        base = _base_of(pulls[head]) if head in pulls else None
        return Mirror(path, path, slug=name, head=head or "HEAD", base=base)

    async def _shared_update(self, origin: "_Origin", repo: Repo, refs: Refs, default: str) -> None:
        """Callers who ask together share one fetch, which outlives any one of them."""
        key = (repo.path, hash(frozenset(refs.items())))
        if key not in self._updates:
            task = asyncio.create_task(self._update(origin, repo, refs, default))
            self._updates[key] = task
            task.add_done_callback(lambda _: self._updates.pop(key).cancelled() or task.exception())
        await asyncio.shield(self._updates[key])

    async def _update(self, origin: "_Origin", repo: Repo, refs: Refs, default: str) -> None:
        async with AsyncFileLock(f"{repo.path}.lock", timeout=SLOW_SECONDS):
            if await _is_current(repo, refs, default):  # another process has just done it
                return
            if await is_suspect(repo) and not await is_sound(repo):
                await in_thread(remove_folder, repo.path)
            acquit(repo)
            try:
                await origin.fetch(repo, refs, default)
            except GitError:
                if await is_sound(repo):
                    raise
                await in_thread(remove_folder, repo.path)
                await origin.fetch(repo, refs, default)
            finally:
                for half_a_pack in repo.path.glob("objects/pack/tmp_*"):
                    half_a_pack.unlink(missing_ok=True)
        await in_thread(self._evict)

    def _evict(self) -> None:
        for path in past_limit(self._folder.glob("*.git"), MAX_BYTES):
            with (
                contextlib.suppress(Timeout, FileNotFoundError),
                FileLock(f"{path}.lock", timeout=0),
            ):
                if time.time() - path.stat().st_mtime >= IN_USE_SECONDS:
                    remove_folder(path)

    def close(self) -> None:
        for task in self._updates.values():
            task.cancel()


class _Origin:
    """The repository on GitHub. The token travels in git's environment alone."""

    def __init__(self, github: GitHub, token: str | None, name: str, cwd: Path) -> None:
        self.url = f"{github.web_url}/{name}.git"
        self._name, self._cwd = name, cwd
        self._env = _environment(token, self.url)

    async def refs(self) -> Refs:
        """Its branches and tags. Given patterns, git would be sent every pull request's ref."""
        no_repository = {"GIT_DIR": os.devnull}
        listed = await run_git(
            self._cwd, ["ls-remote", "--heads", "--tags", "--refs", self.url], ok=None,
            env=self._env | no_repository,
        )  # fmt: skip
        if listed.code:
            denied = re.search(r"Username|Authentication|not found|error: 403", listed.stderr)
            why = "; a token needs the Contents permission" if denied else ""
            raise SkillError(
                f"Could not read the code of {self._name}{why}. git said: {listed.stderr}"
            )
        rows = (line.split("\t") for line in listed.text.split("\n") if line)
        return {ref: commit for commit, ref in rows}

    async def fetch(self, repo: Repo, refs: Refs, default: str) -> None:
        # As files, `Fix` and `fix` collide on macOS and Windows. Git before 2.45 ignores this.
        storage = {} if repo.path.exists() else {"GIT_DEFAULT_REF_FORMAT": "reftable"}
        repo.path.mkdir(exist_ok=True)
        await repo.git("init", "--quiet", "--bare", "--template=", env=storage)
        wanted = [
            *(f"{kind}*" for kind in _MIRRORED),
            *(r for r in refs if not r.startswith(_MIRRORED)),
        ]
        try:
            # While a server packs a long history, only its progress tells it from a dead one.
            await repo.git(
                "fetch", "--quiet", "--progress", "--prune", "--no-tags", "--no-write-fetch-head",
                "--no-recurse-submodules", self.url, *(f"+{ref}:{ref}" for ref in wanted),
                env=self._env, seconds=SLOW_SECONDS,
            )  # fmt: skip
        except GitError as error:
            said = _PROGRESS.sub("", error.output.stderr).strip()
            raise GitError(f"git could not fetch {self._name}: {said}", error.output) from None
        await repo.git("symbolic-ref", "HEAD", default)


def _environment(token: str | None, url: str) -> dict[str, str]:
    """Only the caller's token may authenticate: no helper, netrc or config of the owner."""
    config = [
        ("credential.helper", ""),
        (f"http.{url}.extraHeader", ""),  # empties the list
        (f"url.{url}.insteadOf", url),  # outranks a rewrite to ssh, or to a URL with a password
        ("http.followRedirects", "false"),
        ("http.lowSpeedLimit", "1"),
        ("http.lowSpeedTime", str(REQUEST_SECONDS)),
        ("protocol.version", "2"),  # the first in which a client says which refs it wants
        ("fetch.unpackLimit", "1"),
        ("gc.autoDetach", "false"),  # or it would outlive the lock, and us
    ]
    if token:
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        config.append((f"http.{url}.extraHeader", f"Authorization: Basic {basic}"))
    env = {
        "HOME": os.devnull,
        "NETRC": os.devnull,
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_PARAMETERS": "",
        "GIT_ASKPASS": "",
        "GIT_CONFIG_COUNT": str(len(config)),
    }
    for number, (key, value) in enumerate(config):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


async def _pull(github: GitHub, slug: str, ref: str) -> Any:
    number = ref.split("/")[2]
    try:
        return await github.get(f"/repos/{slug}/pulls/{number}")
    except GitHubError as error:
        if error.status != 404:
            raise
        raise SkillError(f"{slug} has no pull request {number}.") from None


def _base_of(pull: Any) -> str:
    """Its base branch or, once it is merged, where that branch stood before."""
    return str(pull["base"]["sha" if pull.get("merged_at") or pull.get("merged") else "ref"])


async def _is_current(repo: Repo, refs: Refs, default: str) -> bool:
    """`%(tree)` makes git read each commit, so a copy that has lost its objects is not current."""
    head = repo.path / "HEAD"
    if not head.is_file() or await is_suspect(repo):
        return False
    if (await repo.git("symbolic-ref", "HEAD", ok=None)).text != default:
        return False
    listed = await repo.git("for-each-ref", "--format=%(refname) %(objectname) %(tree)", ok=None)
    rows = (line.split(" ") for line in listed.text.split("\n") if line)
    have = {ref: commit for ref, commit, _ in rows if ref in refs or ref.startswith(_MIRRORED)}
    return listed.code == 0 and have == refs
