import pytest

from tests.support.github_pulls import github  # noqa: F401


@pytest.fixture
def hosted(github, repo):  # noqa: F811
    """acme/widgets is the origin of a clone that is on the pushed branch `topic`."""
    repo.commit({"a.py": "x = 1\n"})
    hosted = github.host("acme/widgets", repo)
    repo.branch("topic")
    repo.commit({"a.py": "x = 2\n"}, "Double x")
    repo.git("push", "-q", "-u", "origin", "topic")
    return hosted
