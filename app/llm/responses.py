"""The Responses format, used statelessly: the whole conversation goes with each request."""

from collections.abc import Iterator, Sequence, Set

from app.llm.refusals import Refusal
from app.llm.reply import Reply, ToolCall, extended, without
from skills.core.model import Message, Usage
from skills.core.paging import Json

PATH = "/responses"
MAX_TOKENS_FIELD = "max_output_tokens"
_REASONING = "reasoning_items"
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def request(
    messages: Sequence[Message], tools: Sequence[Json], schema: Json | None, rejected: Set[str]
) -> Json:
    body: Json = {
        "input": [without(item, rejected) for message in messages for item in _items(message)],
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if tools:  # strict, the default here, would make every optional argument required
        body["tools"] = [{"type": "function", **tool, "strict": False} for tool in tools]
    if schema:
        strict = {"name": "answer", "strict": True, "schema": schema}
        body["text"] = {"format": {"type": "json_schema", **strict}}
    return without(body, rejected)


def _items(message: Message) -> Iterator[Json]:
    if message["role"] == "tool":
        call_id, output = message["tool_call_id"], message["content"]
        yield {"type": "function_call_output", "call_id": call_id, "output": output}
        return
    yield from message.get(_REASONING, ())
    if message["content"]:
        yield {name: message[name] for name in ("role", "content", "phase") if name in message}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


class Decoder:
    def __init__(self) -> None:
        self.ended = False
        self._reply = Reply()
        self._items: dict[object, Json] = {}
        self._spoke = False

    def feed(self, event: Json) -> str:
        kind, position = event.get("type"), event.get("output_index")
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            self._spoke = True
            return str(event.get("delta") or "")
        if kind == "error" or event.get("error"):
            raise Refusal(event)
        if kind in ("response.output_item.added", "response.output_item.done"):
            item = dict(event["item"])
            self._items[item.get("call_id", item.get("id")) if position is None else position] = (
                item
            )
        elif kind == "response.function_call_arguments.delta" and position in self._items:
            item = self._items[position]
            item["arguments"] = extended(item.get("arguments") or "", event["delta"])
        elif kind in _ENDINGS:
            return self._end(event.get("response") or {}, kind.removeprefix("response."))
        elif event.get("object") == "response":  # the server did not stream
            return self._end(event, event.get("status", "completed"))
        return ""

    def _end(self, response: Json, status: str) -> str:
        self.ended = True
        if status == "failed":
            raise Refusal(response.get("error"))
        if status == "incomplete":
            reason = (response.get("incomplete_details") or {}).get("reason") or "error"
            self._reply.cut_short = "length" if reason == "max_output_tokens" else str(reason)
        if usage := response.get("usage"):
            counts = (usage.get(name) or 0 for name in ("input_tokens", "output_tokens"))
            self._reply.usage = Usage(*map(int, counts))
        if output := response.get("output"):
            self._items = dict(enumerate(map(dict, output)))
        if self._spoke:
            return ""
        messages = (item for item in self._items.values() if item.get("type") == "message")
        return "".join(part.get("text", "") for item in messages for part in item["content"])

    def reply(self) -> Reply:
        items = self._items.values()
        self._reply.calls = [
            ToolCall.of(item) for item in items if item.get("type") == "function_call"
        ]
        if reasoning := [item for item in items if item.get("encrypted_content")]:
            self._reply.extras[_REASONING] = reasoning
        if phases := [item["phase"] for item in items if item.get("phase")]:
            self._reply.extras["phase"] = phases[-1]
        return self._reply
