"""Finding what a comment asks of the App. No I/O."""

import re
from collections.abc import Iterator

from markdown_it.token import Token

from app.doors.github_app.safe_text import CODE_SPAN, blocks, normalised

_QUOTING_TAG = re.compile(r"<(/?)(?:code|pre|tt|kbd|blockquote)\b", re.IGNORECASE)
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HIDDEN = re.compile(rf"{CODE_SPAN.pattern}|{_HTML_COMMENT.pattern}")
_SLASH_COMMAND = re.compile(r"/[A-Za-z]+(?:[ \t].*)?$", re.MULTILINE)
_HELP = re.compile(r"help\W*\Z", re.IGNORECASE)
_BARE_COMMAND = re.compile(rf"(?:review|ignore)(?![\w'-])|{_HELP.pattern}", re.IGNORECASE)
_REVIEW = re.compile(r"(/?)review(?![\w'-])[\s,:.!]*(.*)", re.IGNORECASE | re.DOTALL)
_SOURCE = re.compile(r"\S*(?:\w\.\.\.?\w|#\d|://)\S*|[0-9a-f]{7,64}|since:.*")
_FILLER = re.compile(r"(?:\W|\b(?:please|thanks|this|it|the|my|pr|pull request|again)\b)*", re.I)


def mentions_anyone(text: str) -> bool:
    return re.search(r"(?<![^\W_])@[A-Za-z0-9]", text) is not None


def request_in(text: str, name: str) -> str | None:
    """The command after `@name`, or else the whole text. None if only quotes or code name it."""
    if name.lower() not in text.lower():
        return None
    mention = re.compile(
        rf"(?<![^\W_])(?<![/@])@{re.escape(name)}(?:\[bot\])?(?![^\W_]|[-_/][\w])[,:]?", re.I
    )
    text = normalised(text)
    lines = text.split("\n")
    for first, end, prose in _own_words(text):
        if not mention.search(prose):
            continue
        for number in range(first, end):
            masked = _HIDDEN.sub(lambda hidden: " " * len(hidden[0]), lines[number])
            if found := mention.search(masked):
                start = sum(len(line) + 1 for line in lines[:number])
                return _request(text, start + found.start(), start + found.end())
    return None


def _request(text: str, start: int, end: int) -> str:
    after = text[end:].strip()
    if command := _SLASH_COMMAND.match(after):
        return command[0].strip()
    return after if _BARE_COMMAND.match(after) or not text[:start].strip() else text.strip()


def understood(request: str, repo: str, pull: int | None) -> tuple[str, str | None]:
    """A bare `review` or `help` as its command, and what a review should focus on."""
    if not (review := _REVIEW.match(request)):
        return "/help" if _HELP.match(request) else request, None
    slash, rest = review.groups()
    source = rest.partition("\n")[0].strip("` ")
    if source.startswith("#"):
        source = repo + source
    if _FILLER.fullmatch(rest) or (pull and source == f"{repo}#{pull}"):
        return "/review", None
    if slash or _SOURCE.fullmatch(source):
        return f"/review {source}", None
    return ("/review", rest) if pull else (request, None)


def _own_words(text: str) -> Iterator[tuple[int, int, str]]:
    """Each paragraph that is not quoted: its lines, and its text without code."""
    quoted = 0
    for block in blocks(text):
        if block.tag == "blockquote":
            quoted += block.nesting
        elif block.type == "html_block":
            if block.map and not (quoted or _QUOTING_TAG.search(block.content)):
                yield block.map[0], block.map[1], _HTML_COMMENT.sub(" ", block.content)
            quoted = _depth(quoted, block.content)
        elif block.type == "inline" and block.map and not quoted:
            yield block.map[0], block.map[1], "".join(_prose(block))


def _prose(paragraph: Token) -> Iterator[str]:
    quoted = 0
    for token in paragraph.children or ():
        if token.type == "html_inline":
            quoted = _depth(quoted, token.content)
        yield token.content if token.type == "text" and not quoted else " "


def _depth(depth: int, html: str) -> int:
    return max(0, depth + sum(-1 if slash else 1 for slash in _QUOTING_TAG.findall(html)))
