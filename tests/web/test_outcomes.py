"""A card shows what came of a confirmation, and not what was clicked."""

from playwright.sync_api import expect

from tests.support.http import Response
from tests.support.model_server import calls
from tests.support.repos import GitRepo
from tests.support.serving import TOKEN, Server
from tests.web.browser import EDIT, EDITED, button, finished, say


def footer(page):
    return page.locator(".confirmation footer").last


def asked_to_edit(model, page):
    model.will(calls(edit_snippet=EDIT))
    say(page, "Add the tax")
    expect(button(page, "Accept")).to_be_visible()


def asked_to_commit(site, page, hook):
    site.repo.write({"cart.py": EDITED})
    script = site.repo.path / ".git/hooks/pre-commit"
    script.parent.mkdir(exist_ok=True)
    script.write_text(f"#!/bin/sh\n{hook}\n")
    script.chmod(0o755)
    site.model.will(calls(git_commit={"message": "Tax", "all": True}))
    say(page, "Commit it")


def test_a_file_that_changed_meanwhile(site, page):
    asked_to_edit(site.model, page)
    site.repo.write({"cart.py": "# mine\n" + (site.repo.path / "cart.py").read_text()})
    button(page, "Accept").click()
    expect(footer(page)).to_contain_text("Not applied. cart.py changed since")
    expect(button(page, "Try again")).to_be_visible()


def test_a_switch_of_branch_shows_in_the_header_and_stops_the_edit(site, page):
    asked_to_edit(site.model, page)
    site.repo.git("checkout", "-qB", "other")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#branch")).to_have_text("other")
    button(page, "Accept").click()
    expect(footer(page)).to_contain_text("Not applied. It was shown on main")


def test_a_commit_that_a_hook_refuses(site, page):
    asked_to_commit(site, page, "echo 'lint failed' >&2; exit 1")
    site.model.will("The hook refused.")
    button(page, "Accept").click()
    expect(finished(page)).to_contain_text("The hook refused.")
    expect(footer(page)).to_contain_text("Not applied.")
    expect(footer(page)).to_contain_text("lint failed")


def test_a_commit_that_esc_stops(site, page, tmp_path):
    asked_to_commit(site, page, f"touch '{tmp_path}/began'; sleep 60")
    button(page, "Accept").click()
    while not (tmp_path / "began").exists():
        page.wait_for_timeout(20)
    page.keyboard.press("Escape")
    expect(footer(page)).to_have_text("Not applied. It was stopped.")
    assert site.repo.git("rev-list", "--count", "HEAD") == "1"


def test_an_edit_stays_applied_when_the_model_then_fails_and_can_be_undone(site, page):
    asked_to_edit(site.model, page)
    site.model.will(Response(400, {"error": {"message": "no credit"}}), "It is done already.")
    button(page, "Accept").click()
    expect(finished(page).get_by_role("alert")).to_contain_text("no credit")
    expect(footer(page)).to_contain_text("Applied.")
    button(page, "Try again").click()
    expect(finished(page)).to_have_text("It is done already.")
    told = site.model.bodies[-1]["messages"][2]["content"]
    assert "**Applied:**" in told and "cart.py" in told
    button(page, "Undo").click()
    button(page, "Accept").click()
    expect(footer(page)).to_contain_text("Applied.")
    assert site.repo.git("status", "--short") == ""


def test_dismissing_in_a_duplicate_tab_says_that_it_was_applied(site, page):
    asked_to_edit(site.model, page)
    finished(page)
    with page.expect_popup() as opened:  # which copies the tab's storage, as Duplicate does
        page.evaluate("void open(location.href)")
    expect(button(opened.value, "Dismiss")).to_be_visible()
    site.model.will("Done.")
    button(page, "Accept").click()
    expect(finished(page)).to_contain_text("Done.")
    button(opened.value, "Dismiss").click()
    expect(footer(opened.value)).to_contain_text("Applied.")
    expect(finished(opened.value)).not_to_contain_text("Nothing was changed")


def test_a_server_that_is_down_and_then_serves_another_repository(repo, model, tab, tmp_path):
    repo.commit({"cart.py": EDITED.replace("2", "0")})
    with Server(tmp_path / "first", cwd=repo.path, env=model.env) as first:
        tab.goto(f"{first.url}/#token={TOKEN}")
        asked_to_edit(model, tab)
    button(tab, "Accept").click()
    expect(footer(tab)).to_contain_text("Unknown. Cannot reach premerge")
    port = ["--port", first.url.rpartition(":")[2]]
    with Server(tmp_path / "again", *port, cwd=repo.path, env=model.env):
        button(tab, "Check again").click()
        expect(footer(tab)).to_contain_text("Not applied.")
    other = GitRepo.init(tmp_path / "elsewhere" / repo.path.name)
    with Server(tmp_path / "other", *port, cwd=other.path, env=model.env):
        model.will("A fresh start.")
        say(tab, "Hello")
        expect(tab.locator(".answer")).to_have_text(["A fresh start."])
        assert len(model.bodies[-1]["messages"]) == 2
