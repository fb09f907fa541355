"""How often each two buckets go together among our people, from the partner's noisy counts of all of its own."""

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.sealed.terms import BUCKETS

_ROUNDS = 20
_LEAST_COUNT = 0.1
_LEAST_PAIR_COUNT = 0.01


def covariance(
    counts: NDArray[np.int32], pairs: NDArray[np.int32], sizes: NDArray[np.int32], people: int
) -> NDArray[np.float64]:
    """ZᵀZ for our people, with Z's columns centred: (buckets, buckets). It is finite, whatever the partner sent."""
    exists = np.arange(BUCKETS) < sizes[:, None]  # these two are (columns, 16)
    margins = np.zeros(exists.shape)
    margins[exists] = np.maximum(counts, _LEAST_COUNT)
    margins *= people / margins.sum(axis=1, keepdims=True)

    first, second = np.triu_indices(len(sizes), 1)
    tables = _raked(np.maximum(pairs, _LEAST_PAIR_COUNT), margins[first], margins[second])
    above = np.zeros((len(sizes), BUCKETS, len(sizes), BUCKETS))
    above[first, :, second, :] = tables
    above = above.reshape(exists.size, exists.size)[np.ix_(exists.ravel(), exists.ravel())]
    totals = margins[exists]
    return np.asarray(above + above.T + np.diag(totals) - np.outer(totals, totals) / people)


def _raked(
    tables: NDArray[np.float64], row_sums: NDArray[np.float64], column_sums: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Our people are not the partner's average customer, so each table is scaled to their counts on both sides."""
    tiny = np.finfo(np.float32).tiny  # for the rows and columns of buckets that do not exist
    for _ in range(_ROUNDS):
        tables *= (row_sums / (tables.sum(axis=2) + tiny))[:, :, None]
        tables *= (column_sums / (tables.sum(axis=1) + tiny))[:, None, :]
    return tables
