"""How well predictions fit outcomes. `predicted` is (rows, outputs), and `classes` is 0 for regression."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm, rankdata
from sklearn import metrics as scikit

from hedgerow_active.values.description import Band, Curves, CutOff, Gain

Values = NDArray[np.float64]
_CUT_OFFS = 200
_BANDS = 10


def can_judge(actual: Values) -> bool:
    """Metrics need two different outcomes."""
    return len(actual) > 1 and actual.min() < actual.max()


def metrics(actual: Values, predicted: Values, classes: int) -> dict[str, float]:
    first = predicted[:, 0]
    if classes == 0:
        return {"rmse": scikit.root_mean_squared_error(actual, first), "r2": scikit.r2_score(actual, first)}
    shares = predicted
    if classes == 2:
        shares = np.column_stack([1 - first, first])
    of_actual = shares[np.arange(len(actual)), actual.astype(int)]
    found = {"accuracy": np.mean(shares.argmax(axis=1) == actual), "log_loss": -np.log(of_actual.clip(1e-15)).mean()}
    if classes == 2:
        false_rate, true_rate, _ = scikit.roc_curve(actual, first)
        found |= {"auc": scikit.auc(false_rate, true_rate), "ks": (true_rate - false_rate).max()}
    return {name: float(value) for name, value in found.items()}


def curves(actual: Values, predicted: Values, classes: int) -> Curves:
    score = predicted.max(axis=1)
    highest_first = np.argsort(-score, kind="stable")
    if classes == 2:
        bands = _bands(score[highest_first], actual[highest_first])
        return Curves(len(actual), bands, cut_offs=_cut_offs(score[highest_first], actual[highest_first]))
    if classes == 0:
        bands = _bands(score[highest_first], actual[highest_first])
        residuals = np.percentile(actual - score, np.arange(1, 100))
        return Curves(len(actual), bands, residuals=tuple(residuals.tolist()))
    chosen = predicted.argmax(axis=1)
    is_right = (chosen == actual).astype(np.float64)
    bands = _bands(score[highest_first], is_right[highest_first])
    confusion = np.bincount(actual.astype(int) * classes + chosen, minlength=classes**2)
    return Curves(len(actual), bands, confusion=tuple(confusion.tolist()))


def _bands(score: Values, outcome: Values) -> tuple[Band, ...]:
    """Of rows that are in order, highest score first."""
    bands = np.array_split(np.arange(len(score)), min(_BANDS, len(score)))
    return tuple(Band(len(rows), float(score[rows].mean()), float(outcome[rows].mean())) for rows in bands)


def _cut_offs(score: Values, outcome: Values) -> tuple[CutOff, ...]:
    """Of rows that are in order, highest score first."""
    positives_so_far = np.cumsum(outcome).astype(int)
    evenly_spaced = score[np.linspace(0, len(score) - 1, _CUT_OFFS).astype(int)]
    row_counts = np.unique(np.searchsorted(-score, -evenly_spaced, side="right"))  # equal scores stay together
    cut_offs = []
    for count in row_counts.tolist():
        positives = int(positives_so_far[count - 1])
        cut_offs.append(CutOff(float(score[count - 1]), positives, count - positives))
    return tuple(cut_offs)


def gain(actual: Values, predicted: Values, other: Values, classes: int, customer: NDArray[np.integer]) -> Gain:
    """The first model's AUC, accuracy or R² minus the other's.

    The interval comes from each row's influence on that difference (for AUC, DeLong's method), summed by customer
    because one person's loans are not independent.
    """
    if classes == 2:
        metric = "auc"
        value, influence = _auc_difference(actual, predicted[:, 0], other[:, 0])
    elif classes == 0:
        metric = "r2"
        error_saved = (actual - other[:, 0]) ** 2 - (actual - predicted[:, 0]) ** 2
        value, influence = _ratio_of_sums(error_saved, (actual - actual.mean()) ** 2)
    else:
        metric = "accuracy"
        more_often_right = (predicted.argmax(axis=1) == actual) * 1.0 - (other.argmax(axis=1) == actual)
        value, influence = _ratio_of_sums(more_often_right, np.ones(len(actual)))
    margin = float(norm.ppf(0.975) * np.linalg.norm(np.bincount(customer, influence)))
    return Gain(metric, value, low=value - margin, high=value + margin)


def _auc_difference(actual: Values, score: Values, other_score: Values) -> tuple[float, Values]:
    """With each row's influence on it."""
    difference = _placements(actual, score) - _placements(actual, other_score)
    value = float(difference[actual == 1].mean())
    influence = np.empty(len(actual))
    for rows in (actual == 0, actual == 1):
        influence[rows] = (difference[rows] - value) / rows.sum()
    return value, influence


def _ratio_of_sums(above: Values, below: Values) -> tuple[float, Values]:
    """With each row's influence on it."""
    value = float(above.sum() / below.sum())
    return value, (above - value * below) / below.sum()


def _placements(actual: Values, score: Values) -> Values:
    """For each row, the share of the other class that it is ranked correctly against."""
    ranks = rankdata(score)
    placements = np.empty(len(score))
    for rows in (actual == 0, actual == 1):
        placements[rows] = (ranks[rows] - rankdata(score[rows])) / (~rows).sum()
    return np.where(actual == 1, placements, 1 - placements)


def mean_outcome(actual: Values, classes: int) -> tuple[float, ...]:
    """Each class's share, or for regression one mean."""
    if not len(actual):
        return ()
    if classes == 0:
        return (float(np.sort(actual).mean()),)  # sorted, so that the rows' order cannot change its last digit
    shares = np.bincount(actual.astype(int), minlength=classes) / len(actual)
    return tuple(shares.tolist())
