"""How the training rows fall into buckets: the reference for drift, and the source of information values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_GROUPS = 10
_RARE = 0.01


@dataclass(frozen=True)
class Profile:
    counts: NDArray[np.int64]  # (columns, 256)
    score_edges: NDArray[np.float64]
    score_counts: NDArray[np.int64]

    @classmethod
    def of(cls, counts: NDArray[np.int64], scores: NDArray[np.float64]) -> "Profile":
        edges = np.unique(np.quantile(scores, np.arange(1, _GROUPS) / _GROUPS))
        return cls(counts, edges, score_counts(edges, scores))


def bucket_counts(buckets: NDArray[np.uint8]) -> NDArray[np.int64]:
    return np.array([np.bincount(column, minlength=256) for column in buckets])


def score_counts(edges: NDArray[np.float64], scores: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.bincount(np.searchsorted(edges, scores), minlength=len(edges) + 1)


def groups(counts: NDArray[np.int64], ordered: bool) -> NDArray[np.int64]:
    """Each bucket's group: deciles or frequent categories, and "missing". Finer ones would measure mostly chance."""
    if ordered:
        middles = np.cumsum(counts[1:]) - counts[1:] / 2
        deciles = np.minimum(middles * _GROUPS // max(counts[1:].sum(), 1), _GROUPS - 1).astype(np.int64)
        return np.append(0, deciles + 1)
    return np.append(0, np.where(counts[1:] >= _RARE * counts.sum(), np.arange(1, 256), 256))


def divergence(
    first: NDArray[np.integer], second: NDArray[np.integer], group: NDArray[np.int64] | None = None
) -> float:
    """Σ (p - q) ln(p / q): the stability index of two periods, and the information value of two classes.

    A group that is empty on one side counts there as half a row.
    """
    counts = np.array([first, second], np.float64)
    if group is not None:
        counts = np.array([np.bincount(group, side) for side in counts])
    counts = counts[:, counts.any(axis=0)]
    p, q = np.maximum(counts, 0.5) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return float(((p - q) * np.log(p / q)).sum())
