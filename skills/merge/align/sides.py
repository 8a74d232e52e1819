"""The original and the edit side by side: which lines they share, and how telling each is."""

import math
import re
from collections import Counter

from skills.merge.snippet import Snippet
from skills.merge.text.outline import Outline

TELLING = 2.0
"""The weight from which a shared line says something about place."""

_CLOSERS = re.compile(r"[)\]}]+,?")
_WORD = re.compile(
    r"(?!(?:end|endif|endfor|endblock|else|return|try|break|continue|pass|fi|done)\b)\b\w+"
)


class Sides:
    def __init__(self, original: Outline, snippet: Snippet) -> None:
        self.original, self.snippet, self.edit = original, snippet, snippet.outline
        # A character a line, so that runs of lines are found and aligned at the speed of C.
        letters = {text: chr(code) for code, text in enumerate(dict.fromkeys(self.edit.texts), 1)}
        for text in list(letters):
            if _CLOSERS.fullmatch(text):  # it gains a comma when an item is added after it
                letters |= dict.fromkeys((text.rstrip(","), text.rstrip(",") + ","), letters[text])
        self.old = "".join([letters.get(text, "\0") for text in original.texts])
        self.new = "".join([letters[text] for text in self.edit.texts])
        counts = Counter(self.old)
        self.counts = [counts[letter] for letter in self.new]
        weights = {text: _weight(text, counts[letter]) for text, letter in letters.items()}
        self.weights = [weights[text] for text in self.edit.texts]

    def shift(self, new: int, old: int) -> int:
        """How much deeper the original's line is indented than the edit's."""
        return self.original.widths[old] - self.edit.widths[new]

    def find(self, run: str, start: int, most: int, stop: int | None = None) -> list[int]:
        found: list[int] = []
        while len(found) < most and (start := self.old.find(run, start, stop)) >= 0:
            found.append(start)
            start += 1
        return found


def _weight(text: str, count: int) -> float:
    """How unlikely it is that a new line would read like this one by chance."""
    if not count:
        return 0
    letters = sum(map(len, _WORD.findall(text[:80])))
    if letters < 2:
        return 1
    if text.startswith(("@", "#[")) and letters < 12:  # every test has one, and so will the next
        return TELLING
    return max(TELLING, min(6, 3 + letters / 3) / (1 + math.log2(count) / 2))
