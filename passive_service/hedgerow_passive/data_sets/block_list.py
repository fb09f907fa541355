"""The people who were erased from a data set, and whom no later load may bring back. Only keyed digests are kept."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_common.storage.arrays import blocks
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_passive.store.blocked_table import BlockedTable
from hedgerow_passive.store.data_set_table import DataSet
from hedgerow_passive.store.keys import Keys

_PEOPLE_AN_ENTRY = 65_536


class BlockList:
    def __init__(self, table: BlockedTable, keys: Keys) -> None:
        self._table = table
        self._key = keys.for_records()

    def blocked(self, data_set: str, rows: int, digests_by: Callable[[IdRule], Digests]) -> NDArray[np.bool_]:
        """For each of so many rows, whether it is a forgotten person.

        Each entry is compared under the id rule that it was made with, so `digests_by` gives the rows under any rule.
        """
        blocked = np.zeros(rows, np.bool_)
        for rule in self._table.id_rules(data_set):
            keyed = digests.keyed(self._key, digests_by(rule))
            blocked |= digests.find(self._listed(data_set, rule), keyed) >= 0
        return blocked

    def new_entries(self, data_set: DataSet, people: Digests) -> list[bytes]:
        """For those who are not listed yet. This takes time, and `add` does not."""
        keyed = digests.keyed(self._key, people)
        is_new = digests.find(self._listed(data_set.name, data_set.id_rule), keyed) < 0
        new = keyed[is_new]
        return [new[block].tobytes() for block in blocks(len(new), _PEOPLE_AN_ENTRY)]

    def add(self, data_set: DataSet, entries: list[bytes]) -> None:
        for entry in entries:
            self._table.add(data_set.name, data_set.id_rule, entry)

    def _listed(self, data_set: str, rule: IdRule) -> Digests:
        """Ascending."""
        stored = b"".join(self._table.entries(data_set, rule))
        return digests.unique(digests.from_bytes(stored))[0]
