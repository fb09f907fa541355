"""The active party's count of ids tested and rows served."""

import threading
from collections import Counter, defaultdict

from hedgerow_common.storage import usage
from hedgerow_common.storage.database import Database, DatabaseError

_DELAY_SECONDS = 0.1


class Tally:
    """It is only for reconciling with the partners' counts, so no request waits for the disk, or fails with it."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._is_due = False
        self._pending: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, peer: str, **counts: int) -> None:
        with self._lock:
            if not self._is_due:
                self._is_due = True
                threading.Timer(_DELAY_SECONDS, self.store).start()
            self._pending[peer].update(counts)

    def store(self) -> None:
        with self._lock:
            pending, self._pending, self._is_due = self._pending, defaultdict(Counter), False
        for peer, counts in pending.items():
            try:
                usage.UsageTable(self._database).add(peer, **counts)
            except DatabaseError:
                with self._lock:  # for when the disk has room again
                    self._pending[peer].update(counts)
