import pytest

from skills.errors import SkillError
from skills.pulls import ci
from tests.support.github_pulls import job_log

pytestmark = pytest.mark.anyio
FAILURE = "test_a.py:3: in test_x\n    assert x == 1\nE   assert 2 == 1"


@pytest.fixture
def commit(github, hosted, repo):
    github.open_pull(hosted, "topic")
    return repo.git("rev-parse", "HEAD")


async def test_a_failed_job_and_its_log(github, commit, call):
    passing = "".join(f"test_a.py::test_{n} PASSED\n" for n in range(5000))
    log = job_log("pytest -v", f"{passing}{FAILURE}\n{passing}1 failed")
    github.add_run(commit, "lint", "success")
    github.add_run(commit, "docs", None)
    for name in ("test (3.11)", "test (3.12)"):
        github.add_run(commit, name, "failure", log)
    found = await call("get_checks")
    assert (found["state"], found["counts"]) == ("failed", {"failed": 2, "pending": 1, "passed": 1})
    first, second, *_ = found["checks"]
    assert first["log"] == (
        f"Run pytest -v\n[5,000 lines left out]\n{FAILURE}\n[5,000 lines left out]\n1 failed\n"
        "##[error]Process completed with exit code 1."
    )
    assert second["same_log_as"] == "test (3.11)"
    assert [request.headers.get("Authorization") for request in github.storage.requests] == [
        None
    ] * 2


async def test_a_log_that_is_huge_or_gone(github, commit, call, monkeypatch):
    monkeypatch.setattr(ci, "_LOG_BYTES", 1 << 20)
    github.add_run(commit, "huge", "timed_out", job_log("make", "noise\n" * 50_000 + FAILURE))
    gone = github.add_run(commit, "gone", "failure", output={"annotations_count": 1})
    github.annotations[gone] = [{"path": "a.py", "start_line": 1, "message": "Unused"}]
    huge, gone = (await call("get_checks"))["checks"]
    assert FAILURE in huge["log"]
    assert (huge["conclusion"], "last 1 MB" in huge["not_read"]) == ("timed_out", True)
    assert ("expired" in gone["not_read"], gone["annotations"]) == (True, ["a.py:1: Unused"])


async def test_other_services(github, commit, call):
    output = {"title": "Down by 2%", "summary": None, "text": None, "annotations_count": 0}
    github.add_run(commit, "cover", "failure", app="cover", output=output)
    github.statuses[commit].append({"context": "ci", "state": "error", "description": "No disk"})
    checks = (await call("get_checks", ref="topic"))["checks"]
    assert [(c["state"], c["summary"]) for c in checks] == [
        ("failed", "Down by 2%"),
        ("failed", "No disk"),
    ]


async def test_passed_means_that_all_ran_and_passed(github, commit, call):
    async def state():
        return (await call("get_checks", pull_number=1))["state"]

    assert await state() == "none"
    github.add_run(commit, "test", "cancelled")
    github.add_workflow(commit, 1, "cancelled")
    assert await state() == "cancelled"
    github.add_workflow(commit, 2, None)
    assert await state() == "pending"
    github.add_run(commit, "test", "success", check_suite={"id": 2})
    github.workflows[commit][-1]["conclusion"] = "success"
    assert await state() == "passed"
    github.forbidden.add("/status")
    assert await state() == "unknown"
    github.add_workflow(commit, 3, "action_required", workflow_id=2)
    assert await state() == "waiting"


async def test_checks_of_another_commit_are_not_passed_off(github, commit, repo, call):
    github.add_run(commit, "test", "success")
    repo.commit({"b.py": ""})
    assert "not for your HEAD" in (await call("get_checks"))["notes"][0]
    for ref in ("HEAD", "nothing", "../../issues", "."):
        with pytest.raises(SkillError, match="has no branch, tag or commit"):
            await call("get_checks", ref=ref)
    repo.branch("no-pull", "topic~")
    assert (await call("get_checks"))["commit"] == commit
