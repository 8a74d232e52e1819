"""A text as its non-blank lines and the blocks that they form.

Blocks come from indentation, because an edit is a fragment that no grammar can parse, and both
sides of an alignment must be read the same way.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

TAB = 4

_CLOSER = re.compile(
    r"[)\]}]|</|/?>$|\{%-? ?(?:end|el)|(?:end|fi|done|esac)\b(?!\s*[-+=:(\[])"
    r"|(?:else|elif|elsif|except|finally|catch|rescue|ensure)\b"
)
_OPENER = re.compile(r"(?:[{(\[:]|=>|\b(?:do|then|begin|else))(?:\s*\|[^|]*\|)?$")
_OPENING_TAG = re.compile(r"<(?!(?:br|hr|img|input|link|meta)\b)[A-Za-z][^<]*(?<!/)>")
_LABEL = re.compile(r"(?:case\b.*|default|public|private|protected):$")
_COMMENT = re.compile(r"//|/\*|\*(?:\s|/|$)|#(?![\[!\w])|--\s|<!--|\{/\*")
_NOT_CODE = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|\\.|(?<!:)//.*|/\*.*?(?:\*/|$)|#\s.*"""
)
_UNDECODED = re.compile(r"[\udc80-\udcff\ufffd]+|(?:\\udc[89a-f][0-9a-f])+")

_BOM = "\ufeff"


class Outline:
    """Lines are numbered here without the blank ones; `rows` leads back to the text's own."""

    def __init__(self, lines: Sequence[str], numbers: Sequence[int] | None = None) -> None:
        """`numbers`: the lines' own in their file, if these are only some of its lines."""
        self.lines, self.numbers = lines, numbers or range(1, len(lines) + 1)
        stripped = [line.strip() for line in lines]
        self.rows = [row for row, text in enumerate(stripped) if text]
        self.texts = [text for text in stripped if text]
        whole = "".join(lines)
        if "\t" in whole:
            lines = [line.expandtabs(TAB) for line in lines]
        self.widths = [
            line.find(text[0]) for line, text in zip(lines, stripped, strict=True) if text
        ]
        if "\\udc" in whole or (not whole.isascii() and _UNDECODED.search(whole)):
            # Whoever wrote the edit saw some stand-in for bytes that are not UTF-8.
            self.texts = [_UNDECODED.sub("\ufffd", text) for text in self.texts]

    def __len__(self) -> int:
        return len(self.texts)

    def line(self, index: int) -> str:
        return self.lines[self.rows[index]]

    def number(self, index: int) -> int:
        """The line number that a person would see."""
        return self.numbers[self.rows[min(index, len(self) - 1)]]

    def named(self, lines: range) -> str:
        first, last = self.number(lines[0]), self.number(lines[-1])
        return f"line {first}" if first == last else f"lines {first}-{last}"

    def blanks_before(self, index: int) -> int:
        row = self.rows[index] if index < len(self) else len(self.lines)
        return row - (self.rows[index - 1] + 1 if index else 0)

    def closes(self, index: int) -> bool:
        return _CLOSER.match(self.texts[index]) is not None

    def level(self, index: int) -> float:
        """Indentation, with a closing line counted as just inside its block."""
        return self.widths[index] + 0.5 * self.closes(index)

    def parent(self, index: int) -> int:
        """The line that opens the block which this line is in, or closes. -1 at the top."""
        above = self._nesting[0]
        if not self.closes(index):
            return above[index]
        opener = index - 1
        while opener >= 0:
            if self.widths[opener] > self.widths[index]:
                opener = above[opener]
            elif self.texts[index][0] == "}" and is_label(self.texts[opener]):
                opener -= 1
            else:
                break
        return opener

    def ancestors(self, index: int) -> list[int]:
        """Innermost first."""
        found = []
        while (index := self.parent(index)) >= 0:
            found.append(index)
        return found

    def body_stop(self, index: int) -> int:
        """The first later line that is not indented under this one."""
        return self._nesting[1][index]

    def stop(self, index: int) -> int:
        """The line after the whole statement that starts here, with its closers and branches."""
        stop = self.body_stop(index)
        while (
            stop < len(self)
            and self.widths[stop] == self.widths[index]
            and (self.closes(stop) or self.is_own_brace(stop) or self._is_own_label(stop, index))
        ):
            stop = self.body_stop(stop)
        return stop

    def is_own_brace(self, index: int) -> bool:
        """Whether this is a lone `{` that opens the block of the line above."""
        return index > 0 and self.texts[index] == "{" and self.texts[index - 1][-1] not in ",;}[({"

    def _is_own_label(self, index: int, header: int) -> bool:
        """Go and C++ do not indent `case` and `public:` under their header."""
        return self.texts[header][-1] == "{" and is_label(self.texts[index])

    def lead(self, index: int) -> int:
        """The first of the comments and decorators that sit directly on this line."""
        while index and not self.blanks_before(index):
            text = self.texts[index - 1]
            if not (is_comment(text) or text.startswith(("@", "#[", "["))):
                break
            index -= 1
        return index

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.texts)

    @cached_property
    def unit(self) -> int:
        """The usual step of indentation."""
        steps = [b - a for a, b in zip(self.widths, self.widths[1:500], strict=False) if b > a + 1]
        return max(set(steps), key=steps.count, default=TAB)

    @cached_property
    def uses_tabs(self) -> bool:
        starts = [line[:1] for line in self.lines]
        return starts.count("\t") > sum(line[:2] == "  " for line in self.lines)

    @cached_property
    def _nesting(self) -> tuple[list[int], list[int]]:
        widths = self.widths
        above, stops = [], [len(widths)] * len(widths)
        stack: list[int] = []
        for index, width in enumerate(widths):
            while stack and widths[stack[-1]] >= width:
                stops[stack.pop()] = index
            above.append(stack[-1] if stack else -1)
            stack.append(index)
        return above, stops


def is_comment(text: str) -> bool:
    return _COMMENT.match(text) is not None


def is_label(text: str) -> bool:
    return _LABEL.match(text) is not None


def opens_block(text: str) -> bool:
    return not is_comment(text) and bool(_OPENER.search(text[-80:]) or _OPENING_TAG.fullmatch(text))


@lru_cache(maxsize=1024)
def code_of(text: str) -> str:
    """A line without its strings and comments."""
    return "" if is_comment(text) else _NOT_CODE.sub("", text)


def bracket_depth(texts: Sequence[str]) -> int:
    """How many more brackets and `#if`s these lines open than they close."""
    code = "".join(map(code_of, texts))
    return sum(map(code.count, (*"{([", "#if"))) - sum(map(code.count, (*"})]", "#endif")))


def statement_length(texts: Sequence[str]) -> int:
    """How many of these lines it takes to close the parentheses that the first one opens."""
    depth = 0
    for count, code in enumerate(map(code_of, texts), 1):
        depth += code.count("(") - code.count(")")
        if depth <= 0:
            return count
    return 1


def width_of(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(TAB))


def shifted(line: str, by: int, tabs: bool) -> str:
    """The line moved right, or left, by so many columns."""
    if not by or not line.strip():
        return line
    if by > 0 and not tabs:
        return " " * by + line
    if by > 0 and by % TAB == 0:
        return "\t" * (by // TAB) + line
    return indentation(max(width_of(line) + by, 0), tabs) + line.lstrip()


def indentation(width: int, tabs: bool) -> str:
    return "\t" * (width // TAB) + " " * (width % TAB) if tabs else " " * width


@dataclass(frozen=True)
class Document:
    lines: list[str]
    """Each keeps its own carriage return, so that mixed line endings survive."""
    bom: str
    newline: str
    unterminated: bool
    before: str
    after: str
    """Around the lines, if they are only a span of their file."""

    @classmethod
    def of(cls, whole: str, span: range | None = None) -> "Document":
        start, stop = (0, len(whole)) if span is None else (span.start, span.stop)
        text = whole[start:stop]
        bom = _BOM if text.startswith(_BOM) else ""
        newline = "\r" if "\n" not in text and "\r" in text else "\n"
        *lines, last = text.removeprefix(bom).split(newline)
        if last:
            lines.append(
                ending_like(last, lines[-1] if lines else ended_like("\n", whole, start)[:-1])
            )
        return cls(lines, bom, newline, bool(last), whole[:start], whole[stop:])

    def outline(self) -> Outline:
        first = self.before.count(self.newline) + 1
        return Outline(self.lines, range(first, first + len(self.lines)))

    def text(self, lines: list[str]) -> str:
        body = self.newline.join(lines)
        ending = self.newline if lines else ""
        ended = body.removesuffix("\r") if self.unterminated else body + ending
        return self.before + self.bom + ended + self.after


def ending_like(line: str, neighbour: str) -> str:
    return line + "\r" if neighbour.endswith("\r") else line


def ended_like(part: str, text: str, at: int) -> str:
    """With the line ending that the text has at this place."""
    end = text.find("\n", at) if "\n" in text[at:] else text.rfind("\n")
    if end < 0:
        return part
    return re.sub(r"\r?\n", "\r\n" if text[end - 1 : end] == "\r" else "\n", part)
