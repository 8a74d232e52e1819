"""The Chat Completions format. Providers differ, so every field is optional."""

from collections.abc import Sequence

from app.llm.reply import ProviderError, Reply, ToolCall, arguments_text, extended
from skills.core.model import Message, Usage
from skills.core.paging import Json

PATH = "/chat/completions"
MAX_TOKENS_FIELD = "max_tokens"
_CUT_SHORT = {
    **dict.fromkeys(
        ("length", "model_length", "max_tokens", "model_context_window_exceeded"), "length"
    ),
    **dict.fromkeys(("error", "abort", "insufficient_system_resource"), "error"),
    "content_filter": "content_filter",
}
_CALL_FIELDS = ("index", "id", "type", "function")


def request(messages: Sequence[Message], tools: Sequence[Json]) -> Json:
    body: Json = {"messages": messages, "stream_options": {"include_usage": True}}
    if tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    return body


class Decoder:
    def __init__(self) -> None:
        self.ended = False
        self._reply = Reply()
        self._by_index: dict[int | None, ToolCall] = {}

    def feed(self, event: Json) -> str:
        if event.get("error") or event.get("object") == "error":
            raise ProviderError(event)
        if usage := event.get("usage"):
            counts = (usage.get(name) or 0 for name in ("prompt_tokens", "completion_tokens"))
            self._reply.usage = Usage(*map(int, counts))
        if not (choices := event.get("choices")):
            return ""
        choice = choices[0]
        if reason := choice.get("finish_reason"):
            self.ended = True
            self._reply.cut_short = _CUT_SHORT.get(reason.lower(), self._reply.cut_short)
        delta = choice.get("delta") or choice.get("message") or {}
        if len(delta) > 1 or "content" not in delta:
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
            if isinstance(text := delta.get(name), str) and text:
                extras[name] = extras.get(name, "") + text
        if details := delta.get("reasoning_details"):
            extras.setdefault("reasoning_details", []).extend(details)

    def _add_fragment(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        call = self._call_for(fragment.get("index"), fragment.get("id"), function)
        call.name = call.name or str(function.get("name") or "")
        call.arguments = extended(call.arguments, arguments_text(function.get("arguments")))
        call.extras |= {k: v for k, v in fragment.items() if k not in _CALL_FIELDS and v}

    def _call_for(self, index: int | None, call_id: str | None, function: Json) -> ToolCall:
        """Indexes may be missing, start at 1 or all be 0, and ids may be empty."""
        call = self._by_index.get(index)
        if call and call_id and call.id and call_id != call.id:
            call = next((known for known in self._reply.calls if known.id == call_id), None)
        elif call and not call_id and function.get("name") and _begins_another(call, function):
            call = None
        if call is None:
            call = ToolCall()
            self._reply.calls.append(call)
        call.id = call.id or str(call_id or "")
        self._by_index[index] = call
        return call


def _begins_another(call: ToolCall, function: Json) -> bool:
    """With no id to go by: some servers repeat the name in each fragment of one call."""
    if call.name and call.name != function["name"]:
        return True
    try:
        call.parsed()
    except ValueError:
        return False
    return bool(call.arguments.strip() and arguments_text(function.get("arguments")).strip())
