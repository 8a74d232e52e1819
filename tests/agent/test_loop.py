import asyncio
import json
from datetime import UTC, datetime

import pytest

from app.agent.conversation import cost
from app.agent.events import Activity, Attachment, Progress
from skills.registry import skill
from tests.support.model_server import calls, says

pytestmark = pytest.mark.anyio


@pytest.fixture
def extra(runtime):
    """Add a read skill to the registry."""

    def add(function):
        runtime.registry.get("git_status")
        runtime.registry._by_name[function.__name__] = skill()(function)

    return add


def offered(body):
    return [tool["function"]["name"] for tool in body.get("tools", [])]


async def test_a_skill_runs_between_two_rounds(repo, model, turn):
    repo.commit({"a.txt": "a\n"})
    repo.branch("feature/x")
    repo.write({"a.txt": "b\n"})
    model.will(calls(git_status={}), says("One ", "file."))
    events = await turn("Anything uncommitted?")
    assert (events.of(Activity), events.text) == ([Activity("`git_status`")], "One file.")
    assert json.loads(model.tool_results[0])["is_clean"] is False
    system = model.bodies[0]["messages"][0]["content"]
    assert all(fact in system for fact in ("feature/x", "repo", f"{datetime.now(UTC):%Y-%m-%d}"))


async def test_reads_of_one_round_run_at_once(model, turn, extra):
    both = asyncio.Barrier(2)

    async def meet(ctx, name: str):
        ctx.progress(1, 2, name)
        await asyncio.wait_for(both.wait(), 5)
        return name

    extra(meet)
    model.will(calls(("meet", {"name": "a"}), ("meet", {"name": "b"})), "Met.")
    events = await turn("Go")
    assert model.tool_results == ["a", "b"]
    assert Progress(1, 2, "a") in events


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (("git_log", '{"max_count": '), "not a valid JSON object"),
        (("git_log", "[1]"), "not a valid JSON object"),
        (("git_statsu", {}), "Did you mean 'git_status'"),
        (("git_log", {"count": 1}), "Did you mean 'max_count'"),
        (("git_log", {"max_count": "many"}), "max_count: Input should be a valid integer"),
        (("load_toolset", {"name": "nope"}), "one of: git"),
        (("crash", {}), "failed unexpectedly (KeyError)"),
    ],
)
async def test_faults_go_back_to_the_model(model, turn, extra, call, advice):
    async def crash(ctx):
        raise KeyError("secret detail")

    extra(crash)
    model.will(calls(call), "Sorry.")
    assert (await turn("Go")).text == "Sorry."
    assert advice in model.tool_results[0]
    assert "secret detail" not in model.tool_results[0]


async def test_other_toolsets_are_loaded_on_request(model, turn):
    model.will(calls(load_toolset={"name": "github"}), "Ready.")
    await turn("Open an issue")
    first, second = map(offered, model.bodies)
    assert 20 <= len(first) <= 30
    assert "create_github_issue" in set(second) - set(first)


async def test_the_last_round_has_no_tools(model, turn):
    model.otherwise = lambda body: calls(git_status={}) if "tools" in body else "Enough."
    assert (await turn("Go")).text == "Enough."
    assert len(model.requests) == 25


async def test_a_model_that_never_answers_is_stopped(model, turn):
    model.otherwise = lambda body: calls(nothing={})
    assert "No answer after 25 rounds" in (await turn("Go")).failure


@pytest.mark.parametrize("window", [2048, 4096, 16_000])
async def test_everything_is_kept_inside_the_window(repo, model, runtime, turn, window):
    runtime.model.window = window
    repo.commit({"big.txt": 'a "quoted" line, ünïcode\n' * 5000})
    read = ("read_file", {"path": "big.txt"})
    model.will(*(calls(read, read, read) for _ in range(8)), "Done.")
    history = [{"role": role, "content": "old " * 900} for role in ("user", "assistant") * 20]
    attached = [Attachment("The open file a.py", "x = 1\n" * 20_000)]
    events = await turn("The question", history=history, attachments=attached)
    assert events.text == "Done."
    for body in model.bodies:
        assert cost(body["messages"]) + cost(body["tools"]) < window * 0.9
        system, first, *_ = body["messages"]
        assert "Dropped to fit your window" in system["content"]
        assert first["role"] == "user"
        assert any(m["content"].endswith("The question") for m in body["messages"])
    assert "quoted" in model.tool_results[-3]
    assert any("dropped to fit" in result for result in model.tool_results)


async def test_a_question_too_long_for_the_window_is_refused_not_cut(model, runtime, turn):
    runtime.model.window = 4096
    assert "does not fit the model's window" in (await turn("word " * 9000)).failure
    assert model.requests == []


async def test_a_small_window_gets_one_skill_of_each_kind_in_short_form(model, runtime, turn):
    runtime.model.window = 4096
    model.will(calls(git_status={"page": 1}), "Clean.")
    await turn("Go")
    wanted = {"read_file", "search_code", "check_merge", "get_github_issue", "load_toolset"}
    assert wanted <= set(offered(model.bodies[0]))
    assert "repo_path" not in json.dumps(model.bodies[0]["tools"])
    assert "is_clean" in model.tool_results[0]
