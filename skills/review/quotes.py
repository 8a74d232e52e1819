"""Finding the code that a claim quotes. The model's own line number only breaks ties."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from rapidfuzz import fuzz

from skills.context import Context
from skills.core.workers import in_thread
from skills.review.replies import Claim
from skills.review.sections import Row, Section, unchanged
from skills.review.tree import Tree

_GUTTER = re.compile(r"(?m)^[ \t]*(?:\d+[ :|]?[ ]?[-+]?|[-+])")
_ELISION = re.compile(r"(?m)^\W*(?:\.\.\.|…)\W*$|\.\.\.|…")
_SHORTEST_FRAGMENT = 4
_NEAR, _SHORTEST_NEAR, _LONGEST_NEAR = 85, 12, 600
_MOST_LINES_SOUGHT = 5
_SIDES = ("+ ", "- ", "+- ")  # the new file, the old file, and the diff as it was shown


class Spot(NamedTuple):
    """Rows of a section. It holds no line number, so it stays true when the lines shift."""

    run: int
    first: int
    last: int


class Place(NamedTuple):
    section: Section
    spot: Spot

    def around(self, reach: int) -> list[Row]:
        run, first, last = self.spot
        return self.section.runs[run].rows()[max(first - reach, 0) : last + 1 + reach]

    def rows(self) -> list[Row]:
        """Those of the new side or, where the quote is about a removal, the removed ones."""
        rows = self.around(0)
        kinds = [row.kind for row in rows]
        if "-" in kinds and "+" not in kinds:
            run_together = groupby(rows[kinds.index("-") :], lambda row: row.kind)
            return list(next(run_together)[1])
        return [row for row in rows if row.kind != "-"]


class _View:
    """One side of a run with its white space removed, which models seldom copy faithfully."""

    def __init__(self, section: Section, run: int, rows: list[Row], kinds: str) -> None:
        self.section, self.run, self.rows = section, run, rows
        self.indexes = [index for index, row in enumerate(rows) if row.kind in kinds]
        texts = [squeezed(rows[index].text) for index in self.indexes]
        self.text = "".join(texts)
        self.starts = list(accumulate(map(len, texts), initial=0))

    def matches(self, pieces: list[str]) -> Iterator[tuple[Spot, bool]]:
        """Where the pieces stand in order, and whether they span whole lines there."""
        start = -1
        while (start := self.text.find(pieces[0], start + 1)) >= 0:
            end = start
            for piece in pieces:
                if (found := self.text.find(piece, end)) < 0:
                    return
                end = found + len(piece)
            spot, whole = self._spot(start, end)
            if whole or sum(map(len, pieces)) >= _SHORTEST_FRAGMENT:
                yield spot, whole

    def nearest(self, quote: str) -> tuple[float, Spot] | None:
        """The stretch that is most like the quote, if any is much like it."""
        if len(self.text) < len(quote) * _NEAR // 100:
            return None
        found = fuzz.partial_ratio_alignment(quote, self.text, score_cutoff=_NEAR)
        if found is None:
            return None
        spot, _ = self._spot(found.dest_start, found.dest_end)
        rows = [row for row in self.indexes if spot.first <= row <= spot.last]
        # The stretch is as long as the quote, so it may reach a little into the lines around.
        spans = {(a, b) for a in rows[:2] for b in rows[-2:] if a <= b}

        def likeness(span: tuple[int, int]) -> float:
            lines = (self.rows[row].text for row in rows if span[0] <= row <= span[1])
            return fuzz.ratio(quote, squeezed("".join(lines)))

        return found.score, Spot(self.run, *max(sorted(spans), key=likeness))

    def _spot(self, start: int, end: int) -> tuple[Spot, bool]:
        first, last = (bisect_right(self.starts, at) - 1 for at in (start, end - 1))
        whole = self.starts[first] == start and self.starts[last + 1] == end
        return Spot(self.run, self.indexes[first], self.indexes[last]), whole


class _Locator:
    def __init__(self, sections: Sequence[Section]) -> None:
        self._views = [
            _View(section, index, rows, kinds)
            for section in sections
            for index, rows in enumerate(run.rows() for run in section.runs)
            for kinds in _SIDES[: None if section.changed else 1]
        ]

    def exact(self, claim: Claim) -> Place | None:
        """The best match: in the file named, of whole lines, changed, and near the line named."""
        for pieces in _readings(claim.quote):
            found = [(view, *match) for view in self._views for match in view.matches(pieces)]
            if found:
                view, spot, _ = min(found, key=lambda match: _distance(claim, *match))
                return Place(view.section, spot)
        return None

    def near(self, claim: Claim) -> Place | None:
        quote = squeezed(without_gutter(claim.quote.strip("`")))
        if not _SHORTEST_NEAR <= len(quote) <= _LONGEST_NEAR:
            return None
        found = [(view, *match) for view in self._views if (match := view.nearest(quote))]
        if not found:
            return None
        view, _, spot = min(found, key=lambda m: (-m[1], _distance(claim, m[0], m[2], whole=True)))
        return Place(view.section, spot)


async def place_claims(
    ctx: Context, claims: Sequence[Claim], part: Sequence[Section], tree: Tree | None
) -> list[Place | None]:
    """Each in what was shown or in the file that it names, else in the one file that has it."""
    shown = await in_thread(_Locator, part if claims else [])

    async def whole_file(path: str) -> _Locator:
        found = await tree.text(ctx, path) if tree else None
        return await in_thread(lambda: _Locator([unchanged(*found)] if found else []))

    async def place(claim: Claim) -> Place | None:
        found = await in_thread(shown.exact, claim)
        if found and found.section.path == claim.path:
            return found
        named = await whole_file(claim.path)
        for look in (named.exact, lambda _: found, shown.near, named.near):
            if there := await in_thread(look, claim):
                return there
        lines = filter(None, map(str.strip, claim.quote.split("\n")[:_MOST_LINES_SOUGHT]))
        paths = await tree.holding(lines) if tree and len(claim.quote) >= _SHORTEST_NEAR else []
        return (await whole_file(paths[0])).exact(claim) if len(paths) == 1 else None

    return [await place(claim) for claim in claims]


def squeezed(text: str) -> str:
    return "".join(text.split())


def without_gutter(text: str) -> str:
    """Lines copied from the prompt, without their numbers and signs."""
    return _GUTTER.sub("", text)


def _readings(quote: str) -> Iterator[list[str]]:
    """The quote as it is, then without what models add to one."""
    bare = without_gutter(quote.strip("`"))
    for pieces in ([quote], [quote.strip("`")], [bare], _ELISION.split(bare)):
        if kept := [text for piece in pieces if (text := squeezed(piece))]:
            yield kept


def _distance(claim: Claim, view: _View, spot: Spot, whole: bool) -> tuple[int, ...]:
    rows, path = view.rows[spot.first : spot.last + 1], view.section.path
    named = claim.path.replace("\\", "/")
    unchanged = all(row.kind == " " for row in rows)
    away = min(abs(row.number - claim.line) for row in rows) if claim.line else 1
    return (
        path != named,
        not (f"/{path}".endswith(f"/{named}") or named.endswith(f"/{path}")),
        unchanged,
        away > 0,
        not whole,
        rows[0].kind == "-",
        away,
    )
