"""The issue, pull request or review thread that a job came from."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from app.agent.events import Attachment
from app.doors.github_app.posts import Conversation, author, mark, numbered, unmarked
from app.jobs.job import Job
from app.jobs.leases import Leases
from skills.core.paging import Json
from skills.github.client import GitHubError

log = logging.getLogger("premerge.app")


@dataclass(frozen=True)
class Thread:
    place: Conversation
    job: Job
    leases: Leases

    @asynccontextmanager
    async def alone(self, name: str, number: int | None = None) -> AsyncIterator[Conversation]:
        """The conversation, or that of `number`, once no other job works under this name."""
        lease = self.leases.of(name)
        async with lease.held():
            yield replace(self.place, number=number or self.place.number, before_post=lease.renew)

    async def react(self, content: str) -> None:
        """A review's summary cannot be reacted to."""
        job = self.job
        if job.kind == "review":
            return
        kind = "pulls" if job.thread_id else "issues"
        comment = f"/repos/{job.repo}/{kind}/comments/{job.comment_id}"
        target = comment if job.comment_id else self.place.issue_path
        try:
            await self.place.send("POST", f"{target}/reactions", {"content": content})
        except GitHubError as error:
            log.warning("no reaction", extra={"delivery": job.delivery, "why": error})

    async def first_comment(self) -> Json | None:
        """Of the review thread, with the lines that it is on now."""
        if self.job.thread_id is None:
            return None
        comments = await self.place.listed(f"{self.place.pull_path}/comments")
        return next((one for one in comments if one["id"] == self.job.thread_id), None)

    async def context(self) -> list[Attachment]:
        job = self.job
        kind = "Pull request" if job.is_pull else "Issue"
        attached = [Attachment(f"{kind} {job.source}", f"{job.title}\n\n{job.description}")]
        if job.thread_id:
            attached.append(Attachment("The code that this review thread is about", job.location))
        try:
            if earlier := await self._earlier_comments():
                said = (f"{author(comment)} wrote:\n{unmarked(comment)}" for comment in earlier)
                attached.append(Attachment("The thread so far", "\n\n".join(said)))
        except GitHubError as error:
            attached.append(Attachment(f"The thread's comments could not be read: {error}"))
        return attached

    async def _earlier_comments(self) -> list[Json]:
        job, earlier = self.job, []
        path = self.place.pull_path if job.thread_id else self.place.issue_path
        async for comment in self.place.github.items(f"{path}/comments"):
            if job.comment_id and comment.get("id") == job.comment_id:
                break
            if job.thread_id in (None, comment.get("id"), comment.get("in_reply_to_id")):
                earlier.append(comment)
        return earlier

    async def reply(self, bodies: list[str]) -> None:
        """Exactly once, however often this is run and wherever it was cut off.

        In the review thread or, if there is none or it was deleted, in the conversation.
        """
        job, pieces = self.job, numbered(f"delivery={self.job.delivery}", bodies)
        # Whoever posted it and died still holds the lease, and need not be waited for.
        if not pieces or (
            await self.leases.of(job.delivery).is_held() and not await self._unposted(pieces)
        ):
            return
        async with self.alone(job.delivery) as place:
            for body in await self._unposted(pieces):
                path = f"{place.pull_path}/comments/{job.thread_id}/replies"
                if not (job.thread_id and await place.offer("POST", path, {"body": body})):
                    await place.comment(body)

    async def _unposted(self, pieces: dict[str, str]) -> list[str]:
        place = self.place
        posts = await place.listed(f"{place.issue_path}/comments")
        posts += await place.listed(f"{place.pull_path}/comments") if self.job.thread_id else []
        posted = {marked.name for marked in place.ours(*posts)}
        return [mark(name) + text for name, text in pieces.items() if name not in posted]
