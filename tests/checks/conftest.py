import pytest

from skills.tools.changes import change_map, check_merge


@pytest.fixture
def mapped(repo, ctx):
    """Commit `before`, then `after` on top, and map the second commit with all its symbols."""

    async def run(before, after):
        repo.commit(before)
        commit = repo.commit(after)
        return await change_map(ctx, commit) | await change_map(ctx, commit, only="symbols")

    return run


@pytest.fixture
def checked(repo, ctx):
    """Check a branch that makes `ours` of `start`, while its base makes `theirs`."""

    async def run(start, ours, theirs=None):
        repo.commit(start)
        repo.branch("work")
        repo.commit(ours)
        if theirs:
            repo.git("switch", "-q", "main")
            repo.commit(theirs)
        return await check_merge(ctx, "main...work")

    return run
