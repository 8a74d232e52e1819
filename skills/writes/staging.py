"""Staging, committing and resetting: what each would do, and why it may be refused."""

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code, count, fence, paragraphs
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
from skills.git.process import Output, said
from skills.git.repo import Repo
from skills.git.status import Entry, Status, operation, read_status, way_out
from skills.writes.snapshots import SAVED_FIRST, plan_checkout
from skills.writes.writing import commit_listing, fingerprint, installed_hooks, listing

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


async def preview_add(
    ctx: Context, path: str | None, update: bool, all: bool, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    status = await read_status(repo, await to_add(ctx, repo_path, path, update, all))
    files = [
        entry for entry in status.entries if entry.unstaged or (entry.untracked and not update)
    ]
    message = listing(files) if files else "Nothing that matches has changes to stage."
    title = f"Stage {count(len(files), 'file')}?"
    return Preview(title, paragraphs(f"In {code(repo.name)}:", message), fingerprint(repo, status))


async def to_commit(
    ctx: Context, repo: Repo, message: str, all: bool
) -> tuple[Status, list[Entry]]:
    if not message.strip():
        raise SkillError("The commit message is empty. Say what the change does.")
    status = await read_status(repo)
    if status.conflicted:
        names = ", ".join(status.conflicted)
        raise SkillError(f"These files still have conflicts: {names}. {way_out(operation(repo))}")
    files = [entry for entry in status.entries if entry.staged or (all and entry.unstaged)]
    if not files and operation(repo) != "merge":
        if (await read_status(repo, outside_home(ctx, repo))).entries:
            raise SkillError("There is nothing to commit, as nothing is staged. Use git_add first.")
        raise SkillError("There is nothing to commit: the work tree is clean.")
    return status, files


async def preview_commit(ctx: Context, message: str, all: bool, repo_path: LocalPath) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    status, files = await to_commit(ctx, repo, message, all)
    hooks = await installed_hooks(repo, *_COMMIT_HOOKS, "post-commit")
    partly = not all and any(entry.unstaged for entry in files)
    text = paragraphs(
        f"On {code(status.branch or 'a detached HEAD')} in {code(repo.name)}, with the message:",
        fence(message),
        listing(files) if files else "",
        "Of a file with two letters, only the staged part is committed." if partly else "",
        "This concludes the merge." if operation(repo) == "merge" else "",
        f"These hooks will run: {', '.join(hooks)}." if hooks else "",
    )
    return Preview(f"Commit {count(len(files), 'file')}?", text, fingerprint(repo, status))


async def commit_failure(repo: Repo, output: Output) -> SkillError:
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
        commits = [await refs.resolve(repo, target)]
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
    verb = operation(repo)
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


async def only_in_index(repo: Repo, limits: list[str]) -> bool:
    """Whether unstaging would lose a version that is neither committed nor in the work tree."""
    entries = (await read_status(repo, limits)).entries
    return any(entry.conflicted or (entry.staged and entry.unstaged) for entry in entries)
