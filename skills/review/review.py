"""A review from start to end: the check, the model's two passes, and the account of them all."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import cast

from skills.change.change import Change
from skills.change.chunks import Diff
from skills.change.config import BadConfig, config_of
from skills.change.source import Source
from skills.checks.map import map_and_check
from skills.checks.results import ChangeMap
from skills.context import Context
from skills.core.markdown import count
from skills.core.paging import WINDOW_BYTES_PER_TOKEN
from skills.core.secrets import masks_in
from skills.core.workers import in_thread
from skills.git.objects import read_texts
from skills.review.brief import Brief, Dismissed, brief_for
from skills.review.budget import Calls, Sizes, affordable
from skills.review.cache import ReplyCache
from skills.review.coverage import Coverage, headline
from skills.review.facts import account, facts_by_path
from skills.review.findings import Finding, check_findings, described, located, merged
from skills.review.reading import Reader
from skills.review.replies import CONFIRMED, REJECTED
from skills.review.results import Rejected, Review, Spent
from skills.review.sections import Section, cut_sections, wants_surroundings
from skills.review.suggestions import suggested
from skills.review.tree import Tree
from skills.review.verifying import Judged, Verifier

_WITHOUT_MODEL = "`premerge model` sets a model up. `premerge check` is a gate that needs none."
_FOR_AN_AGENT = "You can read the change yourself, with list_chunks and get_chunk."
_MOST_WIDENED = 1000
_LARGEST_WIDENED = 500_000
_MOST_PLANS = 3
_MOST_NAMED = 10


@dataclass
class _Review:
    """What is known so far."""

    change: Change
    diff: Diff
    change_map: ChangeMap
    coverage: Coverage
    findings: list[Finding]
    notes: list[str]
    rejected: list[Rejected] = field(default_factory=list)
    broken_suggestions: int = 0
    cached_lines: int = 0


async def review(
    ctx: Context,
    change: Change,
    focus: str | None,
    budget: int,
    *,
    again: bool = False,
    dismissed: Dismissed | None = None,
) -> Review:
    """With `again`, the latest such review as it was: its pages must agree, and cost nothing."""
    model, source = ctx.model, change.source
    if model is None:
        work = await _checked(ctx, change)
        work.coverage.skip_all(work.diff)
        work.notes.append(_WITHOUT_MODEL if ctx.session is None else _FOR_AN_AGENT)
        return await _result(ctx, work, None)
    # A reply was written in sight of other files, so it is for callers who may read those.
    scope = (ctx.workspace.is_owner, source.repo.name if source.repo else None, model.identity)
    cache = ReplyCache(ctx.host, scope)
    asked = (source.label, source.identity, source.base_tip, source.pull, change.options)
    name = repr((*asked, focus, budget, dismissed))
    if again and (kept := await in_thread(cache.get, [name])):
        return cast(Review, kept[name])
    work, _ = await asyncio.gather(_checked(ctx, change), model.ready())
    calls = Calls(model, budget)
    reader = await _first_pass(ctx, work, calls, cache, focus, dismissed or {})
    await _second_pass(ctx, work, reader, source)
    work.notes += filter(None, [cache.fault])
    result = await _result(ctx, work, calls)
    await in_thread(cache.put, {name: result})
    return result


async def _checked(ctx: Context, change: Change) -> _Review:
    ctx.progress(0, 0, "Checking the change")
    (change_map, check), diff = await asyncio.gather(map_and_check(change), change.diff())
    diff = await _less_excluded(change.source, diff)
    coverage = await in_thread(Coverage, diff, await change.unread())
    findings, notes = (
        list(check_findings(check)),
        [f"Not checked: {text}" for text in check["not_checked"]],
    )
    return _Review(change, diff, change_map, coverage, findings, notes)


async def _less_excluded(source: Source, diff: Diff) -> Diff:
    """By the repository's own settings. The check has said so if those cannot be used."""
    with suppress(BadConfig):
        config, diff = await config_of(source), copy(diff)
        paths = {file: (file.path, file.old_path or file.path) for file in diff.files}
        excluded = (file for file in diff.files if all(map(config.excludes, paths[file])))
        diff.skipped = diff.skipped | dict.fromkeys(excluded, "excluded")
    return diff


async def _first_pass(
    ctx: Context,
    work: _Review,
    calls: Calls,
    cache: ReplyCache,
    focus: str | None,
    dismissed: Dismissed,
) -> Reader:
    """Planned anew if the server turns out to have a smaller window than was thought."""
    source, diff = work.change.source, work.diff
    paths = list(dict.fromkeys(file.path for file in diff.files if file not in diff.skipped))
    for _ in range(_MOST_PLANS):
        sizes = Sizes.within(calls.model.window, calls.budget)
        brief = await brief_for(ctx, source, paths, focus, dismissed, sizes.brief)
        sections = await _sections(ctx, work, sizes, brief, calls.budget)
        work.coverage = await in_thread(Coverage, diff, await work.change.unread())
        tree = Tree(source) if source.repo else None
        reader = Reader(ctx, calls, cache, brief, sizes, work.coverage, tree)
        await reader.read(sections)
        if calls.model.window >= sizes.window:
            break
    work.notes += [*brief.notes, *await in_thread(_masked, sections, brief)]
    work.cached_lines = reader.cached_lines
    return reader


async def _sections(
    ctx: Context, work: _Review, sizes: Sizes, brief: Brief, budget: int
) -> list[Section]:
    """With their surroundings, unless those would leave changed lines beyond the budget."""
    source, diff = work.change.source, work.diff
    facts = await in_thread(facts_by_path, work.change_map)

    async def cut(texts: dict[str, str]) -> list[Section]:
        size = diff.size + sum(map(len, texts.values()))
        given = (diff, facts, texts, sizes.section)
        return await ctx.host.workers.run(cut_sections, *given, size=size, seconds=600)

    read = [file for file in diff.files if file not in diff.skipped]
    plain = sum(diff.whole(file).size for file in read)
    if diff.options.context_lines is None and not 0 < budget * WINDOW_BYTES_PER_TOKEN < plain:
        paths = [file.path for file in read if wants_surroundings(file)][:_MOST_WIDENED]
        sections = await cut(await read_texts(source.repo, source.new, paths, _LARGEST_WIDENED))
        if not paths or len(affordable(sections, budget, sizes, brief)) == len(sections):
            return sections
    return await cut({})


def _masked(sections: Sequence[Section], brief: Brief) -> list[str]:
    kinds = defaultdict[str, set[str]](set)
    for section in sections:
        for kind in (kind for run in section.runs for kind in masks_in(run.body)):
            kinds[section.path].add(kind)
    for kind in masks_in([brief.shared, *brief.about(brief.local)]):
        kinds["the rules or the description"].add(kind)
    named = [f"{where} ({', '.join(sorted(found))})" for where, found in kinds.items()]
    more = f" and {count(len(named) - _MOST_NAMED, 'more file')}" if named[_MOST_NAMED:] else ""
    return [f"Masked from the model: {', '.join(named[:_MOST_NAMED])}{more}."] if named else []


async def _second_pass(ctx: Context, work: _Review, reader: Reader, source: Source) -> None:
    verifier = Verifier(ctx, reader.calls, reader.cache, reader.brief, reader.sizes, source)
    await verifier.verify(reader.claimed)
    await reader.settled(
        {one for *_, about in reader.claimed for one in about} - verifier.unsettled
    )
    work.coverage.note(verifier.errors)
    if verifier.masked:
        work.notes.append("Secrets were masked in what the model looked up.")
    kept = []
    for one in verifier.judged:
        found = _finding(one)
        if one.verdict.outcome == REJECTED:
            said = Rejected(
                path=found.path,
                line=found.line,
                severity=found.severity,
                title=found.title,
                reason=found.evidence,
            )
            work.rejected.append(said)
        else:
            kept.append(one)
    work.rejected.sort(key=lambda said: (said["path"], said["line"] or 0, said["title"]))
    paths = [
        one.place.section.path for one in kept if one.place and one.claim.suggestion is not None
    ]
    files = await read_texts(source.repo, source.new, paths)
    to_parse = sum(len(files.get(path, "")) for path in paths)
    fixed = await ctx.host.workers.run(_suggested, kept, files, size=to_parse, seconds=600)
    work.findings += (found or _finding(one) for one, found in zip(kept, fixed, strict=True))
    work.broken_suggestions = fixed.count(None)


def _suggested(judged: list[Judged], files: dict[str, str]) -> list[Finding | None]:
    pairs = ((_finding(one), one) for one in judged)
    return [suggested(found, one.claim, one.place, files.get(found.path)) for found, one in pairs]


def _finding(judged: Judged) -> Finding:
    claim, place, verdict = judged
    rows = place.rows() if place else []
    return Finding(
        place.section.path if place else claim.path,
        rows[0].number if rows else None,
        rows[-1].number if rows else None,
        claim.severity,
        claim.title,
        claim.body,
        quote="\n".join(row.text for row in rows) if rows else claim.quote,
        side="old" if rows and rows[0].kind == "-" else "new",
        in_diff=bool(rows),
        verified=verdict.outcome == CONFIRMED,
        evidence=verdict.reason,
    )


async def _result(ctx: Context, work: _Review, calls: Calls | None) -> Review:
    found, diff, source = work.findings, work.diff, work.change.source
    if found:
        found = await ctx.host.workers.run(located, found, diff, size=diff.size)
    findings = await in_thread(lambda: described(merged(found)))
    coverage = await in_thread(work.coverage.report)
    return {
        "headline": headline(findings, coverage, has_model=calls is not None),
        "compared": source.label,
        "account": await in_thread(account, diff, work.change_map),
        "head": source.head,
        "model": calls.model.name if calls else None,
        "notes": work.notes,
        "findings": findings,
        "rejected": work.rejected,
        "coverage": coverage,
        "dropped": {
            "duplicate": len(found) - len(findings),
            "suggestions": work.broken_suggestions,
        },
        "usage": Spent(
            input_tokens=calls.usage.input_tokens if calls else 0,
            output_tokens=calls.usage.output_tokens if calls else 0,
            calls=calls.answered if calls else 0,
            cached_lines=work.cached_lines,
        ),
    }
