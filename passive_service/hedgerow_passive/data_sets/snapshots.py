"""A snapshot's files: its ids' digests in order, and its buckets. No raw id or value is stored."""

import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import StaleError
from hedgerow_common.psi.digests import DIGEST_BYTES, Digests
from hedgerow_common.storage.arrays import mapped
from hedgerow_common.storage.files import private_folder, replacing, sync_folder, write_file
from hedgerow_common.storage.home import Home
from hedgerow_passive.store.data_set_table import DataSet
from hedgerow_passive.store.snapshot_table import BucketCounts, LastUpdate, SnapshotRow, SnapshotTable


@dataclass(frozen=True)
class Snapshot(SnapshotRow):
    """It belongs to one cut table. A table that is loaded under two makes two snapshots."""

    folder: Path = field(kw_only=True)

    @property
    def is_new(self) -> bool:
        """Whether the last update added it."""
        return self.last_update in (LastUpdate.ADDED, LastUpdate.RECUT)

    @property
    def is_replaced(self) -> bool:
        """Whether it is only kept for a rollback."""
        return self.last_update == LastUpdate.REPLACED

    @cached_property
    def digests(self) -> Digests:
        """(rows, 2), ascending. A person's row is their position here."""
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
class ColumnBuckets:
    buckets: NDArray[np.uint8]  # (rows,), in the order of the ids, with any noise applied
    exact: bool
    counts: list[int]  # each bucket's rows, before noise


@dataclass(frozen=True)
class Written:
    """A snapshot whose files are complete. Nothing is served from it until it is added."""

    snapshot: Snapshot
    counts: BucketCounts


class Snapshots:
    """Whoever changes them holds the `ChangeLock`, which deletes the files of those removed or never added."""

    def __init__(self, home: Home, table: SnapshotTable) -> None:
        self.folder = home.folder("snapshots")
        self._table = table

    def ids(self) -> set[str]:
        return self._table.ids()

    def stored(self, cut_table: str) -> list[Snapshot]:
        """Oldest first; an undated snapshot is always the newest."""
        return [Snapshot(**vars(row), folder=self.folder / row.id) for row in self._table.of_cut_table(cut_table)]

    def served(self, cut_table: str) -> list[Snapshot]:
        """The last is the current one."""
        return [snapshot for snapshot in self.stored(cut_table) if not snapshot.is_replaced]

    def after_rollback(self, cut_table: str) -> list[Snapshot]:
        """Those that a rollback would leave served."""
        return [snapshot for snapshot in self.stored(cut_table) if not snapshot.is_new]

    def of_data_set(self, data_set: DataSet) -> list[Snapshot]:
        """Under every cut table, with those that are kept for a rollback."""
        return [snapshot for cut_table in data_set.cut_tables for snapshot in self.stored(cut_table)]

    def counts(self, snapshot: Snapshot) -> BucketCounts:
        return self._table.counts(snapshot.id)

    def write(
        self, cut_table: str, ids: Digests, columns: Iterable[ColumnBuckets], as_of: str | None, loaded: str
    ) -> Written:
        """Write each column as it comes, so that they need not all be in memory. `ids` are ascending."""
        name = uuid.uuid4().hex[:16]
        folder = private_folder(self.folder / name)
        with replacing(folder / "digests") as file:
            file.write(ids.data)
        exact = []
        counts = []
        with replacing(folder / "buckets") as file:
            for column in columns:
                file.write(column.buckets.data)
                exact.append(column.exact)
                counts.append(column.counts)
        write_file(folder / "exact.json", json.dumps(exact).encode())
        sync_folder(self.folder)
        return Written(Snapshot(name, cut_table, len(ids), as_of, loaded, folder=folder), counts)

    def write_subset(self, old: Snapshot, keep: NDArray[np.bool_]) -> Written:
        """A copy with only the rows that `keep` marks. Its counts stay those of the table as it was loaded."""
        kept_buckets = (buckets[keep] for buckets in old.buckets)
        columns = map(ColumnBuckets, kept_buckets, old.exact, self.counts(old))
        copy = self.write(old.cut_table, old.digests[keep], columns, old.as_of, old.loaded)
        return Written(replace(copy.snapshot, is_carried=old.is_carried), copy.counts)

    def add(self, written: Written, last_update: LastUpdate) -> None:
        self._table.add(replace(written.snapshot, last_update=last_update), written.counts)

    def mark(self, snapshot: Snapshot, last_update: LastUpdate) -> None:
        self._table.mark(snapshot.id, last_update)

    def remove(self, snapshot: Snapshot) -> None:
        self._table.remove(snapshot.id)
