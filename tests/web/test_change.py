"""The view of a change, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.review.scripted import reviewer
from tests.support.http import Response
from tests.web.browser import button, finished, say

CART = '''def total(prices, rate):
    """Adds up.

    One
    Two
    Three
    Four
    """
    tax = 0
    return sum(prices) / rate
'''


@pytest.fixture
def branch(site):
    files = {"cart.py": CART.replace(", rate", "").replace(" / rate", "")}
    site.repo.commit({**files, "pay.py": "from cart import total\n\ntotal([1])\n"})
    site.repo.git("checkout", "-qB", "feature")
    site.repo.commit(
        {
            "cart.py": CART,
            "docs/<b>.md": "<script>window.broken = 1</script>\u202e\n",
            "lib/deep/long.txt": "".join(f"line {n}\n" for n in range(1, 3001)),
        }
    )


def row(page, line):
    return page.locator(f'#file [data-new="{line}"]')


def test_a_file_is_found_and_read_by_keyboard(branch, page):
    say(page, "/diff")
    finished(page)
    button(page, "Open the change").press("Enter")
    expect(page.locator("#change-title")).to_contain_text("3 files +3,003 −2")
    expect(row(page, 10).locator(".keyword")).to_have_text("return")
    expect(row(page, 7).locator(".string")).to_have_text("    Four")
    expect(page.get_by_label("Filter files")).to_be_focused()
    page.keyboard.type("DOCS md")
    expect(page.locator("#tree button")).to_have_text(["<b>.md+1 −0"])
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(row(page, 1)).to_contain_text("<script>window.broken = 1</script>U+202E")
    page.keyboard.press("Escape")
    expect(button(page, "Open the change")).to_be_focused()


def test_the_checks_finding_is_on_its_line_in_a_file_that_did_not_change(branch, page):
    say(page, "/check")
    finished(page).get_by_label("References").get_by_role("button", name="pay.py:3").click()
    expect(page.locator('#file [data-new="3"] + .said')).to_contain_text("rate")
    expect(page.locator("#verdict")).to_have_class("blocked")


def test_a_finding_far_from_any_hunk_brings_its_lines(site, page):
    calls = "from cart import total\n\ntotal([1])\n" + "# and\n" * 20
    site.repo.commit({"pay.py": calls})
    site.repo.write({"cart.py": CART, "pay.py": f"{calls}done = 1\n"})
    say(page, "/diff")
    finished(page).get_by_role("button", name="pay.py").click()
    expect(page.locator('#file [data-new="3"] + .said')).to_contain_text("rate")
    expect(page.locator("#file tr.added")).to_contain_text("done = 1")


def test_a_path_in_an_answer_opens_at_its_line_on_a_phone(site, branch, page):
    page.set_viewport_size({"width": 360, "height": 640})
    site.model.will("See `lib/deep/long.txt:1700`, and not `os.path`.")
    say(page, "Where?")
    expect(finished(page).locator("button.path")).to_have_text(["lib/deep/long.txt:1700"])
    button(page, "lib/deep/long.txt:1700").click()
    expect(row(page, 1700)).to_be_in_viewport()
    assert page.locator("#file tr").count() <= 501
    button(page, "Later lines").scroll_into_view_if_needed()
    expect(row(page, 2400)).to_contain_text("line 2400")
    button(page, "Earlier lines").click()
    expect(row(page, 1100)).to_contain_text("line 1100")
    page.get_by_role("button", name="Files", exact=True).click()
    expect(page.locator("#tree .counts").last).to_be_in_viewport(ratio=1)


def test_a_failed_review_is_tried_again_and_its_suggestion_applied(site, page, monkeypatch):
    site.repo.write({"cart.py": "def total(prices):\n    tax = 1 / 0\n    return sum(price)[0]\n"})
    site.repo.write({"new.txt": "teh end\n"})
    monkeypatch.setattr(site.model, "otherwise", Response(400, {"error": {"message": "no credit"}}))
    say(page, "/review")
    expect(finished(page)).to_contain_text("no credit")
    said = {"severity": "high", "body": "It fails."}
    found = [
        {"path": "cart.py", "title": "Divides by zero", "quote": "tax = 1 / 0", **said},
        {"path": "cart.py", "title": "Indexes a sum", "quote": "return sum(price)[0]", **said},
        {"path": "new.txt", "title": "A typo", "quote": "teh end", "suggestion": "the end", **said},
    ]
    site.model.otherwise = reviewer(*found)
    button(page, "Try again").click()
    places = finished(page).get_by_label("References").get_by_role("button")
    expect(places.filter(has_text="cart.py:")).to_contain_text(["cart.py:2", "cart.py:3"])
    places.filter(has_text="new.txt:1").click()
    expect(page.locator('#file [data-new="1"] + .said')).to_contain_text("A typo")
    calls = len(site.model.requests)
    page.locator("#file").get_by_role("button", name="Apply").click()
    button(page, "Accept").click()
    expect(page.locator(".confirmation footer")).to_contain_text("Applied.")
    assert (site.repo.path / "new.txt").read_text() == "the end\n"
    assert len(site.model.requests) == calls
