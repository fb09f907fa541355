"""Read the trees of a LightGBM model from its text form, all at once: tree by tree is slow beside a small fit."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.ensemble import COLUMN, MASK, RIGHT, Tree
from hedgerow_active.learners.trees.masks import BUCKETS, FIRST_SET, WORDS, ordered_mask, pack

_CATEGORICAL, _MISSING_LEFT = 1, 2  # bits of a split's `decision_type`

Field = Callable[[str], NDArray[Any]]


def convert_trees(booster: Any, unseen: NDArray[np.bool_]) -> Iterator[Tree]:
    """`unseen` (columns, BUCKETS) marks buckets absent from training. They go to the child with more rows."""
    model = booster.model_to_string()

    def numbers(name: str, dtype: type[np.generic] = np.float64) -> NDArray[Any]:
        """A field of every tree, end to end."""
        return np.fromstring(" ".join(re.findall(f"\n{name}=(.+)", model)), dtype, sep=" ")

    def whole(name: str) -> NDArray[np.int64]:
        return numbers(name, np.int64)

    # Each tree numbers its splits from 0 and its leaves from -1 down. Here all splits come first, then all leaves.
    splits = whole("num_leaves") - 1
    trees, total = np.arange(len(splits)), splits.sum()
    first_split = splits.cumsum() - splits
    first_leaf, tree_of = total + first_split + trees, trees.repeat(splits)
    children = np.array([whole("left_child"), whole("right_child")])
    children = np.where(children >= 0, first_split[tree_of] + children, first_leaf[tree_of] + ~children)

    rows = np.concatenate([whole("internal_count"), whole("leaf_count")])
    values = np.concatenate([numbers("internal_value"), numbers("leaf_value")]).astype(np.float32)
    columns, gains = whole("split_feature"), numbers("split_gain")
    left_heavier = rows[children[0]] >= rows[children[1]]
    masks, sets, is_set = _masks(whole, numbers("threshold"), columns, left_heavier, unseen)

    levels = [np.where(splits > 0, first_split, first_leaf)]
    while len(levels[-1]):
        levels.append(children[:, levels[-1][levels[-1] < total]].T.ravel())
    order = np.concatenate(levels)
    owner = np.concatenate([tree_of, trees.repeat(splits + 1)])
    order = order[np.argsort(owner[order], kind="stable")]
    starts = 2 * first_split + trees
    nodes = np.zeros((len(order), 3), np.uint32)
    nodes[order, RIGHT] = np.arange(len(order)) - starts[owner[order]]  # its own number, which a leaf keeps
    nodes[:total, COLUMN], nodes[:total, MASK], nodes[:total, RIGHT] = columns, masks, nodes[children[1], RIGHT]

    sets_before = np.concatenate([[0], is_set.cumsum()])
    for start, first, count in zip(starts.tolist(), first_split.tolist(), splits.tolist(), strict=True):
        own, last = order[start : start + 2 * count + 1], first + count
        by_column = np.bincount(columns[first:last], gains[first:last], len(unseen)).astype(np.float64)
        yield Tree(nodes[own], values[own, None], sets[sets_before[first] : sets_before[last]], by_column)


def _masks(
    whole: Field,
    thresholds: NDArray[np.float64],
    columns: NDArray[np.int64],
    left_heavier: NDArray[np.bool_],
    unseen: NDArray[np.bool_],
) -> tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.bool_]]:
    """Each split's mask number within its tree, the masks of the splits of categories, and which splits those are."""
    decisions = whole("decision_type")
    is_set = decisions & _CATEGORICAL > 0
    missing_left = np.where(unseen[columns, 0], left_heavier, decisions & _MISSING_LEFT > 0)
    ordered = ordered_mask(thresholds.clip(0, BUCKETS - 1).astype(np.int64), missing_left)

    # A split of categories has its set's number for a threshold. Sets are stored without their trailing empty words.
    lengths = np.diff(whole("cat_boundaries"))
    stored = np.arange(WORDS) < lengths[lengths > 0, None]
    sets = np.zeros(stored.shape, np.uint32)
    sets[stored] = whole("cat_threshold")
    sets |= pack(unseen)[columns[is_set]] * left_heavier[is_set, None]
    return np.where(is_set, FIRST_SET + thresholds, ordered).astype(np.int64), sets, is_set
