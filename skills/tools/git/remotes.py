"""The git skills that talk to a remote."""

from functools import partial
from typing import TypedDict

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code
from skills.core.secrets import redact
from skills.git import refs, remotes
from skills.git.process import said
from skills.git.remotes import (
    check_remote,
    fetch,
    remote_url,
)
from skills.registry import Effect, skill
from skills.writes.pull import (
    join,
    plan_pull,
    preview_pull,
    untracked_in_the_way,
)
from skills.writes.push import check_overwrite, plan_push, preview_push, push_failure
from skills.writes.snapshots import plan_checkout, saved_first
from skills.writes.writing import (
    wait_for_index,
    writing,
)


class Fetched(TypedDict):
    remote: str
    output: str


class Pulled(Fetched, total=False):
    undo_id: str
    note: str
    overwritten: list[str]


class Pushed(Fetched):
    branch: str
    hash: str


async def _preview_fetch(
    ctx: Context, remote: str, branch: str | None, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    await check_remote(repo, remote, branch)
    url = redact(await remote_url(repo, remote))
    return Preview(
        f"Fetch from {remote}?",
        f"Fetch {code(branch) if branch else 'all branches'} from {code(url)} into "
        f"{code(repo.name)}. Files in the work tree stay as they are.",
    )


@skill(Effect.WRITE, network=True, idempotent=True, preview=_preview_fetch)
async def git_fetch(
    ctx: Context, remote: str = "origin", branch: str | None = None, repo_path: LocalPath = None
) -> Fetched:
    """Update the remote-tracking branches."""
    async with writing(ctx, repo_path) as repo:
        await check_remote(repo, remote, branch)
        ctx.progress(0, 0, f"Fetching from {remote}")
        output = await fetch(repo, remote, branch)
    return {"remote": remote, "output": said(output) or "Already up to date."}


@skill(Effect.DESTRUCTIVE, network=True, preview=preview_pull)
async def git_pull(
    ctx: Context, remote: str = "origin", branch: str | None = None, repo_path: LocalPath = None
) -> Pulled:
    """Fetch a remote branch and merge it into the current one."""
    async with writing(ctx, repo_path) as repo:
        pull = await plan_pull(repo, remote, branch)
        ctx.progress(0, 0, f"Fetching from {remote}")
        fetched = await remotes.fetch(repo, remote, pull.theirs)
        incoming = await refs.resolve(repo, "FETCH_HEAD")
        await wait_for_index(repo)
        in_the_way = await untracked_in_the_way(repo, pull, incoming)
        if not in_the_way:
            return {"remote": remote, "output": said(fetched, await join(repo, pull, incoming))}
        planner = partial(plan_checkout, ctx, repo, incoming, in_the_way)
        async with saved_first(ctx, planner, f"git_pull {remote} {pull.theirs}") as undo_id:
            joined = await join(repo, pull, incoming)
    return {
        "remote": remote,
        "undo_id": undo_id,
        "note": "The pull overwrote ignored files. They are saved: git_undo takes the pull back.",
        "overwritten": in_the_way,
        "output": said(fetched, joined),
    }


@skill(
    Effect.DESTRUCTIVE,
    network=True,
    idempotent=True,
    effect_for=lambda given: Effect.DESTRUCTIVE if given["force"] else Effect.WRITE,
    preview=preview_push,
)
async def git_push(
    ctx: Context,
    remote: str = "origin",
    branch: str | None = None,
    force: bool = False,
    repo_path: LocalPath = None,
) -> Pushed:
    """Push a branch. force never overwrites commits that it never had."""
    repo = await ctx.repo(repo_path, write=True)
    push = await plan_push(repo, remote, branch)
    destination = f"refs/heads/{push.theirs}"
    options = ["--set-upstream"] if push.sets_upstream else []
    if force:
        tip = (await remotes.remote_branches(repo, remote, push=True)).get(push.theirs)
        await check_overwrite(repo, push, tip)
        options.append(f"--force-with-lease={destination}:{tip or ''}")
    ctx.progress(0, 0, f"Pushing to {remote}")
    refspec = f"refs/heads/{push.ours}:{destination}"
    output = await remotes.over_network(repo, "push", *options, "--", remote, refspec)
    if output.code:
        raise await push_failure(repo, push, output)
    return {"remote": remote, "branch": push.theirs, "hash": push.commit, "output": said(output)}
