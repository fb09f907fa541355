"""Sum a node's rows by bucket.

A row is a pair: its weight, and its weighted target (for multiclass, its class). A histogram has a cell of `width`
float64 for each bucket: a quad of weight, weighted target, row count and nothing, and for multiclass then each class's
weight, padded to whole quads. Histograms are all zero between uses.
"""

import math

from hedgerow_active.learners.trees.compiling import inner, int64
from hedgerow_active.learners.trees.intrinsics import (
    Pointer,
    Quad,
    load,
    load_counted,
    lowest_bit,
    plus,
    pointer,
    spread,
    store,
    take_flags,
)
from hedgerow_active.learners.trees.masks import BUCKETS

# The lanes of a cell. Without classes it ends at CLASSES, so `width == CLASSES` means regression or a binary label.
WEIGHT, SUM, COUNT = range(3)
CLASSES = 4

# Columns filled in one pass. A column with few buckets waits on its own last addition; the others work meanwhile.
TOGETHER = 4
# Cells from one column's histogram to the next. The spare ones keep their addresses from colliding in the cache.
CELLS = BUCKETS + 10


def cell_width(outputs: int) -> int:
    if outputs == 1:
        return CLASSES
    return CLASSES + 4 * math.ceil(outputs / 4)


@inner
def _add(histograms: Pointer, cell: int, row: Quad) -> None:
    store(histograms, cell, plus(load(histograms, cell), row))


@inner
def fill(
    histograms: Pointer, width: int, block: Pointer, starts: Pointer, column_count: int, pairs: Pointer, row_count: int
) -> None:
    """Add the rows' `pairs` to `histograms` (columns, CELLS, width). Column c's buckets begin at `block[starts[c]]`.

    It takes up to TOGETHER columns, but for multiclass just one, whose histogram is already as large as the cache.
    """
    first = starts[0]
    second = starts[1]
    third = starts[2]
    fourth = starts[3]
    if width == CLASSES:
        for row in range(row_count):
            quad = load_counted(pairs, 2 * row)
            _add(histograms, CLASSES * block[first + row], quad)
            if column_count > 1:
                _add(histograms, CLASSES * (CELLS + block[second + row]), quad)
            if column_count > 2:
                _add(histograms, CLASSES * (2 * CELLS + block[third + row]), quad)
            if column_count > 3:
                _add(histograms, CLASSES * (3 * CELLS + block[fourth + row]), quad)
        return
    for row in range(row_count):
        weight = pairs[2 * row]
        label = int(pairs[2 * row + 1])
        cell = pointer(histograms, width * block[first + row])
        _add(cell, int64(0), load_counted(pairs, 2 * row))
        cell[CLASSES + label] += weight


@inner
def list_filled(
    histogram: Pointer, width: int, size: int, buckets: Pointer, row_count: int, flags: Pointer, filled: Pointer
) -> int:
    """List in `filled` the buckets that hold rows, ascending, and count them.

    A node with fewer rows than the column's `size` flags its rows' `buckets`, and never looks at the empty cells.
    """
    count = 0
    if row_count >= size:
        for bucket in range(size):
            filled[count] = bucket  # kept only if it is then counted, which needs no branch
            count += histogram[width * bucket + COUNT] > 0
        return count
    for row in range(row_count):
        flags[buckets[row]] = 1
    for first in range(0, size, 64):
        bits = take_flags(flags, first)
        while bits:
            filled[count] = first + lowest_bit(bits)
            count += 1
            bits &= bits - 1  # drop that bit
    return count


@inner
def clear(histogram: Pointer, width: int, filled: Pointer, count: int) -> None:
    """Zero the cells of the `count` buckets in `filled`."""
    for quad in range(0, width, 4):
        for index in range(count):
            store(histogram, width * filled[index] + quad, spread(0.0))
