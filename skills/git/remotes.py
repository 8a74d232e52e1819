"""Talking to a remote, and fetching."""

from typing import NamedTuple

from skills.core.secrets import redact
from skills.errors import SkillError, did_you_mean
from skills.git import refs
from skills.git.process import SLOW_SECONDS, Output, said
from skills.git.repo import Repo

_NO_DIALOGS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
_SIGN_IN = ("terminal prompts disabled", "Authentication failed", "Permission denied (", "Host key")


class Target(NamedTuple):
    remote: str
    """Its name; or a URL, where the user's configuration gives one in its place."""
    branch: str


async def check_remote(repo: Repo, remote: str) -> None:
    """A caller may name only a configured remote: no URL or option."""
    known = (await repo.git("remote")).text.split()
    if refs.check_name(remote, "remote") not in known:
        choices = (
            f"Its remotes: {', '.join(known)}."
            if known
            else "It has none: ask the user to add one."
        )
        raise SkillError(
            f"{repo.name} has no remote named {redact(remote)!r} (a URL or path is not accepted)."
            f"{did_you_mean(remote, known)} {choices}"
        )


async def check_branch_name(repo: Repo, branch: str) -> None:
    full = f"refs/heads/{refs.check_name(branch, 'branch')}"
    if branch.startswith("+") or (await repo.git("check-ref-format", full, ok=(0, 1))).code:
        raise SkillError(f"{branch!r} is not a valid branch name.")


async def setting(repo: Repo, name: str, *options: str) -> str:
    """A value from the user's git configuration; empty if unset."""
    return (await repo.git("config", *options, "--get", name, ok=(0, 1))).text


async def fetch_remote(repo: Repo, branch: str | None, named: str | None = None) -> str:
    """The remote that is named, else the one that this local branch tracks, else the usual."""
    tracked = "" if named or not branch else await setting(repo, f"branch.{branch}.remote")
    if tracked and tracked != ".":
        return tracked
    known = [] if named else (await repo.git("remote")).text.split()
    await check_remote(repo, remote := named or (known[0] if len(known) == 1 else "origin"))
    return remote


async def pull_target(repo: Repo, branch: str, remote: str | None = None) -> Target:
    """What `git pull` would bring into this local branch. The remote `.` is this repository."""
    tracked = await setting(repo, f"branch.{branch}.remote")
    remote = "." if tracked == "." and not remote else await fetch_remote(repo, branch, remote)
    upstream = await setting(repo, f"branch.{branch}.merge") if remote == tracked else ""
    return Target(remote, upstream.removeprefix("refs/heads/") or branch)


async def push_target(repo: Repo, branch: str, remote: str | None = None) -> Target:
    """Where `git push` would send this local branch."""
    chosen = "" if remote else await setting(repo, f"branch.{branch}.pushRemote")
    chosen = chosen or ("" if remote else await setting(repo, "remote.pushDefault"))
    remote = chosen or await fetch_remote(repo, branch, remote)
    there = (
        await repo.git(
            "for-each-ref", "--format=%(push:remotename) %(push:remoteref)", f"refs/heads/{branch}"
        )
    ).text
    if there.startswith(prefix := f"{remote} refs/heads/"):  # mapped by remote.NAME.push
        return Target(remote, there.removeprefix(prefix))
    follows = await setting(repo, "push.default") in ("upstream", "tracking")
    if follows and await setting(repo, f"branch.{branch}.remote") == remote:
        return await pull_target(repo, branch)
    return Target(remote, branch)


async def remote_url(repo: Repo, remote: str, *, push: bool = False) -> str:
    asked = ("remote", "get-url", *(["--push"] if push else []), "--", remote)
    return (await repo.git(*asked, ok=(0, 2))).text or remote


async def remote_urls(repo: Repo) -> dict[str, str]:
    """By name, and without the credentials that one may hold."""
    rows = (line.partition("\t") for line in (await repo.git("remote", "-v")).text.split("\n"))
    return {
        name: redact(url.rpartition(" (fetch)")[0]) for name, _, url in rows if " (fetch)" in url
    }


async def over_network(repo: Repo, *args: str) -> Output:
    """Any exit code is returned, but for a sign-in that would have needed a prompt."""
    output = await repo.git(*args, ok=None, env=_NO_DIALOGS, seconds=SLOW_SECONDS)
    if output.code and any(sign in output.stderr for sign in _SIGN_IN):
        raise SkillError(
            f"git could not sign in, and premerge never prompts. Ask the user to sign in once in "
            f"a terminal, with a credential helper or ssh agent that remembers it.\n{said(output)}"
        )
    return output


async def remote_branches(repo: Repo, remote: str, *, push: bool = False) -> dict[str, str]:
    """Where each branch of the remote is at this moment. Nothing is fetched."""
    url = await remote_url(repo, remote, push=True) if push else None
    place = url if url and url != await remote_url(repo, remote) else remote
    output = await over_network(
        repo,
        "ls-remote",
        "--heads",
        "--",
        place,
    )
    if output.code:
        raise SkillError(f"Cannot reach {remote}.\n{said(output)}")
    rows = (line.split("\t") for line in output.text.split("\n") if line)
    return {name.removeprefix("refs/heads/"): commit for commit, name in rows}


def no_such_branch(remote: str, branch: str, known: dict[str, str]) -> SkillError:
    hint = did_you_mean(branch, known) or " Name one of its branches, or git_push this one first."
    return SkillError(f"{remote} has no branch {branch!r}.{hint}")


async def fetch(repo: Repo, remote: str, branch: str | None, *, deepen: bool = False) -> Output:
    wanted = []
    if branch:  # in full, or a tag of the same name would win
        wanted = [branch if branch.startswith("refs/") else f"refs/heads/{branch}"]
        narrow = await setting(repo, f"remote.{remote}.fetch")
        if narrow and "*" not in narrow:  # a clone of one branch would keep no name for another
            wanted = [f"+{wanted[0]}:refs/remotes/{remote}/{branch}"]
    options = ["--unshallow"] if deepen and refs.is_shallow(repo) else []
    output = await over_network(repo, "fetch", *options, "--", remote, *wanted)
    if branch and "couldn't find remote ref" in output.stderr:
        raise no_such_branch(remote, branch, await remote_branches(repo, remote))
    if output.code:
        raise SkillError(f"Fetching from {remote} failed.\n{said(output)}")
    return output
