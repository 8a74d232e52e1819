"""Posting an answer exactly once, however often this is run and wherever it was cut off.

Every post carries marks. Under a lease, we look for them on GitHub and post what is missing.
"""

import asyncio
import logging

from app.doors.github_app import safe_text
from app.doors.github_app.answers import Answer, Remark, ReviewDraft
from app.doors.github_app.thread import Thread, mark, will_pass
from app.jobs.leases import Lease, Leases
from skills.core.markdown import count
from skills.core.paging import Json
from skills.github.client import GitHubError

log = logging.getLogger("premerge.app")

_MOST_INLINE = 100
_LOOK_AGAIN_SECONDS = 1

Pieces = dict[str, str]
"""Texts by the name of their mark."""


async def post(leases: Leases, thread: Thread, answer: Answer) -> None:
    job, review = thread.job, answer.review
    pieces = _numbered(f"delivery={job.delivery}", review.summary if review else answer.bodies)
    if not pieces:
        return
    # Two reviews of one pull request take turns, or neither would see the other's comments.
    lease = leases.of(job.source if review else job.delivery)
    while not await lease.take():
        if not review and pieces.keys() <= await thread.marks():
            return
        await asyncio.sleep(_LOOK_AGAIN_SECONDS)
    async with lease:
        posted = await thread.marks(reviews=bool(review))
        if review:
            await _post_review(lease, thread, review, pieces, posted)
            return
        for name, text in pieces.items():
            if name not in posted:
                await lease.renew()
                await thread.reply(mark(name) + text)


async def _post_review(
    lease: Lease, thread: Thread, review: ReviewDraft, summary: Pieces, posted: set[str]
) -> None:
    first = next(iter(summary))
    if repeated := sum(_name(remark) in posted for remark in review.remarks):
        summary[first] += f"\n\nNot repeated: {count(repeated, 'finding')} already raised here."
    new = [remark for remark in review.remarks if _name(remark) not in posted]
    anchored = [remark for remark in new if remark.inline][:_MOST_INLINE]

    def unposted(*inline: Remark) -> list[str]:
        pieces = dict(summary)
        for remark in review.remarks:
            if remark not in inline:
                pieces |= _numbered(_name(remark), remark.prose)
        return _packed({name: text for name, text in pieces.items() if name not in posted})

    bodies = unposted()
    # GitHub refuses a whole review over one anchor, and may leave its body behind even so.
    for inline in (anchored, []) if anchored else ([],):
        if first in posted:
            break
        await lease.renew()
        body, *rest = unposted(*inline)
        if await _submit(thread, review.commit, body, inline):
            bodies = rest
            break
        posted |= await thread.marks(reviews=True)
        bodies = unposted()
    for body in bodies:
        await lease.renew()
        await thread.comment(body)


async def _submit(thread: Thread, commit: str, body: str, inline: list[Remark]) -> bool:
    """False if GitHub refuses it."""
    comments = [_marked(remark) for remark in inline]
    review = {"commit_id": commit, "event": "COMMENT", "body": body, "comments": comments}
    try:
        await thread.github.send("POST", f"{thread.pull_path}/reviews", review)
    except GitHubError as error:
        if will_pass(error):
            raise
        log.warning("review refused", extra={"delivery": thread.job.delivery, "why": error})
        return False
    return True


def _name(remark: Remark) -> str:
    return f"finding={remark.fingerprint}"


def _marked(remark: Remark) -> Json:
    comment = remark.inline or {}
    return {**comment, "body": mark(_name(remark)) + comment["body"]}


def _numbered(name: str, texts: list[str]) -> Pieces:
    return {f"{name}/{n}" if n > 1 else name: text for n, text in enumerate(texts, 1)}


def _packed(pieces: Pieces) -> list[str]:
    """As few bodies as will hold them."""
    bodies: list[str] = []
    for name, text in pieces.items():
        if bodies and safe_text.fits(joined := f"{bodies[-1]}\n\n{mark(name)}{text}"):
            bodies[-1] = joined
        else:
            bodies.append(mark(name) + text)
    return bodies
