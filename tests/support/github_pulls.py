"""The fake GitHub with what an author needs: pushes, forks, pull requests, threads and CI."""

import itertools
from collections import defaultdict
from urllib.parse import unquote

import pytest

from tests.support.fake_github import NOT_FOUND, WHEN, FakeGitHub
from tests.support.http import LoopbackServer, Response

MODES = ["plain", pytest.param("schemas", marks=pytest.mark.peer)]


def invalid(message):
    error = {"resource": "PullRequest", "code": "custom", "message": message}
    return Response(422, {"message": "Validation Failed", "errors": [error]})


def job_log(command, output, exit_code=1):
    """As the Actions runner writes it."""
    lines = [
        "##[group]Run actions/checkout@v5", "with:", "  token: ***", "##[endgroup]",
        *(f"Receiving objects: {n}%" for n in range(100)),
        f"##[group]Run {command}", f"\x1b[36;1m{command}\x1b[0m", "shell: /usr/bin/bash -e {0}",
        "##[endgroup]", *output.splitlines(),
        f"##[error]Process completed with exit code {exit_code}.",
        "Post job cleanup.", *["[command]/usr/bin/git config --local --unset-all a.b"] * 30,
    ]  # fmt: skip
    return ("\ufeff" + "".join(f"2026-12-01T10:00:00.1234567Z {x}\n" for x in lines)).encode()


class Storage(LoopbackServer):
    """The other host, on which logs are kept."""

    def __init__(self):
        super().__init__()
        self.logs, self.requests = {}, []

    def respond(self, request):
        self.requests.append(request)
        return Response(200, self.logs[int(request.path[1:])], {"Content-Type": "text/plain"})


class AuthorGitHub(FakeGitHub):
    def __init__(self, folder, storage, contract=None):
        super().__init__(folder)
        self.storage, self.contract = storage, contract
        self.parents, self.heads, self.annotations = {}, {}, {}
        self.runs, self.statuses, self.workflows = (defaultdict(list) for _ in range(3))
        self.forbidden = set()
        """Parts of a path or a query that this token may not use."""
        self._ids = itertools.count(3_000_000_000)
        self.repo_routes += [
            ("GET", r"/pulls", self.list_pulls),
            ("POST", r"/pulls", self.post_pull),
            ("PATCH", r"/pulls/(\d+)", self.patch_pull),
            ("POST", r"/pulls/(\d+)/comments/(\d+)/replies", self.post_reply),
            ("GET", r"/commits/(\w+)/check-runs", self.get_runs),
            ("GET", r"/commits/([^/]+)/status", self.get_status),
            ("GET", r"/check-runs/(\d+)/annotations", self.get_annotations),
            ("GET", r"/actions/runs", self.get_workflows),
            ("GET", r"/actions/jobs/(\d+)/logs", self.get_log),
        ]
        for name in ("convertPullRequestToDraft", "markPullRequestReadyForReview"):
            self.graphql_routes[name] = lambda _, id, name=name: self.set_draft(name, id)

    # Setting the scene

    def host(self, slug, clone, remote="origin", parent=None):
        """Serve a copy of the clone, and make that its remote."""
        hosted = self.add_repo(slug, clone)
        hosted.git.git("config", "http.receivepack", "true")
        self.parents[hosted.id] = parent
        clone.git("remote", "add", remote, f"{self.origin}/{slug}.git")
        clone.git("fetch", "-q", remote)
        return hosted

    def open_pull(self, hosted, branch, source=None, base="main", **fields):
        source, number = source or hosted, max(hosted.issues, default=0) + 1
        self.heads[hosted.id, number] = source
        self.add_pull(hosted, number, base, base, comments=[], reviews=[], **fields)
        head = {"ref": branch, "label": f"{source.slug.split('/')[0]}:{branch}"}
        hosted.pulls[number] |= {"head": head, "node_id": f"PR_{hosted.id}_{number}"}
        return number

    def add_thread(self, hosted, number, body, path="a.py", line=1, login="reviewer", **fields):
        comment_id = next(self._ids)
        comment = {
            "id": comment_id, "user": {"login": login}, "body": body, "created_at": WHEN,
            "path": path, "side": "RIGHT", "diff_hunk": "@@ -0,0 +1 @@\n+x = 1",
            "html_url": f"{self.origin}/{hosted.slug}/pull/{number}#discussion_r{comment_id}",
            **({"line": line, "original_line": line} if line else {}), **fields,
        }  # fmt: skip
        hosted.pulls[number]["comments"].append(comment)
        return comment_id

    def add_run(self, commit, name, conclusion, log=None, app="github-actions", **fields):
        run_id = next(self._ids)
        url = f"{self.origin}/acme/widgets/actions/runs/1/job/{run_id}"
        self.runs[commit].append({
            "id": run_id, "name": name, "conclusion": conclusion, "html_url": url,
            "status": "completed" if conclusion else "in_progress", "app": {"slug": app},
            "details_url": url if app == "github-actions" else None, "check_suite": {"id": 1},
            **fields,
        })  # fmt: skip
        if log is not None:
            self.storage.logs[run_id] = log
        return run_id

    def add_workflow(self, commit, suite, conclusion, workflow_id=1):
        self.workflows[commit].append({
            "id": next(self._ids), "name": "CI", "conclusion": conclusion, "event": "pull_request",
            "workflow_id": workflow_id, "check_suite_id": suite, "html_url": self.origin,
        })  # fmt: skip

    # Serving

    def api(self, request, path, token):
        if any(part in path for part in self.forbidden):
            return Response(403, {"message": "Resource not accessible by personal access token"})
        response = super().api(request, path, token)
        is_moved = path.startswith("/repositories/") or response.status in (301, 307)
        if not self.contract or is_moved:
            return response
        return self.contract.check(request, path, response)

    def graphql(self, request):
        if any(part in request.json["query"] for part in self.forbidden):
            error = {"type": "FORBIDDEN", "message": "Resource not accessible by integration"}
            return Response(200, {"data": None, "errors": [error]})
        return super().graphql(request)

    def get_repo(self, request, hosted):
        response = super().get_repo(request, hosted)
        if parent := self.parents.get(hosted.id):
            response.body |= {"fork": True, "parent": {"full_name": parent.slug}}
        return response

    def get_pull(self, request, hosted, number):
        if source := self.heads.get((hosted.id, number)):
            branch = hosted.pulls[number]["head"]["ref"]
            hosted.git.git("fetch", "-q", source.git.path, f"+{branch}:refs/pull/{number}/head")
        return super().get_pull(request, hosted, number)

    def list_pulls(self, request, hosted):
        pulls = (self.get_pull(request, hosted, n).body for n in sorted(hosted.pulls, reverse=True))
        head, state = request.query["head"], request.query["state"]
        wanted = [
            p for p in pulls if p["head"].get("label") == head and state in (p["state"], "all")
        ]
        return self.paged(request, wanted)

    def post_pull(self, request, hosted):
        sent = request.json
        owner, _, branch = sent["head"].rpartition(":")
        forks = (r for r in self.repos.values() if self.parents.get(r.id) is hosted)
        source = next(r for r in forks if r.slug.startswith(f"{owner}/")) if owner else hosted
        if not (
            source.git.git("branch", "-l", branch) and hosted.git.git("branch", "-l", sent["base"])
        ):
            return invalid("head or base is invalid")
        if sent.get("maintainer_can_modify") and owner != request.login:
            return invalid("fork_collab Fork collab can't be granted by someone without permission")
        fields = {name: sent[name] for name in ("title", "body", "draft") if name in sent}
        number = self.open_pull(hosted, branch, source, sent["base"], **fields)
        return Response(201, self.get_pull(request, hosted, number).body)

    def patch_pull(self, request, hosted, number):
        sent = request.json
        if base := sent.pop("base", None):
            hosted.pulls[number]["base"]["ref"] = base
        hosted.issues[number] |= sent
        return self.get_pull(request, hosted, number)

    def set_draft(self, mutation, node_id):
        _, repo_id, number = node_id.split("_")
        draft = self._find(repo_id).pulls[int(number)]["draft"] = "Draft" in mutation
        return {mutation: {"pullRequest": {"isDraft": draft}}}

    def post_reply(self, request, hosted, number, first):
        comments = hosted.pulls[number]["comments"]
        if not any(c["id"] == first and "in_reply_to_id" not in c for c in comments):
            return NOT_FOUND
        body = request.json["body"]
        self.add_thread(hosted, number, body, login=request.login, in_reply_to_id=first)
        return Response(201, comments[-1])

    def _page_of(self, request, key, items, **more):
        page = self.paged(request, items)
        return Response(200, {"total_count": len(items), key: page.body, **more}, page.headers)

    def get_runs(self, request, hosted, commit):
        return self._page_of(request, "check_runs", self.runs[commit])

    def get_status(self, request, hosted, ref):
        commit = hosted.git.git("rev-parse", "-q", "--verify", f"{unquote(ref)}^0", check=False)
        found = self._page_of(request, "statuses", self.statuses[commit], sha=commit)
        return found if commit else NOT_FOUND

    def get_annotations(self, request, hosted, run_id):
        return self.paged(request, self.annotations[run_id])

    def get_workflows(self, request, hosted):
        return self._page_of(request, "workflow_runs", self.workflows[request.query["head_sha"]])

    def get_log(self, request, hosted, job_id):
        if job_id not in self.storage.logs:
            return Response(410, {"message": "The log has expired"})
        return Response(302, b"", {"Location": f"{self.storage.origin}/{job_id}?sig=one-minute"})


@pytest.fixture(params=MODES)
def github(request, home, tmp_path_factory, monkeypatch):
    """Each test runs again as a peer test, with every exchange held to GitHub's own schemas."""
    contract = None
    if request.param == "schemas":
        from tests.github_app.contract import Contract
        from tests.support.github_graphql import load_schema

        contract = Contract()
        load_schema()
    folder = tmp_path_factory.mktemp("github")
    with Storage() as storage, AuthorGitHub(folder, storage, contract) as server:
        for name, value in {**server.env, "GITHUB_TOKEN": server.add_user("me")}.items():
            monkeypatch.setenv(name, value)
        yield server
    assert not contract or contract.faults == []
