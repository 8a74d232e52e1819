"""What people have said on a pull request, and answering them."""

import asyncio
import contextlib
import json
import time
from collections.abc import Awaitable, Callable
from typing import NotRequired, TypedDict, TypeVar, cast

from skills.context import Context
from skills.core.caches import cache_file, cache_path
from skills.core.paging import Json, Result, clip, to_json
from skills.core.secrets import mask
from skills.errors import SkillError
from skills.github.client import GitHub, GitHubError
from skills.github.issues import (
    Extras,
    IssueSummary,
    Post,
    post_of,
    present,
    read_posts,
    summary_of,
)
from skills.github.sign_in import SET_TOKEN
from skills.github.threads import ThreadState, thread_states
from skills.pulls.finding import home_of

R = TypeVar("R", bound=Result)

_KEPT_SECONDS = 600
_LINES_ABOVE = 3


class Thread(TypedDict):
    id: int
    path: str
    start_line: NotRequired[int]
    line: NotRequired[int]
    """In the head or, if outdated, in `commit`. A comment on a whole file has none."""
    side: NotRequired[str]
    outdated: bool
    commit: NotRequired[str]
    resolved: bool | None
    code: NotRequired[str]
    comments: list[Post]


class Caveat(TypedDict, total=False):
    not_known: str


class PullRequestDetails(IssueSummary, Extras, Caveat):
    base: str
    head: str
    source: str
    total_threads: int
    body: str
    threads: list[Thread]
    reviews: list[Post]
    comments: list[Post]


async def read_once(ctx: Context, page: int, key: object, read: Callable[[], Awaitable[R]]) -> R:
    """Page 1 asks GitHub. The pages after it are cut from the same answer, in any process."""
    who = ctx.github.api_url, await ctx.github.credential(), ctx.workspace.only_repo
    file = cache_path(ctx.host.home / "discussions", who, key)
    with contextlib.suppress(OSError, ValueError):
        if page > 1 and time.time() - file.stat().st_mtime < _KEPT_SECONDS:
            return cast(R, json.loads(file.read_bytes()))
    result = await read()
    with contextlib.suppress(OSError):  # it only saves requests
        file.unlink(missing_ok=True)
        if len(data := to_json(result)) > ctx.page_bytes // 2:
            ctx.host.folder("discussions")
            with cache_file(file) as kept:
                kept.write(data)
    return result


async def read_pull(ctx: Context, asked: str, number: int) -> PullRequestDetails:
    pull = await ctx.github.get(f"/repos/{asked}/pulls/{number}")
    slug = home_of(ctx, pull)
    comments, reviews, grouped = await asyncio.gather(
        read_posts(ctx.github, f"/repos/{slug}/issues/{number}/comments"),
        read_posts(ctx.github, f"/repos/{slug}/pulls/{number}/reviews", "state"),
        read_threads(ctx.github, slug, number),
    )
    states, caveat = {}, Caveat()
    try:
        states = await states_of(ctx.github, slug, number) if grouped else {}
    except GitHubError as error:
        caveat["not_known"] = f"Which threads are resolved. {error}"
    threads = [_thread(posts, states.get(posts[0]["id"])) for posts in grouped]
    counts = ("commits", "changed_files", "additions", "deletions")
    return {
        **summary_of(pull),
        "state": "merged" if pull.get("merged") else pull["state"],
        "base": pull["base"]["ref"],
        "head": pull["head"].get("label") or pull["head"]["ref"],
        "source": f"{slug}#{number}",
        **present(pull, "draft", "mergeable_state", "created_at", "merged_at", *counts),
        **caveat,
        "total_threads": len(threads),
        "body": pull.get("body") or "",
        "threads": sorted(threads, key=lambda thread: bool(thread["resolved"])),
        # GitHub makes an empty review for each reply in a thread.
        "reviews": [r for r in reviews if r["body"] or r.get("state") != "COMMENTED"],
        "comments": comments,
    }


async def states_of(github: GitHub, slug: str, number: int) -> dict[int, ThreadState]:
    if not await github.credential():
        raise GitHubError(f"GitHub tells that only to a token. {SET_TOKEN}")
    return await thread_states(github, slug, number)


async def read_threads(github: GitHub, slug: str, number: int) -> list[list[Json]]:
    """Review comments, by thread. Where the first was deleted, the next stands for it."""
    threads: dict[int, list[Json]] = {}
    async for comment in github.items(f"/repos/{slug}/pulls/{number}/comments"):
        threads.setdefault(comment.get("in_reply_to_id") or comment["id"], []).append(comment)
    return list(threads.values())


async def thread_start(github: GitHub, slug: str, number: int, comment_id: int) -> Json:
    """The first comment of the thread that holds this one."""
    for thread in await read_threads(github, slug, number):
        if any(comment["id"] == comment_id for comment in thread):
            return thread[0]
    raise SkillError(
        f"{slug}#{number} has no review thread {comment_id}. get_pull_request gives their ids."
    )


def _thread(posts: list[Json], state: ThreadState | None) -> Thread:
    first = posts[0]
    on_lines = first.get("subject_type") != "file"
    outdated = on_lines and first.get("line") is None
    then = "original_" if outdated else ""
    start, line = first.get(f"{then}start_line"), first.get(f"{then}line")
    place = {
        "start_line": on_lines and start,
        "line": on_lines and line,
        "side": first.get("side") == "LEFT" and "base",
        "commit": outdated and first.get("original_commit_id"),
        "code": on_lines and (outdated or not (state and state.resolved)) and _code(first),
    }
    thread = {
        "id": first["id"],
        "path": first["path"],
        "outdated": outdated,
        "resolved": state.resolved if state else None,
        **{name: value for name, value in place.items() if value},
        "comments": list(map(post_of, posts)),
    }
    return cast(Thread, thread)


def _code(comment: Json) -> str:
    """The diff's lines that were commented on, and a few above. GitHub's hunk ends with them."""
    end = comment.get("original_line") or 0
    wanted = end - (comment.get("original_start_line") or end) + 1 + _LINES_ABOVE
    other_side = "+" if comment.get("side") == "LEFT" else "-"
    lines = (comment.get("diff_hunk") or "").split("\n")[1:]
    own = [at for at, line in enumerate(lines) if not line.startswith(other_side)]
    start = own[-wanted] if len(own) > wanted else 0
    masked = mask("\n".join(line[1:] for line in lines), comment["path"]).split("\n")
    shown = (line[:1] + text for line, text in zip(lines[start:], masked[start:], strict=False))
    return clip("\n".join(shown), 4000)
