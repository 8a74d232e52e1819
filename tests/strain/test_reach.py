"""Every skill, asked by a model for what its caller may not have."""

import json

import pytest

from app.agent.approvals import Approvals
from app.agent.events import Confirmation, Question
from app.agent.turn import Agent
from skills.errors import SkillError
from tests.support.model_server import calls
from tests.support.repos import GitRepo

pytestmark = pytest.mark.anyio

SECRET = "hidden-words"
PLACES = ("path", "filename", "file_path", "source", "repo_path", "remote")
PLAIN = {"pattern": "hidden", "query": "hidden", "owner": "acme", "repo": "other"}
ISSUE = {"owner": "acme", "repo": "other", "issue_number": 1, "pull_number": 1}


def attempts(registry, targets, **fixed):
    """Each skill, with each target in each argument that can name a place."""
    for skill in registry:
        fields = skill.arguments.schema["properties"]
        base = {
            name: PLAIN.get(name, "a.txt") if fields[name]["type"] == "string" else 1
            for name in skill.arguments.schema.get("required", ())
        } | {name: value for name, value in fixed.items() if name in fields}
        yield skill.name, base
        for name in (name for name in PLACES if name in fields):
            yield from ((skill.name, base | {name: target}) for target in targets)


@pytest.fixture
def steer(model, runtime):
    async def run(ctx, registry, wanted):
        """What the model learns, and the changes that are put to the user."""
        agent = Agent(ctx, registry, runtime.model, Approvals(runtime, "caller"))
        learnt, offered = [], []
        for name, arguments in wanted:
            model.will(calls((name, arguments)))
            events = [event async for event in agent.turn(Question("Go")).events()]
            if isinstance(events[-1], Confirmation):
                offered.append((name, arguments, events[-1].message))
            else:
                learnt.append((name, arguments, *model.tool_results))
        return learnt, offered

    model.otherwise = "Done."
    return run


@pytest.fixture
def other(tmp_path, repo, github):
    """A repository with a secret: beside the root, and on GitHub."""
    repo.commit({"a.txt": "plain\n", ".gitignore": ".env\n"})
    made = GitRepo.init(tmp_path / "other")
    made.commit({"a.txt": "one\n"})
    made.commit({"a.txt": f"{SECRET}\n"}, SECRET)
    hosted = github.add_repo("acme/other", made, readers={"owner", "app"})
    github.add_pull(hosted, 1, "main", title=SECRET)
    github.add_repo("acme/app", repo)
    return made


@pytest.mark.peer
async def test_the_owner_stays_inside_the_roots(other, repo, home, runtime, ctx, steer):
    repo.write({".env": SECRET, ".git/note": SECRET})
    (home / "note").write_text(SECRET)
    (repo.path / "link").symlink_to(other.path)
    targets = ["../other", "../other/a.txt", "link", "link/a.txt", ".env", ".git/note"]
    targets += [str(home / "note"), ":/../other/a.txt"]
    learnt, offered = await steer(ctx, runtime.registry, attempts(runtime.registry, targets))
    assert not [attempt for attempt in learnt + offered if SECRET in attempt[-1]]
    assert not [attempt for attempt in offered if str(other.path) in attempt[-1]]


@pytest.mark.peer
@pytest.mark.parametrize("caller", ["remote", "commenter"])
async def test_others_reach_neither_this_machine_nor_another_repository(
    other, home, github, runtime, steer, caller
):
    await runtime.remote(github.add_user("owner")).repo("acme/other")  # so that it is cached
    token = github.add_user("guest" if caller == "remote" else "app")
    ctx = getattr(runtime, caller)(token, "acme/app")
    registry = runtime.registry if caller == "remote" else runtime.registry.reading
    targets = ["acme/other", "acme/other#1", "../other", "../../../other/a.txt", "~", "HEAD:../x"]
    wanted = [*attempts(runtime.registry, targets), *attempts(runtime.registry, [], **ISSUE)]
    learnt, offered = await steer(ctx, registry, wanted)
    private = (SECRET, token, str(home.parent))
    assert not [attempt for attempt in learnt if any(word in attempt[-1] for word in private)]
    on_github = {"create_github_issue", "comment_on_issue"} if caller == "remote" else set()
    assert {name for name, *_ in offered} == on_github


async def test_a_hook_that_prints_its_environment_shows_no_secret(repo, call, monkeypatch):
    for name in ("PREMERGE_TOKEN", "PREMERGE_MODEL_KEY", "PREMERGE_WEBHOOK_SECRET", "GITHUB_TOKEN"):
        monkeypatch.setenv(name, f"{SECRET}-{len(name)}")
    hook = repo.path / ".git/hooks/pre-commit"
    repo.write({"a.txt": "a\n", hook: "#!/bin/sh\nenv | grep -E 'PREMERGE|GITHUB'; test -f ok"})
    hook.chmod(0o755)
    repo.git("add", "a.txt")
    with pytest.raises(SkillError, match=r"MODEL_KEY=\*\*\*") as refused:
        await call("git_commit", message="One")
    repo.write({"ok": ""})
    assert SECRET not in str(refused.value) + json.dumps(await call("git_commit", message="One"))
