"""A change for a person to read, in Markdown: every file's name, or the diff of some."""

from collections.abc import Sequence

from skills.change.change import Change
from skills.change.files import ChangedFile
from skills.change.skipping import clean, matcher
from skills.core.markdown import code, count, fence, paragraphs, plain, table
from skills.core.workers import in_thread
from skills.errors import SkillError, did_you_mean
from skills.git.process import literal

FILES_A_PAGE = 300
DIFF_BYTES = 60_000


async def files_under(change: Change, path: str) -> list[ChangedFile]:
    """By a file's old or new path, a folder, a glob, or a name alone."""
    files, name = await change.files(), clean(path).rstrip("/")
    under = [
        file
        for file in files
        if any(f"{side}/".startswith(f"{name}/") for side in (file.path, file.old_path))
    ]
    matches = matcher(path)
    return under or [file for file in files if matches(file.path)]


async def not_changed(change: Change, path: str) -> SkillError | None:
    """If the path is in the repository, or is close to one that changed."""
    source = change.source
    listing = ("ls-tree", "--name-only", source.new, "--", literal(clean(path)))
    if source.repo and (await source.repo.git(*listing, ok=None)).text:
        return SkillError(f"{path} has no changes in {source.label}.")
    near = did_you_mean(path, [file.path for file in (await change.files())[:2_000]])
    return SkillError(f"No file in {source.label} matches {path!r}.{near}") if near else None


async def overview(change: Change, page: int, command: str) -> str:
    """Each file's name and, if it fits a page, the diff. `command` asked for it."""
    files, diff = await change.files(), await change.diff()
    if not files:
        return f"No changes in {plain(change.source.label)}."
    pages = -(-len(files) // FILES_A_PAGE)
    _check_page(page, pages)
    listed = files[(page - 1) * FILES_A_PAGE :][:FILES_A_PAGE]
    rows = [
        (" → ".join(map(code, dict.fromkeys([file.old_path, file.path]))), _counts(file))
        for file in listed
    ]
    parts = [_heading(change, files), await _uncommitted(change), table(("File", "Lines"), rows)]
    read = [diff.whole(part) for part in diff.files if part not in diff.skipped]
    how = code(f"{command} PATH")
    if pages > 1 or sum(piece.size for piece in read) > DIFF_BYTES or not read:
        parts += [_more(command, page, pages), f"{how} shows a file's or a folder's diff."]
    else:
        parts.append(fence(diff.text(read), "diff"))
        if skipped := [f"{code(part.path)} ({why})" for part, why in diff.skipped.items()]:
            parts.append(f"Not shown: {', '.join(skipped)}. {how} shows one.")
    return paragraphs(*parts)


async def diff_of(change: Change, files: Sequence[ChangedFile], page: int, command: str) -> str:
    """Their whole diff, page by page."""
    diff = await change.diff()
    chunks = await in_thread(diff.cut, DIFF_BYTES, [part for file in files for part in file.parts])
    _check_page(page, len(chunks) or 1)
    return paragraphs(
        _heading(change, files),
        *(f"Not shown: {code(file.path)} ({plain(file.unread)})." for file in files if file.unread),
        fence(diff.text(chunks[page - 1].pieces), "diff") if chunks else "",
        _more(command, page, len(chunks)),
    )


def _heading(change: Change, files: Sequence[ChangedFile]) -> str:
    added, deleted = sum(file.added for file in files), sum(file.deleted for file in files)
    size = count(len({file.path for file in files}), "file")
    return f"**{plain(change.source.label)}**: {size}, +{added:,} −{deleted:,}."


async def _uncommitted(change: Change) -> str:
    source = change.source
    if source.name or not source.repo or source.head in (None, source.new):
        return ""
    names = ("diff-tree", "-r", "-z", "--name-only", "-M", str(source.head), source.new)
    if not (paths := (await source.repo.git(*names)).fields):
        return ""
    files = count(len(paths), "file")
    return f"This includes uncommitted changes in {files}, which `/compare` does not count."


def _counts(file: ChangedFile) -> str:
    if file.unread and not file.parts:
        return f"{file.status}, not read: {plain(file.unread)}"
    lines = "binary" if file.binary else f"+{file.added:,}\u00a0−{file.deleted:,}"
    return lines if file.status == "modified" else f"{lines} {file.status}"


def _check_page(page: int, pages: int) -> None:
    if not 1 <= page <= pages:
        raise SkillError(f"There is no page {page}: this has {count(pages, 'page')}.")


def _more(command: str, page: int, pages: int) -> str:
    following = f" Next: {code(f'{command} page {page + 1}')}" if page < pages else ""
    return f"Page {page} of {pages}.{following}" if pages > 1 else ""
