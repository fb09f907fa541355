"""The tags of the bulk intersection, H(row, digest, bin, hash index), and the search for equal ones.

The digest is hashed too. Otherwise a sender that took s = 0 would know the receiver's tag in every bin, could
match ids that it has never seen, and would be told their digests.
"""

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.psi.blake2b import hash_rows
from hedgerow_common.psi.cuckoo import HASHES
from hedgerow_common.psi.digests import Digests
from hedgerow_common.psi.prg import Words
from hedgerow_common.runtime.kernels import kernel

Tags = NDArray[np.uint8]  # (n, width)

_STATISTICAL_BITS = 40
_LEAST_BYTES = 8


def tag_bytes(bins: int, sender_count: int) -> int:
    """Wide enough that any false match in a run has a chance below 2^-40."""
    comparisons = bins * HASHES * sender_count
    bits = _STATISTICAL_BITS + comparisons.bit_length()
    return max(_LEAST_BYTES, (bits + 7) // 8)


def compute(rows: Words, digests: Digests, bins: NDArray[np.uint32], indexes: NDArray[np.uint8], width: int) -> Tags:
    """A tag for each id. `rows` is (n, 8) and `digests` is (n, 2)."""
    return hash_rows(_inputs(rows, digests, bins, indexes)).view(np.uint8)[:, :width]


class Matcher:
    """Marks which of the receiver's tags have arrived. Only its own tags are stored, so a sender cannot crowd it."""

    def __init__(self, own: Tags) -> None:
        self._own = own
        self._slots = _fill(own, np.zeros(2 << len(own).bit_length(), np.int64))
        self.found = np.zeros(len(own), np.bool_)

    def mark(self, frame: bytes) -> None:
        _mark(self._own, self._slots, np.frombuffer(frame, np.uint8).reshape(-1, self._own.shape[1]), self.found)


@kernel
def _inputs(rows: Words, digests: Digests, bins: NDArray[np.uint32], indexes: NDArray[np.uint8]) -> Words:
    inputs = np.empty((len(rows), 12), np.uint64)
    for at in range(len(rows)):
        for word in range(8):
            inputs[at, word] = rows[at, word]
        inputs[at, 8] = digests[at, 0]
        inputs[at, 9] = digests[at, 1]
        inputs[at, 10] = bins[at]
        inputs[at, 11] = indexes[at]
    return inputs


# Open addressing. A tag's first four bytes pick its slot; a slot holds its next four, and then its row + 1.


@kernel
def _word(tags: Tags, row: int, start: int) -> int:
    word = 0
    for byte in range(4):
        word |= int(tags[row, start + byte]) << 8 * byte
    return word


@kernel
def _fill(own: Tags, slots: NDArray[np.int64]) -> NDArray[np.int64]:
    last = len(slots) - 1
    for row in range(len(own)):
        slot = _word(own, row, 0) & last
        while slots[slot]:
            slot = (slot + 1) & last
        slots[slot] = _word(own, row, 4) << 32 | (row + 1)
    return slots


@kernel
def _mark(own: Tags, slots: NDArray[np.int64], theirs: Tags, found: NDArray[np.bool_]) -> None:
    last = len(slots) - 1
    for at in range(len(theirs)):
        slot = _word(theirs, at, 0) & last
        check = _word(theirs, at, 4) << 32
        while slots[slot]:
            if (slots[slot] ^ check) >> 32 == 0:
                row = (slots[slot] & 0xFFFFFFFF) - 1
                difference = 0
                for byte in range(own.shape[1]):
                    difference |= own[row, byte] ^ theirs[at, byte]
                found[row] |= difference == 0
            slot = (slot + 1) & last
