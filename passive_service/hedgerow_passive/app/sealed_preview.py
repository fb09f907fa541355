"""What a sealed grant would disclose, for the operator to see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hedgerow_common.sealed import terms
from hedgerow_passive.access.grants import check_sealable, chosen_columns
from hedgerow_passive.access.quota import Quota
from hedgerow_passive.app.preview import check_whole
from hedgerow_passive.data_sets.aggregates import Aggregates
from hedgerow_passive.data_sets.cut_table import CutTables
from hedgerow_passive.data_sets.publication import Publication
from hedgerow_passive.data_sets.snapshots import Snapshots
from hedgerow_passive.store.data_set_table import DataSetTable
from hedgerow_passive.store.grant_table import Grant

_BITS_A_COLUMN = math.log2(terms.BUCKETS)


@dataclass(frozen=True)
class MergedColumn:
    column: str
    published_name: str
    buckets: int  # with the one for missing values
    smallest_bucket: int  # among those that hold a row


@dataclass(frozen=True)
class PairCounts:
    """The very numbers that every fit is sent."""

    first: str
    second: str
    counts: list[list[int]]  # for each bucket of the first, for each of the second


@dataclass(frozen=True)
class SealedPreview:
    data_set: str
    cut_table: str
    rows: int
    columns: list[MergedColumn]
    # Standard deviations.
    pair_noise: float
    count_noise: float
    sum_noise: float
    total_bits: int
    pairs: list[PairCounts]


class SealedPreviews:
    def __init__(
        self,
        data_sets: DataSetTable,
        cut_tables: CutTables,
        snapshots: Snapshots,
        publication: Publication,
        aggregates: Aggregates,
    ) -> None:
        self._data_sets = data_sets
        self._cut_tables = cut_tables
        self._snapshots = snapshots
        self._publication = publication
        self._aggregates = aggregates

    def of_data_set(self, name: str, chosen: Sequence[str] | None) -> SealedPreview:
        """For these columns, or all. This fixes their pair counts, if no fit has yet."""
        cuts = self._cut_tables.get(self._data_sets.get(name).cut_table)
        current = self._snapshots.served(cuts.id)[-1]
        check_whole(name, current)
        numbers = _numbers(chosen, cuts.names)
        sizes = dict(zip(numbers, self._aggregates.sizes(cuts.id, numbers), strict=True))
        published = self._publication.columns(name, cuts.id)

        columns = []
        for number in numbers:
            (buckets,) = self._aggregates.buckets(current, np.arange(current.rows), [number])
            counts = np.bincount(buckets)
            smallest = int(counts[counts > 0].min())
            columns.append(MergedColumn(cuts.names[number], published[number].name, sizes[number], smallest))
        pairs = []
        for (first, second), table in zip(
            combinations(numbers, 2), self._aggregates.pair_counts(cuts.id, numbers), strict=True
        ):
            pairs.append(
                PairCounts(cuts.names[first], cuts.names[second], table[: sizes[first], : sizes[second]].tolist())
            )
        return SealedPreview(
            data_set=name,
            cut_table=cuts.id,
            rows=current.rows,
            columns=columns,
            pair_noise=self._aggregates.pair_noise(cuts.id),
            count_noise=terms.COUNT_NOISE,
            sum_noise=terms.SUM_NOISE,
            total_bits=terms.TOTAL_BITS,
            pairs=pairs,
        )


def _numbers(chosen: Sequence[str] | None, names: list[str]) -> list[int]:
    wanted = set(chosen_columns(chosen or ["all"], names))
    check_sealable(list(wanted))
    return [number for number, name in enumerate(names) if name in wanted]


def sealed_consequences(grant: Grant, quota: Quota) -> str:
    """What its peer will be able to work out, honestly and by cheating."""
    lookups_for_a_row = math.ceil(_BITS_A_COLUMN * len(grant.columns) / terms.TOTAL_BITS)
    return (
        f"{grant.peer} will be able to tell whether any id that it knows or guesses is in {grant.data_set}, and get "
        f"noisy counts and sums, and a score of {terms.TOTAL_BITS} bits for each such person, but no bucket. Each week "
        f"it may make {quota.weekly_fits:,} fits, and look up each person {quota.weekly_lookups:,} times. With changed "
        f"software it could read all of anyone's merged buckets in {lookups_for_a_row:,} of those lookups, or guess "
        "most of one chosen person's from twenty fits. The audit would count both."
    )
