"""Read the trees of a LightGBM model, from its text form."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.trees.ensemble import Tree
from hedgerow_active.trees.inputs import Columns
from hedgerow_active.trees.masks import BUCKETS, FIRST_SET, LEAF, WORDS, ordered_mask, pack

_CATEGORICAL, _MISSING_LEFT = 1, 2  # bits of a split's `decision_type`


def convert_trees(model: str, columns: Columns, unseen: NDArray[np.bool_]) -> Iterator[Tree]:
    """`unseen` (columns, BUCKETS) marks buckets absent from training. They go to the child with more rows."""
    unseen_masks = pack(unseen)
    for text in model[: model.index("end of trees")].split("\nTree=")[1:]:
        lines = (line.partition("=") for line in text.splitlines())
        yield _convert({name: values.split() for name, _, values in lines}, len(columns.sizes), unseen_masks)


def _convert(fields: dict[str, list[str]], column_count: int, unseen: NDArray[np.uint32]) -> Tree:
    # LightGBM numbers splits from 0 and leaves from -1 down, so a list of splits then reversed leaves takes both.
    children = list(zip(map(int, fields["left_child"]), map(int, fields["right_child"]), strict=True))
    values = [0.0] * len(children) + [float(value) for value in reversed(fields["leaf_value"])]
    rows = [0] * len(children) + [max(1, int(count)) for count in reversed(fields["leaf_count"])]
    for split, (left, right) in reversed(list(enumerate(children))):
        rows[split] = rows[left] + rows[right]
        values[split] = (rows[left] * values[left] + rows[right] * values[right]) / rows[split]

    queue = [0 if children else -1]
    nodes: list[int] = []
    sets: list[NDArray[np.uint32]] = []
    gains = np.zeros(column_count)
    for number, split in enumerate(queue):
        if split < 0:
            nodes += 0, LEAF, number
            continue
        left, right = children[split]
        column, decision = int(fields["split_feature"][split]), int(fields["decision_type"][split])
        threshold = int(min(max(float(fields["threshold"][split]), 0), BUCKETS - 1))
        if decision & _CATEGORICAL:
            # The threshold numbers the split's bit set, which is stored without its trailing empty words.
            first, last = map(int, fields["cat_boundaries"][int(fields["threshold"][split]) :][:2])
            words = np.array(fields["cat_threshold"][first:last] + ["0"] * (WORDS - last + first), np.uint32)
            mask = FIRST_SET + len(sets)
            sets.append(words | unseen[column] if rows[left] >= rows[right] else words)
        else:
            missing_left = rows[left] >= rows[right] if unseen[column, 0] else bool(decision & _MISSING_LEFT)
            mask = ordered_mask(threshold, missing_left)
        queue += left, right
        nodes += column, mask, len(queue) - 1
        gains[column] += float(fields["split_gain"][split])
    return Tree(
        np.array(nodes, np.uint32).reshape(-1, 3),
        np.array(values, np.float32)[queue, None],
        np.array(sets, np.uint32).reshape(-1, WORDS),
        gains,
    )
