"""One table on its way in."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common.errors import InputError
from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_common.tables.buckets.novelty import Novelty
from hedgerow_common.tables.reader import Table
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_ids
from hedgerow_passive.data_sets.block_list import BlockList


class Load:
    """A table's people, without blank ids and forgotten people, and what is found out while they are loaded.

    `ids` has their digests, ascending, which is a snapshot's order. `values` is in the table's order, and indexing it
    with `order` puts it in that of `ids`.
    """

    def __init__(self, data_set: str, id_rule: IdRule, table: Table, block_list: BlockList) -> None:
        self.data_set = data_set
        self.id_rule = id_rule
        self.table = table
        self.withheld: dict[str, str] = {}  # the columns that were left out, each with the reason
        self.warnings: list[str] = []
        self.novelty: dict[str, Novelty] = {}  # by column, once the buckets are written

        row_ids, has_id = digest_ids(table.ids, id_rule)

        def digests_by(rule: IdRule) -> Digests:
            if rule == id_rule:
                return row_ids
            return digest_ids(table.ids, rule)[0]

        is_forgotten = has_id & block_list.blocked(data_set, table.rows, digests_by)
        self.blank_ids = int((~has_id).sum())
        self.forgotten = int(is_forgotten.sum())
        self._is_kept = has_id & ~is_forgotten
        row_ids = row_ids[self._is_kept]
        self.order = digests.order(row_ids)
        self.ids = row_ids[self.order]
        self._check_ids()

    def values(self, column: str) -> pa.ChunkedArray:
        """One for each person, in the table's order."""
        values = self.table.features[column]
        if len(values) == len(self.ids):
            return values
        return values.filter(pa.array(self._is_kept))

    def rows_of(self, people: NDArray[np.int64]) -> pa.Array:
        """Where some people, given as positions in `ids`, are in the table."""
        return pa.array(np.flatnonzero(self._is_kept)[self.order[people]])

    def _check_ids(self) -> None:
        table = self.table
        repeats = int((self.ids[1:] == self.ids[:-1]).all(axis=1).sum())
        if repeats:
            raise InputError(
                f"{table.name} has repeated ids: {repeats:,} of its rows repeat an earlier row's {table.id_column!r}. "
                "A data set holds one row for each person; combine or remove the repeats."
            )
        if not len(self.ids):
            raise InputError(f"{table.name} has no row with an id that may be loaded. Check `id` and `normalise`.")
