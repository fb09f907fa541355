"""Grow the same forest without the table: level by level across trees, asking for each node's buckets."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import int64, kernel
from hedgerow_active.learners.trees.ensemble import Ensemble, Tree
from hedgerow_active.learners.trees.forest_plan import ForestPlan
from hedgerow_active.learners.trees.inputs import Columns, ForestSettings, Target
from hedgerow_active.learners.trees.intrinsics import pointer
from hedgerow_active.learners.trees.masks import LEAF
from hedgerow_active.learners.trees.node_steps import block_start, choose_columns, open_root, settle
from hedgerow_active.learners.trees.splitting import search
from hedgerow_active.learners.trees.tree_state import NODE, GrowingTree, Rules, Scratch, finish, first_slot
from hedgerow_common.errors import ProtocolError
from hedgerow_common.storage.arrays import read_only
from hedgerow_common.tables.buckets.nodes import NodeInfo

_GROUP_BYTES = 768 << 20  # for the trees that grow together, with one level's question and answer
_ROW_BYTES = 48  # a sampled row in both buffers, and in the question before and after it is joined


Ask = Callable[[NodeInfo], NDArray[np.uint8]]


class _Frontier(NamedTuple):
    """A tree, and the numbers of its nodes that await a search."""

    tree: GrowingTree
    waiting: NDArray[np.int32]


def grow_forest_by_level(
    rows: int,
    columns: Columns,
    target: Target,
    settings: ForestSettings,
    *,
    ask: Ask,
    progress: Callable[[float], None],
) -> Ensemble:
    """`ask` returns, for each node, for each of its columns, for each of its rows, a bucket of that column."""
    if rows != len(target.values):
        raise ValueError("the target does not have a value for each row")
    plan = ForestPlan(columns, target, settings)
    group_size = _group_size(plan)

    def trees() -> Iterator[Tree]:
        for first in range(0, settings.trees, group_size):
            last = min(first + group_size, settings.trees)
            group = [plan.start_tree(number, plan.new_tree_memory()) for number in range(first, last)]
            for level in _grow_levels(plan, group, ask):
                progress((first + len(group) * level / settings.max_depth) / settings.trees)
            while group:  # popped, so that each tree's memory is freed once it is finished
                yield finish(group.pop(0), len(columns.sizes))
        progress(1.0)

    return plan.ensemble(trees())


def _group_size(plan: ForestPlan) -> int:
    """How many trees can grow together within _GROUP_BYTES."""
    sampled = min(plan.row_draws, len(plan.scaled.rows) * 2 // 3 + 1)  # a full bootstrap draws 63% of the rows
    row_bytes = sampled * (_ROW_BYTES + 2 * plan.node_columns)
    node_bytes = plan.most_nodes(sampled) * (NODE.itemsize + 8 * plan.outputs)
    return max(1, _GROUP_BYTES // (row_bytes + node_bytes))


def _grow_levels(plan: ForestPlan, trees: list[GrowingTree], ask: Ask) -> Iterator[int]:
    """Yield each level's number when it is done."""
    rules = plan.rules()
    scratch = plan.new_scratch()
    frontiers = []
    for tree in trees:
        open_root(tree, rules)
        if tree.nodes["column_count"][0]:
            frontiers.append(_Frontier(tree, np.zeros(1, np.int32)))
    level = 0
    while frontiers:
        frontiers = _grow_level(frontiers, rules, scratch, ask)
        level += 1
        yield level


def _grow_level(frontiers: list[_Frontier], rules: Rules, scratch: Scratch, ask: Ask) -> list[_Frontier]:
    """Search and settle every waiting node. Return the frontiers of the trees that have more to search."""
    questions = [_node_info(tree, scratch, waiting) for tree, waiting in frontiers]
    answers = _ask_together(questions, ask)
    following = []
    for (tree, waiting), question, answer in zip(frontiers, questions, answers, strict=True):
        next_waiting = np.empty(2 * len(waiting), np.int32)
        count = _split_nodes(tree, rules, scratch, waiting, question.columns, answer, next_waiting)
        if count:
            following.append(_Frontier(tree, next_waiting[:count]))
    return following


def _ask_together(questions: list[NodeInfo], ask: Ask) -> list[NDArray[np.uint8]]:
    """Join the trees' questions into one, and cut its answer into each tree's."""
    ends = np.cumsum([question.row_counts.astype(np.int64) @ question.column_counts for question in questions])
    joined = NodeInfo(*(np.concatenate(field) for field in zip(*questions, strict=True)))
    answer = read_only(ask(joined), np.uint8)
    if answer.shape != (ends[-1],):
        raise ProtocolError(f"Node info for {ends[-1]:,} buckets was answered with {answer.size:,}.")
    return np.split(answer, ends[:-1])


def _node_info(tree: GrowingTree, scratch: Scratch, waiting: NDArray[np.int32]) -> NodeInfo:
    row_counts = tree.nodes["row_count"][waiting]
    column_counts = tree.nodes["column_count"][waiting]
    rows = np.empty(row_counts.sum(), np.int32)
    sort_keys = np.empty(column_counts.sum(), np.int64)
    _list_rows_and_columns(tree, scratch, waiting, rows, sort_keys)
    sort_keys.sort()
    columns = sort_keys.astype(np.int32)  # the lower halves
    return NodeInfo(row_counts, rows, column_counts, columns)


@kernel
def _list_rows_and_columns(
    tree: GrowingTree,
    scratch: Scratch,
    waiting: NDArray[np.int32],
    rows: NDArray[np.int32],
    sort_keys: NDArray[np.int64],
) -> None:
    """A key is a column with its node's position in the upper half, so that one sort orders every node's columns."""
    next_rows = pointer(rows, 0)
    next_keys = pointer(sort_keys, 0)
    for position in range(len(waiting)):
        node = tree.nodes[waiting[position]]
        node_rows = pointer(tree.rows, first_slot(tree, node))
        for row in range(node["row_count"]):
            next_rows[row] = node_rows[row]
        choose_columns(tree, scratch, node)
        for index in range(node["column_count"]):
            next_keys[index] = position << 32 | scratch.chosen[index]
        next_rows = pointer(next_rows, node["row_count"])
        next_keys = pointer(next_keys, node["column_count"])


@kernel
def _split_nodes(
    tree: GrowingTree,
    rules: Rules,
    scratch: Scratch,
    waiting: NDArray[np.int32],
    asked_columns: NDArray[np.int32],
    answer: NDArray[np.uint8],
    next_waiting: NDArray[np.int32],
) -> int:
    """Search and settle one tree's waiting nodes. List those that wait next, and return how many they are.

    `answer` has a block (columns, rows) for each node. Columns are searched in the order of their draw, not of the
    answer, since that order breaks ties.
    """
    block = pointer(answer, 0)
    asked = pointer(asked_columns, 0)
    listed = 0
    for position in range(len(waiting)):
        number = int64(waiting[position])
        node = tree.nodes[number]
        row_count = int64(node["row_count"])
        column_count = int64(node["column_count"])

        choose_columns(tree, scratch, node)
        for index in range(column_count):
            scratch.asked_positions[asked[index]] = index
        for index in range(column_count):
            scratch.block_starts[index] = scratch.asked_positions[scratch.chosen[index]] * row_count
        search(tree, rules, scratch, number, block, int64(0), column_count)

        start = 0
        if node["mask"] != LEAF:
            start = block_start(scratch, node["column"])
        listed += settle(tree, rules, number, pointer(block, start), pointer(next_waiting, listed))
        block = pointer(block, column_count * row_count)
        asked = pointer(asked, column_count)
    return listed
