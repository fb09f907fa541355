"""A split is a column and a mask: 256 bits, of which bit b is set when bucket b goes left.

Every table of masks starts with the 512 that an ordered column can have, so only splits of categories add to it.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import inner, int64
from hedgerow_active.learners.trees.intrinsics import Pointer

BUCKETS = 256
WORDS = BUCKETS // 32  # of 32 bits, in a mask
LEAF = 0  # the empty mask, which no split has


def pack(left: NDArray[np.bool_]) -> NDArray[np.uint32]:
    """Masks (n, WORDS) from truth values (n, BUCKETS)."""
    return np.packbits(left, axis=1, bitorder="little").view("<u4")


@register_jitable
def ordered_mask(last_left: Any, missing_left: Any) -> Any:
    """The number of the mask that sends buckets 1 to `last_left` left, for scalars or arrays."""
    return 2 * last_left + missing_left


def _ordered_masks() -> NDArray[np.uint32]:
    """(2 * BUCKETS, WORDS), indexed by `ordered_mask`."""
    last_left, missing_left = np.divmod(np.arange(2 * BUCKETS), 2)
    left = np.arange(BUCKETS) <= last_left[:, None]
    left[:, 0] = missing_left
    return pack(left)


ORDERED_MASKS = _ordered_masks()
FIRST_SET = len(ORDERED_MASKS)  # the number of the first mask of a split of categories


@inner
def goes_left(mask: Pointer, bucket: int) -> int:
    """1 if the bucket is in the mask, and otherwise 0."""
    return int64((mask[bucket >> 5] >> (bucket & 31)) & 1)
