"""Talking to a remote, and fetching."""

from skills.core.secrets import redact
from skills.errors import SkillError, did_you_mean
from skills.git import refs
from skills.git.process import SLOW_SECONDS, Output, said
from skills.git.repo import Repo

_NO_DIALOGS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
_SIGN_IN = ("terminal prompts disabled", "Authentication failed", "Permission denied (", "Host key")


async def check_remote(repo: Repo, remote: str, branch: str | None = None) -> None:
    """Only a configured remote and a plain branch name: no URL, option or refspec."""
    known = (await repo.git("remote")).text.split()
    if refs.check_name(remote, "remote") not in known:
        choices = f"Its remotes: {', '.join(known)}." if known else "Add one with `git remote add`."
        raise SkillError(
            f"{repo.name} has no remote named {redact(remote)!r} (a URL or path is not accepted)."
            f"{did_you_mean(remote, known)} {choices}"
        )
    if branch:
        await check_branch_name(repo, branch)


async def check_branch_name(repo: Repo, branch: str) -> None:
    full = f"refs/heads/{refs.check_name(branch, 'branch')}"
    if branch.startswith("+") or (await repo.git("check-ref-format", full, ok=(0, 1))).code:
        raise SkillError(f"{branch!r} is not a valid branch name.")


async def setting(repo: Repo, name: str) -> str:
    """A value from the user's git configuration; empty if unset."""
    return (await repo.git("config", "--get", name, ok=(0, 1))).text


async def upstream_branch(repo: Repo, remote: str, branch: str) -> str | None:
    """The branch on this remote that a local branch tracks."""
    if await setting(repo, f"branch.{branch}.remote") != remote:
        return None
    return (await setting(repo, f"branch.{branch}.merge")).removeprefix("refs/heads/") or None


async def remote_url(repo: Repo, remote: str, *, push: bool = False) -> str:
    return (await repo.git("remote", "get-url", *(["--push"] if push else []), "--", remote)).text


async def over_network(repo: Repo, *args: str) -> Output:
    """Any exit code is returned, but for a sign-in that would have needed a prompt."""
    output = await repo.git(*args, ok=None, env=_NO_DIALOGS, seconds=SLOW_SECONDS)
    if output.code and any(sign in output.stderr for sign in _SIGN_IN):
        raise SkillError(
            f"git could not sign in, and premerge never prompts. Run `git {args[0]}` once in a "
            f"terminal, with a credential helper or ssh agent that remembers it.\n{said(output)}"
        )
    return output


async def remote_branches(repo: Repo, remote: str, *, push: bool = False) -> dict[str, str]:
    """Where each branch of the remote is at this moment. Nothing is fetched."""
    url = await remote_url(repo, remote, push=True) if push else None
    place = url if url and url != await remote_url(repo, remote) else remote
    output = await over_network(repo, "ls-remote", "--heads", "--", place)
    if output.code:
        raise SkillError(f"Cannot reach {remote}.\n{said(output)}")
    rows = (line.split("\t") for line in output.text.split("\n") if line)
    return {name.removeprefix("refs/heads/"): commit for commit, name in rows}


def no_such_branch(remote: str, branch: str, known: dict[str, str]) -> SkillError:
    hint = did_you_mean(branch, known) or " Name one of its branches, or git_push this one first."
    return SkillError(f"{remote} has no branch {branch!r}.{hint}")


async def fetch(repo: Repo, remote: str, branch: str | None) -> Output:
    wanted = [f"refs/heads/{branch}"] if branch else []  # a tag of the same name would win
    output = await over_network(repo, "fetch", "--", remote, *wanted)
    if branch and "couldn't find remote ref" in output.stderr:
        raise no_such_branch(remote, branch, await remote_branches(repo, remote))
    if output.code:
        raise SkillError(f"Fetching from {remote} failed.\n{said(output)}")
    return output
