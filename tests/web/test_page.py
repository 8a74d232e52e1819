"""The chat page in real Chromium, against a real server and a scripted model."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.http import LoopbackServer, Response
from tests.support.model_server import EVENT_STREAM, calls, delta, event, stream
from tests.support.serving import TOKEN
from tests.web.browser import EDIT, EDITED, button, finished, say


def test_the_link_signs_in_and_leaves_the_token_nowhere(site, page):
    expect(page.locator(".bar")).to_contain_text("shopmain")
    expect(page.locator("#model")).to_have_text("scripted")
    assert page.url == f"{site.server.url}/"
    assert TOKEN not in site.server.log
    assert page.evaluate("localStorage.length + document.cookie.length") == 0


def test_a_wrong_token_is_refused_and_a_pasted_link_signs_in(site, tab):
    tab.goto(f"{site.server.url}/#token=wrong")
    expect(tab.get_by_role("alert")).to_contain_text("does not accept this token")
    expect(tab.get_by_label("Message")).to_be_hidden()
    tab.get_by_label("Link or token").fill(f" {site.server.url}/#token={TOKEN} ")
    tab.keyboard.press("Enter")
    expect(tab.get_by_label("Message")).to_be_focused()


def test_a_turn_streams_with_its_activity_and_references(site, page):
    seen = threading.Event()

    def in_two_halves():
        yield event(delta(content="First paragraph.\n\nIt **sums"))
        seen.wait(30)
        yield event(delta("stop", content="** the prices."))

    site.model.will(
        calls(edit_snippet={**EDIT, "file_path": "missing.py", "original_code": "x"}),
        calls(show_file_diff={"filename": "cart.py"}),
        Response(200, in_two_halves(), EVENT_STREAM),
    )
    say(page, "What does it do?")
    expect(page.locator(".markdown")).to_contain_text("It **sums")
    expect(button(page, "Stop")).to_be_visible()
    first = page.get_by_text("First paragraph.").element_handle()
    seen.set()
    answer = finished(page)
    expect(answer.locator("strong")).to_have_text("sums")
    expect(answer.locator(".activity")).to_contain_text(["edit_snippet failed", "show_file_diff"])
    expect(answer.get_by_label("References")).to_have_text("cart.py")
    assert first.evaluate("node => node.isConnected"), "a selection in it would have been lost"


def test_history_is_sent_survives_a_reload_and_is_cleared(site, page):
    site.model.will(calls(git_status={}), "One.", "Two.", "Three.")
    say(page, "first")
    finished(page)
    page.reload()
    say(page, "second")
    expect(finished(page)).to_have_text("Two.")
    said = [message["content"] for message in site.model.bodies[-1]["messages"][1:]]
    assert said == ["first", "One.", "second"]
    button(page, "New chat").click()
    say(page, "third")
    expect(finished(page)).to_have_text("Three.")
    assert len(site.model.bodies[-1]["messages"]) == 2
    button(page, "New chat").click()
    page.reload()
    button(page, "Back to “first”").click()
    expect(page.locator(".question")).to_have_text(["first", "second"])


@pytest.mark.parametrize(("tabs", "outcome"), [(2, "Applied"), (3, "Dismissed")])
def test_a_confirmation_is_answered_by_keyboard(site, page, tabs, outcome):
    site.model.will(calls(edit_snippet=EDIT), "Noted.")
    say(page, "Add the tax")
    card = finished(page).locator(".confirmation")
    expect(card).to_be_focused()
    expect(card.locator(".removed")).to_have_text("-    tax = 0")
    expect(card.locator(".added")).to_have_text("+    tax = 2")
    page.keyboard.press("Enter")
    assert site.repo.git("status", "--short") == ""
    for _ in range(tabs):  # past the diff's Copy button
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("Noted.")
    expect(card.locator("footer")).to_contain_text(outcome)
    assert ((site.repo.path / "cart.py").read_text() == EDITED) == (outcome == "Applied")
    assert ("declined" in site.model.tool_results[0]) == (outcome == "Dismissed")


def test_a_new_question_withdraws_a_waiting_confirmation(site, page):
    site.model.will(calls(edit_snippet=EDIT), "As you wish.")
    say(page, "Add the tax")
    finished(page)
    page.reload()
    expect(button(page, "Accept")).to_be_visible()
    say(page, "Never mind")
    expect(finished(page)).to_have_text("As you wish.")
    expect(button(page, "Accept")).to_have_count(0)
    assert site.repo.git("status", "--short") == ""


def test_a_long_answer_shows_its_start_and_a_confirmation_comes_into_view(site, page):
    long = "A paragraph.\n\n" * 60
    site.model.will(long, stream(delta(content=long), *calls(edit_snippet=EDIT).body))
    say(page, "Report")
    start = finished(page).locator("p").first
    page.keyboard.type("while reading")
    expect(start).to_be_in_viewport()
    say(page, "Report, then edit")
    expect(button(page, "Accept")).to_be_in_viewport()


def test_stop_keeps_the_text_and_hangs_up_on_the_model(site, page):
    site.model.will(site.model.hangs(delta(content="So far so good.")))
    say(page, "Go on for ever")
    expect(page.locator(".answer")).to_contain_text("So far so good.")
    button(page, "Stop").click()
    expect(finished(page).locator("> *")).to_have_text(["So far so good.", "Stopped.Try again"])
    assert site.model.broken.wait(30)
    site.model.will("All of it.")
    button(page, "Try again").click()
    expect(page.locator(".answer")).to_have_text(["All of it."])


def test_an_error_names_its_cause_and_can_be_retried(site, page):
    site.model.will(Response(400, {"error": {"message": "<b>no credit</b>"}}), "Better.")
    say(page, "Hello")
    expect(finished(page).get_by_role("alert")).to_contain_text("(HTTP 400): <b>no credit</b>")
    button(page, "Try again").click()
    expect(page.locator(".answer")).to_have_text(["Better."])


def test_a_server_that_dies_is_reported(repo, model, serve, tab):
    server = serve()
    model.will(model.hangs(delta(content="Half an answer")))
    tab.goto(f"{server.url}/#token={TOKEN}")
    say(tab, "Hello")
    expect(tab.locator(".answer")).to_contain_text("Half an answer")
    server.process.kill()
    expect(finished(tab).get_by_role("alert")).to_contain_text("this answer is incomplete")


def test_hostile_markdown_stays_text(site, page):
    with LoopbackServer() as outside:
        visits = []
        outside.respond = lambda request: visits.append(request.path) or Response()
        markup = [
            "<script>window.broken = 1</script>",
            f'<img src="{outside.origin}/a" onerror="window.broken = 1">',
            f'<link rel="stylesheet" href="{outside.origin}/b"><iframe src="/"></iframe>',
            '<form id="composer"><button class="primary">Accept</button></form>',
            "[run](javascript:window.broken=1)",
        ]
        lines = [
            *markup,
            f"![secret]({outside.origin}/c) [relative](/api/status) setup.py",
            '```diff"><img src=x>\n--- comment\n+</code><script>\u202e\n```',
            "| n |\n| -: |\n| 1 |",
        ]
        site.model.will("\n\n".join(lines))
        say(page, "<i>mine</i>")
        answer = finished(page)
        expect(answer.locator("p")).to_contain_text(markup)
        expect(page.locator(".question")).to_have_text("<i>mine</i>")
        expect(answer.locator("script, img, link, iframe, form, .primary")).to_have_count(0)
        expect(answer.locator(".removed")).to_have_text("--- comment")
        expect(answer.locator(".added")).to_have_text("+</code><script>U+202E")
        expect(answer.locator("td")).to_have_attribute("align", "right")
        links = answer.locator("a[href]").evaluate_all("all => all.map(a => [a.href, a.rel])")
        assert links == [[f"{outside.origin}/{name}", "noopener noreferrer"] for name in "abc"]
        assert page.evaluate("window.broken") is None
        assert visits == []


def test_with_no_model_the_page_says_so_and_commands_work(repo, serve, tab):
    repo.commit({"a.txt": "a\n"})
    repo.branch("feature")
    repo.commit({f"{'long_name_' * 12}.txt": "b\n"}, "Add a long name")
    tab.set_viewport_size({"width": 360, "height": 640})
    tab.goto(f"{serve().url}/#token={TOKEN}")
    expect(tab.locator("#no-model")).to_be_visible()
    button(tab, "/compare").click()
    expect(finished(tab)).to_contain_text("Add a long name")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    expect(tab.get_by_role("cell", name="+1")).to_be_in_viewport(ratio=1)


def test_commands_complete_and_the_last_question_comes_back(page):
    message = page.get_by_label("Message")
    page.keyboard.type("/co")
    expect(page.locator("#hints code")).to_contain_text(["/compare", "/conflicts"])
    page.keyboard.press("Tab")
    expect(message).to_have_value("/compare ")
    page.keyboard.press("Escape")
    expect(page.locator("#hints")).to_be_hidden()
    message.fill("/co")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(message).to_have_value("/conflicts ")
    say(page, "/help")
    expect(finished(page).locator("table")).to_contain_text("/review")
    page.keyboard.press("ArrowUp")
    expect(message).to_have_value("/help")


def test_files_come_with_a_strict_policy_and_the_status_is_private(site):
    anonymous = site.server.anonymous
    policy = anonymous.get("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy and "*" not in policy
    script = anonymous.get("/static/main.js")
    assert script.headers["content-type"] == "text/javascript; charset=utf-8"
    again = anonymous.get("/static/main.js", headers={"If-None-Match": script.headers["etag"]})
    assert again.status_code == 304
    assert anonymous.get("/static/%2e%2e/routes.py").status_code == 404
    for path in ("status", "change", "change/findings", "change/file?path=cart.py"):
        assert anonymous.get(f"/api/{path}").status_code == 401
    assert anonymous.post("/api/copilot/outcome", json={}).status_code == 401
