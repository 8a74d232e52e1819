"""The `github` toolset: issues and pull requests."""

import contextlib
import re
from typing import Annotated, Literal, NotRequired, TypedDict

from annotated_types import MaxLen, MinLen

from skills.arguments import Page, RepoPath
from skills.context import Context, Preview
from skills.core.markdown import code, fence, paragraphs
from skills.core.paging import Json, clip, to_json
from skills.core.secrets import mask, masks_in
from skills.errors import NotAllowed, SkillError
from skills.github.issues import (
    Issue,
    IssueSummary,
    Whereabouts,
    login_of,
    present,
    read_posts,
    render_issue,
    summary_of,
)
from skills.github.threads import resolve_thread
from skills.pulls.discussion import read_once, states_of, thread_start
from skills.pulls.finding import home_of, pull_for, slug_for
from skills.registry import AnySkill, Effect, skill
from skills.tools.pulls import (
    Body,
    Number,
    Title,
    get_checks,
    get_pull_request,
    need_token,
    save_pull_request,
)
from skills.workspace import SLUG

_SEARCH_LIMIT = 1000
_FOUND_BYTES = 600


class FoundIssues(TypedDict):
    query: str
    total: int
    issues: list[IssueSummary]
    next_page: int | None
    note: NotRequired[str]


class Posted(TypedDict):
    id: int
    url: str
    resolved: NotRequired[bool]
    note: NotRequired[str]


@skill(core=True, network=True, render=render_issue)
async def get_github_issue(
    ctx: Context,
    issue_number: Number,
    owner: str | None = None,
    repo: str | None = None,
    repo_path: RepoPath = None,
    page: Page = 1,
) -> Issue:
    """Get an issue with all its comments. owner and repo default to the remote's."""
    slug = await slug_for(ctx, owner, repo, repo_path)
    key = ("issue", slug, issue_number)
    return await read_once(ctx, page, key, lambda: _read_issue(ctx, slug, issue_number))


async def _read_issue(ctx: Context, asked: str, issue_number: int) -> Issue:
    issue = await ctx.github.get(f"/repos/{asked}/issues/{issue_number}")
    slug, number = home_of(ctx, issue), issue["number"]
    comments = []
    if issue.get("comments") != 0:
        comments = await read_posts(ctx.github, f"/repos/{slug}/issues/{number}/comments")
    about = Whereabouts()
    if (slug.lower(), number) != (asked.lower(), issue_number):
        about["moved_to"] = f"{slug}#{number}"
    if "pull_request" in issue:
        about["is_pull_request"] = True
    if assignees := issue.get("assignees"):
        about["assignees"] = [user["login"] for user in assignees]
    return {
        **summary_of(issue),
        **present(issue, "state_reason", "created_at", "closed_at"),
        **about,
        "body": issue.get("body") or "",
        "total_comments": len(comments),
        "comments": comments,
    }


@skill(network=True, bounded=True)
async def search_github_issues(
    ctx: Context,
    query: Annotated[str, MinLen(1), MaxLen(1000)],
    owner: str | None = None,
    repo: str | None = None,
    state: Literal["open", "closed"] | None = None,
    page: Page = 1,
) -> FoundIssues:
    """Search issues, or with is:pr pull requests. repo=* searches all GitHub."""
    query = await _scoped(ctx, query, owner, repo, state)
    per_page = max(1, min(25, ctx.page_bytes // _FOUND_BYTES - 1))
    found = await ctx.github.get("/search/issues", q=query, per_page=per_page, page=page)
    total: int = found["total_count"]
    issues = [summary_of(item) for item in found["items"] if _in_reach(ctx, item)]
    following = page + 1 if page * per_page < min(total, _SEARCH_LIMIT) else None
    result = FoundIssues(query=query, total=total, issues=issues, next_page=following)
    if found.get("incomplete_results") or total > _SEARCH_LIMIT:
        result["note"] = "GitHub did not return every match. Narrow the query."
    if len(to_json(result)) > ctx.page_bytes - 100:
        note = f"{result.get('note', '')} Labels are left out, and long titles cut, to fit."
        result |= {"issues": [_brief(issue) for issue in issues], "note": note.strip()}
    return result


def _brief(issue: IssueSummary) -> IssueSummary:
    """Within its share of a page, so that none of the page's issues is lost."""
    brief = issue | {"title": clip(issue["title"], _FOUND_BYTES // 3)}
    del brief["labels"]
    return brief


async def _scoped(
    ctx: Context, query: str, owner: str | None, repo: str | None, state: str | None
) -> str:
    words = query.lower().split()
    slug = ctx.workspace.only_repo
    if repo and repo != "*":
        slug = await slug_for(ctx, owner, repo)
    elif not (slug or owner or repo or re.search(r"(?i)(?<!\S)(?:repo|org|user|owner):", query)):
        with contextlib.suppress(SkillError):  # the result's `query` shows what was searched
            slug = await slug_for(ctx, None, None)
    if slug:
        query += f" repo:{slug}"
    elif owner:
        if not SLUG.fullmatch(f"{owner}/any"):
            raise SkillError(f"{owner!r} is not a GitHub account name.")
        query += f" user:{owner}"
    if not {"is:issue", "is:pr", "is:pull-request", "type:issue", "type:pr"}.intersection(words):
        query += " is:issue"  # GitHub requires one kind or the other for some tokens
    return f"{query} state:{state}" if state else query


def _in_reach(ctx: Context, item: Json) -> bool:
    """A query can name more repositories than the one that we add to it."""
    try:
        home_of(ctx, item)
    except NotAllowed:
        return False
    return True


async def _writable(
    ctx: Context, owner: str | None, repo: str | None, repo_path: str | None
) -> str:
    slug = await slug_for(ctx, owner, repo, repo_path)
    await need_token(ctx)
    return slug


async def _preview_issue(
    ctx: Context,
    title: str,
    body: str,
    labels: list[str] | None,
    owner: str | None,
    repo: str | None,
    repo_path: str | None,
) -> Preview:
    slug = await _writable(ctx, owner, repo, repo_path)
    parts = [f"Open an issue in {code(slug)} with the title {code(title)}."]
    if labels:
        parts.append(f"Labels: {', '.join(map(code, labels))}")
    return Preview("Create this issue?", "\n\n".join([*parts, fence(body or "(no body)")]))


@skill(Effect.WRITE, network=True, preview=_preview_issue)
async def create_github_issue(
    ctx: Context,
    title: Title,
    body: Body = "",
    labels: Annotated[list[str] | None, MaxLen(100)] = None,
    owner: str | None = None,
    repo: str | None = None,
    repo_path: RepoPath = None,
) -> IssueSummary:
    """Create a GitHub issue."""
    fields = {"title": title, "body": body, **({"labels": labels} if labels else {})}
    slug = await _writable(ctx, owner, repo, repo_path)
    made = await ctx.github.send("POST", f"/repos/{slug}/issues", fields)
    result = summary_of(made)
    kept = {label.lower() for label in result["labels"]}
    if dropped := [label for label in labels or [] if label.lower() not in kept]:
        result["note"] = f"GitHub ignored the labels {dropped}: setting them needs push access."
    return result


async def _comment_place(
    ctx: Context,
    body: str,
    issue_number: int | None,
    reply_to: int | None,
    resolve: bool,
    *where: str | None,
) -> tuple[str, int, Json | None]:
    """The repository, the issue or pull request, and for a reply its thread's first comment."""
    if resolve and not reply_to:
        raise SkillError("resolve needs reply_to: a thread's id from get_pull_request.")
    if "```suggestion" in body and masks_in(mask(body)):
        raise NotAllowed("A suggestion would put a mask in place of a secret. Say it in words.")
    slug = await _writable(ctx, *where)
    slug, number = await pull_for(ctx, slug, issue_number, where[-1], "open")
    first = await thread_start(ctx.github, slug, number, reply_to) if reply_to else None
    return slug, number, first


async def _preview_comment(
    ctx: Context,
    body: str,
    issue_number: int | None,
    reply_to: int | None,
    resolve: bool,
    owner: str | None,
    repo: str | None,
    repo_path: str | None,
) -> Preview:
    slug, number, first = await _comment_place(
        ctx, body, issue_number, reply_to, resolve, owner, repo, repo_path
    )
    where = code(f"{slug}#{number}")
    if first is None:
        return Preview("Post this comment?", f"Comment on {where}:\n\n{fence(body)}")
    text = paragraphs(
        f"In {where}, {code(login_of(first))} wrote on {code(first['path'])}:",
        fence(clip(mask(first["body"]), 600)),
        "Reply, and mark the thread resolved:" if resolve else "Reply:",
        fence(body),
    )
    return Preview("Post this reply?", text)


@skill(Effect.WRITE, network=True, preview=_preview_comment)
async def comment_on_issue(
    ctx: Context,
    body: Annotated[Body, MinLen(1)],
    issue_number: Number | None = None,
    reply_to: Annotated[Number | None, "A review thread's id"] = None,
    resolve: bool = False,
    owner: str | None = None,
    repo: str | None = None,
    repo_path: RepoPath = None,
) -> Posted:
    """Comment on an issue or pull request, by default the branch's."""
    slug, number, first = await _comment_place(
        ctx, body, issue_number, reply_to, resolve, owner, repo, repo_path
    )
    path = (
        f"pulls/{number}/comments/{first['id']}/replies" if first else f"issues/{number}/comments"
    )
    made = await ctx.github.send("POST", f"/repos/{slug}/{path}", {"body": body})
    posted = Posted(id=made["id"], url=made["html_url"])
    if first and resolve:
        try:
            if (state := (await states_of(ctx.github, slug, number)).get(first["id"])) is None:
                raise SkillError("GitHub no longer lists it.")
            await resolve_thread(ctx.github, state)
            posted["resolved"] = True
        except SkillError as error:
            posted["resolved"] = False
            posted["note"] = f"The reply is posted, but the thread is not resolved. {error}"
    return posted


SKILLS: list[AnySkill] = [
    get_github_issue,
    get_pull_request,
    get_checks,
    search_github_issues,
    save_pull_request,
    comment_on_issue,
    create_github_issue,
]
