"""The issue, pull request or review thread that a job came from."""

import logging
import re
from dataclasses import dataclass

from app.agent.events import Attachment
from app.jobs.job import Job
from skills.core.paging import Json
from skills.github.client import GitHub, GitHubError

log = logging.getLogger("premerge.app")

_MARK = re.compile(r"<!-- premerge:v1 (\S+) -->\s*")


def mark(name: str) -> str:
    """Invisible on GitHub, and how we know our own posts. Later releases must read it too."""
    return f"<!-- premerge:v1 {name} -->\n\n"


def will_pass(error: GitHubError) -> bool:
    """Whether the same request may work later, or with a new token."""
    return error.status in (0, 401) or error.status >= 500 or error.retry_after is not None


@dataclass(frozen=True)
class Thread:
    github: GitHub
    job: Job

    @property
    def issue_path(self) -> str:
        return f"/repos/{self.job.repo}/issues/{self.job.number}"

    @property
    def pull_path(self) -> str:
        return f"/repos/{self.job.repo}/pulls/{self.job.number}"

    async def react(self) -> None:
        """A review's summary cannot be reacted to."""
        job = self.job
        if job.kind == "review":
            return
        kind = "pulls" if job.thread_id else "issues"
        comment = f"/repos/{job.repo}/{kind}/comments/{job.comment_id}"
        target = comment if job.comment_id else self.issue_path
        try:
            await self.github.send("POST", f"{target}/reactions", {"content": "eyes"})
        except GitHubError as error:
            log.warning("no reaction", extra={"delivery": job.delivery, "why": error})

    async def context(self) -> list[Attachment]:
        job = self.job
        kind = "Pull request" if job.is_pull else "Issue"
        attached = [Attachment(f"{kind} {job.source}", f"{job.title}\n\n{job.description}")]
        if job.thread_id:
            attached.append(Attachment("The code that this review thread is about", job.location))
        try:
            if earlier := await self._earlier_comments():
                attached.append(Attachment("The thread so far", "\n\n".join(map(_said, earlier))))
        except GitHubError as error:
            attached.append(Attachment(f"The thread's comments could not be read: {error}"))
        return attached

    async def _earlier_comments(self) -> list[Json]:
        job, earlier = self.job, []
        path = self.pull_path if job.thread_id else self.issue_path
        async for comment in self.github.items(f"{path}/comments"):
            if job.comment_id and comment.get("id") == job.comment_id:
                break
            if job.thread_id in (None, comment.get("id"), comment.get("in_reply_to_id")):
                earlier.append(comment)
        return earlier

    async def marks(self, *, reviews: bool = False) -> set[str]:
        """What we have posted here. A person's copy of a mark does not count."""
        lists = [f"{self.issue_path}/comments"]
        if reviews or self.job.thread_id:
            lists.append(f"{self.pull_path}/comments")
        if reviews:
            lists.append(f"{self.pull_path}/reviews")
        found: set[str] = set()
        for path in lists:
            try:
                async for post in self.github.items(path):
                    if (post.get("user") or {}).get("type") != "User":
                        found.update(_MARK.findall(post.get("body") or ""))
            except GitHubError as error:
                if will_pass(error):
                    raise
        return found

    async def reply(self, body: str) -> None:
        """In the review thread or, if there is none or it was deleted, in the conversation."""
        if thread := self.job.thread_id:
            try:
                path = f"{self.pull_path}/comments/{thread}/replies"
                await self.github.send("POST", path, {"body": body})
                return
            except GitHubError as error:
                if will_pass(error):
                    raise
        await self.comment(body)

    async def comment(self, body: str) -> None:
        await self.github.send("POST", f"{self.issue_path}/comments", {"body": body})


def _said(comment: Json) -> str:
    author = (comment.get("user") or {}).get("login", "ghost")
    return f"{author} wrote:\n{_MARK.sub('', comment.get('body') or '')}"
