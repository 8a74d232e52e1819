"""A fake GitHub: REST with its paging, ETags, redirects and limits; GraphQL; git over HTTP."""

import base64
import hashlib
import json
import os
import re
import subprocess
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.http import LoopbackServer, Response
from tests.support.repos import GitRepo

NOT_FOUND = Response(404, {"message": "Not Found"})
WHEN = "2026-12-01T10:00:00Z"


@dataclass
class HostedRepo:
    id: int
    slug: str
    git: GitRepo
    """The bare repository that is served."""
    readers: set | None
    """The logins that may read it; None if it is public."""
    issues: dict = field(default_factory=dict)
    pulls: dict = field(default_factory=dict)
    comments: dict = field(default_factory=dict)
    transferred: dict = field(default_factory=dict)
    deleted: set = field(default_factory=set)
    resolved: dict = field(default_factory=dict)
    """Who resolved each review thread, by the id of its first comment."""


class FakeGitHub(LoopbackServer):
    """To add endpoints, subclass it and extend `repo_routes` or `graphql_routes`."""

    def __init__(self, folder):
        super().__init__()
        self.api_url = f"{self.origin}/api/v3"
        self.folder = Path(folder)
        self.repos, self.old_names, self.logins, self.keys = {}, {}, {}, {}
        self.requests = []
        self.interruptions = deque()
        """Responses that replace the next REST answers."""
        self.used = Counter()
        self.rotate_key()
        self.repo_routes = [
            ("GET", r"", self.get_repo),
            ("POST", r"/issues", self.post_issue),
            ("GET", r"/issues/(\d+)", self.get_issue),
            ("GET", r"/issues/(\d+)/comments", self.get_comments),
            ("POST", r"/issues/(\d+)/comments", self.post_comment),
            ("GET", r"/pulls/(\d+)", self.get_pull),
            ("GET", r"/pulls/(\d+)/(reviews|comments)", self.get_pull_posts),
        ]
        self.graphql_routes = {
            "reviewThreads": self.query_threads,
            "resolveReviewThread": self.resolve_thread,
        }
        """By a field that the query names: a function from the request and variables to `data`."""

    # Setting the scene

    @property
    def env(self):
        return {"PREMERGE_GITHUB_API_URL": self.api_url, "PREMERGE_GITHUB_URL": self.origin}

    def add_user(self, login):
        token = f"ghu_{hashlib.sha256(login.encode()).hexdigest()[:36]}"
        self.logins[token] = login
        return token

    def add_repo(self, slug, source=None, readers=None):
        """Serve a copy of the `GitRepo` source. With `readers` it is private."""
        path = self.folder / f"{len(self.repos) + 1}.git"
        git = source.clone(path, "--bare") if source else GitRepo.init(path, "--bare")
        git.git("symbolic-ref", "HEAD", "refs/heads/main")
        hosted = self.repos[slug] = HostedRepo(len(self.repos) + 1, slug, git, readers)
        return hosted

    def rename(self, slug, new_slug):
        hosted = self.repos[new_slug] = self.old_names[slug] = self.repos.pop(slug)
        hosted.slug = new_slug

    def add_issue(self, hosted, number, title="A title", body="A body", comments=(), **fields):
        hosted.issues[number] = {
            "number": number, "title": title, "body": body, "state": "open", "labels": [],
            "user": {"login": "author"}, "created_at": WHEN, **fields,
        }  # fmt: skip
        hosted.comments[number] = []
        for text in comments:
            self.add_comment(hosted, number, text, "commenter")

    def add_comment(self, hosted, number, body, login):
        comment_id = 1 + sum(map(len, hosted.comments.values()))
        comment = {
            "id": comment_id, "body": body, "user": login and {"login": login}, "created_at": WHEN,
            "html_url": f"{self.origin}/{hosted.slug}/issues/{number}#issuecomment-{comment_id}",
        }  # fmt: skip
        hosted.comments[number].append(comment)
        return comment

    def add_pull(self, hosted, number, head, base="main", title="A change", body="", **fields):
        """`head` and `base` are branches of the served repository."""
        self.add_issue(hosted, number, title, body, pull_request={})
        hosted.git.git("update-ref", f"refs/pull/{number}/head", head)
        base_side = {"ref": base, "sha": hosted.git.git("rev-parse", base)}
        hosted.pulls[number] = {"base": base_side, "head": {"ref": head}, **fields}

    def rotate_key(self):
        self.key_id = os.urandom(32).hex()
        self.keys[self.key_id] = ec.generate_private_key(ec.SECP256R1())

    def signed(self, body, token, prefix="X-"):
        """The headers that GitHub puts on a Copilot request."""
        signature = self.keys[self.key_id].sign(body, ec.ECDSA(hashes.SHA256()))
        return {
            f"{prefix}GitHub-Public-Key-Identifier": self.key_id,
            f"{prefix}GitHub-Public-Key-Signature": base64.b64encode(signature).decode(),
            "X-GitHub-Token": token,
        }

    def count(self, ending):
        return sum(request.path.endswith(ending) for request in self.requests)

    @property
    def fetches(self):
        return sum(b"command=fetch" in request.body for request in self.requests)

    # Serving

    def respond(self, request):
        self.requests.append(request)
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            token = base64.b64decode(token).decode().partition(":")[2]
        request.login = self.logins.get(token)
        if not request.path.startswith(("/api/v3/", "/api/graphql")):
            return self.serve_git(request)
        if self.interruptions:
            return self.interruptions.popleft()
        if self.used[token] >= (5000 if token else 60):
            limits = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 1800}
            return Response(403, {"message": "API rate limit exceeded"}, limits)
        response = self.api(request, re.sub("^/api(/v3)?", "", request.path), token)
        if request.method == "GET" and response.status == 200:
            etag = f'"{hashlib.sha256(json.dumps(response.body).encode()).hexdigest()}"'
            if request.headers.get("If-None-Match") == etag:
                return Response(304)
            response.headers["ETag"] = etag
        self.used[token] += 1
        return response

    def api(self, request, path, token):
        if token and not request.login:
            return Response(401, {"message": "Bad credentials"})
        if path == "/meta/public_keys/copilot_api":
            return Response(200, {"public_keys": list(map(self._public_key, self.keys))})
        if path == "/user" and request.login:
            return Response(200, {"login": request.login, "id": list(self.logins).index(token) + 1})
        if path == "/user" or (request.method != "GET" and not request.login):
            return Response(401, {"message": "Requires authentication"})
        if request.path == "/api/graphql":
            return self.graphql(request)
        if path == "/search/issues":
            return self.search(request)
        if found := re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)|/repositories/(\d+)(.*)", path):
            return self.repo_api(request, found[1] or int(found[3]), found[2] or found[4] or "")
        return NOT_FOUND

    def repo_api(self, request, name, rest):
        hosted = self.old_names.get(name) or self._find(name)
        if not self.may_read(hosted, request):
            return NOT_FOUND
        if name in self.old_names:
            query = f"?{urlencode(request.query)}".rstrip("?")
            moved = {"Location": f"{self.api_url}/repositories/{hosted.id}{rest}{query}"}
            return Response(301 if request.method == "GET" else 307, {}, moved)
        for method, pattern, handler in self.repo_routes:
            if method == request.method and (found := re.fullmatch(pattern, rest)):
                parts = (int(part) if part.isdigit() else part for part in found.groups())
                return handler(request, hosted, *parts)
        return NOT_FOUND

    def _find(self, name):
        known = self.repos.values()
        return next((r for r in known if str(name).lower() in (r.slug.lower(), str(r.id))), None)

    def may_read(self, hosted, request):
        return hosted is not None and (hosted.readers is None or request.login in hosted.readers)

    def _public_key(self, key_id):
        pem = (
            self.keys[key_id]
            .public_key()
            .public_bytes(
                serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
            )
        )
        return {"key_identifier": key_id, "key": pem.decode(), "is_current": key_id == self.key_id}

    def paged(self, request, items):
        size, page = (
            min(int(request.query.get("per_page", 30)), 100),
            int(request.query.get("page", 1)),
        )
        following = f"{self.origin}{request.path}?{urlencode({**request.query, 'page': page + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        return Response(200, items[(page - 1) * size : page * size], link)

    def get_repo(self, request, hosted):
        private = hosted.readers is not None
        about = {"id": hosted.id, "full_name": hosted.slug, "private": private, "size": 1}
        return Response(200, {**about, "default_branch": "main"})

    def issue_json(self, hosted, number):
        kind = "pull" if number in hosted.pulls else "issues"
        url = f"{self.origin}/{hosted.slug}/{kind}/{number}"
        return {**hosted.issues[number], "html_url": url, "comments": len(hosted.comments[number])}

    def get_issue(self, request, hosted, number):
        if number in hosted.deleted:
            return Response(410, {"message": "This issue was deleted"})
        if number in hosted.transferred:
            other, new_number = hosted.transferred[number]
            location = f"{self.api_url}/repos/{other.slug}/issues/{new_number}"
            return Response(301, {}, {"Location": location})
        return (
            Response(200, self.issue_json(hosted, number)) if number in hosted.issues else NOT_FOUND
        )

    def post_issue(self, request, hosted):
        number, sent = max(hosted.issues, default=0) + 1, request.json
        labels = [{"name": name} for name in sent.get("labels", [])]
        user = {"login": request.login}
        self.add_issue(hosted, number, sent["title"], sent.get("body"), labels=labels, user=user)
        return Response(201, self.issue_json(hosted, number))

    def get_comments(self, request, hosted, number):
        return (
            self.paged(request, hosted.comments[number]) if number in hosted.issues else NOT_FOUND
        )

    def post_comment(self, request, hosted, number):
        if number not in hosted.issues:
            return NOT_FOUND
        if len(request.json["body"]) > 65_536:
            errors = [{"message": "Body is too long (maximum is 65536 characters)"}]
            return Response(422, {"message": "Validation Failed", "errors": errors})
        return Response(201, self.add_comment(hosted, number, request.json["body"], request.login))

    def get_pull(self, request, hosted, number):
        if number not in hosted.pulls:
            return NOT_FOUND
        pull = {k: v for k, v in hosted.pulls[number].items() if k not in ("reviews", "comments")}
        head = {**pull["head"], "sha": hosted.git.git("rev-parse", f"refs/pull/{number}/head")}
        base = {**pull["base"], "repo": self.get_repo(request, hosted).body}
        return Response(
            200, {**self.issue_json(hosted, number), **pull, "head": head, "base": base}
        )

    def get_pull_posts(self, request, hosted, number, kind):
        return self.paged(request, hosted.pulls[number].get(kind, []))

    def graphql(self, request):
        query, routes = request.json["query"], self.graphql_routes
        (handler,) = (routes[name] for name in routes if re.search(rf"\b{name}\(", query))
        if (data := handler(request, **request.json["variables"])) is None:
            error = {"type": "NOT_FOUND", "message": "Could not resolve to a node."}
            return Response(200, {"data": None, "errors": [error]})
        return Response(200, {"data": data})

    def query_threads(self, request, owner, name, number, after=None):
        hosted = self._find(f"{owner}/{name}")
        if not self.may_read(hosted, request) or number not in hosted.pulls:
            return None
        comments = hosted.pulls[number].get("comments", [])
        firsts = [comment["id"] for comment in comments if "in_reply_to_id" not in comment]
        end = int(after or 0) + 100
        nodes = [
            {
                "id": f"PRRT_{hosted.id}_{first}",
                "isResolved": first in hosted.resolved,
                "resolvedBy": (login := hosted.resolved.get(first)) and {"login": login},
                "comments": {"nodes": [{"fullDatabaseId": str(first)}]},
            }
            for first in firsts[end - 100 : end]
        ]
        more = {"hasNextPage": end < len(firsts), "endCursor": str(end)}
        return {
            "repository": {"pullRequest": {"reviewThreads": {"nodes": nodes, "pageInfo": more}}}
        }

    def resolve_thread(self, request, id):
        _, repo_id, first = id.split("_")
        self._find(repo_id).resolved[int(first)] = request.login
        return {"resolveReviewThread": {"thread": {"isResolved": True}}}

    def search(self, request):
        terms = request.query["q"].split()
        slugs = [term[5:] for term in terms if term.startswith("repo:")]
        words = [term.lower() for term in terms if ":" not in term]
        found = [
            self.issue_json(hosted, number)
            for hosted in self.repos.values()
            if self.may_read(hosted, request) and (not slugs or hosted.slug in slugs)
            for number, issue in hosted.issues.items()
            if all(word in issue["title"].lower() for word in words)
        ]
        items = self.paged(request, found[:1000]).body
        return Response(
            200, {"total_count": len(found), "incomplete_results": False, "items": items}
        )

    def serve_git(self, request):
        slug, _, rest = request.path[1:].partition(".git/")
        hosted = self._find(slug)
        if not self.may_read(hosted, request):
            return NOT_FOUND if request.login else Response(401, b"", {"WWW-Authenticate": "Basic"})
        cgi = {
            "GIT_PROJECT_ROOT": str(hosted.git.path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": f"/{rest}",
            "QUERY_STRING": urlencode(request.query),
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.body, env=os.environ | cgi, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Response(int(headers.pop("Status", "200")[:3]), body, headers)
