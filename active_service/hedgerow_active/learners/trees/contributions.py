"""Path contributions: each step of a walk changes the node's value, and the change is credited to the split's column.

With the base, which is the roots' value, they add up to the score before the link: for boosting, the margin.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import inner, int64, kernel
from hedgerow_active.learners.trees.ensemble import COLUMN, NODE_FIELDS, Ensemble
from hedgerow_active.learners.trees.intrinsics import Pointer, pointer
from hedgerow_active.learners.trees.walk import (
    LANES,
    add_leaves,
    descend,
    map_blocks,
    new_trail,
    row_spans,
    score_block,
    to_margins,
    to_scores,
)
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.storage.arrays import read_only

_BLOCK_AMOUNTS = 1 << 20  # contributions held for one block: its rows times the columns


# Is given a block's buckets (columns, rows), and changes its contributions (rows, columns). NaN is never a reason.
Adjustment = Callable[[NDArray[np.uint8], NDArray[np.float64]], None]


class Reasons(NamedTuple):
    scores: NDArray[np.float64]  # (rows, outputs)
    base: NDArray[np.float64]  # (rows,)
    columns: NDArray[np.int32]  # (rows, k), largest absolute amount first, and of equal ones the first column; or -1
    amounts: NDArray[np.float64]  # (rows, k)


class Contributions(NamedTuple):
    """Every column's contribution to one output of each row."""

    leaf_sums: NDArray[np.float64]  # (rows, 1), before the ensemble's divisor and offset
    base: NDArray[np.float64]  # (rows,)
    amounts: NDArray[np.float64]  # (rows, columns)


def top_reasons(
    ensemble: Ensemble,
    buckets: NDArray[np.uint8],
    k: int,
    *,
    adjust: Adjustment | None = None,
    run: Runner | None = None,
) -> Reasons:
    """Scores, and each row's `k` largest contributions (all, if columns are fewer) to its highest-scoring output."""
    spans = row_spans(ensemble, buckets, _BLOCK_AMOUNTS // len(ensemble.gains))
    column_count, rows = buckets.shape
    k = min(k, column_count)
    if len(spans) == 1:
        return _reasons_for_block(ensemble, (buckets, k, adjust))
    reasons = Reasons(
        scores=np.empty((rows, ensemble.outputs)),
        base=np.empty(rows),
        columns=np.empty((rows, k), np.int32),
        amounts=np.empty((rows, k)),
    )
    blocks = ((buckets[:, span], k, adjust) for span in spans)
    for span, found in zip(spans, map_blocks(run, _reasons_for_block, ensemble, blocks), strict=True):
        reasons.scores[span] = found.scores
        reasons.base[span] = found.base
        reasons.columns[span] = found.columns
        reasons.amounts[span] = found.amounts
    return reasons


def _reasons_for_block(ensemble: Ensemble, block: tuple[NDArray[np.uint8], int, Adjustment | None]) -> Reasons:
    buckets, k, adjust = block
    rows = buckets.shape[1]
    if ensemble.outputs > 1:
        # Only the scores tell which output to explain, so the trees are walked twice.
        scores = score_block(ensemble, buckets)
        contributions = path_contributions(ensemble, buckets, scores.argmax(axis=1))
    else:
        contributions = path_contributions(ensemble, buckets, np.zeros(rows, np.int64))
        scores = to_scores(ensemble, contributions.leaf_sums)
    if adjust:
        adjust(buckets, contributions.amounts)
    columns = np.full((rows, k), -1, np.int32)
    amounts = np.full((rows, k), np.nan)
    if k:
        _keep_largest(contributions.amounts, columns, amounts)
    return Reasons(scores, contributions.base, columns, amounts)


def path_contributions(ensemble: Ensemble, buckets: NDArray[np.uint8], outputs: NDArray[np.integer]) -> Contributions:
    """Explain output `outputs[row]` for each row of `buckets` (columns, rows)."""
    buckets = read_only(buckets, np.uint8)
    columns, rows = buckets.shape
    leaf_sums = np.zeros((rows, 1))
    root_sums = np.zeros((1, ensemble.outputs))
    amounts = np.zeros((rows, columns))
    trees = ensemble.starts, ensemble.nodes, ensemble.masks, ensemble.values
    _credit_paths(*trees, buckets, read_only(outputs, np.int64), new_trail(), leaf_sums, root_sums, amounts)
    amounts /= ensemble.divisor
    base_by_output = to_margins(ensemble, root_sums)[0]
    return Contributions(leaf_sums, base_by_output[outputs], amounts)


@kernel
def _credit_paths(
    starts: NDArray[np.uint32],
    nodes: NDArray[np.uint32],
    masks: NDArray[np.uint32],
    values: NDArray[np.float32],
    buckets: NDArray[np.uint8],
    outputs: NDArray[np.int64],
    trail: NDArray[np.uint32],
    leaf_sums: NDArray[np.float64],
    root_sums: NDArray[np.float64],
    amounts: NDArray[np.float64],
) -> None:
    """Walk every row through every tree, in the order that scoring does, and add to the last three arrays."""
    all_trees = len(starts) - 1
    all_rows = len(leaf_sums)
    width = values.shape[1]
    # The roots are summed as if they were the leaves of a single row.
    add_leaves(values, pointer(starts, 0), int64(0), all_trees, int64(0), len(root_sums), root_sums)

    trees_together = max(1, LANES // all_rows)
    for first_tree in range(0, all_trees, trees_together):
        tree_count = min(trees_together, all_trees - first_tree)
        roots = pointer(starts, first_tree)
        for first_row in range(0, all_rows, LANES):
            row_count = min(LANES, all_rows - first_row)
            depth = descend(roots, tree_count, nodes, masks, buckets, first_row, row_count, trail)
            for index in range(tree_count):
                tree_output = (first_tree + index) % root_sums.shape[1]
                for row in range(first_row, first_row + row_count):
                    if width > 1:
                        output_values = pointer(values, outputs[row])
                    elif outputs[row] == tree_output:
                        output_values = pointer(values, 0)
                    else:
                        continue  # the tree is another output's
                    lane = index * row_count + row - first_row
                    path = pointer(trail, LANES + lane)
                    row_amounts = pointer(amounts, row * len(buckets))
                    leaf_sums[row, 0] += _credit_path(nodes, output_values, width, path, depth, row_amounts)


@inner
def _credit_path(
    nodes: NDArray[np.uint32], values: Pointer, width: int, path: Pointer, depth: int, amounts: Pointer
) -> float:
    """Credit the columns along one lane's path, and return its leaf's value.

    The path's nodes are LANES apart in the trail, and the nodes' `values` are `width` apart.
    """
    node = path[0]
    before = np.float64(values[node * width])
    for level in range(1, depth + 1):
        child = path[level * LANES]
        after = np.float64(values[child * width])
        column = pointer(nodes, NODE_FIELDS * node)[COLUMN]
        amounts[column] += after - before
        node = child
        before = after
    return before


@kernel
def _keep_largest(amounts: NDArray[np.float64], columns: NDArray[np.int32], largest: NDArray[np.float64]) -> None:
    """Fill `columns` and `largest` (rows, k) from `amounts` (rows, columns), by insertion into each row's top k."""
    k = columns.shape[1]
    for row in range(len(amounts)):
        row_amounts = pointer(amounts, row * amounts.shape[1])
        kept_amounts = pointer(largest, row * k)
        kept_columns = pointer(columns, row * k)
        size_to_beat = -1.0  # until k are kept. NaN beats nothing
        kept = 0
        for column in range(amounts.shape[1]):
            size = abs(row_amounts[column])
            if size > size_to_beat:
                place = min(kept, k - 1)
                kept += 1
                while place and abs(kept_amounts[place - 1]) < size:
                    kept_amounts[place] = kept_amounts[place - 1]
                    kept_columns[place] = kept_columns[place - 1]
                    place -= 1
                kept_amounts[place] = row_amounts[column]
                kept_columns[place] = column
                if kept >= k:
                    size_to_beat = abs(kept_amounts[k - 1])
