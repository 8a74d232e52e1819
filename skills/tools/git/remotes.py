"""The git skills that talk to a remote."""

from typing import Annotated, TypedDict

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code
from skills.core.secrets import redact
from skills.errors import SkillError
from skills.git import refs, remotes
from skills.git.process import said
from skills.git.repo import Repo
from skills.registry import Effect, skill
from skills.writes.joining import Joined, join, plan_join
from skills.writes.pull import plan_pull, preview_pull, pull_command
from skills.writes.push import check_overwrite, plan_push, preview_push, push_failure
from skills.writes.writing import some, writing


class Fetched(TypedDict):
    remote: str
    output: str


class Pulled(Joined):
    remote: str


class Pushed(Fetched):
    branch: str
    hash: str


async def _source(repo: Repo, remote: str | None, branch: str | None) -> str:
    if branch:
        await remotes.check_branch_name(repo, branch)
    return await remotes.fetch_remote(repo, await refs.current_branch(repo), remote)


async def _preview_fetch(
    ctx: Context, remote: str | None, branch: str | None, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    remote = await _source(repo, remote, branch)
    url = redact(await remotes.remote_url(repo, remote))
    return Preview(
        f"Fetch from {remote}?",
        f"Fetch {code(branch) if branch else 'all branches'} from {code(url)} into "
        f"{code(repo.name)}. Files in the work tree stay as they are.",
    )


@skill(Effect.WRITE, network=True, idempotent=True, preview=_preview_fetch)
async def git_fetch(
    ctx: Context,
    remote: str | None = None,
    branch: str | None = None,
    deepen: Annotated[bool, "Unshallow"] = False,
    repo_path: LocalPath = None,
) -> Fetched:
    """Update the remote-tracking branches."""
    async with writing(ctx, repo_path) as repo:
        remote = await _source(repo, remote, branch)
        ctx.progress(0, 0, f"Fetching from {redact(remote)}")
        output = await remotes.fetch(repo, remote, branch, deepen=deepen)
    return {"remote": remote, "output": said(output) or "Up to date."}


@skill(Effect.DESTRUCTIVE, network=True, preview=preview_pull)
async def git_pull(
    ctx: Context, remote: str | None = None, branch: str | None = None, repo_path: LocalPath = None
) -> Pulled:
    """Fetch a remote branch and merge it into the current one."""
    async with writing(ctx, repo_path) as repo:
        pull = await plan_pull(repo, remote, branch)
        ctx.progress(0, 0, f"Fetching from {redact(pull.remote)}")
        fetched = await remotes.fetch(repo, pull.remote, pull.theirs)
        incoming = await refs.resolve(repo, "FETCH_HEAD")
        command = await pull_command(repo, pull, incoming)
        step = await plan_join(ctx, repo, incoming, command, rebase=pull.method == "rebase")
        joined = await join(ctx, repo, step, f"git_pull {redact(pull.remote)} {pull.theirs}")
    if joined["conflicts"]:
        raise SkillError(
            f"The pull has conflicts in: {some(joined['conflicts'])}. {joined['note']} "
            f"git_undo with undo_id {joined['undo_id']} takes the pull back."
        )
    return {
        "remote": pull.remote,
        **joined,
        "output": f"{said(fetched)}\n{joined['output']}".strip(),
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
    remote: str | None = None,
    branch: str | None = None,
    force: bool = False,
    repo_path: LocalPath = None,
) -> Pushed:
    """Push a branch. force never overwrites commits that it never had."""
    repo = await ctx.repo(repo_path, write=True)
    push = await plan_push(repo, remote, branch)
    remote, destination = push.remote, f"refs/heads/{push.theirs}"
    options = ["--set-upstream"] if push.sets_upstream else []
    if force:
        tip = (await remotes.remote_branches(repo, remote, push=True)).get(push.theirs)
        await check_overwrite(repo, push, tip)
        options.append(f"--force-with-lease={destination}:{tip or ''}")
    ctx.progress(0, 0, f"Pushing to {redact(remote)}")
    refspec = f"refs/heads/{push.ours}:{destination}"
    output = await remotes.over_network(repo, "push", *options, "--", remote, refspec)
    if output.code:
        raise await push_failure(repo, push, output)
    return {"remote": remote, "branch": push.theirs, "hash": push.commit, "output": said(output)}
