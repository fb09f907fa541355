"""Answers to node info and branch queries, from a row list's `buckets`, which are (columns, rows).

A question's rows and columns are positions in `buckets`, and were checked to be in range when it was decoded.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hedgerow_common import limits
from hedgerow_common.errors import LimitError, ProtocolError
from hedgerow_common.tables.buckets import nodes


def split_sets(buckets: NDArray[np.uint8], info: nodes.NodeInfo, reserve: Callable[[int], None]) -> NDArray[np.uint8]:
    """For each node, for each of its columns, each of its rows' bucket. `reserve` is first told how many bytes."""
    adds_up = (
        len(info.row_counts) == len(info.column_counts)
        and info.row_counts.sum() == len(info.rows)
        and info.column_counts.sum() == len(info.columns)
    )
    if not adds_up:
        raise ProtocolError("The nodes' counts do not add up to their rows and columns.")
    column_count, row_count = buckets.shape
    most = limits.answer_bytes(row_count, column_count)
    size = int(info.row_counts.astype(np.int64) @ info.column_counts)
    if size > most:
        raise LimitError(f"One answer may have at most {most:,} bytes. Ask about fewer nodes at a time.")
    reserve(size)
    return nodes.split_sets(buckets, info.row_counts, info.rows, info.column_counts, info.columns)


def branches(buckets: NDArray[np.uint8], query: nodes.Branches) -> NDArray[np.uint8]:
    """A bit for each question, in little-endian bit order, which is set if its row goes left."""
    asked_about = buckets[query.columns[query.split_of], query.rows]
    return np.packbits(nodes.goes_left(asked_about, query.left, query.split_of), bitorder="little")
