"""Staging, committing and resetting: what each would do, and why it may be refused."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code, count, fence, paragraphs
from skills.core.paging import to_bytes
from skills.core.workers import in_thread
from skills.errors import NotAllowed, SkillError
from skills.files.paths import (
    home_inside,
    ignored,
    inner_path,
    outside_home,
    pathspecs,
    require_known,
)
from skills.git import refs
from skills.git.markers import marker_sizes, markers_in
from skills.git.objects import HUGE_BYTES, decode, read_blobs
from skills.git.process import SLOW_SECONDS, Output, literal, nul_list, said
from skills.git.repo import Repo, work_tree_around
from skills.git.status import Entry, Status, read_status, under_way, way_out
from skills.writes.journal import SAVED_FIRST
from skills.writes.plans import PENDING_COMMITS, Planner, plan_checkout, plan_index
from skills.writes.writing import commit_listing, fingerprint, installed_hooks, listing, some

_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")


async def to_add(
    ctx: Context, repo_path: str | None, path: str | None, update: bool, all: bool
) -> list[str]:
    repo = ctx.local_repo(repo_path)
    repo.require_work_tree()
    if path in (".", "./") and repo_path:  # as for git in a subfolder, not the whole repository
        path = str(ctx.workspace.owner_path(repo_path))
    if update and all:
        raise SkillError("Pass update (tracked files only) or all (new files too), not both.")
    if path is None and not (update or all):
        raise SkillError("Say what to stage: a path or glob, or all=true for everything.")
    if path and await ignored(repo, [inner_path(ctx, repo, path)]):
        raise NotAllowed(f"{path} is ignored by git, so it is not staged. See .gitignore.")
    limits = await pathspecs(ctx, repo, path or ".")
    if (home := home_inside(ctx, repo)) and await ignored(repo, [home]):
        return limits[:1]  # `git add` fails on an ignored path, even one that is excluded
    return limits


async def addable(repo: Repo, limits: list[str], update: bool) -> tuple[Status, list[Entry]]:
    status = await read_status(repo, limits, untracked=not update)
    files = [entry for entry in status.entries if entry.unstaged or entry.untracked]
    await refuse_markers(repo, on_disk=files)
    return status, files


async def refuse_markers(
    repo: Repo, *, on_disk: Sequence[Entry] = (), staged: Sequence[Entry] = ()
) -> None:
    """Markers that the commits being joined have already, in a test perhaps, may stay."""
    ids = {entry.versions[5]: entry.path for entry in staged if not entry.is_submodule}
    blobs = await read_blobs(repo, ids)
    texts = {ids[name]: decode(blob.data or b"") for name, blob in blobs.items()}
    suspects = await in_thread(_with_markers, repo.path, [e.path for e in on_disk], texts)
    if not suspects:
        return
    entries, verb = [*on_disk, *staged], await under_way(repo)
    gone = [
        entry.old_path or entry.path for entry in entries if entry.old_path or "D" in entry.code
    ]
    sides, sizes = ("HEAD", *PENDING_COMMITS[:4]), await marker_sizes(repo, list(suspects))
    unmerged, found = {entry.path for entry in entries if entry.conflicted}, []
    for path, text in suspects.items():
        new = markers_in(text, sizes[path])
        names = [*(f"{side}:{path}" for side in sides), *(f"HEAD:{name}" for name in gone)]
        for blob in (await read_blobs(repo, names)).values():
            new -= markers_in(decode(blob.data or b""))
        signs = {line[0] for line in new}
        # Alone, one may be a heading's underline or a quotation.
        if signs >= set("<>") or (verb and signs - {"="}) or (signs and path in unmerged):
            found.append(path)
    if found:
        raise SkillError(
            f"Nothing was changed: there are conflict markers in {some(found)}. Use "
            "resolve_conflict, or edit them out and git_add the file. If they belong there, give "
            "the file the attribute conflict-marker-size=32 in .gitattributes."
        )


def _with_markers(top: Path, on_disk: list[str], staged: dict[str, str]) -> dict[str, str]:
    files = (path for path in on_disk if (top / path).is_file() and not (top / path).is_symlink())
    small = (path for path in files if (top / path).stat().st_size <= HUGE_BYTES)
    texts = chain(staged.items(), ((path, decode((top / path).read_bytes())) for path in small))
    return {path: text for path, text in texts if "\0" not in text and markers_in(text)}


async def preview_add(
    ctx: Context, path: str | None, update: bool, all: bool, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    status, files = await addable(repo, await to_add(ctx, repo_path, path, update, all), update)
    message = listing(files) if files else "Nothing that matches has changes to stage."
    title = f"Stage {count(len(files), 'file')}?"
    return Preview(title, paragraphs(f"In {code(repo.name)}:", message), fingerprint(repo, status))


async def to_commit(
    ctx: Context, repo: Repo, message: str | None, all: bool, paths: list[str] | None, amend: bool
) -> tuple[Status, list[Entry]]:
    """The status, and the files that go into the commit."""
    status, verb = await read_status(repo, untracked=False), await under_way(repo)
    if not (message or "").strip() and (message or not amend):
        raise SkillError("The commit message is empty. Say what the change does.")
    if status.conflicted:
        raise SkillError(
            f"These files still have conflicts: {some(status.conflicted)}. {way_out(verb)}"
        )
    if verb and (amend or paths):
        raise SkillError(f"Leave out {'amend' if amend else 'paths'}. {way_out(verb)}")
    if amend and status.head is None:
        raise SkillError("There is no commit to amend yet.")
    if paths is not None:
        if all or not paths:
            raise SkillError("Pass paths with at least one path, or all, but not both.")
        files = await _changes_to(ctx, repo, paths)
    else:
        files = [entry for entry in status.entries if entry.staged or (all and entry.unstaged)]
    if not (files or amend or verb == "merge"):
        if (await read_status(repo, outside_home(ctx, repo))).entries:
            raise SkillError("There is nothing to commit, as nothing is staged. Use git_add first.")
        raise SkillError("There is nothing to commit: the work tree is clean.")
    await refuse_markers(repo, **{"on_disk" if all or paths else "staged": files})
    return status, files


async def _changes_to(ctx: Context, repo: Repo, paths: list[str]) -> list[Entry]:
    found: dict[str, Entry] = {}
    for path in paths:
        entries = (await read_status(repo, await pathspecs(ctx, repo, path))).entries
        around = work_tree_around((repo.path / inner_path(ctx, repo, path)).parent)
        if not entries and around and repo.path in around.path.parents:
            raise SkillError(
                f"{path} is in a repository of its own. Pass {around.path} as repo_path."
            )
        if not entries and await ignored(repo, [inner_path(ctx, repo, path)]):
            raise NotAllowed(f"{path} is ignored by git, so it is not committed. See .gitignore.")
        if not entries:
            raise SkillError(
                f"Nothing was committed: {path} has no changes. git_status lists them."
            )
        found |= {entry.path: entry for entry in entries}
    return list(found.values())


async def preview_commit(
    ctx: Context,
    message: str | None,
    all: bool,
    paths: list[str] | None,
    amend: bool,
    repo_path: LocalPath,
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    status, files = await to_commit(ctx, repo, message, all, paths, amend)
    hooks = await installed_hooks(repo, *_COMMIT_HOOKS, "post-commit")
    partly = not (all or paths) and any(entry.unstaged for entry in files)
    text = paragraphs(
        f"On {code(status.branch or 'a detached HEAD')} in {code(repo.name)}, with the "
        + (f"message:\n\n{fence(message)}" if message else "same message."),
        await commit_listing(repo, "It replaces {}:", ["HEAD^!"]) if amend else "",
        listing(files) if files else "",
        "Of a file with two letters, only the staged part is committed." if partly else "",
        "This concludes the merge." if await under_way(repo) == "merge" else "",
        f"These hooks will run: {', '.join(hooks)}." if hooks else "",
    )
    state = fingerprint(repo, replace(status, entries=[*status.entries, *files]))
    return Preview(
        f"{'Amend with' if amend else 'Commit'} {count(len(files), 'file')}?", text, state
    )


async def commit_planner(ctx: Context, repo: Repo, files: list[Entry], amend: bool) -> Planner:
    """A hook may format files, and then those are in danger too."""
    (kept,) = await refs.find_commits(repo, "HEAD^" if amend else "HEAD")
    if await installed_hooks(repo, *_COMMIT_HOOKS):
        return partial(plan_checkout, ctx, repo, kept, [e.path for e in files if e.untracked])
    return partial(plan_index, repo, kept)


async def run_commit(
    repo: Repo, message: str | None, options: list[str], only: list[Entry]
) -> Output:
    """With `only`, of those files alone. If it fails, the index is as it was."""
    new = nul_list(literal(entry.path) for entry in only if entry.untracked)
    named = [literal(path) for entry in only for path in (entry.path, entry.old_path) if path]
    listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
    if new:
        await repo.git("add", "--intent-to-add", *listed, stdin=new)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "message").write_bytes(to_bytes(message or ""))
        command = ["-c", "i18n.commitEncoding=UTF-8", "commit", *options]
        command += [f"--file={folder}/message"] if message else ["--no-edit"]
        command += ["--only", *listed] if only else []
        output = await repo.git(*command, stdin=nul_list(named), ok=None, seconds=SLOW_SECONDS)
    if output.code and new:
        await repo.git("rm", "--cached", "--quiet", "--force", *listed, stdin=new)
    if output.code:
        raise await _commit_failure(repo, output)
    return output


async def _commit_failure(repo: Repo, output: Output) -> SkillError:
    if output.code == 1 and (hooks := await installed_hooks(repo, *_COMMIT_HOOKS)):
        cause = f"The {' or '.join(hooks)} hook refused the commit"
        return SkillError(f"{cause}. Mend what it reports, then commit again.\n{said(output)}")
    return SkillError(f"Nothing was committed.\n{said(output)}")


async def to_reset(
    ctx: Context, repo: Repo, path: str | None, hard: bool, target: str
) -> tuple[str | None, list[str]]:
    """The commit to reset to (None before the first one), and the pathspecs."""
    repo.require_work_tree()
    if hard and path:
        raise SkillError("A hard reset takes no path. Leave out hard to unstage that path.")
    try:
        commits = [await refs.resolve_to_check_out(repo, target)]
    except refs.NoCommits:
        commits = []
    await require_known(ctx, repo, path, *commits)
    return next(iter(commits), None), await pathspecs(ctx, repo, path, *commits) if path else []


async def preview_reset(
    ctx: Context, path: str | None, hard: bool, target: str, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    commit, limits = await to_reset(ctx, repo, path, hard, target)
    status = await read_status(repo, limits)
    moves = commit and status.head and not path
    branch = code(status.branch or "HEAD")
    verb = await under_way(repo)
    parts = [
        f"Reset {code(path) if path else branch} in {code(repo.name)} to {code(target)}"
        + (f" ({commit[:12]})." if commit else "."),
        await commit_listing(repo, "The branch loses {}:", [f"{commit}..HEAD"]) if moves else "",
        f"The {verb} in progress is abandoned." if verb and verb != "rebase" and not path else "",
    ]
    if hard:
        plan = await plan_checkout(ctx, repo, commit)
        files = plan.contents.paths
        parts += ["These are overwritten or deleted:", listing(files), SAVED_FIRST] if files else []
        return Preview("Hard reset?", paragraphs(*parts), plan.state)
    listed = (
        ("diff-index", "--cached", "--name-only", "-z", commit) if commit else ("ls-files", "-z")
    )
    files = (await repo.git(*listed, "--", *limits)).fields
    parts += ["The index changes for:", listing(files)] if files else ["Nothing is staged."]
    parts += ["Files in the work tree stay as they are."]
    return Preview("Reset the index?", paragraphs(*parts), fingerprint(repo, status))
