"""Forgetting people, and keeping them forgotten."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common.errors import ConflictError, StaleError, StorageError
from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_common.runtime.runner import threads
from hedgerow_common.storage.arrays import blocks
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.sources.source import TableLike
from hedgerow_common.tables.values.cells import check_id
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_ids, placeholder_digests
from hedgerow_passive.access import grants
from hedgerow_passive.data_sets import catalogue, snapshots
from hedgerow_passive.data_sets.catalogue import DataSet
from hedgerow_passive.data_sets.snapshots import LastUpdate, Snapshot, Written
from hedgerow_passive.store.state import State

_PEOPLE_AN_ENTRY = 65_536


@dataclass(frozen=True)
class Erased:
    held: int
    blocked: int


def forget(
    state: State, names: Sequence[str], ids: Sequence[str], table: TableLike | None, column: str | None
) -> dict[str, Erased]:
    """Erase these people and the table's from some data sets, all or nothing, and keep them out of later loads.

    The table has them in `column`, or else in each data set's own id column.
    """
    for one in ids:
        check_id(one)

    @cache
    def given(id_column: str, rule: IdRule) -> Digests:
        listed = [] if table is None else read_table(table, id_column=id_column, others=()).ids.chunks
        every, present = digest_ids(pa.chunked_array([pa.array(ids, pa.string()), *listed]), rule)
        return digests.unique(every[present])[0]

    with snapshots.changing(state):
        chosen = [catalogue.get(state, name) for name in names]
        people = {each: given(column or each.id_column, each.id_rule) for each in chosen}
        removals = {each: _Removal(state, each, people[each]) for each in chosen}
        for removal in removals.values():
            removal.write()
        # Peers' requests wait for this transaction, so all that takes time comes before it.
        entries = {each: _block_list_entries(state, each, people[each]) for each in chosen}
        with state.database.transaction():
            for each in chosen:
                for entry in entries[each]:
                    state.database.run("INSERT INTO blocked VALUES (?, ?, ?)", each.name, each.id_rule, entry)
                removals[each].store()
                state.database.run("UPDATE data_sets SET erasures = erasures + 1 WHERE name = ?", each.name)
    return {each.name: Erased(int(removals[each].held.sum()), len(people[each])) for each in chosen}


def _block_list_entries(state: State, data_set: DataSet, people: Digests) -> list[bytes]:
    keyed = digests.keyed(state.record_key, people)
    new = keyed[digests.find(_block_list(state, data_set.name, data_set.id_rule), keyed) < 0]
    return [new[part].tobytes() for part in blocks(len(new), _PEOPLE_AN_ENTRY)]


def _block_list(state: State, name: str, rule: str) -> Digests:
    entries = state.database.all("SELECT keyed_digests FROM blocked WHERE data_set = ? AND id_rule = ?", name, rule)
    return digests.unique(digests.from_bytes(b"".join(entry[0] for entry in entries)))[0]


def drop_placeholders(state: State) -> None:
    """Snapshots of format 1 took an id such as NULL for a person's, whom every such row of a peer would match."""
    for name in catalogue.names(state):
        with suppress(StaleError, StorageError, ConflictError):  # it is changing, damaged, or holds nobody else
            if _Removal(state, catalogue.get(state, name), placeholder_digests()).held.any():
                with snapshots.changing(state):
                    removal = _Removal(state, catalogue.get(state, name), placeholder_digests())
                    removal.write()
                    with state.database.transaction():
                        removal.store()


class _Removal:
    """Of some people from all of a data set's snapshots: under every cut table, and those kept for a rollback."""

    def __init__(self, state: State, data_set: DataSet, people: Digests) -> None:
        self._state = state
        self._name = data_set.name
        self.held = np.zeros(len(people), np.bool_)
        self._rows: dict[Snapshot, NDArray[np.int64]] = {}
        self._copies: dict[Snapshot, Written] = {}
        for snapshot in catalogue.stored_snapshots(state, data_set):
            if snapshot.is_whole:
                found = digests.find(snapshot.digests, people)
                self.held |= found >= 0
                if (found >= 0).any():
                    self._rows[snapshot] = found[found >= 0]
            elif snapshot.last_update == LastUpdate.REPLACED:
                self._rows[snapshot] = np.arange(snapshot.rows)  # what is left of it is of no use
            else:
                raise StorageError(
                    f"Snapshot {snapshot.id} of {self._name} has lost some of its files, and the rest may hold these "
                    "people. `hedgerow doctor` says how to mend it; then forget them again."
                )

    def write(self) -> None:
        for old, rows in self._rows.items():
            if len(rows) < old.rows:
                self._copies[old] = self._without(old, rows)
            elif old.last_update != LastUpdate.REPLACED:
                raise ConflictError(
                    f"That would leave a snapshot of {self._name} empty. Use `hedgerow dataset remove` for that."
                )

    def store(self) -> None:
        for old in self._rows:
            snapshots.delete(self._state, old)
        for old, copy in self._copies.items():
            copy.store(self._state, old.last_update)

    def _without(self, old: Snapshot, rows: NDArray[np.int64]) -> Written:
        keep = np.ones(old.rows, np.bool_)
        keep[rows] = False
        copy = snapshots.write_subset(self._state, old, keep)
        for grant in grants.in_force(self._state, self._name):
            if grant.tags(old).ready:
                grant.tags(copy.snapshot).compute(threads(), lambda _: None, grant.tags(old))
        return copy


def blocked(state: State, name: str, rows: int, digests_by: Callable[[IdRule], Digests]) -> NDArray[np.bool_]:
    """Which rows are forgotten people. Each entry is compared under the id rule that it was made with."""
    result = np.zeros(rows, np.bool_)
    for (rule,) in state.database.all("SELECT DISTINCT id_rule FROM blocked WHERE data_set = ?", name):
        listed = _block_list(state, name, rule)
        result |= digests.find(listed, digests.keyed(state.record_key, digests_by(IdRule(rule)))) >= 0
    return result
