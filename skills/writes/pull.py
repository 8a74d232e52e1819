"""Pulling in two steps, fetch and then merge or rebase, so as to save files in between."""

import contextlib
import os
from dataclasses import dataclass

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code, paragraphs
from skills.core.secrets import redact
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.git import refs, remotes
from skills.git.merging import merge_tree
from skills.git.process import SLOW_SECONDS, Output, literal, said
from skills.git.repo import GitTooOld, Repo
from skills.git.status import operation, read_status, way_out
from skills.writes.archive import outermost
from skills.writes.writing import commit_listing, fingerprint

_OFF = ("false", "no", "off", "0")


@dataclass(frozen=True)
class Pull:
    remote: str
    theirs: str
    ours: str
    head: str | None
    rebase: str
    """The value of `pull.rebase`, if it is on."""
    fast_forward: str
    """The value of `pull.ff`."""

    @property
    def method(self) -> str:
        if self.fast_forward == "only":
            return "fast-forward"
        return "rebase" if self.rebase and self.head else "merge"


async def plan_pull(repo: Repo, remote: str, branch: str | None) -> Pull:
    repo.require_work_tree()
    await remotes.check_remote(repo, remote, branch)
    if verb := operation(repo):
        raise SkillError(f"Cannot pull yet. {way_out(verb)}")
    ours = await refs.current_branch(repo)
    if ours is None:
        raise SkillError("HEAD is detached, so there is no branch to pull into. Run `git switch`.")
    theirs = branch or await remotes.upstream_branch(repo, remote, ours) or ours
    rebase = await remotes.setting(repo, f"branch.{ours}.rebase")
    rebase = (rebase or await remotes.setting(repo, "pull.rebase")).lower()
    fast_forward = (await remotes.setting(repo, "pull.ff")).lower()
    (head,) = await refs.find_commits(repo, "HEAD")
    return Pull(remote, theirs, ours, head, "" if rebase in _OFF else rebase, fast_forward)


async def preview_pull(
    ctx: Context, remote: str, branch: str | None, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    pull = await plan_pull(repo, remote, branch)
    tips = await remotes.remote_branches(repo, remote)
    if pull.theirs not in tips:
        raise remotes.no_such_branch(remote, pull.theirs, tips)
    tip, url = tips[pull.theirs], redact(await remotes.remote_url(repo, remote))
    incoming = "Its new commits are not fetched yet: git_fetch first to see them."
    if (await refs.find_commits(repo, tip))[0]:
        selection = [f"{pull.head}..{tip}" if pull.head else tip]
        incoming = await commit_listing(repo, "It brings {}:", selection) or "It has nothing new."
    text = paragraphs(
        f"Bring {code(pull.theirs)} ({tip[:12]}) from {code(url)} into {code(pull.ours)} in "
        f"{code(repo.name)}, by {pull.method}.",
        incoming,
        "An ignored file that it would overwrite is saved first, for git_undo.",
    )
    return Preview(f"Pull from {remote}?", text, fingerprint(repo, await read_status(repo)))


async def untracked_in_the_way(repo: Repo, pull: Pull, incoming: str) -> list[str]:
    """Untracked files where the pull will write. Git overwrites the ignored ones unasked."""
    start, ends = pull.head or await refs.empty_tree(repo), [incoming]
    base = (await repo.git("merge-base", pull.head, incoming, ok=(0, 1))).text if pull.head else ""
    if base == incoming:
        return []
    if (
        base and base != pull.head
    ):  # a renamed folder takes new files to paths that neither side has
        with contextlib.suppress(GitTooOld):
            merged = (await merge_tree(repo, start, incoming)).tree
            ends = [merged, incoming] if pull.method == "rebase" else [merged]
    added = ("-r", "-z", "--name-only", "--no-renames", "--diff-filter=A")
    written = [
        path for end in ends for path in (await repo.git("diff-tree", *added, start, end)).fields
    ]
    if pull.method == "rebase":
        ours = (await repo.git("rev-list", f"{incoming}..{start}", "--")).stdout
        written += (
            await repo.git("diff-tree", "--stdin", "--no-commit-id", *added, stdin=ours)
        ).fields
    roots = await in_thread(outermost, repo.path, written)
    present = [root for root in roots if os.path.lexists(repo.path / root)]
    return await _untracked_among(repo, present)


async def _untracked_among(repo: Repo, paths: list[str]) -> list[str]:
    found = []
    for start in range(0, len(paths), 100):  # a command line has only so much room
        limits = map(literal, paths[start : start + 100])
        found += (await repo.git("ls-files", "--others", "-z", "--", *limits)).fields
    return [path.removesuffix("/") for path in found]


async def join(repo: Repo, pull: Pull, incoming: str) -> Output:
    if pull.method == "rebase":
        tracking = f"refs/remotes/{pull.remote}/{pull.theirs}"
        is_current = await refs.find_commits(repo, tracking) == [incoming]
        merges = ["--rebase-merges"] if pull.rebase in ("merges", "m") else []
        command = ["rebase", *merges, *(["--fork-point", tracking] if is_current else [incoming])]
    else:
        options = {"only": ["--ff-only"], "true": ["--ff"], **{off: ["--no-ff"] for off in _OFF}}
        chosen = options.get(pull.fast_forward, []) if pull.head else []
        command = ["merge", "--no-edit", *chosen, "FETCH_HEAD"]
    output = await repo.git(*command, ok=None, seconds=SLOW_SECONDS)
    verb = operation(repo)
    if conflicted := (await read_status(repo)).conflicted:
        raise SkillError(f"The pull has conflicts in: {', '.join(conflicted)}. {way_out(verb)}")
    if output.code:
        raise SkillError(
            paragraphs(f"The pull failed.\n{said(output)}", way_out(verb) if verb else "")
        )
    return output
