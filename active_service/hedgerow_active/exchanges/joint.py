"""All parties' columns side by side: ours first, then each partner's."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.holding import Holding
from hedgerow_active.values.sources import AllBuckets, Source
from hedgerow_common.errors import HedgerowError
from hedgerow_common.tables.buckets import nodes

Rows = NDArray[np.integer]


class JointTable:
    """It holds only the partners' part. Callers bring `own`, our buckets of the same rows, as (columns, rows)."""

    def __init__(self, holdings: Sequence[Holding], own_columns: int, outages: dict[str, HedgerowError]) -> None:
        self.holdings = holdings
        self.own_columns = own_columns
        self.outages = outages  # of the partners that gave no usable answer, by name
        # Each partner's first column, and then the number of all columns.
        self.starts = list(accumulate((len(holding.partner.columns) for holding in holdings), initial=own_columns))

    @property
    def snapshots(self) -> dict[str, str]:
        """For each partner that answered, the latest snapshot that it answered from."""
        return {
            holding.partner.name: holding.snapshots[-1].id
            for holding in self.holdings
            if holding.snapshots and holding.partner.name not in self.outages
        }

    @property
    def silent(self) -> dict[str, str]:
        """For each partner that did not, the reason."""
        return {name: error.reason for name, error in self.outages.items()}

    def is_unmatched(self, rows: slice = slice(None)) -> NDArray[np.bool_]:
        """Whether a row's id is blank, or a partner that answered does not hold it."""
        unmatched = np.zeros(len(self.holdings[0].place_of_row[rows]), np.bool_)
        for holding in self.holdings:
            if holding.partner.name in self.outages:
                unmatched |= holding.is_blank(rows)
            else:
                unmatched |= holding.place_of_row[rows] < 0
        return unmatched

    def source(self, own: NDArray[np.uint8], rows: Rows) -> Source:
        """How trees reach some matched rows."""
        return AllBuckets(self.buckets(own, rows))

    def buckets(self, own: NDArray[np.uint8], rows: Rows) -> NDArray[np.uint8]:
        """Of some matched rows, as (all columns, rows)."""
        joined = np.empty((self.starts[-1], len(rows)), np.uint8)
        joined[: self.own_columns] = own
        for holding, start in zip(self.holdings, self.starts, strict=False):
            count = len(holding.buckets)
            joined[start : start + count] = nodes.root(holding.buckets, holding.place_of_row[rows], np.arange(count))
        return joined

    def rows_in_bucket(self, column: int, bucket: int) -> NDArray[np.bool_] | None:
        """Whether each row is in this bucket of a partner's column, or None if no row is known to be."""
        partner = bisect_right(self.starts, column) - 1
        holding = self.holdings[partner]
        of_place = holding.buckets[column - self.starts[partner]] == bucket
        if not of_place.any():
            return None
        return np.append(of_place, False)[holding.place_of_row]  # the last is for the rows that it does not hold
