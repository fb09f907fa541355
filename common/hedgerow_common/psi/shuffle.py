"""A uniform secret permutation, drawn a block at a time (Fisher and Yates)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.psi.prg import Stream, Words
from hedgerow_common.runtime.kernels import kernel


def shuffled(count: int, block: int, seed: bytes) -> Iterator[NDArray[np.uint32]]:
    """Each of `range(count)` once, in blocks of `block`."""
    rows = np.arange(count, dtype=np.uint32)
    stream = Stream(seed)
    for start in range(0, count, block):
        _draw(rows[start:], stream.words(min(block, count - start), 2))
        yield rows[start : start + block]


@kernel
def _draw(rows: NDArray[np.uint32], draws: Words) -> None:
    half = np.uint64(32)
    for at in range(len(draws)):
        left = np.uint64(len(rows) - at)
        other = at + np.int64((draws[at, 0] % left << half | draws[at, 1] >> half) % left)  # 96 bits, against bias
        rows[at], rows[other] = rows[other], rows[at]
