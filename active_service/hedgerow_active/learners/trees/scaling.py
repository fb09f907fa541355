"""Bring weights and regression targets to a scale at which sums and squares keep their precision."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.inputs import Target
from hedgerow_common.errors import InputError

_LIGHTEST = 1e-30  # of the heaviest weight: products of lighter ones could underflow


class Scaled(NamedTuple):
    """The rows that have any weight. Their targets are `offset + unit * values`, and their weights average 1."""

    rows: NDArray[np.int32]
    values: NDArray[np.float64]
    weights: NDArray[np.float64]
    offset: float
    unit: float
    impurity: float  # the variance of `values`, summed over the classes' indicators for multiclass


def scale(target: Target) -> Scaled:
    rows, weights = _weighted_rows(target)
    values = np.asarray(target.values, np.float64)[rows]
    if not np.isfinite(values).all() or (target.classes and not 0 <= values.min() <= values.max() < target.classes):
        raise ValueError("a target is not finite, or is not one of the classes")

    offset = 0.0
    unit = 1.0
    if target.classes == 0:
        # The median, because outliers would drag a mean away from the bulk of the values. Halves cannot overflow.
        offset = float(np.quantile(values, 0.5, method="lower"))
        halves = values / 2 - offset / 2
        unit = _power_of_two_above(np.abs(halves).max())
        values = halves / (unit / 2)
    return Scaled(rows, values, weights, offset, unit, _impurity(values, weights, target.classes))


def _weighted_rows(target: Target) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """The rows that have any weight, and their weights brought to average 1."""
    weights = np.ones(len(target.values)) if target.weights is None else np.asarray(target.weights, np.float64)
    rows = np.flatnonzero(weights).astype(np.int32)
    if not len(rows):
        raise InputError("There are no rows to learn from. At least one needs a label and a weight above 0.")
    weights = np.maximum(weights[rows] / weights.max(), _LIGHTEST)
    weights /= weights.mean()
    return rows, weights


def _power_of_two_above(size: float) -> float:
    """Dividing by a power of two rounds nothing. It is kept well inside the range of a float64."""
    _, exponent = math.frexp(size)
    return math.ldexp(1.0, min(max(exponent, -900), 900))


def _impurity(values: NDArray[np.float64], weights: NDArray[np.float64], classes: int) -> float:
    if classes > 2:
        shares = np.bincount(values.astype(np.intp), weights) / len(values)
        return float(np.sum(shares * (1 - shares)))
    mean = np.mean(weights * values)
    return float(np.mean(weights * (values - mean) ** 2))
