"""Lets requests that arrive together share one piece of work, whose fixed cost is most of a single request's."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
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
            before = pool.items[:]
            pool.items.append(item)
            waits = not before and self._in_progress >= _BUSY_FROM
            if waits:
                self._open[key] = pool
            elif len(pool.items) == _MOST_ITEMS:
                del self._open[key]
        try:
            if waits:
                time.sleep(_WAIT_SECONDS * min(self._in_progress, _MOST_ITEMS // 2))
                with self._lock:
                    if self._open.get(key) is pool:
                        del self._open[key]
            if not before:
                try:
                    pool.result.set_result(work(pool.items))
                except Exception as error:
                    pool.result.set_exception(error)
            return pool.result.result(), before
        finally:
            with self._lock:
                self._in_progress -= 1
