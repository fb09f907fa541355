"""Lets requests that arrive together share one piece of work, whose fixed cost is most of a single request's."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from time import sleep
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_BUSY_FROM = 3  # requests in progress; below this nobody waits
_WAIT_SECONDS = 0.0006  # for each of them, which is less than each would cost in the queue
_MOST_ITEMS = 32


@dataclass
class _Pool(Generic[Item, Result]):
    items: list[Item] = field(default_factory=list)
    result: "Future[Result]" = field(default_factory=Future)

    def work_on_items(self, work: Callable[[list[Item]], Result]) -> None:
        try:
            self.result.set_result(work(self.items))
        except Exception as error:
            self.result.set_exception(error)


class Pooling(Generic[Item, Result]):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[Hashable, _Pool[Item, Result]] = {}
        self._in_progress = 0

    def share(self, key: Hashable, item: Item, work: Callable[[list[Item]], Result]) -> tuple[Result, list[Item]]:
        """The result of `work` on some items with this key, and the items before this one. The first caller works."""
        with self._lock:
            self._in_progress += 1
            pool = self._open.get(key) or _Pool()
            before = list(pool.items)
            pool.items.append(item)
            is_first = not before
            waits_for_others = is_first and self._in_progress >= _BUSY_FROM
            if waits_for_others:
                self._open[key] = pool
            elif len(pool.items) == _MOST_ITEMS:
                del self._open[key]
        try:
            if waits_for_others:
                self._wait_and_close(key, pool)
            if is_first:
                pool.work_on_items(work)
            return pool.result.result(), before
        finally:
            with self._lock:
                self._in_progress -= 1

    def _wait_and_close(self, key: Hashable, pool: _Pool[Item, Result]) -> None:
        sleep(_WAIT_SECONDS * min(self._in_progress, _MOST_ITEMS // 2))
        with self._lock:
            if self._open.get(key) is pool:  # or it has filled up, and another may have opened
                del self._open[key]
