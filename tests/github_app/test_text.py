"""Reading mentions, and making text safe to post."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from app.doors.github_app.mentions import request_in, understood
from app.doors.github_app.safe_text import bodies, inert


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("@premerge why?", "why?"),
        ("@PreMerge: /changes\r\nThanks", "/changes"),
        ("@premerge[bot] Review.", "Review."),
        ("Looks fine.\n\n@premerge review", "review"),
        ("@premerge\n/diff", "/diff"),
        ("> @premerge /diff\n\n@premerge /changes", "/changes"),
        ("`@premerge /diff` failed, @premerge /changes", "/changes"),
        ("Is it safe, @premerge?", "Is it safe, @premerge?"),
        ("- **@premerge** why?", "- **@premerge** why?"),
        ("@premerge explain\n```\nx = 1\n```", "explain\n```\nx = 1\n```"),
        ("@premerge review this:\n```\nx = 1\n```", "review this:\n```\nx = 1\n```"),
        ("@premerge /usr/bin is missing", "/usr/bin is missing"),
        ("<details>\n@premerge why?\n</details>", "<details>\n@premerge why?\n</details>"),
        ("@premerge", ""),
    ],
)
def test_what_is_asked(text, asked):
    assert request_in(text, "premerge") == asked


@pytest.mark.parametrize(
    "text",
    [
        "> @premerge hi",
        "> quoted\n@premerge still quoted",
        "- > @premerge hi",
        "`@premerge hi`",
        "``a\n@premerge hi``",
        "```\n@premerge hi\n```",
        "~~~\n@premerge hi",
        "    @premerge hi",
        "<!-- @premerge hi -->",
        "<!--\n@premerge hi\n\n@premerge hi\n-->",
        "a <code>@premerge</code>",
        "<pre>\n@premerge hi\n</pre>",
        "<blockquote>\n\n@premerge hi\n\n</blockquote>",
        "me@premerge.dev",
        "@premerge-two @premerged @premerge/team",
        "https://example.com/@premerge",
    ],
)
def test_what_is_no_mention(text):
    assert request_in(text, "premerge") is None


@pytest.mark.parametrize(
    ("asked", "is_pull", "meaning"),
    [
        ("Review.", True, ("/review", None)),
        ("review this PR, please\n\nThanks!", True, ("/review", None)),
        ("/review #2", True, ("/review", None)),
        ("review #3", True, ("/review a/b#3", None)),
        ("review `main...fix`\nThanks", False, ("/review main...fix", None)),
        ("/review fix", False, ("/review fix", None)),
        ("review the locks\nand the cache", True, ("/review", "the locks\nand the cache")),
        ("review my plan", False, ("review my plan", None)),
        ("reviewers?", True, ("reviewers?", None)),
        ("Help!", False, ("/help", None)),
        ("help\nit broke", False, ("help\nit broke", None)),
    ],
)
def test_review_and_help_need_no_slash(asked, is_pull, meaning):
    assert understood(asked, "a/b", 2 if is_pull else None) == meaning


class Rendered(HTMLParser):
    """As GitHub looks for mentions: in the rendered text outside code."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.pings, self._code = set(), [], 0
        self.feed(MarkdownIt("commonmark").enable("table").render(markdown))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self._code += tag == "code"

    def handle_endtag(self, tag):
        self._code -= tag == "code"

    def handle_data(self, data):
        if not self._code:
            self.pings += re.findall(r"(?<![A-Za-z0-9])@[a-z]", data)


PIECES = [
    "@someone", "@", "someone", "&#64;", "&commat;", "![a](http://x/y)", "!", "[a]", "(http://x)",
    "\\",
    "<img src=x>", "<", "img src=x>", "`", "``", "```", "~~~", "\n", "\n\n", "\r", " ", "    ",
    "> ", "- ", "|", "a|b\n-|-\n", "*", "_", "<div>", "<!--", "[a]: http://x", "http://x/",
]  # fmt: skip


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_nothing_pings_or_loads(text):
    page = Rendered(inert(text) + "\n\n# end")
    assert not page.pings
    assert not page.tags & {"img", "div"}
    assert "h1" in page.tags


def test_code_addresses_and_links_survive():
    text = "Use `@cache` on `List<T>`, a < b, me@example.com\n\n```py\n@cache\nx = vec![1]\n```"
    assert inert(text) == text
    assert inert("https://example.com/@scope/x") == "https://example.com/%40scope/x"
    assert inert("`http://a` http://b/`c @someone`") == "`http://a` http://b/ `c @someone`"


@pytest.mark.parametrize("line", ["word " * 9, "漢😀" * 7, "@a <b " + "x" * 32], ids=range(3))
@pytest.mark.parametrize("fence", ["", "```text\n"])
def test_long_text_is_split_and_all_kept(line, fence):
    parts = bodies(fence + "".join(f"{number} {line}\n" for number in range(1500)))
    assert len(parts) > 1
    assert all(len(part.encode()) <= 60_000 and part.startswith(fence) for part in parts)
    assert re.findall(r"(?m)^\d+", "\n".join(parts)) == [str(number) for number in range(1500)]


def test_no_secret_and_no_mark_of_ours_survives_even_in_code():
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    (body,) = bodies(f"```\n{token}\n<!-- premerge:v1 summary -->\n```")
    assert token not in body and "<!-- premerge:" not in body


def test_one_endless_word_is_split():
    assert "".join(bodies("x" * 150_000)) == "x" * 150_000
