"""Which snapshots each cut table has. Their ids and buckets are in files."""

import json
from dataclasses import dataclass, fields
from enum import StrEnum

import sqlalchemy as sa

from hedgerow_common.storage.database import Database, Prepared
from hedgerow_passive.store.tables import snapshots

BucketCounts = list[list[int]]  # for each column, each bucket's rows before noise


class LastUpdate(StrEnum):
    """What a data set's last update did to a snapshot, which is what a rollback undoes."""

    NOTHING = ""
    ADDED = "added"
    RECUT = "recut"  # added, with its cut table
    REPLACED = "replaced"  # it is kept, but not served


@dataclass(frozen=True)
class SnapshotRow:
    id: str
    cut_table: str
    rows: int
    as_of: str | None
    loaded: str
    last_update: LastUpdate = LastUpdate.NOTHING
    is_carried: bool = False  # its buckets are an earlier table's, since a later one did not fit the cut table


_FIELDS = [field.name for field in fields(SnapshotRow)]
_OF_CUT_TABLE = Prepared(
    sa.select(*(snapshots.c[name] for name in _FIELDS))
    .where(snapshots.c.cut_table == sa.bindparam("cut_table"))
    .order_by(snapshots.c.as_of.nulls_last())
)


class SnapshotTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ids(self) -> set[str]:
        return set(self._database.column(sa.select(snapshots.c.id)))

    def of_cut_table(self, cut_table: str) -> list[SnapshotRow]:
        """Oldest first; an undated snapshot is always the newest."""
        rows = self._database.all(_OF_CUT_TABLE, cut_table=cut_table)
        return [
            SnapshotRow(name, cut_table, count, as_of, loaded, LastUpdate(last_update), bool(is_carried))
            for name, _, count, as_of, loaded, last_update, is_carried in rows
        ]

    def counts(self, snapshot: str) -> BucketCounts:
        (stored,) = self._database.column(sa.select(snapshots.c.counts).where(snapshots.c.id == snapshot))
        return list(json.loads(stored))

    def add(self, row: SnapshotRow, counts: BucketCounts) -> None:
        values = {name: getattr(row, name) for name in _FIELDS}
        self._database.run(sa.insert(snapshots), **values, counts=json.dumps(counts))

    def mark(self, snapshot: str, last_update: LastUpdate) -> None:
        self._database.run(sa.update(snapshots).where(snapshots.c.id == snapshot).values(last_update=last_update))

    def remove(self, snapshot: str) -> None:
        self._database.run(sa.delete(snapshots).where(snapshots.c.id == snapshot))
