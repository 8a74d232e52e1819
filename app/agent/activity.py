"""What a person is shown of a skill call: a line as it starts, and references to what it read."""

from collections.abc import Iterator

from app.agent.events import Activity, Reference
from skills.core.markdown import code, plain
from skills.core.paging import Result, to_json
from skills.registry import Call

_FILE_ARGUMENTS = ("filename", "file_path")
_FILE_LISTS = ("findings", "stale_references", "conflicts", "files_changed")
_MOST_FILES = 10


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
    return Activity(f"{code(_short(name, 40))} failed: {plain(_short(str(error), 160))}")


def references(call: Call, result: Result) -> Iterator[Reference]:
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
