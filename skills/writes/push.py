"""Pushing, and never over someone else's commits."""

from dataclasses import dataclass

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.caches import digest
from skills.core.markdown import code, paragraphs
from skills.core.secrets import redact
from skills.errors import NotAllowed, SkillError, did_you_mean
from skills.git import refs, remotes
from skills.git.history import list_commits, one_line
from skills.git.process import Output, said
from skills.git.repo import Repo
from skills.writes.writing import commit_listing, installed_hooks


@dataclass(frozen=True)
class Push:
    remote: str
    ours: str
    theirs: str
    commit: str
    sets_upstream: bool


async def plan_push(repo: Repo, remote: str | None, branch: str | None) -> Push:
    if branch and branch != "HEAD":
        await remotes.check_branch_name(repo, branch)
    ours = branch if branch and branch != "HEAD" else await refs.current_branch(repo)
    if ours is None:
        raise SkillError("HEAD is detached. Name the branch to push, or git_switch with create.")
    (commit,) = await refs.find_commits(repo, f"refs/heads/{ours}")
    if commit is None:
        await refs.resolve(repo, "HEAD")
        hint = did_you_mean(ours, await refs.ref_names(repo, "refs/heads"))
        raise SkillError(f"{repo.name} has no local branch {ours!r}.{hint}")
    remote, theirs = await remotes.push_target(repo, ours, remote)
    untracked = not await remotes.setting(repo, f"branch.{ours}.remote")
    return Push(remote, ours, theirs, commit, untracked)


async def check_overwrite(repo: Repo, push: Push, tip: str | None) -> None:
    """Having fetched a commit is not enough: it must once have been on the local branch."""
    if tip is None:
        return
    unseen = f"{tip[:10]} (not fetched yet)"
    if (await refs.find_commits(repo, tip))[0]:
        past = await repo.git("rev-list", "--walk-reflogs", f"refs/heads/{push.ours}", "--")
        had = "".join(f"^{commit}\n" for commit in {push.commit, *past.text.split()})
        never_had = (await repo.git("rev-list", "-5", "--stdin", tip, stdin=had.encode())).text
        if not never_had:
            return
        commits = await list_commits(repo, "--no-walk", *never_had.split(), "--")
        unseen = "; ".join(map(one_line, commits))
    raise NotAllowed(
        f"Nothing was pushed: forcing would destroy commits on {push.remote}/{push.theirs} that "
        f"your {push.ours} never had, such as {unseen}. Bring them in with git_pull first."
    )


async def preview_push(
    ctx: Context, remote: str | None, branch: str | None, force: bool, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    push = await plan_push(repo, remote, branch)
    remote = push.remote
    tips = await remotes.remote_branches(repo, remote, push=True)
    tip, lost = tips.get(push.theirs), ""
    if force:
        await check_overwrite(repo, push, tip)
    if tip and not (await refs.find_commits(repo, tip))[0]:
        raise _behind(push)
    if tip:
        lost = await commit_listing(repo, "The remote branch loses {}:", [f"{push.commit}..{tip}"])
    if lost and not force:
        raise _behind(push)
    new = [push.commit, "--not", tip or f"--remotes={remote}"]
    url = redact(await remotes.remote_url(repo, remote, push=True))
    text = paragraphs(
        f"Push {code(push.ours)} ({push.commit[:12]}) to {('' if tip else 'the new branch ')}"
        f"{code(push.theirs)} at {code(url)}.",
        await commit_listing(repo, "It sends {}:", new) or "It sends no new commits.",
        lost,
        "The local branch will track it." if push.sets_upstream else "",
    )
    return Preview(f"{'Force-push' if force else 'Push'} to {remote}?", text, digest(push, tip))


def _behind(push: Push) -> SkillError:
    return SkillError(
        f"The push is rejected: {push.remote}/{push.theirs} has commits that {push.ours} lacks. "
        "Bring them in with git_pull; or, if you rewrote them yourself, pass force=true."
    )


async def push_failure(repo: Repo, push: Push, output: Output) -> SkillError:
    if any(
        f"({why})" in output.stderr for why in ("fetch first", "non-fast-forward", "stale info")
    ):
        return _behind(push)
    stopped_here = output.code == 1 and "rejected]" not in output.stderr
    if stopped_here and await installed_hooks(repo, "pre-push"):
        return SkillError(f"The pre-push hook refused the push.\n{said(output)}")
    return SkillError(f"The push failed.\n{said(output)}")
