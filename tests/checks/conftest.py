import pytest

from skills.tools.changes import change_map


@pytest.fixture
def mapped(repo, ctx):
    """Commit `before`, then `after` on top, and map the second commit."""

    async def run(before, after):
        repo.commit(before)
        return await change_map(ctx, repo.commit(after))

    return run
