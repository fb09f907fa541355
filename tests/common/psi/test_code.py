import numpy as np

from hedgerow_common.psi import code
from tests.common.psi.sets import random_digests


def basis():
    messages = b"".join((1 << bit).to_bytes(16, "little") for bit in range(128))
    return code.encode(np.frombuffer(messages, np.uint64).reshape(-1, 2).copy())


def test_the_code_is_linear():
    messages = random_digests(200)
    bits = np.unpackbits(messages.view(np.uint8), axis=1, bitorder="little").astype(np.uint64)
    assert (code.encode(messages) == np.bitwise_xor.reduce(bits[:, :, None] * basis(), axis=1)).all()


def test_it_has_512_bits_and_dimension_76():
    assert basis().shape[1] * 64 == 512
    assert not basis()[76:].any()
    polynomials = [int.from_bytes(row.tobytes(), "little") % 2**511 for row in basis()[:76]]
    assert len({polynomial.bit_length() for polynomial in polynomials} - {0}) == 76  # so they are independent


def test_its_distance_is_at_least_172():
    """The BCH bound: 170 consecutive powers of a primitive element are roots, so 171; and every weight is even."""
    powers = [1]
    for _ in range(510):
        powers.append(powers[-1] * 2 ^ (0x211 if powers[-1] & 256 else 0))
    assert len(set(powers)) == 511
    terms = np.array(powers)[np.outer(np.arange(511), np.arange(1, 171)) % 511]
    for bits in np.unpackbits(basis()[:76].view(np.uint8), axis=1, bitorder="little"):
        assert not np.bitwise_xor.reduce(terms[bits[:511] == 1]).any()
        assert bits.sum() % 2 == 0
