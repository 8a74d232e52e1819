import pytest

from skills.errors import SkillError
from tests.strain.test_rubbish import mutants
from tests.support.http import Response

pytestmark = [pytest.mark.anyio, pytest.mark.peer, pytest.mark.timeout(600)]


@pytest.mark.parametrize("github", ["plain"], indirect=True)
@pytest.mark.parametrize("name", ["get_pull_request", "get_checks", "save_pull_request"])
async def test_any_field_may_be_wrong(github, hosted, repo, ctx, runtime, name):
    commit, arguments = repo.git("rev-parse", "HEAD"), {"title": "T", "draft": True}
    if name != "save_pull_request":
        arguments = {"owner": "acme", "repo": "widgets", "pull_number": 1}
        github.add_thread(hosted, github.open_pull(hosted, "topic"), "Typo")
    run = github.add_run(commit, "test", "failure", output={"title": "T", "annotations_count": 1})
    github.annotations[run] = [{"path": "a.py", "start_line": 1, "message": "Unused"}]
    github.statuses[commit].append({"context": "ci", "state": "error"})
    github.add_workflow(commit, 1, None)
    honest, answers, lies = github.api, {}, {}

    def api(request, path, token):
        if (key := (request.method, path)) not in answers:
            answers[key] = honest(request, path, token)
        return Response(200, lies[key]) if key in lies else answers[key]

    github.api, call, faults = api, runtime.registry.get(name).bind(arguments), []
    await call.whole(ctx)
    for key, answer in list(answers.items()):
        for mutant in mutants(answer.body) if answer.status < 300 else ():
            lies = {key: mutant}
            try:
                await call.whole(ctx)
            except SkillError as error:
                faults += [(key, error.__cause__)] if "unexpectedly" in str(error) else []
    assert faults == []
