"""From the rows of an OT extension to pads that look unrelated, although the rows differ by one secret.

This is the tweakable correlation-robust hash of Guo, Katz, Wang and Yu (2020). With π for AES under a public key:

    H(row, tweak) = π(π(row) + tweak) + π(row)

A tweak is the number of the transfer and the number of the block, so no two blocks of a session share one.
"""

from dataclasses import dataclass

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from hedgerow_common.psi.prg import Words
from hedgerow_common.runtime.kernels import kernel

_BLOCK_BYTES = 16


class Permutation:
    """AES of each block. One thread uses it at a time."""

    def __init__(self, key: bytes) -> None:
        self._encryptor = Cipher(algorithms.AES(key), modes.ECB()).encryptor()

    def __call__(self, blocks: Words) -> Words:
        """(n, 2) to (n, 2)."""
        room = np.empty((len(blocks) + 1, 2), np.uint64)  # the library asks for a block to spare
        self._encryptor.update_into(blocks.data.cast("B"), room.data.cast("B"))
        return room[:-1]


@dataclass(frozen=True)
class Keys:
    """One key of each of some consecutive transfers."""

    rows: Words  # (transfers, 2)
    first: int  # the number, in its session, of the first transfer
    permutation: Permutation

    def part(self, start: int, stop: int) -> "Keys":
        return Keys(self.rows[start:stop], self.first + start, self.permutation)

    def pads(self, size: int) -> NDArray[np.uint8]:
        """(transfers, at least `size` bytes). A transfer's pad is for one use."""
        blocks = -(-size // _BLOCK_BYTES)
        once = self.permutation(self.rows)
        twice = self.permutation(_tweaked(once, self.first, blocks))
        _add_to_each_block(twice, once, blocks)
        return twice.view(np.uint8).reshape(len(self.rows), -1)


@kernel
def _tweaked(rows: Words, first: int, blocks: int) -> Words:
    tweaked = np.empty((len(rows) * blocks, 2), np.uint64)
    for row in range(len(rows)):
        low = rows[row, 0] ^ np.uint64(first + row)
        high = rows[row, 1]
        of_row = tweaked[row * blocks : (row + 1) * blocks]
        for block in range(blocks):
            of_row[block, 0] = low
            of_row[block, 1] = high ^ np.uint64(block)
    return tweaked


@kernel
def _add_to_each_block(pads: Words, rows: Words, blocks: int) -> None:
    for row in range(len(rows)):
        low = rows[row, 0]
        high = rows[row, 1]
        of_row = pads[row * blocks : (row + 1) * blocks]
        for block in range(blocks):
            of_row[block, 0] ^= low
            of_row[block, 1] ^= high
