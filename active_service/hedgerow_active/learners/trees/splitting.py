"""Find a node's best split. Every kind of split is the best prefix of some order of the buckets that hold rows.

The gain is the fall in weighted squared error, which for class indicators is the fall in Gini impurity. It is computed
as `excess**2 * weight / (left * right)`, where `excess` is how far the left child's sum is from its share of the
node's. That form subtracts no large squares from each other.

Sorting many categories by their means finds a large gain in pure noise, which would crowd out real columns. So their
gain is lowered by what chance would give for each category after the second, but not below the gain per category.
"""

from typing import NamedTuple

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
from hedgerow_active.learners.trees.tree_state import MASKS, GrowingTree, Node, Rules, Scratch, first_slot

_ROUNDING = 1e-13  # of a node's weight: a right child is taken to weigh at least this, as less is lost in the sum


class _Scanner(NamedTuple):
    """What every scan of one node shares. The two pointers are to cells, laid out as a histogram's."""

    width: int  # of a cell
    min_leaf: int
    left_sums: Pointer  # for multiclass, each class's weight in the prefix so far
    minus_means: Pointer  # the node's means, negated


class _Prefix(NamedTuple):
    """The first `length` buckets of an order, as a left child. A length of 0 means that none was good enough."""

    length: int
    gain: float
    is_heavier: bool


@inner
def search(
    tree: GrowingTree, rules: Rules, scratch: Scratch, number: int, block: Pointer, first: int, last: int
) -> None:
    """Try the columns `scratch.chosen[first:last]`, keeping the best split in the node. The first of equals wins.

    `block` has the node's rows' buckets in each of those columns, from that column's `scratch.block_starts`.
    """
    node = tree.nodes[number]
    row_count = node["row_count"]
    width = rules.width
    pairs = pointer(tree.pairs, 2 * first_slot(tree, node))
    histograms = pointer(scratch.histograms, 0)
    filled = pointer(scratch.bucket_lists, 0)
    ranked = pointer(scratch.bucket_lists, BUCKETS + 1)
    scanner = _Scanner(width, rules.min_leaf, pointer(scratch.cells, 0), pointer(scratch.cells, width))

    # Categories are ranked by one lane of their cells: for multiclass, that of the class of a random row.
    if width == CLASSES:
        scanner.minus_means[SUM] = -tree.means[number, 0]
        rank_by = SUM
    else:
        for label in range(rules.outputs):
            scanner.minus_means[CLASSES + label] = -tree.means[number, label]
        random_row = draws.below(node["key"], draws.ROWS, row_count)
        rank_by = CLASSES + int(pairs[2 * random_row + 1])

    noise = -1.0  # found when first needed
    while first < last:
        together = _columns_in_pass(last - first, width)
        fill(histograms, width, block, pointer(scratch.block_starts, first), together, pairs, row_count)
        for index in range(together):
            column = scratch.chosen[first + index]
            size = rules.sizes[column]
            buckets = pointer(block, scratch.block_starts[first + index])
            histogram = pointer(histograms, index * CELLS * width)
            count = list_filled(histogram, width, size, buckets, row_count, pointer(scratch.flags, 0), filled)
            if count > 1:
                node["varied"] = 1
                if rules.ordered[column]:
                    _try_ordered(node, scanner, column, histogram, filled, count)
                else:
                    if count > 2 and noise < 0:
                        noise = _noise(pairs, row_count, rank_by, -scanner.minus_means[rank_by]) / node["weight"]
                    _rank(histogram, width, rank_by, filled, count, pointer(scratch.category_means, 0), ranked)
                    _try_set(tree, node, scanner, column, size, histogram, ranked, count, noise)
            clear(histogram, width, filled, count)
        first += together


@inner
def _columns_in_pass(remaining: int, width: int) -> int:
    """How many to fill next: as few passes as `fill` allows, with the columns shared evenly between them."""
    if width > CLASSES:
        return 1
    passes = (remaining + TOGETHER - 1) // TOGETHER
    return (remaining + passes - 1) // passes


@inner
def _try_ordered(node: Node, scanner: _Scanner, column: int, histogram: Pointer, filled: Pointer, count: int) -> None:
    """Try missing values on each side. The threshold is halfway across any buckets that hold no rows here."""
    has_missing = filled[0] == 0
    left = _scan(node, scanner, node["gain"], histogram, filled, count)
    if left.length:
        last_left = 0  # missing values alone
        if filled[left.length - 1] != 0:
            last_left = (filled[left.length - 1] + filled[left.length] - 1) // 2
        node["gain"] = left.gain
        node["column"] = column
        node["mask"] = ordered_mask(last_left, has_missing or left.is_heavier)
    if has_missing and count > 2:
        # Missing values alone against all the rest was the first split of the scan above.
        present = pointer(filled, 1)
        left = _scan(node, scanner, node["gain"], histogram, present, count - 1)
        if left.length:
            last_left = (present[left.length - 1] + present[left.length] - 1) // 2
            node["gain"] = left.gain
            node["column"] = column
            node["mask"] = ordered_mask(last_left, False)


@inner
def _try_set(
    tree: GrowingTree,
    node: Node,
    scanner: _Scanner,
    column: int,
    size: int,
    histogram: Pointer,
    ranked: Pointer,
    count: int,
    noise: float,
) -> None:
    """The mask is written to the tree's first free one, which the node claims only if it settles on this split."""
    chance = (count - 2) * noise
    least = min(node["gain"] + chance, node["gain"] * (count - 1))  # what, once lowered, equals the best so far
    left = _scan(node, scanner, least, histogram, ranked, count)
    if left.length:
        node["gain"] = max(left.gain - chance, left.gain / (count - 1))
        node["column"] = column
        node["mask"] = tree.used[MASKS]
        _write_set(pointer(tree.masks, WORDS * node["mask"]), size, ranked, count, left)


@inner
def _scan(node: Node, scanner: _Scanner, least: float, histogram: Pointer, order: Pointer, count: int) -> _Prefix:
    """The best prefix of the `count` buckets in `order` that gains more than `least`.

    If there is one, its rows become the node's `left_row_count`.
    """
    width = scanner.width
    weight = node["weight"]
    least_rows = float(scanner.min_leaf)
    most_rows = float(node["row_count"] - scanner.min_leaf)
    minus_mean = scanner.minus_means[SUM]

    best = least / weight  # a gain per unit of the node's weight
    best_length = 0
    best_weight = 0.0
    best_rows = 0.0
    left = spread(0.0)
    for quad in range(CLASSES, width, 4):
        store(scanner.left_sums, quad, spread(0.0))

    for index in range(count - 1):
        cell = pointer(histogram, width * order[index])
        left = plus(left, load(cell, 0))
        left_weight = lane(left, WEIGHT)
        left_rows = lane(left, COUNT)
        if width == CLASSES:
            excess = lane(left, SUM) + left_weight * minus_mean
            squared_excess = excess * excess
        else:
            squared_excess = _add_classes(scanner, cell, left_weight)
        balance = left_weight * max(weight - left_weight, _ROUNDING * weight)
        # Compared by a product, so that only an improvement pays for a division.
        if squared_excess > best * balance and least_rows <= left_rows <= most_rows:
            best = squared_excess / balance
            best_length = index + 1
            best_weight = left_weight
            best_rows = left_rows

    if not best_length or best * weight <= least:
        return _Prefix(0, 0.0, False)
    node["left_row_count"] = best_rows
    return _Prefix(best_length, best * weight, 2 * best_weight >= weight)


@inner
def _add_classes(scanner: _Scanner, cell: Pointer, left_weight: float) -> float:
    """Add a bucket's classes to the prefix, four at a time, and return the sum of their squared excesses."""
    squares = spread(0.0)
    for quad in range(CLASSES, scanner.width, 4):
        classes = plus(load(scanner.left_sums, quad), load(cell, quad))
        store(scanner.left_sums, quad, classes)
        excesses = plus(classes, times(spread(left_weight), load(scanner.minus_means, quad)))
        squares = plus(squares, times(excesses, excesses))
    return (lane(squares, 0) + lane(squares, 1)) + (lane(squares, 2) + lane(squares, 3))  # type: ignore[no-any-return]


@inner
def _noise(pairs: Pointer, row_count: int, rank_by: int, mean: float) -> float:
    """The sum of the squared weighted residuals of what categories are ranked by.

    A class's count twice: what a split gains on it by chance, it gains up to once more on the other classes.
    """
    multiclass = rank_by != SUM
    total = 0.0
    for row in range(row_count):
        weight = pairs[2 * row]
        value = pairs[2 * row + 1]
        if multiclass:
            value = weight * (value == rank_by - CLASSES)
        total += (value - weight * mean) ** 2
    if multiclass:
        return 2 * total
    return total


@inner
def _rank(
    histogram: Pointer, width: int, rank_by: int, filled: Pointer, count: int, means: Pointer, ranked: Pointer
) -> None:
    """Sort categories by their mean, equal ones by bucket. Counting smaller ones has no branch to mispredict."""
    for index in range(count):
        cell = width * filled[index]
        means[index] = histogram[cell + rank_by] / histogram[cell + WEIGHT]
    for index in range(count):
        rank = 0
        for other in range(count):
            rank += (means[other] < means[index]) | ((means[other] == means[index]) & (other < index))
        ranked[rank] = filled[index]


@inner
def _write_set(mask: Pointer, size: int, ranked: Pointer, count: int, left: _Prefix) -> None:
    """Categories with no rows here go to the heavier child: all start there, and the lighter child's are flipped."""
    if left.is_heavier:
        for word in range(WORDS):
            buckets_in_word = min(max(size - 32 * word, 0), 32)
            mask[word] = (1 << buckets_in_word) - 1
        lighter = range(left.length, count)
    else:
        for word in range(WORDS):
            mask[word] = 0
        lighter = range(left.length)
    for index in lighter:
        bucket = ranked[index]
        mask[bucket >> 5] ^= 1 << (bucket & 31)
