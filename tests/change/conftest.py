import itertools

import pytest

from tests.change.support import numbered


@pytest.fixture
def save(tmp_path):
    """Write a diff outside the repository, for its path."""
    paths = (tmp_path / f"saved{number}.diff" for number in itertools.count())

    def write(content):
        path = next(paths)
        is_text = isinstance(content, str)
        path.write_bytes(content.encode(errors="surrogateescape") if is_text else content)
        return str(path)

    return write


@pytest.fixture
def change(repo):
    """Commit `old` on main and `new` on the branch topic, for git's diff of them."""

    def commit(old, new):
        repo.commit(old)
        repo.branch("topic")
        repo.commit(new)
        return repo.git("diff", "main...topic") + "\n"

    return commit


@pytest.fixture
def usual(change):
    """A diff of two files, +1 -1 and +1 -0, with an empty line for context in the first."""
    text = numbered(4) + "\n" + numbered(5, "more")
    return change(
        {"src/a.py": text, "src/b é.py": numbered(5)},
        {"src/a.py": text.replace("more 1", "één"), "src/b é.py": numbered(6)},
    )
