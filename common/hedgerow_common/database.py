"""A home's SQLite state, shared by its service and its commands."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hedgerow_common.errors import ConflictError, StorageError
from hedgerow_common.home import Home


class Database:
    """One connection behind a lock: threads that queue on a lock wake at once, while SQLite's own waiting sleeps.

    Opening brings it to the `wanted` format, by the migrations in the folder `revisions`.
    """

    def __init__(self, home: Home, revisions: Path, wanted: int) -> None:
        self._path = home.state / "state.db"
        self._path.touch(mode=0o600)
        self._lock = threading.RLock()
        self._connection = self._connect()
        self._connection.row_factory = sqlite3.Row
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            self.run(f"PRAGMA {pragma}")
        if self._format() != wanted:
            with FileLock(home.state / "upgrade.lock", mode=0o600):
                self._upgrade(home, revisions, wanted)

    def _format(self) -> int:
        return int(self.all("PRAGMA user_version")[0][0])

    def _upgrade(self, home: Home, revisions: Path, wanted: int) -> None:
        from hedgerow_common.migrations import upgrade

        stored = self._format()
        if stored > wanted:
            raise StorageError(f"{self._path} has format {stored}; upgrade Hedgerow to open it.")
        if stored == wanted:  # another process was first
            return
        try:
            with FileLock(home.service_lock, blocking=False, mode=0o600):
                upgrade(self._path, revisions, wanted)
        except Timeout:
            raise ConflictError(
                f"An older release is still serving {home.path}. Stop it, and run `hedgerow serve` again."
            ) from None

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)

    def run(self, statement: str, *values: Any) -> sqlite3.Cursor:
        with self._lock:
            return self._connection.execute(statement, values)

    def all(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self.run(statement, *values).fetchall()

    def one(self, statement: str, *values: Any) -> sqlite3.Row | None:
        return next(iter(self.all(statement, *values)), None)

    def version(self) -> int:
        """Changes whenever another process commits, so what only commands change can be cached under it."""
        return int(self.all("PRAGMA data_version")[0][0])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def favour_speed(self) -> None:
        """For a service that calls `checkpoint` often. Commits survive a kill; a power cut can lose a second's."""
        self.run("PRAGMA synchronous=NORMAL")
        self.run("PRAGMA wal_autocheckpoint=20000")

    def checkpoint(self) -> None:
        """Fold the log into the database beside requests, so that none of them has to wait for the disk."""
        with closing(self._connect()) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
