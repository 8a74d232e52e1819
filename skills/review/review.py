"""A review from start to end: the map, the model's reading, and the account of both."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from skills.change.change import Change
from skills.change.chunks import Diff
from skills.change.source import Source
from skills.checks.map import map_change
from skills.checks.results import ChangeMap
from skills.context import Context
from skills.core.markdown import count
from skills.core.model import Model
from skills.core.workers import in_thread
from skills.git.objects import read_texts
from skills.review.brief import brief_for
from skills.review.budget import Sizes
from skills.review.coverage import Coverage, headline
from skills.review.facts import account, facts_by_path
from skills.review.findings import Finding, described, located, map_findings, merged
from skills.review.quotes import Spot
from skills.review.reading import Reader, Reading
from skills.review.replies import Claim
from skills.review.results import Review, Spent
from skills.review.sections import Section, cut_sections
from skills.review.suggestions import Placed, with_suggestions

_NO_USAGE: Spent = {"input_tokens": 0, "output_tokens": 0, "calls": 0, "cached_lines": 0}
_WITHOUT_MODEL = (
    "For a model to read the code, set PREMERGE_MODEL_URL and PREMERGE_MODEL. "
    "An agent can read it itself, with list_chunks and get_chunk."
)


@dataclass
class _Review:
    """What is known so far."""

    source: Source
    diff: Diff
    change_map: ChangeMap
    coverage: Coverage
    findings: list[Finding]
    notes: list[str]
    dropped: Counter[str] = field(default_factory=Counter)


async def review(
    ctx: Context,
    change: Change,
    focus: str | None,
    budget: int,
    *,
    again: bool = False,
    dismissed: Mapping[str, Sequence[str]] | None = None,
) -> Review:
    """With `again`, the latest such review as it was: its pages must agree, and cost nothing."""
    if ctx.model is None:
        work = await _mapped(ctx, change)
        work.coverage.skip_all(work.diff)
        work.notes.append(_WITHOUT_MODEL)
        return await in_thread(_result, work, None, _NO_USAGE)
    source = change.source
    brief = await brief_for(ctx, source, focus, Sizes.within(ctx.model.window, budget).brief)
    reader = Reader(ctx, ctx.model, source, brief, budget)
    name = repr((source.label, source.identity, source.base_tip, change.options, budget))
    if again and (kept := await in_thread(reader.cache.get, [name])):
        return cast(Review, kept[name])
    work = await _mapped(ctx, change)
    await _read(ctx, work, reader)
    result = await in_thread(_result, work, ctx.model, reader.usage)
    await in_thread(reader.cache.put, {name: result})
    return result


async def _mapped(ctx: Context, change: Change) -> _Review:
    ctx.progress(0, 0, "Mapping the change")
    change_map, diff = await asyncio.gather(map_change(change), change.diff())
    coverage = await in_thread(Coverage, diff, await change.unread())
    if findings := list(map_findings(change_map)):
        findings = await ctx.host.workers.run(located, findings, diff, size=diff.size)
    return _Review(
        change.source, diff, change_map, coverage, findings, [*change_map["not_checked"]]
    )


def _sections(diff: Diff, change_map: ChangeMap, size: int) -> list[Section]:
    return cut_sections(diff, facts_by_path(change_map), size)


async def _read(ctx: Context, work: _Review, reader: Reader) -> None:
    sections = await ctx.host.workers.run(
        _sections,
        work.diff,
        work.change_map,
        reader.sizes.section,
        size=work.diff.size,
        seconds=600,
    )
    readings = await reader.read(sections, work.coverage)
    placed = await in_thread(_placed, readings, work.dropped)
    paths = {one.finding.path for one in placed if one.claim.suggestion}
    files = await read_texts(work.source.repo, work.source.new, paths)
    to_parse = sum(len(files.get(one.finding.path, "")) for one in placed)
    findings = await ctx.host.workers.run(
        with_suggestions, placed, files, size=to_parse, seconds=600
    )
    work.dropped["suggestions"] = sum(
        bool(one.claim.suggestion) and finding.suggestion is None
        for one, finding in zip(placed, findings, strict=True)
    )
    work.findings += findings
    work.notes += reader.notes
    if unchecked := work.dropped["unchecked"]:
        work.notes.append(f"The second pass gave no verdict on {count(unchecked, 'finding')}.")


def _placed(readings: dict[Section, Reading], dropped: Counter[str]) -> list[Placed]:
    for reading in readings.values():
        dropped.update(reading.counts)
    return [
        Placed(_finding(section, claim, spot), claim, section.runs[spot.run])
        for section, reading in readings.items()
        for claim, spot in reading.placed
    ]


def _finding(section: Section, claim: Claim, spot: Spot) -> Finding:
    rows = spot.rows(section)
    return Finding(
        section.path,
        rows[0].number,
        rows[-1].number,
        claim.severity,
        claim.title,
        claim.body,
        quote="\n".join(row.text for row in rows),
        side="old" if rows[0].kind == "-" else "new",
    )


def _result(work: _Review, model: Model | None, usage: Spent) -> Review:
    findings, coverage = described(merged(work.findings)), work.coverage.report()
    work.dropped["duplicate"] += len(work.findings) - len(findings)
    kinds = ("unquoted", "duplicate", "weak", "suggestions")
    summary = headline(findings, coverage, has_model=model is not None)
    if unquoted := work.dropped["unquoted"]:
        summary += f" Dropped {count(unquoted, 'finding')} whose quote is not in the diff."
    return {
        "headline": summary,
        "compared": work.source.label,
        "account": account(work.diff, work.change_map),
        "rejected": [],
        "head": work.source.head,
        "model": model.name if model else None,
        "notes": work.notes,
        "findings": findings,
        "coverage": coverage,
        "dropped": {kind: work.dropped[kind] for kind in kinds},
        "usage": usage,
    }
