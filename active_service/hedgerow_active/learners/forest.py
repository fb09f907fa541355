"""A random forest. Its two ways of growing share their kernels, and give the same trees from the same seed."""

from collections.abc import Callable, Mapping
from typing import Any

from hedgerow_active.learners.learner import Learner, Problem
from hedgerow_active.learners.trees.by_level import grow_forest_by_level
from hedgerow_active.learners.trees.depth_first import grow_forest
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.inputs import ForestSettings
from hedgerow_active.values.sources import AllBuckets
from hedgerow_common.runtime.runner import Runner


class Forest(Learner):
    settings_type = ForestSettings
    needs_buckets = False
    takes_monotone = False

    def fit(
        self, problem: Problem, options: Mapping[str, Any], run: Runner, progress: Callable[[float], None]
    ) -> Ensemble:
        settings = ForestSettings(**options)
        source = problem.source
        if isinstance(source, AllBuckets):
            return grow_forest(source.buckets, problem.columns, problem.target, settings, run=run, progress=progress)
        return grow_forest_by_level(
            source.rows, problem.columns, problem.target, settings, ask=source.split_sets, progress=progress
        )
