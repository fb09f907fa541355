"""A home's SQLite state, shared by its service and its commands."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from hedgerow_common import locks
from hedgerow_common.errors import ConflictError, StorageError
from hedgerow_common.home import Home

_BUSY_SECONDS = 30


class Database:
    """One connection behind a lock: threads that queue on a lock wake at once, while SQLite's own waiting sleeps.

    Opening brings it to the `wanted` format, by the migrations in the folder `revisions`.
    """

    def __init__(self, home: Home, revisions: Path, wanted: int, on_wait: locks.OnWait) -> None:
        self._on_wait = on_wait
        self._path = home.state / "state.db"
        self._path.touch(mode=0o600)
        self._lock = threading.RLock()
        self._connection = self._connect()
        self._connection.row_factory = sqlite3.Row
        # Only `checkpoint` folds the log in, and SQLite itself when the last connection closes.
        for pragma in (
            "journal_mode=WAL",
            "synchronous=FULL",
            "foreign_keys=ON",
            "secure_delete=ON",
            "wal_autocheckpoint=0",
        ):
            self.run(f"PRAGMA {pragma}")
        if self._format() != wanted:
            with locks.holding(home.state / "upgrade.lock", on_wait, "the home's database to be upgraded"):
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
        with locks.if_free(home.service_lock) as stopped:
            if not stopped:
                raise ConflictError(
                    f"An older release is still serving {home.path}. Stop it, and run `hedgerow serve` again."
                )
            upgrade(self._path, revisions, wanted)

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=locks.QUIET_SECONDS, isolation_level=None, check_same_thread=False)

    def run(self, statement: str, *values: Any) -> sqlite3.Cursor:
        with self._lock:
            for attempt in range(_BUSY_SECONDS // locks.QUIET_SECONDS):
                try:
                    return self._connection.execute(statement, values)
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                        raise
                    if not attempt:
                        self._on_wait("another process that is writing to the home's database")
                    time.sleep(0.01)  # a few statements fail at once, without SQLite's own wait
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
            self.run("BEGIN IMMEDIATE")
            yield

    def favour_speed(self) -> None:
        """For a service that calls `sync` often. Commits survive a kill; a power cut can lose a second's."""
        self.run("PRAGMA synchronous=NORMAL")

    def sync(self) -> None:
        """Put the log on disk beside requests, so that none of them has to wait for that."""
        log = os.open(f"{self._path}-wal", os.O_RDONLY)
        try:
            os.fsync(log)
        finally:
            os.close(log)

    def checkpoint(self) -> None:
        """Fold the log into the database, while no process can write.

        Up to 3.51.2, SQLite can corrupt a database if one connection resets the log during another's checkpoint
        (https://www.sqlite.org/wal.html#walresetbug). A reset takes a write, so the write lock rules it out.
        """
        self.sync()
        with closing(self._connect()) as connection, self.transaction():
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
