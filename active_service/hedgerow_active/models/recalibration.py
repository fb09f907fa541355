"""A shift for each pattern of coverage, which brings its mean score to its own rate.

Trees mix the patterns in their leaves, which pulls a small and safe pattern's scores towards the others' by a tenth or
more. A probability is shifted in log odds, and an amount by addition, so the order within a pattern stays as it was.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit

from hedgerow_active.models.evaluation import Values

# By pattern: a number in which bit p is set if partner p holds the row.
Shifts = NDArray[np.float64]

_MOST_LOG_ODDS = 1.0


def shift_for(scores: Values, weights: Values, mean: float, classes: int) -> float:
    """That brings the weighted mean of one pattern's scores, (rows,), to `mean`."""
    if classes == 0:
        return mean - float(weights @ scores)
    log_odds = logit(scores)

    def excess(shift: float) -> float:
        return float(weights @ expit(log_odds + shift)) - mean

    if not excess(-_MOST_LOG_ODDS) < 0 < excess(_MOST_LOG_ODDS):
        return 0.0  # as when the scores are all 0 or 1
    return float(brentq(excess, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))


def shifted(scores: Values, shift_of_row: Values, classes: int) -> Values:
    """`scores` is (rows, 1)."""
    if classes == 0:
        return scores + shift_of_row[:, None]
    return np.asarray(expit(logit(scores) + shift_of_row[:, None]))
