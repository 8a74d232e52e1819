"""The pull request skills of the `github` toolset."""

import contextlib
from typing import Annotated, cast
from urllib.parse import quote

from annotated_types import Ge, MaxLen, MinLen

from skills.arguments import LocalPath, Page, RepoPath
from skills.context import Context, Preview
from skills.core.caches import digest
from skills.core.markdown import code, fence, paragraphs, plain
from skills.core.paging import Json
from skills.core.secrets import refuse_masks
from skills.errors import InvalidArguments, SkillError
from skills.git import refs
from skills.github.client import GitHubError
from skills.github.sign_in import SET_TOKEN
from skills.pulls import opening
from skills.pulls.ci import Checks, read_checks
from skills.pulls.discussion import PullRequestDetails, read_once, read_pull
from skills.pulls.finding import NoPull, pull_for, slug_for
from skills.pulls.opening import Plan, Saved
from skills.registry import Effect, skill

Number = Annotated[int, Ge(1)]
Title = Annotated[str, MinLen(1), MaxLen(256)]
Body = Annotated[str, MaxLen(65_536)]

_FIELDS = ("title", "body", "base", "draft")
_OFF_TEMPLATE = "The body does not follow the repository's template."


async def need_token(ctx: Context) -> None:
    if not await ctx.github.credential():
        raise SkillError(f"Writing to GitHub needs a token. {SET_TOKEN}")


@skill(core=True, network=True)
async def get_pull_request(
    ctx: Context,
    pull_number: Number | None = None,
    owner: str | None = None,
    repo: str | None = None,
    repo_path: RepoPath = None,
    page: Page = 1,
) -> PullRequestDetails:
    """Get a pull request, by default the branch's, with its review threads and diff `source`."""
    slug = await slug_for(ctx, owner, repo, repo_path)
    found = await pull_for(ctx, slug, pull_number, repo_path)
    return await read_once(ctx, page, ("pull", found), lambda: read_pull(ctx, *found))


@skill(network=True)
async def get_checks(
    ctx: Context,
    pull_number: Number | None = None,
    ref: str | None = None,
    owner: str | None = None,
    repo: str | None = None,
    repo_path: RepoPath = None,
    page: Page = 1,
) -> Checks:
    """Get CI's results on GitHub, with the logs of failures. By default the branch's."""
    if pull_number and ref:
        raise InvalidArguments("Give pull_number or ref, not both.")
    slug, here = await slug_for(ctx, owner, repo, repo_path), None
    if not (pull_number or ctx.workspace.slug_of(repo_path)) and ref in (None, "HEAD"):
        here = await refs.resolve(ctx.local_repo(repo_path), "HEAD")
    commit = None
    if not ref:
        with contextlib.suppress(NoPull):
            home, number = await pull_for(ctx, slug, pull_number, repo_path)
            pull = await ctx.github.get(f"/repos/{home}/pulls/{number}")
            if pull_number or pull["state"] == "open" or not here:
                slug, commit = home, pull["head"]["sha"]
    if commit is None:
        default = ctx.workspace.default_head if ctx.workspace.is_default(slug) else None
        commit = await _commit_on_github(ctx, slug, here or ref or default or "HEAD")
    checks = await read_once(
        ctx, page, ("checks", slug, commit), lambda: read_checks(ctx, slug, commit)
    )
    if here and here != commit:
        checks["notes"].append(f"These are not for your HEAD, {here[:10]}: git_push or git_pull.")
    return checks


async def _commit_on_github(ctx: Context, slug: str, ref: str) -> str:
    name = quote(refs.check_name(ref), safe="")
    try:
        if name.strip("."):
            return str((await ctx.github.get(f"/repos/{slug}/commits/{name}/status"))["sha"])
    except GitHubError as error:
        if error.status not in (404, 422):
            raise
        await ctx.github.get(f"/repos/{slug}")
    raise SkillError(f"{slug} has no branch, tag or commit {ref}. Has git_push sent it?")


async def _checked(
    ctx: Context, repo_path: str | None, *values: str | bool | None
) -> tuple[Plan, Json]:
    """The plan, and the fields to send. With none it is only a look, and nothing is required."""
    fields: Json = {name: v for name, v in zip(_FIELDS, values, strict=True) if v is not None}
    plan = await opening.plan(ctx, fields.get("base"), repo_path)
    if "base" in fields:
        fields["base"] = plan.base
    if fields:
        await need_token(ctx)
    if fields and plan.pull is None:
        await opening.check_opening(ctx, plan, fields.get("title"), fields.get("body"))
    elif plan.pull:
        refuse_masks(fields.get("body", ""), plan.pull.get("body") or "")
    return plan, fields


async def _preview_save(
    ctx: Context,
    title: str | None,
    body: str | None,
    base: str | None,
    draft: bool | None,
    repo_path: str | None,
) -> Preview:
    plan, _ = await _checked(ctx, repo_path, title, body, base, draft)
    route = f"from {code(plan.head.label)} into {code(plan.base)}"
    unused = {}
    if plan.pull:
        what = f"Update pull request {plan.pull['number']} in {code(plan.slug)}, {route}."
    else:
        what = f"Open a pull request in {code(plan.slug)}, {route}."
        unused = opening.unused_templates(await opening.templates_of(ctx, plan), body or "")
    text = paragraphs(
        what,
        {True: "It will be a draft.", False: "It will be ready for review.", None: ""}[draft],
        f"Title: {code(title)}" if title else "",
        "Its description is replaced by:" if plan.pull and body else "",
        fence(body) if body else "",
        _OFF_TEMPLATE if unused else "",
        *map(plain, plan.notes),
    )
    state = digest(plan.pushed, plan.pull and (plan.pull["title"], plan.pull.get("body")))
    return Preview(f"{'Update the' if plan.pull else 'Open this'} pull request?", text, state)


@skill(
    Effect.DESTRUCTIVE,  # it can replace a description that people wrote
    network=True,
    idempotent=True,
    effect_for=lambda given: (
        Effect.READ if all(given[name] is None for name in _FIELDS) else Effect.WRITE
    ),
    preview=_preview_save,
)
async def save_pull_request(
    ctx: Context,
    title: Title | None = None,
    body: Body | None = None,
    base: str | None = None,
    draft: bool | None = None,
    repo_path: LocalPath = None,
) -> Saved:
    """Open or update the pushed branch's pull request. First call it bare, for the template."""
    plan, fields = await _checked(ctx, repo_path, title, body, base, draft)
    pull, notes, more = plan.pull, plan.notes, {}
    if not fields:
        action, more = "none", {"body": pull.get("body") or ""} if pull else {}
        more |= {
            "templates": await opening.templates_of(ctx, plan),
            "commits": await opening.commits_of(ctx, plan),
        }
    elif pull:
        action, more = "updated", {"previous_body": pull.get("body") if body else None}
        pull = await opening.update(ctx, plan.slug, pull, fields)
    else:
        unused = opening.unused_templates(await opening.templates_of(ctx, plan), body or "")
        action, more = "opened", {"templates": unused}
        notes += [f"{_OFF_TEMPLATE} Call again to replace it."] if unused else []
        pull = await opening.create(ctx, plan, fields)
    saved = Saved(
        action=action,
        number=pull["number"] if pull else None,
        url=pull["html_url"] if pull else None,
        repository=plan.slug,
        base=plan.base,
        head=plan.head.label,
    )
    if pull:
        saved |= {"title": pull["title"], "draft": bool(pull.get("draft"))}
    return cast(Saved, saved | {k: v for k, v in {"notes": notes, **more}.items() if v})
