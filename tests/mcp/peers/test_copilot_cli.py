"""The real Copilot CLI, offline, with a scripted model and our plugin."""

import json
import os
import re
import shutil

import pytest

from tests.plugin.files import CHECKOUT, agent_tools, procedures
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


def install(copilot, source=CHECKOUT):
    said = copilot("plugin", "marketplace", "add", source)
    return said + copilot("plugin", "install", "premerge@premerge")


def ours(**wanted):
    return calls(*((f"premerge-{name}", arguments) for name, arguments in wanted.items()))


def follow(copilot, model, skill, *steps):
    """The agent loads the skill and takes these steps, which the skill names. Gives the results."""
    model.will(calls(skill={"skill": skill}), *(ours(**step) for step in steps), "Done.")
    assert copilot("-p", skill, "-s", "--allow-tool=premerge", *AGENT).strip() == "Done."
    text = "\n".join(str(message["content"]) for message in model.bodies[-1]["messages"])
    assert procedures()[skill] in text
    assert {name for step in steps for name in step} <= set(re.findall(r"\w+", procedures()[skill]))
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


def test_review_my_branch(copilot, hosts_model, repo):
    added = large_branch(repo)

    def every_chunk(_):
        total = json.loads(hosts_model.tool_results[-1])["total_chunks"]
        wanted = ({"chunk_number": n + 1, "format": "annotated"} for n in range(total))
        return calls(*(("premerge-get_chunk", arguments) for arguments in wanted))

    hosts_model.will(
        calls(skill={"skill": "review-branch"}),
        calls(("premerge-change_map", {}), ("premerge-review_changes", {})),
        calls(("premerge-list_chunks", {})),
        every_chunk,
        "pay.py still imports total.",
    )
    assert "pay.py still imports total." in copilot("-p", "review my branch", "-s", *AGENT)

    first, after_skill = (json.dumps(body["messages"]) for body in hosts_model.bodies[:2])
    assert "You are premerge" in first
    assert "Call `change_map`" in after_skill
    _, mapped, reviewed, _, *chunks = hosts_model.tool_results
    assert [stale["path"] for stale in json.loads(mapped)["stale_references"]] == ["pay.py"]
    assert [finding["path"] for finding in json.loads(reviewed)["findings"]] == ["pay.py"]
    # A result that was diverted to a file would have left only its first 500 characters.
    assert max(len(chunk.encode()) for chunk in chunks) > 15_000
    assert re.findall(r"\+(row_.*)", "\n".join(chunks)) == added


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
