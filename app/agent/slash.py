"""Slash commands: one skill each, no model, and Markdown for a person."""

import contextlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from app.agent import activity, confirming
from app.agent.approvals import Approvals
from app.agent.events import Emit, Subject, Suggestion, Text
from app.agent.suggestions import replacement
from skills.change.change import Change
from skills.change.files import ChangedFile
from skills.change.grammar import open_change
from skills.change.overview import diff_of, files_under, not_changed, overview
from skills.context import Context
from skills.core.markdown import code, table
from skills.core.model import ModelError
from skills.core.paging import Json
from skills.core.secrets import mask
from skills.errors import InvalidArguments, NotAllowed, SkillError, did_you_mean
from skills.registry import Call, Effect, Registry, guarded

_COMMAND = re.compile(r"/([A-Za-z]+)(?:\s+(.*))?", re.DOTALL)
_LONGEST_ARGUMENTS = 10_000
_ISSUE = re.compile(r"(?:([\w.-]+)/([\w.-]+)(?:\s*#|/issues/|/pull/|\s+)|#?)(\d+)")
_PAGE = re.compile(r"(?:\A|\s+)page\s+(\d{1,6})\Z", re.IGNORECASE)
_NO_WORD = re.compile(r"\S*(?:[\w/][.:#~^/\\]+\w|\.\.)\S*|worktree|staged|HEAD\S*|[0-9a-f]{7,}")
_MOST_SPLITS = 8
_QUOTES = "\"'`"


@dataclass(frozen=True)
class Command:
    usage: str
    does: str
    skill: str
    parse: Callable[[str, Context], Awaitable[Json | None]]
    """The skill's arguments, or None if the text does not fit the usage."""


async def _source(text: str, ctx: Context) -> Json:
    return {"source": text.strip(_QUOTES)}


async def _source_and_part(text: str, ctx: Context) -> Json:
    source, _, part = text.rpartition(" ")
    if part == "symbols" and (source or not await _opens(ctx, part)):
        return {**await _source(source, ctx), "only": part}
    return await _source(text, ctx)


async def _source_and_focus(text: str, ctx: Context) -> Json:
    """Several words are a focus, after a first that can only be a source."""
    first, *rest = text.split(maxsplit=1) or [""]
    if rest and not text.startswith("since:") and not await _opens(ctx, text):
        if _NO_WORD.fullmatch(first) and (".." in first or await _opens(ctx, first)):
            return {"source": first, "focus": rest[0]}
        return {"focus": text}
    return await _source(text, ctx)


async def _opens(ctx: Context, source: str) -> Change | None:
    with contextlib.suppress(SkillError):
        return await _open(ctx, source)
    return None


async def _open(ctx: Context, source: str) -> Change:
    change = await open_change(ctx, source.strip(_QUOTES))
    if change.source.file:
        await change.files()  # refuses a file that is no diff
    return change


async def _branches(text: str, ctx: Context) -> Json | None:
    names = [name.strip(_QUOTES) for name in re.split(r"\s+|\.\.\.?", text)]
    return dict(zip(("from_branch", "to_branch"), names, strict=False)) if len(names) < 3 else None


async def _issue(text: str, ctx: Context) -> Json | None:
    text = re.sub(rf"(?i)^{re.escape(ctx.github.web_url)}/", "", text)  # no other host's URL
    found = _ISSUE.match(text)
    if found is None or text[found.end() :][:1] not in ("", "#", "/", "?"):
        return None
    return {"owner": found[1], "repo": found[2], "issue_number": found[3]}


async def _undo(text: str, ctx: Context) -> Json:
    return dict(zip(("undo_id", "repo_path"), text.split(maxsplit=1), strict=False))


COMMANDS = {
    "check": Command("/check [SOURCE]", "Whether it can be merged", "check_merge", _source),
    "compare": Command(
        "/compare [BASE [HEAD]]", "Commits and files not merged yet", "show_merge_diff", _branches
    ),
    "changes": Command(
        "/changes [SOURCE] [symbols]",
        "API, dependencies, migrations, what breaks",
        "change_map",
        _source_and_part,
    ),
    "diff": Command(
        "/diff [SOURCE] [PATH]", "Every changed file, or one's diff", "list_chunks", _source
    ),
    "conflicts": Command(
        "/conflicts [BASE [HEAD]]", "Whether a merge would conflict", "check_conflicts", _branches
    ),
    "issue": Command(
        "/issue [OWNER/REPO#]N", "A GitHub issue with its comments", "get_github_issue", _issue
    ),
    "review": Command(
        "/review [SOURCE] [FOCUS]", "A review of every line", "review_changes", _source_and_focus
    ),
    "undo": Command("/undo [ID]", "Takes back the latest write", "git_undo", _undo),
}

HELP = "\n\n".join(
    [
        table(
            ["Command", "Does"],
            [*([code(c.usage), c.does] for c in COMMANDS.values()), ["`/help`", "This list"]],
        ),
        "SOURCE is `BASE...HEAD`, a commit, `worktree`, `staged`, `since:2 weeks ago`, a pull "
        "request or a diff file. By default it is everything since your branch left its base.",
    ]
)
NO_MODEL = (
    f"No model is set, so I cannot answer free text. These commands need none:\n\n{HELP}\n\n"
    "To set a model, run `premerge model`. Or give `PREMERGE_MODEL_URL` (an OpenAI-compatible URL "
    "ending in `/v1`), `PREMERGE_MODEL` and, if it needs one, `PREMERGE_MODEL_KEY`."
)


def split(text: str) -> tuple[str, str] | None:
    """A command's name and the rest of the text, if this is one."""
    found = _COMMAND.fullmatch(text.strip())
    if found is None:
        return None
    name, rest = found[1].lower(), found[2] or ""
    is_prose = rest and not did_you_mean(name, [*COMMANDS, "help"])  # "/tmp is full"
    return None if is_prose else (name, rest)


@dataclass(frozen=True)
class Commands:
    ctx: Context
    registry: Registry
    approvals: Approvals | None
    emit: Emit

    async def run(self, name: str, text: str) -> None:
        if name == "help":
            return self.emit(Text(HELP))
        if name not in COMMANDS:
            near = did_you_mean(f"/{name}", (f"/{known}" for known in COMMANDS))
            raise InvalidArguments(f"There is no command /{name[:40]}.{near} /help lists them.")
        command, ctx = COMMANDS[name], self.ctx
        if len(text) > _LONGEST_ARGUMENTS or (arguments := await command.parse(text, ctx)) is None:
            raise InvalidArguments(f"Usage: {command.usage}")
        if name == "undo" and self.approvals is None:
            raise NotAllowed("Nothing can be changed from here, so there is nothing to undo.")
        call = self.registry.get(command.skill).bind(arguments)
        if name == "diff":  # a person wants the diff itself, where a model wants its chunks
            return await guarded(ctx, "/diff", lambda: self._diff(text))
        return await self._call(call)

    async def apply(self, fix: Suggestion) -> None:
        arguments = await guarded(self.ctx, "Apply", lambda: replacement(self.ctx, fix))
        await self._call(self.registry.get("replace_text").bind(arguments))

    async def _call(self, call: Call) -> None:
        if call.effect is not Effect.READ:
            return self.emit(await confirming.ask(call, self.ctx, self.approvals))
        self.emit(activity.starting(call))
        result = await call.whole(self.ctx)
        self.emit(Text(call.skill.render(result)))
        for event in activity.drawn_on(call, result):
            self.emit(event)
        if not isinstance(result, str) and result.get("coverage", {}).get("failed_lines"):
            raise ModelError("The model failed, so the review is not complete.")
        return None

    async def _diff(self, text: str) -> None:
        page = int(found[1]) if (found := _PAGE.search(text)) else 1
        text = _PAGE.sub("", text)
        change, files = await _change_and_files(self.ctx, text)
        command = f"/diff {text}".strip()
        shown = diff_of(change, files, page, command) if files else overview(change, page, command)
        self.emit(Text(mask(await shown)))
        if await change.files():
            self.emit(Subject(change.source.name))


async def _change_and_files(ctx: Context, text: str) -> tuple[Change, list[ChangedFile]]:
    """The text as a changed PATH, as a SOURCE, or as both. Either may have spaces."""
    whole = text.strip(_QUOTES)
    usual = await _opens(ctx, "") if whole else None
    if usual and (files := await files_under(usual, whole)):
        return usual, files
    try:
        return await _open(ctx, whole), []
    except SkillError as error:
        refusal = error
    for gap in reversed([*re.finditer(r"\s+", text)][:_MOST_SPLITS]):
        if change := await _opens(ctx, text[: gap.start()]):
            path = text[gap.end() :].strip(_QUOTES)
            if files := await files_under(change, path):
                return change, files
            missing = SkillError(f"No file in {change.source.label} matches {path!r}.")
            raise await not_changed(change, path) or missing
    if usual and (unchanged := await not_changed(usual, whole)):
        raise unchanged
    if ".." in (first := text.split()[0] if whole else ""):
        await open_change(ctx, first)  # says which end is wrong
    raise refusal
