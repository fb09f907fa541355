"""A cut table as a sealed grant serves it: its merged buckets, and the noisy counts of each pair of columns.

Both are worked out from the snapshot that is current when they are first needed, and never again. Counts that followed
the snapshots would show, by their difference, the buckets of whoever had joined or left.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import StaleError
from hedgerow_common.sealed import noise
from hedgerow_common.sealed.terms import BUCKETS, MOST_COLUMNS, MOST_PEOPLE
from hedgerow_common.storage.arrays import scratch
from hedgerow_common.tables.buckets.cuts import MAX_BUCKETS
from hedgerow_passive.data_sets.cut_table import CutTables
from hedgerow_passive.data_sets.merging import merge, merged_size
from hedgerow_passive.data_sets.snapshots import Snapshot, Snapshots
from hedgerow_passive.store.aggregate_table import AggregateTable, Pair


class Aggregates:
    def __init__(self, table: AggregateTable, cut_tables: CutTables, snapshots: Snapshots) -> None:
        self._table = table
        self._cut_tables = cut_tables
        self._snapshots = snapshots
        self._cached_merged = lru_cache(maxsize=64)(self._merged)

    def sizes(self, cut_table: str, columns: Sequence[int]) -> list[int]:
        """Each column's number of merged buckets."""
        cut_columns = self._cut_tables.get(cut_table).columns
        return [merged_size(cut_columns[number].cuts.size) for number in columns]

    def buckets(self, snapshot: Snapshot, rows: NDArray[np.int64], columns: Sequence[int]) -> NDArray[np.uint8]:
        """Some rows' merged buckets, as (columns, rows)."""
        merged = self._cached_merged(snapshot.cut_table)
        found = scratch((len(columns), len(rows)), np.uint8)
        for position, number in enumerate(columns):
            found[position] = merged[number].take(snapshot.buckets[number].take(rows))
        return found

    def pair_noise(self, cut_table: str) -> float:
        """A person's bucket shows in a pair with each other column, so a wider table needs more noise in each."""
        return math.sqrt(2 * min(len(self._cut_tables.get(cut_table).columns), MOST_COLUMNS))

    def pair_counts(self, cut_table: str, columns: Sequence[int]) -> NDArray[np.int32]:
        """(pairs, 16, 16), for ascending columns, in the order of `combinations`."""
        pairs = list(combinations(columns, 2))
        fixed = self._table.pairs(cut_table, columns)
        if missing := [pair for pair in pairs if pair not in fixed]:
            self._table.fix_pairs(cut_table, self._count(cut_table, missing))
            fixed = self._table.pairs(cut_table, columns)
        return np.frombuffer(b"".join(fixed[pair] for pair in pairs), "<i4").reshape(-1, BUCKETS, BUCKETS)

    def _count(self, cut_table: str, pairs: list[Pair]) -> dict[Pair, bytes]:
        """Rows are in the order of their digests, so the first are a fair sample of a larger table."""
        snapshot = self._current(cut_table)
        columns = sorted({number for pair in pairs for number in pair})
        rows = np.arange(min(snapshot.rows, MOST_PEOPLE))
        buckets = dict(zip(columns, self.buckets(snapshot, rows, columns), strict=True))
        sizes = dict(zip(columns, self.sizes(cut_table, columns), strict=True))
        draws = noise.gaussian(self.pair_noise(cut_table), len(pairs) * BUCKETS**2).reshape(-1, BUCKETS, BUCKETS)

        counted = {}
        for (first, second), counts in zip(pairs, draws, strict=True):
            cells = buckets[first] * np.uint8(BUCKETS) + buckets[second]
            counts += np.bincount(cells, minlength=BUCKETS**2).reshape(BUCKETS, BUCKETS)
            counts[sizes[first] :] = 0
            counts[:, sizes[second] :] = 0
            counted[first, second] = counts.astype("<i4").tobytes()
        return counted

    def _merged(self, cut_table: str) -> NDArray[np.uint8]:
        """(columns, 256): each bucket's merged bucket."""
        stored = self._table.merged(cut_table)
        if stored is None:
            counts = self._snapshots.counts(self._current(cut_table))
            ordered = [column.cuts.ordered for column in self._cut_tables.get(cut_table).columns]
            self._table.fix_merged(cut_table, list(map(merge, counts, ordered)))
            return self._merged(cut_table)
        merged = np.zeros((len(stored), MAX_BUCKETS + 1), np.uint8)
        for number, buckets in enumerate(stored):
            merged[number, : len(buckets)] = buckets
        return merged

    def _current(self, cut_table: str) -> Snapshot:
        served = self._snapshots.served(cut_table)
        if not served:
            raise StaleError("The data set has just changed. Try again.")
        return served[-1]
