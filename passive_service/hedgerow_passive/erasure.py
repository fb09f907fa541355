"""Forgetting people, and keeping them forgotten."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common import digests
from hedgerow_common.digests import Digests
from hedgerow_common.errors import ConflictError
from hedgerow_common.id_rules import IdRule
from hedgerow_common.ids import digest_ids
from hedgerow_common.runner import threads
from hedgerow_common.tables.cells import check_id
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.source import TableLike
from hedgerow_passive import data_sets, grants, snapshots
from hedgerow_passive.snapshots import Snapshot
from hedgerow_passive.state import State


@dataclass(frozen=True)
class Erased:
    held: int
    blocked: int


def forget(state: State, name: str, ids: Sequence[str], table: TableLike | None = None) -> Erased:
    """Rewrite each snapshot that holds one of these people or the table's, and block them all."""
    with state.changing:
        data_set = data_sets.get(state, name)
        for one in ids:
            check_id(one)
        listed = [] if table is None else read_table(table, id_column=data_set.id_column, others=()).ids.chunks
        every, present = digest_ids(pa.chunked_array([pa.array(ids, pa.string()), *listed]), data_set.id_rule)
        people, _ = digests.unique(every[present])
        held = np.zeros(len(people), np.bool_)
        rewritten = {}
        try:
            for snapshot in snapshots.of(state, name):
                found = digests.find(snapshot.digests, people)
                held |= found >= 0
                if (found >= 0).any():
                    rewritten[snapshot.id] = _without(state, name, snapshot, found[found >= 0])
            with state.database.transaction():
                for keyed in digests.keyed(state.record_key, people):
                    state.database.run("REPLACE INTO blocked VALUES (?, ?, ?)", name, data_set.id_rule, keyed.tobytes())
                for old, new in rewritten.items():
                    state.database.run("DELETE FROM snapshots WHERE id = ?", old)
                    new.store(state, name)
                current = snapshots.of(state, name)[-1].id
                state.database.run(
                    "UPDATE data_sets SET snapshot = ?, erasures = erasures + 1 WHERE name = ?", current, name
                )
        finally:
            snapshots.sweep(state)
    return Erased(int(held.sum()), len(people))


def _without(state: State, name: str, old: Snapshot, rows: NDArray[np.int64]) -> Snapshot:
    if len(rows) == old.rows:
        raise ConflictError(f"That would leave a snapshot of {name} empty. Use `hedgerow dataset remove` for that.")
    keep = np.ones(old.rows, np.bool_)
    keep[rows] = False
    columns = zip((buckets[keep] for buckets in old.buckets), old.exact, strict=True)
    new = snapshots.write(state, old.digests[keep], columns, old.as_of, old.loaded)
    for grant in grants.in_force(state, name):
        if grant.tags(old).ready:
            grant.tags(new).compute(threads(), lambda _: None, grant.tags(old))
    return new


def blocked(state: State, name: str, rows: int, digests_by: Callable[[IdRule], Digests]) -> NDArray[np.bool_]:
    """Which rows are forgotten people. Each entry is compared under the id rule that it was made with."""
    result = np.zeros(rows, np.bool_)
    for (rule,) in state.database.all("SELECT DISTINCT id_rule FROM blocked WHERE data_set = ?", name):
        entries = state.database.all("SELECT keyed_digest FROM blocked WHERE data_set = ? AND id_rule = ?", name, rule)
        listed, _ = digests.unique(digests.from_bytes(b"".join(entry[0] for entry in entries)))
        result |= digests.find(listed, digests.keyed(state.record_key, digests_by(IdRule(rule)))) >= 0
    return result
