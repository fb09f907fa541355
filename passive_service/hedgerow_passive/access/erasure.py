"""Erasing people from all of a data set's snapshots: under every cut table, and those kept for a rollback."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import ConflictError, StorageError
from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_passive.access.grant_tags import GrantTags
from hedgerow_passive.data_sets.block_list import BlockList
from hedgerow_passive.data_sets.snapshots import Snapshot, Snapshots, Written
from hedgerow_passive.store.data_set_table import DataSet, DataSetTable
from hedgerow_passive.store.passive_store import Transaction


@dataclass(frozen=True)
class _Found:
    """Where some people are in one data set."""

    data_set: str
    held: int  # how many of them are in any snapshot
    rows: dict[Snapshot, NDArray[np.int64]]  # for each snapshot that must change, the rows that must go


class Eraser:
    """A snapshot's files never change, so it is replaced by a copy. Callers that erase hold the `ChangeLock`."""

    def __init__(
        self,
        data_sets: DataSetTable,
        snapshots: Snapshots,
        grant_tags: GrantTags,
        block_list: BlockList,
        transaction: Transaction,
    ) -> None:
        self._data_sets = data_sets
        self._snapshots = snapshots
        self._grant_tags = grant_tags
        self._block_list = block_list
        self._transaction = transaction

    def erase(self, people: Mapping[DataSet, Digests]) -> dict[str, int]:
        """From each data set, all or nothing, and keep them out of later loads. Gives how many each one held."""
        found = {data_set: self._find(data_set, people[data_set]) for data_set in people}
        # Peers' requests wait for the transaction, so all that takes time comes before it.
        copies = {data_set: self._write_copies(found[data_set]) for data_set in people}
        entries = {data_set: self._block_list.new_entries(data_set, people[data_set]) for data_set in people}
        with self._transaction():
            for data_set in people:
                self._block_list.add(data_set, entries[data_set])
                self._swap(found[data_set], copies[data_set])
                self._data_sets.count_erasure(data_set.name)
        return {data_set.name: found[data_set].held for data_set in people}

    def holds_any(self, data_set: DataSet, ids: Digests) -> bool:
        return self._find(data_set, ids).held > 0

    def drop(self, data_set: DataSet, ids: Digests) -> None:
        """For rows that are nobody's: they are not blocked, and it does not count as an erasure."""
        found = self._find(data_set, ids)
        copies = self._write_copies(found)
        with self._transaction():
            self._swap(found, copies)

    def _find(self, data_set: DataSet, people: Digests) -> _Found:
        is_held = np.zeros(len(people), np.bool_)
        rows = {}
        for snapshot in self._snapshots.of_data_set(data_set):
            if snapshot.is_whole:
                positions = digests.find(snapshot.digests, people)
                is_here = positions >= 0
                is_held |= is_here
                if is_here.any():
                    rows[snapshot] = positions[is_here]
            elif snapshot.is_replaced:
                rows[snapshot] = np.arange(snapshot.rows)  # what is left of it is of no use
            else:
                raise StorageError(
                    f"Snapshot {snapshot.id} of {data_set.name} has lost some of its files, and the rest may hold "
                    "these people. `hedgerow doctor` says how to mend it; then forget them again."
                )
        return _Found(data_set.name, int(is_held.sum()), rows)

    def _write_copies(self, found: _Found) -> dict[Snapshot, Written]:
        """By the snapshot that each replaces. One that is only kept for a rollback may go without a copy."""
        copies = {}
        for old, rows in found.rows.items():
            if len(rows) < old.rows:
                keep = np.ones(old.rows, np.bool_)
                keep[rows] = False
                copies[old] = self._snapshots.write_subset(old, keep)
                self._grant_tags.carry_over(found.data_set, old, copies[old].snapshot)
            elif not old.is_replaced:
                raise ConflictError(
                    f"That would leave a snapshot of {found.data_set} empty. Use `hedgerow dataset remove` for that."
                )
        return copies

    def _swap(self, found: _Found, copies: Mapping[Snapshot, Written]) -> None:
        for old in found.rows:
            self._snapshots.remove(old)
        for old, copy in copies.items():
            self._snapshots.add(copy, old.last_update)
