"""Syntax colours for hunks, by Pygments. It runs in a worker, so it imports little."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.lexers.special import TextLexer

from skills.change.patch.hunks import Hunk

Spans = list[tuple[str, str]]
"""A line's pieces: each with its kind of token, or none."""


@lru_cache
def _lexer(name: str) -> Lexer:
    return (find_lexer_class_for_filename(name) or TextLexer)()


def coloured(path: str, hunks: list[Hunk], after: str) -> list[list[Spans]]:
    """For each line of each hunk. `after` is the whole new side, if it is at hand."""
    file = PurePosixPath(path)
    lexer = _lexer(f"file{file.suffix}" if file.suffix else file.name)

    def spans(text: str) -> list[Spans]:
        lines: list[Spans] = [[]]
        for _, token, value in lexer.get_tokens_unprocessed(f"{text}\n"):
            first, *others = ((_kind(token), part) for part in value.split("\n"))
            lines[-1].append(first)
            lines += ([other] for other in others)
        return lines

    whole, done = dict(enumerate(spans(after), 1)), []
    for hunk in hunks:
        found: dict[int, Spans] = {}
        for other in "+-":
            side = {
                at: x.text.removesuffix("\r") for at, x in enumerate(hunk.lines) if x.kind != other
            }
            found |= zip(side, spans("\n".join(side.values())), strict=False)
        done.append(
            [
                _first_true(line.text, whole.get(line.new or 0, []), found.get(at, []))
                for at, line in enumerate(hunk.lines)
            ]
        )
    return done


def _first_true(text: str, *readings: Spans) -> Spans:
    """Colours may be wrong, but never the text."""
    text = text.removesuffix("\r")
    true = (spans for spans in readings if "".join(part for _, part in spans) == text)
    return [span for span in next(true, [("", text)]) if span[1]]


def _kind(token: Sequence[str]) -> str:
    """Pygments' `Literal.String.Doc` is a string, and its `Name.Function` a function."""
    match tuple(token):
        case ("Literal", "String" | "Number" as kind, *_) | ("Comment" | "Keyword" as kind, *_):
            return kind.lower()
        case ("Name", "Function" | "Class" | "Decorator" | "Tag", *_) | ("Generic", "Heading"):
            return "function"
        case ("Operator", "Word"):
            return "keyword"
    return ""
