"""Which repository and which pull request a caller means, where they name none."""

import re
from dataclasses import dataclass

from skills.context import Context
from skills.core.paging import Json
from skills.errors import SkillError
from skills.git import refs, remotes
from skills.git.repo import Repo
from skills.github.remotes import home_slug, remote_slugs, slug_in

_PULL_REF = re.compile(r"refs/pull/(\d+)/head")


class NoPull(SkillError):
    """The branch has no pull request."""


@dataclass(frozen=True)
class Head:
    """A branch as GitHub knows it."""

    slug: str
    branch: str

    @property
    def label(self) -> str:
        return f"{self.slug.partition('/')[0]}:{self.branch}"


async def slug_for(
    ctx: Context, owner: str | None, repo: str | None, repo_path: str | None = None
) -> str:
    """OWNER/REPO, checked. Models often put it whole in one of the two."""
    if owner and repo:
        slug = f"{owner.removesuffix(f'/{repo}')}/{repo.removeprefix(f'{owner}/')}"
    elif "/" in (slug := owner or repo or ""):
        pass
    elif slug:
        slug = await _completed(ctx, owner, repo, repo_path)
    else:
        slug = ctx.workspace.slug_of(repo_path) or await home_slug(
            ctx.github, ctx.local_repo(repo_path)
        )
    ctx.workspace.check_slug(slug)
    return slug


async def _completed(
    ctx: Context, owner: str | None, repo: str | None, repo_path: str | None
) -> str:
    default = ctx.workspace.slug_of(repo_path)
    known = {"": default} if default else await remote_slugs(ctx.github, ctx.local_repo(repo_path))
    for slug in known.values():
        if slug.split("/")[0 if owner else 1].lower() == (owner or repo or "").lower():
            return slug
    raise SkillError(f"No remote matches {owner or repo!r}. Give both owner and repo.")


def home_of(ctx: Context, item: Json) -> str:
    """Where an issue lives now: after a rename or a transfer, not where it was asked for."""
    slug = "/".join(item["html_url"].split("/")[-4:-2])
    ctx.workspace.check_slug(slug)
    return slug


async def branch_in_hand(repo: Repo) -> str:
    if branch := refs.rebased_branch(repo) or await refs.current_branch(repo):
        return branch
    raise NoPull("HEAD is detached, so it has no pull request. git_switch goes to a branch.")


async def head_of(ctx: Context, repo: Repo, branch: str) -> tuple[Head, str]:
    """Where the branch is pushed, and that place's name in this clone."""
    named = await remote_slugs(ctx.github, repo)
    remote, theirs = await remotes.push_target(repo, branch)
    url = await remotes.remote_url(repo, remote, push=True)
    if url == remote:  # as `gh pr checkout` leaves a branch from a fork, perhaps renamed
        theirs = (await remotes.pull_target(repo, branch)).branch
    if slug := await slug_in(ctx.github, url) or named.get(remote):
        return Head(slug, theirs), remote
    raise NoPull(f"{branch} is pushed to a remote that is not on {ctx.github.web_url}.")


async def checked_out_pull(repo: Repo, branch: str) -> int | None:
    """The number, if this branch follows a pull request's own ref."""
    found = _PULL_REF.fullmatch(await remotes.setting(repo, f"branch.{branch}.merge"))
    return int(found[1]) if found else None


async def pulls_from(ctx: Context, slug: str, head: Head, state: str) -> list[Json]:
    """Newest first. A fork's are also looked for in the repository that it was forked from."""

    async def listed(home: str) -> list[Json]:
        found = ctx.github.items(f"/repos/{home}/pulls", head=head.label, state=state)
        # GitHub ignores a filter that it cannot read, and then lists every pull request.
        return [pull async for pull in found if _is_from(pull, head)]

    if pulls := await listed(slug):
        return pulls
    if slug == head.slug and not ctx.workspace.only_repo:
        about = await ctx.github.get(f"/repos/{slug}")
        if (renamed := about["full_name"]).lower() != slug.lower():
            return await pulls_from(ctx, renamed, Head(renamed, head.branch), state)
        if parent := about.get("parent"):
            return await listed(parent["full_name"])
    return []


def _is_from(pull: Json, head: Head) -> bool:
    owner = str(pull["head"].get("label") or head.label).partition(":")[0]
    return (
        f"{owner.lower()}:{pull['head']['ref']}"
        == f"{head.slug.split('/')[0].lower()}:{head.branch}"
    )


def the_one(pulls: list[Json], head: Head) -> Json:
    """The open one or, with none open, the newest."""
    still_open = [pull for pull in pulls if pull["state"] == "open"]
    if len(still_open) > 1:
        choices = ", ".join(f"#{pull['number']} into {pull['base']['ref']}" for pull in still_open)
        raise SkillError(f"{head.label} has several open pull requests: {choices}. Name one.")
    return (still_open or pulls)[0]


async def pull_for(
    ctx: Context, slug: str, number: int | None, repo_path: str | None = None, state: str = "all"
) -> tuple[str, int]:
    """The repository and number given, or else those of the current branch's pull request."""
    if number:
        return slug, number
    if ctx.workspace.slug_of(repo_path):
        branch = ctx.workspace.default_head if ctx.workspace.is_default(slug) else None
        if branch is None:
            raise NoPull(f"No branch of {slug} is in view. Give the pull request's number.")
        if found := _PULL_REF.fullmatch(branch):
            return slug, int(found[1])
        head = Head(slug, branch.removeprefix("refs/heads/"))
    else:
        repo = ctx.local_repo(repo_path)
        if number := await checked_out_pull(repo, branch := await branch_in_hand(repo)):
            followed = await remotes.setting(repo, f"branch.{branch}.remote")
            return (await remote_slugs(ctx.github, repo)).get(followed, slug), number
        head, _ = await head_of(ctx, repo, branch)
    if not (pulls := await pulls_from(ctx, slug, head, state)):
        kind = "open pull request" if state == "open" else "pull request"
        raise NoPull(
            f"{slug} has no {kind} from {head.label}. Give a number, or open one with "
            "save_pull_request."
        )
    pull = the_one(pulls, head)
    return home_of(ctx, pull), pull["number"]
