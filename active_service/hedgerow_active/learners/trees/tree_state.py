"""The state of a tree while it grows, and its conversion to a finished tree. Both drivers work on it.

Kernels allocate nothing, so `forest_plan` makes every array here beforehand. All are in C order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import inner, int64, kernel
from hedgerow_active.learners.trees.ensemble import COLUMN, MASK, NODE_FIELDS, RIGHT, Tree
from hedgerow_active.learners.trees.masks import FIRST_SET, LEAF, WORDS

NODE = np.dtype(
    [
        ("key", np.int64),  # decides its random draws
        ("weight", np.float64),  # of its rows
        ("gain", np.float64),  # of the best split so far, or the least that one must beat
        ("start", np.int32),  # its rows are `row_count` from `start` in `buffer`
        ("row_count", np.int32),
        ("buffer", np.int32),
        ("depth", np.int32),
        ("column_count", np.int32),  # how many columns to draw and try; 0 if it is not worth searching
        ("varied", np.int32),  # whether any column tried has more than one bucket here
        ("column", np.int32),  # of the best split so far, as are the next two
        ("mask", np.int32),  # LEAF until a split is found
        ("left_row_count", np.int32),
        ("right", np.int32),  # the right child's number; the left child is the node before it
    ]
)
Node = Any  # a record of NODE: writing to it writes to the tree

NODES, MASKS = range(2)  # what `GrowingTree.used` counts


class GrowingTree(NamedTuple):
    """Nodes are numbered in the order in which they are opened, from the root's 0.

    A split moves its rows, in order, to the same range of the other buffer, left child first.
    """

    rows: NDArray[np.int32]  # (2 buffers, sampled rows): positions in the table
    pairs: NDArray[np.float64]  # (2 buffers, sampled rows, 2), as `histogram` describes them
    columns: NDArray[np.int32]  # those drawn for the tree, from which its nodes draw
    nodes: NDArray[np.void]  # of NODE
    means: NDArray[np.float64]  # (nodes, outputs)
    masks: NDArray[np.uint32]  # (masks, WORDS)
    used: NDArray[np.int64]  # how many NODES and MASKS are taken


class Rules(NamedTuple):
    """The columns and the settings, in the types that the kernels are compiled for."""

    sizes: NDArray[np.int32]  # by column: how many buckets it has
    ordered: NDArray[np.bool_]  # by column
    outputs: int
    width: int  # of a histogram's cell
    max_depth: int
    min_leaf: int
    least_gain: float
    node_columns: int  # how many a node draws at first


class Scratch(NamedTuple):
    """Working memory for the search of one node at a time."""

    histograms: NDArray[np.float64]  # (TOGETHER, CELLS, width), flat
    cells: NDArray[np.float64]  # (2, width): a scan's running sums, and minus the node's means
    flags: NDArray[np.uint8]  # by bucket; all zero between uses
    bucket_lists: NDArray[np.int32]  # (2, BUCKETS + 1): the buckets that hold rows, ascending and ranked
    category_means: NDArray[np.float64]  # of the buckets in the first of those lists
    chosen: NDArray[np.int32]  # the table's columns that were drawn for the node, in the order of the draw
    block_starts: NDArray[np.int64]  # for each of `chosen`, where its buckets begin in the block that is searched
    asked_positions: NDArray[np.int32]  # for each of the table's columns, its position in the node's node info


@inner
def first_slot(tree: GrowingTree, node: Node) -> int:
    """Where a node's rows begin in `tree.rows`, counted flat. Its pairs begin at twice that in `tree.pairs`."""
    return int64(node["buffer"] * tree.rows.shape[1] + node["start"])


def finish(tree: GrowingTree, column_count: int) -> Tree:
    """Number the nodes level by level, whatever order they were grown in."""
    node_count = tree.used[NODES]
    finished = Tree(
        nodes=np.empty((node_count, NODE_FIELDS), np.uint32),
        values=np.empty((node_count, tree.means.shape[1]), np.float32),
        sets=np.empty((tree.used[MASKS] - FIRST_SET, WORDS), np.uint32),
        gains=np.zeros(column_count),
    )
    _renumber(tree, np.zeros(node_count, np.int32), finished)
    return finished


@kernel
def _renumber(tree: GrowingTree, queue: NDArray[np.int32], finished: Tree) -> None:
    """Walk breadth first. `queue` starts with the root, and ends with each finished node's number in `tree`."""
    queued = 1
    set_count = 0
    for number in range(len(queue)):
        node = tree.nodes[queue[number]]
        mask = int64(node["mask"])
        if mask == LEAF:
            finished.nodes[number, COLUMN] = 0
            finished.nodes[number, RIGHT] = number
        else:
            finished.nodes[number, COLUMN] = node["column"]
            finished.nodes[number, RIGHT] = queued + 1
            finished.gains[node["column"]] += node["gain"]
            queue[queued] = node["right"] - 1
            queue[queued + 1] = node["right"]
            queued += 2
        if mask >= FIRST_SET:
            for word in range(WORDS):
                finished.sets[set_count, word] = tree.masks[mask, word]
            mask = int64(FIRST_SET + set_count)
            set_count += 1
        finished.nodes[number, MASK] = mask
        for output in range(tree.means.shape[1]):
            finished.values[number, output] = tree.means[queue[number], output]
