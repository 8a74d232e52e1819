"""The repository as the change leaves it: all that a review may look at beyond the diff."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from annotated_types import Ge, MinLen

from skills.change.source import Source
from skills.context import Context
from skills.core.caches import digest
from skills.core.secrets import mask, masks_in
from skills.core.workers import in_thread
from skills.errors import SkillError
from skills.files.paths import inner_path
from skills.files.reading import from_commit, numbered
from skills.files.searching import search_files
from skills.git.merging import commit_tree
from skills.git.objects import decode, with_scratch_objects

Seen = list[tuple[str, list[Any], str]]
"""Look-ups: each with its name, its arguments and a digest of its result."""

_LINES_AT_ONCE = 200
_LONGEST_ARGUMENT = 1000
_WHERE = "the reviewed code"


class Tree:
    """Its two tools take no repository and no ref, so a model cannot point them elsewhere."""

    def __init__(self, source: Source) -> None:
        assert source.repo
        self._repo, self._tree, self._head = source.repo, source.new, source.head
        self.seen: Seen = []
        self.masked = False

    async def read_file(
        self,
        ctx: Context,
        path: str,
        start_line: Annotated[int, Ge(1)] = 1,
        end_line: int | None = None,
    ) -> str:
        """Read lines of a file (200 unless told), or list a folder."""
        return await self._noted(ctx, "_read", [path, start_line, end_line])

    async def search_code(
        self,
        ctx: Context,
        pattern: Annotated[str, MinLen(1)],
        path: Annotated[str | None, "Folder or glob"] = None,
        regex: bool = False,
    ) -> str:
        """Find the lines that contain some text (grep)."""
        return await self._noted(ctx, "_search", [pattern, path, regex])

    async def gives(self, ctx: Context, seen: Seen) -> bool:
        """Whether these look-ups would turn out as they did."""
        for name, arguments, result in seen:
            await self._noted(ctx, name, arguments)
            if self.seen[-1][2] != result:
                return False
        return True

    async def text(self, ctx: Context, path: str) -> tuple[str, str] | None:
        """A file's true path and its text, if there is such a file."""
        if not _fits_a_command(path):
            return None
        try:
            data = await from_commit(ctx, self._repo, path, self._tree)
        except SkillError:
            return None
        path = inner_path(ctx, self._repo, path)
        return (path, mask(decode(data), path)) if isinstance(data, bytes) else None

    async def holding(self, lines: Iterable[str]) -> Sequence[str]:
        """The files that hold all these lines."""
        wanted = [word for line in lines if _fits_a_command(line) for word in ("-e", line)]
        if not wanted:
            return []
        command = ("grep", "-IFlz", "--all-match", "--no-recurse-submodules", *wanted, self._tree)
        found = await self._repo.git(*command, "--", ok=(0, 1))
        return [name.removeprefix(f"{self._tree}:") for name in found.fields]

    async def _noted(self, ctx: Context, name: str, arguments: list[Any]) -> str:
        try:
            result: str = await getattr(self, name)(ctx, *arguments)
        except SkillError as error:
            result = f"Error: {error}"
        result = mask(result)
        self.masked |= bool(masks_in(result))
        self.seen.append((name, arguments, digest(result)))
        return result

    async def _read(self, ctx: Context, path: str, start: int, end: int | None) -> str:
        content = await from_commit(ctx, self._repo, path, self._tree)
        if isinstance(content, list):
            return "\n".join([f"{path} is a folder:", *content])
        last = end if end and end >= start else start + _LINES_AT_ONCE - 1
        return await in_thread(numbered, path, mask(decode(content), path).encode(), start, last)

    async def _search(self, ctx: Context, pattern: str, path: str | None, regex: bool) -> str:
        query = ["-P" if regex else "-F", "-e", pattern.strip("\n").partition("\n")[0]]
        repo, commit = self._repo, self._tree
        if commit != self._head:  # uncommitted work is only a tree
            repo = with_scratch_objects(ctx.host, repo)
            commit = await commit_tree(repo, commit, [])
        return (await search_files(ctx, repo, query, path, commit, "")).replace(commit, _WHERE)


def _fits_a_command(text: str) -> bool:
    return "\0" not in text and 0 < len(text) <= _LONGEST_ARGUMENT
