"""What people type for a source."""

import pytest

pytestmark = pytest.mark.anyio


async def test_a_branchs_name_means_all_of_its_work(repo, turn):
    repo.commit({"a.py": "a = 1\n"})
    repo.branch("topic")
    repo.commit({"broken.py": "def (:\n"})
    repo.commit({"b.py": "b = 1\n"})
    repo.git("switch", "-q", "main")
    assert "Blocked: 1 syntax error" in (await turn("/check topic")).text
    assert "broken.py" not in (await turn("/diff topic^0")).text
    assert "a.py" in (await turn("/diff main")).text


async def test_a_number_means_the_remotes_pull_request(repo, github, turn):
    repo.commit({"a.py": "a = 1\n"})
    repo.branch("topic")
    repo.commit({"b.py": "b = 1\n"})
    github.add_pull(github.add_repo("acme/widgets", repo), 7, "topic")
    repo.git("remote", "add", "origin", f"{github.origin}/acme/widgets.git")
    assert "pull request acme/widgets#7**: 1 file" in (await turn("/diff #7")).text
