"""The fake GitHub with what an App needs: JWTs, narrowed tokens, reviews and deliveries."""

import base64
import hmac
import itertools
import json
import re
import secrets
import time
import uuid
from datetime import UTC, datetime
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import rsa

from app.doors.github_app.registration import manifest
from tests.support.fake_github import NOT_FOUND, WHEN, FakeGitHub
from tests.support.http import Response

APP_ID, INSTALLATION, SLUG, SECRET = 4242, 77, "merge-buddy", "a-webhook-secret"
BOT = f"{SLUG}[bot]"
UNAUTHORIZED = Response(401, {"message": "Bad credentials"})
FORBIDDEN = Response(403, {"message": "Resource not accessible by integration"})


@cache
def private_key():
    return rsa.generate_private_key(65537, 2048)


def key_text():
    form = pem.Encoding.PEM, pem.PrivateFormat.TraditionalOpenSSL, pem.NoEncryption()
    return private_key().private_bytes(*form).decode()


def credentials():
    return {
        "PREMERGE_APP_ID": str(APP_ID),
        "PREMERGE_APP_PRIVATE_KEY": key_text(),
        "PREMERGE_WEBHOOK_SECRET": SECRET,
    }


def account(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def signed(event, payload, delivery=None, secret=SECRET):
    """The arguments for `post` that make a delivery."""
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    headers = {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery or str(uuid.uuid4()),
        "X-Hub-Signature-256": f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}",
    }
    return {"content": body, "headers": headers}


def refused(*errors):
    return Response(422, {"message": "Unprocessable Entity", "errors": list(errors)})


class AppGitHub(FakeGitHub):
    def __init__(self, folder, contract=None):
        super().__init__(folder)
        self.contract = contract
        self.permissions = {"writer": "write", "reader": "read"}
        self.token_seconds = 3600
        self.grants, self.reactions, self.deliveries, self.redelivered = {}, [], [], []
        self.hook = {"url": "https://old.example.invalid/api/webhook"}
        self.app = {
            "id": APP_ID, "slug": SLUG, "html_url": f"{self.origin}/apps/{SLUG}",
            "permissions": manifest()["default_permissions"],
            "events": manifest()["default_events"], "installations_count": 1,
        }  # fmt: skip
        self.installation = {
            "id": INSTALLATION, "account": account("acme"), "events": self.app["events"],
            "permissions": dict(self.app["permissions"]),
            "html_url": f"{self.origin}/settings/installations/{INSTALLATION}",
        }  # fmt: skip
        self.codes = {"good-code": SECRET}
        """The manifest codes that can be exchanged, with the webhook secret that each gives."""
        self._tampering = []
        self._ids = itertools.count(1000)
        self.app_routes = [
            ("GET", r"/app", lambda _: Response(200, self.app)),
            ("GET", r"/app/installations", lambda _: Response(200, [self.installation])),
            ("GET", r"/app/hook/config", lambda _: Response(200, self.hook)),
            ("PATCH", r"/app/hook/config", self.patch_hook),
            ("GET", r"/app/hook/deliveries", lambda request: self.paged(request, self.deliveries)),
            ("POST", r"/app/hook/deliveries/(\d+)/attempts", self.post_attempt),
            ("POST", r"/app/installations/\d+/access_tokens", self.post_token),
            ("GET", r"/repos/.*/installation", lambda _: Response(200, {"id": INSTALLATION})),
        ]
        self.check_runs = []
        self.repo_routes += [
            ("GET", r"/pulls", self.list_pulls),
            ("GET", r"/pulls/comments", self.list_all_inline),
            ("GET", r"/pulls/comments/(\d+)", self.get_inline),
            ("PATCH", r"/issues/comments/(\d+)", self.patch_comment),
            ("GET", r"/git/ref/(.+)", self.get_ref),
            ("GET", r"/commits/(\w+)/check-runs", self.list_check_runs),
            ("POST", r"/check-runs", self.post_check_run),
            ("PATCH", r"/check-runs/(\d+)", self.patch_check_run),
            ("GET", r"/collaborators/([^/]+)/permission", self.get_permission),
            ("GET", r"/contents/(.+)", self.get_contents),
            ("POST", r"(/(?:issues|pulls)(?:/comments)?/\d+)/reactions", self.post_reaction),
            ("POST", r"/pulls/(\d+)/comments/(\d+)/replies", self.post_reply),
            ("POST", r"/pulls/(\d+)/reviews", self.post_review),
        ]

    def tamper(self, request_line, change, times=1):
        """Answer matching requests with a `Response`, or `change(serve)`, which may call serve."""
        self._tampering.append([request_line, change, times])

    def add_comment(self, hosted, number, body, login):
        comment = super().add_comment(hosted, number, body, login)
        comment.update(id=next(self._ids), user=account(login))
        return comment

    def add_pull(self, hosted, number, head, **fields):
        super().add_pull(hosted, number, head, reviews=[], comments=[], merged_at=None, **fields)

    def add_inline(self, hosted, number, login, **fields):
        name = next(self._ids)
        url = f"{self.origin}/{hosted.slug}/pull/{number}#discussion_r{name}"
        comment = {"id": name, "user": account(login), "html_url": url, **fields}
        hosted.pulls[number]["comments"].append(comment)
        return comment

    def add_review(self, hosted, number, body, login=BOT):
        review = {"id": next(self._ids), "user": account(login), "body": body, "state": "COMMENTED"}
        review["html_url"] = f"{self.origin}/{hosted.slug}/pull/{number}#review-{review['id']}"
        hosted.pulls[number]["reviews"].append(review)
        return review

    def job_token(self, hosted, login=BOT):
        """As a workflow gets one."""
        token = f"ghs_{APP_ID}_{secrets.token_urlsafe(30)}.{secrets.token_urlsafe(9)}"
        self.logins[token], self.grants[token] = login, [hosted]
        return token

    def add_attempt(self, guid, status_code):
        attempt = {"id": next(self._ids), "guid": guid, "status_code": status_code}
        self.deliveries.insert(0, {**attempt, "event": "issue_comment", "delivered_at": WHEN})
        return attempt["id"]

    # Serving

    def api(self, request, path, token):
        def serve():
            response = self._route(request, path, token)
            return self.contract.check(request, path, response) if self.contract else response

        for rule in self._tampering:
            pattern, change, times = rule
            if times and re.fullmatch(pattern, f"{request.method} {path}"):
                rule[2] -= 1
                return change(serve) if callable(change) else change
        return serve()

    def _route(self, request, path, token):
        if found := re.fullmatch(r"/app-manifests/(.*)/conversions", path):
            return self.convert(found[1])
        for method, pattern, handler in self.app_routes:
            if method == request.method and (found := re.fullmatch(pattern, path)):
                return handler(request, *found.groups()) if self._is_app(token) else UNAUTHORIZED
        unaccepted = "check-runs" in path and "checks" not in self.installation["permissions"]
        if unaccepted or (path == "/user" and token in self.grants):
            return FORBIDDEN
        return super().api(request, path, token)

    def _is_app(self, token):
        try:
            claims = jwt.decode(token, private_key().public_key(), ["RS256"], issuer=str(APP_ID))
        except jwt.PyJWTError:
            return False
        return claims["exp"] <= time.time() + 600

    def may_read(self, hosted, request):
        granted = self.grants.get(request.token)
        return super().may_read(hosted, request) if granted is None else hosted in granted

    def respond(self, request):
        if request.path.endswith("/settings/apps/new"):
            self.requests.append(request)
            return Response(200, b"Create GitHub App", {"Content-Type": "text/plain"})
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        basic = scheme == "Basic"
        request.token = base64.b64decode(token).decode().partition(":")[2] if basic else token
        return super().respond(request)

    def convert(self, code):
        if code not in self.codes:
            return NOT_FOUND
        return Response(
            201, {**self.app, "pem": key_text(), "webhook_secret": self.codes.pop(code)}
        )

    def patch_hook(self, request):
        self.hook.update(request.json)
        return Response(200, self.hook)

    def post_attempt(self, request, delivery_id):
        self.redelivered.append(int(delivery_id))
        return Response(202, {})

    def post_token(self, request):
        wanted = request.json.get("repositories", []) + request.json.get("repository_ids", [])
        repos = [r for r in self.repos.values() if {r.id, r.slug.split("/")[1]} & set(wanted)]
        if not repos:
            return Response(422, {"message": "There is at least one repository that is not there"})
        token = self.job_token(repos[0])
        self.grants[token] = repos
        expires = datetime.fromtimestamp(time.time() + self.token_seconds, UTC)
        return Response(201, {"token": token, "expires_at": f"{expires:%Y-%m-%dT%H:%M:%SZ}"})

    def get_permission(self, request, hosted, login):
        level = self.permissions.get(login)
        return Response(200, {"permission": level, "role_name": level}) if level else NOT_FOUND

    def get_contents(self, request, hosted, path):
        if not (text := hosted.git.git("show", f"HEAD:{path}", check=False)):
            return NOT_FOUND
        content = base64.encodebytes(f"{text}\n".encode()).decode()
        return Response(200, {"type": "file", "encoding": "base64", "content": content})

    def post_reaction(self, request, hosted, target):
        self.reactions.append((target, request.json["content"]))
        return Response(201, {"id": next(self._ids), **request.json})

    def post_reply(self, request, hosted, number, first):
        threads = [c["id"] for c in hosted.pulls[number]["comments"] if "in_reply_to_id" not in c]
        if first not in threads:
            return NOT_FOUND
        body = request.json["body"]
        return Response(201, self.add_inline(hosted, number, BOT, body=body, in_reply_to_id=first))

    def post_review(self, request, hosted, number):
        sent = request.json
        assert sent["event"] == "COMMENT"
        if any(len(post["body"]) > 65_536 for post in (sent, *sent["comments"])):
            return refused("Body is too long (maximum is 65536 characters)")
        compared = f"{hosted.pulls[number]['base']['ref']}...{sent['commit_id']}"
        if not all(_in_a_hunk(hosted.git, compared, comment) for comment in sent["comments"]):
            return refused("Line could not be resolved")
        for comment in sent["comments"]:
            self.add_inline(hosted, number, request.login, **comment)
        return Response(200, self.add_review(hosted, number, sent["body"], request.login))

    def list_pulls(self, request, hosted):
        pulls = [self.get_pull(request, hosted, number).body for number in reversed(hosted.pulls)]
        wanted = request.query["state"], request.query["base"]
        return self.paged(request, [p for p in pulls if (p["state"], p["base"]["ref"]) == wanted])

    def list_all_inline(self, request, hosted):
        return self.paged(request, sorted(_all_inline(hosted), key=lambda one: -one["id"]))

    def get_inline(self, request, hosted, name):
        return next((Response(200, c) for c in _all_inline(hosted) if c["id"] == name), NOT_FOUND)

    def patch_comment(self, request, hosted, name):
        if len(request.json["body"]) > 65_536:
            return refused("Body is too long (maximum is 65536 characters)")
        for comment in itertools.chain(*hosted.comments.values()):
            if comment["id"] == name:
                comment.update(request.json)
                return Response(200, comment)
        return NOT_FOUND

    def get_ref(self, request, hosted, ref):
        return Response(200, {"object": {"sha": hosted.git.git("rev-parse", f"refs/{ref}")}})

    def list_check_runs(self, request, hosted, commit):
        runs = [_shown(run) for run in self.check_runs if run["head_sha"] == str(commit)]
        return Response(200, {"total_count": len(runs), "check_runs": runs})

    def post_check_run(self, request, hosted):
        if len(request.json["output"]["annotations"]) > 50:
            return refused("Only 50 annotations are allowed")
        self.check_runs.append({"id": next(self._ids), **request.json})
        return Response(201, _shown(self.check_runs[-1]))

    def patch_check_run(self, request, hosted, name):
        (run,) = (run for run in self.check_runs if run["id"] == name)
        run["output"]["annotations"] += request.json["output"]["annotations"]
        return Response(200, _shown(run))


def _all_inline(hosted):
    return [comment for pull in hosted.pulls.values() for comment in pull["comments"]]


def _shown(run):
    return {name: value for name, value in run.items() if name != "output"}


def _in_a_hunk(git, compared, comment):
    sign = "-" if comment["side"] == "LEFT" else r"\+"
    diff = git.git("diff", compared, "--", comment["path"])
    return any(
        int(start) <= comment.get("start_line", comment["line"])
        and comment["line"] < int(start) + int(length or 1)
        for start, length in re.findall(rf"(?m)^@@.*? {sign}(\d+),?(\d*) ", diff)
    )
