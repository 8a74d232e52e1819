"""How fast the GitHub App acknowledges deliveries while reviews run, and how fast it answers."""

import http.client
import itertools
import multiprocessing
import statistics
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from urllib.parse import urlsplit

from benchmarks.harness import Report, median_ms
from tests.github_app.fake import AppGitHub, credentials, signed
from tests.github_app.scene import Scene, eventually, reviewer
from tests.support.model_server import ModelServer
from tests.support.repos import GitRepo
from tests.support.serving import Server

REVIEWS_AT_ONCE = 4
THREADS = range(10, 110)
PULLS = range(200, 200 + REVIEWS_AT_ONCE)
"""One pull request gets one review at a time."""
LOADS = {"25 a second": (750, 1, 0.04), "bursts of 20": (600, 20, 1.0)}
"""Deliveries in all, how many at the same moment, and the seconds between those moments."""


def run(report: Report) -> None:
    work = GitRepo.init(report.scratch / "work")
    with AppGitHub(report.scratch / "github") as github, ModelServer() as model:
        scene = Scene(github, work)
        scene.push(_changes(report))
        for number in THREADS:
            github.add_issue(scene.hosted, number)
        for number in PULLS:
            github.add_pull(scene.hosted, number, scene.head, base="release")
        model.otherwise = lambda body: time.sleep(0.05) or reviewer()(body)
        env = github.env | model.env | credentials() | {"PREMERGE_REVIEW_BUDGET": "0"}
        with Server(report.scratch / "serve.log", cwd=work.path, env=env) as server:
            _idle(report, scene, server)
            for name, load in LOADS.items():
                _busy(report, scene, server, name, load)


def _changes(report: Report) -> dict[str, bytes | str]:
    """About 20,000 lines: of the first repository named, or made up."""
    if not report.repos:
        function = "def step_{0}(value):\n    value += {0}\n    return value\n\n\n"
        return {
            f"src/part{n}.py": "".join(function.format(n * 40 + k) for k in range(40))
            for n in range(100)
        }
    repo, files, lines = GitRepo(report.repos[0]), {}, 0
    for path in repo.git("grep", "-Ilz", "", "HEAD").split("\0")[:-1]:
        text = repo.git("show", path)
        files[f"src/{path.removeprefix('HEAD:')}"] = text.encode(errors="surrogateescape")
        if (lines := lines + text.count("\n")) > 20_000:
            break
    return files


def _idle(report: Report, scene: Scene, server: Server) -> None:
    def mention(done):
        before = len(scene.replies()), len(scene.github.reactions)
        server.anonymous.post("/api/webhook", **signed(*scene.comment("@premerge /help")))
        while not done(*before):
            time.sleep(0.001)

    def replied(replies, _):
        return len(scene.replies()) > replies

    mention(replied)
    report.figure("Delivery to reply, /help, idle", median_ms(lambda: mention(replied), 21), "ms")
    reacted = median_ms(lambda: mention(lambda _, seen: len(scene.github.reactions) > seen), 21)
    report.figure("Delivery to reaction, idle", reacted, "ms")


def _busy(report: Report, scene: Scene, server: Server, name: str, load: tuple) -> None:
    """Every timed delivery is a mention of 13 KB, as large as GitHub's, and is answered too."""
    count, together, gap = load
    rest = {"installation": {"id": 2}, "padding": "x" * 12_000}
    mentions = (scene.comment("@premerge /help", THREADS[n % 100]) for n in range(count))
    deliveries = [signed(event, payload | rest) for event, payload in mentions]
    expected, reviews = _replies(scene) + count, _reviews(scene)
    stop = threading.Event()
    # In a process of its own, or the fake GitHub's share of this one's GIL would be timed.
    sender = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with sender, ThreadPoolExecutor(1) as background:
        reviewing = background.submit(_keep_reviewing, scene, server, name, stop)
        try:
            eventually(lambda: _reviews(scene) > reviews, seconds=120)
            times = sender.submit(_send, server.url, deliveries, together, gap).result()
        finally:
            stop.set()
        reviewing.result()
    eventually(lambda: _replies(scene) == expected, seconds=600)
    label = f"Acknowledgement during {REVIEWS_AT_ONCE} reviews, {name}"
    report.figure(f"{label}, median", statistics.median(times), "ms")
    report.figure(f"{label}, p99", statistics.quantiles(times, n=100)[98], "ms", at_most=50)


def _replies(scene: Scene) -> int:
    return sum(len(scene.replies(number)) for number in THREADS)


def _reviews(scene: Scene) -> int:
    return sum(content == "+1" for _, content in scene.github.reactions)


def _keep_reviewing(scene: Scene, server: Server, name: str, stop: threading.Event) -> None:
    """Each has a focus of its own, so that none comes from the cache."""
    for asked in itertools.count(_reviews(scene)):
        while asked - _reviews(scene) > REVIEWS_AT_ONCE:
            if stop.wait(0.05):
                return
        mention = scene.comment(f"@premerge review {name} {asked}", PULLS[asked % len(PULLS)])
        server.anonymous.post("/api/webhook", **signed(*mention)).raise_for_status()


def _send(url: str, deliveries: list[dict], together: int, gap: float) -> list[float]:
    """A new connection each, timed from when it was due, so that a stall counts for all."""
    start = time.perf_counter() + 0.5

    def one(number: int, delivery: dict) -> float:
        due = start + number // together * gap
        time.sleep(max(0, due - time.perf_counter()))
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
        connection.request("POST", "/api/webhook", delivery["content"], delivery["headers"])
        assert connection.getresponse().status == 202
        connection.close()
        return (time.perf_counter() - due) * 1000

    with ThreadPoolExecutor(20) as pool:
        return list(pool.map(one, itertools.count(), deliveries))
