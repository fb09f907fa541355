"""libsodium, as bundled by rbcl: the ristretto255 group, and the addresses of its C functions."""

import ctypes
import importlib
import secrets
from collections.abc import Callable
from pathlib import Path

from hedgerow_common.errors import ProtocolError, StorageError

try:
    import rbcl
except OSError as error:
    raise StorageError(
        f"libsodium cannot be loaded: {error}. It needs glibc 2.33 or later, and is run from a temporary file, so "
        "TMPDIR must be a folder that allows writing and execution."
    ) from None

ELEMENT_BYTES = 32

# rbcl writes the library to a temporary file at each import and never removes it. It is loaded by now.
Path(importlib.import_module("rbcl._sodium").lib_path).unlink(missing_ok=True)

# These go through ctypes, which releases the GIL.
add: Callable[[bytes, bytes], bytes] = rbcl.crypto_core_ristretto255_add
subtract: Callable[[bytes, bytes], bytes] = rbcl.crypto_core_ristretto255_sub
from_hash: Callable[[bytes], bytes] = rbcl.crypto_core_ristretto255_from_hash
multiply_generator: Callable[[bytes], bytes] = rbcl.crypto_scalarmult_ristretto255_base

_INVALID = "The other party sent an invalid group element."


def address(function: str) -> int | None:
    return ctypes.cast(getattr(rbcl._sodium, function), ctypes.c_void_p).value


def random_scalars(count: int) -> list[bytes]:
    wide = secrets.token_bytes(64 * count)
    return [rbcl.crypto_core_ristretto255_scalar_reduce(wide[at : at + 64]) for at in range(0, len(wide), 64)]


def invert(scalars: list[bytes]) -> list[bytes]:
    """Every inverse, for one inversion and three products each (Montgomery's trick)."""
    if not scalars:
        return []
    times = rbcl.crypto_core_ristretto255_scalar_mul
    products = scalars[:1]
    for scalar in scalars[1:]:
        products.append(times(products[-1], scalar))
    rest = rbcl.crypto_core_ristretto255_scalar_invert(products.pop())
    inverses = []
    for scalar in scalars[:0:-1]:
        inverses.append(times(rest, products.pop()))
        rest = times(rest, scalar)
    return [rest, *reversed(inverses)]


def elements(data: bytes) -> list[bytes]:
    """Cut a peer's bytes into encodings, which `multiply` validates."""
    if len(data) % ELEMENT_BYTES:
        raise ProtocolError(f"Group elements take {ELEMENT_BYTES} bytes each, but {len(data)} bytes arrived.")
    return [data[at : at + ELEMENT_BYTES] for at in range(0, len(data), ELEMENT_BYTES)]


def multiply(scalar: bytes, element: bytes) -> bytes:
    """Refuses the identity, and any encoding that is not canonical."""
    if len(element) != ELEMENT_BYTES or element[-1] & 0x80:  # libsodium 1.0.18 ignores the top bit
        raise ProtocolError(_INVALID)
    try:
        product: bytes = rbcl.crypto_scalarmult_ristretto255(scalar, element)
    except RuntimeError:
        raise ProtocolError(_INVALID) from None
    return product
