"""The second pass: the model looks things up, and confirms or rejects each claim."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

from skills.change.source import Source
from skills.context import Context, Errand
from skills.core.caches import digest
from skills.core.model import ModelError, NoToolCalls
from skills.core.workers import in_thread
from skills.review import prompts
from skills.review.brief import Brief
from skills.review.budget import Calls, OverBudget, Sizes
from skills.review.cache import ReplyCache
from skills.review.findings import SEVERITIES
from skills.review.quotes import Place, place_claims
from skills.review.reading import Claimed
from skills.review.replies import UNSURE, Claim, Verdict, read_verdicts
from skills.review.sections import Section
from skills.review.tree import Tree

_ROUNDS = 6
_PAGE_BYTES = 10_000
_BYTES_FOR_EACH_CLAIM = 6_000
_ROWS_AROUND = 10


class Judged(NamedTuple):
    claim: Claim
    place: Place | None
    verdict: Verdict


@dataclass
class Verifier:
    ctx: Context
    calls: Calls
    cache: ReplyCache
    brief: Brief
    sizes: Sizes
    source: Source
    judged: list[Judged] = field(default_factory=list)
    unsettled: set[Section] = field(default_factory=set)
    errors: list[str] = field(default_factory=list)
    masked: bool = False
    _unable: str | None = None

    async def verify(self, claimed: Sequence[Claimed]) -> None:
        """The worst first, since the budget may run out. No claim is lost, whatever fails."""
        groups = defaultdict[tuple[Section, ...], list[Claimed]](list)
        for one in sorted(claimed, key=lambda one: SEVERITIES.index(one.claim.severity)):
            groups[one.about].append(one)
        most = max(self.sizes.prompt // _BYTES_FOR_EACH_CLAIM, 1)
        cases = [
            some[at : at + most] for some in groups.values() for at in range(0, len(some), most)
        ]
        await self.calls.each(cases, self._judge, self.ctx.progress, "Verifying")

    async def _judge(self, case: list[Claimed]) -> None:
        verdicts, why_not = dict[int, Verdict](), "The model gave no verdict that could be read."
        try:
            if self.source.repo is None or self.ctx.look_up is None:
                why_not = "There is no repository to look things up in."
            else:
                verdicts = await self._verdicts(case)
        except OverBudget:
            why_not = "The token budget ran out."
        except NoToolCalls:
            why_not = self._unable = "The model takes no tool calls."
        except ModelError as error:
            why_not = "A model call failed."
            self.errors.append(str(error))
        for number, one in enumerate(case, 1):
            verdict = verdicts.get(number) or Verdict(UNSURE, why_not, {})
            self.judged.append(await self._corrected(one, verdict))
            self.unsettled.update(one.about if verdict.outcome == UNSURE else ())

    async def _verdicts(self, case: list[Claimed]) -> dict[int, Verdict]:
        assert self.ctx.look_up
        about, ctx = case[0].about, replace(self.ctx, page_bytes=_PAGE_BYTES)
        key = digest(
            prompts.VERIFY,
            self.brief.fixed,
            self.brief.about(section.path for section in about),
            [section.digest for section in about],
            [(asdict(one.claim), one.place and one.place.section.digest) for one in case],
        )
        entry, tree = (await in_thread(self.cache.get, [key])).get(key), Tree(self.source)
        if entry and self.brief.true >= {*entry["saw"]} and await tree.gives(ctx, entry["seen"]):
            self.masked |= tree.masked
            return {number: Verdict(*rest) for number, *rest in entry["verdicts"]}
        if self._unable:
            raise NoToolCalls(self._unable)
        tree = Tree(self.source)
        question, tools = self._question(case), (tree.read_file, tree.search_code)
        errand = Errand(prompts.VERIFY, question, tools, _ROUNDS, self.calls.meter)
        verdicts = read_verdicts(await self.ctx.look_up(ctx, errand), len(case))
        self.masked |= tree.masked
        if len(verdicts) == len(case):
            given = [[number, *verdict] for number, verdict in verdicts.items()]
            entry = {"verdicts": given, "seen": tree.seen, "saw": self.brief.told}
            await in_thread(self.cache.put, {key: entry})
        return verdicts

    def _question(self, case: list[Claimed]) -> str:
        """With the changed code whole if that leaves room for look-ups, else a little of it."""
        about = case[0].about
        whole = sum(section.size for section in about) <= self.sizes.prompt // 3
        blocks = list(map(prompts.shown, about)) if whole else []
        for number, (claim, place, _) in enumerate(case, 1):
            where, code = f"{claim.path}, but its quote was not found", claim.quote
            if place:
                where = f"{place.section.path}:{place.rows()[0].number}"
                reach = 0 if whole and place.section in about else _ROWS_AROUND
                code = prompts.numbered(place.around(reach))
            said = f"Finding {number} ({claim.severity}) in {where}: {claim.title}\n{claim.body}"
            fix = [] if claim.suggestion is None else ["Its suggestion:", claim.suggestion]
            blocks.append("\n".join([said, code, *fix]))
        return prompts.briefed(self.brief, about, blocks)

    async def _corrected(self, one: Claimed, verdict: Verdict) -> Judged:
        """A new quote counts only if it is found, and a suggestion only with its own quote."""
        changes = verdict.corrections
        words = {name: changes[name] for name in ("severity", "title", "body") if name in changes}
        claim = replace(one.claim, **words)
        if changes.get("quote", claim.quote) == claim.quote and one.place:
            fix = changes.get("suggestion", claim.suggestion)
            return Judged(replace(claim, suggestion=fix), one.place, verdict)
        if "quote" in changes:
            moved = replace(replace(claim, suggestion=None), **changes)
            (place,) = await place_claims(self.ctx, [moved], one.about, Tree(self.source))
            if place:
                return Judged(moved, place, verdict)
        return Judged(claim, one.place, verdict)
