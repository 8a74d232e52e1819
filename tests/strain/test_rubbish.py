"""A GitHub or a model that sends the wrong shape gets a clear error, never a crash."""

import copy

import pytest

from app.agent.events import Failure, Question
from app.agent.turn import Agent
from skills.errors import SkillError
from tests.support.http import Response
from tests.support.model_server import delta, stream

pytestmark = pytest.mark.anyio

WRONG = [None, 7, "text", [7], {"a": 7}]
WHERE = {"owner": "acme", "repo": "app"}


def mutants(value):
    """Copies of a JSON value, each with one part missing or of another type."""
    yield from (wrong for wrong in copy.deepcopy(WRONG) if type(wrong) is not type(value))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {name: other for name, other in value.items() if name != key}
            yield from ({**value, key: mutant} for mutant in mutants(inner))
    elif isinstance(value, list) and value:
        yield from ([mutant] for mutant in mutants(value[0]))
    elif isinstance(value, str):
        yield "not \0 what / was # expected"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("get_github_issue", {**WHERE, "issue_number": 1}),
        ("get_pull_request", {**WHERE, "pull_number": 2}),
        ("search_github_issues", {"query": "title"}),
        ("create_github_issue", {**WHERE, "title": "T", "labels": ["bug"]}),
        ("comment_on_issue", {**WHERE, "issue_number": 1, "body": "Hi"}),
        ("git_branches", {"repo_path": "acme/app"}),
        pytest.param("review_changes", {"source": "acme/app#2"}, marks=pytest.mark.peer),
    ],
)
async def test_any_field_from_github_may_be_wrong(repo, github, runtime, name, arguments):
    repo.commit({"a.py": "a = 1\n"})
    repo.branch("topic")
    repo.commit({"a.py": "a = 2\n"})
    hosted = github.add_repo("acme/app", repo)
    extra = {"labels": [{"name": "bug"}], "assignees": [{"login": "a"}], "state_reason": "done"}
    github.add_issue(hosted, 1, comments=["Hi"], **extra)
    github.add_pull(hosted, 2, "topic", body="Fixes #1", reviews=[{"body": "Good"}])
    ctx, skill = runtime.remote(github.add_user("member")), runtime.registry.get(name)
    honest, answers, lies = github.api, {}, {}

    def api(request, path, token):
        response = honest(request, path, token)
        answers.setdefault(path, response.body)
        return Response(200, lies[path]) if path in lies else response

    github.api, faults = api, []
    await skill.bind(arguments).whole(ctx)
    for path, answer in list(answers.items()):
        for mutant in mutants(answer):
            lies = {path: mutant}
            try:
                skill.render(await skill.bind(arguments).whole(ctx))
            except SkillError as error:
                faults += [(path, mutant)] * ("unexpectedly" in str(error))
    assert not faults


FUNCTION = {"name": "git_status", "arguments": "{}"}
CALL = {"index": 0, "id": "a", "function": FUNCTION}
OUTPUT = [{"type": "function_call", "call_id": "a", **FUNCTION}]
USAGE = {"prompt_tokens": 1, "input_tokens": 1}


@pytest.mark.parametrize(
    ("api", "event"),
    [
        ("chat", {**delta("stop", content="Hi", tool_calls=[CALL]), "usage": USAGE}),
        ("chat", delta("stop", content=[{"text": "Hi"}], reasoning_details=[{}])),
        ("chat", {"error": {"message": "No", "code": 400}}),
        ("responses", {"type": "response.completed", "response": {"output": OUTPUT}}),
        ("responses", {"type": "response.output_item.done", "item": OUTPUT[0]}),
        (
            "responses",
            {"type": "response.incomplete", "response": {"incomplete_details": {"reason": "x"}}},
        ),
    ],
)
async def test_any_field_from_the_model_may_be_wrong(model, runtime, ctx, api, event):
    runtime.model.api, faults = api, []
    agent = Agent(ctx, runtime.registry, runtime.model)
    for mutant in mutants(event):
        model.will(stream(mutant, "[DONE]"))
        last = [each async for each in agent.turn(Question("Hi")).events()][-1]
        if isinstance(last, Failure) and (last.code == "internal" or "connection" in last.message):
            faults.append((mutant, last.message))
    assert not faults


@pytest.mark.parametrize("leaked", ['{"name": 7}', '{"name": {}}', "[7]", '{"name": "x'])
async def test_a_call_written_as_text_may_be_wrong(model, runtime, ctx, leaked):
    model.will(f"<tool_call>{leaked}</tool_call>")
    turn = Agent(ctx, runtime.registry, runtime.model).turn(Question("Hi"))
    assert [each async for each in turn.events()][-1].code == "model_failed"
