"""The `github` toolset: issues and pull requests."""

import asyncio
from typing import Annotated, Literal, NotRequired, TypedDict

from annotated_types import Ge, MaxLen, MinLen

from skills.arguments import Page
from skills.context import Context, Preview
from skills.core.markdown import code, fence
from skills.core.paging import Json, clip, to_json
from skills.errors import NotAllowed, SkillError
from skills.github.issues import (
    Issue,
    IssueSummary,
    PullRequestDetails,
    Whereabouts,
    present,
    read_posts,
    render_issue,
    summary_of,
)
from skills.registry import AnySkill, Effect, skill
from skills.workspace import SLUG

Number = Annotated[int, Ge(1)]
Body = Annotated[str, MaxLen(65_536)]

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


def _slug(ctx: Context, owner: str, repo: str) -> str:
    """Models often put OWNER/REPO whole in one of the two."""
    owner, repo = owner.removesuffix(f"/{repo}"), repo.removeprefix(f"{owner}/")
    slug = f"{owner}/{repo}"
    ctx.workspace.check_slug(slug)
    return slug


def _home_of(ctx: Context, item: Json) -> str:
    """Where an issue lives now: after a rename or a transfer, not where it was asked for."""
    slug = "/".join(item["html_url"].split("/")[-4:-2])
    ctx.workspace.check_slug(slug)
    return slug


@skill(core=True, network=True, render=render_issue)
async def get_github_issue(ctx: Context, owner: str, repo: str, issue_number: Number) -> Issue:
    """Get a GitHub issue: its title, state, body and all comments."""
    asked = _slug(ctx, owner, repo)
    issue = await ctx.github.get(f"/repos/{asked}/issues/{issue_number}")
    slug, number = _home_of(ctx, issue), issue["number"]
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


@skill(core=True, network=True)
async def get_pull_request(
    ctx: Context, owner: str, repo: str, pull_number: Number
) -> PullRequestDetails:
    """Get a pull request with its reviews and comments. For its diff, use the `source` returned."""
    pull = await ctx.github.get(f"/repos/{_slug(ctx, owner, repo)}/pulls/{pull_number}")
    slug = _home_of(ctx, pull)
    comments, reviews, inline = await asyncio.gather(
        read_posts(ctx.github, f"/repos/{slug}/issues/{pull_number}/comments"),
        read_posts(ctx.github, f"/repos/{slug}/pulls/{pull_number}/reviews", "state"),
        read_posts(ctx.github, f"/repos/{slug}/pulls/{pull_number}/comments", "path", "line"),
    )
    counts = ("commits", "changed_files", "additions", "deletions")
    return {
        **summary_of(pull),
        "state": "merged" if pull.get("merged") else pull["state"],
        "base": pull["base"]["ref"],
        "head": pull["head"].get("label") or pull["head"]["ref"],
        "source": f"{slug}#{pull_number}",
        **present(pull, "draft", "mergeable_state", "created_at", "merged_at", *counts),
        "body": pull.get("body") or "",
        "reviews": reviews,
        "comments": comments,
        "review_comments": inline,
    }


@skill(network=True, bounded=True)
async def search_github_issues(
    ctx: Context,
    query: Annotated[
        str, MinLen(1), MaxLen(1000), "Words and qualifiers such as is:pr or label:bug"
    ],
    owner: str | None = None,
    repo: str | None = None,
    state: Literal["open", "closed"] | None = None,
    page: Page = 1,
) -> FoundIssues:
    """Search GitHub issues, or with is:pr pull requests."""
    query = _scoped(ctx, query, owner, repo, state)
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


def _scoped(
    ctx: Context, query: str, owner: str | None, repo: str | None, state: str | None
) -> str:
    words = query.lower().split()
    slug = _slug(ctx, owner, repo) if owner and repo else repo or ctx.workspace.only_repo
    if slug:
        ctx.workspace.check_slug(slug)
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
        _home_of(ctx, item)
    except NotAllowed:
        return False
    return True


def _writable(ctx: Context, owner: str, repo: str) -> str:
    slug = _slug(ctx, owner, repo)
    if not ctx.github.token:
        raise SkillError("Writing to GitHub needs a token. Set GITHUB_TOKEN.")
    return slug


async def _preview_issue(
    ctx: Context, owner: str, repo: str, title: str, body: str, labels: list[str] | None
) -> Preview:
    slug = _writable(ctx, owner, repo)
    parts = [f"Open an issue in {code(slug)} with the title {code(title)}."]
    if labels:
        parts.append(f"Labels: {', '.join(map(code, labels))}")
    return Preview("Create this issue?", "\n\n".join([*parts, fence(body or "(no body)")]))


@skill(Effect.WRITE, network=True, preview=_preview_issue)
async def create_github_issue(
    ctx: Context,
    owner: str,
    repo: str,
    title: Annotated[str, MinLen(1), MaxLen(256)],
    body: Body = "",
    labels: Annotated[list[str] | None, MaxLen(100)] = None,
) -> IssueSummary:
    """Create a GitHub issue."""
    fields = {"title": title, "body": body, **({"labels": labels} if labels else {})}
    made = await ctx.github.send("POST", f"/repos/{_writable(ctx, owner, repo)}/issues", fields)
    result = summary_of(made)
    kept = {label.lower() for label in result["labels"]}
    if dropped := [label for label in labels or [] if label.lower() not in kept]:
        result["note"] = f"GitHub ignored the labels {dropped}: setting them needs push access."
    return result


async def _preview_comment(
    ctx: Context, owner: str, repo: str, issue_number: int, body: str
) -> Preview:
    where = code(f"{_writable(ctx, owner, repo)}#{issue_number}")
    return Preview("Post this comment?", f"Comment on {where}:\n\n{fence(body)}")


@skill(Effect.WRITE, network=True, preview=_preview_comment)
async def comment_on_issue(
    ctx: Context, owner: str, repo: str, issue_number: Number, body: Annotated[Body, MinLen(1)]
) -> Posted:
    """Comment on a GitHub issue or pull request."""
    path = f"/repos/{_writable(ctx, owner, repo)}/issues/{issue_number}/comments"
    made = await ctx.github.send("POST", path, {"body": body})
    return {"id": made["id"], "url": made["html_url"]}


SKILLS: list[AnySkill] = [
    get_github_issue,
    get_pull_request,
    search_github_issues,
    create_github_issue,
    comment_on_issue,
]
