"""The first pass: a model reads each part, and what it claims is placed in the code."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from skills.context import Context
from skills.core.caches import digest
from skills.core.model import ModelError, PromptTooLong
from skills.core.paging import Json
from skills.core.workers import in_thread
from skills.review import prompts
from skills.review.brief import Brief
from skills.review.budget import Calls, OverBudget, Sizes, affordable, parts_of
from skills.review.cache import ReplyCache
from skills.review.coverage import BUDGET, FAILED, UNREADABLE, Coverage
from skills.review.quotes import Place, Spot, place_claims
from skills.review.replies import Claim, Unreadable, read_claims
from skills.review.sections import Section
from skills.review.tree import Tree

_UNREADABLE = "A reply was not the JSON that was asked for. Run it again, or try a stronger model."


class Claimed(NamedTuple):
    claim: Claim
    place: Place | None
    about: tuple[Section, ...]
    """The section that holds its quote or, if none does, all those that were read with it."""


@dataclass
class Reader:
    ctx: Context
    calls: Calls
    cache: ReplyCache
    brief: Brief
    sizes: Sizes
    coverage: Coverage
    tree: Tree | None
    claimed: list[Claimed] = field(default_factory=list)
    cached_lines: int = 0
    _self_standing: dict[Section, Json] = field(default_factory=dict)

    @property
    def _instructions(self) -> str:
        return prompts.FIND if self.tree else prompts.FIND_UNAIDED

    async def read(self, sections: Sequence[Section]) -> None:
        """`coverage` is told the fate of each section."""
        parts = await in_thread(self._plan, sections)
        await self.calls.each(parts, self._read, self.ctx.progress, "Reviewing")

    async def settled(self, sections: set[Section]) -> None:
        """Their claims were judged on their own evidence, so they outlast their neighbours."""
        entries = {self._key(one): e for one, e in self._self_standing.items() if one in sections}
        await in_thread(self.cache.put, entries)

    def _key(self, section: Section) -> str:
        told = (self._instructions, self.brief.fixed, self.brief.about([section.path]))
        return digest(*told, section.digest)

    def _plan(self, sections: Sequence[Section]) -> list[list[Section]]:
        chosen = affordable(sections, self.calls.budget, self.sizes, self.brief)
        keys = {section: self._key(section) for section in sections}
        known = self.cache.get(keys.values())
        true = self.brief.true | {section.digest for section in sections}
        wanted = []
        for section in sections:
            if (entry := known.get(keys[section])) and true.issuperset(entry["saw"]):
                self.claimed += (
                    Claimed(Claim(**claim), Place(section, Spot(*spot)), (section,))
                    for claim, spot in entry["claims"]
                )
                self.cached_lines += section.changed
                self.coverage.read([section])
            elif not section.changed:  # all its lines are too long
                self.coverage.read([section])
            elif section in chosen:
                wanted.append(section)
            else:
                self.coverage.skip([section], BUDGET)
        return parts_of(wanted, self.sizes, self.brief)

    async def _read(self, part: list[Section]) -> None:
        messages = await in_thread(prompts.finding_messages, self._instructions, self.brief, part)
        try:
            if self.calls.model.window < self.sizes.window:
                raise PromptTooLong("The model's window is smaller than it was thought to be.")
            claims, whole = await in_thread(read_claims, await self.calls.ask(messages)), True
        except OverBudget:
            return self.coverage.skip(part, BUDGET)
        except ModelError as error:
            return self.coverage.skip(part, FAILED, str(error), passing=error.passing)
        except Unreadable as error:
            claims, whole = error.salvaged, False
        places = await place_claims(self.ctx, claims, part, self.tree)
        claimed = [
            Claimed(claim, at, (at.section,) if at and at.section in part else tuple(part))
            for claim, at in zip(claims, places, strict=True)
        ]
        self.claimed += claimed
        if not whole:
            return self.coverage.skip(part, UNREADABLE, _UNREADABLE)
        self.coverage.read(part)
        if all(at and at.section in part for at in places):  # else no one section could keep it
            await in_thread(self._keep, part, claimed)
        return None

    def _keep(self, part: list[Section], claimed: list[Claimed]) -> None:
        """A claim may rest on anything in its part, so it is kept only while all of that stands."""
        entries: dict[str, Json] = {}
        for section in part:
            own = [
                (asdict(claim), list(at.spot))
                for claim, at, _ in claimed
                if at and at.section is section
            ]
            entry = {"claims": own, "saw": self.brief.told}
            if own:
                self._self_standing[section] = entry
                entry = entry | {"saw": [*self.brief.told, *(one.digest for one in part)]}
            entries[self._key(section)] = entry
        self.cache.put(entries)
