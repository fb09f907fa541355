"""Find a node's best split. Every kind of split is the best prefix of some order of the buckets that hold rows.

The gain is the fall in weighted squared error, which for class indicators is the fall in Gini impurity. It is computed
as `excess**2 * weight / (left * right)`, where `excess` is how far the left child's sum is from its share of the
node's. That form subtracts no large squares from each other.

Sorting many categories by their means finds a large gain in pure noise, which would crowd out real columns. So their
gain is lowered by what chance would give for each category after the second, but not below the gain per category.
"""

from typing import Any

from hedgerow_active.learners.trees import draws
from hedgerow_active.learners.trees.compiling import inner
from hedgerow_active.learners.trees.histogram import (
    CELLS,
    CLASSES,
    COUNT,
    SUM,
    TOGETHER,
    WEIGHT,
    clear,
    fill,
    list_filled,
)
from hedgerow_active.learners.trees.intrinsics import Pointer, lane, load, plus, pointer, spread, store, times
from hedgerow_active.learners.trees.masks import BUCKETS, WORDS, ordered_mask
from hedgerow_active.learners.trees.tree_state import Growing, Rules, Scratch

Node = Any  # a record of `tree_state.NODE`

_ROUNDING = 1e-13  # of a node's weight: a right child is taken to weigh at least this, as less is lost in the sum


@inner
def search(tree: Growing, rules: Rules, scratch: Scratch, number: int, block: Pointer, first: int, last: int) -> None:
    """Try the columns `scratch.chosen[first:last]`, keeping the best split in the node. The first of equals wins."""
    node, width = tree.nodes[number], rules.width
    rows = node["count"]
    pairs = pointer(tree.pairs, 2 * (node["side"] * tree.rows.shape[1] + node["start"]))
    histograms, cells = pointer(scratch.histograms, 0), pointer(scratch.cells, 0)
    filled, ranked = pointer(scratch.order, 0), pointer(scratch.order, BUCKETS + 1)

    # The second cell holds minus the node's means. Categories are ranked by one lane of theirs: for multiclass, the
    # class of a random row.
    rank_by = SUM if width == CLASSES else CLASSES
    for output in range(rules.outputs):
        cells[width + rank_by + output] = -tree.means[number, output]
    if width > CLASSES:
        rank_by += int(pairs[2 * draws.below(node["key"], draws.ROWS, rows) + 1])

    noise = -1.0  # found when first needed
    while first < last:
        passes = (last - first + TOGETHER - 1) // TOGETHER if width == CLASSES else last - first
        together = (last - first + passes - 1) // passes
        fill(histograms, width, block, pointer(scratch.starts, first), together, pairs, rows)
        for index in range(together):
            column, buckets = scratch.chosen[first + index], pointer(block, scratch.starts[first + index])
            histogram, size = pointer(histograms, index * CELLS * width), rules.sizes[column]
            count = list_filled(histogram, width, size, buckets, rows, pointer(scratch.flags, 0), filled)
            if count > 1:
                node["varied"] = 1
                if rules.ordered[column]:
                    _try_ordered(node, column, histogram, width, filled, count, cells, rules.min_leaf)
                else:
                    if count > 2 and noise < 0:
                        noise = _noise(pairs, rows, rank_by, -cells[width + rank_by]) / node["weight"]
                    _rank(histogram, width, rank_by, filled, count, pointer(scratch.shares, 0), ranked)
                    _try_set(tree, node, column, size, histogram, width, ranked, count, cells, rules.min_leaf, noise)
            clear(histogram, width, filled, count)
        first += together


@inner
def _try_ordered(
    node: Node, column: int, histogram: Pointer, width: int, filled: Pointer, count: int, cells: Pointer, min_leaf: int
) -> None:
    """Try missing values on each side. The threshold is halfway across any buckets that hold no rows here."""
    has_missing = filled[0] == 0
    gain, taken, heavier_left = _scan(node, node["gain"], histogram, width, filled, count, cells, min_leaf)
    if taken:
        last_left = (filled[taken - 1] + filled[taken] - 1) // 2 if filled[taken - 1] else 0
        node["gain"], node["column"] = gain, column
        node["mask"] = ordered_mask(last_left, has_missing or heavier_left)
    if has_missing and count > 2:
        # Missing values alone against all the rest was the first split of the scan above.
        gain, taken, _ = _scan(node, node["gain"], histogram, width, pointer(filled, 1), count - 1, cells, min_leaf)
        if taken:
            node["gain"], node["column"] = gain, column
            node["mask"] = ordered_mask((filled[taken] + filled[taken + 1] - 1) // 2, False)


@inner
def _try_set(
    tree: Growing,
    node: Node,
    column: int,
    size: int,
    histogram: Pointer,
    width: int,
    ranked: Pointer,
    count: int,
    cells: Pointer,
    min_leaf: int,
    noise: float,
) -> None:
    """The mask is written to the tree's first free one, which the node claims only if it settles on this split."""
    chance = (count - 2) * noise
    least = min(node["gain"] + chance, node["gain"] * (count - 1))
    gain, taken, heavier_left = _scan(node, least, histogram, width, ranked, count, cells, min_leaf)
    if taken:
        node["gain"], node["column"], node["mask"] = max(gain - chance, gain / (count - 1)), column, tree.used[1]
        _write_set(pointer(tree.masks, WORDS * node["mask"]), size, ranked, count, taken, heavier_left)


@inner
def _scan(
    node: Node, least: float, histogram: Pointer, width: int, order: Pointer, count: int, cells: Pointer, min_leaf: int
) -> tuple[float, int, bool]:
    """The best prefix's gain, its length (0 if none beats `least`), and whether it is the heavier side.

    If there is one, its rows become the node's left count.
    """
    weight = node["weight"]
    least_rows, most_rows = float(min_leaf), float(node["count"] - min_leaf)
    best, taken, best_weight, best_rows = least / weight, 0, 0.0, 0.0
    minus_mean = cells[width + SUM]
    left = spread(0.0)
    for quad in range(CLASSES, width, 4):
        store(cells, quad, left)
    for index in range(count - 1):
        cell = width * order[index]
        left = plus(left, load(histogram, cell))
        left_weight, left_rows = lane(left, WEIGHT), lane(left, COUNT)
        if width == CLASSES:
            excess = lane(left, SUM) + left_weight * minus_mean
            squared = excess * excess
        else:
            squares = spread(0.0)
            for quad in range(CLASSES, width, 4):
                classes = plus(load(cells, quad), load(histogram, cell + quad))
                store(cells, quad, classes)
                excesses = plus(classes, times(spread(left_weight), load(cells, width + quad)))
                squares = plus(squares, times(excesses, excesses))
            squared = (lane(squares, 0) + lane(squares, 1)) + (lane(squares, 2) + lane(squares, 3))
        balance = left_weight * max(weight - left_weight, _ROUNDING * weight)
        if squared > best * balance and least_rows <= left_rows <= most_rows:
            best, taken, best_weight, best_rows = squared / balance, index + 1, left_weight, left_rows
    if not taken or best * weight <= least:
        return 0.0, 0, False
    node["left_count"] = best_rows
    return best * weight, taken, 2 * best_weight >= weight


@inner
def _noise(pairs: Pointer, rows: int, rank_by: int, mean: float) -> float:
    """The sum of the squared weighted residuals of what categories are ranked by.

    A class's count twice: what a split gains on it by chance, it gains up to once more on the other classes.
    """
    total = 0.0
    for row in range(rows):
        weight, value = pairs[2 * row], pairs[2 * row + 1]
        if rank_by != SUM:
            value = weight * (value == rank_by - CLASSES)
        total += (value - weight * mean) ** 2
    return total if rank_by == SUM else 2 * total


@inner
def _rank(
    histogram: Pointer, width: int, rank_by: int, filled: Pointer, count: int, shares: Pointer, ranked: Pointer
) -> None:
    """Sort categories by their mean, equal ones by bucket. Counting smaller ones has no branch to mispredict."""
    for index in range(count):
        cell = width * filled[index]
        shares[index] = histogram[cell + rank_by] / histogram[cell + WEIGHT]
    for index in range(count):
        rank = 0
        for other in range(count):
            rank += (shares[other] < shares[index]) | ((shares[other] == shares[index]) & (other < index))
        ranked[rank] = filled[index]


@inner
def _write_set(mask: Pointer, size: int, ranked: Pointer, count: int, taken: int, heavier_left: bool) -> None:
    """Categories with no rows here go to the heavier child."""
    for word in range(WORDS):
        mask[word] = (1 << min(max(size - 32 * word, 0), 32)) - 1 if heavier_left else 0
    for index in range(taken, count) if heavier_left else range(taken):
        mask[ranked[index] >> 5] ^= 1 << (ranked[index] & 31)
