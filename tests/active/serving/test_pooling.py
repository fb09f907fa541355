import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from hedgerow_active.serving import pooling
from hedgerow_active.serving.pooling import Pooling


@contextmanager
def busy(pool):
    """Keeps so many other requests in progress that the next waits for company."""
    have_begun = threading.Barrier(pooling._BUSY_FROM)
    may_end = threading.Event()

    def hold(items):
        have_begun.wait()
        may_end.wait()

    with ThreadPoolExecutor() as threads:
        for number in range(pooling._BUSY_FROM - 1):
            threads.submit(pool.share, f"other {number}", None, hold)
        have_begun.wait()
        try:
            yield
        finally:
            may_end.set()


@pytest.fixture
def together(monkeypatch):
    """Sends requests, as (key, item), of which none is worked on before all have arrived. Gives their futures."""

    def send(requests, work):
        pool = Pooling()

        def until_all_are_in(seconds):
            while pool._in_progress < len(requests) + pooling._BUSY_FROM - 1 and not all_in.wait(0.001):
                pass
            all_in.set()

        def work_when_all_are_in(items):
            until_all_are_in(0)
            return work(items)

        all_in = threading.Event()
        monkeypatch.setattr(pooling, "sleep", until_all_are_in)
        with busy(pool), ThreadPoolExecutor(len(requests)) as threads:
            futures = [threads.submit(pool.share, key, item, work_when_all_are_in) for key, item in requests]
        assert (pool._in_progress, pool._open) == (0, {})
        return futures

    return send


def test_a_lone_request_does_not_wait(monkeypatch):
    monkeypatch.setattr(pooling, "sleep", pytest.fail)
    assert Pooling().share("key", "item", tuple) == (("item",), [])


def test_each_caller_finds_its_own_item_in_a_result_of_its_own_key(together):
    requests = [(number % 2, number) for number in range(100)]
    answers = [future.result() for future in together(requests, tuple)]
    for (key, item), (result, before) in zip(requests, answers, strict=True):
        assert result[: len(before) + 1] == (*before, item)
        assert {other % 2 for other in result} == {key}
    full = pooling._MOST_ITEMS
    assert sorted(map(len, {result for result, _ in answers})) == [50 - full, 50 - full, full, full]


def test_a_failure_reaches_those_who_shared_the_work_and_nobody_else(together):
    futures = together([("a", 0), ("a", 1), ("b", 2)], lambda items: 1 / min(items))
    assert [type(future.exception()) for future in futures[:2]] == [ZeroDivisionError] * 2
    assert futures[2].result() == (0.5, [])
