"""Matrices over GF(2), as rows of words. Column j of a row is bit j % 64 of word j // 64."""

import numpy as np

from hedgerow_common.psi.prg import Words
from hedgerow_common.runtime.kernels import kernel


@kernel
def transpose(matrix: Words) -> Words:
    """(64a, b) words to (64b, a) words. Overwrites `matrix`."""
    height, width = matrix.shape
    # Transpose every 64 x 64 block where it lies, by swapping ever smaller quadrants. Rows are the vector lanes.
    for top in range(0, height, 64):
        size = 32
        mask = np.uint64(0xFFFFFFFF)
        while size:
            shift = np.uint64(size)
            for row in range(top, top + 64):
                if not row & size:
                    upper = matrix[row]
                    lower = matrix[row + size]
                    for word in range(width):
                        change = (upper[word] >> shift ^ lower[word]) & mask
                        upper[word] ^= change << shift
                        lower[word] ^= change
            size //= 2
            mask ^= mask << np.uint64(size)
    # Then move the blocks.
    out = np.empty((64 * width, height // 64), np.uint64)
    for word in range(width):
        for block in range(height // 64):
            for bit in range(64):
                out[64 * word + bit, block] = matrix[64 * block + bit, word]
    return out


@kernel
def combine(rows: Words, selectors: Words) -> Words:
    """64 sums of rows: sum l has row i in it if bit l of `selectors[i]` is set."""
    width = rows.shape[1]
    # A row is added to one subtotal for each byte of its selector, not to one sum for each bit.
    subtotals = np.zeros((8, 256, width), np.uint64)
    for row in range(len(rows)):
        for byte in range(8):
            value = selectors[row] >> np.uint64(8 * byte) & np.uint64(255)
            for word in range(width):
                subtotals[byte, value, word] ^= rows[row, word]
    sums = np.zeros((64, width), np.uint64)
    for bit in range(64):
        for value in range(256):
            if value >> bit % 8 & 1:
                for word in range(width):
                    sums[bit, word] ^= subtotals[bit // 8, value, word]
    return sums
