"""The size of a result: token estimate, JSON form, and pages that together omit nothing."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import orjson

from skills.errors import SkillError

T = TypeVar("T")
Json = dict[str, Any]
Result = Mapping[str, Any] | str
"""A skill gives its mapping a type of its own. Only a page of one is plain `Json`."""

PAGE_BYTES = 18_000
WINDOW_BYTES_PER_TOKEN = 3
FOOTER_BYTES = 32


def estimate_tokens(size: int) -> int:
    """The figure shown to callers for this many bytes."""
    return (size + 3) // 4


def window_cost(text: str | bytes) -> int:
    """A cautious count for fitting text into a window: code and JSON tokenise worse than prose."""
    return -(-len(to_bytes(text) if isinstance(text, str) else text) // WINDOW_BYTES_PER_TOKEN)


def to_bytes(text: str) -> bytes:
    """UTF-8 for the wire. A byte that was never valid text shows as an escape."""
    return text.encode(errors="backslashreplace")


def to_json(value: Any) -> bytes:
    """Compact JSON."""
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # lone surrogates or huge integers, which orjson refuses
        return to_bytes(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def to_text(result: Result) -> str:
    """A result as every door sends it."""
    return (to_bytes(result) if isinstance(result, str) else to_json(result)).decode()


def clip(text: str, limit: int) -> str:
    """At most `limit` bytes: the start and the end, and a line that says so."""
    data = to_bytes(text)
    if len(data) <= limit:
        return text
    half = max(limit - 48, 2) // 2
    head, tail = data[:half].decode(errors="ignore"), data[-half:].decode(errors="ignore")
    return f"{head}\n[... too long: the middle is left out ...]\n{tail}"


def page_of(result: Result, page: int, limit: int) -> Result:
    if isinstance(result, str):
        return page_text(result, page, limit)
    return page_json(result, page, limit)


def page_text(text: str, page: int, limit: int) -> str:
    """One page, cut at line ends where there are any."""
    data = to_bytes(text)
    cuts = [0, len(data)] if len(data) <= limit else _cuts(data, limit - FOOTER_BYTES)
    pages = len(cuts) - 1
    if page > pages:
        raise past_the_end(page, pages)
    return with_footer(data[cuts[page - 1] : cuts[page]].decode(), page, pages)


def with_footer(body: str, page: int, pages: int) -> str:
    if pages == 1:
        return body
    separator = "" if body.endswith("\n") else "\n"
    return f"{body}{separator}[page {page} of {pages}]"


def fitting(items: Iterable[T], room: int) -> list[T]:
    """The first items, as far as their JSON fits in `room` bytes."""
    kept = []
    for item in items:
        room -= len(to_json(item)) + 1
        if room < 0:
            break
        kept.append(item)
    return kept


def page_json(result: Mapping[str, Any], page: int, limit: int) -> Json:
    """One page. Short values repeat on each; lists and long strings run on from page to page.

    A list item too large for a page is itself cut, and marked `"continues": true`.
    """
    rest: Json | None = dict(result)
    for number in range(1, page + 1):
        if rest is None:
            raise past_the_end(page, number - 1)
        head, after = _take_dict(rest, limit - FOOTER_BYTES, limit)
        if after == rest or len(to_json(head)) > limit:
            raise SkillError("The result cannot be cut into pages this small. Ask for less.")
        rest = after
    return {**head, "next_page": None if rest is None else page + 1}


def past_the_end(page: int, pages: int) -> SkillError:
    return SkillError(f"There is no page {page}: the last page is {pages}.")


def _cut(data: bytes, start: int, room: int) -> int:
    end = start + room
    if end >= len(data):
        return len(data)
    if (newline := data.rfind(b"\n", start, end)) >= 0:
        return newline + 1
    while end > start and data[end] & 0xC0 == 0x80:  # inside a character
        end -= 1
    return end


def _cuts(data: bytes, room: int) -> list[int]:
    cuts = [0]
    while cuts[-1] < len(data):
        cuts.append(_cut(data, cuts[-1], room))
    return cuts


class _RunOn(str):
    """What is left of a long string: however short, it must not repeat like a short value."""


def _blank(value: Any, limit: int) -> Any:
    """The part of a value that stands on every page."""
    if isinstance(value, dict):
        return {key: _blank(inner, limit) for key, inner in value.items()}
    if isinstance(value, list):
        return []
    if isinstance(value, _RunOn) or (isinstance(value, str) and len(to_json(value)) > limit // 8):
        return _RunOn()
    return value


def _take(value: Any, room: int, limit: int) -> tuple[Any, Any]:
    """The start of `value` that fits in `room` bytes, and the rest or None."""
    if isinstance(value, dict):
        return _take_dict(value, room, limit)
    if isinstance(value, list):
        return _take_list(value, room, limit)
    return _take_str(value, room)


def _take_dict(value: Json, room: int, limit: int) -> tuple[Json, Json | None]:
    head = _blank(value, limit)
    rest, more = dict(head), False
    room -= len(to_json(head))
    for key, blank in list(head.items()):
        if isinstance(blank, dict | list | _RunOn):
            room += len(to_json(blank))
            head[key], after = _take(value[key], room, limit)
            room -= len(to_json(head[key]))
            if after is not None:
                rest[key], more = after, True
    return head, rest if more else None


def _take_list(items: list[Any], room: int, limit: int) -> tuple[list[Any], list[Any] | None]:
    kept = fitting(items, room - 2)
    if len(kept) == len(items):
        return items, None
    item, *later = items[len(kept) :]
    size, room = len(to_json(item)) + 1, room - len(to_json(kept)) - 1
    if size > limit // 3 and room > limit // 3 and (not kept or size > limit * 3 // 4):
        head, rest = _take(item, room - FOOTER_BYTES, limit)
        marked = {**head, "continues": True} if isinstance(head, dict) else head
        return [*kept, marked], [rest, *later]
    return kept, [item, *later]


def _take_str(text: str, room: int) -> tuple[str, str | None]:
    head = text[: max(room, 0)]
    while head and (size := len(to_json(head))) > room:
        head = head[: len(head) * room // size]
    if len(head) == len(text):
        return str(text), None
    return head, _RunOn(text[len(head) :])
