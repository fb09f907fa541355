"""How well predictions fit outcomes. `predicted` is (rows, outputs), and `classes` is 0 for regression."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm, rankdata
from sklearn import metrics as scikit

from hedgerow_common.v1 import model_service_pb2 as pb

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
    shares = predicted if classes > 2 else np.column_stack([1 - first, first])
    of_actual = shares[np.arange(len(actual)), actual.astype(int)]
    found = {"accuracy": np.mean(shares.argmax(axis=1) == actual), "log_loss": -np.log(of_actual.clip(1e-15)).mean()}
    if classes == 2:
        false_rate, true_rate, _ = scikit.roc_curve(actual, first)
        found |= {"auc": scikit.auc(false_rate, true_rate), "ks": (true_rate - false_rate).max()}
    return {name: float(value) for name, value in found.items()}


def curves(actual: Values, predicted: Values, classes: int) -> pb.Curves:
    drawn = pb.Curves(rows=len(actual))
    score, outcome = predicted.max(axis=1), actual
    if classes > 2:
        chosen = predicted.argmax(axis=1)
        drawn.confusion.extend(np.bincount(actual.astype(int) * classes + chosen, minlength=classes**2))
        outcome = (chosen == actual).astype(np.float64)
    elif classes == 0:
        drawn.residuals.extend(np.percentile(actual - score, np.arange(1, 100)))
    order = np.argsort(-score, kind="stable")
    score, outcome = score[order], outcome[order]
    for band in np.array_split(np.arange(len(score)), min(_BANDS, len(score))):
        drawn.bands.add(rows=len(band), predicted=score[band].mean(), actual=outcome[band].mean())
    if classes == 2:
        positives = np.cumsum(outcome).astype(int)
        wanted = score[np.linspace(0, len(score) - 1, _CUT_OFFS).astype(int)]
        for count in np.unique(np.searchsorted(-score, -wanted, side="right")):  # equal scores stay together
            found = positives[count - 1]
            drawn.cut_offs.add(score=score[count - 1], positives=found, negatives=count - found)
    return drawn


def gain(actual: Values, predicted: Values, other: Values, classes: int, customer: NDArray[np.integer]) -> pb.Gain:
    """The first model's AUC, accuracy or R² minus the other's.

    The interval comes from each row's influence on that difference (for AUC, DeLong's method), summed by customer
    because one person's loans are not independent.
    """
    influence = np.empty(len(actual))
    if classes == 2:
        metric, difference = "auc", _placements(actual, predicted[:, 0]) - _placements(actual, other[:, 0])
        value = difference[actual == 1].mean()
        for rows in (actual == 0, actual == 1):
            influence[rows] = (difference[rows] - value) / rows.sum()
    else:
        if classes:
            metric, scale = "accuracy", np.ones(len(actual))
            difference = (predicted.argmax(axis=1) == actual) * 1.0 - (other.argmax(axis=1) == actual)
        else:
            metric, scale = "r2", (actual - actual.mean()) ** 2
            difference = (actual - other[:, 0]) ** 2 - (actual - predicted[:, 0]) ** 2
        value = difference.sum() / scale.sum()
        influence = (difference - value * scale) / scale.sum()
    margin = norm.ppf(0.975) * np.linalg.norm(np.bincount(customer, influence))
    return pb.Gain(metric=metric, value=value, low=value - margin, high=value + margin)


def _placements(actual: Values, score: Values) -> Values:
    """For each row, the share of the other class that it is ranked correctly against."""
    ranks, placements = rankdata(score), np.empty(len(score))
    for rows in (actual == 0, actual == 1):
        placements[rows] = (ranks[rows] - rankdata(score[rows])) / (~rows).sum()
    return np.where(actual == 1, placements, 1 - placements)


def mean_outcome(actual: Values, classes: int) -> list[float]:
    if not len(actual):
        return []
    return (
        list(np.bincount(actual.astype(int), minlength=classes) / len(actual)) if classes else [np.sort(actual).mean()]
    )
