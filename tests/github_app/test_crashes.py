"""No accepted mention is lost or answered twice, whatever happens to the servers."""

import itertools
import random
import re
import resource
import time
from collections import Counter

import httpx
import psutil
import pytest

from tests.github_app import services
from tests.github_app.fake import signed
from tests.github_app.scene import eventually

pytestmark = [
    pytest.mark.peer,
    pytest.mark.timeout(900),
    pytest.mark.parametrize("github", ["openapi"], indirect=True),
]

MENTIONS, THREADS = 200, range(10, 30)


class Storm:
    """Sends mentions, a third of them twice, to a model and a GitHub that take their time."""

    def __init__(self, scene, model):
        self.scene, self.sent, self.chance = scene, [], random.Random(7)
        for number in THREADS:
            scene.github.add_issue(scene.hosted, number)
        model.otherwise = self._echo
        scene.github.tamper(r"POST .*/comments", self._slowly, times=10**6)

    def _echo(self, body):
        time.sleep(0.1)
        return f"Answer {body['messages'][-1]['content'].split()[-1]}."

    def _slowly(self, serve):
        response = serve()
        time.sleep(0.1)
        return response

    def send(self, count, *servers):
        for server in itertools.islice(itertools.cycle(servers), count):
            n = len(self.sent)
            event, payload = self.scene.comment(f"@premerge ask {n}", THREADS[n % len(THREADS)])
            self.sent.append(signed(event, payload | {"installation": {"id": 1 + n % 3}}))
            again = [self.chance.choice(self.sent)] if n % 3 == 0 else []
            for delivery in (self.sent[-1], *again):
                assert server.anonymous.post("/api/webhook", **delivery).status_code == 202

    def answers(self):
        replies = (reply for number in THREADS for reply in self.scene.replies(number))
        return Counter(int(re.search(r"Answer (\d+)", reply)[1]) for reply in replies)

    def kill_at_work(self, **servers):
        """The first that answers something, so with more under way. Returns its name."""
        before = {name: server.log.count('"answered"') for name, server in servers.items()}

        def at_work():
            return [
                n for n, server in servers.items() if server.log.count('"answered"') > before[n]
            ]

        server = servers[name := eventually(at_work, seconds=120)[0]]
        time.sleep(self.chance.random() / 5)
        for process in [server.process, *psutil.Process(server.process.pid).children()]:
            process.kill()
        return name

    def check(self, *servers):
        eventually(lambda: len(self.answers()) == MENTIONS, seconds=300)
        time.sleep(20)  # time for every lease to run out, and every orphan to be found
        assert self.answers() == Counter(range(MENTIONS))
        assert any("jobs taken over" in server.log for server in servers)


def test_sqlite_with_five_kills(scene, model, serve):
    storm, servers = Storm(scene, model), []
    for _ in range(5):
        servers.append(serve())
        storm.send(MENTIONS // 5, servers[-1])
        storm.kill_at_work(only=servers[-1])
    storm.check(*servers, serve("--workers", 2))


def test_postgres_with_two_servers_of_which_one_never_returns(scene, model, serve, tmp_path):
    with services.postgres() as url:

        def machine(name):
            return serve(env={"PREMERGE_DATABASE_URL": url, "PREMERGE_HOME": str(tmp_path / name)})

        storm, pair = Storm(scene, model), {name: machine(name) for name in "ab"}
        for _ in range(4):
            storm.send(MENTIONS // 5, *pair.values())
            name = storm.kill_at_work(**pair)
            pair[name] = machine(name)
        storm.send(MENTIONS // 5, *pair.values())
        del pair[storm.kill_at_work(**pair)]
        storm.check(*pair.values())


def test_a_disk_that_fills_up_and_is_cleared(scene, model, serve):
    storm, server = Storm(scene, model), serve()
    storm.send(30, server)
    eventually(storm.answers)

    def limit_files(size):
        top = psutil.Process(server.process.pid)
        for process in (top, *top.children()):
            process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_files(0)
    late = signed(*scene.comment("@premerge ask 30", THREADS[0]))
    assert httpx.post(f"{server.url}/api/webhook", **late).status_code == 503
    time.sleep(3)
    limit_files(resource.RLIM_INFINITY)
    assert httpx.post(f"{server.url}/api/webhook", **late).status_code == 202
    eventually(lambda: len(storm.answers()) == 31, seconds=90)
    assert storm.answers() == Counter(range(31))
