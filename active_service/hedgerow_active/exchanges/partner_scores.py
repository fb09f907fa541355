"""A partner score's arrays, which a model's description holds as bytes."""

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.pacing import paced
from hedgerow_active.values.description import Partner, PartnerScore
from hedgerow_common.limits import MAX_CLASSES
from hedgerow_common.sealed.terms import BUCKETS, MOST_COLUMNS, TOTALS

_SECONDS = 0.02
_SECONDS_A_TOTAL = 5e-8
_PERCENTILES = 100
SCORE_BUCKETS = _PERCENTILES + 1  # with bucket 0, which is for people whom the partner lacks


def points_of(score: PartnerScore) -> NDArray[np.uint16]:
    """(scores, columns, 16)."""
    return np.frombuffer(score.points, "<u2").reshape(score.scores, -1, BUCKETS)


def percentile_buckets(totals: NDArray[np.uint16]) -> bytes:
    """From the training people's totals, as (people, scores), the bucket of every total that there could be."""
    with paced(_SECONDS + _SECONDS_A_TOTAL * totals.size):  # counting is quicker if they are alike
        counts = np.array([np.bincount(of_score, minlength=TOTALS) for of_score in totals.T])
    middle_rank = (counts.cumsum(axis=1) - counts / 2) / len(totals)
    return np.asarray(1 + np.minimum(middle_rank * _PERCENTILES, _PERCENTILES - 1), np.uint8).tobytes()


def buckets_of(score: PartnerScore, totals: NDArray[np.uint16]) -> NDArray[np.uint8]:
    """From (people, scores) to (scores, people)."""
    of_total = np.frombuffer(score.buckets, np.uint8).reshape(score.scores, TOTALS)
    return np.take_along_axis(of_total, totals.T, axis=1)


def is_sound(partner: Partner) -> bool:
    """For a model that may have been imported."""
    score = partner.score
    return score is None or (
        0 < score.scores < MAX_CLASSES
        and 0 < len(partner.columns) <= MOST_COLUMNS
        and len(score.points) == 2 * score.scores * len(partner.columns) * BUCKETS
        and len(score.buckets) == score.scores * TOTALS
        and max(score.buckets) < SCORE_BUCKETS
    )
