"""Grow the same forest without the table: level by level across trees, asking for each node's buckets."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import int64, kernel
from hedgerow_active.learners.trees.ensemble import Ensemble, Tree
from hedgerow_active.learners.trees.inputs import Columns, ForestSettings, Target
from hedgerow_active.learners.trees.intrinsics import pointer
from hedgerow_active.learners.trees.masks import LEAF
from hedgerow_active.learners.trees.node_steps import choose_columns, chosen_start, open_root, settle
from hedgerow_active.learners.trees.splitting import search
from hedgerow_active.learners.trees.tree_state import NODE, Growing, Plan, Rules, Scratch, finish
from hedgerow_common.errors import ProtocolError
from hedgerow_common.storage.arrays import read_only
from hedgerow_common.tables.buckets.nodes import NodeInfo

_GROUP_BYTES = 768 << 20  # for the trees that grow together, with one level's question and answer
_ROW_BYTES = 48  # a sampled row in both buffers, and in the question before and after it is joined


Ask = Callable[[NodeInfo], NDArray[np.uint8]]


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
    plan = Plan(columns, target, settings)
    sampled = min(plan.row_draws, len(plan.scaled.rows) * 2 // 3 + 1)  # a full bootstrap draws 63% of the rows
    node_bytes = plan.most_nodes(sampled) * (NODE.itemsize + 8 * plan.outputs)
    together = max(1, _GROUP_BYTES // (sampled * (_ROW_BYTES + 2 * plan.node_columns) + node_bytes))

    def trees() -> Iterator[Tree]:
        for first in range(0, settings.trees, together):
            group = [plan.start(number, plan.room()) for number in range(first, min(first + together, settings.trees))]
            for level in _grow_levels(plan, group, ask):
                progress((first + len(group) * level / settings.max_depth) / settings.trees)
            while group:
                yield finish(group.pop(0), len(columns.sizes))
        progress(1.0)

    return plan.ensemble(trees())


def _grow_levels(plan: Plan, trees: list[Growing], ask: Ask) -> Iterator[int]:
    """Yield each level's number when it is done."""
    rules, scratch = plan.rules(), plan.scratch()
    for tree in trees:
        open_root(tree, rules)
    frontier = [(tree, np.zeros(1, np.int32)) for tree in trees if tree.nodes["draws"][0]]
    level = 0
    while frontier:
        questions = [_question(tree, scratch, waiting) for tree, waiting in frontier]
        ends = np.cumsum([info.row_counts.astype(np.int64) @ info.column_counts for info in questions])
        answer = read_only(ask(NodeInfo(*map(np.concatenate, zip(*questions, strict=True)))), np.uint8)
        if answer.shape != (ends[-1],):
            raise ProtocolError(f"Node info for {ends[-1]:,} buckets was answered with {answer.size:,}.")
        following = []
        for (tree, waiting), info, block in zip(frontier, questions, np.split(answer, ends[:-1]), strict=True):
            children = np.empty(2 * len(waiting), np.int32)
            if count := _split_level(tree, rules, scratch, waiting, info.columns, block, children):
                following.append((tree, children[:count]))
        frontier = following
        level += 1
        yield level


def _question(tree: Growing, scratch: Scratch, waiting: NDArray[np.int32]) -> NodeInfo:
    row_counts, column_counts = tree.nodes["count"][waiting], tree.nodes["draws"][waiting]
    rows, keys = np.empty(row_counts.sum(), np.int32), np.empty(column_counts.sum(), np.int64)
    _list_level(tree, scratch, waiting, rows, keys)
    keys.sort()
    return NodeInfo(row_counts, rows, column_counts, keys.astype(np.int32))


@kernel
def _list_level(
    tree: Growing, scratch: Scratch, waiting: NDArray[np.int32], rows: NDArray[np.int32], keys: NDArray[np.int64]
) -> None:
    """A key is a column with its node's position in the upper half, so that one sort orders every node's columns."""
    row_list, key_list = pointer(rows, 0), pointer(keys, 0)
    for position in range(len(waiting)):
        number = int64(waiting[position])
        node = tree.nodes[number]
        node_rows = pointer(tree.rows, node["side"] * tree.rows.shape[1] + node["start"])
        for row in range(node["count"]):
            row_list[row] = node_rows[row]
        choose_columns(tree, scratch, number)
        for index in range(node["draws"]):
            key_list[index] = position << 32 | scratch.chosen[index]
        row_list, key_list = pointer(row_list, node["count"]), pointer(key_list, node["draws"])


@kernel
def _split_level(
    tree: Growing,
    rules: Rules,
    scratch: Scratch,
    waiting: NDArray[np.int32],
    asked: NDArray[np.int32],
    answer: NDArray[np.uint8],
    children: NDArray[np.int32],
) -> int:
    """Columns are searched in the order of their draw, not of the answer, since that order breaks ties."""
    block, columns, listed = pointer(answer, 0), pointer(asked, 0), 0
    for position in range(len(waiting)):
        number = int64(waiting[position])
        node = tree.nodes[number]
        count, drawn = int64(node["count"]), int64(node["draws"])
        choose_columns(tree, scratch, number)
        for index in range(drawn):
            scratch.places[columns[index]] = index
        for index in range(drawn):
            scratch.starts[index] = scratch.places[scratch.chosen[index]] * count
        search(tree, rules, scratch, number, block, int64(0), drawn)
        start = 0 if node["mask"] == LEAF else chosen_start(scratch, node["column"])
        listed += settle(tree, rules, number, pointer(block, start), pointer(children, listed))
        block, columns = pointer(block, drawn * count), pointer(columns, drawn)
    return listed
