"""Where heavy work runs: the one seam between the algorithms and a thread pool or a cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_thread_limit = 0


class Runner(Protocol):
    def __call__(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `function(shared, item)` for each item, in order. `shared` reaches each worker once."""


def cores() -> int:
    """Those that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def limit_threads(count: int) -> None:
    """For every pool of heavy work in this process, from now on. 0 is one thread a core."""
    global _thread_limit
    _thread_limit = count


def thread_count() -> int:
    return _thread_limit or cores()


def in_order(submit: Callable[[Item], "Future[Result]"], items: Iterable[Item], ahead: int) -> Iterator[Result]:
    """Keep `ahead` items submitted, so that neither items nor results pile up, and drop the rest on leaving."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def threads(count: int | None = None) -> Runner:
    """A runner on this machine, for functions that release the GIL. Without `count`, it keeps to the limit."""
    workers = count or thread_count()

    def run(function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]) -> Iterator[Result]:
        with ThreadPoolExecutor(workers) as pool:
            yield from in_order(lambda item: pool.submit(function, shared, item), items, 4 * workers)

    return run
