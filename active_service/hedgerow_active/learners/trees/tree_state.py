"""The state of a tree while it grows, from its sample to the finished tree. Both drivers work on it."""

import math
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees import draws
from hedgerow_active.learners.trees.compiling import int64, kernel
from hedgerow_active.learners.trees.ensemble import COLUMN, MASK, RIGHT, Ensemble, Link, Tree, join
from hedgerow_active.learners.trees.histogram import CELLS, TOGETHER, cell_width
from hedgerow_active.learners.trees.inputs import Columns, ForestSettings, Target, share
from hedgerow_active.learners.trees.intrinsics import pointer
from hedgerow_active.learners.trees.masks import BUCKETS, FIRST_SET, LEAF, ORDERED_MASKS, WORDS
from hedgerow_active.learners.trees.scaling import Scaled, scale
from hedgerow_common.storage.arrays import read_only

NODE = np.dtype(
    [
        ("key", np.int64),
        ("weight", np.float64),
        ("gain", np.float64),  # of the best split so far, or the least that one must beat
        ("start", np.int32),  # its rows are `count` from `start` in buffer `side`
        ("count", np.int32),
        ("side", np.int32),
        ("depth", np.int32),
        ("draws", np.int32),  # how many columns to try; 0 once it is settled as a leaf or a split
        ("varied", np.int32),  # whether any column tried has more than one bucket here
        ("column", np.int32),
        ("mask", np.int32),
        ("left_count", np.int32),
        ("right", np.int32),  # the left child is the node before it
    ]
)


class Rules(NamedTuple):
    sizes: NDArray[np.int32]
    ordered: NDArray[np.bool_]
    outputs: int
    width: int  # of a histogram's cell
    max_depth: int
    min_leaf: int
    least_gain: float
    node_columns: int


class Scratch(NamedTuple):
    histograms: NDArray[np.float64]
    cells: NDArray[np.float64]  # two cells, for a scan's running sums and the node's means
    flags: NDArray[np.uint8]
    order: NDArray[np.int32]  # two lists of buckets
    shares: NDArray[np.float64]
    chosen: NDArray[np.int32]  # the columns drawn for a node
    starts: NDArray[np.int64]  # where each one's buckets begin in a block
    places: NDArray[np.int32]  # for each of the table's columns, its position in a node's question


class Growing(NamedTuple):
    """A split moves its rows, in order, to the same range of the other buffer, left child first."""

    rows: NDArray[np.int32]  # (2 buffers, sampled rows)
    pairs: NDArray[np.float64]  # (2 buffers, sampled rows, 2), as `histogram` describes them
    pool: NDArray[np.int32]  # the tree's columns
    nodes: NDArray[np.void]
    means: NDArray[np.float64]  # (nodes, outputs)
    masks: NDArray[np.uint32]
    used: NDArray[np.int64]  # nodes, masks


class Plan:
    """Everything that decides a forest, but the buckets."""

    def __init__(self, columns: Columns, target: Target, settings: ForestSettings) -> None:
        self.columns, self.settings, self.outputs = columns, settings, target.outputs
        self.scaled: Scaled = scale(target)
        self.row_draws = share(settings.row_fraction, len(self.scaled.rows))
        self.tree_columns = share(settings.tree_columns, len(columns.sizes))
        usual = 1 / math.sqrt(self.tree_columns) if target.classes else 0.5
        self.node_columns = share(settings.node_columns or usual, self.tree_columns)

    def rules(self) -> Rules:
        return Rules(
            read_only(self.columns.sizes, np.int32),
            read_only(self.columns.ordered, np.bool_),
            int(self.outputs),
            int(cell_width(self.outputs)),
            int(self.settings.max_depth),
            int(self.settings.min_leaf),
            float(self.settings.min_gain * self.scaled.impurity * self.row_draws),
            self.node_columns,
        )

    def scratch(self) -> Scratch:
        width = cell_width(self.outputs)
        histograms = np.zeros(TOGETHER * CELLS * width + 8)
        return Scratch(
            histograms[-histograms.ctypes.data % 64 // 8 :],  # so that no quad straddles two cache lines
            np.zeros(2 * width),
            np.zeros(BUCKETS, np.uint8),
            np.zeros((2, BUCKETS + 1), np.int32),
            np.zeros(BUCKETS),
            np.zeros(self.tree_columns, np.int32),
            np.zeros(self.tree_columns + TOGETHER, np.int64),
            np.zeros(len(self.columns.sizes), np.int32),
        )

    def most_nodes(self, rows: int) -> int:
        return 2 * min(1 << int(self.settings.max_depth), max(1, rows // self.settings.min_leaf)) - 1

    def room(self) -> Growing:
        """Memory for any one tree. Only the pages that the tree comes to use are ever touched."""
        nodes = self.most_nodes(self.row_draws)
        return Growing(
            np.empty((2, self.row_draws), np.int32),
            np.empty((2, self.row_draws, 2)),
            np.empty(self.tree_columns, np.int32),
            np.empty(nodes, NODE),
            np.empty((nodes, self.outputs)),
            np.empty((FIRST_SET + nodes // 2 + 1, WORDS), np.uint32),
            np.empty(2, np.int64),
        )

    def start(self, number: int, room: Growing) -> Growing:
        """Draw a tree's rows and columns. Its root has only its key, and is yet to be opened."""
        key = partial(draws.tree_key, self.settings.seed, number)
        counts = np.zeros(len(self.scaled.rows), np.uint8)
        draws.draw_rows(key(draws.ROWS), self.row_draws, counts)
        sampled = np.count_nonzero(counts)
        tree = room._replace(
            rows=room.rows.ravel()[: 2 * sampled].reshape(2, sampled),
            pairs=room.pairs.ravel()[: 4 * sampled].reshape(2, sampled, 2),
        )
        tree.used[:] = 0, FIRST_SET
        every_column = np.arange(len(self.columns.sizes), dtype=np.int32)
        draws.draw_tree_columns(key(draws.COLUMNS), every_column, tree.pool)
        tree.masks[:FIRST_SET] = ORDERED_MASKS
        tree.nodes["key"][0] = key(draws.LEFT)
        rows, values, weights = self.scaled[:3]
        _take_sample(
            counts, read_only(rows, np.int32), read_only(values, np.float64), read_only(weights, np.float64), tree
        )
        return tree

    def ensemble(self, trees: Iterable[Tree]) -> Ensemble:
        offsets = np.full(self.outputs, self.scaled.offset)
        return join(trees, offsets, self.settings.trees / self.scaled.unit, Link.IDENTITY)


@kernel
def _take_sample(
    counts: NDArray[np.uint8],
    rows: NDArray[np.int32],
    values: NDArray[np.float64],
    weights: NDArray[np.float64],
    tree: Growing,
) -> None:
    """A row drawn several times is listed once, that many times as heavy."""
    multiclass = tree.means.shape[1] > 1
    taken = 0
    for row in range(len(counts)):
        # Written whether drawn or not, which needs no branch. The one write too many lands in the second buffer.
        weight = counts[row] * weights[row]
        pointer(tree.rows, taken)[0] = rows[row]
        pair = pointer(tree.pairs, 2 * taken)
        pair[0] = weight
        pair[1] = values[row] if multiclass else weight * values[row]
        taken += counts[row] > 0


def finish(tree: Growing, column_count: int) -> Tree:
    """Number the nodes level by level, whatever order they were grown in."""
    nodes, masks = tree.used
    finished = Tree(
        np.empty((nodes, 3), np.uint32),
        np.empty((nodes, tree.means.shape[1]), np.float32),
        np.empty((masks - FIRST_SET, WORDS), np.uint32),
        np.zeros(column_count),
    )
    _renumber(tree, np.zeros(nodes, np.int32), finished)
    return finished


@kernel
def _renumber(tree: Growing, queue: NDArray[np.int32], finished: Tree) -> None:
    queued, sets = 1, 0
    for number in range(len(queue)):
        node = tree.nodes[queue[number]]
        column, mask, right = 0, int64(node["mask"]), number
        if mask != LEAF:
            column, right = node["column"], queued + 1
            queue[queued], queue[right] = node["right"] - 1, node["right"]
            queued += 2
            finished.gains[column] += node["gain"]
        if mask >= FIRST_SET:
            for word in range(WORDS):
                finished.sets[sets, word] = tree.masks[mask, word]
            mask = int64(FIRST_SET + sets)
            sets += 1
        finished.nodes[number, COLUMN], finished.nodes[number, MASK], finished.nodes[number, RIGHT] = (
            column,
            mask,
            right,
        )
        for output in range(tree.means.shape[1]):
            finished.values[number, output] = tree.means[queue[number], output]
