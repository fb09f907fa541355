"""How a model did on some rows, reduced to what the report draws."""

from dataclasses import replace

import numpy as np

from hedgerow_active.models.evaluation import Outcomes, Values
from hedgerow_active.values.description import Band, Curves, CutOff

_CUT_OFFS = 200
_BANDS = 10


def curves(outcomes: Outcomes, predicted: Values) -> Curves:
    highest_first = np.argsort(-predicted.max(axis=1), kind="stable")
    outcomes = outcomes[highest_first]
    predicted = predicted[highest_first]
    score = predicted.max(axis=1)
    if outcomes.classes == 2:
        return Curves(len(outcomes), _bands(outcomes, score, outcomes.actual), cut_offs=_cut_offs(outcomes, score))
    if outcomes.classes == 0:
        errors = outcomes.actual - score
        residuals = np.percentile(errors, np.arange(1, 100), weights=outcomes.shares, method="inverted_cdf")
        return Curves(len(outcomes), _bands(outcomes, score, outcomes.actual), residuals=tuple(residuals.tolist()))

    chosen = predicted.argmax(axis=1)
    bands = _bands(outcomes, score, (chosen == outcomes.actual).astype(np.float64))
    cell = outcomes.actual.astype(int) * outcomes.classes + chosen
    cells = outcomes.classes**2
    found = Curves(len(outcomes), bands, confusion=tuple(np.bincount(cell, minlength=cells).tolist()))
    if outcomes.weights is None:
        return found
    return replace(found, weighted_confusion=tuple(np.bincount(cell, outcomes.weights, cells).tolist()))


def _bands(outcomes: Outcomes, score: Values, outcome: Values) -> tuple[Band, ...]:
    """Of rows that are in order, highest score first."""
    shares = outcomes.shares
    band_of_row = np.minimum((shares.cumsum() - shares / 2) * _BANDS, _BANDS - 1).astype(int)
    bands = []
    for number in np.unique(band_of_row):
        rows = band_of_row == number
        means = np.average([score[rows], outcome[rows]], axis=1, weights=shares[rows])
        bands.append(Band(int(rows.sum()), *means.tolist()))
    return tuple(bands)


def _cut_offs(outcomes: Outcomes, score: Values) -> tuple[CutOff, ...]:
    """Of rows that are in order, highest score first."""
    evenly_spaced = score[np.linspace(0, len(score) - 1, _CUT_OFFS).astype(int)]
    last_rows = np.unique(np.searchsorted(-score, -evenly_spaced, side="right")) - 1  # equal scores stay together
    is_of_class = np.array([outcomes.actual == 1, outcomes.actual == 0])
    fields = [score[last_rows], *is_of_class.cumsum(axis=1)[:, last_rows]]
    if outcomes.weights is not None:
        fields += [*(is_of_class * outcomes.weights).cumsum(axis=1)[:, last_rows]]
    return tuple(map(CutOff, *(values.tolist() for values in fields)))
