"""A home's database, shared by its service and its commands. Statements are SQLAlchemy Core's."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from hedgerow_common.errors import ConflictError, DatabaseError, StorageError
from hedgerow_common.storage import locks
from hedgerow_common.storage.home import Home

# An insert that has `on_conflict_do_update`. Stores take it from here, so that only this module knows the dialect.
upsert = sqlite.insert

_BUSY_SECONDS = 30
_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",
    "wal_autocheckpoint=0",  # only `checkpoint` folds the log in, and SQLite itself when the last connection closes
)


class Prepared:
    """A statement that is compiled once and handed straight to the driver, for those that every prediction runs.

    Its values and results are the driver's own: rows are plain tuples, and a boolean comes back as 0 or 1.
    """

    def __init__(self, statement: sa.ClauseElement) -> None:
        compiled = statement.compile(dialect=sqlite.dialect(paramstyle="named"))
        self.text = str(compiled)
        self.constants = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}  # type: ignore[attr-defined]


Statement = sa.Executable | Prepared


class Database:
    """One connection behind a lock: threads that queue on a lock wake at once, while SQLite's own waiting sleeps.

    Opening brings it to the `wanted` format, by the migrations in the folder `revisions`. Outside `transaction`,
    each statement commits by itself. `values` fill a statement's `bindparam`s, or an insert's columns.
    """

    def __init__(self, home: Home, revisions: Path, wanted: int, on_wait: locks.OnWait) -> None:
        self._on_wait = on_wait
        self._path = home.state / "state.db"
        self._path.touch(mode=0o600)
        self._lock = threading.RLock()
        with _explained():
            self._driver = self._connect()
        engine = sa.create_engine(
            "sqlite://",
            creator=lambda: self._driver,
            poolclass=sa.StaticPool,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
        )
        sa.event.listen(engine, "handle_error", _keep_connection)
        self._connection = engine.connect()
        for pragma in _PRAGMAS:
            self._execute(f"PRAGMA {pragma}")
        if self._format() != wanted:
            with locks.holding(home.state / "upgrade.lock", on_wait, "the home's database to be upgraded"):
                self._upgrade(home, revisions, wanted)

    def run(self, statement: Statement, /, **values: Any) -> int:
        """Gives the number of rows that were changed."""
        with self._lock:
            return int(self._execute(statement, values).rowcount)

    def all(self, statement: Statement, /, **values: Any) -> list[Any]:
        with self._lock, _explained():
            return list(self._execute(statement, values).fetchall())

    def one(self, statement: Statement, /, **values: Any) -> Any | None:
        """The first row, if there is one."""
        return next(iter(self.all(statement, **values)), None)

    def column(self, statement: Statement, /, **values: Any) -> list[Any]:
        """Each row's first value."""
        return [row[0] for row in self.all(statement, **values)]

    def version(self) -> int:
        """Changes whenever another process commits, so what only commands change can be cached under it."""
        return self._pragma("data_version")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and no other thread or process writes meanwhile. One does not nest in another."""
        with self._lock:
            self._execute("BEGIN IMMEDIATE")
            try:
                yield
                self._execute("COMMIT")
            finally:
                if self._driver.in_transaction:
                    self._execute("ROLLBACK")

    def favour_speed(self) -> None:
        """For a service that calls `sync` often. Commits survive a kill; a power cut can lose a second's."""
        with self._lock:
            self._execute("PRAGMA synchronous=NORMAL")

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
        with _explained(), closing(self._connect()) as connection, self.transaction():
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=locks.QUIET_SECONDS, isolation_level=None, check_same_thread=False)

    def _pragma(self, name: str) -> int:
        with self._lock:
            return int(self._execute(f"PRAGMA {name}").fetchone()[0])

    def _format(self) -> int:
        return self._pragma("user_version")

    def _upgrade(self, home: Home, revisions: Path, wanted: int) -> None:
        from hedgerow_common.storage.migrations import upgrade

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
            with _explained():
                upgrade(self._path, revisions, wanted)

    def _execute(self, statement: Statement | str, values: dict[str, Any] | None = None) -> Any:
        """Waits while another process writes, and says so once."""
        attempts_left = _BUSY_SECONDS // locks.QUIET_SECONDS
        has_said = False
        while True:
            try:
                return self._attempt(statement, values or {})
            except (sqlite3.Error, sa.exc.DBAPIError) as error:
                if not attempts_left or not _name_of(error).startswith("SQLITE_BUSY"):
                    raise _refusal(error) from None
            if not has_said:
                self._on_wait("another process that is writing to the home's database")
                has_said = True
            attempts_left -= 1
            time.sleep(0.01)  # a few statements fail at once, without SQLite's own wait

    def _attempt(self, statement: Statement | str, values: dict[str, Any]) -> Any:
        if isinstance(statement, Prepared):
            return self._driver.execute(statement.text, statement.constants | values)
        if isinstance(statement, str):  # this module's own, to steer SQLite
            return self._driver.execute(statement)
        return self._connection.execute(statement, values)


def _keep_connection(failure: sa.engine.ExceptionContext) -> None:
    """SQLAlchemy takes Ctrl-C for a lost connection, and would close the one that is needed to clean up."""
    failure.is_disconnect = False


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, sa.exc.DBAPIError) as error:
        raise _refusal(error) from None


def _refusal(error: Exception) -> DatabaseError:
    """Only the fault's name is passed on, since its message could quote a value."""
    return DatabaseError(
        f"The home's database cannot be used: {_name_of(error)}. Check its disk space and permissions."
    )


def _name_of(error: Exception) -> str:
    original = getattr(error, "orig", error)
    return str(getattr(original, "sqlite_errorname", type(original).__name__))
