"""What a data set or a grant would disclose, for the operator to see."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import StorageError
from hedgerow_passive.access.grants import Grants
from hedgerow_passive.data_sets.cut_table import CutColumn, CutTables
from hedgerow_passive.data_sets.publication import Publication
from hedgerow_passive.data_sets.snapshots import Snapshot, Snapshots
from hedgerow_passive.store.data_set_table import DataSetTable
from hedgerow_passive.store.grant_table import Grant
from hedgerow_passive.store.published_table import PublishedColumn

_MOST_NAMED = 5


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


class Previews:
    def __init__(
        self,
        data_sets: DataSetTable,
        cut_tables: CutTables,
        snapshots: Snapshots,
        publication: Publication,
        grants: Grants,
    ) -> None:
        self._data_sets = data_sets
        self._cut_tables = cut_tables
        self._snapshots = snapshots
        self._publication = publication
        self._grants = grants

    def of_data_set(self, name: str) -> Preview:
        """What a peer that is granted all of its current snapshot would learn."""
        data_set = self._data_sets.get(name)
        cuts = self._cut_tables.get(data_set.cut_table)
        served = self._snapshots.served(cuts.id)
        current = served[-1]
        check_whole(name, current)
        published = self._publication.columns(name, cuts.id)
        columns = list(map(_column_preview, cuts.columns, published, current.buckets, current.exact))
        return Preview(
            data_set=name,
            id_rule=data_set.id_rule,
            cut_table=cuts.id,
            snapshots=[snapshot.summary for snapshot in served],
            rows=current.rows,
            columns=columns,
            unique_share=_unique_share(current),
            row_epsilon=_row_epsilon(columns),
            older_cut_tables=data_set.older_cut_tables,
            kept_for_rollback=[one.summary for one in self._snapshots.of_data_set(data_set) if one.is_replaced],
        )

    def of_grant(self, grant: Grant) -> str:
        """What its peer will be able to work out, in two sentences."""
        data_set = self._data_sets.get(grant.data_set)
        cuts = self._cut_tables.get(data_set.cut_table)
        current = self._snapshots.served(cuts.id)[-1]
        granted = sorted(self._grants.column_numbers(grant, cuts.id))
        clear = [number for number in granted if not cuts.columns[number].disclosure.epsilon]
        exact = []
        if current.is_whole:
            is_exact = current.exact
            exact = [cuts.columns[number].cuts.name for number in clear if is_exact[number]]
        told = (
            f"{grant.peer} will be able to tell whether any id that it knows or guesses is in {grant.data_set}, and "
            f"each such person's rank or category in {len(granted):,} of its columns"
        )
        if data_set.older_cut_tables:
            told += ", also under the older cut tables until they are retired"
        inferred = _inferred(exact, rough=len(clear) - len(exact), noisy=len(granted) - len(clear))
        return f"{told}. From a few hundred people whose values it knows, it can work out {inferred}."


def check_whole(data_set: str, snapshot: Snapshot) -> None:
    if not snapshot.is_whole:
        raise StorageError(
            f"The files of {data_set} are lost or damaged. Load it again with `hedgerow dataset update`."
        )


def _column_preview(
    column: CutColumn, published: PublishedColumn, buckets: NDArray[np.uint8], exact: bool
) -> ColumnPreview:
    counts = np.bincount(buckets)
    epsilon = column.disclosure.epsilon
    return ColumnPreview(
        column=column.cuts.name,
        published_name=published.name,
        description=published.description,
        kind=column.cuts.kind,
        buckets=column.cuts.size - 1,
        smallest_bucket=int(counts[counts > 0].min()),
        exact=exact and epsilon is None,
        epsilon=epsilon,
    )


def _unique_share(snapshot: Snapshot) -> float:
    """Of people whose buckets nobody else has. Rows are compared by a hash, so as to read one column at a time."""
    random = np.random.default_rng(0)
    row_hashes = np.zeros(snapshot.rows, np.uint64)
    for buckets in snapshot.buckets:
        row_hashes ^= random.integers(2**64, size=256, dtype=np.uint64)[buckets]
    _, counts = np.unique(row_hashes, return_counts=True)
    return float((counts == 1).sum() / snapshot.rows)


def _row_epsilon(columns: list[ColumnPreview]) -> float | None:
    epsilons = [column.epsilon for column in columns if column.epsilon]
    if len(epsilons) < len(columns):
        return None
    return sum(epsilons)


def _inferred(exact: list[str], rough: int, noisy: int) -> str:
    """`exact` names the columns whose buckets give them away. The other two are counts of columns."""
    clauses = []
    if exact:
        named = ", ".join(exact[:_MOST_NAMED])
        if len(exact) > _MOST_NAMED:
            named += f" and {len(exact) - _MOST_NAMED:,} more"
        clauses.append(f"everyone's exact {named}")
    if rough:
        clauses.append(f"most values of {rough:,} roughly")
    if noisy:
        clauses.append(f"of the {noisy:,} with noise, less the lower their epsilon")
    return "; and ".join(clauses)
