"""What a data set would disclose, for its operator to see before granting it."""

from dataclasses import dataclass

import numpy as np

from hedgerow_passive import cut_table, data_sets, snapshots
from hedgerow_passive.snapshots import LastUpdate
from hedgerow_passive.state import State


@dataclass(frozen=True)
class ColumnPreview:
    column: str
    published_name: str
    description: str
    kind: str
    buckets: int  # without the one for missing values
    smallest_bucket: int  # among those that hold a row; "missing" and "other" included
    exact: bool
    epsilon: float | None


@dataclass(frozen=True)
class Preview:
    data_set: str
    id_rule: str
    cut_table: str
    snapshots: list[dict[str, object]]
    rows: int
    columns: list[ColumnPreview]
    unique_share: float
    row_epsilon: float | None  # None unless every column has noise
    older_cut_tables: list[str]  # still served, to the models that were trained on them
    kept_for_rollback: list[dict[str, object]]


def preview(state: State, name: str) -> Preview:
    data_set = data_sets.get(state, name)
    stored = snapshots.served(state, data_set.cut_table)
    current, cuts = stored[-1], cut_table.load(state, data_set.cut_table)
    columns = []
    row_hashes = np.zeros(current.rows, np.uint64)
    random = np.random.default_rng(0)
    parts = zip(
        cuts.columns, data_sets.published(state, data_set, cuts.id), current.buckets, current.exact, strict=True
    )
    for column, public, buckets, exact in parts:
        counts, epsilon = np.bincount(buckets), column.disclosure.epsilon
        shown = (*public, column.cuts.kind, column.cuts.size - 1, int(counts[counts > 0].min()))
        columns.append(ColumnPreview(column.cuts.name, *shown, exact and epsilon is None, epsilon))
        row_hashes ^= random.integers(2**64, size=256, dtype=np.uint64)[buckets]
    unique_share = float((np.unique(row_hashes, return_counts=True)[1] == 1).sum() / current.rows)
    epsilons = [column.epsilon for column in columns if column.epsilon]
    return Preview(
        name,
        data_set.id_rule,
        cuts.id,
        [snapshot.summary for snapshot in stored],
        current.rows,
        columns,
        unique_share,
        sum(epsilons) if len(epsilons) == len(columns) else None,
        list(data_set.cut_tables[:-1]),
        [
            snapshot.summary
            for one in data_set.cut_tables
            for snapshot in snapshots.stored(state, one)
            if snapshot.last_update == LastUpdate.REPLACED
        ],
    )
