"""The way in to this layer: the calls of one request, table or job."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from hedgerow_active.peers import sealed_calls
from hedgerow_active.peers.descriptions import granted_data_sets
from hedgerow_active.peers.diagnosis import Fault
from hedgerow_active.peers.links import BulkLink, Link, Links
from hedgerow_active.peers.remote_data_set import RemoteDataSet
from hedgerow_active.peers.retries import OneTry, Retrying, RetryPolicy
from hedgerow_active.peers.tag_cache import TagCache
from hedgerow_active.values.description import Partner
from hedgerow_active.values.job import OnProgress

Item = TypeVar("Item")
Result = TypeVar("Result")

_WAITING_THREADS = ThreadPoolExecutor(256)  # they wait for partners, so `threads` does not limit them


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The first runs on this thread. All finish before any failure is raised."""
    others = [_WAITING_THREADS.submit(function, item) for item in items[1:]]
    try:
        first = [function(item) for item in items[:1]]
    finally:
        for future in others:
            future.exception()
    return first + [future.result() for future in others]


class Partners:
    """Built once for a process. `most_ids` is the largest data set that we will work with."""

    def __init__(self, links: Links, tags: TagCache, most_ids: int) -> None:
        self.links = links
        self.tags = tags
        self.most_ids = most_ids

    def live(self, request_id: str, seconds: float) -> "Calls":
        """On the lasting connections, with one try, and all within so many seconds."""
        return _LiveCalls(self, request_id, OneTry(seconds))

    def bulk(self, request_id: str, on_progress: OnProgress) -> "Calls":
        """On connections of their own, which ride out a short outage."""
        return _BulkCalls(self, request_id, Retrying(on_progress))

    def prepare_lookups(self) -> None:
        """To be called every second. It does not wait."""
        for link in self.links.due(sealed_calls.LOOK_UP):
            _WAITING_THREADS.submit(sealed_calls.prepare, link)

    def granted_by(self, peer: str, seconds: float) -> list[str] | Fault:
        return granted_data_sets(self.links.live(peer), seconds)


class Calls(ABC):
    def __init__(self, partners: Partners, request_id: str, retries: RetryPolicy) -> None:
        self._partners = partners
        self._request_id = request_id
        self._retries = retries

    def to(self, partner: Partner) -> RemoteDataSet:
        link = self._link(partner.peer)
        tags = self._partners.tags.of(link.peer, partner)
        return RemoteDataSet(partner, link, tags, self._retries, self._request_id, self._partners.most_ids)

    @abstractmethod
    def close(self) -> None:
        """From then on, no partner can tell how long our work goes on."""

    @abstractmethod
    def _link(self, peer: str) -> Link: ...


class _LiveCalls(Calls):
    def close(self) -> None:
        """The connections stay open whatever any one request does."""

    def _link(self, peer: str) -> Link:
        return self._partners.links.live(peer)


class _BulkCalls(Calls):
    def __init__(self, partners: Partners, request_id: str, retries: RetryPolicy) -> None:
        super().__init__(partners, request_id, retries)
        self._lock = threading.Lock()
        self._open: dict[str, BulkLink] = {}

    def close(self) -> None:
        while self._open:
            _, link = self._open.popitem()
            link.close()

    def _link(self, peer: str) -> Link:
        with self._lock:
            if peer not in self._open:
                self._open[peer] = self._partners.links.new_bulk(peer)
            return self._open[peer]
