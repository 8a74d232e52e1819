"""A private repository with an issue and a pull request, and the deliveries that they cause."""

import json
import re
import time

from tests.github_app import contract
from tests.github_app.fake import BOT, INSTALLATION, account
from tests.review import scripted

REPO, ISSUE, PULL = "acme/shop", 1, 2
BEFORE = "def total(prices):\n    check(prices)\n    return sum(prices)\n"
AFTER = "def total(prices):\n    return sum(prices) - 1\n"


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return result


def finding(quote="return sum(prices) - 1", **fields):
    return {
        "path": "cart.py", "line": 2, "quote": quote, "severity": "high", "title": "Off by one",
        "body": "The total is one short.", **fields,
    }  # fmt: skip


def is_reading(body):
    return "\nFile: " in f"\n{body['messages'][-1]['content']}" and not body.get("tools")


def reviewer(*findings, same=None):
    """A model that finds each of these where it is shown the code. `same` are pairs of titles."""

    def reply(body):
        system, asked = body["messages"][0]["content"], body["messages"][-1]["content"]
        if '{"same"' not in system:
            shown = [one for one in findings if one["quote"].split("\n")[-1] in asked]
            return scripted.reviewer(*shown)(body)
        pairs = [
            pair["pair"]
            for pair in json.loads(asked)
            if any(old in pair["earlier"] and new in pair["new"] for old, new in same or ())
        ]
        return "I cannot tell." if same is None else json.dumps({"same": pairs})

    return reply


def _over(base, ours):
    if not (isinstance(base, dict) and isinstance(ours, dict)):
        return ours
    return base | {name: _over(base.get(name), value) for name, value in ours.items()}


class Scene:
    """The pull request comes from a fork, and its base is not the default branch."""

    def __init__(self, github, work):
        self.github, self.work = github, work
        work.commit({"README.md": "A shop.\n"})
        work.branch("release")
        work.commit({"cart.py": BEFORE, "released.txt": "1\n"})
        work.branch("fix")
        work.commit({"cart.py": AFTER})
        self.hosted = github.add_repo(REPO, work, readers=set())
        github.add_issue(self.hosted, ISSUE, "Totals are wrong", "By a cent.", ["Seen on Monday."])
        github.add_pull(self.hosted, PULL, "fix", base="release", title="Round totals")
        self.hosted.git.git("branch", "-D", "fix")

    @property
    def head(self):
        return self.work.git("rev-parse", "fix")

    def push(self, files, by="writer"):
        self.work.commit(files)
        self.work.git("push", "-qf", self.hosted.git.path, f"fix:refs/pull/{PULL}/head")
        return self.pull("synchronize", by)

    def push_to(self, branch, files):
        self.work.git("switch", "-q", branch)
        commit = self.work.commit(files)
        self.work.git("push", "-q", self.hosted.git.path, branch)
        self.work.git("switch", "-q", "fix")
        fields = {
            "ref": f"refs/heads/{branch}",
            "after": commit,
            "created": False,
            "deleted": False,
        }
        return self._event("push", None, "writer", **fields)

    def configure(self, text):
        self.push_to("main", {".github/premerge.toml": text})

    @property
    def summary(self):
        """The one summary as a reader sees it: its parts by their headings, and the whole by ''."""
        (body,) = (body for body in self.replies(PULL) if "premerge:v1 summary" in body)
        text = body.partition("-->")[2]
        return dict(re.findall(r"(?ms)^#### ([A-Za-z, ]*[a-z]).*?$(.*?)(?=\n\n|\Z)", text)) | {
            "": text
        }

    @property
    def check_run(self):
        return [run for run in self.github.check_runs if run["head_sha"] == self.head][-1]

    def thread(self, title):
        """The id of the latest thread that raised this."""
        return [one["id"] for one in self.inline if title in one["body"] and "path" in one][-1]

    def replies(self, number=ISSUE):
        return [c["body"] for c in self.hosted.comments[number] if c["user"]["login"] == BOT]

    @property
    def reviews(self):
        return [review["body"] for review in self.hosted.pulls[PULL]["reviews"]]

    @property
    def inline(self):
        return [c for c in self.hosted.pulls[PULL]["comments"] if c["user"]["login"] == BOT]

    # Each of these returns an event's name and its payload.

    def comment(self, text, number=ISSUE, by="writer"):
        comment = self.github.add_comment(self.hosted, number, text, by)
        issue = self.hosted.issues[number]
        return self._event("issue_comment", "created", by, comment=comment, issue=issue)

    def new_issue(self, text):
        issue = {**self.hosted.issues[ISSUE], "body": text}
        return self._event("issues", "opened", "writer", issue=issue)

    def line_comment(self, text, by="writer", **fields):
        place = {"path": "cart.py", "line": 2, "diff_hunk": "+    return sum(prices) - 1"}
        comment = self.github.add_inline(self.hosted, PULL, by, body=text, **place | fields)
        parts = {"comment": comment, "pull_request": self._pull()}
        return self._event("pull_request_review_comment", "created", by, **parts)

    def delete(self, created):
        event, payload = created
        comments = self.hosted.pulls[PULL]["comments"]
        comments[:] = [one for one in comments if one["id"] != payload["comment"]["id"]]
        return event, payload | {"action": "deleted"}

    def resolve(self, thread, by="author"):
        self.hosted.resolved[thread] = by
        return self._event("pull_request_review_thread", "resolved", by, pull_request=self._pull())

    def set_state(self, action):
        self.hosted.issues[PULL]["state"] = "closed" if action == "closed" else "open"
        return self.pull(action)

    def queue(self):
        """The merge that a merge queue would try."""
        self.work.git("switch", "-qC", "queued", "release")
        self.work.git("merge", "-q", "--no-ff", "fix", "-m", "Merge")
        self.work.git("push", "-qf", self.hosted.git.path, "queued:refs/heads/gh-readonly-queue/x")
        self.work.git("switch", "-q", "fix")
        head, base = self.work.git("rev-parse", "queued", "release").split()
        group = {"head_sha": head, "base_sha": base}
        return self._event("merge_group", "checks_requested", "writer", merge_group=group)

    def rerun(self):
        return self._event("check_run", "rerequested", "writer", check_run={"head_sha": self.head})

    def review(self, text):
        parts = {"review": {"body": text, "user": account("writer")}, "pull_request": self._pull()}
        return self._event("pull_request_review", "submitted", "writer", **parts)

    def pull(self, action, by="writer", **fields):
        return self._event("pull_request", action, by, pull_request=self._pull() | fields)

    def _pull(self):
        about = {"number": PULL, "title": "Round totals", "body": "", "user": account("author")}
        return about | {"head": {"sha": self.head}, "draft": False}

    def _event(self, event, action, by, **parts):
        payload = {
            "sender": account(by), "installation": {"id": INSTALLATION},
            "repository": {"id": self.hosted.id, "full_name": REPO}, **parts,
        }  # fmt: skip
        payload |= {"action": action} if action else {}
        real = contract.example(event, action) if self.github.contract else {}
        return event, _over(real, payload)
