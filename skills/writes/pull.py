"""Pulling in two steps, fetch and then merge or rebase, so as to save files in between."""

from dataclasses import dataclass

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code, paragraphs
from skills.core.secrets import redact
from skills.errors import SkillError
from skills.git import refs, remotes
from skills.git.repo import Repo
from skills.git.status import read_status
from skills.writes.joining import OFF, require_idle
from skills.writes.journal import SAVED_FIRST
from skills.writes.writing import commit_listing, fingerprint


@dataclass(frozen=True)
class Pull:
    remote: str
    theirs: str
    ours: str
    head: str | None
    rebase: str
    """The value of `pull.rebase`, if it is on."""
    fast_forward: str
    """The value of `pull.ff`."""

    @property
    def method(self) -> str:
        if self.fast_forward == "only":
            return "fast-forward"
        return "rebase" if self.rebase and self.head else "merge"


async def plan_pull(repo: Repo, remote: str | None, branch: str | None) -> Pull:
    await require_idle(repo, "pull")
    ours = await refs.current_branch(repo)
    if ours is None:
        raise SkillError("HEAD is detached, so there is no branch to pull into. git_switch to one.")
    if branch:
        await remotes.check_branch_name(repo, branch)
        remote, theirs = await remotes.fetch_remote(repo, ours, remote), branch
    else:
        remote, theirs = await remotes.pull_target(repo, ours, remote)
    rebase = await remotes.setting(repo, f"branch.{ours}.rebase")
    rebase = (rebase or await remotes.setting(repo, "pull.rebase")).lower()
    fast_forward = (await remotes.setting(repo, "pull.ff")).lower()
    (head,) = await refs.find_commits(repo, "HEAD")
    return Pull(remote, theirs, ours, head, "" if rebase in OFF else rebase, fast_forward)


async def preview_pull(
    ctx: Context, remote: str | None, branch: str | None, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    pull = await plan_pull(repo, remote, branch)
    remote = pull.remote
    tips = await remotes.remote_branches(repo, remote)
    if pull.theirs not in tips:
        raise remotes.no_such_branch(remote, pull.theirs, tips)
    tip, url = tips[pull.theirs], redact(await remotes.remote_url(repo, remote))
    incoming = "Its new commits are not fetched yet: git_fetch first to see them."
    if (await refs.find_commits(repo, tip))[0]:
        selection = [f"{pull.head}..{tip}" if pull.head else tip]
        incoming = await commit_listing(repo, "It brings {}:", selection) or "It has nothing new."
    text = paragraphs(
        f"Bring {code(pull.theirs)} ({tip[:12]}) from {code(url)} into {code(pull.ours)} in "
        f"{code(repo.name)}, by {pull.method}.",
        incoming,
        SAVED_FIRST,
    )
    return Preview(f"Pull from {remote}?", text, fingerprint(repo, await read_status(repo)))


async def pull_command(repo: Repo, pull: Pull, incoming: str) -> list[str]:
    if pull.method == "rebase":
        tracking = f"refs/remotes/{pull.remote}/{pull.theirs}"
        is_current = await refs.find_commits(repo, tracking) == [incoming]
        merges = ["--rebase-merges"] if pull.rebase in ("merges", "m") else []
        return ["rebase", *merges, *(["--fork-point", tracking] if is_current else [incoming])]
    options = {"only": ["--ff-only"], "true": ["--ff"], **{off: ["--no-ff"] for off in OFF}}
    chosen = options.get(pull.fast_forward, []) if pull.head else []
    return ["merge", "--no-edit", *chosen, "FETCH_HEAD"]
