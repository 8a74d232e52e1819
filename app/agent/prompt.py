"""The system prompt, filled in for one turn."""

from datetime import UTC, datetime
from importlib.resources import files
from string import Template

from skills.context import Context
from skills.core.paging import to_json
from skills.errors import SkillError
from skills.git.refs import current_branch

_TEMPLATE = Template(files("app.agent").joinpath("prompt.md").read_text("utf-8").strip())
_WORK = """
- To change code: read it, edit it, add a test. Before you say that it is done, call run_checks \
and check_merge, mend what they find, and say what was not checked.
- For a pull request: git_switch to a new branch, git_commit, git_push, save_pull_request. For its \
review: get_pull_request and get_checks, push the fixes, then reply in each thread."""
"""For a caller who has a work tree."""


async def system_prompt(ctx: Context) -> str:
    today = f"{datetime.now(UTC):%A, %Y-%m-%d}"
    prompt = _TEMPLATE.substitute(date=today, repository=await _whereabouts(ctx))
    return prompt + _WORK if has_work_tree(ctx) else prompt


def has_work_tree(ctx: Context) -> bool:
    return ctx.workspace.is_owner and bool(ctx.workspace.roots)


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
