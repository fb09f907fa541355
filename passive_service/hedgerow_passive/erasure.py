"""Forgetting people, and keeping them forgotten."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common import digests
from hedgerow_common.digests import Digests
from hedgerow_common.errors import ConflictError, StaleError
from hedgerow_common.id_rules import IdRule
from hedgerow_common.ids import digest_ids, placeholder_digests
from hedgerow_common.runner import threads
from hedgerow_common.tables.cells import check_id
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.source import TableLike
from hedgerow_passive import data_sets, grants, snapshots
from hedgerow_passive.data_sets import DataSet
from hedgerow_passive.snapshots import LastUpdate, Snapshot, Written
from hedgerow_passive.state import State


@dataclass(frozen=True)
class Erased:
    held: int
    blocked: int


def forget(state: State, name: str, ids: Sequence[str], table: TableLike | None = None) -> Erased:
    """Rewrite each snapshot that holds one of these people or the table's, and block them all."""
    with snapshots.changing(state):
        data_set = data_sets.get(state, name)
        for one in ids:
            check_id(one)
        listed = [] if table is None else read_table(table, id_column=data_set.id_column, others=()).ids.chunks
        every, present = digest_ids(pa.chunked_array([pa.array(ids, pa.string()), *listed]), data_set.id_rule)
        people, _ = digests.unique(every[present])
        removal = _Removal(state, data_set, people)
        removal.write()
        with state.database.transaction():
            for keyed in digests.keyed(state.record_key, people):
                state.database.run("REPLACE INTO blocked VALUES (?, ?, ?)", name, data_set.id_rule, keyed.tobytes())
            removal.store()
            state.database.run("UPDATE data_sets SET erasures = erasures + 1 WHERE name = ?", name)
    return Erased(int(removal.held.sum()), len(people))


def drop_placeholders(state: State) -> None:
    """Snapshots of format 1 took an id such as NULL for a person's, whom every such row of a peer would match."""
    for name in data_sets.names(state):
        with suppress(StaleError, ConflictError):  # its files are lost, or it holds nobody else: `doctor` says so
            if _Removal(state, data_sets.get(state, name), placeholder_digests()).held.any():
                with snapshots.changing(state):
                    removal = _Removal(state, data_sets.get(state, name), placeholder_digests())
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
        for cut_table in data_set.cut_tables:
            for snapshot in snapshots.stored(state, cut_table):
                found = digests.find(snapshot.digests, people)
                self.held |= found >= 0
                if (found >= 0).any():
                    self._rows[snapshot] = found[found >= 0]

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
        entries = state.database.all("SELECT keyed_digest FROM blocked WHERE data_set = ? AND id_rule = ?", name, rule)
        listed, _ = digests.unique(digests.from_bytes(b"".join(entry[0] for entry in entries)))
        result |= digests.find(listed, digests.keyed(state.record_key, digests_by(IdRule(rule)))) >= 0
    return result
