"""The figures that the page reads off a model's curves and columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow_active.values.description import Curves, CutOff, Description, Gain, Partner

Values = NDArray[np.float64]
_ENOUGH = 30


class ClassResult(NamedTuple):
    rows: int
    recall: float | None
    precision: float | None


class Worth(NamedTuple):
    """Of one partner's data; or in a model of format 1, of all partners' together."""

    partner: Partner | None
    gain: Gain

    @property
    def verdict(self) -> str:
        if self.gain.low > 0:
            return "better"
        if self.gain.high < 0:
            return "worse"
        return "unclear"


def worths(model: Description) -> list[Worth]:
    if model.is_format_1 and model.gain:
        return [Worth(None, model.gain)]
    return [
        Worth(partner, Gain(value.metric, value.gain, value.low, value.high))
        for partner in model.partners
        if (value := partner.value)
    ]


def too_few(curves: Curves) -> bool:
    """The gain's interval is a normal approximation: on a handful of rows, or of one class, it is far too narrow."""
    if not curves.cut_offs:
        return curves.rows < _ENOUGH
    of_all_rows = curves.cut_offs[-1]
    return min(of_all_rows.positives, of_all_rows.negatives) < _ENOUGH


def cumulative(curves: Curves) -> tuple[Values, Values]:
    """The weight of the positives and of the negatives at or above each cut-off, from no row to all."""
    counts = np.array([(0, 0), *map(_weights, curves.cut_offs)], np.float64)
    return counts[:, 0], counts[:, 1]


def _weights(cut: CutOff) -> tuple[float, float]:
    if cut.positive_weight is None or cut.negative_weight is None:
        return cut.positives, cut.negatives
    return cut.positive_weight, cut.negative_weight


def bad_rate(curves: Curves, approval: ArrayLike) -> Values:
    """The positive class's share of the lowest-scoring rows. Rows between two cut-offs count in proportion."""
    positives, negatives = cumulative(curves)
    both = positives + negatives
    approved = np.asarray(approval, np.float64) * both[-1]
    declined_bad = np.interp(both[-1] - approved, both, positives)
    return np.asarray((positives[-1] - declined_bad) / approved, np.float64)


def bands(curves: Curves) -> tuple[Values, Values]:
    """Each band's mean prediction and mean outcome."""
    return np.array([band.predicted for band in curves.bands]), np.array([band.actual for band in curves.bands])


def lift(curves: Curves) -> Values:
    return bands(curves)[1] / bad_rate(curves, 1)


def confusion(curves: Curves) -> Values:
    """By weight, as (actual, predicted)."""
    return _square(curves.weighted_confusion or curves.confusion)


def _square(cells: Sequence[float]) -> Values:
    return np.array(cells, np.float64).reshape(round(len(cells) ** 0.5), -1)


def confusion_shares(curves: Curves) -> Values:
    counts = confusion(curves)
    totals = counts.sum(axis=1, keepdims=True)
    return np.asarray(counts / np.where(totals > 0, totals, 1), np.float64)


def class_results(curves: Curves) -> list[ClassResult]:
    weights = confusion(curves)
    rows = _square(curves.confusion).sum(axis=1)
    return [
        ClassResult(int(count), _share(right, actual), _share(right, chosen))
        for count, right, actual, chosen in zip(rows, weights.diagonal(), weights.sum(1), weights.sum(0), strict=True)
    ]


def _share(part: float, whole: float) -> float | None:
    if not whole:
        return None
    return part / whole
