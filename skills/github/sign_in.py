"""The owner's token, from the GitHub CLI, asked for when a request first needs it."""

import asyncio
import re
import shutil
import subprocess
from urllib.parse import urlsplit

from cachetools import TTLCache

from skills.core.host import Host

SET_TOKEN = "Set GITHUB_TOKEN, or run `gh auth login`."
_SECONDS = 10


def _known(host: Host) -> TTLCache[str, str | None]:
    """Kept for a minute, so that a server follows `gh auth login` and `gh auth switch`."""
    return TTLCache(8, 60)


async def gh_token(host: Host, web_url: str) -> str | None:
    known, name = host.shared(_known), urlsplit(web_url).netloc
    try:
        return known[name]
    except KeyError:
        printed = (await printed_by("gh", "auth", "token", "--hostname", name)).strip()
        token = known[name] = printed if re.fullmatch(r"[!-~]+", printed) else None
        return token


async def printed_by(program: str, *args: str) -> str:
    """Nothing, if the program is missing, fails or hangs."""
    if (path := shutil.which(program)) is None:
        return ""
    try:
        done = await asyncio.to_thread(
            subprocess.run,
            [path, *args],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace")
