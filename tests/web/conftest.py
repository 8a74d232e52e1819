import functools
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
from playwright.sync_api import expect

from tests.support.model_server import ModelServer
from tests.support.repos import GitRepo
from tests.support.serving import TOKEN, Server
from tests.web.browser import chromium


@dataclass
class Site:
    repo: GitRepo
    model: ModelServer
    server: Server


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    """Starts on the first call, which is inside a test and so has its isolated environment."""

    @functools.cache
    def site():
        folder = tmp_path_factory.mktemp("site")
        repo = GitRepo.init(folder / "shop")
        repo.commit({"cart.py": "def total(prices):\n    tax = 0\n    return sum(prices)\n"})
        model = stack.enter_context(ModelServer())
        server = stack.enter_context(Server(folder / "log", cwd=repo.path, env=model.env))
        return Site(repo, model, server)

    with ExitStack() as stack:
        yield site


@pytest.fixture
def site(shared_site):
    """One server for a module's tests, as starting one takes longer than most of them."""
    made = shared_site()
    made.repo.git("checkout", "-qf", "main")
    made.repo.git("reset", "-q", "--hard", made.repo.git("rev-list", "--max-parents=0", "HEAD"))
    made.repo.git("clean", "-qfd")
    (made.repo.path / ".git/hooks/pre-commit").unlink(missing_ok=True)
    made.model.requests.clear()
    made.model.broken.clear()
    return made


@pytest.fixture
def tab(browser):
    """An empty tab. The test fails if a script in it throws or breaks the security policy."""
    with browser.new_context(viewport={"width": 900, "height": 700}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


@pytest.fixture
def page(site, tab):
    """A tab that has opened the printed link."""
    tab.goto(f"{site.server.url}/#token={TOKEN}")
    expect(tab.get_by_label("Message")).to_be_focused()
    return tab
