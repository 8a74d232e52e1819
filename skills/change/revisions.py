"""The sources that git answers: branches, commits, dates, uncommitted work, pull requests."""

import asyncio
import re
from dataclasses import replace

from skills.change.source import PullRequest, Source, Unread
from skills.change.uncommitted import Scope, snapshot
from skills.context import Context
from skills.errors import SkillError
from skills.files.paths import outside_home
from skills.git import refs
from skills.git.base import Comparison, compare
from skills.git.dates import parse_moment
from skills.git.objects import with_scratch_objects
from skills.git.repo import Repo
from skills.git.status import under_way


def branches(ctx: Context, repo: Repo, pair: Comparison) -> Source:
    source = _between(ctx, repo, pair.label, pair.label, pair.merge_base, pair.head)
    return replace(source, base_tip=pair.base)


async def one_commit(ctx: Context, repo: Repo, name: str) -> Source:
    """A commit against its first parent: for a merge, all that it brought to the branch."""
    commit = await refs.resolve(repo, name)
    header = (await repo.git("cat-file", "commit", commit)).text.partition("\n\n")[0]
    parents = re.findall(r"(?m)^parent (\w+)$", header)
    if parents and refs.is_shallow(repo) and not any(await refs.find_commits(repo, parents[0])):
        raise SkillError(f"The parent of {name} is missing. {refs.DEEPEN}")
    label = f"commit {commit[:12]}" + ("" if commit.startswith(name) else f" ({name})")
    if len(parents) > 1:
        label = f"merge {label} against its first parent"
    return _between(
        ctx, repo, name, label, parents[0] if parents else await refs.empty_tree(repo), commit
    )


async def since(ctx: Context, repo: Repo, when: str) -> Source:
    """From where the current branch stood at that time to where it stands now."""
    start = parse_moment(when)
    head = await refs.resolve(repo, "HEAD")
    before = f"--min-age={max(int(start.timestamp()) - 1, 0)}"
    old = (await repo.git("rev-list", "--first-parent", "--max-count=1", before, head)).text
    if not old and refs.is_shallow(repo):
        raise SkillError(f"The history does not reach back to {when}. {refs.DEEPEN}")
    branch = await refs.current_branch(repo) or "HEAD"
    label = f"commits on {branch} since {start.isoformat(timespec='seconds')}"
    return _between(ctx, repo, f"since:{when}", label, old or await refs.empty_tree(repo), head)


async def uncommitted(ctx: Context, repo: Repo, scope: Scope, commit: str | None = None) -> Source:
    """The index or the work tree against `commit`, by default HEAD."""
    repo = with_scratch_objects(ctx.host, repo)
    (tree, unread), (head,) = await asyncio.gather(
        snapshot(ctx.host, repo, scope, outside_home(ctx, repo)), refs.find_commits(repo, "HEAD")
    )
    name, what = (
        ("staged", "staged changes") if scope == "staged" else ("worktree", "the work tree")
    )
    old = commit or head or await refs.empty_tree(repo)
    source = _between(ctx, repo, name, f"{what} against {commit or 'HEAD'}", old, tree)
    return replace(source, head=head, merging=tuple(refs.merge_heads(repo)), unread=tuple(unread))


async def unstaged(ctx: Context, repo: Repo) -> Source:
    """Tracked files against the index."""
    index, work = await asyncio.gather(
        uncommitted(ctx, repo, "staged"), uncommitted(ctx, repo, "tracked")
    )
    return replace(
        _starting_at(work, index.new, "the work tree against the index"), attributes=work.old
    )


async def default(ctx: Context, repo: Repo) -> Source:
    """Everything from the merge base to the work tree or, if that is empty, the last commit."""
    if repo.slug and (pull := re.fullmatch(r"refs/pull/(\d+)/head", repo.head)):
        return await pull_request(ctx, repo.slug, int(pull[1]))
    if repo.work_tree:
        source = await _branch_work(ctx, repo)
    else:
        source = branches(ctx, repo, await compare(repo))
    if source.head and not source.unread and not await under_way(repo) and await _is_empty(source):
        source = await one_commit(ctx, repo, "HEAD")
        source = replace(source, label=f"the last commit, as nothing else differs: {source.label}")
    return replace(source, name="")


async def _branch_work(ctx: Context, repo: Repo) -> Source:
    try:
        pair = await compare(repo)
    except refs.NoCommits:
        return await uncommitted(ctx, repo, "all")
    work, start = await uncommitted(ctx, repo, "all"), pair.merge_base
    label = f"{pair.label} and the work tree"
    if verb := await under_way(repo):  # which may have brought in commits of the base
        found = await repo.git("merge-base", pair.base, "HEAD", *work.merging, ok=(0, 1))
        start, label = found.text or start, f"{label}, during a {verb}"
    if refs.rebased_branch(repo):
        work = replace(work, unread=(*work.unread, *await _not_replayed(repo, pair)))
    return replace(_starting_at(work, start, label), base_tip=pair.base)


async def _not_replayed(repo: Repo, pair: Comparison) -> list[Unread]:
    """The files of the commits that a rebase has yet to reach."""
    reached = [f"^{commit}" for commit in await refs.find_commits(repo, "REBASE_HEAD") if commit]
    walk = ("rev-list", "--cherry-pick", "--right-only", "--no-merges", f"HEAD...{pair.head}")
    commits = (await repo.git(*walk, *reached, "--")).stdout
    names = ("diff-tree", "--stdin", "--no-commit-id", "-r", "-z", "--name-only")
    paths = sorted(set((await repo.git(*names, stdin=commits)).fields))
    return [Unread(path, "modified", "the rebase has yet to replay its changes") for path in paths]


async def pull_request(ctx: Context, slug: str, number: int) -> Source:
    ctx.workspace.check_slug(slug)
    data = await ctx.github.get(f"/repos/{slug}/pulls/{number}")
    repo = await ctx.mirror(slug, pull=number)
    head, tip, recorded = await refs.find_commits(
        repo, f"refs/pull/{number}/head", f"refs/heads/{data['base']['ref']}", data["base"]["sha"]
    )
    name = f"{slug}#{number}"
    # Once merged, the branch holds the head itself. GitHub remembers where the base was before.
    merged = bool(data.get("merged") or data.get("merged_at"))
    base = recorded if merged else tip or recorded
    if head is None or base is None:
        raise SkillError(f"GitHub no longer has the commits that {name} compared.")
    found = await compare(repo, base, head)
    pull = PullRequest(slug, number, data["title"], data.get("body") or "")
    source = _between(ctx, repo, name, f"pull request {name}", found.merge_base, head)
    return replace(source, base_tip=None if merged else base, pull=pull)


def _between(ctx: Context, repo: Repo, name: str, label: str, old: str, new: str) -> Source:
    limits = tuple(outside_home(ctx, repo))
    return Source(
        name, label, f"{old}..{new}", repo=repo, old=old, new=new, head=new, limits=limits
    )


def _starting_at(source: Source, old: str, label: str) -> Source:
    return replace(source, label=label, identity=f"{old}..{source.new}", old=old)


async def _is_empty(source: Source) -> bool:
    assert source.repo
    trees = await source.repo.git("rev-parse", f"{source.old}^{{tree}}", f"{source.new}^{{tree}}")
    return len(set(trees.text.split())) == 1
