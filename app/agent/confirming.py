"""A call that changes something: asking first, making it, and saying what came of it."""

import asyncio
from dataclasses import replace

from app.agent import activity
from app.agent.approvals import Approvals, BadTicket, Paused
from app.agent.conversation import Conversation
from app.agent.events import Confirmation, Emit, Outcome
from app.agent.images import without_images
from app.agent.wording import for_people
from app.llm.reply import Reply, ToolCall
from skills.context import Context
from skills.core.markdown import count
from skills.core.paging import Result, clip, to_text
from skills.errors import NotAllowed, SkillError
from skills.git.process import GitError
from skills.git.refs import current_branch
from skills.github.client import GitHubError
from skills.registry import Call, Registry

_LONGEST_REASON = 1500


async def ask(
    call: Call,
    ctx: Context,
    approvals: Approvals | None,
    turn: tuple[Conversation, int, list[str]] | None = None,
) -> Confirmation:
    """`turn` is a model's conversation, rounds and toolsets. A command has none."""
    if approvals is None:
        raise NotAllowed("Nothing can be changed from here.")
    preview = await call.preview(ctx)
    asked = Reply(calls=[ToolCall("command", call.skill.name, to_text(call.given))])
    conversation, rounds, toolsets = turn or (Conversation("", steps=[asked.message()]), 0, [])
    repository, branch = ctx.workspace.default_repo, await _branch(call, ctx)
    by_command, action = turn is None, _action(call, preview.title.rstrip("?"))
    paused = Paused(conversation, preview, repository, rounds, toolsets, branch, by_command, action)
    return Confirmation(preview.title, without_images(preview.message), approvals.issue(paused))


async def decide(
    paused: Paused,
    accepted: bool,
    ctx: Context,
    registry: Registry,
    approvals: Approvals,
    emit: Emit,
) -> Result | SkillError | None:
    """The result of the call that waited, or None if dismissed. An `Outcome` is always told."""
    attempt = _Attempt(paused, replace(ctx, approved=paused.preview), emit)
    try:
        if accepted:
            return await attempt.run(registry)
        attempt.outcome = Outcome("dismissed", paused.action, "Nothing was changed.")
        return None
    finally:
        emit(attempt.outcome)
        await asyncio.shield(approvals.record(paused, attempt.outcome))


class _Attempt:
    """`outcome` is true at every step, since the turn may be stopped at any."""

    def __init__(self, paused: Paused, ctx: Context, emit: Emit) -> None:
        self._paused, self._ctx, self._emit = paused, ctx, emit
        self.outcome = Outcome("not_applied", paused.action, "It was stopped before it began.")

    async def run(self, registry: Registry) -> Result | SkillError:
        action, waiting = self._paused.action, self._paused.conversation.unanswered()[0]
        try:
            call = registry.get(waiting.name).bind(waiting.parsed())
            await self._check(call)
        except SkillError as error:
            self.outcome = Outcome("not_applied", action, _reason(error))
            raise BadTicket(self.outcome) from None
        self.outcome = Outcome("unknown", action, "It broke off, and may be partly done.")
        self._emit(activity.starting(call))
        try:
            result = await call.run(self._ctx)
        except SkillError as error:
            await self._failed(call, _reason(error), answered=_was_answered(error))
            return error
        except asyncio.CancelledError:
            await self._failed(call, "It was stopped.", answered=False)
            raise
        self.outcome = Outcome("applied", action, _caveat(result), _undo_command(call, result))
        return result

    async def _check(self, call: Call) -> None:
        """That what the person was shown still holds."""
        paused, ctx = self._paused, self._ctx
        if paused.repository != ctx.workspace.default_repo:
            raise SkillError("It was shown for another repository.")
        if paused.branch not in (None, await _branch(call, ctx)):
            raise SkillError(f"It was shown on {paused.branch}, which is no longer checked out.")
        now, shown = await call.preview(ctx), paused.preview
        if to_text(now.message + now.state) != to_text(shown.message + shown.state):
            raise SkillError("It was shown for a state that has changed since.")

    async def _failed(self, call: Call, reason: str, *, answered: bool) -> None:
        """Nothing was done if the same preview holds, unless another machine may have done it."""
        self.outcome = replace(self.outcome, reason=f"{reason}\nIt may be done, or partly done.")
        if call.skill.preview and (answered or not call.skill.network):
            try:
                await self._check(call)
            except SkillError:
                return
            self.outcome = Outcome("not_applied", self.outcome.action, reason)


def _action(call: Call, title: str) -> str:
    """A history holds no more of it than this, so it names what it acts on."""
    named = (call.given.get(name) for name in ("path", "file_path", "branch", "command", "title"))
    missing = [str(value)[:200] for value in named if value and str(value) not in title]
    return f"{title} ({', '.join(missing)})" if missing else title


def _was_answered(error: SkillError) -> bool:
    if isinstance(error, GitHubError):
        return 400 <= error.status < 500
    return not isinstance(error, GitError) or error.output.code == 1


def _reason(error: SkillError) -> str:
    return clip(for_people(to_text(str(error))), _LONGEST_REASON)


def _caveat(result: Result) -> str:
    """A call can succeed, and yet not mean that all is well."""
    fields = {} if isinstance(result, str) else result
    if conflicts := fields.get("conflicts"):
        return f"It is not finished: there are conflicts in {count(len(conflicts), 'file')}."
    return "It ran, and did not pass." if fields.get("passed") is False else ""


def _undo_command(call: Call, result: Result) -> str:
    undo_id = None if isinstance(result, str) else result.get("undo_id")
    return f"/undo {undo_id} {call.arguments.get('repo_path') or ''}".strip() if undo_id else ""


async def _branch(call: Call, ctx: Context) -> str | None:
    try:
        repo = ctx.local_repo(call.arguments.get("repo_path"))
        return await current_branch(repo) or "a detached HEAD"
    except SkillError:
        return None
