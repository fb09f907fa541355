"""How a new model does on the holdout, and which columns it relies on."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.walk import predict
from hedgerow_active.models import evaluation, profile
from hedgerow_active.models.profile import Profile
from hedgerow_active.values.description import Description
from hedgerow_common.runtime.runner import Runner

_SCORES_FOR_PROFILE = 50_000


class LabelledRows(NamedTuple):
    buckets: NDArray[np.uint8]  # (all columns, rows)
    actual: NDArray[np.float64]
    customer: NDArray[np.int32]


def assess(
    description: Description,
    trees: Ensemble,
    baseline: Ensemble | None,
    training: LabelledRows,
    holdout: LabelledRows,
    run: Runner,
) -> tuple[Description, Profile]:
    """The description with its figures filled in, and the profile that drift is later measured against."""
    if evaluation.can_judge(holdout.actual):
        predicted = predict(trees, holdout.buckets, run=run)
        description = _with_metrics(description, holdout, predicted)
        if baseline:
            alone = predict(baseline, holdout.buckets[: len(description.own_columns)], run=run)
            description = _with_baseline(description, holdout, predicted, alone)
    else:
        predicted = predict(trees, np.ascontiguousarray(training.buckets[:, :_SCORES_FOR_PROFILE]), run=run)
        if description.settings.holdout or description.settings.holdout_after:
            warning = f"No metrics: the holdout's {len(holdout.actual):,} matched rows lack two different labels."
            description = replace(description, warnings=(*description.warnings, warning))

    counts = profile.bucket_counts(training.buckets)
    description = _with_importance(description, trees)
    if len(description.classes) == 2:
        description = _with_information_values(description, training, counts)
    return description, Profile.of(counts, predicted.max(axis=1))


def _with_metrics(description: Description, holdout: LabelledRows, predicted: evaluation.Values) -> Description:
    classes = len(description.classes)
    return replace(
        description,
        metrics=evaluation.metrics(holdout.actual, predicted, classes),
        curves=evaluation.curves(holdout.actual, predicted, classes),
    )


def _with_baseline(
    description: Description, holdout: LabelledRows, predicted: evaluation.Values, alone: evaluation.Values
) -> Description:
    classes = len(description.classes)
    return replace(
        description,
        baseline_metrics=evaluation.metrics(holdout.actual, alone, classes),
        baseline_curves=evaluation.curves(holdout.actual, alone, classes),
        gain=evaluation.gain(holdout.actual, predicted, alone, classes, holdout.customer),
    )


def _with_importance(description: Description, trees: Ensemble) -> Description:
    shares = trees.importance(len(description.columns)).tolist()
    columns = []
    of_party: dict[str, float] = defaultdict(float)
    for column, share in zip(description.columns, shares, strict=True):
        columns.append(replace(column, importance=share))
        of_party[column.party] += share
    return replace(description, columns=tuple(columns), importance=dict(of_party))


def _with_information_values(
    description: Description, training: LabelledRows, counts: NDArray[np.int64]
) -> Description:
    positive_counts = profile.bucket_counts(np.take(training.buckets, np.flatnonzero(training.actual), axis=1))
    columns = []
    for column, of_all, of_positives in zip(description.columns, counts, positive_counts, strict=True):
        value = profile.divergence(of_positives, of_all - of_positives, profile.groups(of_all, column.ordered))
        columns.append(replace(column, information_value=value))
    return replace(description, columns=tuple(columns))
