"""How a diff is filtered and cut, and the pinned source that carries this from call to call."""

from dataclasses import asdict, dataclass, fields
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from skills.errors import SkillError

_PIN = "?pin="  # neither a git name nor a Windows path can hold a question mark


@dataclass(frozen=True)
class Options:
    max_chunk_lines: int | None = None
    """Unset: 1,000 lines, within the size limit of a result. A value lifts that limit."""
    skip_trivial: bool = True
    skip_generated: bool = True
    include_patterns: str | None = None
    exclude_patterns: str | None = None
    context_lines: int | None = None


@dataclass(frozen=True)
class Pin:
    """A source with its settings and the content that it had when it was loaded."""

    source: str
    content_id: str
    repo_path: str | None
    options: Options

    def __str__(self) -> str:
        usual = asdict(Options())
        given = {key: value for key, value in asdict(self.options).items() if value != usual[key]}
        given |= {"repo": self.repo_path} if self.repo_path else {}
        query = urlencode(given, safe="/*,:", quote_via=quote, errors="surrogateescape")
        return f"{self.source}{_PIN}{self.content_id}{'&' if query else ''}{query}"

    @classmethod
    def parse(cls, text: str) -> "Pin | None":
        source, found, rest = text.rpartition(_PIN)
        if not found:
            return None
        content_id, _, query = rest.partition("&")
        given = dict(parse_qsl(query, errors="surrogateescape"))
        repo_path = given.pop("repo", None)
        try:
            options = Options(**{key: _setting(key, value) for key, value in given.items()})
        except (KeyError, ValueError):
            raise SkillError(
                "The settings in this source are damaged. Pass it exactly as load_diff gave it."
            ) from None
        return cls(source, content_id, repo_path, options)


def _setting(name: str, text: str) -> Any:
    kind = {field.name: field.type for field in fields(Options)}[name]
    if kind is bool:
        return {"True": True, "False": False}[text]
    if kind == str | None:
        return text
    if int(text) < (1 if name == "max_chunk_lines" else 0):
        raise ValueError(name)
    return int(text)
