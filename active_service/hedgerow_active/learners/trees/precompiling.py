"""Compile every kernel, or load it from the cache, before a user is waiting for it."""

import numpy as np

from hedgerow_active.learners.trees.by_level import grow_forest_by_level
from hedgerow_active.learners.trees.contributions import top_reasons
from hedgerow_active.learners.trees.depth_first import grow_forest
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.inputs import Columns, ForestSettings, Target
from hedgerow_active.learners.trees.walk import predict, predict_by_level
from hedgerow_common.runtime.runner import threads


def compile_kernels() -> None:
    """Every task and kind of column shares one compilation, so one tiny table reaches them all."""
    buckets = np.array([[1, 2] * 16], np.uint8)
    rows = buckets.shape[1]
    columns = Columns(np.array([3], np.int32), np.array([True]))
    target = Target(buckets[0] - 1.0, 2)
    settings = ForestSettings(trees=1, min_leaf=1)
    grow_forest_by_level(
        rows, columns, target, settings, ask=lambda info: buckets[0, info.rows], progress=lambda _: None
    )
    grown = grow_forest(buckets, columns, target, settings, run=threads(1), progress=lambda _: None)
    ensemble = Ensemble.from_arrays(grown.arrays(), columns)
    predict(ensemble, buckets)
    predict_by_level(ensemble, rows, lambda branches: buckets[0, branches.rows] == 1)
    top_reasons(ensemble, buckets, 1)
