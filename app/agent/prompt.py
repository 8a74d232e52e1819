"""The system prompt, filled in for one turn."""

from datetime import UTC, datetime
from importlib.resources import files
from string import Template

from skills.context import Context
from skills.core.paging import to_json
from skills.errors import SkillError
from skills.git.refs import current_branch

_TEMPLATE = Template(files("app.agent").joinpath("prompt.md").read_text("utf-8").strip())


async def system_prompt(ctx: Context) -> str:
    today = f"{datetime.now(UTC):%A, %Y-%m-%d}"
    return _TEMPLATE.substitute(date=today, repository=await _whereabouts(ctx))


async def _whereabouts(ctx: Context) -> str:
    name, branch = ctx.workspace.slug_of(None), ctx.workspace.default_head
    if name is None:
        try:
            repo = ctx.workspace.local_repo()
        except SkillError as error:
            return str(error)
        name, branch = repo.name, await current_branch(repo) or "HEAD (detached)"
    on_branch = f", on branch {_quoted(branch.removeprefix('refs/heads/'))}" if branch else ""
    return f"The repository is {_quoted(name)}{on_branch}; skills use it unless given repo_path."


def _quoted(name: str) -> str:
    return to_json(name).decode()
