"""What every part is told: the caller's focus, the repository's rules and the linked issues."""

import asyncio
import posixpath
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from skills.change.source import Source
from skills.context import Context
from skills.core.paging import to_bytes
from skills.errors import SkillError
from skills.git.objects import read_texts
from skills.git.repo import Repo
from skills.workspace import SLUG

RULE_FILES = ("AGENTS.md", ".github/copilot-instructions.md")

_MOST_ISSUES = 3
_ISSUE_SECONDS = 10
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
_LINK_TARGET = re.compile(r"[\w./-]+\.md")


class Brief(NamedTuple):
    text: str
    notes: list[str]
    """What the model could not be told."""


async def brief_for(ctx: Context, source: Source, focus: str | None, room: int) -> Brief:
    """In at most `room` bytes."""
    notes: list[str] = []
    rules, issues = await asyncio.gather(_rules(source), _issues(ctx, source, notes))
    title = source.pull.title if source.pull else ""
    given = {"The reader's focus": focus or "", **rules, "The pull request": title, **issues}
    texts = {label: to_bytes(f"{label}:\n{text.strip()}") for label, text in given.items() if text}
    for waiting, label in enumerate(sorted(texts, key=lambda label: len(texts[label]))):
        share = room // (len(texts) - waiting) - 2  # what a short text leaves goes to the longer
        if len(texts[label]) > share:
            notes.append(f"{label}: only {share:,} of {len(texts[label]):,} bytes fit each prompt.")
            texts[label] = texts[label][:share]
        room -= len(texts[label]) + 2
    return Brief(b"\n\n".join(texts.values()).decode(errors="ignore"), notes)


async def _rules(source: Source) -> dict[str, str]:
    """From the base, so that a change cannot rewrite the rules that it is judged by."""
    base, labels = source.base_tip or source.old, dict[str, str]()
    for path, text in (await read_texts(source.repo, base, RULE_FILES)).items():
        if _LINK_TARGET.fullmatch(text):  # a symbolic link, often to CLAUDE.md
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
            inside = not target.startswith(("../", "/"))
            text = (await read_texts(source.repo, base, [target])).get(target, "") if inside else ""
        labels.setdefault(text, f"The rules in {path}")
    return {label: text for text, label in labels.items()}


async def _issues(ctx: Context, source: Source, notes: list[str]) -> dict[str, str]:
    """Only those of the same repository: a review may be read by whoever can read that."""
    slug, words = await _linking_text(ctx, source)
    place = rf"#|{re.escape(slug)}#|{re.escape(f'{ctx.github.web_url}/{slug}')}/issues/"
    closing = rf"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|refs?|see):?\s+(?:{place})(\d+)"
    found = {}
    for number in list(dict.fromkeys(re.findall(closing, words)))[:_MOST_ISSUES]:
        try:
            async with asyncio.timeout(_ISSUE_SECONDS):
                issue = await ctx.github.get(f"/repos/{slug}/issues/{number}")
        except (SkillError, TimeoutError) as error:
            notes.append(f"The linked issue #{number} was not read: {str(error) or 'no answer.'}")
            continue
        if f"/{slug}/".lower() not in issue["html_url"].lower():
            notes.append(f"The linked issue #{number} was not read: it is in another repository.")
            continue
        body = _COMMENT.sub("", issue.get("body") or "")
        found[f"The linked issue #{number}"] = f"{issue['title']}\n{body}"
    return found


async def _linking_text(ctx: Context, source: Source) -> tuple[str, str]:
    """The repository on GitHub, and the pull request's description or the commit messages."""
    if pull := source.pull:
        return pull.slug, _COMMENT.sub("", f"{pull.title}\n{pull.body}")
    if source.repo is None or source.head is None:
        return "", ""
    slug = source.repo.slug or await _origin_slug(ctx, source.repo)
    if slug is None:
        return "", ""
    span = f"{source.old}..{source.head}"
    return slug, (await source.repo.git("rev-list", "--format=%B", "-n", "50", span)).text


async def _origin_slug(ctx: Context, repo: Repo) -> str | None:
    url = (await repo.git("config", "--get", "remote.origin.url", ok=(0, 1))).text
    site = re.escape(urlsplit(ctx.github.web_url).netloc)
    found = re.search(rf"(?:^|[/@]){site}[:/]({SLUG.pattern})/?$", url, re.ASCII)
    return found[1].removesuffix(".git") if found else None
