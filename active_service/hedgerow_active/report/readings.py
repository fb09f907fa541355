"""The figures that the page reads off a model's curves and columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow_active.values.description import Curves, Description, ModelColumn, Partner

Values = NDArray[np.float64]
_ENOUGH = 30


class ClassResult(NamedTuple):
    rows: int
    recall: float | None
    precision: float | None


def too_few(curves: Curves) -> bool:
    """The gain's interval is a normal approximation: on a handful of rows, or of one class, it is far too narrow."""
    if not curves.cut_offs:
        return curves.rows < _ENOUGH
    of_all_rows = curves.cut_offs[-1]
    return min(of_all_rows.positives, of_all_rows.negatives) < _ENOUGH


def cumulative(curves: Curves) -> tuple[Values, Values]:
    """The positives and the negatives at or above each cut-off, from no row to all."""
    counts = np.array([(0, 0), *((cut.positives, cut.negatives) for cut in curves.cut_offs)], np.float64)
    return counts[:, 0], counts[:, 1]


def bad_rate(curves: Curves, approval: ArrayLike) -> Values:
    """The positive class's share of the lowest-scoring rows. Rows between two cut-offs count in proportion."""
    positives, negatives = cumulative(curves)
    approved = np.asarray(approval, np.float64) * curves.rows
    declined_bad = np.interp(curves.rows - approved, positives + negatives, positives)
    return np.asarray((positives[-1] - declined_bad) / approved, np.float64)


def bands(curves: Curves) -> tuple[Values, Values]:
    """Each band's mean prediction and mean outcome."""
    return np.array([band.predicted for band in curves.bands]), np.array([band.actual for band in curves.bands])


def lift(curves: Curves) -> Values:
    return bands(curves)[1] * curves.rows / int(curves.cut_offs[-1].positives)


def confusion(curves: Curves) -> NDArray[np.int64]:
    """(actual, predicted)"""
    return np.array(curves.confusion, np.int64).reshape(round(len(curves.confusion) ** 0.5), -1)


def confusion_shares(curves: Curves) -> Values:
    counts = confusion(curves)
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), np.float64)


def class_results(curves: Curves) -> list[ClassResult]:
    counts = confusion(curves)
    return [
        ClassResult(rows, _share(right, rows), _share(right, chosen))
        for right, rows, chosen in zip(counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), strict=True)
    ]


def _share(part: int, whole: int) -> float | None:
    if not whole:
        return None
    return part / whole


def columns_by_partner(model: Description) -> list[tuple[Partner, tuple[ModelColumn, ...]]]:
    found = []
    start = len(model.own_columns)
    for partner in model.partners:
        found.append((partner, model.columns[start : start + len(partner.columns)]))
        start += len(partner.columns)
    return found
