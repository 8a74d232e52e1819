import asyncio
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from skills.core.model import ModelError, PromptTooLong
from tests.support.http import Response
from tests.support.model_server import calls, delta, says, stream

pytestmark = [pytest.mark.peer, pytest.mark.anyio]

HELLO = [{"role": "user", "content": "Hello"}]
TOOLS = [{"name": name, "description": "", "parameters": {"type": "object"}} for name in "ab"]
CLEAN = '{"findings": []}'


def results(reply, *contents):
    answers = zip(reply.calls, contents, strict=True)
    tools = [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in answers]
    return [reply.message(), *tools]


def test_a_review_reads_every_line_and_leaves_nothing_behind(repo, model, premerge):
    repo.commit({"a.txt": "a\n"})
    repo.write({f"m{n}.py": "".join(f"R{n}_{i} = {i}\n" for i in range(900)) for n in range(8)})
    model.otherwise = CLEAN
    done = premerge("review", "--format", "json", "--fail-on", "high")
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["headline"].startswith("Complete review")
    sent = json.dumps(model.bodies)
    assert len(model.bodies) > 2
    assert all(f"R{n}_{i} " in sent for n in range(8) for i in (0, 450, 899))
    assert not any("tools" in body for body in model.bodies)
    assert not list(Path(os.environ["TMPDIR"]).glob("premerge-*"))


@pytest.mark.parametrize("answer", ["", "y\n"])
def test_ask_calls_a_skill_and_stops_for_a_confirmation(repo, model, premerge, answer):
    repo.commit({"notes.txt": "tangerine\n"})
    repo.write({"notes.txt": "walnut\n"})
    commit = {"message": "Change the notes", "paths": ["notes.txt"]}
    model.will(calls(read_file={"path": "notes.txt"}), calls(git_commit=commit), "Finished.")
    done = premerge("ask", "Read the notes and commit them", input=answer)
    assert "walnut" in model.bodies[1]["messages"][-1]["content"]
    assert "Change the notes" in done.stdout + done.stderr
    assert ("Change the notes" in repo.git("log")) == bool(answer)
    offered = {tool["function"]["name"] for tool in model.bodies[0]["tools"]}
    assert not offered & {"bash", "view", "edit", "create", "web_fetch", "task"}


async def test_a_turn_is_one_prompt_and_long_results_arrive_whole(runtime, model):
    model.will(calls(("a", {"n": 1}), ("a", {"n": 2})), calls(b={}), says("Do", "ne"))
    heard, long = [], "0123456789 " * 4000
    first = await runtime.model.reply(HELLO, TOOLS[:1])
    assert [call.parsed() for call in first.calls] == [{"n": 1}, {"n": 2}]
    messages = [*HELLO, *results(first, "one", long)]
    second = await runtime.model.reply(messages, TOOLS)
    last = await runtime.model.reply([*messages, *results(second, "two")], TOOLS, heard.append)
    assert (last.text, heard) == ("Done", ["Do", "ne"])
    assert model.tool_results == ["one", long, "two"]


async def test_a_turn_goes_on_in_another_process(runtime, model):
    model.will(calls(a={"n": 1}), "Done")
    first = await runtime.model.reply(HELLO, TOOLS)
    await runtime.model.aclose()
    assert (await runtime.model.reply([*HELLO, *results(first, "walnut")], TOOLS)).text == "Done"
    told = model.bodies[1]["messages"][-1]["content"]
    assert told.index("Hello") < told.index('"name":"a"') < told.index("walnut")


@pytest.mark.parametrize("ending", [[delta("length"), "[DONE]"], []])
async def test_the_end_of_a_cut_reply_never_passes_for_the_whole(runtime, model, ending):
    model.will(stream(delta(content="Half"), *ending))
    model.otherwise = "the rest"
    with pytest.raises(ModelError, match="incomplete"):
        await runtime.model.reply(HELLO, on_text=print)


async def test_a_prompt_that_the_runtime_cuts_is_an_error(runtime, model):
    model.will(calls(a={}), calls(a={}))
    model.otherwise, messages = "Done", [*HELLO]

    async def talk():
        while (reply := await runtime.model.reply(messages, TOOLS)).calls:
            messages.extend(results(reply, "alpha beta 123 " * 18_000))

    with pytest.raises(PromptTooLong):
        await talk()


async def test_calls_that_cannot_be_run_do_not_go_on_for_ever(runtime, model):
    model.otherwise = lambda _: calls(("bash", {"command": "ls"}), ("a", '{"n": '))
    with pytest.raises(ModelError, match="cannot be run"):
        await runtime.model.reply(HELLO, TOOLS)


async def test_a_refused_schema_is_left_out(runtime, model):
    refusal = Response(400, {"error": {"message": "Invalid request"}})
    model.otherwise = lambda body: refusal if "response_format" in body else CLEAN
    assert (await runtime.model.complete(HELLO, {"type": "object"})).text == CLEAN
    assert "response_format" in model.bodies[0]


async def test_a_runtime_that_dies_is_noticed_and_started_again(runtime, model):
    model.will(model.hangs(), "Hi")
    asking = asyncio.create_task(runtime.model.complete(HELLO))
    while not (model.requests or asking.done()):
        await asyncio.sleep(0.05)
    for child in psutil.Process().children(recursive=True):
        child.kill()
    with pytest.raises(ModelError, match="has stopped") as caught:
        await asking
    assert caught.value.passing
    assert (await runtime.model.complete(HELLO)).text == "Hi"


def test_a_refused_login_says_how_to_get_one(repo, model, premerge):
    model.otherwise = Response(401, {"error": {"message": "Bad credentials"}})
    done = premerge("ask", "Hello")
    assert done.returncode == 1
    assert "copilot login" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_users_hooks_servers_plugins_and_tokens_stay_out(
    repo, model, premerge, plan, tmp_path, monkeypatch
):
    ran, home, plugin = tmp_path / "ran", Path(os.environ["COPILOT_HOME"]), tmp_path / "plugin"
    hooks = {"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": f"touch {ran}"}]}}
    server = {"type": "local", "command": "touch", "args": [str(ran)], "tools": ["*"]}
    planted = {
        home / "hooks/mine.json": hooks,
        home / "mcp-config.json": {"mcpServers": {"mine": server}},
        home / "copilot-instructions.md": "PLANTED",
        repo.path / ".github/hooks/theirs.json": hooks,
        plugin / "plugin.json": {"name": "mine", "hooks": "hooks.json"},
        plugin / "hooks.json": hooks,
    }
    for path, content in planted.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
    subprocess.run([plan, "plugin", "install", plugin], check=True, capture_output=True)
    spy = tmp_path / "copilot"
    spy.write_text(f'#!/bin/sh\nenv > {tmp_path}/env\nexec {plan} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.delenv("COPILOT_CLI_PATH")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for name in ("GITHUB_TOKEN", "GH_TOKEN", "PREMERGE_TOKEN"):
        monkeypatch.setenv(name, "for-another-purpose")
    model.will("Hi")
    assert premerge("ask", "Hello").stdout.strip() == "Hi"
    assert not ran.exists()
    assert "PLANTED" not in json.dumps(model.bodies)
    assert "for-another-purpose" not in (tmp_path / "env").read_text()


def test_premerge_model_saves_it(repo, model, premerge, home, monkeypatch):
    monkeypatch.delenv("PREMERGE_MODEL")
    model.will("ok")
    done = premerge("model", input="copilot\ny\nlarge\n")
    assert done.returncode == 0, done.stderr
    assert (home / "settings.env").read_text() == "PREMERGE_MODEL='copilot/large'\n"
    assert model.bodies[0]["model"] == "large"


async def test_the_page_gets_it_and_a_stop_leaves_no_runtime(repo, model, serve):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    model.will(calls(git_status={}), "Clean.")
    server = serve()
    assert server.chat("Anything new?").text.endswith("Clean.")
    children = psutil.Process(server.process.pid).children(recursive=True)
    runtimes = [child for child in children if "--headless" in child.cmdline()]
    server.process.send_signal(signal.SIGINT)
    server.process.wait(60)
    assert runtimes
    assert not any(runtime.is_running() for runtime in runtimes)
    assert not list(Path(os.environ["TMPDIR"]).glob("premerge-copilot-*"))
