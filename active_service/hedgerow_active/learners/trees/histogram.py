"""Sum a node's rows by bucket.

A row is a pair: its weight, and its weighted target (for multiclass, its class). A histogram has a cell of `width`
float64 for each bucket: a quad of weight, weighted target, row count and nothing, and for multiclass then each class's
weight, padded to whole quads. Histograms are all zero between uses.
"""

from hedgerow_active.learners.trees.compiling import inner, int64
from hedgerow_active.learners.trees.intrinsics import (
    Pointer,
    Quad,
    flag_bits,
    load,
    load_counted,
    lowest_bit,
    plus,
    pointer,
    spread,
    store,
)
from hedgerow_active.learners.trees.masks import BUCKETS

WEIGHT, SUM, COUNT, CLASSES = 0, 1, 2, 4

# Columns filled in one pass. A column with few buckets waits on its own last addition; the others work meanwhile.
TOGETHER = 4
# Cells from one column's histogram to the next. The spare ones keep their addresses from colliding in the cache.
CELLS = BUCKETS + 10


def cell_width(outputs: int) -> int:
    return CLASSES + (0 if outputs == 1 else -(-outputs // 4) * 4)


@inner
def _add(histograms: Pointer, cell: int, row: Quad) -> None:
    store(histograms, cell, plus(load(histograms, cell), row))


@inner
def fill(
    histograms: Pointer, width: int, block: Pointer, starts: Pointer, columns: int, pairs: Pointer, rows: int
) -> None:
    """Column c's buckets for the rows begin at `block[starts[c]]`.

    It takes up to TOGETHER columns, but for multiclass just one, whose histogram is already as large as the cache.
    """
    first, second, third, fourth = starts[0], starts[1], starts[2], starts[3]
    if width == CLASSES:
        for row in range(rows):
            quad = load_counted(pairs, 2 * row)
            _add(histograms, CLASSES * block[first + row], quad)
            if columns > 1:
                _add(histograms, CLASSES * (CELLS + block[second + row]), quad)
            if columns > 2:
                _add(histograms, CLASSES * (2 * CELLS + block[third + row]), quad)
            if columns > 3:
                _add(histograms, CLASSES * (3 * CELLS + block[fourth + row]), quad)
        return
    for row in range(rows):
        weight, label = pairs[2 * row], int(pairs[2 * row + 1])
        cell = pointer(histograms, width * block[first + row])
        _add(cell, int64(0), load_counted(pairs, 2 * row))
        cell[CLASSES + label] += weight


@inner
def list_filled(
    histogram: Pointer, width: int, size: int, buckets: Pointer, rows: int, flags: Pointer, filled: Pointer
) -> int:
    """List the buckets that hold rows, ascending, and count them. A small node never looks at the empty ones."""
    count = 0
    if rows >= size:
        for bucket in range(size):
            filled[count] = bucket
            count += histogram[width * bucket + COUNT] > 0
        return count
    for row in range(rows):
        flags[buckets[row]] = 1
    for first in range(0, size, 64):
        bits = flag_bits(flags, first)
        while bits:
            filled[count] = first + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count


@inner
def clear(histogram: Pointer, width: int, filled: Pointer, count: int) -> None:
    for quad in range(0, width, 4):
        for index in range(count):
            store(histogram, width * filled[index] + quad, spread(0.0))
