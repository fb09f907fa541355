"""Generated tables, and short ways to fit them."""

from typing import NamedTuple

import numpy as np

from hedgerow_active.learners.trees.contributions import path_contributions
from hedgerow_active.learners.trees.depth_first import grow_forest
from hedgerow_active.learners.trees.inputs import Columns, ForestSettings, Target
from hedgerow_common.runtime.runner import threads

TASKS = (0, 2, 5)
SHAPES = ((256, True), (33, True), (9, False), (70, False), (4, True), (2, True), (1, True), (256, False))


class Table(NamedTuple):
    buckets: np.ndarray
    columns: Columns
    target: Target


def columns_of(*shapes):
    sizes, ordered = zip(*shapes, strict=True)
    return Columns(np.array(sizes, np.int32), np.array(ordered))


def make_table(classes, rows=600, seed=0, shapes=SHAPES, weighted=False, missing=0.1):
    """The target depends on the first three columns, and on whether they are missing."""
    random = np.random.default_rng(seed)
    buckets = np.array([random.integers(min(1, size - 1), size, rows) for size, _ in shapes], np.uint8)
    buckets[random.random(buckets.shape) < missing] = 0
    values = random.normal(0, 0.3, rows)
    for column, (size, ordered) in zip(buckets[:3], shapes, strict=False):
        effects = random.normal(size=size)
        if ordered:
            effects[1:].sort()
        values += effects[column]
    if classes:
        values = values.argsort().argsort() * classes // rows
    weights = random.lognormal(0, 1, rows) if weighted else None
    return Table(buckets, columns_of(*shapes), Target(values.astype(float), classes, weights))


def grow(table, run=None, progress=lambda _: None, **settings):
    return grow_forest(*table, ForestSettings(**{"trees": 5} | settings), run=run or threads(1), progress=progress)


def assert_same(first, second):
    for name, array in first.arrays().items():
        np.testing.assert_array_equal(array, second.arrays()[name], err_msg=name, strict=True)


def contributions(ensemble, buckets, outputs):
    """The base and every column's contribution to any output, from the kernel behind the reasons."""
    found = path_contributions(ensemble, buckets, outputs)
    return found.base, found.amounts
