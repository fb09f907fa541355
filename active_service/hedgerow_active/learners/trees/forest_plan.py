"""What a forest's settings come to for one table: how much is drawn, the memory it needs, and each tree's sample."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees import draws
from hedgerow_active.learners.trees.compiling import kernel
from hedgerow_active.learners.trees.ensemble import Ensemble, Link, Tree, join
from hedgerow_active.learners.trees.histogram import CELLS, TOGETHER, cell_width
from hedgerow_active.learners.trees.inputs import Columns, ForestSettings, Target, share
from hedgerow_active.learners.trees.intrinsics import CACHE_LINE, pointer
from hedgerow_active.learners.trees.masks import BUCKETS, FIRST_SET, ORDERED_MASKS, WORDS
from hedgerow_active.learners.trees.scaling import scale
from hedgerow_active.learners.trees.tree_state import MASKS, NODE, NODES, GrowingTree, Rules, Scratch
from hedgerow_common.storage.arrays import read_only


class ForestPlan:
    """Everything that decides a forest, but the buckets."""

    def __init__(self, columns: Columns, target: Target, settings: ForestSettings) -> None:
        self.columns = columns
        self.settings = settings
        self.outputs = target.outputs
        self.scaled = scale(target)
        self.row_draws = share(settings.row_fraction, len(self.scaled.rows))
        self.tree_columns = share(settings.tree_columns, len(columns.sizes))
        usual_fraction = 1 / math.sqrt(self.tree_columns) if target.classes else 0.5
        self.node_columns = share(settings.node_columns or usual_fraction, self.tree_columns)

    def rules(self) -> Rules:
        return Rules(
            sizes=read_only(self.columns.sizes, np.int32),
            ordered=read_only(self.columns.ordered, np.bool_),
            outputs=int(self.outputs),
            width=int(cell_width(self.outputs)),
            max_depth=int(self.settings.max_depth),
            min_leaf=int(self.settings.min_leaf),
            least_gain=float(self.settings.min_gain * self.scaled.impurity * self.row_draws),
            node_columns=self.node_columns,
        )

    def new_scratch(self) -> Scratch:
        width = cell_width(self.outputs)
        return Scratch(
            histograms=_aligned_zeros(TOGETHER * CELLS * width),  # so that no quad straddles two cache lines
            cells=np.zeros(2 * width),
            flags=np.zeros(BUCKETS, np.uint8),
            bucket_lists=np.zeros((2, BUCKETS + 1), np.int32),
            category_means=np.zeros(BUCKETS),
            chosen=np.zeros(self.tree_columns, np.int32),
            block_starts=np.zeros(self.tree_columns + TOGETHER, np.int64),  # `fill` always reads TOGETHER of them
            asked_positions=np.zeros(len(self.columns.sizes), np.int32),
        )

    def most_nodes(self, rows: int) -> int:
        leaves_by_depth = 1 << int(self.settings.max_depth)
        leaves_by_rows = max(1, rows // self.settings.min_leaf)
        return 2 * min(leaves_by_depth, leaves_by_rows) - 1

    def new_tree_memory(self) -> GrowingTree:
        """Memory for any one tree. Only the pages that the tree comes to use are ever touched."""
        nodes = self.most_nodes(self.row_draws)
        return GrowingTree(
            rows=np.empty((2, self.row_draws), np.int32),
            pairs=np.empty((2, self.row_draws, 2)),
            columns=np.empty(self.tree_columns, np.int32),
            nodes=np.empty(nodes, NODE),
            means=np.empty((nodes, self.outputs)),
            masks=np.empty((FIRST_SET + nodes // 2 + 1, WORDS), np.uint32),
            used=np.empty(2, np.int64),
        )

    def start_tree(self, number: int, memory: GrowingTree) -> GrowingTree:
        """Draw a tree's rows and columns into `memory`. Its root has only its key, and is yet to be opened."""
        seed = self.settings.seed
        tree = self._with_sample(draws.tree_key(seed, number, draws.ROWS), memory)
        every_column = np.arange(len(self.columns.sizes), dtype=np.int32)
        draws.draw_tree_columns(draws.tree_key(seed, number, draws.COLUMNS), every_column, tree.columns)
        tree.nodes["key"][0] = draws.tree_key(seed, number, draws.LEFT)
        tree.masks[:FIRST_SET] = ORDERED_MASKS
        tree.used[NODES] = 0
        tree.used[MASKS] = FIRST_SET
        return tree

    def _with_sample(self, key: int, memory: GrowingTree) -> GrowingTree:
        """Draw rows into the first buffer, with both buffers cut to the number of distinct rows drawn."""
        times_drawn = np.zeros(len(self.scaled.rows), np.uint8)
        draws.draw_rows(key, self.row_draws, times_drawn)
        sampled = np.count_nonzero(times_drawn)
        tree = memory._replace(
            rows=memory.rows.ravel()[: 2 * sampled].reshape(2, sampled),
            pairs=memory.pairs.ravel()[: 4 * sampled].reshape(2, sampled, 2),
        )
        rows = read_only(self.scaled.rows, np.int32)
        values = read_only(self.scaled.values, np.float64)
        weights = read_only(self.scaled.weights, np.float64)
        _take_sample(times_drawn, rows, values, weights, tree)
        return tree

    def ensemble(self, trees: Iterable[Tree]) -> Ensemble:
        """The forest, whose score is the mean of its trees, brought back to the target's scale."""
        offsets = np.full(self.outputs, self.scaled.offset)
        return join(trees, offsets, self.settings.trees / self.scaled.unit, Link.IDENTITY)


def _aligned_zeros(count: int) -> NDArray[np.float64]:
    """At least `count` zeros, which begin at the start of a cache line."""
    zeros = np.zeros(count + CACHE_LINE // 8)
    bytes_to_next_line = -zeros.ctypes.data % CACHE_LINE
    return zeros[bytes_to_next_line // zeros.itemsize :]


@kernel
def _take_sample(
    times_drawn: NDArray[np.uint8],
    rows: NDArray[np.int32],
    values: NDArray[np.float64],
    weights: NDArray[np.float64],
    tree: GrowingTree,
) -> None:
    """A row drawn several times is listed once, that many times as heavy. The first four arrays are indexed alike."""
    multiclass = tree.means.shape[1] > 1
    taken = 0
    for row in range(len(times_drawn)):
        # Written whether drawn or not, which needs no branch. The one write too many lands in the second buffer.
        weight = times_drawn[row] * weights[row]
        pointer(tree.rows, taken)[0] = rows[row]
        pair = pointer(tree.pairs, 2 * taken)
        pair[0] = weight
        pair[1] = values[row] if multiclass else weight * values[row]
        taken += times_drawn[row] > 0
