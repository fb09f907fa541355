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
from hedgerow_active.learners.trees.ensemble import COLUMN, MASK, RIGHT, Ensemble, Link
from hedgerow_active.learners.trees.inputs import MAX_DEPTH
from hedgerow_active.learners.trees.intrinsics import Pointer, pointer
from hedgerow_active.learners.trees.masks import LEAF, WORDS, goes_left
from hedgerow_common.errors import ProtocolError
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.storage.arrays import read_only
from hedgerow_common.tables.buckets.nodes import Branches

Item = TypeVar("Item")
Result = TypeVar("Result")

LANES = 128
# Enough rows to repay reading each tree from memory. Not a power of two, at which columns would collide in the cache.
BLOCK_ROWS = 257 * LANES
_BLOCK_BYTES = 16 << 20


def predict(ensemble: Ensemble, buckets: NDArray[np.uint8], *, run: Runner | None = None) -> NDArray[np.float64]:
    """Scores (rows, outputs) for `buckets` (columns, rows)."""
    spans = row_spans(ensemble, buckets, _BLOCK_BYTES // len(ensemble.gains))
    if len(spans) == 1:
        return score_block(ensemble, buckets)
    scores = np.empty((buckets.shape[1], ensemble.outputs))
    for span, block in zip(spans, each(run, score_block, ensemble, (buckets[:, span] for span in spans)), strict=True):
        scores[span] = block
    return scores


def predict_by_level(
    ensemble: Ensemble, rows: int, ask: Callable[[Branches], NDArray[np.bool_]]
) -> NDArray[np.float64]:
    """The same scores without the buckets, asking once a level about the splits that the rows have reached."""
    nodes = ensemble.nodes
    reached = np.repeat(ensemble.starts[:-1], rows)  # (trees, rows), flat
    lanes = np.flatnonzero(nodes[reached, MASK] != LEAF)
    while len(lanes):
        splits, split_of = np.unique(reached[lanes], return_inverse=True)
        columns, masks, rights = nodes[splits].T
        left = ensemble.masks[masks].view(np.uint8)
        answer = ask(
            Branches(columns.astype(np.int32), left, split_of.astype(np.int32), (lanes % rows).astype(np.int32))
        )
        if answer.shape != lanes.shape:
            raise ProtocolError(f"{len(lanes):,} branch queries were given {answer.size:,} answers.")
        reached[lanes] = children = rights[split_of] - answer.astype(np.bool_)
        lanes = lanes[nodes[children, MASK] != LEAF]
    sums = np.zeros((rows, ensemble.outputs))
    _add_all_leaves(ensemble.values, reached, ensemble.trees, sums)
    return to_scores(ensemble, sums)


def row_spans(ensemble: Ensemble, buckets: NDArray[np.uint8], most: int) -> list[slice]:
    """Cut a table's rows into blocks."""
    if buckets.ndim != 2 or len(buckets) != len(ensemble.gains):
        raise ValueError("the buckets are not of the model's columns")
    step = min(max(most // LANES | 1, 1) * LANES, BLOCK_ROWS)
    return [slice(first, first + step) for first in range(0, buckets.shape[1], step)]


def each(
    run: Runner | None, function: Callable[[Ensemble, Item], Result], ensemble: Ensemble, items: Iterable[Item]
) -> Iterator[Result]:
    return run(function, ensemble, items) if run else (function(ensemble, item) for item in items)


def new_trail() -> NDArray[np.uint32]:
    """Room for each lane's row, and then for its node at each level."""
    return np.empty((MAX_DEPTH + 2, LANES), np.uint32)


def score_block(ensemble: Ensemble, buckets: NDArray[np.uint8]) -> NDArray[np.float64]:
    sums = np.zeros((buckets.shape[1], ensemble.outputs))
    _walk(
        ensemble.starts,
        ensemble.nodes,
        ensemble.masks,
        ensemble.values,
        read_only(buckets, np.uint8),
        new_trail(),
        sums,
    )
    return to_scores(ensemble, sums)


def to_scores(ensemble: Ensemble, sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """Turn the sums of leaves into scores, in place."""
    _apply_link(sums, ensemble.offsets, ensemble.divisor, int(ensemble.link))
    return sums


@kernel
def _walk(
    starts: NDArray[np.uint32],
    nodes: NDArray[np.uint32],
    masks: NDArray[np.uint32],
    values: NDArray[np.float32],
    buckets: NDArray[np.uint8],
    trail: NDArray[np.uint32],
    sums: NDArray[np.float64],
) -> None:
    together = max(1, LANES // len(sums))
    for tree in range(0, len(starts) - 1, together):
        trees = min(together, len(starts) - 1 - tree)
        for first in range(0, len(sums), LANES):
            rows = min(LANES, len(sums) - first)
            depth = descend(pointer(starts, tree), trees, nodes, masks, buckets, first, rows, trail)
            add_leaves(values, pointer(trail, (depth + 1) * LANES), tree, trees, first, rows, sums)


@inner
def descend(
    roots: Pointer,
    trees: int,
    nodes: NDArray[np.uint32],
    masks: NDArray[np.uint32],
    buckets: NDArray[np.uint8],
    first: int,
    rows: int,
    trail: NDArray[np.uint32],
) -> int:
    """Walk `rows` rows from `first` through `trees` trees, filling the trail, and return how many steps it took."""
    row_of, here = pointer(trail, 0), pointer(trail, LANES)
    for tree in range(trees):
        for row in range(rows):
            row_of[tree * rows + row], here[tree * rows + row] = row, roots[tree]
    table, stride, lanes = pointer(buckets, first), buckets.shape[1], trees * rows
    depth = arrived = 0
    while True:
        while pointer(nodes, 3 * here[arrived])[MASK] == LEAF:
            arrived += 1
            if arrived == lanes:
                return depth
        for lane in range(lanes):
            node = pointer(nodes, 3 * here[lane])
            bucket = table[node[COLUMN] * stride + row_of[lane]]
            here[LANES + lane] = node[RIGHT] - goes_left(pointer(masks, WORDS * node[MASK]), bucket)
        here = pointer(here, LANES)
        depth += 1


@inner
def add_leaves(
    values: NDArray[np.float32],
    leaves: Pointer,
    tree: int,
    trees: int,
    first: int,
    rows: int,
    sums: NDArray[np.float64],
) -> None:
    """`leaves` is (trees, rows), for the trees from `tree` and the rows from `first`."""
    width, outputs = values.shape[1], sums.shape[1]
    for index in range(trees):
        reached = pointer(leaves, index * rows)
        if width == 1:
            totals = pointer(sums, first * outputs + (tree + index) % outputs)
            for row in range(rows):
                totals[row * outputs] += pointer(values, reached[row])[0]
        else:
            for row in range(rows):
                totals, leaf = pointer(sums, (first + row) * width), pointer(values, reached[row] * width)
                for output in range(width):
                    totals[output] += leaf[output]


@kernel
def _add_all_leaves(
    values: NDArray[np.float32], leaves: NDArray[np.uint32], trees: int, sums: NDArray[np.float64]
) -> None:
    add_leaves(values, pointer(leaves, 0), int64(0), trees, int64(0), len(sums), sums)


@kernel
def _apply_link(sums: NDArray[np.float64], offsets: NDArray[np.float64], divisor: float, link: int) -> None:
    outputs = len(offsets)
    for row in range(len(sums)):
        scores, largest = pointer(sums, row * outputs), -math.inf
        for output in range(outputs):
            scores[output] = offsets[output] + scores[output] / divisor
            largest = max(largest, scores[output])
        if link == Link.LOGISTIC.value:
            scores[0] = 1 / (1 + math.exp(-scores[0]))
        elif link == Link.SOFTMAX.value:
            total = 0.0
            for output in range(outputs):
                scores[output] = math.exp(scores[output] - largest)
                total += scores[output]
            for output in range(outputs):
                scores[output] /= total
