"""Arrays of 128-bit values: the digests of ids, and OPRF tags.

An array has shape (n, 2) in C order, with little-endian words, so its wire form is `.tobytes()`.
Sorted means by word 0, then word 1.
"""

import struct

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from hedgerow_common.errors import ProtocolError

Digests = NDArray[np.uint64]
DIGEST_BYTES = 16

_FEW = 256  # below this, the number of numpy calls matters more than the work in them
_BLOCK = 1 << 20  # rows at a time, to bound temporary arrays
_PAIR = np.dtype([("first", "<u8"), ("second", "<u8")])


def from_bytes(data: bytes | bytearray | memoryview) -> Digests:
    """A view of `data`, not a copy."""
    if len(data) % DIGEST_BYTES:
        raise ProtocolError(f"Digests take {DIGEST_BYTES} bytes each, but {len(data)} bytes arrived.")
    return np.frombuffer(data, "<u8").reshape(-1, 2)


def sort_key(digest: bytes) -> tuple[int, ...]:
    """For sorting a few, as bytes."""
    return struct.unpack("<QQ", digest)


def order(digests: Digests) -> NDArray[np.int64]:
    """The stable argsort."""
    if len(digests) < _FEW:
        return np.lexsort((digests[:, 1], digests[:, 0]))
    # Sorting plain words is several times quicker than any argsort, so the row rides in the low bits.
    row_mask = np.uint64((1 << len(digests).bit_length()) - 1)
    packed = digests[:, 0] & ~row_mask
    packed |= np.arange(len(digests), dtype=np.uint64)
    packed.sort()
    same = (packed[1:] ^ packed[:-1]) <= row_mask
    packed &= row_mask
    rows = packed.view(np.int64)
    # Neighbours whose high bits are equal are in order of row, which is wrong unless their values are equal too.
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    ties = digests.take(rows[tied], axis=0)
    if (same[tied[:-1]] & _differs(ties)).any():
        rows[tied] = rows[tied[np.lexsort((ties[:, 1], ties[:, 0]))]]
    return rows


def unique(digests: Digests) -> tuple[Digests, NDArray[np.int64]]:
    """The sorted distinct values, and the position of each row among them."""
    if is_sorted(digests):
        return digests, np.arange(len(digests))
    rows = order(digests)
    ordered = digests.take(rows, axis=0)
    first = np.append(True, _differs(ordered))
    inverse = np.empty(len(digests), np.int64)
    inverse[rows] = np.cumsum(first) - 1
    return ordered.compress(first, axis=0), inverse


def is_sorted(digests: Digests) -> bool:
    """Whether the values strictly ascend."""
    for start in range(0, len(digests) - 1, _BLOCK):
        first, second = digests[start : start + _BLOCK + 1].T
        by_second = (first[1:] == first[:-1]) & (second[1:] > second[:-1])
        if not ((first[1:] > first[:-1]) | by_second).all():
            return False
    return True


def find(ordered: Digests, wanted: Digests) -> NDArray[np.int64]:
    """The position of each wanted value in `ordered`, or -1. A memory-mapped `ordered` is never scanned."""
    ordered = np.asarray(ordered)  # indexing a np.memmap goes through Python
    if not len(ordered):
        return np.full(len(wanted), -1, np.int64)
    if len(wanted) < _FEW:
        return _search(ordered, wanted)
    positions = np.empty(len(wanted), np.int64)
    for start in range(0, len(wanted), _BLOCK):
        rows = start + order(wanted[start : start + _BLOCK])  # searches in order stay in the cache
        positions[rows] = _search(ordered, wanted.take(rows, axis=0))
    return positions


def keyed(key: bytes, digests: Digests) -> Digests:
    """A pseudorandom function of each value: one AES block, under a key of 16 or 32 bytes."""
    return from_bytes(Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(digests.tobytes()))


def _differs(digests: Digests) -> NDArray[np.bool_]:
    """Whether each row but the first differs from the one before it."""
    differs: NDArray[np.bool_] = (digests[1:, 0] != digests[:-1, 0]) | (digests[1:, 1] != digests[:-1, 1])
    return differs


def _search(ordered: Digests, wanted: Digests) -> NDArray[np.int64]:
    positions = ordered[:, 0].searchsorted(wanted[:, 0])
    equal = ordered.take(positions, axis=0, mode="clip") == wanted
    # Only a hostile peer repeats a first word. Those rows take the slower binary search on both words.
    (unsure,) = (equal[:, 0] > equal[:, 1]).nonzero()
    if len(unsure):
        positions[unsure] = ordered.view(_PAIR)[:, 0].searchsorted(wanted.take(unsure, axis=0).view(_PAIR)[:, 0])
        equal = ordered.take(positions, axis=0, mode="clip") == wanted
    return np.where(equal[:, 0] & equal[:, 1], positions, -1)
