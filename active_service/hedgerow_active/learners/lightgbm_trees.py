"""Convert a LightGBM model's trees to an ensemble's.

They are read from the model's text form. `Booster.dump_model()` takes about ten times as long to write them out, which
on a small table is a fifth of the fit.

LightGBM numbers a tree's splits 0, 1, 2, ... and its leaves -1, -2, -3, ... An array "by node" holds the splits and
then the leaves in reverse, so that Python's indexing finds a node of either kind by that number.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.ensemble import COLUMN, MASK, NODE_FIELDS, RIGHT, Tree
from hedgerow_active.learners.trees.masks import BUCKETS, FIRST_SET, WORDS, ordered_mask, pack

# Bits of a split's `decision_type`.
_CATEGORICAL = 1
_MISSING_LEFT = 2

Fields = dict[str, str]  # one tree's `name=values` lines


class _Splits(NamedTuple):
    """One tree's splits. Every array is indexed by LightGBM's number for the split."""

    columns: NDArray[np.int64]
    thresholds: NDArray[np.float64]  # for a split of categories, the number of its set
    is_set: NDArray[np.bool_]  # whether it is a split of categories
    missing_left: NDArray[np.bool_]
    left_children: NDArray[np.int64]
    right_children: NDArray[np.int64]
    left_heavier: NDArray[np.bool_]  # whether the left child has at least as many rows as the right


def convert_trees(booster: Any, unseen: NDArray[np.bool_]) -> Iterator[Tree]:
    """`unseen` (columns, BUCKETS) marks buckets absent from training. They go to the child with more rows."""
    unseen_masks = pack(unseen)
    for fields in _fields_of_each_tree(booster.model_to_string()):
        splits = _read_splits(fields)
        order = _level_order(splits)
        nodes = _nodes(splits, _mask_numbers(splits, unseen), order)
        values = _by_node(_floats(fields["internal_value"]), _floats(fields["leaf_value"]))
        gains = np.zeros(len(unseen))
        np.add.at(gains, splits.columns, _floats(fields["split_gain"]))
        yield Tree(nodes, values[order, None].astype(np.float32), _sets(fields, splits, unseen_masks), gains)


def _fields_of_each_tree(model: str) -> Iterator[Fields]:
    """The text is paragraphs. A tree's begins `Tree=`, and each of its lines is `name=values`."""
    for paragraph in model.split("\n\n"):
        lines = paragraph.strip().split("\n")
        if lines[0].startswith("Tree="):
            yield dict(line.split("=") for line in lines)


def _integers(values: str) -> NDArray[np.int64]:
    return np.fromstring(values, np.int64, sep=" ")


def _floats(values: str) -> NDArray[np.float64]:
    return np.fromstring(values, np.float64, sep=" ")


def _by_node(of_splits: NDArray[Any], of_leaves: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([of_splits, of_leaves[::-1]])


def _read_splits(fields: Fields) -> _Splits:
    decisions = _integers(fields["decision_type"])
    left_children = _integers(fields["left_child"])
    right_children = _integers(fields["right_child"])
    row_counts = _by_node(_integers(fields["internal_count"]), _integers(fields["leaf_count"]))
    return _Splits(
        columns=_integers(fields["split_feature"]),
        thresholds=_floats(fields["threshold"]),
        is_set=(decisions & _CATEGORICAL) != 0,
        missing_left=(decisions & _MISSING_LEFT) != 0,
        left_children=left_children,
        right_children=right_children,
        left_heavier=row_counts[left_children] >= row_counts[right_children],
    )


def _level_order(splits: _Splits) -> NDArray[np.int64]:
    """LightGBM's numbers for all the nodes, in the ensemble's order: level by level, from left to right."""
    if not len(splits.columns):
        return np.array([-1])
    left_children = splits.left_children.tolist()
    right_children = splits.right_children.tolist()
    queue = [0]
    for node in queue:
        if node >= 0:
            queue.append(left_children[node])
            queue.append(right_children[node])
    return np.array(queue)


def _mask_numbers(splits: _Splits, unseen: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Each split's mask: one that every ensemble has or, from FIRST_SET on, one of this tree's sets."""
    thresholds = splits.thresholds
    last_left = thresholds.clip(0, BUCKETS - 1).astype(np.int64)
    missing_is_unseen = unseen[splits.columns, 0]
    missing_left = np.where(missing_is_unseen, splits.left_heavier, splits.missing_left)
    return np.where(splits.is_set, FIRST_SET + thresholds, ordered_mask(last_left, missing_left)).astype(np.int64)


def _nodes(splits: _Splits, mask_numbers: NDArray[np.int64], order: NDArray[np.int64]) -> NDArray[np.uint32]:
    """(nodes, NODE_FIELDS) in level order. Every node starts as a leaf, and the splits are then filled in."""
    positions = np.arange(len(order))
    nodes = np.zeros((len(order), NODE_FIELDS), np.uint32)
    nodes[:, RIGHT] = positions

    position_by_node = np.empty_like(positions)
    position_by_node[order] = positions
    split_positions = position_by_node[: len(splits.columns)]
    nodes[split_positions, COLUMN] = splits.columns
    nodes[split_positions, MASK] = mask_numbers
    nodes[split_positions, RIGHT] = position_by_node[splits.right_children]
    return nodes


def _sets(fields: Fields, splits: _Splits, unseen_masks: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """(splits of categories, WORDS): the categories that go left. `unseen_masks` is (columns, WORDS)."""
    sets = np.zeros((int(fields["num_cat"]), WORDS), np.uint32)
    if not len(sets):
        return sets
    # The sets are stored end to end, each without its trailing empty words.
    words = _integers(fields["cat_threshold"])
    boundaries = _integers(fields["cat_boundaries"]).tolist()
    for number, split in enumerate(np.flatnonzero(splits.is_set)):
        stored = words[boundaries[number] : boundaries[number + 1]]
        sets[number, : len(stored)] = stored
        if splits.left_heavier[split]:
            sets[number] |= unseen_masks[splits.columns[split]]
    return sets
