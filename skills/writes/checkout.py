"""Taking the work tree to another branch, and files back to a commit."""

import contextlib
from dataclasses import dataclass
from functools import partial

from skills.arguments import LocalPath
from skills.context import Context, Preview
from skills.core.markdown import code, count, paragraphs
from skills.errors import NotAllowed, SkillError
from skills.files.paths import ignored, inner_path, is_known, pathspecs
from skills.git import refs
from skills.git.base import NoBase, default_base
from skills.git.remotes import check_branch_name
from skills.git.repo import Repo
from skills.git.status import read_status
from skills.writes.joining import require_idle
from skills.writes.journal import SAVED_FIRST
from skills.writes.plans import Planner, plan_checkout, plan_entries, touched, unwatched
from skills.writes.writing import listing, some


@dataclass(frozen=True)
class Switch:
    options: list[str]
    commit: str | None
    planner: Planner


async def plan_switch(
    ctx: Context, repo: Repo, branch: str, create: bool, start: str | None
) -> Switch:
    await require_idle(repo, "switch")
    name = f"refs/heads/{refs.check_name(branch)}"
    local, head = await refs.find_commits(repo, name, "HEAD")
    if start and not create:
        raise SkillError("start is where a new branch begins. Pass create=true with it.")
    if create and local:
        raise SkillError(f"The branch {branch} exists. Leave out create, or choose another name.")
    if create:
        await check_branch_name(repo, branch)
        commit = await refs.resolve_to_check_out(repo, start) if start else head
        # By name where git knows it, so that the branch tracks its start as git is set to do.
        known = start and await refs.find_commits(repo, start) == [commit]
        options = ["--create", branch, *([start if known else commit] if start else [])]
        if start and await _is_usual_base(repo, start):  # so that its first push sets the upstream
            options.insert(0, "--no-track")
    elif local:
        commit, options = local, ["--no-guess", branch]
    elif published := await _published(repo, branch):
        commit, options = await refs.resolve(repo, published), ["--create", branch, published]
    else:
        try:
            commit = await refs.resolve_to_check_out(repo, branch)
        except NotAllowed:
            raise
        except SkillError as error:
            raise SkillError(f"{error} For a new branch, pass create=true.") from None
        options = ["--detach", commit]
    made = [name] if branch in options and not local else []
    keeps = head if await refs.current_branch(repo) else None
    planner = partial(plan_checkout, ctx, repo, commit, (), made, keeps)
    return Switch([str(option) for option in options], commit, planner)


async def _is_usual_base(repo: Repo, name: str) -> bool:
    """Any other start is tracked, as it tells the branch's base or its remote."""
    with contextlib.suppress(NoBase):
        return (
            name.startswith(("origin/", "upstream/"))
            and name == (await default_base(repo, "HEAD")).name
        )
    return False


async def _published(repo: Repo, branch: str) -> str | None:
    """The remote branch that a new local one of this name would follow."""
    names = await refs.ref_names(repo, f"refs/remotes/*/{branch}")
    found = [name for name in names if name.partition("/")[2] == branch]
    if len(found) > 1:
        found = [name for name in found if name.startswith("origin/")] or found
    if len(found) > 1:
        raise SkillError(f"Pass create=true, with one of these as start: {some(found)}.")
    return f"refs/remotes/{found[0]}" if found else None


async def preview_switch(
    ctx: Context, branch: str, create: bool, start: str | None, repo_path: LocalPath
) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    switch = await plan_switch(ctx, repo, branch, create, start)
    plan, carried = await switch.planner(), (await read_status(repo, untracked=False)).entries
    kind = "the new branch " if f"refs/heads/{branch}" in plan.contents.refs else ""
    text = paragraphs(
        f"Switch {code(repo.name)} to {kind}{code(branch)} ({(switch.commit or 'empty')[:12]}).",
        "That is no local branch, so HEAD is detached." if "--detach" in switch.options else "",
        f"Uncommitted changes come along:\n\n{listing(carried)}" if carried else "",
    )
    return Preview(f"Switch to {branch}?", text, plan.state)


async def to_restore(ctx: Context, repo: Repo, path: str, ref: str) -> tuple[str, list[str]]:
    """The commit, and the files that may differ from it."""
    repo.require_work_tree()
    commit = await refs.resolve(repo, ref)
    limits = await pathspecs(ctx, repo, path, commit)
    files = set(await unwatched(repo, limits))
    for place in ([], ["--cached"]):
        files.update(await touched(repo, "diff-index", *place, commit, "--", *limits))
    if barred := await ignored(repo, [inner_path(ctx, repo, path), *files]):
        raise NotAllowed(f"Git ignores {some(sorted(barred))}. Skills do not touch ignored files.")
    if files:
        return commit, sorted(files)
    if (await repo.git("ls-files", "--", *limits)).stdout:
        raise SkillError(f"Nothing was changed: {path} is already as it is in {ref}.")
    on_disk = await is_known(repo, inner_path(ctx, repo, path))
    raise SkillError(
        f"{ref} has no {path}." + (" delete_file removes a new file." if on_disk else "")
    )


async def preview_restore(ctx: Context, path: str, ref: str, repo_path: LocalPath) -> Preview:
    repo = await ctx.repo(repo_path, write=True)
    commit, files = await to_restore(ctx, repo, path, ref)
    text = paragraphs(
        f"In {code(repo.name)}, these become what they are in {code(ref)} ({commit[:12]}), in the "
        "work tree and the index. One that is not there is deleted.",
        listing(files),
        SAVED_FIRST,
    )
    state = (await plan_entries(ctx, repo, files)).state
    return Preview(f"Restore {count(len(files), 'file')}?", text, state)
