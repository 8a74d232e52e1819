"""Making Markdown fit to post: it holds no secret, pings nobody, loads nothing and fits. No I/O."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from app.agent.images import open_fence
from skills.core.paging import to_text
from skills.core.secrets import mask, masks_in

BODY_BYTES = 60_000
"""GitHub refuses a body over 65,536 characters. The rest is room for our marks."""

_BREAK = "\u200b"  # a space of no width
_OUR_MARK = "<!-- premerge:"  # in code too, or a model could be talked into forging one
_AT = r"(?<![A-Za-z0-9])@(?![\s\u200b]|$)"
_LIVE = re.compile(
    rf"(?P<url>https?://[\w./-]+/)@|(?P<before>{_AT}|!(?=\[)|&(?=#|commat;))|\\[\\<]|<(?=\S)"
)
_BARE_URL = re.compile(r"((?:://|www\.)[^\s`]*)(`?)")
_PING = re.compile(r"(?<![A-Za-z0-9])@[A-Za-z0-9]")

CODE_SPAN = re.compile(r"(?<![`\\])(`{1,20})(?!`)(.+?)(?<!`)\1(?!`)")
"""On one line. Only the parser knows whether it really is one."""

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def inert(text: str) -> str:
    """No secret, mention, image or HTML, and no code block left open. Other code is kept."""
    text = mask(normalised(text)).replace(_OUR_MARK, _OUR_MARK.replace(" ", f" {_BREAK}"))
    safe = _defuse_prose(text)
    if _is_live(safe):  # what looked like code was not, or is no longer
        safe = _defuse(text)
    fence = open_fence(safe)
    return f"{safe.rstrip()}\n{fence.markup}" if fence else safe


def _defuse(text: str) -> str:
    def harmless(found: re.Match[str]) -> str:
        if found["url"]:
            return f"{found['url']}%40"
        if found["before"]:
            return found[0] + _BREAK
        return "&lt;" if found[0] == "<" else found[0]

    # GitHub, unlike our parser, takes a backtick into a bare URL, and so misses the code it opens.
    spaced = _BARE_URL.sub(lambda url: f"{url[1]} `" if url[2] else url[0], text)
    return _LIVE.sub(harmless, spaced)


def _defuse_prose(text: str) -> str:
    tokens = blocks(text)
    code_lines = {
        number
        for block in tokens
        if block.type in ("fence", "code_block") and block.map
        for number in range(*block.map)
    }
    spans = {t.content.strip() for t in inline_tokens(tokens) if t.type == "code_inline"}
    return "\n".join(
        line if number in code_lines else "".join(_defuse_around(spans, line))
        for number, line in enumerate(text.split("\n"))
    )


def _defuse_around(spans: set[str], line: str) -> Iterator[str]:
    done = 0
    for span in CODE_SPAN.finditer(line):
        if span[2].strip() in spans:
            yield _defuse(line[done : span.start() + 1]) + span[0][1:]
            done = span.end()
    yield _defuse(line[done:])


def _is_live(text: str) -> bool:
    tokens = blocks(text)
    return any(
        token.type in ("image", "html_inline", "html_block")
        or (token.type == "text" and _PING.search(token.content))
        for token in (*tokens, *inline_tokens(tokens))
    )


def is_verbatim(text: str) -> bool:
    """Whether it may be posted as it is, as a suggestion must be."""
    return not masks_in(mask(text)) and _OUR_MARK not in text


def fits(text: str, size: int = BODY_BYTES) -> bool:
    return len(text.encode()) <= size


def bodies(text: str, size: int = BODY_BYTES) -> list[str]:
    """The text as inert comments. A code block that is cut goes on in the next."""
    parts: list[str] = []
    text = mask(text)  # before a cut could part a key from its first line
    while text or not parts:
        length = size
        while not fits(safe := inert(head := _head(text, length)), size):
            length = length * 3 // 4
        parts.append(safe)
        text = text[len(head) :]
        if text and (fence := open_fence(head)):
            text = f"{fence.markup[:100]}{fence.info[:100]}\n{text}"
    return parts


def _head(text: str, length: int) -> str:
    """Up to the end of a paragraph, line or word, if that is not too far back."""
    if len(text) <= length:
        return text
    for gap in ("\n\n", "\n", " "):
        if (at := text.rfind(gap, length // 2, length)) >= 0:
            return text[: at + len(gap)]
    return text[:length]


def normalised(text: str) -> str:
    """Valid Unicode, with the line ends that the parser counts."""
    return re.sub(r"\r\n?", "\n", to_text(text))


def blocks(text: str) -> list[Token]:
    return _PARSER.parse(text)


def inline_tokens(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        yield from token.children or ()
