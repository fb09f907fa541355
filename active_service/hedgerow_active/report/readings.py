"""The figures that the page reads off a model's curves and columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow_common.v1 import model_service_pb2 as pb

Values = NDArray[np.float64]
_ENOUGH = 30


class ClassResult(NamedTuple):
    rows: int
    recall: float | None
    precision: float | None


def too_few(curves: pb.Curves) -> bool:
    """The gain's interval is a normal approximation: on a handful of rows, or of one class, it is far too narrow."""
    last = curves.cut_offs[-1] if curves.cut_offs else None
    return (min(last.positives, last.negatives) if last else curves.rows) < _ENOUGH


def cumulative(curves: pb.Curves) -> tuple[Values, Values]:
    """The positives and the negatives at or above each cut-off, from no row to all."""
    counts = np.array([(0, 0), *((cut.positives, cut.negatives) for cut in curves.cut_offs)], np.float64)
    return counts[:, 0], counts[:, 1]


def bad_rate(curves: pb.Curves, approval: ArrayLike) -> Values:
    """The positive class's share of the lowest-scoring rows. Rows between two cut-offs count in proportion."""
    positives, negatives = cumulative(curves)
    approved = np.asarray(approval, np.float64) * curves.rows
    declined_bad = np.interp(curves.rows - approved, positives + negatives, positives)
    return np.asarray((positives[-1] - declined_bad) / approved, np.float64)


def bands(curves: pb.Curves) -> tuple[Values, Values]:
    """Each band's mean prediction and mean outcome."""
    return np.array([band.predicted for band in curves.bands]), np.array([band.actual for band in curves.bands])


def lift(curves: pb.Curves) -> Values:
    return bands(curves)[1] * curves.rows / int(curves.cut_offs[-1].positives)


def confusion(curves: pb.Curves) -> NDArray[np.int64]:
    """(actual, predicted)"""
    return np.array(curves.confusion, np.int64).reshape(round(len(curves.confusion) ** 0.5), -1)


def confusion_shares(curves: pb.Curves) -> Values:
    counts = confusion(curves)
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), np.float64)


def class_results(curves: pb.Curves) -> list[ClassResult]:
    counts = confusion(curves)
    return [
        ClassResult(rows, right / rows if rows else None, right / chosen if chosen else None)
        for right, rows, chosen in zip(counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), strict=True)
    ]


def columns_by_partner(model: pb.Model) -> list[tuple[pb.Partner, list[pb.ModelColumn]]]:
    start, found = len(own_columns(model)), []
    for partner in model.partners:
        found.append((partner, model.columns[start : start + len(partner.columns)]))
        start += len(partner.columns)
    return found


def own_columns(model: pb.Model) -> list[pb.ModelColumn]:
    return model.columns[: len(model.columns) - sum(len(partner.columns) for partner in model.partners)]
