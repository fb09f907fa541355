"""Scoring rows with models that were not trained on them: by a holdout, or by repeated folds."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.dealing import deal
from hedgerow_active.models import evaluation
from hedgerow_active.models.evaluation import Outcomes, Values
from hedgerow_active.models.model import Variant
from hedgerow_active.training.growing import Grower, OnDone, Recipe, of_step
from hedgerow_active.training.row_choice import ENOUGH_TO_TELL
from hedgerow_active.training.sample import Rows
from hedgerow_active.values.description import Gain
from hedgerow_active.values.settings import USUAL_HOLDOUT

_ROUNDS = 3  # of folds, on a table that is too small for a holdout
# In folds each row both trains and tests, so a chance likeness of two rows counts twice. That doubles the variance of
# a gain that is really nothing.
_FOLDS_WIDENING = math.sqrt(2)


@dataclass(frozen=True)
class Trial:
    is_training: NDArray[np.bool_]  # for each row of the file
    tested: Rows
    round: int = 0


@dataclass(frozen=True)
class Results:
    """Of all trials, one after another."""

    rows: Rows
    outcomes: Outcomes
    scores: Mapping[Recipe, Values]
    first_round: slice  # which has no row twice
    widening: float = 1

    def gain(self, recipe: Recipe, over: Recipe) -> Gain:
        return evaluation.gain(self.outcomes, self.scores[recipe], self.scores[over], self.widening)


def plan_trials(grower: Grower) -> list[Trial]:
    """As the settings ask. There are none if the rows to test on lack two different labels."""
    rows = grower.rows
    sample = grower.sample
    if rows.settings.folds:
        trials = list(_folds(grower, rows.settings.folds))
    else:
        trials = [Trial(~rows.is_held_out, rows.where(rows.is_held_out & sample.counts))]
    if not trials or not sample.outcomes(np.concatenate([one.tested for one in trials if not one.round])).can_be_judged:
        return []
    return trials


def run_trials(
    grower: Grower, trials: list[Trial], recipes: Iterable[Recipe], grown: Mapping[Recipe, Variant], on_done: OnDone
) -> Results:
    """`grown` are models that need not be grown again for a holdout, being trained on all that is outside it."""
    settings = grower.rows.settings
    if settings.folds:
        grown = {}
    scores: dict[Recipe, list[Values]] = {recipe: [] for recipe in recipes}
    steps = [(recipe, trial) for recipe in scores for trial in trials]
    for step, (recipe, trial) in enumerate(steps):
        on_step_done = of_step(on_done, step, len(steps))
        scores[recipe].append(_scores(grower, recipe, trial, grown.get(recipe), on_step_done))

    rows = np.concatenate([trial.tested for trial in trials])
    first_round = slice(sum(len(trial.tested) for trial in trials if not trial.round))
    joined = {recipe: np.concatenate(parts) for recipe, parts in scores.items()}
    results = Results(rows, grower.sample.outcomes(rows), joined, first_round)
    if settings.folds:
        return replace(results, widening=_FOLDS_WIDENING)
    return results


def _folds(grower: Grower, folds: int) -> Iterator[Trial]:
    sample = grower.sample
    rows = grower.rows.where(sample.counts)
    outcomes = sample.outcomes(rows)
    rounds = 1
    if USUAL_HOLDOUT * outcomes.telling_rows < 2 * ENOUGH_TO_TELL:
        rounds = _ROUNDS
    for number in range(rounds):
        fold_of_row = deal(outcomes.customer, outcomes.actual, folds, _random(grower, number))
        for fold in np.unique(fold_of_row):
            tested = rows[fold_of_row == fold]
            if outcomes[fold_of_row != fold].can_be_judged:
                yield Trial(~np.isin(sample.customers.of_row, sample.customers.of_row[tested]), tested, number)


def _scores(grower: Grower, recipe: Recipe, trial: Trial, grown: Variant | None, on_done: OnDone) -> Values:
    if not recipe.columns:
        return _guesses(grower, len(trial.tested))
    if recipe.shuffled is not None:
        random = _random(grower, trial.round, recipe.shuffled + 1)
        grower = replace(grower, table=grower.table.with_shuffled(recipe.shuffled, random))
    grown = grown or grower.grow(recipe, trial.is_training, on_done)
    return grower.scores(recipe, grown, trial.tested)


def _guesses(grower: Grower, count: int) -> Values:
    """With no column at all, every row gets the mean outcome."""
    mean = grower.sample.outcomes(grower.rows.where(~grower.rows.is_held_out & grower.sample.counts)).mean()
    if len(mean) == 2:
        mean = mean[1:]
    return np.tile(mean, (count, 1))


def _random(grower: Grower, *purpose: int) -> np.random.Generator:
    return np.random.default_rng([int(grower.rows.settings.trees["seed"]), *purpose])
