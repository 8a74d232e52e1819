"""Which jobs run when, on SQLite and on Postgres."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.jobs.queue import Entry, Queue
from app.settings import load_settings
from app.store import jobs_url
from tests.github_app import services


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.peer)])
def url(request):
    if request.param == "sqlite":
        yield jobs_url(load_settings())
    else:
        with services.postgres() as made:
            yield jobs_url(load_settings(database_url=made))


def answer(name, pool="one", lane="", due=0):
    return Entry(name, "{}", "answer", pool, due or time.time(), lane=lane)


def ids(entries):
    return sorted(entry.id for entry in entries)


def test_limits_hold_over_all_runners_and_a_busy_pool_holds_up_no_other(url):
    entries = [*(answer(f"a{n:03}") for n in range(200)), answer("b", pool="two")]
    queues = [Queue(url, name) for name in "wxyz"]
    with ThreadPoolExecutor() as pool:
        taken = pool.map(lambda queue: queue.exchange(entries, []), queues)
    assert ids(entry for some in taken for entry in some) == ["a000", "a001", "a002", "a003", "b"]


def test_a_lane_runs_one_at_a_time_and_what_is_not_due_waits(url):
    queue, lane = Queue(url, "x"), [answer(f"a{n:03}", lane="pull") for n in range(3)]
    first, other = queue.exchange([*lane, answer("b"), answer("c", due=time.time() + 99)], [])
    assert (first.id, other.id) == ("a000", "b")
    assert ids(queue.exchange(lane, [first.on_to("done")])) == ["a001"]


def test_a_runner_that_was_thought_dead_cannot_undo_its_successors_work(url):
    old, new = Queue(url, "old"), Queue(url, "new")
    (entry,) = old.exchange([answer("a")], [])
    assert new.release(new.holders()) == 1
    (again,) = new.exchange([], [])
    assert again.crashes == 1
    assert new.exchange([], [again.on_to("done")]) == old.exchange([], [entry.on_to("post")]) == []
