"""What each peer has spent of a data set's sealed caps. A week is named by its Monday."""

from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from hedgerow_common.storage.database import Database, Prepared, upsert
from hedgerow_passive.store.tables import fits, lookups

_SHELF = Prepared(
    sa.select(lookups.c.marks, lookups.c.counts).where(
        *(column == sa.bindparam(column.name) for column in lookups.primary_key),
        lookups.c.week >= sa.bindparam("week"),
    )
)
_INSERT_SHELF = upsert(lookups)
_PUT_SHELF = Prepared(
    _INSERT_SHELF.on_conflict_do_update(
        lookups.primary_key, set_={name: _INSERT_SHELF.excluded[name] for name in ("week", "marks", "counts")}
    )
)


class Account(NamedTuple):
    peer: str
    data_set: str
    week: str


class Shelf(NamedTuple):
    """Some people's lookups."""

    marks: NDArray[np.uint64]  # ascending
    counts: NDArray[np.uint32]


class CapTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def fits(self, account: Account) -> int:
        return sum(self._database.column(sa.select(fits.c["count"]).filter_by(**account._asdict())))

    def add_fits(self, account: Account, count: int) -> None:
        insert = upsert(fits).values(**account._asdict(), count=count)
        self._database.run(insert.on_conflict_do_update(fits.primary_key, set_={"count": fits.c["count"] + count}))

    def shelf(self, account: Account, number: int) -> Shelf:
        """Empty if it is an earlier week's."""
        marks, counts = self._database.one(_SHELF, **account._asdict(), shelf=number) or (b"", b"")
        return Shelf(np.frombuffer(marks, "<u8"), np.frombuffer(counts, "<u4"))

    def put_shelf(self, account: Account, number: int, shelf: Shelf) -> None:
        marks = shelf.marks.astype("<u8").tobytes()
        counts = shelf.counts.astype("<u4").tobytes()
        self._database.run(_PUT_SHELF, **account._asdict(), shelf=number, marks=marks, counts=counts)
