"""Path contributions: each step of a walk changes the node's value, and the change is credited to the split's column.

With the base, which is the roots' value, they add up to the score before the link: for boosting, the margin.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import inner, int64, kernel
from hedgerow_active.learners.trees.ensemble import COLUMN, Ensemble
from hedgerow_active.learners.trees.intrinsics import Pointer, pointer
from hedgerow_active.learners.trees.walk import (
    LANES,
    add_leaves,
    descend,
    each,
    new_trail,
    row_spans,
    score_block,
    to_scores,
)
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.storage.arrays import read_only

_BLOCK_AMOUNTS = 1 << 20


class Reasons(NamedTuple):
    scores: NDArray[np.float64]  # (rows, outputs)
    base: NDArray[np.float64]
    columns: NDArray[np.int32]  # (rows, k), largest absolute amount first, and of equal ones the first column
    amounts: NDArray[np.float64]


def top_reasons(ensemble: Ensemble, buckets: NDArray[np.uint8], k: int, *, run: Runner | None = None) -> Reasons:
    """Scores, and each row's `k` largest contributions (all, if columns are fewer) to its highest-scoring output."""
    spans = row_spans(ensemble, buckets, _BLOCK_AMOUNTS // len(ensemble.gains))
    rows, k = buckets.shape[1], min(k, len(buckets))
    if len(spans) == 1:
        return _reasons_block(ensemble, (buckets, k))
    reasons = Reasons(
        np.empty((rows, ensemble.outputs)), np.empty(rows), np.empty((rows, k), np.int32), np.empty((rows, k))
    )
    blocks = each(run, _reasons_block, ensemble, ((buckets[:, span], k) for span in spans))
    for span, block in zip(spans, blocks, strict=True):
        reasons.scores[span], reasons.base[span], reasons.columns[span], reasons.amounts[span] = block
    return reasons


def _reasons_block(ensemble: Ensemble, item: tuple[NDArray[np.uint8], int]) -> Reasons:
    buckets, k = item
    rows = buckets.shape[1]
    if ensemble.outputs > 1:
        scores = score_block(ensemble, buckets)
        _, base, amounts = _explain_block(ensemble, (buckets, scores.argmax(axis=1)))
    else:
        sums, base, amounts = _explain_block(ensemble, (buckets, np.zeros(rows, np.int64)))
        scores = to_scores(ensemble, sums)
    reasons = Reasons(scores, base, np.empty((rows, k), np.int32), np.empty((rows, k)))
    if k:
        _keep_largest(amounts, reasons.columns, reasons.amounts)
    return reasons


def _explain_block(
    ensemble: Ensemble, item: tuple[NDArray[np.uint8], NDArray[np.integer]]
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """For each row's output: the sum of its leaves (rows, 1), the base and the contributions."""
    buckets, outputs = read_only(item[0], np.uint8), read_only(item[1], np.int64)
    columns, rows = buckets.shape
    sums, roots, amounts = (
        np.zeros((rows, 1)),
        np.zeros((1, ensemble.outputs)),
        np.zeros((rows, columns)),
    )
    trees = ensemble.starts, ensemble.nodes, ensemble.masks, ensemble.values
    _explain(*trees, buckets, outputs, new_trail(), sums, roots, amounts)
    amounts /= ensemble.divisor
    return sums, (ensemble.offsets + roots[0] / ensemble.divisor)[outputs], amounts


@kernel
def _explain(
    starts: NDArray[np.uint32],
    nodes: NDArray[np.uint32],
    masks: NDArray[np.uint32],
    values: NDArray[np.float32],
    buckets: NDArray[np.uint8],
    outputs: NDArray[np.int64],
    trail: NDArray[np.uint32],
    sums: NDArray[np.float64],
    roots: NDArray[np.float64],
    amounts: NDArray[np.float64],
) -> None:
    width, together = values.shape[1], max(1, LANES // len(sums))
    add_leaves(values, pointer(starts, 0), int64(0), len(starts) - 1, int64(0), len(roots), roots)
    for tree in range(0, len(starts) - 1, together):
        trees = min(together, len(starts) - 1 - tree)
        for first in range(0, len(sums), LANES):
            rows = min(LANES, len(sums) - first)
            depth = descend(pointer(starts, tree), trees, nodes, masks, buckets, first, rows, trail)
            for index in range(trees):
                tree_output = (tree + index) % roots.shape[1]
                for row in range(first, first + rows):
                    if width > 1 or outputs[row] == tree_output:
                        path = pointer(trail, LANES + index * rows + row - first)
                        worth = pointer(values, outputs[row] if width > 1 else 0)
                        sums[row, 0] += _credit(nodes, worth, width, path, depth, pointer(amounts, row * len(buckets)))


@inner
def _credit(nodes: NDArray[np.uint32], worth: Pointer, width: int, path: Pointer, depth: int, credit: Pointer) -> float:
    """Credit the columns along one lane's path, and return its leaf's value."""
    node = path[0]
    before = np.float64(worth[node * width])
    for level in range(1, depth + 1):
        child = path[level * LANES]
        after = np.float64(worth[child * width])
        credit[pointer(nodes, 3 * node)[COLUMN]] += after - before
        node, before = child, after
    return before


@kernel
def _keep_largest(amounts: NDArray[np.float64], columns: NDArray[np.int32], largest: NDArray[np.float64]) -> None:
    k = columns.shape[1]
    for row in range(len(amounts)):
        given, kept, names = (
            pointer(amounts, row * amounts.shape[1]),
            pointer(largest, row * k),
            pointer(columns, row * k),
        )
        least = -1.0
        for column in range(amounts.shape[1]):
            size = abs(given[column])
            if size > least:
                place = min(column, k - 1)
                while place and abs(kept[place - 1]) < size:
                    kept[place], names[place] = kept[place - 1], names[place - 1]
                    place -= 1
                kept[place], names[place] = given[column], column
                if column >= k - 1:
                    least = abs(kept[k - 1])
