"""Answers to node info and branch queries, from a table of buckets. Each party uses them for its own columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.runtime.kernels import kernel
from hedgerow_common.storage.arrays import read_only

Positions = NDArray[np.int32]


class NodeInfo(NamedTuple):
    """Each node's rows and columns, ascending, one node after another."""

    row_counts: Positions
    rows: Positions
    column_counts: Positions
    columns: Positions


class Branches(NamedTuple):
    """Question i is whether row `rows[i]` goes left at split `split_of[i]`."""

    columns: Positions
    left: NDArray[np.uint8]  # (splits, 32): bit b, in little-endian bit order, is set when bucket b goes left
    split_of: Positions
    rows: Positions


def split_sets(
    buckets: NDArray[np.uint8], row_counts: Positions, rows: Positions, column_counts: Positions, columns: Positions
) -> NDArray[np.uint8]:
    """For each node, for each of its columns, each of its rows' bucket. `buckets` is (columns, rows).

    Nothing is checked here: the counts must add up and the positions be in range.
    """
    answer = np.empty(row_counts.astype(np.int64) @ column_counts, np.uint8)
    _gather(answer, read_only(buckets), *map(read_only, (row_counts, rows, column_counts, columns)))
    return answer


def root(buckets: NDArray[np.uint8], rows: NDArray[np.integer], columns: NDArray[np.integer]) -> NDArray[np.uint8]:
    """The same for one node, as (columns, rows)."""
    row_counts = np.array([len(rows)], np.int32)
    column_counts = np.array([len(columns)], np.int32)
    answer = split_sets(buckets, row_counts, rows.astype(np.int32), column_counts, columns.astype(np.int32))
    return answer.reshape(len(columns), len(rows))


@kernel
def _gather(
    answer: NDArray[np.uint8],
    buckets: NDArray[np.uint8],
    row_counts: Positions,
    rows: Positions,
    column_counts: Positions,
    columns: Positions,
) -> None:
    first_row = first_column = end = 0
    for node in range(len(row_counts)):
        count = row_counts[node]
        for column in columns[first_column : first_column + column_counts[node]]:
            for row in range(count):
                answer[end + row] = buckets[column, rows[first_row + row]]
            end += count
        first_row += count
        first_column += column_counts[node]


def goes_left(buckets: NDArray[np.uint8], left_sets: NDArray[np.uint8], splits: Positions) -> NDArray[np.bool_]:
    """Whether each bucket is in its split's left set. `left_sets` is (splits, 32), a bit for each bucket."""
    return np.asarray((left_sets[splits, buckets >> 3] >> (buckets & 7)) & 1, np.bool_)
