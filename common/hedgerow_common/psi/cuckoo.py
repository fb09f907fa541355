"""Cuckoo hashing with three hash functions and no stash."""

import math

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.psi.digests import Digests
from hedgerow_common.runtime.kernels import kernel

HASHES = 3
BIN_MULTIPLE = 64  # the bit matrices are transposed in whole words

_EMPTY = -1
_LEAST_COUNT = 4096
_MAX_EVICTIONS = 1000


def bins_for(count: int) -> int:
    """Enough bins for `count` ids to fit, but for a chance of about 2^-40."""
    count = max(count, _LEAST_COUNT)
    return BIN_MULTIPLE * math.ceil(count * (296 + math.log2(count)) / 240 / BIN_MULTIPLE)


@kernel
def candidates(hashes: Digests, bins: int) -> NDArray[np.uint32]:
    """Three different bins for each pseudorandom value, from 42 of its bits each: (n, 3)."""
    chosen = np.empty((len(hashes), HASHES), np.uint32)
    for row in range(len(hashes)):
        low = hashes[row, 0]
        high = hashes[row, 1]
        spare = (low & np.uint64(0x1FFFFF)) << np.uint64(21) | high & np.uint64(0x1FFFFF)
        first = np.int64((low >> np.uint64(22)) % np.uint64(bins))
        second = np.int64((high >> np.uint64(22)) % np.uint64(bins - 1))
        third = np.int64(spare % np.uint64(bins - 2))
        # Each later choice is among fewer bins, and steps over those already taken.
        second += second >= first
        third += third >= min(first, second)
        third += third >= max(first, second)
        chosen[row, 0] = first
        chosen[row, 1] = second
        chosen[row, 2] = third
    return chosen


@kernel
def place(choices: NDArray[np.uint32], bins: int) -> tuple[NDArray[np.uint32], NDArray[np.uint8]] | None:
    """Each row's bin, and which of its choices that is. None if any row is left without a bin."""
    table = np.full(bins, _EMPTY, np.int32)
    walk = 1  # steers evictions; it need not be secret
    for row in range(len(choices)):
        homeless = row
        for _ in range(_MAX_EVICTIONS):
            walk = (walk * 1664525 + 1013904223) & 0xFFFFFFFF
            target = choices[homeless, walk * HASHES >> 32]
            for index in range(HASHES):
                if table[choices[homeless, index]] == _EMPTY:
                    target = choices[homeless, index]
            homeless, table[target] = table[target], homeless
            if homeless == _EMPTY:
                break
        else:
            return None
    homes = np.empty(len(choices), np.uint32)
    indexes = np.zeros(len(choices), np.uint8)
    for row in range(len(choices)):
        for index in range(1, HASHES):
            indexes[row] += index * (table[choices[row, index]] == row)
        homes[row] = choices[row, indexes[row]]
    return homes, indexes
