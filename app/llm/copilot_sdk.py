"""Copilot's runtime, made to answer one round at a time so that our loop stays in charge.

The runtime wants to run the loop itself. So its tools only wait: a round ends when the model calls
them, and the next round hands them the results. That keeps a turn to one prompt on the plan.
"""

import asyncio
import logging
import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from copilot import CopilotClient, CopilotSession
from copilot.generated.rpc import SessionUpdateOptionsParams
from copilot.tools import Tool, ToolInvocation, ToolResult

from app.llm.base import OnText, silent_for
from app.llm.chat import CUT_SHORT
from app.llm.refusals import Refusal
from app.llm.reply import Reply, ToolCall, arguments_text
from skills.core.model import Message, ModelError, PromptTooLong, Usage
from skills.core.paging import Json, clip, to_text
from skills.core.secrets import redact

_START_SECONDS = 90
_PING_SECONDS = 5
_WAITING_SECONDS = 600
"""How long a session waits for its results. After that, a new one is told the story so far."""
_MOST_OWN_ROUNDS = 4
_UNNAMED = "default"
_SESSION = "copilot_session"
_NOTHING_OF_ITS_OWN: Json = {
    "available_tools": ["custom:*"],
    "skip_custom_instructions": True,
    "enable_config_discovery": False,
    "enable_on_demand_instruction_discovery": False,
    "enable_file_hooks": False,
    "enable_host_git_operations": False,
    "enable_session_store": False,
    "enable_session_telemetry": False,
    "enable_skills": False,
    "skip_embedding_retrieval": True,
    "memory": {"enabled": False},
    "large_output": {"enabled": False},  # or a long result is swapped for a preview
    "infinite_sessions": {"enabled": False},  # or old messages are swapped for a summary
}
_PROVIDER = ("base_url", "type", "api_key", "bearer_token", "wire_api", "model_id", "wire_model")

logging.getLogger("copilot").setLevel(logging.CRITICAL)  # it logs each error that it also raises


def _provider() -> Json | None:
    """The CLI's own variables for another server, which it ignores under the SDK."""
    given = {name: os.environ.get(f"COPILOT_PROVIDER_{name.upper()}") for name in _PROVIDER}
    return {name: value for name, value in given.items() if value} if given["base_url"] else None


def _failed(what: str, error: Exception, advice: str = "", *, passing: bool) -> ModelError:
    cause = clip(redact(str(error).strip().rstrip(".")), 500) or type(error).__name__
    message = f"{what}: {cause}. {advice}".strip()
    return ModelError(message, public="The model could not be reached.", passing=passing)


class Program:
    """One process for all calls. It sees the user's login, but not their hooks or MCP servers."""

    def __init__(self, client: CopilotClient, folder: Path) -> None:
        self.client, self.folder = client, folder
        self.broken = False
        self._waiting: dict[str, _Session] = {}

    @classmethod
    async def start(cls) -> Self:
        """COPILOT_CLI_PATH; else the CLI on PATH; else the runtime that the SDK downloads."""
        # A token that is there for GitHub's API would outrank the user's Copilot login.
        ours = ("PREMERGE_", "GITHUB_TOKEN", "GH_TOKEN")
        env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        if _provider():
            env.setdefault("COPILOT_MODEL", _UNNAMED)  # or it does not start
        named = env.get("COPILOT_CLI_PATH")
        installed = Path(shutil.which(named or "copilot") or named or "")
        try:
            if named or installed.is_absolute():  # a relative one may be the repository's own
                env["COPILOT_CLI_PATH"] = str(installed.absolute())
            elif env.get("COPILOT_OFFLINE", "").lower() in ("1", "true"):
                raise FileNotFoundError("it is not installed, and COPILOT_OFFLINE is set")
            return await cls._started(env)
        except Exception as error:  # the SDK has no error type of its own
            advice = "`npm install -g @github/copilot` installs it; COPILOT_CLI_PATH names another."
            raise _failed("Copilot CLI did not start", error, advice, passing=False) from None

    @classmethod
    async def _started(cls, env: dict[str, str]) -> Self:
        # Not in the SDK's "empty" mode, which would hide the stored login.
        client = await asyncio.to_thread(
            CopilotClient, env=env, working_directory=tempfile.gettempdir(), log_level="error"
        )
        program = cls(client, Path(tempfile.mkdtemp(prefix="premerge-copilot-")))
        try:
            await asyncio.wait_for(client.start(), _START_SECONDS)
        except BaseException:
            await program.stop()
            raise
        return program

    async def stop(self) -> None:
        try:
            with suppress(Exception):
                await asyncio.wait_for(self.client.stop(), _PING_SECONDS)
            await self.client.force_stop()
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    async def models(self) -> dict[str, int | None]:
        try:
            listed = [] if _provider() else await asyncio.wait_for(self.client.list_models(), 30)
        except Exception as error:
            advice = "If you are not signed in, run `copilot login`."
            raise _failed("Copilot did not list its models", error, advice, passing=True) from None
        return {
            model.id: model.capabilities.limits.max_prompt_tokens
            for model in listed
            if not (model.policy and model.policy.state == "disabled")
        }

    async def ask(
        self,
        model: str | None,
        messages: Sequence[Message],
        tools: Sequence[Json],
        on_text: OnText,
        schema: Json | None,
        silence_seconds: float,
    ) -> Reply:
        latest = next((one[_SESSION] for one in reversed(messages) if _SESSION in one), "")
        session, reply = self._waiting.pop(latest, None), Reply()
        try:
            if session and not await session.go_on(messages, tools):
                await session.close()
                session = None
            if session is None:
                session = _Session(self)
                await asyncio.wait_for(session.open(model, messages, tools, schema), _START_SECONDS)
            reply = await session.read(on_text, silence_seconds)
            return reply
        except (ModelError, Refusal):
            raise
        except Exception as error:
            self.broken = not await self.alive()
            raise _failed("Copilot's runtime failed", error, passing=self.broken) from None
        finally:
            if session and reply.calls and not reply.cut_short:
                reply.extras[_SESSION] = session.id
                self._waiting[session.id] = session
            elif session:
                await session.close()
            for old in [one for one in self._waiting.values() if one.is_stale]:
                if self._waiting.pop(old.id, None):
                    await old.close()

    async def alive(self) -> bool:
        try:
            await asyncio.wait_for(self.client.ping(), _START_SECONDS)
        except Exception:
            return False
        return True


class _Session:
    _session: CopilotSession

    def __init__(self, program: Program) -> None:
        self.id = ""
        self._program = program
        self._events: asyncio.Queue[Any] = asyncio.Queue()
        self._results: dict[str, asyncio.Queue[str]] = defaultdict(asyncio.Queue)
        self._asked: set[str] = set()
        """The model's calls that the runtime has neither passed on nor answered."""
        self._messages: list[Message] = []
        self._tools: Sequence[Json] = ()
        self._heard = time.monotonic()

    @property
    def is_stale(self) -> bool:
        return time.monotonic() - self._heard > _WAITING_SECONDS

    async def open(
        self,
        model: str | None,
        messages: Sequence[Message],
        tools: Sequence[Json],
        schema: Json | None,
    ) -> None:
        self._messages, self._tools = [dict(one) for one in messages], tools
        system = "\n\n".join(one["content"] for one in messages if one["role"] == "system")
        provider: Any = _provider()
        self._session = await self._program.client.create_session(
            model=model or (_UNNAMED if provider else None),
            provider=provider,
            system_message={"mode": "replace", "content": to_text(system) or "Answer the user."},
            tools=self._declared(),
            streaming=True,
            on_event=self._events.put_nowait,
            working_directory=str(self._program.folder),
            config_directory=str(self._program.folder),
            **_NOTHING_OF_ITS_OWN,
        )
        self.id = self._session.session_id
        await self._session.rpc.options.update(SessionUpdateOptionsParams(installed_plugins=[]))
        prompt = _transcript([one for one in messages if one["role"] != "system"])
        await self._session.send(to_text(prompt), response_schema=schema)

    async def go_on(self, messages: Sequence[Message], tools: Sequence[Json]) -> bool:
        """Hand over the results, unless the conversation is no longer the one that it holds."""
        known = len(self._messages)
        results = messages[known + 1 :]
        if list(messages[:known]) != self._messages or {one["role"] for one in results} != {"tool"}:
            return False
        self._messages = [dict(one) for one in messages]
        if tools != self._tools:
            self._tools = tools
            await self._session.set_tools(self._declared())
        for result in results:
            self._results[result["tool_call_id"]].put_nowait(result["content"])
        return True

    def _declared(self) -> list[Tool]:
        async def wait(call: ToolInvocation) -> ToolResult:
            return ToolResult(await self._results[call.tool_call_id].get())

        # The user's confirmations are asked for by our loop, before a result is handed over.
        plain: Json = {"skip_permission": True, "overrides_built_in_tool": True, "defer": "never"}
        return [
            Tool(tool["name"], tool.get("description", ""), wait, tool["parameters"], **plain)
            for tool in self._tools
        ]

    async def read(self, on_text: OnText, silence_seconds: float) -> Reply:
        reply, streamed, rounds = Reply(), set[str](), 0
        while not reply.cut_short and (self._asked or not reply.calls):
            # Calls that the runtime holds back until others are answered make a later round.
            if not (event := await self._next(1 if reply.calls else silence_seconds)):
                if reply.calls:
                    break
                raise silent_for(silence_seconds)
            match event.type.value, event.data:
                case "assistant.message_delta", delta if on_text:
                    streamed.add(delta.message_id)
                    on_text(delta.delta_content)
                case "assistant.message", message:
                    reply.text += message.content
                    self._asked |= {call.tool_call_id for call in message.tool_requests or ()}
                    if on_text and message.content and message.message_id not in streamed:
                        on_text(message.content)
                case "assistant.usage", usage:
                    # Left alone, it would ask for the rest of a cut reply and give only that.
                    reply.cut_short = CUT_SHORT.get((usage.finish_reason or "").lower())
                    spent = Usage(int(usage.input_tokens or 0), int(usage.output_tokens or 0))
                    reply.usage = spent + (reply.usage or Usage())
                    if (rounds := rounds + 1) > _MOST_OWN_ROUNDS:
                        raise ModelError("The model kept making calls that cannot be run.")
                case "assistant.turn_retry", _ if streamed:
                    reply.cut_short = "error"
                case "session.truncation" | "session.compaction_start", _:
                    raise PromptTooLong(
                        "Copilot dropped part of the conversation, so the answer cannot be "
                        "trusted. Set a smaller PREMERGE_MODEL_CONTEXT."
                    )
                case "session.error", error:
                    raise _refusal(error)
                case "external_tool.requested", call:
                    self._asked.discard(call.tool_call_id)
                    arguments = arguments_text(call.arguments)
                    reply.calls.append(ToolCall(call.tool_call_id, call.tool_name, arguments))
                case (
                    "tool.execution_complete",
                    call,
                ):  # it refuses unknown tools and bad JSON itself
                    self._asked.discard(call.tool_call_id)
                case "session.idle", _:
                    break
        return reply

    async def _next(self, seconds: float) -> Any:
        """None if there is no event in that time."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            with suppress(TimeoutError):
                event = await asyncio.wait_for(self._events.get(), min(left, _PING_SECONDS))
                self._heard = time.monotonic()
                return event
            if not await self._program.alive():
                raise ConnectionError("it has stopped")
        return None

    async def close(self) -> None:
        if self.id:
            with suppress(Exception):
                async with asyncio.timeout(_PING_SECONDS):
                    await self._session.abort()
                    await self._session.disconnect()
            shutil.rmtree(self._program.folder / "session-state" / self.id, ignore_errors=True)


def _refusal(error: Any) -> Refusal:
    status = error.status_code or {"rate_limit": 429}.get(error.error_type, 0)
    if error.error_type == "authentication" or "No GitHub OAuth token" in error.message:
        status = 401
    code = "insufficient_quota" if error.error_type == "quota" else error.error_code
    return Refusal({"message": error.message, "code": code}, status)


def _transcript(messages: Sequence[Message]) -> str:
    """A session starts from one prompt, so whatever came before it is told as text."""
    if len(messages) == 1:
        return str(messages[0]["content"])
    told = []
    for one in messages:
        calls = [f"\nCalled: {to_text(call['function'])}" for call in one.get("tool_calls", ())]
        told.append(f"<{one['role']}>\n{one['content'] or ''}{''.join(calls)}\n</{one['role']}>")
    return "\n\n".join(["Our conversation so far. Go on as the assistant.", *told])
