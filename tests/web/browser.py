"""The Chromium on PATH, able to reach nothing but loopback, and what a user does in it."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

EDITED = "def total(prices):\n    tax = 2\n    return sum(prices)\n"
EDIT = {"file_path": "cart.py", "edit_snippet": EDITED}
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    """Hold it for a module at most: Playwright's event loop would break other async tests."""
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"This test needs a browser on PATH: one of {', '.join(_PROGRAMS)}.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


def say(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name)


def finished(page):
    """The latest answer, once it has ended."""
    expect(page.locator(".turn").last).to_have_attribute("aria-busy", "false")
    return page.locator(".answer").last
