"""Gradient boosting: LightGBM grows the trees on the buckets, and they are converted to an ensemble."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.dealing import deal
from hedgerow_active.learners.learner import Learner, Problem
from hedgerow_active.learners.lightgbm_trees import convert_trees
from hedgerow_active.learners.trees.draws import ROWS, tree_key
from hedgerow_active.learners.trees.ensemble import Ensemble, Link, join
from hedgerow_active.learners.trees.inputs import Columns, Target, TreeSettings
from hedgerow_active.learners.trees.masks import BUCKETS
from hedgerow_active.learners.trees.scaling import scale
from hedgerow_active.values.sources import AllBuckets
from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import Runner, thread_count

_WATCHED_ONE_IN = 10  # customers, set aside to decide when to stop
_MAX_LEAVES = 1_024
_LEAST_SAMPLE = 50  # rows: a round on fewer takes them all, as LightGBM fails on an empty sample
_OBJECTIVES = {Link.IDENTITY: "regression", Link.LOGISTIC: "binary", Link.SOFTMAX: "multiclass"}


@dataclass(frozen=True)
class BoostingSettings(TreeSettings):
    """`trees` is the most rounds. Fitting ends after `early_stopping` rounds without progress; 0 runs them all."""

    trees: int = 500
    max_depth: int = 6
    min_leaf: int = 20
    row_fraction: float = 0.8
    tree_columns: float = 0.8
    learning_rate: float = 0.05
    early_stopping: int = 30


class Boosting(Learner):
    settings_type = BoostingSettings
    needs_buckets = True
    takes_monotone = True

    def fit(
        self, problem: Problem, options: Mapping[str, Any], run: Runner, progress: Callable[[float], None]
    ) -> Ensemble:
        if not isinstance(problem.source, AllBuckets):
            raise TypeError("boosting needs all the buckets")
        customers = problem.customer_of_row.astype(np.int64)
        groups = np.where(customers < 0, -1 - np.arange(len(customers)), customers)  # each blank id is someone else
        return fit_boosting(
            problem.source.buckets,
            problem.columns,
            problem.target,
            BoostingSettings(**options),
            monotone=problem.monotone,
            groups=groups,
            progress=progress,
        )


def fit_boosting(
    buckets: NDArray[np.uint8],
    columns: Columns,
    target: Target,
    settings: BoostingSettings,
    *,
    monotone: NDArray[np.int8],
    groups: NDArray[np.int64],
    progress: Callable[[float], None],
) -> Ensemble:
    """`monotone` is 1, -1 or 0 for each column, and `groups` each row's customer. `progress` may raise to cancel."""
    try:
        import lightgbm
    except ImportError as error:
        raise InputError("Boosting needs LightGBM: run `pip install '.[boosting]'` in the checkout.") from error
    if monotone.any() and target.classes > 2:
        raise InputError("`monotone` needs a binary or regression label, since classes have no order. Leave it out.")
    if monotone[~columns.ordered].any():
        raise InputError("`monotone` names a text column, whose categories have no order. Name numbers or dates only.")

    scaled = scale(target)
    # LightGBM holds targets as float32 and compares gains with fixed tolerances, so amounts get unit variance.
    deviation = 1.0
    if target.classes == 0 and scaled.impurity:
        deviation = math.sqrt(scaled.impurity)
    link = {0: Link.IDENTITY, 2: Link.LOGISTIC}.get(target.classes, Link.SOFTMAX)
    watched = np.zeros(len(scaled.rows), np.bool_)
    if settings.early_stopping:
        watched = watched_rows(groups[scaled.rows], scaled.values, settings.seed)
    parameters: dict[str, Any] = _parameters(settings, np.count_nonzero(~watched)) | {
        "objective": _OBJECTIVES[link],
        "num_class": target.outputs,
    }
    if monotone.any():
        parameters["monotone_constraints"] = monotone.tolist()

    def data_set(chosen: NDArray[np.bool_], reference: Any) -> Any:
        return lightgbm.Dataset(
            features(buckets, columns, scaled.rows[chosen]),
            scaled.values[chosen] / deviation,
            reference=reference,
            weight=None if target.weights is None else scaled.weights[chosen],
            categorical_feature=np.flatnonzero(~columns.ordered).tolist(),
            params=parameters,
        )

    training = data_set(~watched, None)
    callbacks: list[Callable[..., Any]] = [lambda state: progress((state.iteration + 1) / settings.trees)]
    validation = []
    if watched.any():
        validation.append(data_set(watched, training))
        callbacks.append(lightgbm.early_stopping(settings.early_stopping, verbose=False))
    booster = lightgbm.train(
        parameters,
        training,
        settings.trees,
        valid_sets=validation,
        callbacks=callbacks,
        keep_training_booster=True,  # or it would be written as text and read back
    )
    trees = convert_trees(booster, _unseen(buckets, columns, scaled.rows[~watched]))
    ensemble = join(trees, np.full(target.outputs, scaled.offset), 1 / (scaled.unit * deviation), link)
    progress(1.0)
    return ensemble


def features(buckets: NDArray[np.uint8], columns: Columns, rows: NDArray[np.int32]) -> NDArray[np.float32]:
    """The table as LightGBM takes it, (rows, columns). Missing is NaN, or among categories one more category."""
    table = np.empty((len(buckets), len(rows)), np.float32)
    for column, ordered in enumerate(columns.ordered):
        taken = buckets[column].take(rows)
        table[column] = taken
        if ordered:
            table[column, taken == 0] = np.nan
    return table.T


def watched_rows(groups: NDArray[np.int64], values: NDArray[np.float64], seed: int) -> NDArray[np.bool_]:
    """Whole customers, taken at even steps in the order of their targets, so that a rare class is shared fairly."""
    hand_of_row = deal(groups, values, _WATCHED_ONE_IN, np.random.default_rng(seed))
    return np.asarray(hand_of_row == _WATCHED_ONE_IN // 2)


def _unseen(buckets: NDArray[np.uint8], columns: Columns, rows: NDArray[np.int32]) -> NDArray[np.bool_]:
    """(columns, BUCKETS): the categories, and the missing values, that none of the rows has."""
    unseen = np.zeros((len(buckets), BUCKETS), np.bool_)
    for column, size in enumerate(columns.sizes):
        if columns.ordered[column]:
            unseen[column, 0] = buckets[column].all() or buckets[column].take(rows).all()
        else:
            unseen[column, :size] = np.bincount(buckets[column].take(rows), minlength=size) == 0
    return unseen


def _parameters(settings: BoostingSettings, rows: int | np.integer) -> dict[str, Any]:
    return {
        "learning_rate": settings.learning_rate,
        "max_depth": settings.max_depth,
        "num_leaves": min(1 << int(settings.max_depth), _MAX_LEAVES),
        "min_data_in_leaf": settings.min_leaf,
        "min_gain_to_split": settings.min_gain * rows,  # the first round's loss is about 1 a row
        "bagging_fraction": min(1.0, max(settings.row_fraction, _LEAST_SAMPLE / rows)),
        "bagging_freq": 1,
        "feature_fraction": settings.tree_columns,
        "feature_fraction_bynode": settings.node_columns or 1.0,
        "lambda_l2": 1.0,  # without it, a leaf of a rare class can take a huge step
        # LightGBM wants 100 rows in each group of categories, and 10 in a category. A small table has neither.
        "min_data_per_group": int(np.clip(rows // 50, 1, 100)),
        "cat_smooth": float(np.clip(rows / 50, 3, 10)),
        "seed": tree_key(settings.seed, 0, ROWS) & 0x7FFFFFFF,
        "max_bin": BUCKETS,
        "min_data_in_bin": 1,
        "histogram_pool_size": 1_024,  # MB
        # Together these make sums independent of the number of threads.
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": thread_count(),
        "verbosity": -1,
    }
