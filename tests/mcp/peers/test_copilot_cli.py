"""The real Copilot CLI, offline, with a scripted model and our plugin."""

import json
import os
import re
import shutil

import pytest

from tests.plugin.files import CHECKOUT, agent_tools, procedures
from tests.support.github_pulls import AuthorGitHub, Storage, job_log
from tests.support.model_server import ModelServer, calls

pytestmark = [pytest.mark.peer, pytest.mark.timeout(600)]

AGENT = ("--agent", "premerge:premerge")
SHOP = {"cart.py": "def total(items):\n    return 0\n", "pay.py": "from cart import total\n"}


@pytest.fixture
def hosts_model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def copilot(program, hosts_model):
    run = program("@github/copilot@1.0.102", "copilot")

    def succeed(*args, **env):
        done = run(
            *args,
            COPILOT_OFFLINE="true",
            COPILOT_AUTO_UPDATE="false",
            COPILOT_PROVIDER_BASE_URL=hosts_model.url,
            COPILOT_MODEL="scripted",
            **env,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return succeed


@pytest.fixture
def github(home, tmp_path_factory, monkeypatch):
    with Storage() as logs, AuthorGitHub(tmp_path_factory.mktemp("github"), logs) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        (home / "settings.env").write_text(f"GITHUB_TOKEN={server.add_user('me')}\n")
        yield server


def install(copilot):
    said = copilot("plugin", "marketplace", "add", CHECKOUT)
    return said + copilot("plugin", "install", "premerge@premerge")


def ours(**wanted):
    return calls(*((f"premerge-{name}", arguments) for name, arguments in wanted.items()))


def follow(copilot, model, skill, *steps):
    """The agent loads the skill and takes these steps, which the skill names. Gives the results."""
    model.will(calls(skill={"skill": skill}), *steps, "Done.")
    assert copilot("-p", skill, "-s", "--allow-tool=premerge", *AGENT).strip() == "Done."
    messages = model.bodies[-1]["messages"]
    assert any(procedures()[skill] in str(message["content"]) for message in messages)
    for call in [call for message in messages for call in message.get("tool_calls", [])][1:]:
        assert f"`{call['function']['name'].removeprefix('premerge-')}`" in procedures()[skill]
    return model.tool_results[1:]


def test_it_installs_with_no_warning_and_its_agent_has_no_shell(copilot, hosts_model, repo):
    said = install(copilot)
    assert "6 skills" in said
    assert not re.search("(?i)warn|deprecat", said)
    hosts_model.will("Hello.")
    assert copilot("-p", "hello", "-s", *AGENT).strip() == "Hello."
    [asked] = hosts_model.bodies
    assert "You are premerge" in json.dumps(asked["messages"])
    offered = {tool["function"]["name"] for tool in asked["tools"]}
    assert offered - {"sql"} == {name.replace("/", "-") for name in agent_tools()}


def test_an_agent_that_breaks_a_caller_is_sent_back_once(copilot, hosts_model, repo):
    repo.commit(SHOP)
    repo.write({"old.py": "from cart import never_there\n"})
    install(copilot)
    rename = {"path": str(repo.path / "cart.py"), "old_str": "total", "new_str": "amount"}
    hosts_model.will(calls(edit=rename), "Renamed.", "I leave it so.")
    assert "I leave it so." in copilot("-p", "rename total", "-s", "--allow-tool=write")
    assert len(hosts_model.bodies) == 3
    reason = hosts_model.bodies[-1]["messages"][-1]["content"]
    assert "- pay.py:1: " in reason
    assert "old.py" not in reason


def test_it_says_when_the_program_is_missing(copilot, hosts_model, repo):
    install(copilot)
    folders = os.environ["PATH"].split(os.pathsep)
    path = [folder for folder in folders if not shutil.which("premerge", path=folder)]
    hosts_model.will("Hello.")
    said = copilot("-p", "hello", PATH=os.pathsep.join(path))
    assert "pipx install" in said
    assert "pipx install" in hosts_model.bodies[-1]["messages"][-1]["content"]


def large_branch(repo):
    """Several full chunks, dense with what JSON escapes, and a caller left behind."""
    repo.commit(SHOP)
    repo.branch("feature")
    tables = {
        f"table{n}.py": "".join(f'row_{n}_{i} = ["\\t", "é", "{i}"]\n' for i in range(700))
        for n in range(4)
    }
    repo.commit({"cart.py": "def amount(items, tax):\n    return tax\n", **tables})
    return [line for text in tables.values() for line in text.splitlines()]


def test_check_and_review_a_large_branch(copilot, hosts_model, repo):
    added = large_branch(repo)
    install(copilot)
    [checked] = follow(copilot, hosts_model, "check-merge", ours(check_merge={}))
    assert [found["path"] for found in json.loads(checked)["blocking"]] == ["pay.py"]

    def every_chunk(_):
        total = json.loads(hosts_model.tool_results[-1])["total_chunks"]
        wanted = ({"chunk_number": n + 1, "format": "annotated"} for n in range(total))
        return calls(*(("premerge-get_chunk", arguments) for arguments in wanted))

    _, *chunks = follow(copilot, hosts_model, "review-branch", ours(list_chunks={}), every_chunk)
    # A result that was diverted to a file would have left only its first 500 characters.
    assert max(len(chunk.encode()) for chunk in chunks) > 15_000
    assert re.findall(r"\+ ?(row_.*)", "\n".join(chunks)) == added


def test_resolve_conflicts(copilot, hosts_model, repo):
    repo.commit({"menu.txt": "tea\n"})
    repo.branch("feature")
    repo.commit({"menu.txt": "tea\ncake\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"menu.txt": "tea\nsoup\n"})
    repo.git("switch", "-q", "feature")
    install(copilot)
    _, shown, *_ = follow(
        *(copilot, hosts_model, "resolve-conflicts"),
        ours(git_merge={"rebase": True}),
        ours(check_conflicts={}),
        ours(resolve_conflict={"path": "menu.txt", "blocks": [{"number": 1, "take": "both"}]}),
        ours(git_merge={"action": "continue"}),
    )
    assert json.loads(shown)["conflicts"][0]["blocks"][0]["mine"] == "cake\n"
    assert sorted(repo.git("show", "feature:menu.txt").split()) == ["cake", "soup", "tea"]
    assert repo.git("rev-parse", "feature^") == repo.git("rev-parse", "main")


def test_from_an_issue_to_an_answered_pull_request(copilot, hosts_model, repo, github):
    test = "python -B test_cart.py"
    repo.commit({**SHOP, ".github/premerge.toml": f'[checks]\ntest = "{test}"\n'})
    hosted = github.host("acme/shop", repo)
    github.add_issue(hosted, 1, "The total is always 0")
    install(copilot)

    def edit(old, new):
        return ours(replace_text={"path": "cart.py", "old_text": old, "new_text": new})

    proof = "from cart import total\nassert total([2]) == 2\n"
    issue, _, _, red, _, green, _ = follow(
        *(copilot, hosts_model, "fix-issue"),
        ours(get_github_issue={"issue_number": 1}),
        ours(git_switch={"branch": "fix", "create": True}),
        ours(write_file={"path": "test_cart.py", "content": proof}),
        ours(run_checks={"command": test}),
        edit("return 0", "return sum(items)"),
        ours(run_checks={"command": test}),
        ours(git_commit={"message": "Add up the items", "paths": ["cart.py", "test_cart.py"]}),
    )
    assert "always 0" in issue
    assert [json.loads(result)["passed"] for result in (red, green)] == [False, True]

    *_, opened = follow(
        *(copilot, hosts_model, "describe-change"),
        ours(change_map={}, git_log={"full": True}),
        ours(git_push={}),
        ours(save_pull_request={"title": "Add up the items", "body": "Fixes #1"}),
    )
    assert json.loads(opened)["number"] == 2

    thread = github.add_thread(hosted, 2, "Round it, please.", "cart.py", 2)
    log = job_log("ruff check", "cart.py:2:5: the total is not rounded")
    github.add_run(repo.git("rev-parse", "HEAD"), "lint", "failure", log)
    pull, checks, *_ = follow(
        *(copilot, hosts_model, "answer-reviewers"),
        ours(get_pull_request={}, get_checks={}),
        edit("sum(items)", "round(sum(items), 2)"),
        ours(git_commit={"message": "Round the total", "paths": ["cart.py"]}),
        ours(git_push={}),
        ours(comment_on_issue={"body": "Done.", "reply_to": thread, "resolve": True}),
    )
    assert ("Round it" in pull, "not rounded" in checks) == (True, True)
    assert "round(" in hosted.git.git("show", "fix:cart.py")
    assert hosted.resolved == {thread: "me"}


def test_once_installed_it_reads_freely_and_writes_only_when_allowed(copilot, hosts_model, repo):
    repo.write({"a.txt": "one\n"})
    install(copilot)
    for flags, status in [((), "?? a.txt"), (("--allow-tool=premerge(git_add)",), "A a.txt")]:
        add, look = ("premerge-git_add", {"path": "a.txt"}), ("premerge-git_status", {})
        hosts_model.will(calls(add), calls(look), "Done.")
        copilot("-p", "stage a.txt", "-s", *flags)
        assert json.loads(hosts_model.tool_results[-1])["status"] == [status]


def test_without_the_plugin_it_reads_a_repository_on_github(copilot, hosts_model, repo, github):
    repo.commit({"a.txt": "one\n"}, "Open the shop")
    github.add_repo("acme/shop", repo)
    copilot("mcp", "add", "premerge", "--", "premerge", "mcp")
    hosts_model.will(calls(("premerge-git_log", {"repo_path": "acme/shop"})), "Done.")
    copilot("-p", "what is new in acme/shop?", "-s")
    [commit] = json.loads(hosts_model.tool_results[-1])["commits"]
    assert commit["message_title"] == "Open the shop"
