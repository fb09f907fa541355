"""Finding the partners whose columns tell nothing. Trees would still split on them, and score the worse for it.

A partner is kept if any of its columns goes with the label by itself, which is quick to see. Only if none does is it
tried in a model, since a column may matter only together with another. A holdout plays no part, but folds
are measured with the choice that was made on all rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.stats import chi2

from hedgerow_active.learners.dealing import deal
from hedgerow_active.models import evaluation, profile
from hedgerow_active.models.evaluation import Outcomes, Values
from hedgerow_active.training.growing import Grower, Recipe
from hedgerow_active.training.row_choice import ENOUGH_TO_TELL
from hedgerow_active.training.sample import Rows
from hedgerow_active.values.description import ModelColumn
from hedgerow_active.values.layout import tree_columns

_MOST_ROWS = 200_000
_TESTED_ONE_IN = 4


def screened(grower: Grower) -> Recipe:
    """The recipe of the job's own model."""
    layout = grower.table.layout
    everything = Recipe.of_all(layout)
    if grower.rows.settings.matched_only:
        return everything
    rows = _one_row_each(grower)
    outcomes = grower.sample.outcomes(rows)
    buckets = grower.buckets(rows)
    columns = tree_columns(grower.description)

    kept = everything.columns
    trial = _InnerTrial(grower, rows)
    for holding, theirs in zip(grower.table.holdings, layout.partners, strict=True):
        is_held = holding.place_of_row[rows] >= 0
        if outcomes[is_held].telling_rows < ENOUGH_TO_TELL:
            continue
        if _any_goes_with(outcomes[is_held], buckets, is_held, theirs.granted, columns):
            continue
        idle = theirs.all
        if theirs.held is not None and _any_goes_with(outcomes, buckets, slice(None), [theirs.held], columns):
            idle = frozenset(theirs.granted)
        if kept - idle and not trial.is_better(everything, replace(everything, columns=everything.columns - idle)):
            kept -= idle
    return replace(everything, columns=kept)


def _one_row_each(grower: Grower) -> Rows:
    """Of training customers. They are in the order of their digests, so the first are a fair sample."""
    rows = grower.rows.where(~grower.rows.is_held_out & grower.sample.counts)
    _, first_rows = np.unique(grower.sample.customers.of_row[rows], return_index=True)
    return rows[np.sort(first_rows[:_MOST_ROWS])]


def _any_goes_with(
    outcomes: Outcomes,
    buckets: NDArray[np.uint8],
    rows: slice | NDArray[np.bool_],
    numbers: Sequence[int],
    columns: Sequence[ModelColumn],
) -> bool:
    """Whether one of these columns does, beyond what so many tests would find by chance."""
    levels = outcomes.actual.astype(np.intp)
    if not outcomes.classes:
        levels = np.searchsorted(np.quantile(outcomes.actual, [0.25, 0.5, 0.75]), outcomes.actual)
    least_chance = _benefit_of_doubt(outcomes.telling_rows) / (2 * len(numbers))
    for number in numbers:
        counts = np.bincount(256 * levels + buckets[number, rows], minlength=256 * (levels.max() + 1)).reshape(-1, 256)
        if _chance_of_groups(counts, columns[number].ordered) < least_chance:
            return True
        if columns[number].ordered and _chance_of_trend(counts[:, 1:]) < least_chance:
            return True
    return False


def _benefit_of_doubt(telling_rows: int) -> float:
    """How often noise may be kept. On few rows a useful column is hard to see, and losing it costs more than noise."""
    return float(np.clip((ENOUGH_TO_TELL / max(telling_rows, 1)) ** 2, 0.01, 1))


def _chance_of_groups(counts: NDArray[np.int64], ordered: bool) -> float:
    """Pearson's test. `counts` is (the label's levels, buckets)."""
    group = profile.groups(counts.sum(axis=0), ordered)
    found = np.array([np.bincount(group, of_level) for of_level in counts if of_level.any()])
    found = found[:, found.any(axis=0)]
    if min(found.shape) < 2:
        return 1
    expected = np.outer(found.sum(axis=1), found.sum(axis=0)) / found.sum()
    return float(chi2.sf(((found - expected) ** 2 / expected).sum(), (found.shape[0] - 1) * (found.shape[1] - 1)))


def _chance_of_trend(counts: NDArray[np.int64]) -> float:
    """The test of the correlation between level and bucket, which needs fewer rows to see a steady rise."""
    level, bucket = counts.nonzero()
    if len(set(level)) < 2 or len(set(bucket)) < 2:
        return 1
    covariance = np.cov(level, bucket, fweights=counts[level, bucket])
    return float(chi2.sf(counts.sum() * covariance[0, 1] ** 2 / covariance.diagonal().prod(), 1))


class _InnerTrial:
    """Trains on some of the rows, and tests on the rest."""

    def __init__(self, grower: Grower, rows: Rows) -> None:
        self._grower = grower
        self._rows = rows
        self._scores: dict[Recipe, Values] = {}

    def is_better(self, recipe: Recipe, other: Recipe) -> bool:
        sample = self._grower.sample
        outcomes = sample.outcomes(self._rows)
        is_tested = deal(outcomes.customer, outcomes.actual, _TESTED_ONE_IN, np.random.default_rng(0)) == 0
        tested = self._rows[is_tested]
        is_training = np.zeros(sample.rows, np.bool_)
        is_training[self._rows[~is_tested]] = True
        if not outcomes[is_tested].can_be_judged:
            return True  # for all that can be told
        for untried in {recipe, other} - self._scores.keys():
            grown = self._grower.grow(untried, is_training, lambda done: None)
            self._scores[untried] = self._grower.scores(untried, grown, tested)
        return evaluation.gain(outcomes[is_tested], self._scores[recipe], self._scores[other]).low > 0
