"""Points for each of a partner's buckets, from the noisy sums of our residuals in them.

With G for the buckets' covariance and v for the residuals' variance, the sums are taken to be G · points, plus chance
with variance vG, plus the partner's noise. The points are their mean under a prior in which neighbouring ranks are
alike, and whose strength for each column is set by the evidence (MacKay, 1992).

The sums are secret, and the partner could have made them anything. So the same steps run whatever they are, and none
can fail.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.sealed.terms import BUCKETS, SUM_NOISE, TOTALS

Floats = NDArray[np.float64]

_ROUNDS = 5
_RIDGE = 0.005  # these two are beside a penalty of 1 on each step between neighbouring ranks
_UNRANKED = 0.01  # for "missing", and for categories
# A column's penalty, as a multiple of one over the residuals' variance.
_FIRST_STRENGTH = 50.0
_STRENGTHS = (0.1, 1e8)
_TESTED_STRENGTHS = (1e2, 1e3, 1e4, 1e5)
_LEAST_ODDS = 3  # that some column tells something, against none
_LEAST_VARIANCE = 1e-3
_TINY = 1e-12


class PointFitter:
    """Making one uses nothing secret."""

    def __init__(self, covariance: Floats, sizes: NDArray[np.int32], ordered: NDArray[np.bool_]) -> None:
        self._covariance = covariance
        values, self._directions = np.linalg.eigh(covariance)
        self._values = values.clip(0)
        self._columns = [slice(*ends) for ends in pairwise(np.cumulative_sum(sizes, include_initial=True))]
        self._penalties = list(map(_penalty, sizes, ordered))

    def points(self, sums: NDArray[np.int32], residuals: NDArray[np.int8]) -> NDArray[np.uint16]:
        """(columns, 16), such that any total fits in 10 bits. They are all 0 if the sums could well be chance."""
        variance = np.square(residuals, dtype=np.float64).mean() + _LEAST_VARIANCE
        fitted = self._fit(sums.astype(np.float64), variance) * self._tells_something(sums, variance)

        points = np.zeros((len(self._columns), BUCKETS))
        for row, column in zip(points, self._columns, strict=True):
            row[: len(fitted[column])] = fitted[column] - fitted[column].min()
        highest_total = points.max(axis=1).sum()
        return np.asarray(np.floor(points * ((TOTALS - 1) / (highest_total + _TINY))), np.uint16)

    def _fit(self, sums: Floats, variance: float) -> Floats:
        # Each direction counts by what it can tell through the noise. Without this, correlated columns diverge.
        weights = self._values / (variance * self._values + SUM_NOISE**2)
        precision = (self._directions * (self._values * weights)) @ self._directions.T
        pull = self._directions @ (weights * (self._directions.T @ sums))

        strengths = np.full(len(self._columns), _FIRST_STRENGTH)
        for _ in range(_ROUNDS + 1):
            priors = [strength / variance * one for strength, one in zip(strengths, self._penalties, strict=True)]
            with_priors = precision.copy()
            for column, prior in zip(self._columns, priors, strict=True):
                with_priors[column, column] += prior
            uncertainty = np.linalg.inv(with_priors)
            fitted = uncertainty @ pull
            for number, (column, prior) in enumerate(zip(self._columns, priors, strict=True)):
                determined = len(prior) - np.sum(uncertainty[column, column] * prior)
                strengths[number] *= determined / (fitted[column] @ prior @ fitted[column] + _TINY)
            strengths = strengths.clip(*_STRENGTHS)
        return np.asarray(fitted)

    def _tells_something(self, sums: NDArray[np.int32], variance: float) -> np.bool_:
        """By the mean Bayes factor of each column alone, at a few strengths.

        Points that were fitted to chance would look useful on the rows that they have seen.
        """
        log_odds = []
        for column, penalty in zip(self._columns, self._penalties, strict=True):
            own = self._covariance[column, column]
            chance = variance * own + SUM_NOISE**2 * np.eye(len(own))
            effect = variance * own @ np.linalg.inv(penalty) @ own
            by_chance = _log_density(sums[column], chance)
            log_odds += [_log_density(sums[column], chance + effect / one) - by_chance for one in _TESTED_STRENGTHS]
        return np.bool_(np.logaddexp.reduce(log_odds) > np.log(_LEAST_ODDS * len(log_odds)))


def _penalty(size: int, ordered: bool) -> Floats:
    if not ordered:
        return _UNRANKED * np.eye(size)
    steps = np.diff(np.eye(size)[1:], axis=0)
    penalty = steps.T @ steps + _RIDGE * np.eye(size)
    penalty[0, 0] = _UNRANKED
    return penalty


def _log_density(values: NDArray[np.int32], covariance: Floats) -> float:
    """Of a Gaussian with mean 0, up to a constant."""
    return float(-(values @ np.linalg.solve(covariance, values) + np.linalg.slogdet(covariance).logabsdet) / 2)
