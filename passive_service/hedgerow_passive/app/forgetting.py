"""Forgetting people, and keeping them forgotten."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import pyarrow as pa

from hedgerow_common.errors import ConflictError, DatabaseError, InputError, StaleError, StorageError
from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.sources.source import TableLike
from hedgerow_common.tables.values.cells import check_id
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_ids, placeholder_digests
from hedgerow_passive.access.erasure import Eraser
from hedgerow_passive.data_sets.change_lock import ChangeLock
from hedgerow_passive.store.data_set_table import DataSetTable


@dataclass(frozen=True)
class People:
    """These ids, and the table's. It has them in `column`, or else in each data set's own id column."""

    ids: Sequence[str] = ()
    table: TableLike | None = None
    column: str | None = None

    def as_digests(self, id_column: str, rule: IdRule) -> Digests:
        """Ascending, without blanks or repeats."""
        chunks = [pa.array(self.ids, pa.string())]
        if self.table is not None:
            chunks += read_table(self.table, id_column=id_column, others=()).ids.chunks
        every, has_id = digest_ids(pa.chunked_array(chunks), rule)
        return digests.unique(every[has_id])[0]


@dataclass(frozen=True)
class Erased:
    held: int
    blocked: int


class Forgetting:
    def __init__(self, data_sets: DataSetTable, eraser: Eraser, change_lock: ChangeLock) -> None:
        self._data_sets = data_sets
        self._eraser = eraser
        self._change_lock = change_lock

    def forget(self, names: Sequence[str], people: People) -> dict[str, Erased]:
        """Erase people from some data sets, all or nothing, and keep them out of later loads."""
        for one in people.ids:
            check_id(one)
        as_digests = cache(people.as_digests)  # data sets often have their id column and rule in common
        with self._change_lock.held():
            chosen = [self._data_sets.get(name) for name in names]
            given = {one: as_digests(people.column or one.id_column, one.id_rule) for one in chosen}
            held = self._eraser.erase(given)
        return {one.name: Erased(held[one.name], blocked=len(given[one])) for one in chosen}

    def forget_everywhere(self, people: People) -> dict[str, Erased]:
        names = self._data_sets.names()
        if not names:
            raise InputError("There are no data sets.")
        return self.forget(names, people)

    def drop_placeholders(self) -> None:
        """Snapshots of format 1 took an id such as NULL for a person's, whom every such row of a peer would match."""
        for name in self._data_sets.names():
            try:
                self._drop_placeholders_of(name)
            except DatabaseError:
                raise  # or the service would start with them
            except (StaleError, StorageError, ConflictError):
                continue  # it is changing, damaged, or holds nobody else

    def _drop_placeholders_of(self, name: str) -> None:
        if self._eraser.holds_any(self._data_sets.get(name), placeholder_digests()):
            with self._change_lock.held():
                self._eraser.drop(self._data_sets.get(name), placeholder_digests())
