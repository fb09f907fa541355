"""How the training rows fall into buckets, which is the reference for drift."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.values.layout import NOT_HELD_BUCKET, Layout

_GROUPS = 10
_RARE = 0.01


@dataclass(frozen=True)
class Profile:
    counts: NDArray[np.int64]  # (columns, 256): of all rows for our own, and for a partner's of those that it holds
    score_edges: NDArray[np.float64]
    score_counts: NDArray[np.int64]

    @classmethod
    def of(cls, counts: NDArray[np.int64], scores: NDArray[np.float64]) -> "Profile":
        edges = np.unique(np.quantile(scores, np.arange(1, _GROUPS) / _GROUPS))
        return cls(counts, edges, score_counts(edges, scores))


def bucket_counts(buckets: NDArray[np.uint8]) -> NDArray[np.int64]:
    counts = np.zeros((len(buckets), 256), np.int64)
    for number, column in enumerate(buckets):
        counts[number] = np.bincount(column, minlength=256)
    return counts


def held_counts(buckets: NDArray[np.uint8], layout: Layout) -> NDArray[np.int64]:
    """From all that the trees see, the counts of the model's columns. A row that is not held is not "missing"."""
    counts = bucket_counts(buckets)
    for columns in layout.partners:
        if columns.held is not None:
            counts[columns.granted, 0] -= counts[columns.held, NOT_HELD_BUCKET]
    return counts[: layout.first_held]


def score_counts(edges: NDArray[np.float64], scores: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.bincount(np.searchsorted(edges, scores), minlength=len(edges) + 1)


def groups(counts: NDArray[np.int64], ordered: bool) -> NDArray[np.int64]:
    """Each bucket's group: deciles or frequent categories, and "missing". Finer ones would measure mostly chance."""
    if ordered:
        middles = np.cumsum(counts[1:]) - counts[1:] / 2
        deciles = np.minimum(middles * _GROUPS // max(counts[1:].sum(), 1), _GROUPS - 1).astype(np.int64)
        return np.append(0, deciles + 1)
    return np.append(0, np.where(counts[1:] >= _RARE * counts.sum(), np.arange(1, 256), 256))


def divergence(first: NDArray[np.number], second: NDArray[np.number], group: NDArray[np.int64] | None = None) -> float:
    """Σ (p - q) ln(p / q): the stability index of two periods, and the information value of two classes."""
    counts = np.array([first, second], np.float64)
    if group is not None:
        counts = np.array([np.bincount(group, side) for side in counts])
    return float(divergences(*counts))


def divergences(first: NDArray[np.number], second: NDArray[np.number]) -> NDArray[np.float64]:
    """The same along the last axis. A group that is empty on one side counts there as half a row."""
    p = np.maximum(first, 0.5) / np.maximum(first.sum(axis=-1, keepdims=True), 1)
    q = np.maximum(second, 0.5) / np.maximum(second.sum(axis=-1, keepdims=True), 1)
    return np.asarray(((p - q) * np.log(p / q)).sum(axis=-1, where=first + second > 0))
