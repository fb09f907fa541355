"""What a data set would disclose, for its operator to see before granting it."""

from dataclasses import dataclass

import numpy as np

from hedgerow_common.errors import StorageError
from hedgerow_passive.access.grants import Grant
from hedgerow_passive.data_sets import catalogue, cut_table, snapshots
from hedgerow_passive.data_sets.snapshots import LastUpdate
from hedgerow_passive.store.state import State

_NAMED = 5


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
    data_set = catalogue.get(state, name)
    stored = snapshots.served(state, data_set.cut_table)
    current, cuts = stored[-1], cut_table.load(state, data_set.cut_table)
    if not current.is_whole:
        raise StorageError(f"The files of {name} are lost or damaged. Load it again with `hedgerow dataset update`.")
    columns = []
    row_hashes = np.zeros(current.rows, np.uint64)
    random = np.random.default_rng(0)
    parts = zip(
        cuts.columns, catalogue.published(state, data_set, cuts.id), current.buckets, current.exact, strict=True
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
            for snapshot in catalogue.stored_snapshots(state, data_set)
            if snapshot.last_update == LastUpdate.REPLACED
        ],
    )


def consequences(state: State, grant: Grant) -> str:
    """What a peer will be able to work out, in two sentences."""
    data_set = catalogue.get(state, grant.data_set)
    cuts = cut_table.load(state, data_set.cut_table)
    numbers = sorted(grant.numbers(state, cuts.id))
    clear = [number for number in numbers if not cuts.columns[number].disclosure.epsilon]
    current = snapshots.served(state, cuts.id)[-1]
    is_exact = current.exact if current.is_whole else [False] * len(cuts.columns)
    exact = [cuts.names[number] for number in clear if is_exact[number]]
    first = (
        f"{grant.peer} will be able to tell whether any id that it knows or guesses is in {grant.data_set}, and each "
        f"such person's rank or category in {len(numbers):,} of its columns"
    )
    if len(data_set.cut_tables) > 1:
        first += ", also under the older cut tables until they are retired"
    learned = []
    if exact:
        more = f" and {len(exact) - _NAMED:,} more" if len(exact) > _NAMED else ""
        learned.append(f"everyone's exact {', '.join(exact[:_NAMED])}{more}")
    if len(exact) < len(clear):
        learned.append(f"most values of {len(clear) - len(exact):,} roughly")
    if len(clear) < len(numbers):
        learned.append(f"of the {len(numbers) - len(clear):,} with noise, less the lower their epsilon")
    return f"{first}. From a few hundred people whose values it knows, it can work out {'; and '.join(learned)}."
