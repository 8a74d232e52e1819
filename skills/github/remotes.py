"""Which GitHub repository a clone stands for."""

import re
from urllib.parse import urlsplit

from skills.errors import SkillError
from skills.git.remotes import remote_url
from skills.git.repo import Repo
from skills.github.client import GitHub
from skills.github.sign_in import printed_by
from skills.workspace import SLUG

_URL = re.compile(
    r"(?:(?P<scheme>[a-z+]+)://)?(?:[^/]*@)?(?P<host>\w[\w.-]*)(?(scheme)(?::\d*)?/|:/?)"
    rf"(?P<slug>{SLUG.pattern})/?",
    re.ASCII,
)


async def remote_slugs(github: GitHub, repo: Repo) -> dict[str, str]:
    """OWNER/REPO for each remote on this GitHub. The one that `gh` would choose comes first."""
    listed = await repo.git("config", "-z", "--get-regexp", r"^remote\..*\.", ok=(0, 1))
    settings = [entry.removeprefix("remote.").partition("\n")[::2] for entry in listed.fields]
    slugs: dict[str, str] = {}
    for key, url in settings:
        if key.endswith(".url") and (remote := key.removesuffix(".url")) not in slugs:
            slug = await slug_in(github, url)  # or else once `insteadOf` has rewritten it
            if slug := slug or await slug_in(github, await remote_url(repo, remote)):
                slugs[remote] = slug
    chosen = [key.rpartition(".")[0] for key, _ in settings if key.endswith(".gh-resolved")]
    order = [*chosen, "upstream", "github", "origin", *slugs]
    return {remote: slugs[remote] for remote in order if remote in slugs}


async def home_slug(github: GitHub, repo: Repo) -> str:
    """Where this clone's issues and pull requests are."""
    for slug in (await remote_slugs(github, repo)).values():
        return slug
    raise SkillError(
        f"{repo.name} has no remote on {urlsplit(github.web_url).netloc}. Name the repository as "
        "OWNER/REPO; for GitHub Enterprise, set PREMERGE_GITHUB_URL."
    )


async def slug_in(github: GitHub, url: str) -> str | None:
    if (found := _URL.fullmatch(url)) is None:
        return None
    ours, host = urlsplit(github.web_url).hostname, found["host"].lower()
    if host != ours and "ssh" in (found["scheme"] or "ssh"):  # an alias in ~/.ssh/config?
        named = re.search(r"(?m)^hostname (\S+)", await printed_by("ssh", "-G", host))
        host = named[1] if named else host
    is_ours = host in (ours, f"ssh.{ours}", f"www.{ours}")
    return found["slug"].removesuffix(".git") if is_ours else None
