"""How well predictions fit outcomes. `predicted` is always (rows, outputs)."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.stats import norm
from sklearn import metrics as scikit

from hedgerow_active.values.description import Gain
from hedgerow_common.errors import InputError

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Outcomes:
    """Of some rows. The same one may come several times, as in repeated folds."""

    actual: Values  # class numbers, or amounts
    classes: int  # 0 for regression
    customer: NDArray[np.integer]
    weights: Values | None = None  # all above 0

    def __len__(self) -> int:
        return len(self.actual)

    def __getitem__(self, rows: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Outcomes":
        weights = self.weights
        if weights is not None:
            weights = weights[rows]
        return Outcomes(self.actual[rows], self.classes, self.customer[rows], weights)

    @property
    def shares(self) -> Values:
        """Each row's share of all the weight."""
        if self.weights is None:
            return np.full(len(self), 1 / len(self))
        scaled = self.weights / self.weights.max()
        return np.asarray(scaled / scaled.sum())

    @property
    def can_be_judged(self) -> bool:
        """Metrics need two different outcomes."""
        return len(self) > 1 and self.actual.min() < self.actual.max()

    @property
    def telling_rows(self) -> int:
        """What a metric's precision rests on: the rows outside the commonest class, or for regression half of all."""
        if not self.classes or not len(self):
            return len(self) // 2
        return len(self) - int(np.bincount(self.actual.astype(int)).max())

    def mean(self) -> tuple[float, ...]:
        """Each class's share, or for regression one mean."""
        if not len(self):
            return ()
        if self.classes == 0:
            return (float(np.average(self.actual, weights=self.weights)),)
        totals = np.bincount(self.actual.astype(int), self.weights, self.classes)
        return tuple((totals / totals.sum()).tolist())


def checked_weights(column: pa.ChunkedArray, is_labelled: NDArray[np.bool_]) -> Values:
    weights = np.asarray(column, np.float64)
    is_usable = np.isfinite(weights) & (weights >= 0)
    wrong = np.count_nonzero(is_labelled & ~is_usable)
    if wrong:
        raise InputError(f"The `weight` of {wrong:,} labelled rows is missing, negative or infinite.")
    return weights


def metrics(outcomes: Outcomes, predicted: Values) -> dict[str, float]:
    actual = outcomes.actual
    weights = outcomes.shares
    first = predicted[:, 0]
    if outcomes.classes == 0:
        return {
            "rmse": scikit.root_mean_squared_error(actual, first, sample_weight=weights),
            "r2": scikit.r2_score(actual, first, sample_weight=weights),
        }
    chances = predicted
    if outcomes.classes == 2:
        chances = np.column_stack([1 - first, first])
    of_actual = chances[np.arange(len(actual)), actual.astype(int)]
    found = {
        "accuracy": np.average(chances.argmax(axis=1) == actual, weights=outcomes.weights),
        "log_loss": np.average(-np.log(of_actual.clip(1e-15)), weights=weights),
    }
    if outcomes.classes == 2:
        false_rate, true_rate, _ = scikit.roc_curve(actual, first, sample_weight=outcomes.weights)
        found |= {"auc": scikit.auc(false_rate, true_rate), "ks": (true_rate - false_rate).max()}
    return {name: float(value) for name, value in found.items()}


def gain(outcomes: Outcomes, predicted: Values, other: Values, widening: float = 1) -> Gain:
    """The first model's AUC, accuracy or R² minus the other's.

    The interval comes from each row's influence on that difference (for AUC, DeLong's method), summed by customer
    because one person's loans are not independent.
    """
    actual = outcomes.actual
    weights = outcomes.shares
    if outcomes.classes == 2:
        metric = "auc"
        value, influence = _auc_difference(actual, weights, predicted[:, 0], other[:, 0])
    elif outcomes.classes == 0:
        metric = "r2"
        error_saved = (actual - other[:, 0]) ** 2 - (actual - predicted[:, 0]) ** 2
        value, influence = _ratio_of_sums(weights * error_saved, weights * (actual - weights @ actual) ** 2)
    else:
        metric = "accuracy"
        more_often_right = (predicted.argmax(axis=1) == actual) * 1.0 - (other.argmax(axis=1) == actual)
        value, influence = _ratio_of_sums(weights * more_often_right, weights)
    margin = float(widening * norm.ppf(0.975) * np.linalg.norm(np.bincount(outcomes.customer, influence)))
    return Gain(metric, value, low=value - margin, high=value + margin)


def _auc_difference(actual: Values, weights: Values, score: Values, other_score: Values) -> tuple[float, Values]:
    """With each row's influence on it."""
    is_positive = actual == 1
    share_of_class = weights / np.where(is_positive, weights[is_positive].sum(), weights[~is_positive].sum())
    difference = _placements(is_positive, share_of_class, score) - _placements(is_positive, share_of_class, other_score)
    value = float(share_of_class[is_positive] @ difference[is_positive])
    return value, share_of_class * (difference - value)


def _ratio_of_sums(above: Values, below: Values) -> tuple[float, Values]:
    """With each row's influence on it."""
    value = float(above.sum() / below.sum())
    return value, (above - value * below) / below.sum()


def _placements(is_positive: NDArray[np.bool_], share_of_class: Values, score: Values) -> Values:
    """For each row, the share of the other class that it is ranked correctly against. A tie counts as half."""
    _, rank = np.unique(score, return_inverse=True)
    positives = np.bincount(rank, share_of_class * is_positive)
    negatives = np.bincount(rank, share_of_class * ~is_positive)
    negatives_below = negatives.cumsum() - negatives / 2
    positives_above = 1 - (positives.cumsum() - positives / 2)
    return np.asarray(np.where(is_positive, negatives_below[rank], positives_above[rank]))
