"""The unchanged lines that the first pass sees, beyond the three of a diff."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence

from skills.change.patch.hunks import Hunk, Line
from skills.code.definitions import Definition, definitions, enclosing
from skills.code.languages import language_of

_SHORT_FUNCTION = 100
_AROUND_CHANGE = 10
_AROUND_USE = 4
_MOST_USES = 20
_USES_SHARE, _USES_LEAST_BYTES = 0.6, 800
_LINE_OVERHEAD = 6
_WORD = re.compile(r"[A-Za-z_]\w{3,}")


class Surroundings:
    """One file as the change leaves it."""

    def __init__(self, path: str, text: str) -> None:
        self._lines = text.removesuffix("\n").split("\n")
        self._language = language_of(path)
        self._defined = definitions(text, self._language) if self._language else []

    def heading(self, first: int, changed: int) -> str:
        """The definition around the `changed` line, if its name is above line `first`."""
        around = enclosing(self._defined, changed)
        if around is None or around.line >= first:
            return ""
        return (f"{around.parent}: " if around.parent else "") + around.signature

    def widened(self, hunks: Sequence[Hunk], room: int) -> list[Hunk]:
        """With each change's function or ten lines, and related lines while all fits in `room`."""
        had = {line.new for hunk in hunks for line in hunk.lines if line.new}
        shown, touched = set(had), set[str]()
        for number in _changes(hunks):
            around = enclosing(self._defined, number)
            function = around if around and not around.is_container else None
            shown.update(self._around(number, function))
            touched.update([function.name] if function else [])
        if self._language:
            diff = [line for hunk in hunks for line in hunk.lines]
            changed = "\n".join(line.text for line in diff if line.kind != " ")
            size = sum(len(line.text) + _LINE_OVERHEAD for line in diff)
            room -= size + self._size(shown - had)
            room = min(room, max(int(size * _USES_SHARE), _USES_LEAST_BYTES))
            for number in self._uses(changed, touched, shown) if room > 0 else ():
                more = set(self._near(number, _AROUND_USE)) - shown
                if (room := room - self._size(more)) < 0:
                    break
                shown |= more
        return _joined(self._with(hunks, deque(sorted(shown - had))))

    def _around(self, number: int, function: Definition | None) -> Sequence[int]:
        near = self._near(number, _AROUND_CHANGE)
        if function is None or function.kind not in ("function", "method", "constructor"):
            return near
        whole = range(function.start, min(function.end, len(self._lines)) + 1)
        return whole if len(whole) <= _SHORT_FUNCTION else [one for one in near if one in whole]

    def _near(self, number: int, reach: int) -> range:
        return range(max(number - reach, 1), min(number + reach, len(self._lines)) + 1)

    def _size(self, numbers: set[int]) -> int:
        return sum(len(self._lines[number - 1]) + _LINE_OVERHEAD for number in numbers)

    def _uses(self, changed: str, touched: set[str], shown: set[int]) -> list[int]:
        """Other lines with the changed functions' names or the changed lines', the rarest first."""
        names = {word for word in _WORD.findall(changed) if "_" in word or not word[1:].islower()}
        names |= touched
        places = defaultdict[str, list[int]](list)
        for number, line in enumerate(self._lines, 1):
            for name in names.intersection(_WORD.findall(line)):
                places[name].append(number)
        weight = Counter[int]()
        for name, numbers in places.items():
            others = [number for number in numbers if number not in shown]
            for number in others if len(others) <= _MOST_USES else ():
                seen = (len(numbers) - len(others)) ** 0.5
                weight[number] += int(1000 * (1 + (name in touched)) * seen / len(others))
        return sorted(weight, key=lambda number: (-weight[number], number))

    def _with(self, hunks: Sequence[Hunk], extra: deque[int]) -> Iterator[Hunk]:
        """In order, each extra line as a hunk of its own."""
        shift = 0
        for hunk in [*hunks, None]:
            while extra and (hunk is None or extra[0] < hunk.new_start):
                new = extra.popleft()
                line = Line(" ", self._lines[new - 1], new + shift, new)
                yield Hunk(new + shift, new, "", [line])
            if hunk:
                yield hunk
                shift += sum((line.kind == "-") - (line.kind == "+") for line in hunk.lines)


def _changes(hunks: Sequence[Hunk]) -> Iterator[int]:
    """The first and last line of each run of changes. For a removal, the lines beside it."""
    for hunk in hunks:
        at, inside = hunk.new_start - 1, False
        for line in hunk.lines:
            if inside != (line.kind != " "):
                yield at if inside else at + 1
            at, inside = line.new or at, line.kind != " "
        yield from [at] if inside else []


def _joined(hunks: Iterator[Hunk]) -> list[Hunk]:
    joined, follows = list[Hunk](), -1
    for hunk in hunks:
        if hunk.new_start == follows:
            joined[-1].lines.extend(hunk.lines)
        else:
            joined.append(hunk._replace(lines=list(hunk.lines)))
        follows = hunk.new_start + sum(line.kind != "-" for line in hunk.lines)
    return joined
