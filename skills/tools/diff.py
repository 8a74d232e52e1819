"""Skills for finding one's way through a diff of any size."""

from dataclasses import replace
from typing import Annotated, TypedDict

from annotated_types import Ge, MinLen

from skills.arguments import Page, RepoPath
from skills.change.chunks import HEADING_BYTES
from skills.change.formats import Format
from skills.change.grammar import content_id, open_change, remember
from skills.change.listing import Skipped, Summary, listing, skipped, summary
from skills.change.options import Options, Pin
from skills.change.search import Matches, file_page, files_matching, one_file, search
from skills.change.skipping import clean, matcher
from skills.change.source import Source
from skills.context import Context
from skills.core.markdown import count
from skills.core.paging import PAGE_BYTES, Json, page_json, page_text, to_bytes
from skills.core.workers import in_thread, unless_brief
from skills.errors import SkillError
from skills.registry import AnySkill, skill
from skills.review.rules import rules_commit, rules_for


class Loaded(Summary):
    chunks: int
    source: str


class Found(TypedDict):
    compared: str
    chunks: list[int]
    files: list[str]
    skipped: list[Skipped]


class Searched(Matches):
    compared: str
    not_searched: list[str]


def _heading(what: str, source: Source) -> str:
    label, room = to_bytes(" ".join(source.label.split())), HEADING_BYTES - 60
    shown = label if len(label) <= room else b"..." + label[-room:]
    return f"=== {what} {shown.decode(errors='ignore')} ===\n"


@skill()
async def load_diff(
    ctx: Context,
    source: str | None = None,
    max_chunk_lines: Annotated[int | None, Ge(1)] = None,
    skip_trivial: bool = True,
    skip_generated: bool = True,
    include_patterns: Annotated[str | None, "Globs, comma-separated"] = None,
    exclude_patterns: str | None = None,
    context_lines: Annotated[int | None, Ge(0)] = None,
    repo_path: RepoPath = None,
) -> Loaded:
    """Optional: filter a diff or resize its chunks. Use the source it returns from then on."""
    plain = pin.source if (pin := Pin.parse(source or "")) else source
    repo_path = repo_path or (pin.repo_path if pin else None)
    options = Options(
        max_chunk_lines,
        skip_trivial,
        skip_generated,
        include_patterns,
        exclude_patterns,
        context_lines,
    )
    change = replace(await open_change(ctx, plain, repo_path), options=options)
    found, diff = change.source, await change.diff()
    remember(ctx, change)
    pinned = Pin(found.name, await content_id(found), repo_path if found.repo else None, options)
    summed = summary(found.label, diff, await change.unread())
    return {**summed, "chunks": len(diff.chunks), "source": str(pinned)}


@skill(core=True, bounded=True)
async def list_chunks(
    ctx: Context, source: str | None = None, repo_path: RepoPath = None, page: Page = 1
) -> Json:
    """List a diff's chunks and files. source: a diff file, BASE...HEAD, a commit, worktree,
    staged, since:DATE, a pull request URL or OWNER/REPO#N; default: this branch's work."""
    change = await open_change(ctx, source, repo_path)
    listed, named = await listing(change, ctx.page_bytes, page), Json()
    if change.source.repo and (
        rules := await rules_for(change.source, (await change.diff()).by_path)
    ):
        named = {"rules": [rule.path for rule in rules], "rules_ref": rules_commit(change.source)}
    return page_json({**named, **listed}, page, ctx.page_bytes)


@skill(core=True, bounded=True)
async def get_chunk(
    ctx: Context,
    chunk_number: Annotated[int, Ge(1)],
    source: str | None = None,
    format: Format = "raw",
    include_context: bool = True,
    repo_path: RepoPath = None,
    page: Page = 1,
) -> str:
    """Read one chunk of a diff. annotated numbers the lines; compact also omits removed ones."""
    change = await open_change(ctx, source, repo_path)
    found, diff = change.source, await change.diff()
    total = len(diff.chunks)
    if not diff.files and not await change.unread():
        raise SkillError(f"There are no changes in {found.label}, so there are no chunks.")
    if chunk_number > total:
        raise SkillError(
            f"There is no chunk {chunk_number}: {found.label} has {count(total, 'chunk')}. "
            "list_chunks shows them, and any skipped files."
        )
    chunk = diff.chunks[chunk_number - 1]
    text = await unless_brief(diff.text, chunk.pieces, format, size=chunk.tokens * 4)
    if include_context:
        text = _heading(f"chunk {chunk_number} of {total} in", found) + text
    lifted = diff.options.max_chunk_lines and ctx.page_bytes >= PAGE_BYTES
    return page_text(text, page, len(to_bytes(text)) if lifted else ctx.page_bytes)


@skill()
async def find_chunks_for_files(
    ctx: Context, pattern: str, source: str | None = None, repo_path: RepoPath = None
) -> Found:
    """Find the chunks of a diff that hold the files matching a glob."""
    change = await open_change(ctx, source, repo_path)
    found, diff = change.source, await change.diff()
    files = await in_thread(files_matching, diff, pattern)
    matches = matcher(pattern)
    unread = [file for file in await change.unread() if matches(file.path)]
    return {
        "compared": found.label,
        "chunks": sorted({number for file in files for number, _ in diff.places.get(file, ())}),
        "files": list(
            dict.fromkeys([file.path for file in files] + [file.path for file in unread])
        ),
        "skipped": skipped(diff, files, unread),
    }


@skill(core=True, bounded=True)
async def get_file_diff(
    ctx: Context,
    file_path: str,
    source: str | None = None,
    repo_path: RepoPath = None,
    page: Page = 1,
) -> str:
    """Read one file's part of a diff, even a skipped file's."""
    change = await open_change(ctx, source, repo_path)
    found, diff = change.source, await change.diff()
    for file in await change.unread():
        if file.path == clean(file_path) and file.path not in diff.by_path:
            raise SkillError(f"{file.path} has changed, but is not shown: {file.reason}.")
    files = diff.by_path.get(file_path) or await in_thread(one_file, diff, file_path, found.label)
    size = sum(diff.lines.size(file.start, file.end) for file in files)
    heading = _heading("from", found)
    return await unless_brief(file_page, diff, files, heading, page, ctx.page_bytes, size=size)


@skill()
async def search_diff(
    ctx: Context,
    pattern: Annotated[str, MinLen(1)],
    source: str | None = None,
    repo_path: RepoPath = None,
) -> Searched:
    """Find a diff's added and deleted lines that hold a text or match a regular expression."""
    change = await open_change(ctx, source, repo_path)
    found = await search(ctx.host.workers, await change.diff(), pattern)
    unread = [file.path for file in await change.unread()]
    return {"compared": change.source.label, "not_searched": unread, **found}


SKILLS: list[AnySkill] = [
    load_diff,
    list_chunks,
    get_chunk,
    find_chunks_for_files,
    get_file_diff,
    search_diff,
]
