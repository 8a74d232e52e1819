"""The Chat Completions format. Providers differ, so every field is optional."""

from collections.abc import Sequence, Set

import orjson

from app.llm.refusals import Refusal
from app.llm.reply import Reply, ToolCall, arguments_text, extended, without
from skills.core.model import Message, Usage
from skills.core.paging import Json, to_text

PATH = "/chat/completions"
MAX_TOKENS_FIELD = "max_tokens"
REASONING = ("reasoning_content", "reasoning", "reasoning_details")
NO_REASONING = "no reasoning"
"""What DeepSeek rejects: calls without `reasoning_content`, even if it sent none."""
CUT_SHORT = {
    **dict.fromkeys(
        ("length", "model_length", "max_tokens", "model_context_window_exceeded"), "length"
    ),
    **dict.fromkeys(("error", "abort", "insufficient_system_resource"), "error"),
    "content_filter": "content_filter",
}
_PLAIN = frozenset(("role", "content"))
_CALL_FIELDS = ("index", "id", "type", "function")


def request(
    messages: Sequence[Message], tools: Sequence[Json], schema: Json | None, rejected: Set[str]
) -> Json:
    if NO_REASONING in rejected:
        empty = {"reasoning_content": ""}
        messages = [empty | one if one["role"] == "assistant" else one for one in messages]
    if rejected:
        messages = [without(message, rejected) for message in messages]
    body: Json = {"messages": messages, "stream_options": {"include_usage": True}}
    if tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    if schema:
        strict = {"name": "answer", "strict": True, "schema": schema}
        body["response_format"] = {"type": "json_schema", "json_schema": strict}
    return without(body, rejected)


class Decoder:
    def __init__(self) -> None:
        self.ended = False
        self._reply = Reply()
        self._by_index: dict[int | None, ToolCall] = {}

    def feed(self, event: Json) -> str:
        if event.get("error") or event.get("object") == "error":
            raise Refusal(event)
        if usage := event.get("usage"):
            self._reply.usage = _usage(usage)
        if not (choices := event.get("choices")):
            return ""
        choice = choices[0]
        if reason := choice.get("finish_reason"):
            self.ended = True
            self._reply.cut_short = CUT_SHORT.get(reason.lower(), self._reply.cut_short)
        delta = choice.get("delta") or choice.get("message") or {}
        if not _PLAIN.issuperset(delta):
            self._keep_reasoning(delta)
            for fragment in delta.get("tool_calls") or ():
                self._add_fragment(fragment)
        content = delta.get("content") or delta.get("refusal") or ""
        if isinstance(content, str):
            return content
        return "".join(part.get("text", "") for part in content)

    def reply(self) -> Reply:
        return self._reply

    def _keep_reasoning(self, delta: Json) -> None:
        extras = self._reply.extras
        for name in ("reasoning_content", "reasoning"):
            if isinstance(text := delta.get(name), str):  # DeepSeek wants even an empty one back
                extras[name] = extras.get(name, "") + text
        for piece in delta.get("reasoning_details") or ():
            _merge_detail(extras.setdefault("reasoning_details", []), piece)

    def _add_fragment(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        name, more = str(function.get("name") or ""), arguments_text(function.get("arguments"))
        call = self._call_for(fragment.get("index"), str(fragment.get("id") or ""), name, more)
        call.name = call.name or name
        call.arguments = _continued(call.arguments, more)
        call.extras |= {k: v for k, v in fragment.items() if k not in _CALL_FIELDS and v}

    def _call_for(self, index: int | None, call_id: str, name: str, more: str) -> ToolCall:
        """Indexes may be missing, start at 1 or all be 0. Ids may be empty, or new each time."""
        call = self._by_index.get(index)
        if call and call_id and call.id and call_id != call.id:
            known = next((known for known in self._reply.calls if known.id == call_id), None)
            half_done = call.arguments.strip() and not _is_whole(call)
            call = known or (call if not name or (name == call.name and half_done) else None)
        elif call and name and call.name and not call_id:  # some repeat the name in each fragment
            call = None if name != call.name or (more.strip() and _is_whole(call)) else call
        if call is None:
            call = ToolCall()
            self._reply.calls.append(call)
        call.id = call.id or call_id
        self._by_index[index] = call
        return call


def _usage(usage: Json) -> Usage:
    """Some gateways leave the cached part out of the prompt's count."""
    read = int(usage.get("prompt_tokens") or 0)
    cached = sum(usage.get(f"cache_{how}_input_tokens") or 0 for how in ("read", "creation"))
    cached = cached or (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    return Usage(read + cached if cached > read else read, int(usage.get("completion_tokens") or 0))


def _object_in(arguments: str) -> Json | None:
    """The object that this text is, even if it was encoded twice."""
    try:
        value = orjson.loads(arguments)
        value = orjson.loads(value) if isinstance(value, str) else value
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _is_whole(call: ToolCall) -> bool:
    return _object_in(call.arguments) is not None


def _continued(arguments: str, more: str) -> str:
    """Some servers begin with `{}`, and some end a call by sending it again in one piece."""
    if arguments == "{}" and more.strip():
        arguments = ""
    whole = _object_in(more)
    if whole and _object_in(arguments) == whole:
        return arguments
    # Text that stops after a colon goes on with an inner object, which may begin as the outer did.
    if whole and more.startswith(arguments) and not arguments.rstrip().endswith((":", "[", ",")):
        arguments, more = "", to_text(whole)
    return extended(arguments, more)


def _merge_detail(details: list[Json], piece: Json) -> None:
    """Pieces with one index are one block, which the signature covers as a whole."""
    place = (piece.get("index"), piece.get("type"))
    block = next((one for one in details if (one.get("index"), one.get("type")) == place), None)
    if block is None or place[0] is None or "data" in piece:
        details.append(dict(piece))
        return
    for name, value in piece.items():
        if value:
            block[name] = (block.get(name) or "") + value if name in ("text", "summary") else value
