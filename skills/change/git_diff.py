"""A change as `git diff` shows it, with a word on what that leaves out."""

from collections.abc import Sequence

from skills.change import revisions
from skills.change.change import Change
from skills.change.search import patch_text, selected
from skills.change.source import Source
from skills.context import Context
from skills.core.markdown import count
from skills.errors import SkillError
from skills.files.paths import ignored, inner_path, pathspecs, require_known
from skills.git import refs
from skills.git.base import compare
from skills.git.repo import Repo
from skills.git.status import read_status

_UNTRACKED_NAMED = 20


async def diff_text(
    ctx: Context, repo: Repo, path: str | None, commit: str | None, *, staged: bool
) -> str:
    source, label = await _source(ctx, repo, commit, staged)
    change, committed = Change(ctx.host, source), source.new == source.head
    commits = [source.old, source.new] if committed else [source.old] if commit else []
    limits = await pathspecs(ctx, repo, path, *commits)
    files, notes = await (selected(change, limits) if path else change.files()), []
    if not files and path:
        await require_known(ctx, repo, path, *commits)
        if await ignored(repo, [inner_path(ctx, repo, path)]):
            notes.append(f"{path} is ignored by git, so it is never shown.")
    if not staged and not committed:
        notes += await _not_in_this_diff(repo, limits, staged_too=not commit)
    heading = f"{'Changes' if files else 'No changes'} {label}."
    return "\n".join([heading, *notes, await patch_text(change, files)])


async def _source(ctx: Context, repo: Repo, commit: str | None, staged: bool) -> tuple[Source, str]:
    """With the comparison in words."""
    if commit and (ends := refs.split_range(commit)):
        if staged:
            raise SkillError("A range compares two commits. Leave out staged, or name one commit.")
        pair = await compare(repo, ends[0], ends[2])
        return revisions.branches(ctx, repo, pair), f"in {pair.label}, from their merge base"
    if not (commit or staged):
        return await revisions.unstaged(ctx, repo), "from the index to the work tree"
    start = await refs.resolve(repo, commit) if commit else None
    source = await revisions.uncommitted(ctx, repo, "staged" if staged else "tracked", start)
    return source, f"from {commit or 'HEAD'} to the {'index (staged)' if staged else 'work tree'}"


async def _not_in_this_diff(repo: Repo, limits: Sequence[str], *, staged_too: bool) -> list[str]:
    entries, notes = (await read_status(repo, limits)).entries, []
    if staged_too and (staged := sum(entry.staged for entry in entries)):
        notes.append(f"Not shown: staged changes in {count(staged, 'file')}. Pass staged=true.")
    if new := [entry.path for entry in entries if entry.untracked]:
        names = ", ".join(new[:_UNTRACKED_NAMED]) + (", ..." if len(new) > _UNTRACKED_NAMED else "")
        notes.append(f"Not shown: {count(len(new), 'untracked file')} ({names}). Use read_file.")
    return notes
