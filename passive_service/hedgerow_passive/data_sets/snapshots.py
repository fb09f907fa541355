"""A snapshot's files: its ids' digests in order, and its buckets. No raw id or value is stored."""

import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import StaleError
from hedgerow_common.psi.digests import DIGEST_BYTES, Digests
from hedgerow_common.storage import locks
from hedgerow_common.storage.arrays import mapped
from hedgerow_common.storage.files import private_folder, replacing, sync_folder, write_file
from hedgerow_passive.store.state import State


class LastUpdate(StrEnum):
    """What a data set's last update did to a snapshot, which is what a rollback undoes."""

    NOTHING = ""
    ADDED = "added"
    RECUT = "recut"  # added, with its cut table
    REPLACED = "replaced"  # it is kept, but not served


class ColumnBuckets(NamedTuple):
    buckets: NDArray[np.uint8]  # in the order of the ids, with any noise applied
    exact: bool
    counts: list[int]  # each bucket's rows, before noise


@dataclass(frozen=True)
class Snapshot:
    """It belongs to one cut table. A table that is loaded under two makes two snapshots."""

    id: str
    rows: int
    as_of: str | None
    loaded: str
    folder: Path
    cut_table: str
    last_update: LastUpdate = LastUpdate.NOTHING
    is_carried: bool = False  # its buckets are an earlier table's, since a later one did not fit the cut table

    @property
    def is_new(self) -> bool:
        return self.last_update in (LastUpdate.ADDED, LastUpdate.RECUT)

    @cached_property
    def digests(self) -> Digests:
        return self._mapped("digests", np.uint64).reshape(-1, 2)

    @cached_property
    def buckets(self) -> NDArray[np.uint8]:
        """(columns, rows), with any noise already applied."""
        return self._mapped("buckets", np.uint8).reshape(-1, self.rows)

    @property
    def exact(self) -> list[bool]:
        """For each column, whether no bucket holds two different values."""
        return list(json.loads((self.folder / "exact.json").read_text()))

    @property
    def is_whole(self) -> bool:
        """Whether its files are all there, and of the right size."""
        try:
            sizes = [(self.folder / name).stat().st_size for name in ("digests", "buckets")]
            return sizes == [DIGEST_BYTES * self.rows, len(self.exact) * self.rows]
        except (OSError, ValueError):
            return False

    @property
    def summary(self) -> dict[str, object]:
        return {
            "snapshot": self.id,
            "rows": self.rows,
            "as_of": self.as_of,
            "loaded": self.loaded,
            "cut_table": self.cut_table,
        }

    def _mapped(self, name: str, dtype: type) -> NDArray[Any]:
        try:
            return mapped(self.folder / name, dtype)
        except FileNotFoundError:
            raise StaleError("The snapshot has been replaced.") from None


@dataclass(frozen=True)
class Written:
    """A snapshot whose files are complete. Nothing is served from it until it is stored."""

    snapshot: Snapshot
    counts: list[list[int]]

    def store(self, state: State, last_update: LastUpdate) -> None:
        new = self.snapshot
        state.database.run(
            "INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(
                new.id,
                new.cut_table,
                new.rows,
                new.as_of,
                new.loaded,
                last_update,
                new.is_carried,
                json.dumps(self.counts),
            ),
        )


def write(
    state: State, cut_table: str, ids: Digests, columns: Iterable[ColumnBuckets], as_of: str | None, loaded: str
) -> Written:
    """Write each column as it comes."""
    name = uuid.uuid4().hex[:16]
    folder = private_folder(state.snapshot_folder / name)
    with replacing(folder / "digests") as file:
        file.write(ids.data)
    exact, counts = [], []
    with replacing(folder / "buckets") as file:
        for column in columns:
            file.write(column.buckets.data)
            exact.append(column.exact)
            counts.append(column.counts)
    write_file(folder / "exact.json", json.dumps(exact).encode())
    sync_folder(state.snapshot_folder)
    return Written(Snapshot(name, len(ids), as_of, loaded, folder, cut_table), counts)


def write_subset(state: State, old: Snapshot, keep: NDArray[np.bool_]) -> Written:
    """A copy with only some of its people. Its counts stay those of the table as it was loaded."""
    columns = map(ColumnBuckets, (buckets[keep] for buckets in old.buckets), old.exact, counts(state, old))
    copy = write(state, old.cut_table, old.digests[keep], columns, old.as_of, old.loaded)
    return replace(copy, snapshot=replace(copy.snapshot, is_carried=old.is_carried))


def counts(state: State, snapshot: Snapshot) -> list[list[int]]:
    """For each column, each bucket's rows before noise."""
    return list(json.loads(state.database.all("SELECT counts FROM snapshots WHERE id = ?", snapshot.id)[0][0]))


def stored(state: State, cut_table: str) -> list[Snapshot]:
    """Oldest first; an undated snapshot is always the newest."""
    rows = state.database.all(
        """SELECT id, rows, as_of, loaded, last_update, is_carried FROM snapshots WHERE cut_table = ?
           ORDER BY as_of NULLS LAST""",
        cut_table,
    )
    return [
        Snapshot(name, count, as_of, loaded, state.snapshot_folder / name, cut_table, LastUpdate(last), bool(carried))
        for name, count, as_of, loaded, last, carried in rows
    ]


def served(state: State, cut_table: str) -> list[Snapshot]:
    """The last is the current one."""
    return [one for one in stored(state, cut_table) if one.last_update != LastUpdate.REPLACED]


def after_rollback(state: State, cut_table: str) -> list[Snapshot]:
    """Those that a rollback would leave served."""
    return [one for one in stored(state, cut_table) if not one.is_new]


def delete(state: State, snapshot: Snapshot) -> None:
    state.database.run("DELETE FROM snapshots WHERE id = ?", snapshot.id)


def mark(state: State, snapshot: Snapshot, last_update: LastUpdate) -> None:
    state.database.run("UPDATE snapshots SET last_update = ? WHERE id = ?", last_update, snapshot.id)


@contextmanager
def changing(state: State) -> Iterator[None]:
    """For one command at a time. However it ends, files that are no longer wanted are deleted."""
    with locks.holding(state.change_lock, state.on_wait, "another command that is changing a data set"):
        try:
            _sweep(state)
            yield
        finally:
            _sweep(state)


def sweep_if_idle(state: State) -> None:
    """Finish what a killed command left, unless a command is at work, which will do so itself."""
    if leftovers(state):
        with locks.if_free(state.change_lock) as idle:
            if idle:
                _sweep(state)


def leftovers(state: State) -> list[Path]:
    """The folders of dropped snapshots, unfinished loads, and tags whose key or grant is gone."""
    # Listed first: a grant needs no lock, and tags that it causes after this must not be taken for leftovers.
    folders = {folder: list(folder.glob("tags-*")) for folder in state.snapshot_folder.iterdir()}
    names = {row[0] for row in state.database.all("SELECT id FROM snapshots")}
    wanted = set()
    for cut_table, key_id in state.database.all("SELECT id, key_id FROM grants JOIN cut_tables USING (data_set)"):
        # With its tags kept, a rollback takes no OPRF work.
        tagged = served(state, cut_table)[-1:] + after_rollback(state, cut_table)[-1:]
        wanted |= {(snapshot.id, f"tags-{key_id}") for snapshot in tagged}
    found = []
    for folder, tags in folders.items():
        if folder.name in names:
            found += [one for one in tags if (folder.name, one.name) not in wanted]
        else:
            found.append(folder)
    return found


def _sweep(state: State) -> None:
    for path in leftovers(state):
        # Renamed first, so that tags still being computed cannot add a file while it is emptied.
        shutil.rmtree(path.rename(state.snapshot_folder / f"swept-{uuid.uuid4().hex}"))
