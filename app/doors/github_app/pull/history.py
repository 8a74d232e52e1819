"""What a pull request's posts say: the faults raised so far, and who has closed which."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import BaseModel

from app.doors.github_app.mentions import request_in
from app.doors.github_app.posts import NAME, Conversation, Marked, author, will_pass
from app.doors.github_app.pull.faults import Fault, fault_in
from skills.core.markdown import plain
from skills.core.paging import Json, clip
from skills.github.client import GitHubError
from skills.github.threads import thread_states

SUMMARY = "summary"
ID_SHOWN = 8
LATEST_COMMENTS = 1000
"""How many of a repository's review comments are searched for reasons."""

_IGNORE = re.compile(r"(?is)/?ignore(?![\w'-])[\s,:.-]*(?:`?([0-9a-f]{8})\b`?[\s,:.-]*)?(.*)")
_REASON_BYTES = 300


class Reading(BaseModel):
    """The last time that a model was asked."""

    commit: str
    key: str
    """A digest of all that it was given. Empty if it failed, so that it is asked again."""
    account: str
    """Markdown."""
    complete: bool


class Ledger(BaseModel):
    """Stored in the summary's mark: add fields only with defaults."""

    faults: list[Fault] = []
    reading: Reading | None = None


class Ignore(NamedTuple):
    """`ignore [ID] REASON`. Either part may be empty."""

    id: str
    reason: str

    @classmethod
    def parse(cls, request: str | None) -> "Ignore | None":
        found = _IGNORE.match(request or "")
        return found and cls((found[1] or "").lower(), clip(found[2].strip(), _REASON_BYTES))


@dataclass
class History:
    pull: Conversation
    summary: Json | None = None
    reading: Reading | None = None
    faults: dict[str, Fault] = field(default_factory=dict)
    raised_in: dict[str, Marked] = field(default_factory=dict)
    """Each fault's latest post."""
    marks: set[str] = field(default_factory=set)
    ignored: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Who said so, and why."""
    resolved: dict[str, str] | None = None
    """By whom. None if GitHub would not say."""
    _posts: list[Json] = field(default_factory=list)
    _threads: dict[int, Fault] = field(default_factory=dict)
    _writers: dict[str, bool] = field(default_factory=dict)

    @classmethod
    async def read(cls, pull: Conversation) -> "History":
        posts = await asyncio.gather(
            pull.listed(f"{pull.issue_path}/comments"),
            pull.listed(f"{pull.pull_path}/comments"),
            pull.listed(f"{pull.pull_path}/reviews"),
        )
        self = cls(pull, _posts=[post for some in posts for post in some])
        ours = pull.ours(*self._posts)
        self.marks = {marked.name for marked in ours}
        if summary := next((marked for marked in reversed(ours) if marked.name == SUMMARY), None):
            ledger = summary.record(Ledger) or Ledger()
            self.summary, self.reading = summary.post, ledger.reading
            self.faults = {fault.id: fault for fault in ledger.faults}
        # A post outranks the ledger where a crash came between the two, or the summary is gone.
        raised = [(fault, marked) for marked in ours if (fault := fault_in(marked))]
        for fault, marked in sorted(raised, key=lambda one: one[0].raised):
            if fault.id not in self.faults or fault.raised > self.faults[fault.id].raised:
                self.faults[fault.id] = fault
            self.raised_in[fault.id] = marked
            if "path" in marked.post:
                self._threads[marked.post["id"]] = fault
        return self

    def meant(self, ignore: Ignore, thread: int | None) -> Fault | None:
        """The fault that this names, or else the one that the thread is about."""
        named = (one for one in self.faults.values() if one.id[:ID_SHOWN] == ignore.id)
        return next(named, self._threads.get(thread or 0))

    async def listen(self) -> None:
        """Fill in `ignored` and `resolved`."""
        for post in self._posts if self.faults else ():
            ignore = await self._ignore_in(post)
            if ignore and (fault := self.meant(ignore, post.get("in_reply_to_id"))):
                self.ignored[fault.id] = author(post), ignore.reason
        pull = self.pull
        try:
            states = (
                await thread_states(pull.github, pull.repo, pull.number) if self._threads else {}
            )
        except GitHubError as error:
            if will_pass(error):
                raise
            return
        self.resolved = {
            name: state.resolved_by or "someone"
            for name, marked in self.raised_in.items()
            if "path" in marked.post and (state := states.get(marked.post["id"])) and state.resolved
        }

    def closure(self, fault: Fault, *, stands: bool) -> str:
        """Resolving the thread of a fault that is fixed is tidying up, and closes nothing."""
        if said := self.ignored.get(fault.id):
            return f"ignored by {plain(said[0])}: {plain(said[1])}"
        was_resolved = fault.closed.startswith("resolved")
        if self.resolved is None or fault.id not in self.raised_in:
            return fault.closed if was_resolved else ""
        by = self.resolved.get(fault.id)
        counts = was_resolved or (stands and fault.state != "fixed")
        return f"resolved by {plain(by)}" if by and counts else ""

    async def reasons(self, paths: Set[str]) -> dict[str, list[str]]:
        """Why findings in these files were ignored, here and on other pull requests."""
        given = defaultdict(set)
        for name, (_, reason) in self.ignored.items():
            given[self.faults[name].path].add(f"{self.faults[name].title}: {reason}")
        try:
            latest = await self._latest_comments()
            for post in latest.values():
                thread = post.get("in_reply_to_id")
                if thread and thread not in self._threads and post.get("path") in paths:
                    for fault, reason in await self._dismissed_by(post, latest.get(thread)):
                        given[post["path"]].add(f"{fault.title}: {reason}")
        except GitHubError as error:
            if will_pass(error):
                raise
        return {path: sorted(given[path]) for path in sorted(given)}

    async def _latest_comments(self) -> dict[int, Json]:
        path, latest = f"/repos/{self.pull.repo}/pulls/comments", {}
        async for post in self.pull.github.items(path, sort="created", direction="desc"):
            latest[post["id"]] = post
            if len(latest) == LATEST_COMMENTS:
                break
        return latest

    async def _dismissed_by(self, post: Json, first: Json | None) -> list[tuple[Fault, str]]:
        if not (ignore := await self._ignore_in(post)):
            return []
        path = f"/repos/{self.pull.repo}/pulls/comments/{post['in_reply_to_id']}"
        ours = self.pull.ours(first or await self.pull.github.get(path))
        return [(fault, ignore.reason) for marked in ours if (fault := fault_in(marked))]

    async def _ignore_in(self, post: Json) -> Ignore | None:
        """Only with a reason, and from someone who has write permission."""
        text, login = post.get("body") or "", author(post)
        if "ignore" not in text.lower() or login.endswith("[bot]") or self.pull.ours(post):
            return None
        names = (NAME, (self.pull.login or NAME).removesuffix("[bot]"))
        ignore = Ignore.parse(next(filter(None, (request_in(text, name) for name in names)), None))
        if not (ignore and ignore.reason):
            return None
        if login not in self._writers:
            self._writers[login] = await self.pull.may_write(login)
        return ignore if self._writers[login] else None
