"""What the model is told beside the code: focus, rules, intent and the other changed files."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from skills.change.source import Source
from skills.context import Context
from skills.core.caches import digest
from skills.core.paging import clip, fitting, to_bytes
from skills.core.secrets import mask
from skills.errors import SkillError
from skills.github.remotes import remote_slugs
from skills.review.rules import rules_for

Dismissed = Mapping[str, Sequence[str]]
"""By path, the findings that people closed, each with their reason."""

_MOST_ISSUES = 3
_MOST_COMMITS = 1000
_ISSUE_SECONDS = 10
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-(?:by|at|id)|cc): .*\n?")


@dataclass(frozen=True)
class Brief:
    fixed: str
    """What a push leaves as it is."""
    growing: str
    """Commit messages and file names, which a push adds to."""
    told: list[str]
    """A digest of each of those that is in `growing`."""
    true: set[str]
    """A digest of each that there is. What was told earlier still holds if it is among them."""
    local: Mapping[str, tuple[str, ...]]
    """What bears on some files only, by path."""
    notes: list[str]
    """What the model could not be told."""

    @property
    def shared(self) -> str:
        return "\n\n".join(filter(None, (self.fixed, self.growing)))

    def about(self, paths: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(text for path in paths for text in self.local.get(path, ())))


async def brief_for(
    ctx: Context,
    source: Source,
    paths: Sequence[str],
    focus: str | None,
    dismissed: Dismissed,
    room: int,
) -> Brief:
    """In at most `room` bytes for any one file."""
    notes: list[str] = []
    rules, messages = await asyncio.gather(rules_for(source, paths), _messages(source))
    described = ""
    if pull := source.pull:
        described = _COMMENT.sub("", f"{pull.title}\n{pull.body}").strip()
        messages = messages if described == pull.title else []
    issues = await _issues(ctx, source, "\n".join([described, *messages]), notes)

    by_path = defaultdict[str, dict[str, str]](dict)
    for rule in rules:
        for path in rule.files:
            by_path[path][f"The rules in {rule.path}, for {rule.scope}"] = rule.text
    for path in filter(dismissed.get, paths):
        by_path[path][f"Findings in {path} that people dismissed"] = "\n".join(dismissed[path])

    # The shares are fixed, so that one more commit or file moves no cut in the other texts.
    for_names, for_messages = room // 10, room // 4 if messages else 0
    for_local = room // 3 if by_path else 0
    fixed = {
        "The reader's focus": focus or "",
        **{f"The rules in {rule.path}": rule.text for rule in rules if not rule.scope},
        "The pull request": described,
        **issues,
    }
    fit = cache(lambda texts: _fitted(dict(texts), for_local, notes))
    local = {path: fit(tuple(texts.items())) for path, texts in by_path.items()}
    general = _fitted(fixed, room - for_names - for_messages - for_local, notes)

    listed = [
        _listed("The commit messages, newest first", messages, for_messages),
        _listed("The files in the whole change", paths if len(paths) > 1 else [], for_names),
    ]
    return Brief(
        "\n\n".join(general),
        "\n\n".join(text for text, _ in listed if text),
        [digest(item)[:16] for _, shown in listed for item in shown],
        {digest(item)[:16] for item in (*messages, *paths)},
        local,
        list(dict.fromkeys(notes)),
    )


def _fitted(given: dict[str, str], room: int, notes: list[str]) -> tuple[str, ...]:
    """What a short text leaves of its share goes to the longer."""
    texts = {
        label: to_bytes(mask(f"{label}:\n{text.strip()}")) for label, text in given.items() if text
    }
    for waiting, label in enumerate(sorted(texts, key=lambda label: len(texts[label]))):
        share = max(room // (len(texts) - waiting) - 2, 0)
        if len(texts[label]) > share:
            notes.append(f"{label}: only {share:,} of {len(texts[label]):,} bytes fit each prompt.")
            texts[label] = texts[label][:share]
        room -= len(texts[label]) + 2
    return tuple(text.decode(errors="ignore") for text in texts.values())


def _listed(label: str, items: Sequence[str], room: int) -> tuple[str, Sequence[str]]:
    """The first items under their label, and which those are."""
    room -= len(label) + len(":\n\n\n- and 1,000,000 more")
    shown = fitting((f"- {clip(mask(item), room * 4 // 5)}" for item in items), room)
    more = [f"- and {len(items) - len(shown):,} more"] if len(items) > len(shown) else []
    return "\n".join([f"{label}:", *shown, *more]) if shown else "", items[: len(shown)]


async def _messages(source: Source) -> list[str]:
    if source.repo is None or source.head is None:
        return []
    span = ("--no-merges", "-n", str(_MOST_COMMITS), f"{source.old}..{source.head}")
    listed = await source.repo.git("rev-list", "--format=%x00%B%x00", *span)
    said = (_TRAILER.sub("", text).strip() for text in listed.text.split("\0")[1::2])
    return list(dict.fromkeys(filter(None, said)))


async def _issues(ctx: Context, source: Source, words: str, notes: list[str]) -> dict[str, str]:
    """Only those of the same repository: a review may be read by whoever can read that."""
    if not source.repo or not re.search(r"(?:#|/issues/)\d", words):
        return {}
    slug = source.pull.slug if source.pull else source.repo.slug
    slug = slug or next(iter((await remote_slugs(ctx.github, source.repo)).values()), None)
    if slug is None:
        return {}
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
