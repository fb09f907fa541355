"""The linear codes that the OT extension can be given.

`BCH` is the binary BCH code [511, 76, 171], with a parity bit, which makes it [512, 76, 172]. Its message is the low 76
bits of two words, and its codeword eight words, with the coefficient of x^i in bit i.

`REPETITION` is [128, 1, 128], which gives 1-out-of-2 transfers. Its message is the low bit of one word.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from hedgerow_common.psi.prg import Words
from hedgerow_common.runtime.kernels import kernel

BITS = 512
WORDS = BITS // 64
MESSAGE_BITS = 76

_ORDER = 511  # of the multiplicative group of GF(512)
_FIELD_POLYNOMIAL = 0b10_0001_0001  # x^9 + x^4 + 1; its root is called alpha
_DESIGNED_DISTANCE = 171
_MESSAGE_BYTES = 10


@dataclass(frozen=True)
class Code:
    bits: int  # of a codeword
    message_mask: tuple[int, ...]  # for each word of a message, the bits that count
    encode: Callable[[Words], Words]  # from (n, words of a message) to (n, words of a codeword)

    @property
    def words(self) -> int:
        return self.bits // 64

    @property
    def row_bytes(self) -> int:
        return self.bits // 8


@kernel
def _repeat(messages: Words) -> Words:
    codewords = np.empty((len(messages), 2), np.uint64)
    for row in range(len(messages)):
        codewords[row, 0] = codewords[row, 1] = np.uint64(0) - (messages[row, 0] & np.uint64(1))
    return codewords


def encode(messages: Words) -> Words:
    """(n, 2) to (n, 8). Bits past the 76th are ignored."""
    codewords: Words = _encode(messages, _tables())
    return codewords


BCH = Code(BITS, (2**64 - 1, 2 ** (MESSAGE_BITS - 64) - 1), encode)
REPETITION = Code(128, (1,), _repeat)


def _generator_polynomial() -> int:
    """The product of (x - root) over alpha^1 ... alpha^170 and their conjugates."""
    powers = [1]
    for _ in range(_ORDER - 1):
        doubled = powers[-1] << 1
        powers.append(min(doubled, doubled ^ _FIELD_POLYNOMIAL))
    exp = np.array(powers)
    log = np.argsort([0, *powers]) - 1
    roots = {(power << squarings) % _ORDER for power in range(1, _DESIGNED_DISTANCE) for squarings in range(9)}
    product = np.zeros(len(roots) + 1, np.int64)
    product[0] = 1
    for root in roots:
        times_x = np.append(0, product[:-1])
        times_root = np.where(product, exp[(log[product] + root) % _ORDER], 0)
        product = times_x ^ times_root
    return sum(coefficient << degree for degree, coefficient in enumerate(product.tolist()))


@cache
def _tables() -> Words:
    """The codeword of each value of each byte of a message: (10, 256, 8)."""
    generator = _generator_polynomial()
    parity = (generator.bit_count() & 1) << _ORDER
    tables = np.zeros((_MESSAGE_BYTES, 256, WORDS), np.uint64)
    for bit in range(MESSAGE_BITS):
        codeword = np.frombuffer((generator << bit | parity).to_bytes(BITS // 8, "little"), np.uint64)
        has_bit = (np.arange(256) >> (bit % 8)) & 1 == 1
        tables[bit // 8, has_bit] ^= codeword
    return tables


@kernel
def _encode(messages: Words, tables: Words) -> Words:
    codewords = np.empty((len(messages), WORDS), np.uint64)
    flat = tables.reshape(-1)
    for row in range(len(messages)):
        low = messages[row, 0]
        high = messages[row, 1]
        for word in range(WORDS):
            total = np.uint64(0)
            for byte in range(_MESSAGE_BYTES):
                value = (low if byte < 8 else high) >> np.uint64(8 * (byte % 8)) & np.uint64(255)
                total ^= flat[np.uint64(256 * WORDS * byte + word) + value * np.uint64(WORDS)]
            codewords[row, word] = total
    return codewords
