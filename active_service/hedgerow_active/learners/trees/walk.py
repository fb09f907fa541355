"""Score rows by walking the trees.

Many walks, called lanes, advance a level at a time with no branch, so that the processor overlaps their waits for
memory. The lanes are many rows in one tree or, when rows are few, the same rows in several trees. Either way a row's
leaves are added in the order of the trees, so its scores do not depend on the rows beside it.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import inner, int64, kernel
from hedgerow_active.learners.trees.ensemble import COLUMN, MASK, NODE_FIELDS, RIGHT, Ensemble, Link
from hedgerow_active.learners.trees.inputs import MAX_DEPTH
from hedgerow_active.learners.trees.intrinsics import Pointer, pointer
from hedgerow_active.learners.trees.masks import LEAF, WORDS, goes_left
from hedgerow_common.errors import ProtocolError
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.storage.arrays import read_only
from hedgerow_common.tables.buckets.nodes import Branches

Block = TypeVar("Block")
Result = TypeVar("Result")

LANES = 128
# Enough rows to repay reading each tree from memory. Not a power of two, at which columns would collide in the cache.
BLOCK_ROWS = 257 * LANES
_BLOCK_BYTES = 16 << 20  # of a block's buckets


def predict(ensemble: Ensemble, buckets: NDArray[np.uint8], *, run: Runner | None = None) -> NDArray[np.float64]:
    """Scores (rows, outputs) for `buckets` (columns, rows)."""
    spans = row_spans(ensemble, buckets, _BLOCK_BYTES // len(ensemble.gains))
    if len(spans) == 1:
        return score_block(ensemble, buckets)
    scores = np.empty((buckets.shape[1], ensemble.outputs))
    blocks = (buckets[:, span] for span in spans)
    for span, block_scores in zip(spans, map_blocks(run, score_block, ensemble, blocks), strict=True):
        scores[span] = block_scores
    return scores


def predict_by_level(
    ensemble: Ensemble, rows: int, ask: Callable[[Branches], NDArray[np.bool_]]
) -> NDArray[np.float64]:
    """The same scores without the buckets, asking once a level about the splits that the rows have reached."""
    nodes = ensemble.nodes
    reached = np.repeat(ensemble.starts[:-1], rows)  # each lane's node: (trees, rows), flat
    lanes = np.flatnonzero(nodes[reached, MASK] != LEAF)  # those still walking
    while len(lanes):
        children = _ask_for_children(ensemble, reached[lanes], lanes % rows, ask)
        reached[lanes] = children
        lanes = lanes[nodes[children, MASK] != LEAF]
    sums = np.zeros((rows, ensemble.outputs))
    _add_all_leaves(ensemble.values, reached, ensemble.trees, sums)
    return to_scores(ensemble, sums)


def _ask_for_children(
    ensemble: Ensemble,
    reached: NDArray[np.uint32],
    rows: NDArray[np.intp],
    ask: Callable[[Branches], NDArray[np.bool_]],
) -> NDArray[np.uint32]:
    """The node to which row `rows[i]` goes from the split `reached[i]`."""
    distinct, split_of = np.unique(reached, return_inverse=True)
    splits = ensemble.nodes[distinct]
    branches = Branches(
        columns=splits[:, COLUMN].astype(np.int32),
        left=ensemble.masks[splits[:, MASK]].view(np.uint8),
        split_of=split_of.astype(np.int32),
        rows=rows.astype(np.int32),
    )
    went_left = ask(branches)
    if went_left.shape != rows.shape:
        raise ProtocolError(f"{len(rows):,} branch queries were given {went_left.size:,} answers.")
    right_children: NDArray[np.uint32] = splits[:, RIGHT][split_of]
    return right_children - went_left.astype(np.bool_)


def row_spans(ensemble: Ensemble, buckets: NDArray[np.uint8], about_rows: int) -> list[slice]:
    """Cut a table's rows into blocks of about that many, and at most BLOCK_ROWS."""
    if buckets.ndim != 2 or len(buckets) != len(ensemble.gains):
        raise ValueError("the buckets are not of the model's columns")
    odd_multiple = (about_rows // LANES) | 1  # odd, for the same reason as in BLOCK_ROWS
    step = min(odd_multiple * LANES, BLOCK_ROWS)
    return [slice(first, first + step) for first in range(0, buckets.shape[1], step)]


def map_blocks(
    run: Runner | None, function: Callable[[Ensemble, Block], Result], ensemble: Ensemble, blocks: Iterable[Block]
) -> Iterator[Result]:
    """Each block's result, in order: from the runner or, without one, on this thread."""
    if run:
        return run(function, ensemble, blocks)
    return (function(ensemble, block) for block in blocks)


def new_trail() -> NDArray[np.uint32]:
    """(2 + MAX_DEPTH, LANES): room for each lane's row, then its root, and then its node after each step."""
    return np.empty((MAX_DEPTH + 2, LANES), np.uint32)


def score_block(ensemble: Ensemble, buckets: NDArray[np.uint8]) -> NDArray[np.float64]:
    """`predict` for one block of rows."""
    buckets = read_only(buckets, np.uint8)
    sums = np.zeros((buckets.shape[1], ensemble.outputs))
    _sum_leaves(ensemble.starts, ensemble.nodes, ensemble.masks, ensemble.values, buckets, new_trail(), sums)
    return to_scores(ensemble, sums)


def to_scores(ensemble: Ensemble, sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """Turn the sums of leaves (rows, outputs) into scores, in place."""
    _apply_link(sums, ensemble.offsets, ensemble.divisor, int(ensemble.link))
    return sums


def to_margins(ensemble: Ensemble, sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """The same without the link."""
    _apply_link(sums, ensemble.offsets, ensemble.divisor, int(Link.IDENTITY))
    return sums


@kernel
def _sum_leaves(
    starts: NDArray[np.uint32],
    nodes: NDArray[np.uint32],
    masks: NDArray[np.uint32],
    values: NDArray[np.float32],
    buckets: NDArray[np.uint8],
    trail: NDArray[np.uint32],
    sums: NDArray[np.float64],
) -> None:
    """Walk every row through every tree, and add its leaves to `sums` (rows, outputs)."""
    all_trees = len(starts) - 1
    all_rows = len(sums)
    trees_together = max(1, LANES // all_rows)
    for first_tree in range(0, all_trees, trees_together):
        tree_count = min(trees_together, all_trees - first_tree)
        roots = pointer(starts, first_tree)
        for first_row in range(0, all_rows, LANES):
            row_count = min(LANES, all_rows - first_row)
            depth = descend(roots, tree_count, nodes, masks, buckets, first_row, row_count, trail)
            leaves = pointer(trail, (depth + 1) * LANES)
            add_leaves(values, leaves, first_tree, tree_count, first_row, row_count, sums)


@inner
def descend(
    roots: Pointer,
    tree_count: int,
    nodes: NDArray[np.uint32],
    masks: NDArray[np.uint32],
    buckets: NDArray[np.uint8],
    first_row: int,
    row_count: int,
    trail: NDArray[np.uint32],
) -> int:
    """Walk some rows from each of `roots`, filling the trail, and return how many steps it took.

    The lanes are (trees, rows), flat. One that reaches a leaf early stays there, as a leaf is its own right child.
    """
    row_of = pointer(trail, 0)
    here = pointer(trail, LANES)
    for tree in range(tree_count):
        for row in range(row_count):
            row_of[tree * row_count + row] = row
            here[tree * row_count + row] = roots[tree]

    table = pointer(buckets, first_row)
    column_stride = buckets.shape[1]
    lanes = tree_count * row_count
    arrived = 0  # the lanes before this one are all at leaves
    depth = 0
    while True:
        while pointer(nodes, NODE_FIELDS * here[arrived])[MASK] == LEAF:
            arrived += 1
            if arrived == lanes:
                return depth
        for lane in range(lanes):
            node = pointer(nodes, NODE_FIELDS * here[lane])
            bucket = table[node[COLUMN] * column_stride + row_of[lane]]
            here[LANES + lane] = node[RIGHT] - goes_left(pointer(masks, WORDS * node[MASK]), bucket)
        here = pointer(here, LANES)
        depth += 1


@inner
def add_leaves(
    values: NDArray[np.float32],
    leaves: Pointer,
    first_tree: int,
    tree_count: int,
    first_row: int,
    row_count: int,
    sums: NDArray[np.float64],
) -> None:
    """Add the values of the nodes `leaves` (tree_count, row_count) to `sums` (all rows, outputs)."""
    width = values.shape[1]
    outputs = sums.shape[1]
    for index in range(tree_count):
        reached = pointer(leaves, index * row_count)
        if width == 1:
            tree_output = (first_tree + index) % outputs
            totals = pointer(sums, first_row * outputs + tree_output)
            for row in range(row_count):
                totals[row * outputs] += pointer(values, reached[row])[0]
        else:
            for row in range(row_count):
                totals = pointer(sums, (first_row + row) * width)
                leaf = pointer(values, reached[row] * width)
                for output in range(width):
                    totals[output] += leaf[output]


@kernel
def _add_all_leaves(
    values: NDArray[np.float32], leaves: NDArray[np.uint32], trees: int, sums: NDArray[np.float64]
) -> None:
    """`add_leaves` for every tree and row, for Python to call."""
    add_leaves(values, pointer(leaves, 0), int64(0), trees, int64(0), len(sums), sums)


@kernel
def _apply_link(sums: NDArray[np.float64], offsets: NDArray[np.float64], divisor: float, link: int) -> None:
    outputs = len(offsets)
    for row in range(len(sums)):
        scores = pointer(sums, row * outputs)
        largest = -math.inf
        for output in range(outputs):
            scores[output] = offsets[output] + scores[output] / divisor
            largest = max(largest, scores[output])
        if link == Link.LOGISTIC.value:
            scores[0] = 1 / (1 + math.exp(-scores[0]))
        elif link == Link.SOFTMAX.value:
            total = 0.0
            for output in range(outputs):
                scores[output] = math.exp(scores[output] - largest)  # at most 1, so it cannot overflow
                total += scores[output]
            for output in range(outputs):
                scores[output] /= total
