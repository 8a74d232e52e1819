"""Opening the current branch's pull request, or bringing it up to date."""

import re
from dataclasses import dataclass
from typing import NotRequired, TypedDict, cast

from skills.context import Context
from skills.core.markdown import count
from skills.core.paging import Json, clip
from skills.errors import SkillError
from skills.git import refs, remotes
from skills.git.base import NoBase, default_base
from skills.git.history import list_commits, one_line
from skills.git.objects import read_texts
from skills.git.repo import Repo
from skills.github.client import GitHubError
from skills.github.remotes import remote_slugs
from skills.pulls.finding import (
    Head,
    branch_in_hand,
    checked_out_pull,
    head_of,
    home_of,
    pull_for,
    pulls_from,
    slug_for,
    the_one,
)

_TEMPLATE = re.compile(r"(?i)(?:\.github/|docs/)?pull_request_template(?:/[^/]+|\.\w+)?")
_FOLDER_NAMES = ("PULL_REQUEST_TEMPLATE", "pull_request_template")
_MOST_COMMITS = 30
_SET_DRAFT = {
    True: """mutation($id: ID!) {
  convertPullRequestToDraft(input: {pullRequestId: $id}) { pullRequest { isDraft } } }""",
    False: """mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }""",
}


class Saved(TypedDict):
    action: str
    """`opened`, `updated`, or `none` for a look."""
    number: int | None
    url: str | None
    repository: str
    base: str
    head: str
    title: NotRequired[str]
    draft: NotRequired[bool]
    notes: NotRequired[list[str]]
    templates: NotRequired[dict[str, str]]
    commits: NotRequired[list[str]]
    body: NotRequired[str]
    previous_body: NotRequired[str]


@dataclass(frozen=True)
class Plan:
    repo: Repo
    slug: str
    base: str
    head: Head
    commit: str
    """Where the local branch is."""
    pushed: str | None
    """Where GitHub has it."""
    pull: Json | None
    """The open one, if there is one."""

    @property
    def notes(self) -> list[str]:
        if self.pushed is None:
            return [f"{self.head.label} is not on GitHub yet. Push it with git_push first."]
        if self.pushed == self.commit:
            return []
        return [
            f"GitHub has the branch at {self.pushed[:10]}, but it is at {self.commit[:10]} here. "
            "git_push sends commits that only you have."
        ]


async def plan(ctx: Context, base: str | None, repo_path: str | None) -> Plan:
    repo = await ctx.repo(repo_path, write=True)
    slug, branch = await slug_for(ctx, None, None, repo_path), await branch_in_hand(repo)
    commit = await refs.resolve(repo, f"refs/heads/{branch}")
    account, base = await _split_base(ctx, repo, base or "")
    if await checked_out_pull(repo, branch):
        slug, number = await pull_for(ctx, slug, None, repo_path)
        pull = await ctx.github.get(f"/repos/{slug}/pulls/{number}")
        owner = pull["head"]["label"].partition(":")[0]
        head = Head(f"{owner}/{slug.split('/')[1]}", pull["head"]["ref"])
    else:
        head, remote = await head_of(ctx, repo, branch)
        pulls = await pulls_from(ctx, slug, head, "open")
        if not (pulls := [p for p in pulls if not account or _owns(account, home_of(ctx, p))]):
            about = await ctx.github.get(f"/repos/{slug}")
            if slug == head.slug:  # the remote may have its former name
                head = Head(about["full_name"], head.branch)
            about = await _destination(ctx, repo, about, head, account)
            base = base or await _tracked_base(repo, branch) or about["default_branch"]
            if Head(about["full_name"], base) == head:
                raise SkillError(
                    f"{base} is the base itself. Put the work on a branch of its own: git_switch "
                    "with create, and then git_push."
                )
            pushed = await _tip(repo, remote, head, commit)
            return Plan(repo, about["full_name"], base, head, commit, pushed, None)
        pull = the_one([p for p in pulls if p["base"]["ref"] == base] or pulls, head)
    base = base or pull["base"]["ref"]
    return Plan(repo, home_of(ctx, pull), base, head, commit, pull["head"]["sha"], pull)


def _owns(account: str, slug: str) -> bool:
    return slug.lower().startswith(f"{account.lower()}/")


async def _split_base(ctx: Context, repo: Repo, base: str) -> tuple[str, str]:
    """`acme:main` and `upstream/main` also say whose repository is meant."""
    remote, _, branch = base.partition("/")
    if branch and (slug := (await remote_slugs(ctx.github, repo)).get(remote)):
        return slug.split("/")[0], branch
    account, _, branch = base.rpartition(":")
    return account, branch


async def _destination(ctx: Context, repo: Repo, about: Json, head: Head, account: str) -> Json:
    """The repository to open it in. A lone fork could mean either, so the caller must say."""
    slugs = (await remote_slugs(ctx.github, repo)).values()
    slug, parent = about["full_name"], (about.get("parent") or {}).get("full_name")
    if account:
        for other in (slug, *slugs, parent or ""):
            if _owns(account, other):
                return cast(Json, await ctx.github.get(f"/repos/{other}"))
        raise SkillError(f"{account} owns neither a remote of this clone nor its parent.")
    chosen = await repo.git("config", "--get-regexp", r"^remote\..*\.gh-resolved$", ok=(0, 1))
    if parent and slug == head.slug and not chosen.text:
        theirs, ours = (Head(s, about["default_branch"]).label for s in (parent, slug))
        raise SkillError(f"{slug} is a fork of {parent}. Say which: base={theirs} or base={ours}.")
    return about


async def _tracked_base(repo: Repo, branch: str) -> str:
    """The release branch, say, that this one was started from and still follows."""
    try:
        name = (await default_base(repo, branch)).name
    except NoBase:
        return ""
    tracked = (await remotes.setting(repo, f"branch.{branch}.merge")).removeprefix("refs/heads/")
    return tracked if tracked != branch and f"/{name}".endswith(f"/{tracked}") else ""


async def _tip(repo: Repo, remote: str, head: Head, commit: str) -> str | None:
    if [commit] == await refs.find_commits(repo, f"refs/remotes/{remote}/{head.branch}"):
        return commit
    return (await remotes.remote_branches(repo, remote, push=True)).get(head.branch)


async def _base_commit(ctx: Context, plan: Plan) -> str | None:
    slugs = await remote_slugs(ctx.github, plan.repo)
    nearest = sorted(slugs, key=lambda remote: slugs[remote].lower() != plan.slug.lower())
    names = [*(f"refs/remotes/{remote}/{plan.base}" for remote in nearest), plan.base]
    return next(filter(None, await refs.find_commits(plan.repo, *names)), None)


async def templates_of(ctx: Context, plan: Plan) -> dict[str, str]:
    """By path, from the base branch."""
    commit = await _base_commit(ctx, plan) or plan.commit
    folders = (".", ".github/", "docs/")
    inner = (f"{at}/{name}/" for at in folders for name in _FOLDER_NAMES)
    listed = await plan.repo.git("ls-tree", "-z", "--name-only", commit, "--", *folders, *inner)
    paths = [path for path in listed.fields if _TEMPLATE.fullmatch(path)]
    texts = await read_texts(plan.repo, commit, paths)
    return {path: clip(text, 6000) for path, text in texts.items() if text.strip()}


async def commits_of(ctx: Context, plan: Plan) -> list[str]:
    if (base := await _base_commit(ctx, plan)) is None:
        return []
    commits = await list_commits(plan.repo, "--reverse", f"{base}..{plan.commit}", "--")
    more = len(commits) - _MOST_COMMITS
    lines = list(map(one_line, commits[:_MOST_COMMITS]))
    return [*lines, f"and {count(more, 'more commit')}"] if more > 0 else lines


async def check_opening(ctx: Context, plan: Plan, title: str | None, body: str | None) -> None:
    if plan.pushed is None:
        raise SkillError(plan.notes[0])
    templates = {} if body else await templates_of(ctx, plan)
    if templates or not title:
        shown = "".join(f"\n\n{path}:\n{text}" for path, text in templates.items())
        wanted = "a title, and a body that fills in its template" if templates else "a title"
        raise SkillError(
            f"Nothing was opened. A pull request to {plan.slug} needs {wanted}.{shown}"
        )


def unused_templates(templates: dict[str, str], body: str) -> dict[str, str]:
    """All of them if the body has no line of any, and otherwise none."""
    ticked = re.sub(r"\[[xX]\]", "[ ]", body)
    lines = (line.strip() for text in templates.values() for line in text.splitlines())
    marks = [line for line in lines if line.startswith(("#", "- [", "* [", "**"))]
    return {} if not marks or any(mark in ticked for mark in marks) else templates


async def create(ctx: Context, plan: Plan, fields: Json) -> Json:
    path, fields = f"/repos/{plan.slug}/pulls", {**fields, "base": plan.base}
    if plan.head.slug.lower() == plan.slug.lower():
        return cast(Json, await ctx.github.send("POST", path, {**fields, "head": plan.head.branch}))
    fields |= {"head": plan.head.label, "maintainer_can_modify": True}
    if _owns(plan.head.slug.split("/")[0], plan.slug):
        fields["head_repo"] = plan.head.slug
    try:
        return cast(Json, await ctx.github.send("POST", path, fields))
    except GitHubError as error:  # only who may write to the fork can let maintainers do so
        if error.status != 422 or not re.search(r"(?i)fork.collab", str(error)):
            raise
    return cast(
        Json, await ctx.github.send("POST", path, fields | {"maintainer_can_modify": False})
    )


async def update(ctx: Context, slug: str, pull: Json, fields: Json) -> Json:
    """REST cannot change whether it is a draft."""
    fields = dict(fields)
    draft = fields.pop("draft", None)
    if fields:
        pull = await ctx.github.send("PATCH", f"/repos/{slug}/pulls/{pull['number']}", fields)
    if draft is None or draft == bool(pull.get("draft")):
        return pull
    try:
        await ctx.github.graphql(_SET_DRAFT[draft], id=pull["node_id"])
    except GitHubError as error:
        done = "The rest is saved, but not" if fields else "GitHub did not change"
        raise SkillError(f"{done} whether it is a draft. {error}") from None
    return {**pull, "draft": draft}
