"""Fills in what a new model says about itself."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.people import People
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.walk import predict
from hedgerow_active.models import evaluation, profile
from hedgerow_active.models.profile import Profile
from hedgerow_active.training.sample import Sample
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.v1 import model_service_pb2 as pb

_SCORES_FOR_PROFILE = 50_000


class Part(NamedTuple):
    """The training rows, or the holdout."""

    buckets: NDArray[np.uint8]
    actual: NDArray[np.float64]
    customer: NDArray[np.int32]


def count_rows(description: pb.Model, sample: Sample, matched: NDArray[np.bool_], customers: People) -> None:
    actual, labelled = sample.labels.values, sample.labelled
    description.blank_ids, description.unlabelled = int((customers.of_row < 0).sum()), int((~labelled).sum())
    description.matched_outcome.extend(evaluation.mean_outcome(actual[labelled & matched], sample.classes))
    description.unmatched_outcome.extend(evaluation.mean_outcome(actual[labelled & ~matched], sample.classes))


def assess(
    description: pb.Model,
    trees: Ensemble,
    baseline: Ensemble | None,
    training: Part,
    holdout: Part,
    own_columns: int,
    run: Runner,
) -> Profile:
    classes, actual = len(description.classes), holdout.actual
    if evaluation.can_judge(actual):
        predicted = predict(trees, holdout.buckets, run=run)
        description.metrics.update(evaluation.metrics(actual, predicted, classes))
        description.curves.CopyFrom(evaluation.curves(actual, predicted, classes))
        if baseline:
            alone = predict(baseline, holdout.buckets[:own_columns], run=run)
            description.baseline_metrics.update(evaluation.metrics(actual, alone, classes))
            description.baseline_curves.CopyFrom(evaluation.curves(actual, alone, classes))
            description.gain.CopyFrom(evaluation.gain(actual, predicted, alone, classes, holdout.customer))
    else:
        predicted = predict(trees, np.ascontiguousarray(training.buckets[:, :_SCORES_FOR_PROFILE]), run=run)
        if description.settings.holdout or description.settings.holdout_after:
            description.warnings.append(
                f"No metrics: the holdout's {len(actual):,} matched rows lack two different labels."
            )

    counts = profile.bucket_counts(training.buckets)
    for column, share in zip(description.columns, trees.importance(len(counts)), strict=True):
        column.importance = share
        description.importance[column.party] += share
    if classes == 2:
        positives = profile.bucket_counts(np.take(training.buckets, np.flatnonzero(training.actual), axis=1))
        for column, every, positive in zip(description.columns, counts, positives, strict=True):
            column.information_value = profile.divergence(
                positive, every - positive, profile.groups(every, column.ordered)
            )
    return Profile.of(counts, predicted.max(axis=1))
