"""Grow a forest from the whole table of buckets: a tree to a task, depth first, so that a subtree stays in cache."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import inner, int64, kernel
from hedgerow_active.learners.trees.ensemble import Ensemble, Tree
from hedgerow_active.learners.trees.forest_plan import ForestPlan
from hedgerow_active.learners.trees.histogram import TOGETHER
from hedgerow_active.learners.trees.inputs import MAX_DEPTH, Columns, ForestSettings, Target
from hedgerow_active.learners.trees.intrinsics import CACHE_LINE, Pointer, pointer
from hedgerow_active.learners.trees.masks import LEAF
from hedgerow_active.learners.trees.node_steps import block_start, choose_columns, open_root, settle
from hedgerow_active.learners.trees.splitting import search
from hedgerow_active.learners.trees.tree_state import GrowingTree, Rules, Scratch, finish, first_slot
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.storage.arrays import read_only

_BLOCK_BYTES = 8 << 20  # a node whose buckets need more is searched a few columns at a time
_TILE = 256  # rows whose cache lines stay close at hand while each column is read from them


@dataclass
class _Work:
    """What the tasks of one forest share."""

    plan: ForestPlan
    buckets: NDArray[np.uint8]  # (columns, rows)
    # Memory that finished trees have left: faulting in new pages for each tree would add a seventh to its time.
    spare: list[tuple[GrowingTree, NDArray[np.uint8]]] = field(default_factory=list)

    @cached_property
    def by_row(self) -> NDArray[np.uint8]:
        """The table as (rows, columns), made where the trees grow, so that only one copy travels to a worker."""
        by_row = np.empty(self.buckets.shape[::-1], np.uint8)
        _transpose(read_only(self.buckets, np.uint8), by_row)
        return by_row


def grow_forest(
    buckets: NDArray[np.uint8],
    columns: Columns,
    target: Target,
    settings: ForestSettings,
    *,
    run: Runner,
    progress: Callable[[float], None],
) -> Ensemble:
    """`buckets` is (columns, rows), each within its column's size. `progress` may raise to cancel."""
    if buckets.shape != (len(columns.sizes), len(target.values)):
        raise ValueError("the buckets do not have the shape of the columns and the target")
    plan = ForestPlan(columns, target, settings)

    def trees() -> Iterator[Tree]:
        work = _Work(plan, read_only(buckets, np.uint8))
        for done, tree in enumerate(run(_grow_tree, work, range(settings.trees)), 1):
            progress(done / settings.trees)
            yield tree

    return plan.ensemble(trees())


def _grow_tree(work: _Work, number: int) -> Tree:
    plan = work.plan
    try:
        memory, block = work.spare.pop()
    except IndexError:
        memory = plan.new_tree_memory()
        block = _new_block(plan)
    tree = plan.start_tree(number, memory)
    rules = plan.rules()
    by_column = read_only(work.buckets, np.uint8)
    by_row = read_only(work.by_row, np.uint8)
    stack = np.zeros(MAX_DEPTH + 2, np.int32)
    open_root(tree, rules)
    _grow(tree, rules, plan.new_scratch(), by_column, by_row, block, stack)
    finished = finish(tree, len(by_column))
    work.spare.append((memory, block))
    return finished


def _new_block(plan: ForestPlan) -> NDArray[np.uint8]:
    """Room for a node's buckets: in all of a tree's columns if _BLOCK_BYTES allows, and always in TOGETHER."""
    every_column = plan.tree_columns * plan.row_draws
    one_pass = TOGETHER * plan.row_draws
    return np.empty(max(one_pass, min(every_column, _BLOCK_BYTES)), np.uint8)


@kernel
def _grow(
    tree: GrowingTree,
    rules: Rules,
    scratch: Scratch,
    by_column: NDArray[np.uint8],
    by_row: NDArray[np.uint8],
    block: NDArray[np.uint8],
    stack: NDArray[np.int32],
) -> None:
    """`stack` holds the numbers of the nodes that await a search, and starts with the opened root's."""
    gathered = pointer(block, 0)
    waiting = int64(tree.nodes[0]["column_count"] > 0)
    while waiting:
        waiting -= 1
        number = int64(stack[waiting])
        node = tree.nodes[number]
        rows = pointer(tree.rows, first_slot(tree, node))
        row_count = int64(node["row_count"])
        column_count = int64(node["column_count"])

        choose_columns(tree, scratch, node)
        columns_in_block = min(column_count, len(block) // row_count)
        for first in range(0, column_count, columns_in_block):
            last = min(first + columns_in_block, column_count)
            for index in range(first, last):
                scratch.block_starts[index] = (index - first) * row_count
            _gather(by_column, by_row, pointer(scratch.chosen, first), last - first, rows, row_count, gathered)
            search(tree, rules, scratch, number, gathered, first, last)

        start = 0
        if node["mask"] != LEAF:
            if columns_in_block == column_count:
                start = block_start(scratch, node["column"])
            else:  # later columns may have overwritten the split's
                scratch.chosen[0] = node["column"]
                _gather(by_column, by_row, pointer(scratch.chosen, 0), int64(1), rows, row_count, gathered)
        waiting += settle(tree, rules, number, pointer(gathered, start), pointer(stack, waiting))


@inner
def _gather(
    by_column: NDArray[np.uint8],
    by_row: NDArray[np.uint8],
    columns: Pointer,
    column_count: int,
    rows: Pointer,
    row_count: int,
    block: Pointer,
) -> None:
    """Copy a node's buckets into a block (columns, rows), from whichever layout takes fewer cache lines."""
    table_columns, table_rows = by_column.shape
    bytes_by_column = column_count * min(row_count * CACHE_LINE, table_rows)
    bytes_by_row = row_count * min(column_count * CACHE_LINE, table_columns + CACHE_LINE)
    if bytes_by_row < bytes_by_column:
        table = pointer(by_row, 0)
        row_stride = table_columns
        column_stride = 1
    else:
        table = pointer(by_column, 0)
        row_stride = 1
        column_stride = table_rows

    for first in range(0, row_count, _TILE):
        for one in range(0, column_count, 3):
            # Three columns share each row's address. At the end of the list, the last one is copied again.
            two = min(one + 1, column_count - 1)
            three = min(one + 2, column_count - 1)
            from_one = pointer(table, columns[one] * column_stride)
            from_two = pointer(table, columns[two] * column_stride)
            from_three = pointer(table, columns[three] * column_stride)
            to_one = pointer(block, one * row_count)
            to_two = pointer(block, two * row_count)
            to_three = pointer(block, three * row_count)
            for row in range(first, min(first + _TILE, row_count)):
                at = rows[row] * row_stride
                # One statement, so that no read has to wait behind a write.
                to_one[row], to_two[row], to_three[row] = from_one[at], from_two[at], from_three[at]


@kernel
def _transpose(by_column: NDArray[np.uint8], by_row: NDArray[np.uint8]) -> None:
    columns, rows = by_column.shape
    for first in range(0, rows, _TILE):
        for column in range(columns):
            source = pointer(by_column, column * rows)
            target = pointer(by_row, column)
            for row in range(first, min(first + _TILE, rows)):
                target[row * columns] = source[row]
