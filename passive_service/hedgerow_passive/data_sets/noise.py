"""Local differential privacy on buckets, by k-ary randomised response."""

import math

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests


def randomised(key: bytes, ids: Digests, buckets: NDArray[np.uint8], size: int, epsilon: float) -> NDArray[np.uint8]:
    """Keep each bucket with probability e^ε / (e^ε + size - 1), and otherwise report any other with equal chance.

    The draw is a function of the key, the id and the true bucket, so asking again gives the same answer. `key`
    must be particular to the cut table and the column.
    """
    inputs = ids.copy()
    inputs[:, 0] ^= buckets
    draws = digests.keyed(key, inputs)
    keep = draws[:, 0] / 2.0**64 < 1 / (1 + (size - 1) * math.exp(-epsilon))
    other = (draws[:, 1] % np.uint64(size - 1) + np.uint64(1) + buckets) % np.uint64(size)
    return np.where(keep, buckets, other).astype(np.uint8)
