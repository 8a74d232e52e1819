"""Issues and their comments, as results and as Markdown."""

from typing import NotRequired, TypedDict, cast

from skills.core.markdown import code, count, plain
from skills.core.paging import Json
from skills.github.client import GitHub


class IssueSummary(TypedDict):
    number: int
    title: str
    state: str
    author: str
    labels: NotRequired[list[str]]
    url: str
    note: NotRequired[str]


class Extras(TypedDict, total=False):
    """Fields that are passed on as GitHub gives them, where it does."""

    created_at: str
    closed_at: str
    merged_at: str
    submitted_at: str
    state_reason: str
    draft: bool
    mergeable_state: str
    commits: int
    changed_files: int
    additions: int
    deletions: int


class Post(Extras):
    author: str
    body: str


class Whereabouts(TypedDict, total=False):
    moved_to: str
    is_pull_request: bool
    assignees: list[str]


class Issue(IssueSummary, Extras, Whereabouts):
    body: str
    total_comments: int
    comments: list[Post]


def login_of(item: Json) -> str:
    """GitHub shows a deleted account as ghost."""
    return str((item.get("user") or {}).get("login", "ghost"))


def summary_of(issue: Json) -> IssueSummary:
    labels = issue.get("labels") or []
    return {
        "number": issue["number"],
        "title": issue["title"],
        "state": issue["state"],
        "author": login_of(issue),
        "labels": [label if isinstance(label, str) else label["name"] for label in labels],
        "url": issue["html_url"],
    }


def present(item: Json, *names: str) -> Extras:
    return cast(Extras, {name: item[name] for name in names if item.get(name)})


def post_of(post: Json, *extra: str) -> Post:
    when = present(post, "created_at", "submitted_at", *extra)
    return {"author": login_of(post), **when, "body": post.get("body") or ""}


async def read_posts(github: GitHub, path: str, *extra: str) -> list[Post]:
    return [post_of(post, *extra) async for post in github.items(path)]


def _quoted(body: str) -> str:
    """The author's own Markdown, set apart so that an open code fence ends with it."""
    return "\n".join(f"> {line}".rstrip() for line in body.strip().splitlines()) or "*No text.*"


def render_issue(issue: Issue) -> str:
    reason = f" ({issue['state_reason'].replace('_', ' ')})" if "state_reason" in issue else ""
    facts = [f"**{issue['state'].capitalize()}**{reason}", f"opened by {plain(issue['author'])}"]
    if "created_at" in issue:
        facts[-1] += f" on {issue['created_at'][:10]}"
    if issue["labels"]:
        facts.append(" ".join(map(code, issue["labels"])))
    if "moved_to" in issue:
        facts.append(f"now {plain(issue['moved_to'])}")
    parts = [
        f"## [{plain(issue['title'])}]({issue['url']}) #{issue['number']}",
        " · ".join(facts),
        _quoted(issue["body"]),
    ]
    if issue["comments"]:
        parts.append(f"### {count(len(issue['comments']), 'comment')}")
    for comment in issue["comments"]:
        byline = f"**{plain(comment['author'])}** {comment.get('created_at', '')[:10]}"
        parts += [byline.rstrip(), _quoted(comment["body"])]
    return "\n\n".join(parts)
