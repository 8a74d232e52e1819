"""A scripted model: an OpenAI-compatible server that says what the test queued."""

import json
from collections import deque

from tests.support.http import LoopbackServer, Response

EVENT_STREAM = {"Content-Type": "text/event-stream"}


def event(data):
    return f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def stream(*events):
    """These events, each a JSON value, a string such as "[DONE]", or raw bytes."""
    return Response(200, (e if isinstance(e, bytes) else event(e) for e in events), EVENT_STREAM)


def says(*pieces):
    return stream(*(delta(content=piece) for piece in pieces), delta("stop"), "[DONE]")


def calls(*wanted, **one):
    """`calls(git_status={})`, or `calls(("a", {...}), ("a", "raw arguments"))`."""
    fragments = [
        {
            "index": index,
            "id": f"call_{index}_{name}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": args if isinstance(args, str) else json.dumps(args),
            },
        }
        for index, (name, args) in enumerate([*wanted, *one.items()])
    ]
    return stream(delta(tool_calls=fragments), delta("tool_calls"), "[DONE]")


class ModelServer(LoopbackServer):
    """Queue replies with `will(...)`; `otherwise(body)` answers once the queue is empty.

    A reply is a `Response`, a string to say, or a function from the request's body to either.
    """

    def __init__(self):
        super().__init__()
        self.url = f"{self.origin}/v1"
        self.requests = []
        self.pages = {}
        """What its other paths answer, such as `/v1/models`. Requests for them go in `asked`."""
        self.asked = []
        self.otherwise = Response(400, {"error": {"message": "the script has run out"}})
        self._script = deque()

    @property
    def env(self):
        return {
            "PREMERGE_MODEL_URL": self.url,
            "PREMERGE_MODEL": "scripted",
            "PREMERGE_MODEL_CONTEXT": "128000",
        }

    @property
    def bodies(self):
        return [request.json for request in self.requests]

    @property
    def tool_results(self):
        """The skill results in the latest request."""
        return [m["content"] for m in self.requests[-1].json["messages"] if m["role"] == "tool"]

    def will(self, *replies):
        self._script.extend(replies)

    def respond(self, request):
        if not request.path.endswith(("/chat/completions", "/responses")):
            self.asked.append(request)
            page = self.pages.get(request.path, Response(404))
            page = page(request) if callable(page) else page
            return page if isinstance(page, Response) else Response(200, page)
        self.requests.append(request)
        if fault := _history_fault(request.json.get("messages", [])):
            return Response(400, {"error": {"message": fault}})
        reply = self._script.popleft() if self._script else self.otherwise
        reply = reply(request.json) if callable(reply) else reply
        return says(reply) if isinstance(reply, str) else reply

    def hangs(self, *first):
        """A reply that sends these events and then only comments, until the client leaves."""

        def body():
            yield from map(event, first)
            while not self.closing.wait(0.02):
                yield b": waiting\n\n"

        return Response(200, body(), EVENT_STREAM)


def _history_fault(messages):
    """The rules that OpenAI and llama-server enforce on a conversation."""
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "a tool message answers no call"
            waiting.remove(message["tool_call_id"])
        elif waiting or message.get("tool_calls") == []:
            return "a tool call has no answer, or the list of calls is empty"
        for call in message.get("tool_calls", []):
            waiting.append(call["id"])
            try:
                json.loads(call["function"]["arguments"])
            except ValueError:
                return "arguments in the history are not JSON"
    return "a tool call has no answer" if waiting else None
