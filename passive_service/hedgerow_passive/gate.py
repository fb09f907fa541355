"""Who is calling, and whether they are calling too much."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from hedgerow_common import limits, peers
from hedgerow_common.certificates import is_current, issued_by
from hedgerow_common.errors import DeniedError, UnavailableError
from hedgerow_common.peers import Peer
from hedgerow_passive.state import State


def identify(state: State, certificate: bytes) -> Peer:
    """The peer whose pinned CA signed the certificate. The name written in it counts for nothing."""
    for peer in peers.pinned(state.database):
        if issued_by(certificate, peer.ca):
            if not is_current(certificate):
                raise DeniedError("The caller's certificate has expired. Run `hedgerow renew` at the active party.")
            return peer
    raise DeniedError("The caller is not a peer. The passive party's operator adds one with `hedgerow peer add`.")


class Gate:
    """Keeps one peer from using up the threads, memory or disk that the others need."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: Counter[tuple[str, str]] = Counter()
        self._second = 0
        self._calls: Counter[str] = Counter()

    def count_call(self, caller: str) -> None:
        with self._lock:
            if (second := int(time.monotonic())) != self._second:
                self._second, self._calls = second, Counter()
            self._calls[caller] += 1
            if self._calls[caller] > limits.MAX_PEER_CALLS_A_SECOND:
                raise UnavailableError(f"A peer may start {limits.MAX_PEER_CALLS_A_SECOND} calls a second. Slow down.")

    @contextmanager
    def holding(self, caller: str, what: str, most: int) -> Iterator[None]:
        with self._lock:
            if self._open[caller, what] >= most:
                raise UnavailableError(f"A peer may have {most} {what} open at once. Finish some first.")
            self._open[caller, what] += 1
        try:
            yield
        finally:
            with self._lock:
                self._open[caller, what] -= 1
