"""The model's share of a review: each part is read, and a second pass weeds its claims."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self

from skills.change.source import Source
from skills.context import Context
from skills.core.model import Message, Model, ModelError
from skills.core.paging import Json, clip, to_bytes
from skills.core.workers import in_thread
from skills.review import prompts
from skills.review.brief import Brief
from skills.review.budget import Calls, OverBudget, Sizes, affordable, batches, parts_of
from skills.review.cache import ReplyCache
from skills.review.coverage import BUDGET, FAILED, UNREADABLE, Coverage
from skills.review.prompts import headings_for
from skills.review.quotes import Locator, Spot
from skills.review.replies import Claim, Unreadable, read_claims, read_weak
from skills.review.results import Spent
from skills.review.sections import Section

_ROWS_AROUND = 4
_ENTRY_OVERHEAD = len("\n\nFinding 000: ")

_UNREADABLE = "A reply was not the JSON that was asked for. Run it again, or try a stronger model."

Part = list[Section]


@dataclass
class Reading:
    """What came of one section. This is what the cache keeps."""

    placed: list[tuple[Claim, Spot]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    """Claims that were `unquoted`, `duplicate` or `weak`, or that stayed `unchecked`."""

    def to_json(self) -> Json:
        placed = [[asdict(claim), list(spot)] for claim, spot in self.placed]
        return {"placed": placed, "counts": dict(self.counts)}

    @classmethod
    def from_json(cls, data: Json) -> Self:
        placed = [(Claim(**claim), Spot(*spot)) for claim, spot in data["placed"]]
        return cls(placed, Counter(data["counts"]))


class _Candidate(NamedTuple):
    section: Section
    claim: Claim
    spot: Spot
    entry: str
    """How the second pass sees it."""


async def read_part(
    calls: Calls, part: Sequence[Section], messages: list[Message], prompt_bytes: int
) -> dict[Section, Reading]:
    """Raises `ModelError`, `OverBudget` or `Unreadable` if the part was not reviewed."""
    readings = {section: Reading() for section in part}
    room = prompt_bytes - len(prompts.WEED)
    candidates = await in_thread(_candidates, await calls.ask(messages), readings, room)
    for batch in batches(candidates, lambda one: len(to_bytes(one.entry)) + _ENTRY_OVERHEAD, room):
        weak = await _weak_among(calls, batch)
        for number, (section, claim, spot, _) in enumerate(batch, 1):
            reading = readings[section]
            if weak and number in weak:
                reading.counts["weak"] += 1
            else:
                reading.placed.append((claim, spot))
                reading.counts["unchecked"] += weak is None
    return readings


def _candidates(reply: str, readings: dict[Section, Reading], room: int) -> list[_Candidate]:
    """The claims whose quotes are in the part. The others are counted in `readings`."""
    claims, part = read_claims(reply), list(readings)
    locator = Locator(part if claims else [])
    kept: dict[tuple[Section, Spot, str, str], _Candidate] = {}
    for claim in claims:
        if (found := locator.locate(claim)) is None:
            named = next((section for section in part if section.path == claim.path), part[0])
            readings[named].counts["unquoted"] += 1
            continue
        section, spot = found
        identity = (section, spot, claim.title, claim.severity)
        if identity in kept or not claim.title:
            readings[section].counts["duplicate" if claim.title else "weak"] += 1
        else:
            entry = clip(_entry(section, claim, spot), room - _ENTRY_OVERHEAD)
            kept[identity] = _Candidate(section, claim, spot, entry)
    return list(kept.values())


def _entry(section: Section, claim: Claim, spot: Spot) -> str:
    rows = section.runs[spot.run].rows()
    around = rows[max(spot.first - _ROWS_AROUND, 0) : spot.last + 1 + _ROWS_AROUND]
    where = f"{section.path}, line {rows[spot.first].number}"
    return f"{claim.title}\n{claim.body}\n{where}:\n{prompts.numbered(around)}"


async def _weak_among(calls: Calls, batch: list[_Candidate]) -> set[int] | None:
    """None if the second pass gave no verdict, which must not cost a finding."""
    try:
        return read_weak(await calls.ask(prompts.weeding_messages([one.entry for one in batch])))
    except (ModelError, OverBudget, Unreadable):
        return None


class Reader:
    def __init__(
        self, ctx: Context, model: Model, source: Source, brief: Brief, budget: int
    ) -> None:
        self._ctx, self._source, self._brief, self._budget = ctx, source, brief, budget
        self._calls = Calls(model, budget)
        self._readings: dict[Section, Reading] = {}
        self._cached_lines = self._parts_done = 0
        self.sizes = Sizes.within(model.window, budget)
        # A reply was written in sight of other files, so it is for callers who may read those.
        scope = (ctx.workspace.is_owner, source.repo.name if source.repo else None)
        asked = (model.name, prompts.FIND, prompts.WEED, brief.text)
        self.cache = ReplyCache(ctx.host, (*scope, *asked))

    @property
    def usage(self) -> Spent:
        tokens = self._calls.usage
        return Spent(
            input_tokens=tokens.input_tokens,
            output_tokens=tokens.output_tokens,
            calls=self._calls.answered,
            cached_lines=self._cached_lines,
        )

    @property
    def notes(self) -> list[str]:
        return [*self._brief.notes, *filter(None, [self.cache.fault])]

    async def read(self, sections: Sequence[Section], coverage: Coverage) -> dict[Section, Reading]:
        """Those that were read, in their order. `coverage` is told the fate of each."""
        parts = await in_thread(self._plan, sections, coverage)
        if parts:
            self._report(len(parts))
            headings = await headings_for(self._ctx, self._source, parts)
            waiting = iter(parts)
            async with asyncio.TaskGroup() as group:
                for _ in range(self._calls.at_once):
                    group.create_task(self._work(waiting, len(parts), headings, coverage))
        coverage.read(self._readings)
        return {one: self._readings[one] for one in sections if one in self._readings}

    def _plan(self, sections: Sequence[Section], coverage: Coverage) -> list[Part]:
        repeated = len(prompts.FIND) + len(to_bytes(self._brief.text))
        room = self.sizes.prompt - repeated
        chosen = affordable(sections, self._budget, room, repeated)
        known = self.cache.get(section.digest for section in sections)
        wanted = []
        for section in sections:
            if section.digest in known:
                self._readings[section] = Reading.from_json(known[section.digest])
                self._cached_lines += section.changed
            elif not section.changed:  # all its lines are too long
                self._readings[section] = Reading()
            elif section in chosen:
                wanted.append(section)
            else:
                coverage.skip([section], BUDGET)
        return parts_of(wanted, room)

    async def _work(
        self, waiting: Iterator[Part], total: int, headings: prompts.Headings, coverage: Coverage
    ) -> None:
        for part in waiting:
            messages = await in_thread(prompts.finding_messages, self._brief.text, part, headings)
            try:
                readings = await read_part(self._calls, part, messages, self.sizes.prompt)
            except OverBudget:
                coverage.skip(part, BUDGET)
            except Unreadable:
                coverage.skip(part, UNREADABLE, _UNREADABLE)
            except ModelError as error:
                coverage.skip(part, FAILED, str(error))
            else:
                self._readings |= readings
                entries = {one.digest: reading.to_json() for one, reading in readings.items()}
                await in_thread(self.cache.put, entries)
            self._parts_done += 1
            self._report(total)

    def _report(self, total: int) -> None:
        self._ctx.progress(self._parts_done, total, "Reviewing")
