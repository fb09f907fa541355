"""The book by pattern of coverage: the rows that some partners hold and the others do not."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.holding import State
from hedgerow_active.models import evaluation
from hedgerow_active.training.growing import Grower, Recipe
from hedgerow_active.training.trials import Results
from hedgerow_active.values.description import Pattern

_MOST_LISTED = 32
_UNKNOWN = -1


def patterns_of(grower: Grower, model: Recipe, results: Results | None) -> tuple[Pattern, ...]:
    """Commonest first."""
    names = [partner.name for partner in grower.description.partners]
    pattern_of_row = grower.table.patterns(np.arange(grower.sample.rows))
    pattern_of_row[(grower.table.states() < State.NOT_HELD).any(axis=0)] = _UNKNOWN
    counts = np.bincount(pattern_of_row[pattern_of_row != _UNKNOWN], minlength=1)
    counted = grower.rows.where(grower.sample.counts, partners=())

    patterns = []
    for code in np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_LISTED)].tolist():
        holders = tuple(name for number, name in enumerate(names) if code >> number & 1)
        outcome = grower.sample.outcomes(counted[pattern_of_row[counted] == code]).mean()
        pattern = Pattern(holders, int(counts[code]), outcome)
        if results:
            baseline = Recipe.of_own(grower.table.layout)
            pattern = _with_results(pattern, results, pattern_of_row[results.rows] == code, model, baseline)
        patterns.append(pattern)
    return tuple(patterns)


def _with_results(
    pattern: Pattern, results: Results, rows: NDArray[np.bool_], model: Recipe, baseline: Recipe
) -> Pattern:
    outcomes = results.outcomes[rows]
    if not len(outcomes):
        return pattern
    predicted = results.scores[model][rows]
    pattern = replace(pattern, tested=int(rows[results.first_round].sum()))
    if outcomes.classes <= 2:
        mean_predicted = float(outcomes.shares @ predicted[:, 0])
        pattern = replace(pattern, mean_predicted=mean_predicted, mean_actual=outcomes.mean()[-1])
    if outcomes.can_be_judged:
        pattern = replace(pattern, metrics=evaluation.metrics(outcomes, predicted))
        if baseline.columns and baseline in results.scores:
            pattern = replace(pattern, baseline_metrics=evaluation.metrics(outcomes, results.scores[baseline][rows]))
    return pattern
