"""One look at a pull request, from its current head to what is posted.

Run it for one pull request at a time. Wherever it is cut off, it may be run again.
"""

import asyncio
from dataclasses import dataclass, replace

from app.doors.github_app.posts import Conversation, mark
from app.doors.github_app.pull import summary
from app.doors.github_app.pull.faults import Fault, digest
from app.doors.github_app.pull.history import History, Reading
from app.doors.github_app.pull.remarks import remark_of, submit
from app.doors.github_app.pull.tracking import Raised, track
from skills.change.change import Change
from skills.change.grammar import open_change
from skills.checks.check import check_change
from skills.checks.results import CheckResult
from skills.context import Context
from skills.core.markdown import count
from skills.core.workers import in_thread
from skills.errors import DamagedMirror, SkillError
from skills.github.client import GitHubError
from skills.review.coverage import BUDGET, FAILED, UNREADABLE
from skills.review.findings import MODEL
from skills.review.results import Review
from skills.review.review import review

QUIET_SECONDS = 5
"""Pushes that are closer together than this are read as one."""
_MOST_WAITS = 12
_MOST_READINGS = 3
_UNFINISHED = (BUDGET, FAILED, UNREADABLE)


class Closed(SkillError):
    def __init__(self, pull: Conversation) -> None:
        super().__init__(f"{pull.source} is closed, so it was not reviewed.")


@dataclass(frozen=True)
class Wish:
    """What the model is to read."""

    budget: int
    focus: str | None = None
    will_retry: bool = False
    """Should the model be down."""
    even_if_read: bool = False


@dataclass
class Report:
    history: History
    head: str
    check: CheckResult
    result: Review
    """It names a model only if one was asked this time."""
    raised: list[Raised]

    @property
    def open(self) -> list[Fault]:
        return [f for f in self.history.faults.values() if f.state != "fixed" and not f.closed]

    @property
    def is_read(self) -> bool:
        return self.history.reading is not None and self.history.reading.commit == self.head

    @property
    def text(self) -> str:
        return summary.render(self.history, self.check, self.result, self.head)

    async def post(self) -> None:
        """The review first: its marks are enough to make the summary again."""
        history, pull = self.history, self.history.pull
        if self.raised:
            remarks = await in_thread(lambda: [remark_of(*one) for one in self.raised])
            lead = mark("review") + f"{count(len(remarks), 'new finding')} at {self.head[:7]}."
            await submit(pull, self.head, lead, remarks)
            history.raised_in = (await History.read(pull)).raised_in
        body = await in_thread(summary.marked, history, self.text)
        if known := history.summary:
            path = f"/repos/{pull.repo}/issues/comments/{known['id']}"
            if known["body"] == body or await pull.offer("PATCH", path, {"body": body}):
                return
        await pull.comment(body)


async def head_of(pull: Conversation) -> str:
    """Raises `Closed`."""
    about = await pull.github.get(pull.pull_path)
    if about["state"] != "open":
        raise Closed(pull)
    return str(about["head"]["sha"])


async def settle(pull: Conversation) -> None:
    """Wait until the pushing stops, or for a minute."""
    head = await head_of(pull)
    for _ in range(_MOST_WAITS):
        await asyncio.sleep(QUIET_SECONDS)
        if head == (head := await head_of(pull)):
            return


async def current(ctx: Context, pull: Conversation) -> Change:
    """Git's ref for a pull request is moved a little after the push. Raises `Closed`."""
    for wait in range(4):
        await asyncio.sleep(wait)
        await head_of(pull)
        change = await open_change(ctx, pull.source)
        if change.source.head == await head_of(pull):
            return change
    raise GitHubError(f"GitHub does not yet serve the latest commit of {pull.source}. Try again.")


async def look(ctx: Context, pull: Conversation, wish: Wish | None) -> Report:
    """With no wish, or no model, the check runs and earlier findings are followed.

    A reading that a push overtakes is made again. Raises `Closed`.
    """
    for left in reversed(range(_MOST_READINGS + 2)):
        try:
            if report := await _look_once(ctx, pull, wish if left > 1 else None):
                return report
        except DamagedMirror:  # opening it again mends it
            if not left:
                raise
        await settle(pull)
    raise GitHubError(f"{pull.source} kept changing while it was read. Try again.")


async def _look_once(ctx: Context, pull: Conversation, wish: Wish | None) -> Report | None:
    """None if the head has moved meanwhile."""
    change, history = await current(ctx, pull), await _heard(pull)
    head = change.source.new
    result, key = await _read(ctx, change, history, wish) if wish else (None, "")
    if result:  # that took a while
        before, change, history = change, await current(ctx, pull), await _heard(pull)
        if change.source.identity != before.source.identity:
            return None
        if change.source.base_tip != before.source.base_tip:
            checked = (await _unread(ctx, change))["findings"]
            result["findings"] = [*checked, *(f for f in result["findings"] if f["rule"] == MODEL)]
    check = await check_change(change)
    if result and wish:
        covered = result["coverage"]
        history.reading = Reading(
            commit=head,
            key="" if covered["failed_lines"] else key,
            account=summary.account_of(result, wish.will_retry and covered["retry"]),
            complete=not any(one["reason"] in _UNFINISHED for one in covered["skipped"]),
        )
    result = result or await _unread(ctx, change)
    raised = await track(history, change, result, check, ctx.model)
    return Report(history, head, check, result, raised) if await head_of(pull) == head else None


async def _heard(pull: Conversation) -> History:
    history = await History.read(pull)
    await history.listen()
    return history


async def _read(
    ctx: Context, change: Change, history: History, wish: Wish
) -> tuple[Review | None, str]:
    """The model's review and its key, unless the summary already holds that very reading."""
    if ctx.model is None:
        return None, ""
    reasons = await history.reasons({file.path for file in await change.files()})
    key = digest(change.source.identity, ctx.model.name, wish.focus, wish.budget, reasons)
    if history.reading and history.reading.key == key and not wish.even_if_read:
        return None, key
    return await review(ctx, change, wish.focus, wish.budget, dismissed=reasons), key


async def _unread(ctx: Context, change: Change) -> Review:
    """The check's findings, and the account of the change."""
    return await review(replace(ctx, model=None), change, None, 0)
