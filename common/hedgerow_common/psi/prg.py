"""The pseudorandom generator: AES-128 in counter mode. Each read goes on where the last one stopped."""

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

SEED_BYTES = 16

Words = NDArray[np.uint64]


class Stream:
    def __init__(self, seed: bytes) -> None:
        self.mask = Cipher(algorithms.AES(seed), modes.CTR(bytes(16))).encryptor().update

    def words(self, rows: int, width: int) -> Words:
        return read([self], rows * width).reshape(rows, width)


def read(streams: list[Stream], count: int) -> Words:
    """The next `count` words of each stream, as one writable row each."""
    zeros = bytes(8 * count)
    data = bytearray().join([stream.mask(zeros) for stream in streams])
    return np.frombuffer(data, np.uint64).reshape(len(streams), count)
