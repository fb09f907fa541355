"""Grow a forest from the whole table of buckets: a tree to a task, depth first, so that a subtree stays in cache."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import inner, int64, kernel
from hedgerow_active.learners.trees.ensemble import Ensemble, Tree
from hedgerow_active.learners.trees.histogram import TOGETHER
from hedgerow_active.learners.trees.inputs import MAX_DEPTH, Columns, ForestSettings, Target
from hedgerow_active.learners.trees.intrinsics import Pointer, pointer
from hedgerow_active.learners.trees.masks import LEAF
from hedgerow_active.learners.trees.node_steps import choose_columns, chosen_start, open_root, settle
from hedgerow_active.learners.trees.splitting import search
from hedgerow_active.learners.trees.tree_state import Growing, Plan, Rules, Scratch, finish
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.storage.arrays import read_only

_BLOCK_BYTES = 8 << 20  # a node whose buckets need more is searched a few columns at a time
_CACHE_LINE = 64
_TILE = 256  # rows whose cache lines stay close at hand while each column is read from them


@dataclass
class _Work:
    plan: Plan
    buckets: NDArray[np.uint8]
    # Memory that finished trees have left: faulting in new pages for each tree would add a seventh to its time.
    spare: list[tuple[Growing, NDArray[np.uint8]]] = field(default_factory=list)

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
    plan = Plan(columns, target, settings)

    def trees() -> Iterator[Tree]:
        for done, tree in enumerate(
            run(_grow_tree, _Work(plan, read_only(buckets, np.uint8)), range(settings.trees)), 1
        ):
            progress(done / settings.trees)
            yield tree

    return plan.ensemble(trees())


def _grow_tree(work: _Work, number: int) -> Tree:
    plan = work.plan
    try:
        room, block = work.spare.pop()
    except IndexError:
        rows = plan.row_draws
        room, block = plan.room(), np.empty(max(TOGETHER * rows, min(plan.tree_columns * rows, _BLOCK_BYTES)), np.uint8)
    tree, rules = plan.start(number, room), plan.rules()
    open_root(tree, rules)
    by_column, by_row = read_only(work.buckets, np.uint8), read_only(work.by_row, np.uint8)
    _grow(tree, rules, plan.scratch(), by_column, by_row, block, np.zeros(MAX_DEPTH + 2, np.int32))
    finished = finish(tree, len(by_column))
    work.spare.append((room, block))
    return finished


@kernel
def _grow(
    tree: Growing,
    rules: Rules,
    scratch: Scratch,
    by_column: NDArray[np.uint8],
    by_row: NDArray[np.uint8],
    block: NDArray[np.uint8],
    stack: NDArray[np.int32],
) -> None:
    waiting = 1 if tree.nodes[0]["draws"] else 0
    while waiting:
        waiting -= 1
        number = int64(stack[waiting])
        node = tree.nodes[number]
        count, drawn = int64(node["count"]), int64(node["draws"])
        rows = pointer(tree.rows, node["side"] * tree.rows.shape[1] + node["start"])
        choose_columns(tree, scratch, number)
        fitting = min(drawn, len(block) // count)
        for first in range(0, drawn, fitting):
            last = min(first + fitting, drawn)
            for index in range(first, last):
                scratch.starts[index] = (index - first) * count
            _gather(by_column, by_row, pointer(scratch.chosen, first), last - first, rows, count, pointer(block, 0))
            search(tree, rules, scratch, number, pointer(block, 0), first, last)
        start = 0
        if node["mask"] != LEAF and fitting == drawn:
            start = chosen_start(scratch, node["column"])
        elif node["mask"] != LEAF:
            scratch.chosen[0] = node["column"]
            _gather(by_column, by_row, pointer(scratch.chosen, 0), int64(1), rows, count, pointer(block, 0))
        waiting += settle(tree, rules, number, pointer(block, start), pointer(stack, waiting))


@inner
def _gather(
    by_column: NDArray[np.uint8],
    by_row: NDArray[np.uint8],
    columns: Pointer,
    column_count: int,
    rows: Pointer,
    count: int,
    block: Pointer,
) -> None:
    """Copy a node's buckets into a block (columns, rows), from whichever layout takes fewer cache lines."""
    table_columns, table_rows = by_column.shape
    lines_by_column = column_count * min(count * _CACHE_LINE, table_rows)
    lines_by_row = count * min(column_count * _CACHE_LINE, table_columns + _CACHE_LINE)
    table, row_stride, column_stride = pointer(by_column, 0), 1, table_rows
    if lines_by_row < lines_by_column:
        table, row_stride, column_stride = pointer(by_row, 0), table_columns, 1
    for first in range(0, count, _TILE):
        for one in range(0, column_count, 3):
            # Three columns share each row's address. At the end of the list, the last one is copied again.
            two, three = min(one + 1, column_count - 1), min(one + 2, column_count - 1)
            from_one, to_one = pointer(table, columns[one] * column_stride), pointer(block, one * count)
            from_two, to_two = pointer(table, columns[two] * column_stride), pointer(block, two * count)
            from_three, to_three = pointer(table, columns[three] * column_stride), pointer(block, three * count)
            for row in range(first, min(first + _TILE, count)):
                at = rows[row] * row_stride
                to_one[row], to_two[row], to_three[row] = from_one[at], from_two[at], from_three[at]


@kernel
def _transpose(by_column: NDArray[np.uint8], by_row: NDArray[np.uint8]) -> None:
    columns, rows = by_column.shape
    for first in range(0, rows, _TILE):
        for column in range(columns):
            source, target = pointer(by_column, column * rows), pointer(by_row, column)
            for row in range(first, min(first + _TILE, rows)):
                target[row * columns] = source[row]
