"""Slash commands: one skill each, no model, and Markdown for a person."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from app.agent import activity
from app.agent.events import Emit, Text
from skills.change.grammar import open_change
from skills.change.listing import overview
from skills.context import Context
from skills.core.markdown import code, table
from skills.core.paging import Json
from skills.errors import InvalidArguments, did_you_mean
from skills.registry import Registry, guarded

_COMMAND = re.compile(r"/([A-Za-z]+)(?:\s+(.*))?", re.DOTALL)
_LONGEST_ARGUMENTS = 10_000
_ISSUE = re.compile(r"(?:([\w.-]+)/([\w.-]+)(?:\s*#|/issues/|/pull/|\s+)|#?)(\d+)")


@dataclass(frozen=True)
class Command:
    usage: str
    does: str
    skill: str
    parse: Callable[[str, Context], Json | None]
    """The skill's arguments, or None if the text does not fit the usage."""


def _source(text: str, ctx: Context) -> Json:
    return {"source": text.strip("\"'`")}


def _branches(text: str, ctx: Context) -> Json | None:
    names = [name.strip("\"'`") for name in re.split(r"\s+|\.\.\.?", text)]
    return dict(zip(("from_branch", "to_branch"), names, strict=False)) if len(names) < 3 else None


def _issue(text: str, ctx: Context) -> Json | None:
    text = re.sub(rf"(?i)^{re.escape(ctx.github.web_url)}/", "", text)  # no other host's URL
    found = _ISSUE.match(text)
    if found is None or text[found.end() :][:1] not in ("", "#", "/", "?"):
        return None
    slug = f"{found[1]}/{found[2]}" if found[1] else ctx.workspace.slug_of(None)
    if slug is None:
        return None
    owner, repo = slug.split("/")
    return {"owner": owner, "repo": repo, "issue_number": found[3]}


COMMANDS = {
    "compare": Command(
        "/compare [BASE [HEAD]]", "Commits and files not merged yet", "show_merge_diff", _branches
    ),
    "changes": Command(
        "/changes [SOURCE]", "API, dependencies, migrations, what breaks", "change_map", _source
    ),
    "diff": Command("/diff [SOURCE]", "The diff, or a map of a large one", "list_chunks", _source),
    "conflicts": Command(
        "/conflicts [BASE [HEAD]]", "Whether a merge would conflict", "check_conflicts", _branches
    ),
    "issue": Command(
        "/issue OWNER/REPO#N", "A GitHub issue with its comments", "get_github_issue", _issue
    ),
    "review": Command("/review [SOURCE]", "A review of every line", "review_changes", _source),
}

HELP = "\n\n".join(
    [
        table(
            ["Command", "Shows"],
            [*([code(c.usage), c.does] for c in COMMANDS.values()), ["`/help`", "This list"]],
        ),
        "SOURCE is `BASE...HEAD`, a commit, `worktree`, `staged`, `since:2 weeks ago`, a pull "
        "request or a diff file. By default it is everything since your branch left its base.",
    ]
)
NO_MODEL = (
    f"No model is set, so I cannot answer free text. These commands need none:\n\n{HELP}\n\n"
    "To set a model, give `PREMERGE_MODEL_URL` (an OpenAI-compatible URL ending in `/v1`), "
    "`PREMERGE_MODEL` and, if it needs one, `PREMERGE_MODEL_KEY`."
)


def split(text: str) -> tuple[str, str] | None:
    """A command's name and the rest of the text, if this is one."""
    found = _COMMAND.fullmatch(text.strip())
    if found is None:
        return None
    name, rest = found[1].lower(), found[2] or ""
    is_prose = rest and not did_you_mean(name, [*COMMANDS, "help"])  # "/tmp is full"
    return None if is_prose else (name, rest)


async def run(name: str, text: str, ctx: Context, registry: Registry, emit: Emit) -> None:
    if name == "help":
        emit(Text(HELP))
        return
    if name not in COMMANDS:
        near = did_you_mean(f"/{name}", (f"/{known}" for known in COMMANDS))
        raise InvalidArguments(f"There is no command /{name[:40]}.{near} /help lists them.")
    command = COMMANDS[name]
    if len(text) > _LONGEST_ARGUMENTS or (arguments := command.parse(text, ctx)) is None:
        raise InvalidArguments(f"Usage: {command.usage}")
    call = registry.get(command.skill).bind(arguments)
    if name == "diff":  # a person wants the diff itself, where a model wants its chunks

        async def shown() -> str:
            return await overview(await open_change(ctx, call.arguments["source"]))

        emit(Text(await guarded(ctx, "/diff", shown)))
        return
    emit(activity.starting(call))
    result = await call.whole(ctx)
    emit(Text(call.skill.render(result)))
    for reference in activity.references(call, result):
        emit(reference)
