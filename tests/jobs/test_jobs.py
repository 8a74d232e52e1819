"""Whole jobs in chat, through skills alone. Only the model and GitHub are scripted."""

import shlex
import sys

import pytest

from tests.support.github_pulls import job_log

pytestmark = pytest.mark.anyio

TESTS = f"{shlex.quote(sys.executable)} -S -B -m unittest"
PRICES = """\
def total(prices):
    return sum(prices)


def mean(prices):
    return total(prices) / len(prices)
"""
TEST = """\
import unittest

from prices import mean


class Mean(unittest.TestCase):
    def test_it(self):
        self.assertEqual(mean({}), {})
"""


@pytest.fixture
def hosted(github, repo):
    repo.commit(
        {
            ".github/premerge.toml": f'[checks]\ntest = """{TESTS}"""\n',
            ".github/pull_request_template.md": "## Why\n",
            "prices.py": PRICES,
            "test_mean.py": TEST.format([1, 3], 2),
            "README.md": "Prices\n",
        }
    )
    return github.host("acme/widgets", repo)


def replace(path, old, new):
    return "replace_text", {"path": path, "old_text": old, "new_text": new}


async def test_from_an_issue_to_a_pull_request(github, hosted, repo, chat):
    github.add_issue(hosted, 12, "mean([]) crashes", comments=["It should give 0."])

    def script():
        issue = yield "get_github_issue", {"issue_number": 12}
        assert issue["comments"][0]["body"] == "It should give 0."
        assert "prices.py" in str((yield "search_code", {"pattern": "def mean"}))
        assert "len(prices)" in (yield "read_file", {"path": "prices.py"})
        yield "git_switch", {"branch": "empty-mean", "create": True}
        yield "write_file", {"path": "test_empty.py", "content": TEST.format([], 0)}
        (command,) = (yield "run_checks", {})["commands"]
        red = yield "run_checks", {"command": command}
        assert not red["passed"] and "ZeroDivisionError" in red["output"]
        yield replace("prices.py", "len(prices)", "len(prices) if prices else 0")
        assert (yield "run_checks", {"command": command})["passed"]
        assert (yield "check_merge", {})["verdict"] == "clear"
        yield "git_commit", {"message": issue["title"], "paths": ["prices.py", "test_empty.py"]}
        yield "git_push", {}
        (template,) = (yield "save_pull_request", {})["templates"].values()
        pull = yield (
            "save_pull_request",
            {"title": "Allow no prices", "body": f"{template}Fixes #12"},
        )
        return f"Opened {pull['url']}"

    answer, confirmed = await chat("Fix issue 12 and open a pull request", script())
    assert answer.endswith("/acme/widgets/pull/13")
    assert hosted.issues[13]["body"] == "## Why\nFixes #12"
    sent = hosted.git.git("diff", "--name-only", "main", "refs/pull/13/head")
    assert (sent.split(), repo.git("status", "-s")) == (["prices.py", "test_empty.py"], "")
    assert len(confirmed) == 8


async def test_three_review_comments_and_a_red_check(github, hosted, repo, chat):
    repo.branch("round")
    rounded = PRICES.replace("total(prices) / len(prices)", "rond(total(prices) / len(prices))")
    red = repo.commit({"prices.py": rounded, "README.md": "Prices, rouned\n"})
    repo.git("push", "-q", "-u", "origin", "round")
    number = github.open_pull(hosted, "round")
    cents = github.add_thread(hosted, number, "Keep the cents.", "prices.py", 6)
    typo = github.add_thread(hosted, number, "Typo", "README.md", 1)
    then = {"original_line": 2, "diff_hunk": "@@ -1,2 +1,2 @@\n def total(prices):\n+    fsum(p)"}
    why = github.add_thread(hosted, number, "Why fsum?", "prices.py", None, **then)
    github.add_run(red, "test", "failure", job_log(TESTS, "NameError: name 'rond' is not defined"))

    def script():
        threads = (yield "get_pull_request", {})["threads"]
        assert ["fsum(p)" in t["code"] for t in threads] == [t["outdated"] for t in threads]
        assert "'rond'" in (yield "get_checks", {})["checks"][0]["log"]
        yield replace(
            "prices.py", "rond(total(prices) / len(prices)", "round(total(prices) / len(prices), 2"
        )
        yield replace("README.md", "rouned", "rounded")
        assert (yield "run_checks", {"command": TESTS})["passed"]
        assert (yield "check_merge", {})["verdict"] == "clear"
        yield "git_commit", {"message": "Round to cents", "all": True}
        pushed = yield "git_push", {}
        for thread in threads:
            done = not thread["outdated"]
            body = "Done." if done else "It is gone again."
            yield "comment_on_issue", {"body": body, "reply_to": thread["id"], "resolve": done}
        assert (yield "get_checks", {})["state"] == "none"
        github.add_run(pushed["hash"], "test", "success")
        return (yield "get_checks", {})["state"]

    answer, confirmed = await chat("Answer the review and get CI green", script())
    assert answer == "passed"
    replies = [(c["in_reply_to_id"], c["body"]) for c in hosted.pulls[number]["comments"][3:]]
    assert replies == [(cents, "Done."), (typo, "Done."), (why, "It is gone again.")]
    assert list(hosted.resolved) == [cents, typo]
    assert "Why fsum?" in confirmed[-1].message
    assert hosted.git.git("show", "round:README.md") == "Prices, rounded"


async def test_a_work_tree_becomes_two_commits(hosted, repo, chat):
    repo.write({"prices.py": f"{PRICES}TAX = 0.2\n", "README.md": None, "docs/tax.md": "Tax\n"})
    repo.git("add", "prices.py")

    def script():
        status = yield "git_status", {}
        assert all(path in str(status) for path in ("prices.py", "README.md", "docs/"))
        yield "git_commit", {"message": "Move the docs", "paths": ["README.md", "docs"]}
        yield "git_commit", {"message": "Add tax", "paths": ["prices.py"]}
        return str((yield "git_status", {})["is_clean"])

    answer, confirmed = await chat("Commit the docs and the code apart", script())
    assert (answer, "prices.py" in confirmed[0].message) == ("True", False)
    log = repo.git("log", "-2", "--format=%s", "--name-status").split()
    assert " ".join(log) == "Add tax M prices.py Move the docs D README.md A docs/tax.md"


async def test_release_notes_from_commit_bodies(hosted, repo, chat):
    repo.git("tag", "v1.0")
    repo.commit(message="Add tax\n\nTotals now include tax.\nPass net=True for the old sum.")
    repo.commit(message="Tidy")
    repo.commit(message="Round\n\nMeans are rounded to cents.")

    def script():
        yield "load_toolset", {"name": "git_branches"}
        assert "v1.0" in str((yield "git_branches", {})["tags"])
        commits = (yield "git_log", {"branch": "v1.0..HEAD", "full": True})["commits"]
        bodies = filter(None, (commit.get("body") for commit in commits))
        notes = "".join(f"- {' '.join(body.split())}\n" for body in bodies)
        yield "write_file", {"path": "NOTES.md", "content": notes}
        return "Written."

    await chat("Write release notes since the last tag", script())
    assert (repo.path / "NOTES.md").read_text() == (
        "- Means are rounded to cents.\n- Totals now include tax. Pass net=True for the old sum.\n"
    )
