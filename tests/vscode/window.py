"""Using VS Code's chat view as a person would."""

import contextlib

import psutil
from playwright.sync_api import expect


class Window:
    def __init__(self, page, code_server):
        self.page, self._code_server = page, code_server
        self.answer = page.locator(".interactive-response.chat-most-recent-response")

    def button(self, name, exact=False):
        return self.page.get_by_role("button", name=name, exact=exact).first

    def type(self, text):
        self.page.locator(".interactive-input-part .monaco-editor").first.click()
        self.page.keyboard.press("ControlOrMeta+A")
        self.page.keyboard.press("Delete")
        self.page.keyboard.insert_text(text)

    def say(self, text):
        self.type(text)
        self.button("Send").click()
        expect(self.page.locator(".interactive-request").last).to_contain_text(text.split()[-1])

    def shows(self, text):
        """Wait until the latest answer has ended and holds this text."""
        expect(self.answer).to_contain_text(text)
        expect(self.answer).not_to_contain_class("chat-response-loading")

    def new_chat(self):
        welcome = self.page.locator(".chat-welcome-view")
        if not welcome.is_visible():
            self.button("New Chat").click()
        expect(welcome).to_be_visible()

    def pick_model(self, name):
        """A chat that is still opening may put its earlier model back."""
        for _ in range(4):
            self._choose_model(name)
            self.page.wait_for_timeout(700)
            if self.button(f"Pick Model, {name}").is_visible():
                return
        raise AssertionError(f"{name} could not be picked")

    def _choose_model(self, name):
        self.button("Pick Model").click()
        menu = self.page.get_by_role("menu", name="Action Widget")
        menu.hover(force=True)  # the menu ignores clicks until the mouse has moved
        if not menu.get_by_text(name).count():
            menu.get_by_text("Other Models").click()
        menu.get_by_text(name).click()

    def attach(self, name):
        self.button("Add Context").click()
        self.page.locator(".quick-input-box input").fill(name)
        self.page.get_by_role("option", name=name).first.click()
        expect(self.page.locator(".chat-attached-context").last).to_contain_text(name)

    def configure(self, name, value=""):
        self.say(f"set {name} {value}".strip())
        self.shows(f"Set {name}.")

    def call_tool(self, name):
        """The result of an MCP tool. VS Code asks before it passes on an open-world tool's."""
        self.say(name)
        allow, result = self.button("Allow results"), self.answer.get_by_text("gave")
        expect(allow.or_(result)).to_be_visible()
        if allow.is_visible():
            allow.click()
        self.shows("gave")
        return result.inner_text()

    def own_servers(self):
        """The `premerge serve` processes that the extension started."""
        found = []
        for child in self._code_server.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):  # it has just ended
                found += [child] if "serve" in child.cmdline() else []
        return found

    def lent_ports(self):
        (server,) = self.own_servers()
        return [c.laddr for c in server.parent().net_connections() if c.status == "LISTEN"]
