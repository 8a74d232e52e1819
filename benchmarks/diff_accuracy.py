"""Per-file counts beside `git diff --numstat`: `python -m benchmarks.diff_accuracy REPO...`."""

import asyncio
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from app.runtime import Runtime
from app.settings import load_settings
from skills.context import Context
from skills.core.paging import PAGE_BYTES
from skills.tools.diff import get_chunk, list_chunks, load_diff
from tests.change.support import UNFILTERED, counts, everything, numstat
from tests.support.repos import GitRepo

COMMITS = 40
"""From each repository, drawn with a fixed seed."""


async def _agrees(ctx: Context, source: str, repo: GitRepo, truth: object) -> bool:
    """The counts are git's, and every chunk fits in one result in every format."""
    loaded = await load_diff(ctx, source, repo_path=str(repo.path), **UNFILTERED)
    texts = [
        await get_chunk(ctx, number + 1, loaded["source"], style)
        for number in range(loaded["chunks"])
        for style in ("raw", "annotated", "compact")
    ]
    listed = await everything(
        lambda _, **given: list_chunks(ctx, **given), "list_chunks", source=loaded["source"]
    )
    fit = all(text.endswith("\n") and len(text.encode()) <= PAGE_BYTES for text in texts)
    return fit and counts(listed) == truth


async def _measure(paths: list[Path], scratch: Path) -> Counter[str]:
    tally: Counter[str] = Counter()
    async with Runtime(load_settings(), roots=paths) as runtime:
        for repo in map(GitRepo, paths):
            history = repo.git("rev-list", "--min-parents=1", "HEAD").split()
            for commit in random.Random(0).sample(history, min(COMMITS, len(history))):
                truth, saved = numstat(repo, f"{commit}^", commit), scratch / f"{commit}.diff"
                repo.git("diff", "-M", f"--output={saved}", f"{commit}^", commit)
                tally.update(commits=1, files=len(truth))
                for kind, source in (("commit", commit), ("saved file", str(saved))):
                    agrees = await _agrees(runtime.owner(), source, repo, truth)
                    tally[f"agree as a {kind}"] += agrees
                    if not agrees:
                        print(f"Differs as a {kind}: {repo.path} {commit}")
    return tally


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PREMERGE_HOME"] = str(Path(folder, "home"))
        repos = [Path(name).resolve() for name in sys.argv[1:]]
        for name, number in asyncio.run(_measure(repos, Path(folder))).items():
            print(f"{name}: {number:,}")
