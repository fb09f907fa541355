"""A home's SQLite state, shared by its service and its commands."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from hedgerow_common.errors import StorageError
from hedgerow_common.home import Home

FORMAT = 1

_SHARED_SCHEMA = """
CREATE TABLE peers (name TEXT PRIMARY KEY, fingerprint TEXT UNIQUE NOT NULL, ca BLOB NOT NULL,
                    address TEXT, daily_ids INTEGER);
CREATE TABLE usage (day TEXT, peer TEXT, ids_tested INTEGER, rows_named INTEGER, rows_served INTEGER,
                    PRIMARY KEY (day, peer)) WITHOUT ROWID;
"""


class Database:
    """One connection behind a lock: threads that queue on a lock wake at once, while SQLite's own waiting sleeps."""

    def __init__(self, home: Home, schema: str) -> None:
        self._path = home.state / "state.db"
        self._path.touch(mode=0o600)
        self._lock = threading.RLock()
        self._connection = self._connect()
        self._connection.row_factory = sqlite3.Row
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            self.run(f"PRAGMA {pragma}")
        with self.transaction():
            stored = self.all("PRAGMA user_version")[0][0]
            if stored > FORMAT:
                raise StorageError(f"{self._path} has format {stored}; upgrade Hedgerow to open it.")
            if stored == 0:
                for statement in f"{_SHARED_SCHEMA}{schema}PRAGMA user_version={FORMAT}".split(";"):
                    self.run(statement)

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
