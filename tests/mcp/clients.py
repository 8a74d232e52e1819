"""Clients for the tests: the SDK's own, and one that shows the raw lines."""

import json
import os
import subprocess
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.serving import PREMERGE, TOKEN

BEARER = {"Authorization": f"Bearer {TOKEN}"}


def over_stdio(*flags, mode="auto"):
    command = StdioServerParameters(command=PREMERGE, args=["mcp", *flags], env=dict(os.environ))
    return Client(command, mode=mode)


@asynccontextmanager
async def over_http(server, mode="auto", **options):
    """With no time limit, since a dropped connection would pass for a cancellation."""
    async with (
        httpx2.AsyncClient(headers=BEARER, timeout=None, **options) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def text_of(result):
    [block] = result.content
    assert result.structured_content is None
    return block.text


def json_of(result):
    assert not result.is_error, text_of(result)
    return json.loads(text_of(result))


def initialize(revision):
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}
    return {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}


class Wire(subprocess.Popen):
    """`premerge mcp`, line by line. Use as a context manager."""

    def __init__(self, *flags, revision="2025-06-18", before=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__([PREMERGE, "mcp", *map(str, flags)], **pipes, **options)
        if before:
            self.write(json.dumps(before).encode())
            assert "result" in self.read()
        self.write(json.dumps(initialize(revision)).encode())
        self.greeting = self.read()["result"]
        self.send("notifications/initialized")

    def write(self, line):
        self.stdin.write(line + b"\n")
        self.stdin.flush()

    def send(self, method, params=None, **fields):
        message = {"jsonrpc": "2.0", "method": method, "params": params or {}, **fields}
        self.write(json.dumps(message).encode())

    def read(self):
        return json.loads(self.stdout.readline())

    def ask(self, method, params=None):
        self.send(method, params, id="asked")
        return self.read()["result"]

    def call(self, name, **arguments):
        return self.ask("tools/call", {"name": name, "arguments": arguments})["content"][0]["text"]
