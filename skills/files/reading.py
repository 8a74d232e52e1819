"""Reading one file, in the work tree or at a ref."""

from skills.context import Context
from skills.core.secrets import mask, secret_file
from skills.core.workers import in_thread
from skills.errors import NotAllowed, SkillError
from skills.files.paths import ignored, inner_path, pathspecs, similar_files
from skills.git.objects import MAX_BLOB_BYTES, read_files
from skills.git.process import literal
from skills.git.repo import Repo, work_tree_around


def is_bare(ctx: Context, repo_path: str | None) -> bool:
    try:
        return ctx.workspace.local_repo(repo_path).work_tree is None
    except SkillError:  # a root need not be a repository
        return False


async def from_disk(ctx: Context, name: str, repo_path: str | None) -> bytes | list[str]:
    """A file's bytes or a folder's entries."""
    base = ctx.workspace.local_repo(repo_path).path if repo_path else None
    asked = ctx.workspace.owner_path(name, base)
    repo = work_tree_around(asked)
    if asked.is_dir() and repo and ctx.workspace.holds(repo):
        ctx.workspace.check_not_ignored(repo, name)
        folder = inner_path(ctx, repo, str(asked))
        return _entries(folder, await _files_on_disk(ctx, repo, folder))
    file = await ctx.workspace.file(name, repo_path)
    if not file.exists() and repo:
        raise _missing(inner_path(ctx, repo, str(file)), await _files_on_disk(ctx, repo, "."))
    if not file.is_file():
        raise SkillError(f"There is no file {name}.")
    _check_size(name, file.stat().st_size)
    return await in_thread(lambda: _masked(file.read_bytes(), name, file.as_posix()))


async def _files_on_disk(ctx: Context, repo: Repo, folder: str) -> list[str]:
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--")
    return (await repo.git(*listing, *await pathspecs(ctx, repo, folder))).fields


async def from_commit(ctx: Context, repo: Repo, name: str, commit: str) -> bytes | list[str]:
    path = inner_path(ctx, repo, name)
    if await ignored(repo, [path]):
        raise NotAllowed(f"{name} is ignored by git. Skills do not touch ignored files.")
    if blob := (await read_files(repo, commit, [path])).get(path):
        _check_size(name, blob.size)
        return await in_thread(_masked, blob.data or b"", path)
    listing = ("ls-tree", "-r", "-z", "--name-only", commit, "--")
    inside = (await repo.git(*listing, literal(path))).fields
    if inside == [path]:
        raise SkillError(f"{name} is a submodule. Pass its folder as repo_path.")
    if not inside:
        raise _missing(path, (await repo.git(*listing)).fields)
    return _entries(path, inside)


def _masked(data: bytes, *names: str) -> bytes:
    """The whole file, since the lines that are asked for may begin inside a key."""
    if b"\0" in data[:8000]:
        return data
    path = next(filter(secret_file, names), names[0])
    return mask(data.decode(errors="surrogateescape"), path).encode(errors="surrogateescape")


def _entries(folder: str, files: list[str]) -> list[str]:
    below = (file.removeprefix(f"{folder}/").partition("/") for file in files)
    return sorted({first + slash for first, slash, _ in below})


def _missing(path: str, files: list[str]) -> SkillError:
    if path in files:
        return SkillError(f"{path} is deleted or not checked out. Pass ref=HEAD to read it.")
    hint = similar_files(path, files) or " Read its folder to list the files."
    return SkillError(f"There is no file {path}.{hint}")


def _check_size(name: str, size: int) -> None:
    if size > MAX_BLOB_BYTES:
        raise SkillError(
            f"{name} has {size:,} bytes, over the limit of {MAX_BLOB_BYTES:,}. Use search_code."
        )


def numbered(title: str, data: bytes, start: int, end: int | None) -> str:
    """Lines are counted as git counts them, so the numbers agree with every diff."""
    if b"\0" in data[:8000]:
        raise SkillError(f"{title} is binary or UTF-16 ({len(data):,} bytes), not UTF-8 text.")
    if not data:
        return f"{title} is empty."
    lines = data.decode("utf-8-sig", "backslashreplace").removesuffix("\n").split("\n")
    if start > len(lines):
        raise SkillError(f"{title} ends at line {len(lines)}, before start_line {start}.")
    shown = [line.removesuffix("\r") for line in lines[start - 1 : end]]
    heading = f"{title}, lines {start}-{start + len(shown) - 1} of {len(lines)}:"
    return "\n".join([heading, *(f"{n}\t{line}" for n, line in enumerate(shown, start))])
