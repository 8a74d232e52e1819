"""What a person is shown of a skill call: a line as it starts, and what its result draws on."""

from collections.abc import Iterator

from app.agent.events import Activity, Finding, Reference, Subject, Suggestion
from app.agent.wording import for_people
from skills.core.markdown import code, plain
from skills.core.paging import Result, to_json
from skills.registry import Call
from skills.review.markdown import explained
from skills.review.results import ReportedFinding

_FILE_ARGUMENTS = ("filename", "file_path")
_FILE_LISTS = ("findings", "blocking", "stale_references", "conflicts", "files_changed")
_MOST_FILES = 30
_ON_A_SOURCE = ("check_merge", "change_map", "review_changes", "list_chunks", "get_file_diff")


def _short(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def starting(call: Call) -> Activity:
    given = [
        f"{name}={_short(to_json(value).decode(), 40)}"
        for name, value in call.given.items()
        if not (isinstance(value, str) and "\n" in value)
    ]
    return Activity(code(_short(" ".join([call.skill.name, *given]), 120)))


def failed(name: str, error: Exception) -> Activity:
    return Activity(
        f"{code(_short(name, 40))} failed: {plain(_short(for_people(str(error)), 160))}"
    )


def drawn_on(call: Call, result: Result) -> Iterator[Reference | Subject]:
    yield from _references(call, result)
    repo_path, fields = call.arguments.get("repo_path"), {} if isinstance(result, str) else result
    if call.skill.name in _ON_A_SOURCE:
        reviewed = [_reviewed(found, repo_path) for found in fields.get("findings", ())]
        yield Subject(call.arguments["source"] or "", repo_path, reviewed)
    elif call.skill.name == "show_merge_diff" and fields.get("files_changed"):
        yield Subject(fields["compared"], repo_path)


def _reviewed(found: ReportedFinding, repo_path: str | None) -> Finding:
    path, line, side, fix = found["path"], found["line"], found["side"], None
    if found["suggestion"] is not None and line and side == "new":
        new = found["suggestion"].split("\n") if found["suggestion"] else []
        fix = Suggestion(path, line, found["quote"].split("\n"), new, repo_path)
    said = (found["severity"], found["title"], explained(found), found["quote"].partition("\n")[0])
    return Finding(path, line, side, *said, found["rule"] == "model", fix)


def _references(call: Call, result: Result) -> Iterator[Reference]:
    for argument in _FILE_ARGUMENTS:
        if isinstance(path := call.arguments.get(argument), str) and "*" not in path:
            yield Reference("file", path, path)
    if isinstance(result, str):
        return
    if isinstance(url := result.get("url"), str) and url.startswith(("https://", "http://")):
        yield Reference("page", url, str(result.get("title") or url), url)
    lists = (result[name] for name in _FILE_LISTS if isinstance(result.get(name), list))
    for item in next(filter(None, lists), [])[:_MOST_FILES]:
        if isinstance(item, dict) and item.get("path") and item.get("status") != "deleted":
            yield Reference("file", item["path"], item["path"], line=item.get("line"))
