"""libsodium's BLAKE2b-128 over many inputs, without the GIL. It equals `hashlib.blake2b(digest_size=16)`."""

from collections.abc import Callable

import numpy as np
from llvmlite import binding
from numba import types
from numpy.typing import NDArray

from hedgerow_common.psi import sodium
from hedgerow_common.psi.digests import DIGEST_BYTES, Digests
from hedgerow_common.runtime.kernels import kernel

# Linked by name, so that the cached kernel holds no address.
binding.add_symbol("hedgerow_blake2b", sodium.address("crypto_generichash_blake2b"))
_blake2b: Callable[..., int] = types.ExternalFunction(
    "hedgerow_blake2b", types.intc(types.uintp, types.uintp, types.uintp, types.uint64, types.uintp, types.uintp)
)


@kernel
def hash_slices(data: NDArray[np.uint8], offsets: NDArray[np.int64]) -> Digests:
    """The hash of each `data[offsets[i] : offsets[i + 1]]`. `data` is contiguous."""
    hashes = np.empty((len(offsets) - 1, 2), np.uint64)
    for i in range(len(hashes)):
        start = data.ctypes.data + np.uintp(offsets[i])
        length = offsets[i + 1] - offsets[i]
        _blake2b(hashes.ctypes.data + np.uintp(DIGEST_BYTES * i), DIGEST_BYTES, start, length, 0, 0)
    return hashes


def hash_rows(rows: NDArray[np.uint64]) -> Digests:
    """The hash of each whole row."""
    hashes: Digests = hash_slices(rows.reshape(-1).view(np.uint8), np.arange(len(rows) + 1) * (8 * rows.shape[1]))
    return hashes
