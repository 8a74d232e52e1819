"""The streaming loop beside openai-agents: one skill call, then 200 deltas 10 ms apart."""

import statistics

import psutil

from benchmarks.harness import Report
from benchmarks.streams import PEERS, paced_model, started, turns
from tests.support.repos import GitRepo
from tests.support.serving import Server
from tests.support.tools import python_packages

DELTAS = 200
PEER = ("openai-agents==0.30.*", "fastapi", "sse-starlette", "uvicorn", "uvloop", "httptools")


def cpu_ms_per_turn(pid: int, url: str) -> float:
    server = psutil.Process(pid)
    before = sum(server.cpu_times()[:2])
    timed = turns(url, 60, at_once=30)
    assert all(turn.is_whole(DELTAS) for turn in timed)
    return (sum(server.cpu_times()[:2]) - before) * 1000 / len(timed)


def run(report: Report) -> None:
    repo = GitRepo.init(report.scratch / "repo")
    peer_python = python_packages(*PEER) / "bin" / "python"
    with (
        paced_model(DELTAS, 0.01) as env,
        Server(report.scratch / "log", cwd=repo.path, env=env) as ours,
        started(peer_python, PEERS / "agents_server.py", cwd=repo.path, env=env) as peer,
    ):
        servers = [(ours.process.pid, ours.url), peer]
        _warm_up, *rounds = ([cpu_ms_per_turn(*server) for server in servers] for _ in range(4))
        worst = min(rounds, key=lambda pair: pair[1] / pair[0])
        report.versus("Server CPU per turn, 30 at once, worst of 3", *worst, "ms", at_least=4.5)
        lost = sum(not turn.is_whole(DELTAS) for turn in turns(ours.url, 300, at_once=300))
        report.figure("Streams lost of 300 at once", lost, "streams", at_most=0)
    with paced_model(2, 0.1) as env, Server(report.scratch / "log", cwd=repo.path, env=env) as ours:
        timed = turns(ours.url, 30, at_once=1)
    first_byte = statistics.median(turn.arrivals[0] for turn in timed)
    report.figure("First byte", first_byte, "ms", at_most=10)
    first_token = statistics.median(turn.arrivals[turn.first(b"w0")] for turn in timed)
    report.figure("First token, after a model round and a skill", first_token, "ms")
