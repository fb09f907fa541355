"""How well one column by itself separates two classes."""

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.models import profile
from hedgerow_active.models.evaluation import Outcomes

_DRAWS = 400
_OF_CHANCE = 0.95


def information_value(buckets: NDArray[np.uint8], ordered: bool, outcomes: Outcomes) -> float:
    """Less what a column of noise would reach in 19 of 20 cases, which with 30 defaults is about 0.6."""
    cell = 256 * outcomes.actual.astype(np.intp) + buckets
    rows = np.bincount(cell, minlength=512).reshape(2, 256)
    if not rows.any(axis=1).all():
        return 0.0
    counts = rows.astype(np.float64)
    if outcomes.weights is not None:
        counts = _effective_counts(cell, outcomes.shares)
    group = profile.groups(rows.sum(axis=0), ordered)
    negatives, positives = (np.bincount(group, of_class) for of_class in counts)
    return max(profile.divergence(positives, negatives) - _by_chance(positives, negatives), 0.0)


def _effective_counts(cell: NDArray[np.intp], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each class's weights by bucket, scaled to the number of equal rows that would tell as much (Kish's)."""
    totals = np.bincount(cell, weights, 512).reshape(2, 256)
    squares = np.bincount(cell, weights**2, 512).reshape(2, 256)
    return np.asarray(totals * totals.sum(axis=1, keepdims=True) / squares.sum(axis=1, keepdims=True))


def _by_chance(positives: NDArray[np.number], negatives: NDArray[np.number]) -> float:
    """If both classes were drawn from the same groups."""
    both = positives + negatives
    shares = both[both > 0] / both.sum()
    random = np.random.default_rng(0)
    draws = [random.multinomial(round(float(of_class.sum())), shares, _DRAWS) for of_class in (positives, negatives)]
    return float(np.quantile(profile.divergences(*draws), _OF_CHANCE))
