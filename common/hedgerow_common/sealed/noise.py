"""Gaussian noise in whole numbers, from the operating system."""

import math
import secrets

import numpy as np
from numpy.typing import NDArray

_DEVIATIONS = 8  # the chance of a draw beyond so many is under 2^-49


def gaussian(deviation: float, count: int) -> NDArray[np.int32]:
    """Each whole number k has a chance in proportion to exp(-k² / 2 deviation²)."""
    widest = math.ceil(_DEVIATIONS * deviation)
    weights = np.exp(-0.5 * (np.arange(-widest, widest + 1) / deviation) ** 2)
    thresholds = np.cumsum(weights)[:-1] / weights.sum()
    return (np.searchsorted(thresholds, uniform(count), side="right") - widest).astype(np.int32)


def uniform(count: int) -> NDArray[np.float64]:
    """From 0 up to 1."""
    draws = np.frombuffer(secrets.token_bytes(8 * count), np.uint64)
    return (draws >> np.uint64(11)) / 2.0**53
