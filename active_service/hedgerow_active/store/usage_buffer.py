"""The active party's count of ids tested and rows served, written a moment later."""

import threading
from collections import Counter, defaultdict

from hedgerow_common.errors import DatabaseError
from hedgerow_common.storage.usage import UsageTable

_DELAY_SECONDS = 0.1


class UsageBuffer:
    """It is only for reconciling with the partners' counts, so no request waits for the disk, or fails with it."""

    def __init__(self, table: UsageTable) -> None:
        self._table = table
        self._lock = threading.Lock()
        self._is_due = False
        self._pending: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, peer: str, **counts: int) -> None:
        with self._lock:
            if not self._is_due:
                self._is_due = True
                threading.Timer(_DELAY_SECONDS, self._write).start()
            self._pending[peer].update(counts)

    def _write(self) -> None:
        with self._lock:
            pending = self._pending
            self._pending = defaultdict(Counter)
            self._is_due = False
        for peer, counts in pending.items():
            try:
                self._table.add(peer, **counts)
            except DatabaseError:
                with self._lock:  # for when the disk has room again
                    self._pending[peer].update(counts)
